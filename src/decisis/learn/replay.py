"""Reviews a past change again, through the one pipeline, and tells whether a known concern came up."""

from collections.abc import Sequence
from dataclasses import dataclass

from pydantic import Field

from decisis.knowledge.entries import Range, Signal
from decisis.learn.files import KnowledgeFiles
from decisis.learn.model_calls import ModelCalls
from decisis.llm.messages import ToolSpec
from decisis.llm.question import Answer, WholeAnswer, json_block
from decisis.models import Concern, Lens


class Matches(Answer):
    same: list[str] = Field(description="The ids of the concerns that are about the known matter. Often none.")


SUBMIT_MATCHES = ToolSpec("submit_matches", "Submit which concerns match.", Matches, True)


@dataclass(frozen=True, slots=True)
class Replay:
    """The reviewers get the code and the instructions of that time, today's skills, and no word of what came after."""

    calls: ModelCalls
    knowledge: KnowledgeFiles
    lenses: tuple[Lens, ...]

    async def concerns(self, change: Range, path: str = "") -> Sequence[Concern]:
        return (await self.calls.review(change, self.knowledge.for_replay(change.base), self.lenses, path)).concerns

    async def raises(self, known: Signal, change: Range, what: str = "") -> bool:
        """Another defect on the same lines is no catch, so a referee compares them."""
        concerns = {f"c{number}": concern for number, concern in enumerate(await self.concerns(change, known.path), 1)}
        if not concerns:
            return False
        matter = {"path": known.path, "line": known.line, "text": known.text, "in_short": what}
        listed = [
            {"id": key, **concern.model_dump(include={"path", "start_line", "title", "body"})}
            for key, concern in concerns.items()
        ]
        material = "\n\n".join(
            json_block(value, kind=kind) for kind, value in (("the known matter", matter), ("concerns", listed))
        )

        def check(answer: Matches) -> str | None:
            return None if set(answer.same) <= concerns.keys() else "Give only ids from the list of concerns."

        answer = await self.calls.ask("judge", "referee", material, WholeAnswer(SUBMIT_MATCHES, Matches, check))
        return bool(answer.same)
