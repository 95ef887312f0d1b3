"""Delivers proved lessons as bot pull requests or commits.

The ledger says what should exist and each step creates only what is missing, so delivery is safe to run again.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from decisis.errors import DecisisError
from decisis.git.failures import ProtectedBranchError
from decisis.git.remote import BOT_BRANCHES
from decisis.github.bot_pulls import BotPull, open_bot_pull, ready_comment, ready_notice
from decisis.github.client import RateLimitError
from decisis.knowledge.entries import Entry, Event, Proposal, State
from decisis.knowledge.ledger import Ledger
from decisis.learn import pull_text
from decisis.learn.decline import deleted_before_merge, mark_declined
from decisis.learn.edits import apply_edit, is_repeat
from decisis.learn.files import InvalidLessonError, with_memory
from decisis.learn.merge_comment import Offer, tell_pull_requests
from decisis.learn.project import Project

_MAX_OPEN = 3  # What a maintainer asked for does not count, and never waits.
_STARTER = f"{BOT_BRANCHES}starter-"
_PUSH_ATTEMPTS = 5
_DECLINED_RECHECKED = 10  # This many declined pull requests are looked up again, in case they were reopened.


@dataclass
class Delivery:
    project: Project
    ledger: Ledger
    answering: str = ""  # The key of an entry whose link the caller posts itself, in answer to a command.
    invitation: str = ""  # The text for that answer, if Actions may not open the entry's pull request.
    opened: list[str] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)
    offers: dict[str, Offer] = field(default_factory=dict)  # By branch.

    def on_offer(self, branch: str) -> list[Entry]:
        return _by_branch(self.ledger.entries, "open").get(branch, [])

    def sync_with_github(self) -> None:
        """Records which of the bot's pull requests were merged, and which were closed."""
        github, entries = self.project.github, self.ledger.entries
        if github:
            for branch in (*_by_branch(entries, "open"), *list(_by_branch(entries, "declined"))[-_DECLINED_RECHECKED:]):
                if pull := github.find_pull(branch):
                    if pull.merged_at:
                        group = [entry for entry in entries.values() if entry.branch == branch]
                        mark_declined(group, deleted_before_merge(group, pull, self.project), self.ledger)
                    self._record(branch, "offer" if pull.is_open else "merge" if pull.merged_at else "decline")

    def deliver(self, *, release_held: bool = False) -> None:
        """Delivers all waiting lessons. Errors are collected in `failures`, and not raised."""
        try:
            if release_held:
                self._release_held()
            self._deliver_waiting()
            if github := self.project.github:
                self.notices += tell_pull_requests(self.ledger, github, self.offers)
        except DecisisError as error:
            self.failures.append(str(error))

    def _release_held(self) -> None:
        """Queues all the lessons that a run over history held back, on one shared branch."""

        def release(entries: Mapping[str, Entry]) -> list[Entry]:
            taken = {entry.branch for entry in entries.values()}
            names = (f"{_STARTER}{number}" for number in range(1, len(taken) + 2))
            branch = next(name for name in names if name not in taken)
            return [entry.after("queue").but(branch=branch) for entry in entries.values() if entry.state == "held"]

        self.ledger.update(release, "Offer the lessons from history")

    def _deliver_waiting(self) -> None:
        if self.project.config.learn == "commit" and self.project.github:
            for branch, entries in _by_branch(self.ledger.entries, "waiting").items():
                is_proved = all(proposal.status == "passed" for entry in entries for proposal in entry.offered)
                # Nobody has said that an inferred exception is wanted, so it always needs a person's approval.
                if is_proved and not any(entry.is_from_dismissals for entry in entries):
                    self._commit_directly(branch)
        self.ledger.update(lambda entries: list(self._take_free_slots(entries)), "Offer lessons")
        for branch, entries in _by_branch(self.ledger.entries, "open").items():
            try:
                self._open_or_update(branch, entries)
            except RateLimitError:
                raise  # The other branches would hit the same limit.
            except DecisisError as error:
                self.failures.append(str(error))
        if waiting := len(_by_branch(self.ledger.entries, "waiting")):
            self.notices.append(f"Until the open learning pull requests are merged or closed, {waiting} more wait.")

    def _take_free_slots(self, entries: Mapping[str, Entry]) -> Iterator[Entry]:
        """Marks waiting entries as open. The ledger is written first, so concurrent runs cannot exceed _MAX_OPEN."""
        taken = [entry for entry in entries.values() if entry.state not in ("held", "waiting")]
        unasked = [group for group in _by_branch(entries, "open").values() if not group[0].is_instruction]
        slots = _MAX_OPEN - len(unasked) if self.project.github else len(entries)
        for branch, group in _by_branch(entries, "waiting").items():
            is_asked_for = group[0].is_instruction
            if slots <= 0 and not is_asked_for:
                continue
            fresh = self._drop_known_lessons(group, taken)
            if not is_asked_for:
                if _added_skills(fresh) & _added_skills(taken):
                    continue  # An open pull request adds the same skill, so this one waits and amends it later.
                slots -= any(entry.offered for entry in fresh)
            taken += fresh
            for entry in fresh:
                yield entry.after("offer" if entry.offered else "drop").but(branch=branch)

    def _drop_known_lessons(self, group: Sequence[Entry], taken: Sequence[Entry]) -> list[Entry]:
        """Marks the proposals that have become stale or duplicate while they waited."""
        knowledge, result = self.project.knowledge(), []
        for entry in group:
            proposals = list(entry.proposals)
            for index, proposal in enumerate(proposals):
                if not proposal.is_offered:
                    continue
                try:
                    edited = apply_edit(knowledge, proposal.edit)
                except InvalidLessonError as error:
                    self._no_longer_applies(proposal, error)
                    proposals[index] = proposal.but(status="stale")
                    continue
                # A maintainer may well reword a lesson, or ask for one that was declined.
                # Inferred exceptions all share their wording, and are told apart when they are made.
                may_repeat = entry.is_instruction or entry.is_from_dismissals
                if edited is knowledge or (not may_repeat and is_repeat(proposal.edit, taken)):
                    proposals[index] = proposal.but(status="duplicate")
                else:
                    knowledge = edited
            result.append(entry.but(proposals=tuple(proposals)))
        return result

    def _commit_directly(self, branch: str) -> None:
        project, entries = self.project, _by_branch(self.ledger.entries, "waiting")[branch]
        for _ in range(_PUSH_ATTEMPTS):
            tip = self._tip()
            try:
                commit = self._build_commit(tip, entries)
                if commit is None or project.remote.push(project.sign(commit), project.branch, tip):
                    self._record(branch, "merge")
                    self.notices.append(f"Committed to {project.branch}: {pull_text.title(entries)}.")
                    return
            except ProtectedBranchError:
                self.notices.append(f"{project.branch} is protected, so the lesson comes as a pull request.")
                return

    def _open_or_update(self, branch: str, entries: Sequence[Entry]) -> None:
        project, tip = self.project, self._tip()
        branch_tip = project.remote.fetch_branch(branch)
        if branch_tip is None and entries[0].pushed:  # Someone has deleted the branch.
            self._record(branch, "decline" if self._build_commit(tip, entries) else "merge")
            return
        commit = self._build_commit(tip, entries) if branch_tip is None or self._is_outdated(branch_tip, tip) else None
        if branch_tip is None and commit is None:  # The default branch has the lessons already.
            self._record(branch, "merge")
            return
        title, body = pull_text.title(entries), pull_text.body(entries)
        wanted = BotPull(branch=branch, base=project.branch, title=title, body=body, commit=commit, replaces=branch_tip)
        opened = open_bot_pull(wanted, project.remote, project.github, project.url)
        if opened.state == "local":
            self._record(branch, "offer", pushed=True)
            self.notices.append(f"The lessons are on the local branch {branch}. Push it and open a pull request.")
        elif opened.state == "ready":
            self._invite(wanted, opened.url, entries)
        elif opened.state != "overtaken":
            self.offers[branch] = Offer(f"Proposed in {opened.url}")
            self.opened += [opened.url] if opened.state == "new" else []

    def _invite(self, wanted: BotPull, form_url: str, entries: Sequence[Entry]) -> None:
        """Asks people to open the pull request that Actions may not, where the lesson came from."""
        branch, first = wanted.branch, entries[0]
        self.offers[branch] = Offer(f"[Open the pull request]({form_url})", ready_comment(wanted, form_url))
        self._record(branch, "offer", pushed=True, linked=True)
        if first.key == self.answering:
            self.invitation = self.offers[branch].invitation
            return
        self.notices.append(ready_notice(wanted, form_url))
        has_a_comment = first.linked or first.told is not None or first.follows_up
        if first.pull_number and not has_a_comment and not branch.startswith(_STARTER):
            self._record(branch, "offer", told="")

    def _is_outdated(self, pushed: str, tip: str) -> bool:
        """Whether the branch holds only the bot's commit, and its files have since changed on the default branch.

        This is common, because every lesson edits MEMORY.md.
        """
        history, repo = self.project.history, self.project.repo
        commit = history.commit(pushed)
        if not commit or not commit.is_by_decisis or len(commit.parents) != 1:
            return False
        [parent] = commit.parents
        if history.merge_base(parent, tip) != parent:
            return False
        paths = [file.path for file in repo.change(parent, pushed).files]
        then, now = self.project.knowledge(parent), self.project.knowledge(tip)
        return any(then.text(path) != now.text(path) for path in paths)

    def _build_commit(self, tip: str, entries: Sequence[Entry]) -> str | None:
        """A commit with the lessons, or None when the tip has them all."""
        knowledge = self.project.knowledge(tip)
        for proposal in (proposal for entry in entries for proposal in entry.offered):
            try:
                knowledge = apply_edit(knowledge, proposal.edit)
            except InvalidLessonError as error:
                self._no_longer_applies(proposal, error)
        if not knowledge.written:
            return None
        return self.project.remote.commit(tip, with_memory(knowledge).written, pull_text.title(entries))

    def _no_longer_applies(self, proposal: Proposal, error: InvalidLessonError) -> None:
        self.notices.append(f"The lesson {proposal.edit.name} no longer applies. {error}")

    def _tip(self) -> str:
        project = self.project
        fetched = project.remote.fetch_branch(project.branch) if project.github else None
        return fetched or project.tip

    def _record(self, branch: str, event: Event, **changes: object) -> bool:
        """Applies an event to all entries that share this branch, and tells whether that changed any."""

        def moved(entries: Mapping[str, Entry]) -> list[Entry]:
            states: tuple[State, ...] = ("waiting", "open", "declined")
            group = [entry for state in states for entry in _by_branch(entries, state).get(branch, ())]
            return [entry.after(event).but(**changes) for entry in group]

        return self.ledger.update(moved, f"{event.title()} {branch}")


def _added_skills(entries: Iterable[Entry]) -> set[str]:
    return {edit.name for entry in entries for edit in entry.pending if edit.action == "add"}


def _by_branch(entries: Mapping[str, Entry], state: State) -> dict[str, list[Entry]]:
    """The entries in this state, grouped by branch, in the order in which they were proved."""
    groups = defaultdict(list)
    for entry in sorted(entries.values(), key=lambda entry: entry.order):
        if entry.state == state:
            groups[entry.branch or f"{BOT_BRANCHES}learn-{entry.key.replace(' ', '-')}"].append(entry)
    return groups
