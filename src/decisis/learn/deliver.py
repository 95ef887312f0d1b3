"""Brings proved lessons to the team. The ledger says what should exist, and each step makes only what does not."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from urllib.parse import quote

from decisis.errors import DecisisError, RefusedPullError, RefusedPushError
from decisis.git.commits import BOT_EMAIL
from decisis.git.remote import BOT_BRANCHES
from decisis.knowledge.entries import Entry, Proposal
from decisis.knowledge.ledger import Ledger
from decisis.learn import pull_text
from decisis.learn.edits import apply_edit, is_repeat
from decisis.learn.files import BadEditError, Shelf, with_memory
from decisis.learn.project import Project

MAX_OPEN = 3
_RACES = 5
_RECHECKED = 10  # The latest declined ones, in case they were reopened.


@dataclass
class Delivery:
    project: Project
    ledger: Ledger
    opened: list[str] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)

    def settle(self) -> None:
        """Records which of the bot's pull requests were merged, and which were closed."""
        github, entries = self.project.github, self.ledger.entries
        if github:
            for branch in (*_by_branch(entries, "open"), *list(_by_branch(entries, "declined"))[-_RECHECKED:]):
                if pull := github.find_pull(branch):
                    self._move(branch, "open" if pull.is_open else "merged" if pull.merged_at else "declined")

    def deliver(self, *, release_held: bool = False) -> None:
        """What goes wrong is kept in `failures`."""
        try:
            if release_held:
                self._release_held()
            self._deliver_waiting()
        except DecisisError as error:
            self.failures.append(str(error))

    def _release_held(self) -> None:
        """All that a run over history has kept back goes into one pull request."""

        def release(entries: Mapping[str, Entry]) -> list[Entry]:
            taken = {entry.branch for entry in entries.values()}
            names = (f"{BOT_BRANCHES}starter-{number}" for number in range(1, len(taken) + 2))
            update = {"delivery": "waiting", "branch": next(name for name in names if name not in taken)}
            return [entry.model_copy(update=update) for entry in entries.values() if entry.delivery == "held"]

        self.ledger.update(release, "Offer the lessons from history")

    def _deliver_waiting(self) -> None:
        if self.project.config.learn == "commit" and self.project.github:
            for branch, entries in _by_branch(self.ledger.entries, "waiting").items():
                if all(proposal.status == "passed" for entry in entries for proposal in entry.offered):
                    self._commit(branch)
        self.ledger.update(lambda entries: list(self._admit(entries)), "Offer lessons")
        for branch, entries in _by_branch(self.ledger.entries, "open").items():
            try:
                self._offer(branch, entries)
            except DecisisError as error:
                self.failures.append(str(error))
        if waiting := len(_by_branch(self.ledger.entries, "waiting")):
            self.notices.append(f"Until the open learning pull requests are merged or closed, {waiting} more wait.")

    def _admit(self, entries: Mapping[str, Entry]) -> Iterator[Entry]:
        """A place among the open ones is taken in the ledger first, so racing runs cannot exceed the cap."""
        taken = [entry for entry in entries.values() if entry.delivery in ("open", "declined")]
        places = MAX_OPEN - len(_by_branch(entries, "open")) if self.project.github else len(entries)
        for branch, group in _by_branch(entries, "waiting").items():
            if places <= 0:
                return
            fresh = self._still_new(group, taken)
            if _skills_of(fresh) & _skills_of(entry for entry in taken if entry.delivery != "declined"):
                continue  # It will amend what the open one adds.
            taken += fresh
            places -= any(entry.offered for entry in fresh)
            for entry in fresh:
                yield entry.model_copy(update={"delivery": "open" if entry.offered else "none", "branch": branch})

    def _still_new(self, group: Sequence[Entry], taken: Sequence[Entry]) -> list[Entry]:
        shelf, result = self.project.shelf(), []
        for entry in group:
            proposals = list(entry.proposals)
            for index, proposal in enumerate(proposals):
                if not proposal.is_offered:
                    continue
                try:
                    edited = apply_edit(shelf, proposal.edit)
                except BadEditError as error:
                    self._no_longer_applies(proposal, error)
                    proposals[index] = proposal.model_copy(update={"status": "stale"})
                    continue
                # A maintainer may well reword a lesson, or ask for one that was declined.
                if edited is shelf or (not entry.is_instruction and is_repeat(proposal.edit, taken)):
                    proposals[index] = proposal.model_copy(update={"status": "duplicate"})
                else:
                    shelf = edited
            result.append(entry.model_copy(update={"proposals": tuple(proposals)}))
        return result

    def _commit(self, branch: str) -> None:
        project, entries = self.project, _by_branch(self.ledger.entries, "waiting")[branch]
        for _ in range(_RACES):
            tip = self._tip()
            try:
                commit = self._build(tip, entries)
                if commit is None or project.branches.push(commit, project.branch, tip):
                    self._move(branch, "merged")
                    self.notices.append(f"Committed to {project.branch}: {pull_text.title(entries)}.")
                    return
            except RefusedPushError:
                self.notices.append(f"{project.branch} is protected, so the lesson comes as a pull request.")
                return

    def _offer(self, branch: str, entries: Sequence[Entry]) -> None:
        project, tip = self.project, self._tip()
        pushed = project.branches.tip(branch)
        if pushed is None and entries[0].pushed:  # Someone has deleted it.
            return self._move(branch, "declined" if self._build(tip, entries) else "merged")
        if pushed is None or self._is_outdated(pushed, tip):
            if commit := self._build(tip, entries):
                project.branches.push(commit, branch, pushed)  # If it moved meanwhile, what is there stays.
            elif pushed is None:
                return self._move(branch, "merged")
        if not project.github:
            self._move(branch, "open", pushed=True)
            self.notices.append(f"The lessons are on the local branch {branch}. Push it and open a pull request.")
        elif not project.github.find_pull(branch):
            try:
                pull = project.github.open_pull(
                    branch, project.branch, pull_text.title(entries), pull_text.body(entries)
                )
            except RefusedPullError as error:
                self._move(branch, "open", pushed=True)
                compare = f"{project.url}/compare/{quote(project.branch)}...{quote(branch)}"
                raise DecisisError(
                    f"The branch {branch} is ready, but Actions may not open pull requests here. Turn on "
                    '"Allow GitHub Actions to create and approve pull requests" in Settings, Actions, General '
                    f"(of the repository or its organisation), "
                    f"delete the branch to decline it, or open it yourself: {compare}"
                ) from error
            self.opened.append(pull.url)
        return None

    def _is_outdated(self, pushed: str, tip: str) -> bool:
        """Whether the branch is the bot's one commit, and would now conflict: every lesson edits the index."""
        history, repo = self.project.history, self.project.repo
        commit = history.commit(pushed)
        if not commit or commit.committer_email != BOT_EMAIL or len(commit.parents) != 1:
            return False
        [parent] = commit.parents
        if history.merge_base(parent, tip) != parent:
            return False
        paths = [file.path for file in repo.change(parent, pushed).files]
        then, now = self.project.shelf(parent), self.project.shelf(tip)
        return any(then.text(path) != now.text(path) for path in paths)

    def _build(self, tip: str, entries: Sequence[Entry]) -> str | None:
        """A commit with the lessons, or None when the tip has them all."""
        shelf: Shelf = self.project.shelf(tip)
        for proposal in (proposal for entry in entries for proposal in entry.offered):
            try:
                shelf = apply_edit(shelf, proposal.edit)
            except BadEditError as error:
                self._no_longer_applies(proposal, error)
        if not shelf.written:
            return None
        return self.project.branches.commit(tip, with_memory(shelf).written, pull_text.title(entries))

    def _no_longer_applies(self, proposal: Proposal, error: BadEditError) -> None:
        self.notices.append(f"The lesson {proposal.edit.name} no longer applies. {error}")

    def _tip(self) -> str:
        return (self.project.branches.tip(self.project.branch) if self.project.github else None) or self.project.tip

    def _move(self, branch: str, delivery: str, **more: object) -> None:
        def moved(entries: Mapping[str, Entry]) -> list[Entry]:
            group = [e for state in ("waiting", "open", "declined") for e in _by_branch(entries, state).get(branch, ())]
            return [entry.model_copy(update={"delivery": delivery, **more}) for entry in group]

        self.ledger.update(moved, f"Record {branch} as {delivery}")


def _skills_of(entries: Iterable[Entry]) -> set[str]:
    return {proposal.edit.name for entry in entries for proposal in entry.offered if proposal.edit.action == "add"}


def _by_branch(entries: Mapping[str, Entry], delivery: str) -> dict[str, list[Entry]]:
    """In the order in which they were proved."""
    groups = defaultdict(list)
    for entry in sorted(entries.values(), key=lambda entry: entry.order):
        if entry.delivery == delivery:
            groups[entry.branch or f"{BOT_BRANCHES}learn-{entry.key.replace(' ', '-')}"].append(entry)
    return groups
