"""Proves a lesson by reviewing past changes again, with and without it.

The steps that are cheapest to fail come first, and the first failure ends the proof. The exception is a maintainer's
instruction: it is offered whatever the result, so all its steps run.
"""

from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from pydantic import Field

from decisis.git.change import changed_paths
from decisis.git.history import Commit
from decisis.knowledge.entries import Edit, Entry, ProofRow, Proposal, Range, Signal
from decisis.learn.edits import apply_edit
from decisis.learn.files import KnowledgeFiles
from decisis.learn.model_calls import ModelCalls
from decisis.learn.project import Project
from decisis.llm.messages import ToolSpec
from decisis.llm.question import Answer, WholeAnswer, json_block
from decisis.models import LENSES, Concern, Lens
from decisis.text.globs import path_matcher
from decisis.text.paths import is_test_or_docs
from decisis.text.words import counted

_TOLERATED_NOISE = 1  # An edit may add this many concerns, summed over all the recent changes.
_RECENT_CHANGES = 3
_LOOKALIKES = 2
_ACCEPTED_CONCERNS = 2
_ACCEPTED_CONCERNS_FOR_AN_EXCEPTION = 6
_COMMITS_SEARCHED = 60
_MAX_CHANGED_LINES = 600

# A step's result is its text and whether it passed. A step that only informs gives None for the latter.
_StepResult = tuple[str, bool | None]
_Step = tuple[str, Callable[[], Awaitable[_StepResult]]]  # The question, and the function that answers it.


class Matches(Answer):
    same: list[str] = Field(description="The ids of the concerns that are about the known matter. Often none.")


SUBMIT_MATCHES = ToolSpec("submit_matches", "Submit which concerns match.", Matches, True)


@dataclass(frozen=True, slots=True)
class Replay:
    """Reviews a past change with the code and instructions of its time and today's skills, without hindsight."""

    calls: ModelCalls
    knowledge: KnowledgeFiles
    lenses: tuple[Lens, ...]

    async def concerns(self, change: Range, path: str = "") -> Sequence[Concern]:
        return (await self.calls.review(change, self.knowledge.for_replay(change.base), self.lenses, path)).concerns

    async def raises(self, known: Signal, change: Range, what: str = "") -> bool:
        """Whether the review raises the known concern. A model compares them, as two defects can share a line."""
        concerns = {f"c{number}": concern for number, concern in enumerate(await self.concerns(change, known.path), 1)}
        if not concerns:
            return False
        matter = {"path": known.path, "line": known.line, "text": known.text, "in_short": what}
        listed = [
            {"id": key, **concern.model_dump(include={"path", "start_line", "title", "body"})}
            for key, concern in concerns.items()
        ]
        material = "\n\n".join([json_block(matter, kind="the known matter"), json_block(listed, kind="concerns")])

        def check(answer: Matches) -> str | None:
            return None if set(answer.same) <= concerns.keys() else "Give only ids from the list of concerns."

        answer = await self.calls.ask("judge", "referee", material, WholeAnswer(SUBMIT_MATCHES, Matches, check))
        return bool(answer.same)


class Proof:
    def __init__(
        self, proposal: Proposal, signal: Signal, knowledge: KnowledgeFiles, project: Project, calls: ModelCalls
    ) -> None:
        self._proposal = proposal
        self._signal = signal
        self._project = project
        edit = proposal.edit
        self._is_instruction = signal.kind == "instruction"
        self._silences = signal.kind == "rejected" or (self._is_instruction and edit.action == "decision")
        # Replays test only the lesson's text. Its structural rule is proved in rules.py.
        edited = apply_edit(knowledge, edit.but(rule=""))
        # A skill reaches only the reviewers of its lenses, so only those are replayed.
        skill = None if edit.action == "decision" else edited.skills.get(edit.name) or knowledge.skills[edit.name]
        self._with_edit = Replay(calls, edited, skill.lenses if skill else LENSES)
        self._without_edit = replace(self._with_edit, knowledge=knowledge)
        self._in_scope = path_matcher(skill.paths if skill and skill.paths else ["*"])

    async def run(self, entry: Entry, others: Iterable[Entry]) -> AsyncIterator[Proposal]:
        """Yields the updated proposal after each step, so that the caller can keep the paid steps if one is cut off."""
        proposal = self._proposal
        for question, step in self._steps(entry, others):
            if question not in (row.question for row in proposal.proof):
                result, passed = await step()
                row = ProofRow(question=question, result=result, passed=passed)
                proposal = proposal.but(proof=(*proposal.proof, row))
                if passed is False and not self._is_instruction:
                    yield proposal.but(status="failed")
                    return
                yield proposal
        status = "not-replayed" if proposal.edit.action in ("merge", "retire") else "passed"
        if self._is_instruction and any(row.passed is False for row in proposal.proof):
            status = "unconfirmed"
        yield proposal.but(status=status)

    def _steps(self, entry: Entry, others: Iterable[Entry]) -> Iterator[_Step]:
        signal, edit, seen = self._signal, self._proposal.edit, self._signal.seen
        assert seen
        only_tidies = edit.action in ("merge", "retire")
        catches = not self._silences and not only_tidies
        if catches and not edit.rule:  # A structural rule has already passed these steps without a model.
            yield from self._defect_steps(seen)
        elif self._silences and not only_tidies:
            yield from self._false_alarm_steps(seen)

        own_commits = {seen.head, signal.fix, entry.landed_as, *([signal.mended.head] if signal.mended else [])}
        cases = _RegressionCases(self._project, [entry, *others], self._in_scope, own_commits, entry.url)
        accepted = cases.accepted(edit, self._with_edit.lenses, silences=not catches)
        yield "Concerns that the team accepted, with the edit", lambda: self._loses_nothing(accepted)
        if catches:
            # Lookalikes are chosen first, so that none of them is counted as noise among the recent changes.
            lookalikes = [] if edit.rule else cases.lookalikes(self._proposal.pattern)
            yield "Recent merged changes, with the edit", lambda: self._adds_little(cases.recent())
            if not edit.rule and not self._is_instruction:
                yield "Other changes that look alike", lambda: self._finds_elsewhere(lookalikes)

    def _defect_steps(self, seen: Range) -> Iterator[_Step]:
        defect = f"The defect at {seen.head[:7]}"
        yield f"{defect}, without the edit", lambda: self._is_missed(seen)
        yield f"{defect}, with the edit", lambda: self._expect(self._with_edit, seen, "caught", True)
        if self._signal.mended:
            yield (
                "The fixed code, with the edit",
                lambda: self._expect(self._with_edit, self._fixed_change(seen), "raised", False, once=True),
            )

    def _false_alarm_steps(self, seen: Range) -> Iterator[_Step]:
        alarm = f"The false alarm at {seen.head[:7]}"
        yield f"{alarm}, without the edit", lambda: self._expect(self._without_edit, seen, "raised", True, once=True)
        yield f"{alarm}, with the edit", lambda: self._expect(self._with_edit, seen, "raised", False)

    async def _is_missed(self, seen: Range) -> _StepResult:
        """A defect that any reviewer usually finds needs no lesson, so the first replay uses all the lenses."""
        all_lenses = replace(self._without_edit, lenses=LENSES)
        runs = [await self._raises(all_lenses, seen)]
        while runs.count(runs[-1]) < 2:
            runs.append(await self._raises(all_lenses if runs[0] else self._without_edit, seen))
        return _tally("caught", runs), not runs[-1]

    async def _expect(
        self, replay: Replay, change: Range, verb: str, wanted: bool, *, once: bool = False
    ) -> _StepResult:
        """The best of three runs decides. With `once`, a first run that goes as wanted is enough."""
        runs = [await self._raises(replay, change)]
        while runs.count(runs[-1]) < 2 and not (once and runs == [wanted]):
            runs.append(await self._raises(replay, change))
        return _tally(verb, runs), runs[-1] == wanted

    async def _loses_nothing(self, accepted: list[Signal]) -> _StepResult:
        for known in accepted:
            assert known.seen
            # Reviews vary, so a concern is lost only if it comes up without the edit and is missed twice with it.
            if (
                not await self._with_edit.raises(known, known.seen)
                and await self._without_edit.raises(known, known.seen)
                and not await self._with_edit.raises(known, known.seen)
            ):
                return f"lost the one at {known.path}:{known.line}", False
        return (f"lost none of {len(accepted)}", True) if accepted else ("none on record in its scope", None)

    async def _adds_little(self, changes: list[Range]) -> _StepResult:
        if not changes:
            return "none in its scope", None
        added = 0
        for change in changes:
            if raised := len(await self._with_edit.concerns(change)):
                added += max(raised - len(await self._without_edit.concerns(change)), 0)
        result = f"{counted(added, 'more concern')} on {', '.join(change.head[:7] for change in changes)}"
        return result, added <= _TOLERATED_NOISE

    async def _finds_elsewhere(self, changes: list[Range]) -> _StepResult:
        name = self._proposal.edit.name
        found = [
            f"{concern.path}:{concern.start_line} at {change.head[:7]}"
            for change in changes
            for concern in await self._with_edit.concerns(change)
            if name in concern.skills
        ]
        nothing = f"nothing found in {counted(len(changes), 'change')}" if changes else "none in recent history"
        return f"found {', '.join(found)}" if found else nothing, None

    def _raises(self, replay: Replay, change: Range) -> Awaitable[bool]:
        what = "" if self._silences else self._proposal.edit.lesson
        return replay.raises(self._signal, change, what)

    def _fixed_change(self, seen: Range) -> Range:
        """The change without its defect. For an escaped bug, that is the original with the fix applied, or the fix."""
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
class _RegressionCases:
    """Chooses the past concerns and changes on which a lesson must do no harm."""

    project: Project
    entries: Iterable[Entry]
    in_scope: Callable[[str], bool]
    used_commits: set[str]  # These are the lesson's own commits, and those that were already chosen.
    source_url: str

    def accepted(self, edit: Edit, lenses: tuple[Lens, ...], *, silences: bool) -> list[Signal]:
        """Concerns that the team accepted and that the edit could affect. Those that cite its skill come first."""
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
        chosen = signals[: _ACCEPTED_CONCERNS_FOR_AN_EXCEPTION if silences else _ACCEPTED_CONCERNS]
        return [signal for signal in chosen if signal.seen and self.project.remote.obtain(signal.seen.head)]

    def lookalikes(self, pattern: str) -> list[Range]:
        commits = self.project.history.touching(self.project.tip, pattern, _COMMITS_SEARCHED) if pattern else []
        return self._take(commits, _LOOKALIKES)

    def recent(self) -> list[Range]:
        return self._take(self.project.history.mainline(self.project.tip, _COMMITS_SEARCHED), _RECENT_CHANGES)

    def _take(self, commits: Iterable[Commit], count: int) -> list[Range]:
        """Picks changes to source files in the lesson's scope that are cheap to review. None is picked twice."""
        taken: list[Range] = []
        for commit in commits:
            if len(taken) < count and commit.parents and self._is_suitable(commit) and not self._is_the_source(commit):
                taken.append(Range(base=commit.parents[0], head=commit.sha))
                self.used_commits.add(commit.sha)
        return taken

    def _is_suitable(self, commit: Commit) -> bool:
        files = self.project.repo.change(commit.parents[0], commit.sha).files
        knowledge_folders = (".decisis/", f"{self.project.config.skills_dir}/")
        paths = [file.path for file in files if not file.path.startswith(knowledge_folders)]
        return (
            sum(len(file.added) + len(file.removed) for file in files) <= _MAX_CHANGED_LINES
            and all(file.content in ("text", "binary") for file in files)
            and any(self.in_scope(path) and not is_test_or_docs(path) for path in paths)
        )

    def _is_the_source(self, commit: Commit) -> bool:
        """Whether the lesson came from this commit. After a rebase merge, only GitHub can tell."""
        if not self.used_commits.isdisjoint((commit.sha, *commit.parents[1:])):
            return True
        github = self.project.github
        return github is not None and any(p.url == self.source_url for p in github.merged_with(commit.sha))
