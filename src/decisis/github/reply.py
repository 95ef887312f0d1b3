"""Answers a person's reply in one of the bot's threads, from the code."""

from collections.abc import Sequence
from dataclasses import dataclass

from pydantic import Field

from decisis.context import Context
from decisis.errors import DecisisError
from decisis.github import markers
from decisis.llm.budget import Budget
from decisis.llm.messages import ToolSpec
from decisis.llm.question import Answer, Question, WholeAnswer, json_block
from decisis.llm.tools import Toolbox
from decisis.models import Comment, Concern, Evidence, Usage
from decisis.review.answers import Quote
from decisis.review.gather import gather_for_concern
from decisis.review.locate import Locator
from decisis.review.request import ReviewRequest

_MESSAGE_CHARACTERS = 4_000
_MESSAGES = 20
_BUDGET_SHARE = 0.25  # What one reviewer gets.


class ThreadReply(Answer):
    text: str = Field(description="Your answer to the last message. Empty if it needs none.")
    evidence: list[Quote] = Field(default=[], description="The lines that the answer rests on.")
    withdraw: bool = Field(description="True if the concern should no longer stand.")


SUBMIT_REPLY = ToolSpec("submit_reply", "Submit your answer and finish.", ThreadReply, True)


@dataclass(frozen=True, slots=True)
class Response:
    text: str
    evidence: tuple[Evidence, ...]
    withdraws: bool
    usage: Usage


async def respond(concern: Concern, thread: Sequence[Comment], request: ReviewRequest, context: Context) -> Response:
    """`thread` holds the replies of the bot and of people with write access, the one to be answered last."""
    is_ignored = context.config.is_ignored
    change = request.repo.change(request.base, request.head, lambda path: not is_ignored(path))
    knowledge, about_the_concern = gather_for_concern(concern, change, request)
    toolbox = Toolbox(request.repo, change, is_ignored, {})
    locator = Locator(toolbox, change, context.redact)
    may_mend = True

    def check(answer: ThreadReply) -> str | None:
        nonlocal may_mend
        if answer.withdraw and not answer.text.strip():
            return "Say why you withdraw it."
        misquotes = may_mend and any(not locator.evidence([quote]) for quote in answer.evidence)
        may_mend = False
        return "A quote is not in its file. Read the code, and submit again." if misquotes else None

    messages = [
        {"from": "you" if comment.is_own else "a maintainer", "text": _words_of(comment)}
        for comment in thread[-_MESSAGES:]
    ]
    answer, budget = WholeAnswer(SUBMIT_REPLY, ThreadReply, check), Budget(context.config.budget_usd * _BUDGET_SHARE)
    question = Question(
        role="verifier",
        name="responder",
        system=(knowledge.prompts["shared"],),
        material="\n\n".join((about_the_concern, json_block(messages, kind="the thread"))),
        prompt=knowledge.prompts["responder"],
        receiver=answer,
        tools=toolbox.code_tools,
        budget=budget,
    )
    result = await context.ask(question)
    if not result.answered or not (reply := answer.value):
        raise DecisisError(f"The reply could not be answered. {result.message}")
    return Response(context.redact(reply.text.strip()), locator.evidence(reply.evidence), reply.withdraw, budget.usage)


def _words_of(comment: Comment) -> str:
    return (markers.visible_text(comment.body) if comment.is_own else comment.body)[:_MESSAGE_CHARACTERS]
