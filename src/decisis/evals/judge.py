"""Asks a model which of a review's concerns are about a case's known defects."""

from collections.abc import Mapping
from dataclasses import dataclass

from pydantic import Field

from decisis.config import Config
from decisis.context import Context
from decisis.errors import DecisisError
from decisis.evals.cases import Case
from decisis.evals.results import CaseResult, Judgement
from decisis.evals.variants import digest
from decisis.llm.budget import Budget
from decisis.llm.messages import ToolSpec
from decisis.llm.question import Answer, Question, WholeAnswer, json_block

_Listing = dict[str, dict[str, object]]


class Pair(Answer):
    defect: str = Field(description="The id of a known defect.")
    concerns: list[str] = Field(description="The ids of the concerns that are about it. Often none.")


class Pairs(Answer):
    pairs: list[Pair]


SUBMIT_PAIRS = ToolSpec("submit_pairs", "Submit which concerns match each defect.", Pairs, True)


@dataclass(frozen=True, slots=True)
class Judge:
    config: Config
    prompts: Mapping[str, str]
    reuses_judgements: bool = False  # Whether a stored judgement by another model or prompt still counts.

    def is_needed(self, case: Case, result: CaseResult, *, again: bool = False) -> bool:
        if not (case.expected and result.raised):
            return False
        old = result.judgement
        if again or not old or old.question != question_digest(case, result):
            return True
        return not self.reuses_judgements and old.judge != self._digest

    async def compare(self, case: Case, result: CaseResult, context: Context) -> Judgement:
        defects, concerns = _listings(case, result)

        def check(answer: Pairs) -> str | None:
            if sorted(pair.defect for pair in answer.pairs) != sorted(defects):
                return f"Give one entry for each of {', '.join(defects)}."
            named = {key for pair in answer.pairs for key in pair.concerns}
            return None if named <= concerns.keys() else "Give only ids from the list of concerns."

        received = WholeAnswer(SUBMIT_PAIRS, Pairs, check)
        material = "\n\n".join(
            json_block(listing, kind=kind) for kind, listing in (("known defects", defects), ("concerns", concerns))
        )
        question = Question(
            role="judge",
            name="matcher",
            system=(self.prompts["measuring"],),
            material=material,
            prompt=self.prompts["matcher"],
            receiver=received,
            budget=Budget(self.config.budget_usd),
        )
        outcome = await context.ask(question)
        if not (outcome.answered and received.value):
            raise DecisisError(f"The judge did not finish. {outcome.message}")
        defect_ids, concern_ids = list(defects), list(concerns)
        matches = {
            (defect_ids.index(pair.defect), concern_ids.index(key))
            for pair in received.value.pairs
            for key in pair.concerns
        }
        return Judgement(
            question=question_digest(case, result),
            judge=self._digest,
            matches=tuple(sorted(matches)),
            usage=question.budget.usage,
        )

    @property
    def _digest(self) -> str:
        who = self.config.model_for("judge"), self.config.effort_for("judge")
        return digest([*who, self.prompts["measuring"], self.prompts["matcher"]])


def question_digest(case: Case, result: CaseResult) -> str:
    """Identifies what the judge is asked. A stored judgement is valid only for the same digest."""
    return digest(_listings(case, result))


def _listings(case: Case, result: CaseResult) -> tuple[_Listing, _Listing]:
    """The defects and the concerns, by the ids that the judge uses. It is not told which concerns were posted."""
    place = {"path", "start_line", "end_line"}
    return (
        {f"d{n}": defect.model_dump(include={*place, "summary"}) for n, defect in enumerate(case.expected, 1)},
        {f"c{n}": one.model_dump(include={*place, "code", "title", "body"}) for n, one in enumerate(result.raised, 1)},
    )
