"""Finds the packages of a repository that have a skills folder of their own."""

import re

from decisis.config import Config
from decisis.git.tree import Tree

PACKAGE_SKILLS = ".claude/skills"
_NOT_OURS = re.compile(
    r"(?i)(^|/)(_?vendor(ed)?|node_modules|third[-_]?party|site-packages|Pods|testdata|(__)?fixtures(__)?)(/|$)"
)


def skill_folders(tree: Tree, config: Config) -> dict[str, str]:
    """Maps each package to its skills folder. The first is the root, whose name is the empty string."""
    folders = {"": config.skills_dir}
    candidates = sorted(filter(None, {package_of(path) for path in tree.files if PACKAGE_SKILLS in path}))
    if not candidates:
        return folders
    root = tree.resolve(config.skills_dir) or config.skills_dir
    attributes = tree.repo.attributes(tree.commit, [f"{name}/.claude" for name in candidates], ["linguist-vendored"])
    for package in candidates:
        folder = f"{package}/{PACKAGE_SKILLS}"
        marked = attributes[f"{package}/.claude"].get("linguist-vendored")
        is_vendored = marked not in ("unset", "false") if marked else _NOT_OURS.search(package)
        is_the_roots = f"{tree.resolve(folder)}/".startswith(f"{root}/")
        if not (is_vendored or is_the_roots or _is_ignored(package, tree, config)):
            folders[package] = folder
    return folders


def package_of(path: str) -> str:
    """The folder in whose `.claude/skills` a path lies. Empty for the root's, and for any other path."""
    package, found, _ = f"/{path}/".partition(f"/{PACKAGE_SKILLS}/")
    return package[1:] if found else ""


def _is_ignored(package: str, tree: Tree, config: Config) -> bool:
    """Whether `ignore` covers every file of the package."""
    return bool(config.ignore) and all(map(config.is_ignored, tree.below(package)))
