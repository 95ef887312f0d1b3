"""What a role is told about one concern, once the review is over."""

from dataclasses import dataclass

from decisis.context import briefing
from decisis.context.blocks import block, json_block
from decisis.context.diff import diff_text
from decisis.domain.change import Change
from decisis.domain.concern import Concern
from decisis.domain.words import words
from decisis.domain.workspace import Workspace
from decisis.review.gather import Knowledge, gather_knowledge

_DIFF_CHARACTERS = 40_000
_FACTS = {"path", "start_line", "code", "title", "body", "evidence", "suggestion"}


@dataclass(frozen=True, slots=True)
class Dossier:
    knowledge: Knowledge
    text: str


def dossier_on(concern: Concern, change: Change, workspace: Workspace, rules: str) -> Dossier:
    """`rules` is the commit that instructions, decisions and prompts come from."""
    files = [file for file in change.files if file.path == concern.path]
    knowledge = gather_knowledge(workspace, rules, files, ())
    blocks = (
        briefing.rules_text(knowledge.instructions, knowledge.decisions, words(f"{concern.title} {concern.body}")),
        block("data", "\n".join(map(diff_text, files))[:_DIFF_CHARACTERS], kind="the change to the concern's file"),
        json_block(concern.model_dump(include=_FACTS), kind="the concern"),
    )
    return Dossier(knowledge, "\n\n".join(blocks))
