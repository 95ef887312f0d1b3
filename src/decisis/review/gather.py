"""Collects what the team knows that bears on a change. All of it comes from the trusted commit."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from decisis.context.decisions import load_decisions
from decisis.context.instructions import load_instructions
from decisis.context.prompts import Prompts
from decisis.domain.change import FileChange
from decisis.domain.config import Config
from decisis.domain.knowledge import Decision, Instruction, Skill
from decisis.domain.workspace import Workspace
from decisis.review.subject import Subject
from decisis.skills.library import load_skills
from decisis.skills.select import rank_skills


@dataclass(frozen=True, slots=True)
class Knowledge:
    prompts: Prompts
    instructions: Sequence[Instruction]
    decisions: Sequence[Decision]
    skills: Mapping[str, Skill]  # Those in scope, best first.
    notices: Sequence[str]


def gather_knowledge(workspace: Workspace, subject: Subject, files: Sequence[FileChange], config: Config) -> Knowledge:
    commit = subject.rules
    paths = list(dict.fromkeys(path for file in files for path in (file.path, file.base_path)))
    instructions, instruction_notices = load_instructions(workspace, commit, paths)
    decisions, decision_notices = load_decisions(workspace, commit)
    skills, skill_notices = load_skills(workspace, commit, config.skills_dir)
    return Knowledge(
        prompts=Prompts(workspace, commit),
        instructions=instructions,
        decisions=decisions,
        skills={skill.name: skill for skill in rank_skills(skills.values(), files, subject.success)},
        notices=(*instruction_notices, *decision_notices, *skill_notices),
    )
