"""Tries variants of one prompt on half of the cases, and checks the best variant on the held-out half."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

from decisis.errors import DecisisError, UsageError
from decisis.evals.cases import Case
from decisis.evals.improve.editor import PromptEdit, ProposedEdits, mistakes, propose_edits
from decisis.evals.results import ResultStore, change_of
from decisis.evals.runner import Runner
from decisis.evals.score import Score, score_run
from decisis.evals.variants import Variant, digest
from decisis.models import LENSES, Usage

EDITABLE = (*LENSES, "verifier", "shared")


@dataclass(frozen=True, slots=True)
class Split:
    tuning: list[Case]
    held_out: list[Case]


@dataclass(frozen=True, slots=True)
class EditedPrompt:
    edit: PromptEdit
    prompt: str
    score: Score  # Its score on the tuning split.


@dataclass
class Trial:
    """The progress of one `improve`. It is filled step by step, so a run that ends early can show how far it came."""

    split: Split
    role: str | None
    verdict: str = ""
    tuning: Score | None = None  # The current prompt's score on the tuning split.
    variants: list[EditedPrompt] = field(default_factory=list)
    winner: EditedPrompt | None = None
    held_out: tuple[Score, Score] | None = None  # The scores of the current prompt and of the winner.
    usage: Usage = field(default_factory=Usage)  # This includes what the stored results once cost.

    @property
    def is_won(self) -> bool:
        return self.held_out is not None and wins(self.held_out[1], self.held_out[0])


@dataclass(frozen=True, slots=True)
class Improver:
    runner: Runner
    variant: Variant
    store: ResultStore
    trial: Trial
    say: Callable[[str], None]

    async def run(self, count: int) -> str:
        """Tries `count` variants and returns the verdict. Raises DecisisError if a case is unfinished."""
        trial = self.trial
        current = trial.tuning = await self._score(self.variant, trial.split.tuning)
        if not mistakes(current):
            return "The prompts make no mistake on the tuning split, so there is nothing to learn from."
        role = trial.role = trial.role or _weakest_role(current)
        for number, edit in enumerate(await self._edits(role, count, current), 1):
            prompt = edit.applied_to(self.variant.prompts[role])
            score = await self._score(self._with_prompt(role, prompt, f"variant {number}"), trial.split.tuning)
            trial.variants.append(EditedPrompt(edit, prompt, score))
        better = [variant for variant in trial.variants if wins(variant.score, current)]
        if not better:
            return f"No variant of the {role} prompt wins on the tuning split."
        best = trial.winner = max(better, key=lambda one: (_found(one.score), -one.score.unmatched, -len(one.prompt)))
        before = await self._score(self.variant, trial.split.held_out)
        trial.held_out = (
            before,
            await self._score(self._with_prompt(role, best.prompt, best.score.name), trial.split.held_out),
        )
        held = "and on" if trial.is_won else "but not on"
        return f"For the {role} prompt, {best.score.name} wins on the tuning split, {held} the held-out one."

    def _with_prompt(self, role: str, prompt: str, name: str) -> Variant:
        return replace(self.variant, name=name, prompts={**self.variant.prompts, role: prompt})

    def _store_of(self, variant: Variant) -> ResultStore:
        return self.store.subfolder(digest([variant.settings, dict(variant.prompts)]))

    async def _score(self, variant: Variant, cases: Sequence[Case]) -> Score:
        self.say(f"{variant.name}, on the {'tuning' if cases is self.trial.split.tuning else 'held-out'} split")
        score = score_run(variant.name, cases, await self.runner.run(cases, variant, self._store_of(variant), "finish"))
        self.trial.usage += score.usage + score.judge_usage
        for case in score.cases:
            if case.outcome in ("failed", "partial") or case.matched_by == "location":
                why = " ".join(case.reasons) or "The judge did not finish."
                raise DecisisError(f"{case.id} is unfinished, so nothing was decided. {why} Run again to go on.")
        return score

    async def _edits(self, role: str, count: int, tuning: Score) -> Sequence[PromptEdit]:
        """Asks for edits once and stores them, so that a rerun resumes and gets no second try at the held-out split."""
        cases = [change_of(case) for case in self.trial.split.tuning]
        file = self._store_of(self.variant).folder / f"{role}-{digest([count, cases, mistakes(tuning)])}.variants"
        if not file.exists():
            written = await propose_edits(role, count, self.variant, tuning, self.runner.context)
            file.write_text(written.model_dump_json(indent=1), "utf-8")
        proposed = ProposedEdits.model_validate_json(file.read_bytes())
        self.trial.usage += proposed.usage
        return proposed.edits


def split(cases: Sequence[Case]) -> Split:
    """Halves the defect cases and the controls alike, by a hash of the head. Cases on one head stay together."""
    flawed = {case.head for case in cases if case.expected}
    if len(flawed) < 2:
        raise UsageError("Each of the two splits needs a change with a known defect. Add cases.")
    kinds = (flawed, {case.head for case in cases} - flawed)
    tuned = {head for heads in kinds for head in sorted(heads, key=digest)[::2]}
    cases = sorted(cases, key=lambda case: case.id)
    return Split([case for case in cases if case.head in tuned], [case for case in cases if case.head not in tuned])


def wins(variant: Score, current: Score) -> bool:
    """A variant wins if it finds more defects, and adds no more unmatched comments than defects.

    It also wins if it finds as many, adds no unmatched comments, and comments less on the controls.
    """
    gain, noise = _found(variant) - _found(current), variant.unmatched - current.unmatched
    quieter = variant.measures["comments_per_control"].total < current.measures["comments_per_control"].total
    return gain >= 0 and noise <= gain and (gain > 0 or quieter)


def _found(score: Score) -> int:
    return sum(case.found for case in score.cases)


def _weakest_role(score: Score) -> str:
    """The role that missed or dropped the most defects. Unmatched comments only break a tie."""
    defects = [defect for case in score.cases for defect in case.expected if defect.status != "found"]
    missed_by = ["verifier" if defect.status == "dropped" else defect.lens or "correctness" for defect in defects]
    unmatched_by = [str(lens) for case in score.cases for comment in case.unmatched for lens in comment.lenses]
    return max(EDITABLE, key=lambda role: (missed_by.count(role), unmatched_by.count(role)))
