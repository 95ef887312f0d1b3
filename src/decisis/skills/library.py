"""All the review skills in force at a commit: the repository's own, then the built-in ones."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cache
from posixpath import basename, dirname

from decisis.domain.data import data_folder
from decisis.domain.errors import UnreadableError
from decisis.domain.knowledge import Skill
from decisis.domain.paths import is_test
from decisis.domain.tree import Tree
from decisis.domain.workspace import Workspace, read_or_empty
from decisis.skills.folder import SkillFolder, is_rule_file
from decisis.skills.parse import is_meant_for_review, parse_skill

# Where coding agents look for skills, and where one might expect decisis to.
_SKILLS_ROOT = re.compile(r"(?i)(^|/)\.(claude|agents?|github|cursor|codex|gemini|decisis)/(skills?/|[^/]+/skill\.md$)")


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
    found = SkillFolder(Tree(workspace, commit), folder)
    read = [read_skill(workspace, commit, path, found) for path in found.groups]
    skills, twins = by_name(skill for skill, _ in read if skill)
    return skills, [*found.notices, *(notice for _, notices in read for notice in notices), *twins]


def by_name(own: Iterable[Skill]) -> tuple[dict[str, Skill], list[str]]:
    """With the built-in skills that none of them replaces, and a notice for each name that is given twice."""
    skills: dict[str, Skill] = {}
    notices = [
        f"The skill {skill.file} was skipped: {skills[skill.name].file} has the same name."
        for skill in own
        if skills.setdefault(skill.name, skill) is not skill
    ]
    return skills | {skill.name: skill for skill in built_in_skills() if skill.name not in skills}, notices


def read_skill(workspace: Workspace, commit: str, path: str, folder: SkillFolder) -> tuple[Skill | None, list[str]]:
    """The review skill in one of the folder's groups, if any, and a notice for each file that was meant to load."""
    skill, rules, others = None, folder.rule_files(path), folder.groups[path]
    if folder.is_skill_file(path):
        try:
            skill = parse_skill(path, workspace.read(commit, folder.real[path]))
            if skill and rules:
                texts = (workspace.read(commit, folder.real[rule]) for rule in rules)
                skill = replace(skill, rules="\n---\n".join(texts))
        except (ValueError, UnreadableError) as error:
            return None, [f"The skill {path} was skipped: {str(error).rstrip('.')}."]
        # A coding agent's skill may bring rules and sample skills for its own ends.
        unused = [other for other in others if other not in rules] if skill else rules
    else:
        unused = [path]
    problems = (_why_unused(other, read_or_empty(workspace, commit, folder.real[other])) for other in unused)
    return skill, list(filter(None, problems))


def _why_unused(path: str, text: str) -> str | None:
    """None for a file that is neither a review skill nor a rule."""
    if is_meant_for_review(text):
        return f"The skill {path} was skipped: it must be named SKILL.md, in a folder of its own."
    if path.lower().endswith((".yml", ".yaml", ".txt")) and all(
        re.search(rf"(?im)^[- ]*{key} *:", text) for key in ("rule", "language")
    ):
        named = "" if is_rule_file(path) else "be named check.yml and "
        return f"The rule {path} was skipped: it must {named}stand beside a SKILL.md that has a `decisis-lens`."
    return None


def misplaced_skills(tree: Tree, folder: str) -> Iterator[str]:
    """A notice for each review skill in another skills folder, unless it mirrors one in `folder`."""
    inside = set(tree.below(tree.resolve(folder) or folder))
    elsewhere = [path for path in tree.files if path not in inside and _SKILLS_ROOT.search(path)]
    loaded = tree.walk(folder).files if elsewhere else {}
    reached, names = set(loaded.values()), set(map(_name_by_place, loaded))
    for path in elsewhere:
        real = tree.resolve(path)
        if not real or real in reached or _name_by_place(path) in names or is_test(_SKILLS_ROOT.split(path)[0] + "/"):
            continue
        if path.lower().endswith(".md") and is_meant_for_review(read_or_empty(tree.workspace, tree.commit, real)):
            yield f"The skill {path} was not loaded: skills are read from {folder}. Move or link it there."


def _name_by_place(path: str) -> str:
    return basename(dirname(path)) if path.lower().endswith("/skill.md") else basename(path)


def read_companion(tree: Tree, path: str, stem: str) -> str:
    return "\n---\n".join(tree.read(other) for other in companions(path, stem) if tree.is_file(other))


def companions(path: str, stem: str) -> list[str]:
    """Where check.yml or examples.yml may stand. A flat skill has no folder for them."""
    folder, _, name = path.rpartition("/")
    return [f"{folder}/{stem}.{end}" for end in ("yml", "yaml")] if name.lower() == "skill.md" else []
