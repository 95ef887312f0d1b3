"""Sorts the files of the skills folder by the skill that they belong to, without reading them."""

import re
from collections.abc import Iterator

from decisis.domain.config import Config
from decisis.domain.paths import ancestors
from decisis.domain.tree import Tree

_MAY_BE_OURS = re.compile(r"(?i)(\.(md|markdown|mdx|txt|ya?ml)|/skill)$")


class SkillFolder:
    """Paths are as seen through the folder, whatever links lie on the way."""

    def __init__(self, tree: Tree, folder: str) -> None:
        listing = tree.walk(folder)
        self.path = folder
        self.real = listing.files  # By path, the file that it leads to.
        # By folder, its SKILL.md.
        self._homes = {path[: -len("/skill.md")]: path for path in self.real if path.lower().endswith("/skill.md")}
        # Each skill's file with those that go with it. A file that goes with no skill stands by itself.
        self.groups = self._grouped()
        self.notices = [
            f"No skill or rule was loaded from {path}: {why.rstrip('.')}."
            for path, why in listing.lost.items()
            if self.is_skill_file(path) or is_rule_file(path) or not self._owner(path) or _parent(path) == folder
        ]
        self.notices += self._rules_left_behind(tree)
        if folder in self.real:
            self.notices.append(f"No skill was loaded from {folder}: it is a file, and not a folder or a link to one.")
        elif not (listing.files or listing.lost) and folder != Config.model_fields["skills_dir"].default:
            self.notices.append(f"No skill was loaded from {folder}: `skills_dir` names it, but it does not exist.")

    def is_skill_file(self, path: str) -> bool:
        return path.lower().endswith(".md" if _parent(path) == self.path else "/skill.md")

    def rule_files(self, path: str) -> list[str]:
        return [other for other in self.groups[path] if is_rule_file(other) and _parent(other) == _parent(path)]

    def _grouped(self) -> dict[str, list[str]]:
        """A file that several paths lead to counts once."""
        groups: dict[str, list[str]] = {path: [] for path in self.real if self.is_skill_file(path)}
        rules = {path for path in self.real if is_rule_file(path) and _parent(path) in self._homes}
        for path in sorted(rules):
            groups[self._homes[_parent(path)]].append(path)
        taken: set[str] = set()
        for path in sorted(groups, key=lambda path: not groups[path]):
            if self.real[path] in taken and not groups[path]:
                del groups[path]
            taken.add(self.real[path])
        taken.update(self.real[path] for path in rules)
        for path, real in self.real.items():
            if real not in taken and path != self.path and _MAY_BE_OURS.search(path):
                if (owner := self._owner(path)) in groups:
                    groups[owner].append(path)
                elif not owner:
                    groups[path] = []
        return dict(sorted(groups.items()))

    def _rules_left_behind(self, tree: Tree) -> Iterator[str]:
        """Where a SKILL.md is a link, a rule beside its target is not part of the skill."""
        reached = set(self.real.values())
        for home, path in self._homes.items():
            if (real := self.real[path]) != path and real.lower().endswith("/skill.md"):
                for rule in filter(None, (tree.find(f"{_parent(real)}/check.{end}") for end in ("yml", "yaml"))):
                    if tree.files[rule] == "file" and rule not in reached:
                        yield f"The rule {rule} was skipped: {home} links only to its SKILL.md. Link the whole folder."

    def _owner(self, path: str) -> str:
        """The SKILL.md in the nearest folder around a file. Empty if there is none."""
        folders = (up for up in ancestors(path) if up != self.path or up == _parent(path))
        return next((self._homes[up] for up in folders if up in self._homes), "")


def is_rule_file(path: str) -> bool:
    return path.lower().endswith(("/check.yml", "/check.yaml"))


def _parent(path: str) -> str:
    return path.rpartition("/")[0]
