"""Answers a person's reply in one of the bot's threads, from the code."""

from collections.abc import Sequence
from dataclasses import dataclass

from pydantic import Field

from decisis.config import Config
from decisis.errors import DecisisError
from decisis.github import markers
from decisis.llm.messages import ToolSpec
from decisis.llm.question import Answer, Form, json_block
from decisis.llm.tools import Toolbox
from decisis.models import Comment, Concern, Evidence, Usage
from decisis.review.answers import Quote
from decisis.review.consult import Question, consult
from decisis.review.gather import dossier_on
from decisis.review.locate import Locator
from decisis.review.request import Ports, Subject
from decisis.text.globs import path_matcher

_MESSAGE_CHARACTERS = 4_000
_MESSAGES = 20
_BUDGET_SHARE = 0.25  # What one reviewer gets.


class Rejoinder(Answer):
    text: str = Field(description="Your answer to the last message. Empty if it needs none.")
    evidence: list[Quote] = Field(default=[], description="The lines that the answer rests on.")
    withdraw: bool = Field(description="True if the concern should no longer stand.")


SUBMIT_REPLY = ToolSpec("submit_reply", "Submit your answer and finish.", Rejoinder, True)


@dataclass(frozen=True, slots=True)
class Response:
    text: str
    evidence: tuple[Evidence, ...]
    withdraws: bool
    usage: Usage


async def respond(
    concern: Concern, thread: Sequence[Comment], subject: Subject, ports: Ports, config: Config
) -> Response:
    """`thread` holds the replies of the bot and of people with write access, the one to be answered last."""
    repo, is_ignored = ports.repo, path_matcher(config.ignore)
    change = repo.change(subject.base, subject.head, lambda path: not is_ignored(path))
    dossier = dossier_on(concern, change, repo, subject.rules)
    toolbox = Toolbox(repo, change, is_ignored, {})
    locator = Locator(toolbox, change, ports.redact)
    may_mend = True

    def check(answer: Rejoinder) -> str | None:
        nonlocal may_mend
        if answer.withdraw and not answer.text.strip():
            return "Say why you withdraw it."
        misquotes = may_mend and any(not locator.evidence([quote]) for quote in answer.evidence)
        may_mend = False
        return "A quote is not in its file. Read the code, and submit again." if misquotes else None

    messages = [
        {"from": "you" if remark.is_own else "a maintainer", "text": _words_of(remark)}
        for remark in thread[-_MESSAGES:]
    ]
    material = "\n\n".join((dossier.text, json_block(messages, kind="the thread")))
    form = Form(SUBMIT_REPLY, Rejoinder, check)
    system, prompt = dossier.knowledge.prompts["shared"], dossier.knowledge.prompts["responder"]
    question = Question("verifier", "responder", system, material, prompt, form, toolbox.reading)
    ending, usage = await consult(question, ports, config, config.budget_usd * _BUDGET_SHARE)
    if not ending.answered or not form.answer:
        raise DecisisError(f"The reply could not be answered. {ending.reason}")
    answer = form.answer
    return Response(ports.redact(answer.text.strip()), locator.evidence(answer.evidence), answer.withdraw, usage)


def _words_of(remark: Comment) -> str:
    return (markers.visible_text(remark.body) if remark.is_own else remark.body)[:_MESSAGE_CHARACTERS]
