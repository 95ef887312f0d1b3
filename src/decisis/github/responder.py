"""Has the model answer a maintainer from the code: a question about the change, or a reply about one concern."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from pydantic import Field

from decisis.context import Context
from decisis.github import markers
from decisis.github.models import PullRequest
from decisis.llm.budget import Budget
from decisis.llm.messages import ToolSpec
from decisis.llm.question import Answer, Question, WholeAnswer, block, json_block
from decisis.llm.tools import Toolbox
from decisis.models import Comment, Concern, Evidence, Usage
from decisis.review.answers import Quote
from decisis.review.briefing import NOTE_CHARACTERS
from decisis.review.gather import gather_for_concern, gather_for_question
from decisis.review.locate import Locator
from decisis.review.request import ReviewRequest

_MESSAGE_CHARACTERS = 4_000
_MESSAGES = 20
_LISTED_CONCERNS = 30
_BUDGET_SHARE = 0.25  # An answer may cost as much as one reviewer.


class ThreadReply(Answer):
    text: str = Field(description="Your answer to the last message. Empty if it needs none.")
    evidence: list[Quote] = Field(default=[], description="The lines that the answer rests on.")
    confirm: bool = Field(
        default=False, description="True if the concern is closed or a question, and is a real defect at the head."
    )
    withdraw: bool = Field(description="True if the concern should no longer stand.")


SUBMIT_REPLY = ToolSpec("submit_reply", "Submit your answer and finish.", ThreadReply, strict=True)


@dataclass(frozen=True, slots=True)
class Exchange:
    """What a maintainer's comment is about, and what was said before it."""

    pull: PullRequest
    messages: Sequence[Comment]  # The last one is to be answered.
    is_maintainer: Callable[[str], bool]
    concern: Concern | None  # None for a question about the change as a whole.
    all_concerns: Sequence[Concern]


@dataclass(frozen=True, slots=True)
class Response:
    usage: Usage
    text: str = ""
    evidence: tuple[Evidence, ...] = ()
    withdraws: bool = False
    confirms: bool = False
    failure: str = ""


async def respond(exchange: Exchange, request: ReviewRequest, context: Context) -> Response:
    is_ignored = context.config.is_ignored
    change = request.repo.change(request.base, request.head, lambda path: not is_ignored(path))
    if exchange.concern:
        knowledge, subject = gather_for_concern(exchange.concern, change, request, context.config)
    else:
        knowledge, subject = gather_for_question(exchange.messages[-1], change, request, context.config)
    toolbox = Toolbox(request.repo, change, is_ignored, {})
    locator = Locator(toolbox, change, context.redact)
    is_first_attempt = True

    def check(reply: ThreadReply) -> str | None:
        nonlocal is_first_attempt
        if reply.withdraw and reply.confirm:
            return "Set at most one of `withdraw` and `confirm`."
        if (reply.withdraw or reply.confirm) and not reply.text.strip():
            return "Say why you withdraw or confirm it."
        misquotes = is_first_attempt and any(not locator.evidence([quote]) for quote in reply.evidence)
        is_first_attempt = False
        return "A quote is not in its file. Read the code, and submit again." if misquotes else None

    answer, budget = WholeAnswer(SUBMIT_REPLY, ThreadReply, check), Budget(context.config.budget_usd * _BUDGET_SHARE)
    question = Question(
        role="verifier",
        name="responder",
        system=(knowledge.prompts["shared"],),
        material="\n\n".join((subject, _background(exchange), _thread(exchange))),
        prompt=knowledge.prompts["responder"],
        receiver=answer,
        tools=toolbox.code_tools,
        budget=budget,
    )
    result = await context.ask(question)
    if not result.answered or not (reply := answer.value):
        return Response(budget.usage, failure=f"The comment could not be answered. {result.message}")
    text = context.redact(reply.text.strip())
    return Response(budget.usage, text, locator.evidence(reply.evidence), reply.withdraw, reply.confirm)


def _background(exchange: Exchange) -> str:
    if exchange.concern:
        return block("data", _standing(exchange.concern), kind="the concern's state")
    pull = exchange.pull
    concerns = [
        {"state": _standing(concern), **concern.model_dump(include={"id", "path", "start_line", "title", "body"})}
        for concern in sorted(exchange.all_concerns, key=lambda concern: not concern.is_open)[:_LISTED_CONCERNS]
    ]
    description = block("data", f"{pull.title}\n\n{pull.body}"[:NOTE_CHARACTERS], kind="pull request")
    return "\n\n".join((description, json_block(concerns, kind="the review's concerns")))


def _standing(concern: Concern) -> str:
    if not concern.is_open:
        return f"closed as {concern.state}"
    return f"an open question: {concern.verdict_note}" if concern.verdict == "unsure" else "open"


def _thread(exchange: Exchange) -> str:
    """Only maintainers are heard about a concern, because the answer can close it."""
    messages = []
    for comment in exchange.messages[-_MESSAGES:]:
        is_trusted = comment.is_own or (not comment.by_bot and exchange.is_maintainer(comment.author))
        if is_trusted or not exchange.concern:
            author = "you" if comment.is_own else "a maintainer" if is_trusted else "someone without write access"
            text = markers.visible_text(comment.body) if comment.is_own else comment.body
            place = {"on": f"{comment.anchor.path}:{comment.anchor.end}"} if comment.anchor else {}
            messages.append({"from": author, **place, "text": text[:_MESSAGE_CHARACTERS]})
    return json_block(messages, kind="the thread")
