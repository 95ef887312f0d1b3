"""All the review skills in force at a commit: the repository's own, then the built-in ones."""

from decisis.domain.data import data_folder
from decisis.domain.errors import UnreadableError
from decisis.domain.knowledge import Skill
from decisis.domain.workspace import Workspace
from decisis.skills.parse import parse_skill


def built_in_skills() -> list[Skill]:
    files = sorted(data_folder("skills").glob("*/SKILL.md"))
    parsed = (parse_skill(file.as_posix(), file.read_text("utf-8"), built_in=True) for file in files)
    return [skill for skill in parsed if skill]


def load_skills(workspace: Workspace, commit: str, folder: str) -> tuple[dict[str, Skill], list[str]]:
    """The skills by name, and a notice for each file that had to be skipped."""
    skills: dict[str, Skill] = {}
    notices = []
    for path in workspace.files(commit):
        if not _is_skill_file(path, folder):
            continue
        try:
            skill = parse_skill(path, workspace.read(commit, path))
            if skill and skills.setdefault(skill.name, skill) is not skill:
                raise ValueError(f"{skills[skill.name].file} has the same name")
        except (ValueError, UnreadableError) as error:
            notices.append(f"The skill {path} was skipped: {str(error).rstrip('.')}.")
    return skills | {skill.name: skill for skill in built_in_skills() if skill.name not in skills}, notices


def _is_skill_file(path: str, folder: str) -> bool:
    inside = path.removeprefix(f"{folder}/")
    return inside != path and inside.lower().endswith("/skill.md" if "/" in inside else ".md")
