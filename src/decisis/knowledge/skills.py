"""Reads a folder of review skills and the built-in ones, and explains each file that was not loaded."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cache
from posixpath import basename, dirname

from decisis.config import Config
from decisis.errors import UnreadableError
from decisis.git.tree import Tree
from decisis.knowledge.bundled import data_folder
from decisis.knowledge.packages import package_of
from decisis.knowledge.skill_file import is_meant_for_review, parse_skill
from decisis.models import Skill
from decisis.text.globs import from_root
from decisis.text.paths import ancestors, is_test

_MAY_BE_SKILL_OR_RULE = re.compile(r"(?i)(\.(md|markdown|mdx|txt|ya?ml)|/skill)$")

# Where coding agents look for skills, and where one might expect decisis to.
_SKILLS_ROOT = re.compile(r"(?i)(^|/)\.(claude|agents?|github|cursor|codex|gemini|decisis)/(skills?/|[^/]+/skill\.md$)")


def read_skills(tree: Tree, folder: "SkillFolder") -> tuple[list[Skill], list[str]]:
    """The skills in one folder, and a notice for each file that had to be skipped."""
    read = [read_skill(tree, path, folder) for path in folder.groups]
    return [skill for skill, _ in read if skill], [*folder.notices, *(each for _, notices in read for each in notices)]


def by_name(own: Iterable[Skill], shared: Iterable[Skill] = ()) -> tuple[dict[str, Skill], list[str]]:
    """Adds the shared and built-in skills that none of `own` replaces, and a notice for each name that is used twice.

    A package's skill holds only in that package, so it replaces none. If its name is taken, the package's is appended.
    """
    own, others = list(own), [*shared, *built_in_skills()]
    users = Counter(name for name, _ in {(skill.name, skill.package) for skill in (*own, *others)})
    skills: dict[str, Skill] = {}
    notices = []
    for skill in own:
        name = skill.name
        if skill.package and users[name] > 1:
            name = "-".join([name, *re.findall(r"[^\W_]+", skill.package.lower())])
        if name in skills:
            notices.append(f"The skill {skill.file} was skipped: {skills[name].file} has the same name.")
        else:
            skills[name] = skill if name == skill.name else replace(skill, name=name)
    for skill in others:
        skills.setdefault(skill.name, skill)
    return skills, notices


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


class SkillFolder:
    """The files in the skills folder, grouped by skill. Their paths are inside the folder, even through links."""

    def __init__(self, tree: Tree, folder: str, package: str = "") -> None:
        listing = tree.walk(folder)
        self.path = folder
        self.package = package
        self.real = listing.files  # This maps each path to the file that it resolves to.
        self._skill_md_in = {
            path[: -len("/skill.md")]: path for path in self.real if path.lower().endswith("/skill.md")
        }
        # This maps each skill file to the files that belong to it. A file outside any skill is a group of its own.
        self.groups = self._grouped()
        self.notices = [
            f"No skill or rule was loaded from {path}: {why.rstrip('.')}."
            for path, why in listing.lost.items()
            if self.is_skill_file(path) or _is_rule_file(path) or not self._owner(path) or _parent(path) == folder
        ]
        self.notices += self._rules_left_behind(tree)
        if folder in self.real:
            self.notices.append(f"No skill was loaded from {folder}: it is a file, and not a folder or a link to one.")
        elif not (listing.files or listing.lost or package) and folder != Config.model_fields["skills_dir"].default:
            self.notices.append(f"No skill was loaded from {folder}: `skills_dir` names it, but it does not exist.")

    def is_skill_file(self, path: str) -> bool:
        return path.lower().endswith(".md" if _parent(path) == self.path else "/skill.md")

    def rule_files(self, path: str) -> list[str]:
        return [other for other in self.groups[path] if _is_rule_file(other) and _parent(other) == _parent(path)]

    def _grouped(self) -> dict[str, list[str]]:
        """A file that several symbolic links lead to is counted once."""
        groups: dict[str, list[str]] = {path: [] for path in self.real if self.is_skill_file(path)}
        rules = {path for path in self.real if _is_rule_file(path) and _parent(path) in self._skill_md_in}
        for path in sorted(rules):
            groups[self._skill_md_in[_parent(path)]].append(path)
        taken: set[str] = set()
        for path in sorted(groups, key=lambda path: not groups[path]):
            if self.real[path] in taken and not groups[path]:
                del groups[path]
            taken.add(self.real[path])
        taken.update(self.real[path] for path in rules)
        for path, real in self.real.items():
            if real not in taken and path != self.path and _MAY_BE_SKILL_OR_RULE.search(path):
                if (owner := self._owner(path)) in groups:
                    groups[owner].append(path)
                elif not owner:
                    groups[path] = []
        return dict(sorted(groups.items()))

    def _rules_left_behind(self, tree: Tree) -> Iterator[str]:
        """Where a SKILL.md is a link, a rule beside its target is not part of the skill."""
        reached = set(self.real.values())
        for folder, path in self._skill_md_in.items():
            if (real := self.real[path]) != path and real.lower().endswith("/skill.md"):
                for rule in filter(None, (tree.find(f"{_parent(real)}/check.{end}") for end in ("yml", "yaml"))):
                    if tree.files[rule] == "file" and rule not in reached:
                        why = f"{folder} links only to its SKILL.md"
                        yield f"The rule {rule} was skipped: {why}. Link the whole folder."

    def _owner(self, path: str) -> str:
        """The SKILL.md in the nearest folder around a file. Empty if there is none."""
        folders = (up for up in ancestors(path) if up != self.path or up == _parent(path))
        return next((self._skill_md_in[up] for up in folders if up in self._skill_md_in), "")


def _is_rule_file(path: str) -> bool:
    return path.lower().endswith(("/check.yml", "/check.yaml"))


def _parent(path: str) -> str:
    return path.rpartition("/")[0]


def read_skill(tree: Tree, path: str, folder: SkillFolder) -> tuple[Skill | None, list[str]]:
    """The review skill in one of the folder's groups, if any, and a notice for each file that was meant to load."""
    skill, rules, others = None, folder.rule_files(path), folder.groups[path]
    if folder.is_skill_file(path):
        try:
            skill = parse_skill(path, tree.text(folder.real[path]))
            if skill and folder.package:
                skill = replace(skill, package=folder.package, paths=from_root(folder.package, skill.paths or ["/**"]))
            if skill and rules:
                texts = (tree.text(folder.real[rule]) for rule in rules)
                skill = replace(skill, rules="\n---\n".join(texts))
        except (ValueError, UnreadableError) as error:
            return None, [f"The skill {path} was skipped: {str(error).rstrip('.')}."]
        # A coding agent's skill may bring rules and sample skills for its own ends.
        unused = [other for other in others if other not in rules] if skill else rules
    else:
        unused = [path]
    problems = (_why_unused(other, _text_or_empty(tree, folder.real[other])) for other in unused)
    return skill, list(filter(None, problems))


def _text_or_empty(tree: Tree, real: str) -> str:
    try:
        return tree.text(real)
    except UnreadableError:
        return ""


def _why_unused(path: str, text: str) -> str | None:
    """A notice for a review skill or a rule that was not loaded. Any other file gets None."""
    if is_meant_for_review(text):
        return f"The skill {path} was skipped: it must be named SKILL.md, in a folder of its own."
    if path.lower().endswith((".yml", ".yaml", ".txt")) and all(
        re.search(rf"(?im)^[- ]*{key} *:", text) for key in ("rule", "language")
    ):
        named = "" if _is_rule_file(path) else "be named check.yml and "
        return f"The rule {path} was skipped: it must {named}stand beside a SKILL.md that has a `decisis-lens`."
    return None


def read_companion(tree: Tree, path: str, stem: str) -> str:
    """The text of the skill's check.yml or examples.yml, as chosen by `stem`."""
    return "\n---\n".join(tree.read(other) for other in companions(path, stem) if tree.is_file(other))


def companions(path: str, stem: str) -> list[str]:
    """The possible paths of a skill's check.yml or examples.yml. A flat skill has no folder, and so has none."""
    folder, _, name = path.rpartition("/")
    return [f"{folder}/{stem}.{end}" for end in ("yml", "yaml")] if name.lower() == "skill.md" else []


def misplaced_skills(tree: Tree, folder: str) -> Iterator[str]:
    """A notice for each review skill in another skills folder, unless it mirrors one in `folder`."""
    inside = set(tree.below(tree.resolve(folder) or folder))
    elsewhere = [
        path for path in tree.files if path not in inside and _SKILLS_ROOT.search(path) and not package_of(path)
    ]
    loaded = tree.walk(folder).files if elsewhere else {}
    reached, names = set(loaded.values()), set(map(_name_from_path, loaded))
    for path in elsewhere:
        real = tree.resolve(path)
        if not real or real in reached or _name_from_path(path) in names or is_test(_SKILLS_ROOT.split(path)[0] + "/"):
            continue
        if path.lower().endswith(".md") and is_meant_for_review(_text_or_empty(tree, real)):
            yield f"The skill {path} was not loaded: skills are read from {folder}. Move or link it there."


def _name_from_path(path: str) -> str:
    return basename(dirname(path)) if path.lower().endswith("/skill.md") else basename(path)


def skills_out_of_reach(tree: Tree, folder: str) -> Iterator[str]:
    """A notice for each review skill in the work tree that is misplaced, or that git does not track."""
    yield from misplaced_skills(tree, folder)
    root = tree.repo.folder.resolve()
    for file in sorted((root / folder).glob("*/SKILL.md")):
        path = file.relative_to(root).as_posix()
        if (
            tree.resolve(path)
            and not tree.is_file(path)
            and is_meant_for_review(file.read_text("utf-8-sig", "replace"))
        ):
            yield f"The skill {path} was not loaded: git does not track it. Check .gitignore."
