"""Proves a lesson by replay. The cheapest ways to fail come first, and the first failure ends the proof.

A maintainer's instruction is offered whatever comes out, so its proof goes on to the last row.
"""

from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Iterator
from dataclasses import dataclass, replace

from decisis.git.change import changed_paths
from decisis.git.history import Commit
from decisis.knowledge.entries import Check, Edit, Entry, Proposal, Range, Signal
from decisis.learn.edits import apply_edit
from decisis.learn.files import KnowledgeFiles
from decisis.learn.model_calls import ModelCalls
from decisis.learn.project import Project
from decisis.learn.replay import Replay
from decisis.models import LENSES, Lens
from decisis.text.globs import path_matcher
from decisis.text.paths import is_test_or_docs
from decisis.text.words import counted

_TOLERATED_NOISE = 1  # Added concerns, over all the recent changes.

Result = tuple[str, bool | None]  # In words, and whether it passed.

_RECENT = 3
_LOOKALIKES = 2
_ACCEPTED = 2
_ACCEPTED_FOR_AN_EXCEPTION = 6
_SEARCHED = 60
_LARGEST = 600  # Changed lines.


class Proof:
    def __init__(
        self, proposal: Proposal, signal: Signal, knowledge: KnowledgeFiles, project: Project, calls: ModelCalls
    ) -> None:
        self._proposal = proposal
        self._signal = signal
        self._project = project
        edit = proposal.edit
        self._is_asked_for = signal.kind == "instruction"
        self._silences = signal.kind == "rejected" or (self._is_asked_for and edit.action == "decision")
        # Replays try the text. A rule has its own proof.
        edited = apply_edit(knowledge, edit.but(rule=""))
        # A skill reaches only the reviewers of its lenses, so the others need not be paid again.
        skill = None if edit.action == "decision" else edited.skills.get(edit.name) or knowledge.skills[edit.name]
        self._with = Replay(calls, edited, skill.lenses if skill else LENSES)
        self._without = replace(self._with, knowledge=knowledge)
        self._in_scope = path_matcher(skill.paths if skill and skill.paths else ["*"])

    async def run(self, entry: Entry, others: Iterable[Entry]) -> AsyncIterator[Proposal]:
        """The proposal after each further row, so that what was paid for outlasts a failure."""
        proposal = self._proposal
        for question, step in self._steps(entry, others):
            if question not in (row.question for row in proposal.proof):
                result, passed = await step()
                row = Check(question=question, result=result, passed=passed)
                proposal = proposal.but(proof=(*proposal.proof, row))
                if passed is False and not self._is_asked_for:
                    yield proposal.but(status="failed")
                    return
                yield proposal
        status = "not-replayed" if proposal.edit.action in ("merge", "retire") else "passed"
        if self._is_asked_for and any(row.passed is False for row in proposal.proof):
            status = "unconfirmed"
        yield proposal.but(status=status)

    def _steps(self, entry: Entry, others: Iterable[Entry]) -> Iterator[tuple[str, Callable[[], Awaitable[Result]]]]:
        signal, edit, seen = self._signal, self._proposal.edit, self._signal.seen
        assert seen
        at, tidies = seen.head[:7], edit.action in ("merge", "retire")
        catches = not self._silences and not tidies
        if catches and not edit.rule:  # A rule has shown all three without a model.
            yield f"The defect at {at}, without the edit", lambda: self._is_missed(seen)
            yield f"The defect at {at}, with the edit", lambda: self._expect(self._with, seen, "caught", True)
            if signal.mended:
                yield (
                    "The fixed code, with the edit",
                    lambda: self._expect(self._with, self._mended(seen), "raised", False, once=True),
                )
        elif not catches and not tidies:
            yield (
                f"The false alarm at {at}, without the edit",
                lambda: self._expect(self._without, seen, "raised", True, once=True),
            )
            yield f"The false alarm at {at}, with the edit", lambda: self._expect(self._with, seen, "raised", False)
        own = {seen.head, signal.fix, entry.landed_as, *([signal.mended.head] if signal.mended else [])}
        controls = Controls(self._project, [entry, *others], self._in_scope, own, entry.url)
        accepted = controls.accepted(edit, self._with.lenses, silences=not catches)
        yield "Concerns that the team accepted, with the edit", lambda: self._loses_nothing(accepted)
        if catches:
            lookalikes = [] if edit.rule else controls.lookalikes(self._proposal.pattern)
            yield "Recent merged changes, with the edit", lambda: self._adds_little(controls.recent())
            if not edit.rule and not self._is_asked_for:
                yield "Other changes that look alike", lambda: self._finds_elsewhere(lookalikes)

    async def _is_missed(self, seen: Range) -> Result:
        """A defect that some reviewer usually finds needs no lesson. So the whole panel goes first."""
        panel = replace(self._without, lenses=LENSES)
        runs = [await self._raises(panel, seen)]
        while runs.count(runs[-1]) < 2:
            runs.append(await self._raises(panel if runs[0] else self._without, seen))
        return _tally("caught", runs), not runs[-1]

    async def _expect(self, replay: Replay, change: Range, verb: str, wanted: bool, *, once: bool = False) -> Result:
        """The best of three runs decides. With `once`, a first run that goes as wanted is enough."""
        runs = [await self._raises(replay, change)]
        while runs.count(runs[-1]) < 2 and not (once and runs == [wanted]):
            runs.append(await self._raises(replay, change))
        return _tally(verb, runs), runs[-1] == wanted

    async def _loses_nothing(self, accepted: list[Signal]) -> Result:
        for known in accepted:
            assert known.seen
            # One that does not come up without the edit either is not the edit's loss.
            if (
                not await self._with.raises(known, known.seen)
                and await self._without.raises(known, known.seen)
                and not await self._with.raises(known, known.seen)
            ):
                return f"lost the one at {known.path}:{known.line}", False
        return (f"lost none of {len(accepted)}", True) if accepted else ("none on record in its scope", None)

    async def _adds_little(self, changes: list[Range]) -> Result:
        if not changes:
            return "none in its scope", None
        added = 0
        for change in changes:
            if raised := len(await self._with.concerns(change)):
                added += max(raised - len(await self._without.concerns(change)), 0)
        result = f"{counted(added, 'more concern')} on {', '.join(change.head[:7] for change in changes)}"
        return result, added <= _TOLERATED_NOISE

    async def _finds_elsewhere(self, changes: list[Range]) -> Result:
        name = self._proposal.edit.name
        found = [
            f"{concern.path}:{concern.start_line} at {change.head[:7]}"
            for change in changes
            for concern in await self._with.concerns(change)
            if name in concern.skills
        ]
        nothing = f"nothing found in {counted(len(changes), 'change')}" if changes else "none in recent history"
        return f"found {', '.join(found)}" if found else nothing, None

    def _raises(self, replay: Replay, change: Range) -> Awaitable[bool]:
        what = "" if self._silences else self._proposal.edit.lesson
        return replay.raises(self._signal, change, what)

    def _mended(self, seen: Range) -> Range:
        """For an escaped bug: the original change with the fix applied or, failing that, the fix itself."""
        fix = self._signal.mended
        assert fix
        if self._signal.kind != "escaped":
            return fix
        files = self._project.repo.change(fix.base, fix.head).files
        paths = [path for path in changed_paths(files) if not is_test_or_docs(path)]
        head = self._project.history.with_fix(seen.head, fix.base, fix.head, paths)
        return Range(base=seen.base, head=head) if head else fix


def _tally(verb: str, runs: list[bool]) -> str:
    return f"{verb} in {sum(runs)} of {counted(len(runs), 'run')}"


@dataclass(frozen=True, slots=True)
class Controls:
    project: Project
    entries: Iterable[Entry]
    in_scope: Callable[[str], bool]
    spent_on: set[str]  # Commits that the lesson came from.
    source_url: str

    def accepted(self, edit: Edit, lenses: tuple[Lens, ...], *, silences: bool) -> list[Signal]:
        """Concerns that the team accepted and that the edit could reach: first those that cite its skill."""
        newest_first = sorted(self.entries, key=lambda entry: entry.merged_at, reverse=True)
        names = {edit.name, *edit.absorbs}
        signals = [
            signal
            for entry in newest_first
            for signal in entry.signals
            if signal.accepted and signal.seen and set(signal.lenses) & set(lenses) and self.in_scope(signal.path)
        ]
        near = path_matcher(edit.paths)
        signals.sort(key=lambda signal: (names.isdisjoint(signal.skills), not near(signal.path)))
        chosen = signals[: _ACCEPTED_FOR_AN_EXCEPTION if silences else _ACCEPTED]
        return [signal for signal in chosen if signal.seen and self.project.remote.obtain(signal.seen.head)]

    def lookalikes(self, pattern: str) -> list[Range]:
        commits = self.project.history.touching(self.project.tip, pattern, _SEARCHED) if pattern else []
        return self._take(commits, _LOOKALIKES)

    def recent(self) -> list[Range]:
        return self._take(self.project.history.mainline(self.project.tip, _SEARCHED), _RECENT)

    def _take(self, commits: Iterable[Commit], count: int) -> list[Range]:
        """Changes to source in the lesson's scope, small enough to be cheap. None is taken twice."""
        taken: list[Range] = []
        for commit in commits:
            if len(taken) < count and commit.parents and self._suits(commit) and not self._is_the_source(commit):
                taken.append(Range(base=commit.parents[0], head=commit.sha))
                self.spent_on.add(commit.sha)
        return taken

    def _suits(self, commit: Commit) -> bool:
        files = self.project.repo.change(commit.parents[0], commit.sha).files
        shelved = (".decisis/", f"{self.project.config.skills_dir}/")
        paths = [file.path for file in files if not file.path.startswith(shelved)]
        return (
            sum(len(file.added) + len(file.removed) for file in files) <= _LARGEST
            and all(file.content in ("text", "binary") for file in files)
            and any(self.in_scope(path) and not is_test_or_docs(path) for path in paths)
        )

    def _is_the_source(self, commit: Commit) -> bool:
        """After a rebase merge, only the host knows which commits were the pull request's."""
        if not self.spent_on.isdisjoint((commit.sha, *commit.parents[1:])):
            return True
        github = self.project.github
        return github is not None and any(p.url == self.source_url for p in github.merged_with(commit.sha))
