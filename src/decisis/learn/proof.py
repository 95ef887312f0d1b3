"""Proves a lesson by reviewing past changes again with it.

The team's word says that the lesson is wanted, so it does not matter whether reviewers would sometimes manage without.
The first failure ends the proof, except for a maintainer's instruction, which is offered whatever the result.
"""

from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial

from decisis.git.change import changed_paths
from decisis.knowledge.entries import Entry, ProofRow, Proposal, Range, Signal
from decisis.learn.edits import apply_edit
from decisis.learn.files import InvalidLessonError, KnowledgeFiles
from decisis.learn.model_calls import ModelCalls
from decisis.learn.other_changes import OtherChanges
from decisis.learn.project import Project
from decisis.learn.replay import Replay, same_as, true_breaches
from decisis.learn.rules import running
from decisis.models import LENSES, Concern
from decisis.text.globs import path_matcher
from decisis.text.paths import is_test_or_docs
from decisis.text.words import counted

_TOLERATED_NOISE = 1  # Reviews vary, so this many extra concerns that do not cite the lesson are not held against it.
_PLACES_LISTED = 3
_NEAR_LINES = 10  # A rule catches a comment's point if it fires this close to it.
_RULE_IS_RIGHT = "Its rule is right about today's code"

# A step's result is its text and whether it passed. A step that only informs gives None for the latter.
_StepResult = tuple[str, bool | None]
_Step = tuple[str, Callable[[], Awaitable[_StepResult]]]  # What it shows, and the function that finds out.
_Found = list[tuple[Range, Concern]]


class Proof:
    def __init__(
        self, proposal: Proposal, signal: Signal, knowledge: KnowledgeFiles, project: Project, calls: ModelCalls
    ) -> None:
        self._proposal = proposal
        self._signal = signal
        self._project = project
        self._calls = calls
        edit = proposal.edit
        self._is_instruction = signal.kind == "instruction"
        self._silences = signal.kind == "rejected" or (self._is_instruction and edit.action == "decision")
        # Replays test only the lesson's text. Its rule is tried without a review.
        edited = apply_edit(knowledge, edit.but(rule="")) if edit.text or not edit.rule else apply_edit(knowledge, edit)
        # A skill reaches only the reviewers of its lenses, so only those are replayed.
        self._skill = None if edit.action == "decision" else edited.skills.get(edit.name) or knowledge.skills[edit.name]
        self._name = self._skill.name if self._skill else ""
        self._with_edit = Replay(calls, edited, self._skill.lenses if self._skill else LENSES)
        self._without_edit = replace(self._with_edit, knowledge=knowledge)
        self._in_scope = path_matcher(self._skill.paths if self._skill and self._skill.paths else ["*"])

    async def run(self, entry: Entry, others: Iterable[Entry]) -> AsyncIterator[Proposal]:
        """Yields the updated proposal after each step, so that the caller can keep the paid steps if one is cut off."""
        for question, step in self._steps(entry, others):
            if question not in (row.question for row in self._proposal.proof):
                result, passed = await step()
                row = ProofRow(question=question, result=result, passed=passed)
                self._proposal = self._proposal.but(proof=(*self._proposal.proof, row))
                if passed is False and not self._is_instruction:
                    yield self._proposal.but(status="failed")
                    return
                yield self._proposal
        status = "not-replayed" if self._proposal.edit.action in ("merge", "retire") else "passed"
        if self._is_instruction and any(row.passed is False for row in self._proposal.proof):
            status = "unconfirmed"
        yield self._proposal.but(status=status)

    def _steps(self, entry: Entry, others: Iterable[Entry]) -> Iterator[_Step]:
        """Each step is chosen only after the last has run, because one may drop the rule."""
        signal, edit, seen = self._signal, self._proposal.edit, self._signal.seen
        assert seen
        said = entry.lesson_sources(signal)
        only_tidies = edit.action in ("merge", "retire")
        catches = not self._silences and not only_tidies
        if catches:
            held_out = [each for each in entry.signals if entry.is_topic and each.held_out and each.seen]
            yield from self._catching_steps(seen, said, held_out)
        elif not only_tidies:
            yield f"Drops the false alarm (at {seen.head[:7]})", partial(self._expect, "raised", False, self._raises)

        ranges = (span for each in (signal, *entry.signals) for span in (each.seen, each.mended) if span)
        own_commits = {signal.fix, entry.landed_as, *(span.head for span in ranges)}
        cases = OtherChanges(self._project, [entry, *others], self._in_scope, own_commits, entry.url)
        accepted = cases.accepted(edit, self._with_edit.lenses, silences=not catches)
        yield "Keeps the concerns that the team accepted", partial(self._loses_nothing, accepted)
        if catches:
            pattern = self._proposal.pattern
            yield (
                "Raises nothing false on other changes",
                lambda: self._raises_nothing_false(said, cases.merged(pattern)),
            )

    def _catching_steps(self, seen: Range, said: Sequence[Signal], held_out: Sequence[Signal]) -> Iterator[_Step]:
        if self._proposal.edit.rule:
            yield _RULE_IS_RIGHT, partial(self._rule_is_right, said)
        if held_out:
            yield "Catches what the learner did not see", partial(self._catches_unseen, len(said), held_out)
        if self._proposal.edit.rule:  # It has caught its sources and passed their fixes without a model.
            return
        if not (held_out and self._proposal.proof[-1].passed):
            yield f"Catches the problem (at {seen.head[:7]})", partial(self._expect, "caught", True, self._raises)
        if self._signal.mended:
            yield "Stays quiet on the fixed code", partial(self._expect, "raised", False, self._flags_the_fix)

    async def _expect(self, verb: str, wanted: bool, review: Callable[[], Awaitable[bool]]) -> _StepResult:
        """A first review that goes as wanted is enough. Otherwise the best of three decides."""
        runs = [await review()]
        while runs != [wanted] and runs.count(runs[-1]) < 2:
            runs.append(await review())
        return f"{verb} in {sum(runs)} of {counted(len(runs), 'review')}", runs[-1] == wanted

    async def _raises(self) -> bool:
        return await self._with_edit.raises(self._signal, "" if self._silences else self._proposal.edit.lesson)

    async def _flags_the_fix(self) -> bool:
        """Only the mended lines count. The same file may have other breaches, which nobody pointed out."""
        seen, path = self._signal.seen, self._signal.path
        assert seen
        fixed = self._fixed_change(seen)
        edited = self._project.repo.change(seen.head, fixed.head, path.__eq__).file(path)
        mended = {line for hunk in edited.hunks for line in hunk.span("head")} if edited else set()
        concerns = await self._with_edit.concerns(fixed, [path] if path else (), only=self._name)
        near = [c for c in concerns if not mended or not mended.isdisjoint(range(c.start_line, c.end_line + 1))]
        return bool(await same_as(self._signal, near, self._calls, self._proposal.edit.lesson))

    async def _rule_is_right(self, said: Sequence[Signal]) -> _StepResult:
        """Matches in old code show how much the team needs the rule. Only a false one costs the lesson its rule."""
        edit = self._proposal.edit
        assert self._skill
        try:
            with running(edit.rule, self._skill, self._project) as rule:
                count, sample = rule.in_todays_code()
            true = await true_breaches(said, [(concern, concern) for concern in sample], self._calls)
            if wrong := [concern for concern in sample if concern not in true]:
                raise InvalidLessonError(f"It is wrong at {_places(wrong)}.")
        except InvalidLessonError as error:
            self._proposal = self._proposal.but(edit=edit.but(rule="", examples=""), proof=())
            return f"{error} So the lesson has no rule.", None
        return (f"{counted(count, 'hit')}; all {len(sample)} checked are true" if count else "no hit"), True

    async def _catches_unseen(self, shown: int, held_out: Sequence[Signal]) -> _StepResult:
        by_rule = [signal for signal in held_out if self._rule_catches(signal)]
        rest = [signal for signal in held_out if signal not in by_rule and self._in_scope(signal.path)]
        caught = len(by_rule) + sum([await self._with_edit.raises(signal) for signal in rest])
        result = f"learned from {shown}, caught {caught} of the other {len(held_out)}"
        result += f", {len(by_rule)} by its rule" if by_rule else ""
        # One miss says little: the comment may have been sorted into the wrong topic.
        return result, True if caught else None if len(held_out) == 1 else False

    def _rule_catches(self, signal: Signal) -> bool:
        if not (self._proposal.edit.rule and self._skill and signal.seen):
            return False
        with running(self._proposal.edit.rule, self._skill, self._project) as rule:
            return any(hit.path == signal.path and _is_near(hit, signal) for hit in rule.introduced(signal.seen))

    async def _loses_nothing(self, accepted: list[Signal]) -> _StepResult:
        for known in accepted:
            # Reviews vary, so a concern is lost only if it comes up without the edit and is missed twice with it.
            if (
                not await self._with_edit.raises(known)
                and await self._without_edit.raises(known)
                and not await self._with_edit.raises(known)
            ):
                return f"lost the one at {known.path}:{known.line}", False
        return (f"lost none of {len(accepted)}", True) if accepted else ("none on record in its scope", None)

    async def _raises_nothing_false(self, said: Sequence[Signal], changes: Sequence[Range]) -> _StepResult:
        """Another true breach is evidence for the lesson. Only a concern that the team would not share counts."""
        if not changes:
            return "there is none in its scope", None
        true, doubtful = await self._sorted_concerns(said, changes)
        # Reviews vary, so a false concern from the lesson counts only if a second review of that change has one too.
        if erred := [*dict.fromkeys(change for change, concern in doubtful if self._name in concern.skills)]:
            _, again = await self._sorted_concerns(said, erred)
            if false := [concern for _, concern in again if self._name in concern.skills]:
                return f"{counted(len(false), 'false concern')}: {_places(false)}", False
        extra = 0
        for change in dict.fromkeys(change for change, _ in doubtful):
            before = await self._in_scope_of(change, self._without_edit)
            extra += max(sum(other == change for other, _ in doubtful) - len(before), 0)
        if extra > _TOLERATED_NOISE:
            return f"{counted(extra, 'more concern')} on other matters", False
        commits = ", ".join(change.head[:7] for change in changes)
        result = f"a false concern on {commits} did not recur" if erred else f"no false concern on {commits}"
        return result + (f"; a true breach at {_places([concern for _, concern in true])}" if true else ""), True

    async def _sorted_concerns(self, said: Sequence[Signal], changes: Sequence[Range]) -> tuple[_Found, _Found]:
        """Reviews changes with the lesson. Returns the true breaches of it, and all other concerns."""
        found = [(change, c) for change in changes for c in await self._in_scope_of(change, self._with_edit)]
        true = await true_breaches(said, [(pair, pair[1]) for pair in found], self._calls)
        return true, [pair for pair in found if pair not in true]

    async def _in_scope_of(self, change: Range, replay: Replay) -> list[Concern]:
        paths = changed_paths(self._project.repo.change(change.base, change.head, self._in_scope).files)
        only = self._name if self._name in replay.knowledge.skills else ""
        return [concern for concern in await replay.concerns(change, paths, only) if concern.source == "model"]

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


def _is_near(concern: Concern, signal: Signal) -> bool:
    return concern.start_line - _NEAR_LINES <= signal.line <= concern.end_line + _NEAR_LINES


def _places(concerns: Sequence[Concern]) -> str:
    places = [f"{concern.path}:{concern.start_line}" for concern in concerns]
    return ", ".join(places[:_PLACES_LISTED]) + (" and more" if len(places) > _PLACES_LISTED else "")
