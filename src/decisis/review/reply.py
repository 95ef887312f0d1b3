"""Answers a person's reply in one of the bot's threads, from the code."""

from collections.abc import Sequence
from dataclasses import dataclass

from pydantic import Field

from decisis.agent.form import Form
from decisis.agent.tools import Toolbox
from decisis.context import briefing
from decisis.context.blocks import block, json_block
from decisis.context.diff import diff_text
from decisis.domain.concern import Concern, Evidence
from decisis.domain.config import Config
from decisis.domain.errors import DecisisError
from decisis.domain.model import ToolSpec
from decisis.domain.patterns import path_matcher
from decisis.domain.pulls import Remark
from decisis.domain.usage import Usage
from decisis.domain.words import words
from decisis.review import markers
from decisis.review.answers import Answer, Quote
from decisis.review.consult import Question, consult
from decisis.review.gather import gather_knowledge
from decisis.review.locate import Locator
from decisis.review.subject import Ports, Subject

_DIFF_CHARACTERS = 40_000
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
    concern: Concern, thread: Sequence[Remark], subject: Subject, ports: Ports, config: Config
) -> Response:
    """`thread` holds the replies of the bot and of people with write access, the one to be answered last."""
    workspace, is_ignored = ports.workspace, path_matcher(config.ignore)
    change = workspace.change(subject.base, subject.head, lambda path: not is_ignored(path))
    files = [file for file in change.files if file.path == concern.path]
    knowledge = gather_knowledge(workspace, subject.rules, files, ())
    toolbox = Toolbox(workspace, change, is_ignored, {})
    locator = Locator(toolbox, change, ports.redact)
    may_mend = True

    def check(answer: Rejoinder) -> str | None:
        nonlocal may_mend
        if answer.withdraw and not answer.text.strip():
            return "Say why you withdraw it."
        misquotes = may_mend and any(not locator.evidence([quote]) for quote in answer.evidence)
        may_mend = False
        return "A quote is not in its file. Read the code, and submit again." if misquotes else None

    facts = concern.model_dump(include={"path", "start_line", "code", "title", "body", "evidence"})
    messages = [
        {"from": "you" if remark.is_own else "a maintainer", "text": _words_of(remark)}
        for remark in thread[-_MESSAGES:]
    ]
    material = (
        briefing.rules_text(knowledge.instructions, knowledge.decisions, words(f"{concern.title} {concern.body}")),
        block("data", "\n".join(map(diff_text, files))[:_DIFF_CHARACTERS], kind="diff of the file"),
        json_block(facts, kind="your concern, as it was posted"),
        json_block(messages, kind="the thread"),
    )
    form = Form(SUBMIT_REPLY, Rejoinder, check)
    system, prompt = knowledge.prompts["shared"], knowledge.prompts["responder"]
    question = Question("verifier", "responder", system, "\n\n".join(material), prompt, form, toolbox.reading)
    ending, usage = await consult(question, ports, config, config.budget_usd * _BUDGET_SHARE)
    if not ending.answered or not form.answer:
        raise DecisisError(f"The reply could not be answered. {ending.reason}")
    answer = form.answer
    return Response(ports.redact(answer.text.strip()), locator.evidence(answer.evidence), answer.withdraw, usage)


def _words_of(remark: Remark) -> str:
    return (markers.visible_text(remark.body) if remark.is_own else remark.body)[:_MESSAGE_CHARACTERS]
