"""Proves a lesson by replay. The cheapest ways to fail come first, and the first failure ends the proof."""

from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from dataclasses import replace

from decisis.context.diff import is_test_or_docs
from decisis.domain.concern import LENSES
from decisis.domain.patterns import path_matcher
from decisis.domain.words import counted
from decisis.learn.controls import Controls
from decisis.learn.counsel import Counsel
from decisis.learn.edits import apply_edit
from decisis.learn.records import Check, Entry, Proposal, Range, Signal
from decisis.learn.replay import Replay
from decisis.learn.school import School
from decisis.learn.shelf import Shelf

_TOLERATED_NOISE = 1  # Added concerns, over all the recent changes.


class Proof:
    def __init__(self, proposal: Proposal, signal: Signal, shelf: Shelf, school: School, counsel: Counsel) -> None:
        self._proposal = proposal
        self._signal = signal
        self._school = school
        edit = proposal.edit
        edited = apply_edit(shelf, edit)
        # A skill reaches only the reviewers of its lenses, so the others need not be paid again.
        skill = None if edit.action == "decision" else edited.skills.get(edit.name) or shelf.skills[edit.name]
        self._with = Replay(counsel, edited, skill.lenses if skill else LENSES)
        self._without = replace(self._with, shelf=shelf)
        self._in_scope = path_matcher((skill.paths if skill and edit.action != "exception" else edit.paths) or ["*"])

    async def run(self, entries: Iterable[Entry], landed_as: Iterable[str]) -> Proposal:
        rows: list[Check] = []
        async for row in self._rows(entries, landed_as):
            rows.append(row)
            if row.passed is False:
                return self._proposal.model_copy(update={"status": "failed", "proof": tuple(rows)})
        status = "not-replayed" if self._proposal.edit.action in ("merge", "retire") else "passed"
        return self._proposal.model_copy(update={"status": status, "proof": tuple(rows)})

    async def _rows(self, entries: Iterable[Entry], landed_as: Iterable[str]) -> AsyncIterator[Check]:
        signal, edit = self._signal, self._proposal.edit
        assert signal.seen
        tidies = edit.action in ("merge", "retire")
        catches = signal.kind != "rejected" and not tidies
        if not tidies:
            async for row in self._catches(signal.seen) if catches else self._silences(signal.seen):
                yield row
        own = {signal.seen.head, signal.fix, *landed_as, *([signal.mended.head] if signal.mended else [])}
        controls = Controls(self._school, entries, self._in_scope, own)
        yield await self._loses_nothing(controls.accepted(edit, self._with.lenses, silences=not catches))
        if catches:
            lookalikes = controls.lookalikes(self._proposal.pattern)
            yield await self._adds_little(controls.recent())
            yield await self._finds_elsewhere(lookalikes)

    async def _catches(self, seen: Range) -> AsyncIterator[Check]:
        at = seen.head[:7]
        # First the whole panel: a defect that any reviewer finds today needs no lesson.
        runs = [await self._raises(replace(self._without, lenses=LENSES), seen)]
        if not any(runs):
            runs.append(await self._raises(self._without, seen))
        yield Check(
            question=f"The defect at {at}, without the edit", result=_tally("caught", runs), passed=not any(runs)
        )
        runs = await _best_of_three(lambda: self._raises(self._with, seen))
        yield Check(question=f"The defect at {at}, with the edit", result=_tally("caught", runs), passed=runs[-1])
        mended = self._mended(seen)
        runs = await _best_of_three(lambda: self._raises(self._with, mended), enough=False)
        yield Check(question="The fixed code, with the edit", result=_tally("raised", runs), passed=not runs[-1])

    async def _silences(self, seen: Range) -> AsyncIterator[Check]:
        at = seen.head[:7]
        runs = await _best_of_three(lambda: self._raises(self._without, seen), enough=True)
        yield Check(
            question=f"The false alarm at {at}, without the edit", result=_tally("raised", runs), passed=runs[-1]
        )
        runs = await _best_of_three(lambda: self._raises(self._with, seen))
        yield Check(
            question=f"The false alarm at {at}, with the edit", result=_tally("raised", runs), passed=not runs[-1]
        )

    async def _loses_nothing(self, accepted: list[Signal]) -> Check:
        question = "Concerns that the team accepted, with the edit"
        for known in accepted:
            assert known.seen
            # One that does not come up without the edit either is not the edit's loss.
            if (
                not await self._with.raises(known, known.seen)
                and await self._without.raises(known, known.seen)
                and not await self._with.raises(known, known.seen)
            ):
                return Check(question=question, result=f"lost the one at {known.path}:{known.line}", passed=False)
        if not accepted:
            return Check(question=question, result="none on record in its scope")
        return Check(question=question, result=f"lost none of {len(accepted)}", passed=True)

    async def _adds_little(self, changes: list[Range]) -> Check:
        question = "Recent merged changes, with the edit"
        if not changes:
            return Check(question=question, result="none in its scope")
        added = 0
        for change in changes:
            if raised := len(await self._with.concerns(change)):
                added += max(raised - len(await self._without.concerns(change)), 0)
        result = f"{counted(added, 'more concern')} on {', '.join(change.head[:7] for change in changes)}"
        return Check(question=question, result=result, passed=added <= _TOLERATED_NOISE)

    async def _finds_elsewhere(self, changes: list[Range]) -> Check:
        name = self._proposal.edit.name
        found = [
            f"{concern.path}:{concern.start_line} at {change.head[:7]}"
            for change in changes
            for concern in await self._with.concerns(change)
            if name in concern.skills
        ]
        nothing = f"nothing found in {counted(len(changes), 'change')}" if changes else "none in recent history"
        return Check(question="Other changes that look alike", result=f"found {', '.join(found)}" if found else nothing)

    def _raises(self, replay: Replay, change: Range) -> Awaitable[bool]:
        what = "" if self._signal.kind == "rejected" else self._proposal.edit.lesson
        return replay.raises(self._signal, change, what)

    def _mended(self, seen: Range) -> Range:
        """For an escaped bug: the original change with the fix applied or, failing that, the fix itself."""
        fix = self._signal.mended
        assert fix
        if self._signal.kind != "escaped":
            return fix
        files = self._school.workspace.change(fix.base, fix.head).files
        paths = [path for file in files for path in {file.path, file.base_path} if not is_test_or_docs(path)]
        head = self._school.history.with_fix(seen.head, fix.base, fix.head, paths)
        return Range(base=seen.base, head=head) if head else fix


async def _best_of_three(run: Callable[[], Awaitable[bool]], enough: bool | None = None) -> list[bool]:
    """Runs until two results agree, so the last one is the majority's. A first result of `enough` stands alone."""
    runs = [await run()]
    while runs != [enough] and runs.count(runs[-1]) < 2:
        runs.append(await run())
    return runs


def _tally(verb: str, runs: list[bool]) -> str:
    return f"{verb} in {sum(runs)} of {counted(len(runs), 'run')}"
