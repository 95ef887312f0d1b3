"""All the review skills in force at a commit: the repository's own, then the built-in ones."""

from collections.abc import Container, Iterable
from dataclasses import replace
from functools import cache

from decisis.domain.data import data_folder
from decisis.domain.errors import UnreadableError
from decisis.domain.knowledge import Skill
from decisis.domain.workspace import Workspace
from decisis.skills.parse import parse_skill


@cache
def built_in_skills() -> tuple[Skill, ...]:
    skills = []
    for file in sorted(data_folder("skills").glob("*/SKILL.md")):
        if skill := parse_skill(file.as_posix(), file.read_text("utf-8"), built_in=True):
            skills.append(replace(skill, rules=built_in_file(skill, "check")))
    return tuple(skills)


def built_in_file(skill: Skill, stem: str) -> str:
    file = data_folder("skills") / skill.name / f"{stem}.yml"
    return file.read_text("utf-8") if file.exists() else ""


def load_skills(workspace: Workspace, commit: str, folder: str) -> tuple[dict[str, Skill], list[str]]:
    """Every skill by name, and a notice for each file that had to be skipped."""
    files = workspace.files(commit)
    read = [read_skill(workspace, commit, path, files) for path in files if is_skill_file(path, folder)]
    skills, twins = by_name(skill for skill, _ in read if skill)
    return skills, [*(notice for _, notice in read if notice), *twins]


def by_name(own: Iterable[Skill]) -> tuple[dict[str, Skill], list[str]]:
    """With the built-in skills that none of them replaces, and a notice for each name that is given twice."""
    skills: dict[str, Skill] = {}
    notices = [
        f"The skill {skill.file} was skipped: {skills[skill.name].file} has the same name."
        for skill in own
        if skills.setdefault(skill.name, skill) is not skill
    ]
    return skills | {skill.name: skill for skill in built_in_skills() if skill.name not in skills}, notices


def read_skill(workspace: Workspace, commit: str, path: str, files: Container[str]) -> tuple[Skill | None, str | None]:
    """The skill if the file is a review skill, or a notice if it is a damaged one."""
    try:
        skill = parse_skill(path, workspace.read(commit, path))
        rules = skill and read_companion(workspace, commit, path, "check", files)
    except (ValueError, UnreadableError) as error:
        return None, f"The skill {path} was skipped: {str(error).rstrip('.')}."
    return replace(skill, rules=rules) if skill and rules else skill, None


def read_companion(workspace: Workspace, commit: str, path: str, stem: str, files: Container[str]) -> str:
    return "\n---\n".join(workspace.read(commit, other) for other in companions(path, stem) if other in files)


def companions(path: str, stem: str) -> list[str]:
    """Where check.yml or examples.yml may stand. A flat skill has no folder for them."""
    folder, _, name = path.rpartition("/")
    return [f"{folder}/{file}" for file in _spellings(stem)] if name.lower() == "skill.md" else []


@cache
def _spellings(stem: str) -> list[str]:
    return [f"{name}.{end}" for name in (stem, stem.title(), stem.upper()) for end in ("yml", "yaml", "YML", "YAML")]


def is_skill_file(path: str, folder: str) -> bool:
    inside = path.removeprefix(f"{folder}/")
    return inside != path and inside.lower().endswith("/skill.md" if "/" in inside else ".md")
