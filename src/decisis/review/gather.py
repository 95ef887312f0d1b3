"""Collects what bears on a change: the team's knowledge, from the trusted commit, and the evidence."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from decisis.checks.result import CheckResult
from decisis.context.decisions import load_decisions
from decisis.context.instructions import load_instructions
from decisis.context.prompts import Prompts
from decisis.domain.change import Change, FileChange, changed_paths
from decisis.domain.knowledge import Decision, Instruction, Skill
from decisis.domain.pulls import Note
from decisis.domain.report import Finding
from decisis.domain.workspace import Workspace


@dataclass(frozen=True, slots=True)
class Knowledge:
    prompts: Prompts
    instructions: Sequence[Instruction]
    decisions: Sequence[Decision]
    skills: Mapping[str, Skill]  # Those in scope, best first.
    notices: Sequence[str]


def gather_knowledge(
    workspace: Workspace, commit: str, files: Sequence[FileChange], skills: Sequence[Skill]
) -> Knowledge:
    instructions, instruction_notices = load_instructions(workspace, commit, changed_paths(files))
    decisions, decision_notices = load_decisions(workspace, commit)
    return Knowledge(
        prompts=Prompts(workspace, commit),
        instructions=instructions,
        decisions=decisions,
        skills={skill.name: skill for skill in skills},
        notices=(*instruction_notices, *decision_notices),
    )


def gather_evidence(
    change: Change, workspace: Workspace, checked: CheckResult, findings: Sequence[Finding]
) -> list[Note]:
    """What git and the parsers can tell the reviewers, so that they need not search for it."""
    reported = [
        *(f"{concern.path}:{concern.start_line}: {concern.title}" for concern in checked.concerns),
        *(f"{finding.path}:{finding.start_line}: {finding.message} ({finding.tool})" for finding in findings),
    ]
    return [
        Note("commit messages", "\n\n".join(workspace.messages(change.base, change.head))),
        Note("already reported by static checks and other tools", "\n".join(reported)),
        Note("unconfirmed hints from static checks, worth a look", "\n".join(checked.hints)),
    ]
