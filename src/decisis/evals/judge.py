"""Asks a model which of a review's concerns are about a case's known defects."""

from collections.abc import Mapping
from dataclasses import dataclass

from pydantic import Field

from decisis.config import Config
from decisis.context import Context
from decisis.errors import DecisisError
from decisis.evals.cases import Case
from decisis.evals.results import Judgement, Result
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


def question(case: Case, result: Result) -> str:
    return digest(_listings(case, result))


def _listings(case: Case, result: Result) -> tuple[_Listing, _Listing]:
    """The judge is not told which concerns were posted."""
    place = {"path", "start_line", "end_line"}
    return (
        {f"d{n}": defect.model_dump(include={*place, "summary"}) for n, defect in enumerate(case.expected, 1)},
        {f"c{n}": one.model_dump(include={*place, "code", "title", "body"}) for n, one in enumerate(result.raised, 1)},
    )


@dataclass(frozen=True, slots=True)
class Judge:
    config: Config
    prompts: Mapping[str, str]
    trusts_others: bool = False  # Whether the judgement of another model or prompt stands.

    def is_needed(self, case: Case, result: Result, *, again: bool = False) -> bool:
        old = result.judgement
        stands = old and old.question == question(case, result) and (self.trusts_others or old.judge == self._digest)
        return bool(case.expected and result.raised) and (again or not stands)

    async def compare(self, case: Case, result: Result, context: Context) -> Judgement:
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
        asked = Question(
            role="judge",
            name="matcher",
            system=(self.prompts["measuring"],),
            material=material,
            prompt=self.prompts["matcher"],
            receiver=received,
            budget=Budget(self.config.budget_usd),
        )
        ended = await context.ask(asked)
        if not (ended.answered and received.value):
            raise DecisisError(f"The judge did not finish. {ended.message}")
        pairs, usage = (
            ((pair.defect, key) for pair in received.value.pairs for key in pair.concerns),
            asked.budget.usage,
        )
        matches = sorted({(list(defects).index(d), list(concerns).index(c)) for d, c in pairs})
        return Judgement(question=question(case, result), judge=self._digest, matches=tuple(matches), usage=usage)

    @property
    def _digest(self) -> str:
        who = self.config.model_for("judge"), self.config.effort_for("judge")
        return digest([*who, self.prompts["measuring"], self.prompts["matcher"]])
