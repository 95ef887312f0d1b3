"""Collects what bears on a change: the team's knowledge, from the trusted commit, and the evidence."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from decisis.analysis.result import CheckResult
from decisis.git.change import Change, FileChange, changed_paths
from decisis.git.repository import Repository, read_or_empty
from decisis.knowledge.decisions import load_decisions
from decisis.knowledge.instructions import load_instructions
from decisis.knowledge.prompts import Prompts
from decisis.llm.question import block, json_block
from decisis.models import Concern, Decision, Finding, Instruction, Note, Skill
from decisis.review import briefing
from decisis.review.diff_text import diff_text
from decisis.text.masking import Redactor
from decisis.text.words import words

_DIFF_CHARACTERS = 40_000
_FACTS = {"path", "start_line", "code", "title", "body", "evidence", "suggestion"}


@dataclass(frozen=True, slots=True)
class Knowledge:
    prompts: Prompts
    instructions: Sequence[Instruction]
    decisions: Sequence[Decision]
    skills: Mapping[str, Skill]  # Those in scope, best first.
    notices: Sequence[str]


def gather_knowledge(repo: Repository, commit: str, files: Sequence[FileChange], skills: Sequence[Skill]) -> Knowledge:
    instructions, instruction_notices = load_instructions(repo, commit, changed_paths(files))
    decisions, decision_notices = load_decisions(repo, commit)
    return Knowledge(
        prompts=Prompts(repo, commit),
        instructions=instructions,
        decisions=decisions,
        skills={skill.name: skill for skill in skills},
        notices=(*instruction_notices, *decision_notices),
    )


def gather_evidence(change: Change, repo: Repository, checked: CheckResult, findings: Sequence[Finding]) -> list[Note]:
    """What git and the parsers can tell the reviewers, so that they need not search for it."""
    reported = [
        *(f"{concern.path}:{concern.start_line}: {concern.title}" for concern in checked.concerns),
        *(f"{finding.path}:{finding.start_line}: {finding.message} ({finding.tool})" for finding in findings),
    ]
    return [
        Note("commit messages", "\n\n".join(repo.messages(change.base, change.head))),
        Note("already reported by static checks and other tools", "\n".join(reported)),
        Note("unconfirmed hints from static checks, worth a look", "\n".join(checked.hints)),
    ]


@dataclass(frozen=True, slots=True)
class Dossier:
    knowledge: Knowledge
    text: str


def dossier_on(concern: Concern, change: Change, repo: Repository, rules: str) -> Dossier:
    """`rules` is the commit that instructions, decisions and prompts come from."""
    files = [file for file in change.files if file.path == concern.path]
    knowledge = gather_knowledge(repo, rules, files, ())
    blocks = (
        briefing.rules_text(knowledge.instructions, knowledge.decisions, words(f"{concern.title} {concern.body}")),
        block("data", "\n".join(map(diff_text, files))[:_DIFF_CHARACTERS], kind="the change to the concern's file"),
        json_block(concern.model_dump(include=_FACTS), kind="the concern"),
    )
    return Dossier(knowledge, "\n\n".join(blocks))


def learn_secrets(change: Change, files: Iterable[FileChange], repo: Repository, redact: Redactor) -> None:
    """A hunk may show a secret without the name or header that gives it away, so the masking first sees whole files."""
    for file in files:
        if file.status not in ("added", "deleted") and file.hunks:
            redact(read_or_empty(repo, change.base, file.base_path))
            redact(read_or_empty(repo, change.head, file.path))
