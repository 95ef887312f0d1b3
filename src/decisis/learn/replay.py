"""Reviews a past change again with a set of lessons, and has the referee compare the result with what is known."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeVar

from pydantic import Field

from decisis.knowledge.entries import Range, Signal
from decisis.learn.files import KnowledgeFiles
from decisis.learn.model_calls import ModelCalls
from decisis.llm.messages import ToolSpec
from decisis.llm.question import Answer, WholeAnswer, json_block
from decisis.models import Concern, Lens
from decisis.review.request import ReviewRequest

T = TypeVar("T")

_ONLY = "This is a test of the skill `{}`. Raise only breaches of it. If you see none, submit an empty list at once."
_ELSEWHERE = "These are in other changes. Which of them would the same maintainer have objected to, for this reason?"


class Matches(Answer):
    same: list[str] = Field(description="The ids of the concerns that are about the known matter. Often none.")


SUBMIT_MATCHES = ToolSpec("submit_matches", "Submit which concerns match.", Matches, True)


@dataclass(frozen=True, slots=True)
class Replay:
    """Reviews with the code and instructions of the change's time, so without hindsight."""

    calls: ModelCalls
    knowledge: KnowledgeFiles
    lenses: tuple[Lens, ...]

    async def concerns(self, change: Range, paths: Collection[str] = (), only: str = "") -> list[Concern]:
        """Reviews these files of a change, or all. With `only`, the reviewers look for nothing but that skill."""
        request = ReviewRequest(
            self.knowledge.repo,
            change.base,
            change.head,
            trusted=change.base,
            paths=frozenset(paths) or None,
            focus=_ONLY.format(only) if only else "",
            knowledge=self.knowledge.for_replay(change.base),
            lenses=self.lenses,
        )
        report = await self.calls.review(request)
        # A lesson may be a nit, and is then caught when it is folded into the summary.
        return [*report.concerns, *(concern for concern in report.minor if self._is_from_a_lesson(concern))]

    async def raises(self, known: Signal, lesson: str = "") -> bool:
        """Whether a review of the known concern's file raises it."""
        assert known.seen
        change = self.knowledge.repo.change(known.seen.base, known.seen.head)
        concerns = await self.concerns(known.seen, [known.path] if change.file(known.path) else ())
        return bool(await same_as(known, concerns, self.calls, lesson))

    def _is_from_a_lesson(self, concern: Concern) -> bool:
        skills = self.knowledge.skills
        return any(name in skills and skills[name].file for name in concern.skills)


async def same_as(known: Signal, concerns: Sequence[Concern], calls: ModelCalls, lesson: str = "") -> list[Concern]:
    """The concerns that raise a known one. A model compares them, because two defects can share a line."""
    matter = {"path": known.path, "line": known.line, "text": known.text, "in_short": lesson}
    return await _referee(matter, [(concern, _described(concern)) for concern in concerns], calls)


async def true_breaches(said: Sequence[Signal], found: Sequence[tuple[T, Concern]], calls: ModelCalls) -> list[T]:
    """Those of `found` that break what the team asked for. The referee has the team's words, and not the lesson's."""
    matter = {"asked_for": [signal.reason if signal.kind == "escaped" else signal.text for signal in said]}
    listed = [(item, _described(concern)) for item, concern in found]
    return await _referee({**matter, "question": _ELSEWHERE}, listed, calls)


async def _referee(
    matter: Mapping[str, object], listed: Sequence[tuple[T, Mapping[str, object]]], calls: ModelCalls
) -> list[T]:
    if not listed:
        return []
    by_id = {f"c{number}": pair for number, pair in enumerate(listed, 1)}

    def check(answer: Matches) -> str | None:
        return None if set(answer.same) <= by_id.keys() else "Give only ids from the list of concerns."

    concerns = [{"id": key, **facts} for key, (_, facts) in by_id.items()]
    material = "\n\n".join([json_block(matter, kind="the known matter"), json_block(concerns, kind="concerns")])
    answer = await calls.ask("judge", "referee", material, WholeAnswer(SUBMIT_MATCHES, Matches, check))
    return [item for key, (item, _) in by_id.items() if key in answer.same]


def _described(concern: Concern) -> dict[str, object]:
    return concern.model_dump(include={"path", "start_line", "code", "title", "body"})
