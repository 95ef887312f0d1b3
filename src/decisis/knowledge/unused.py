"""Warns of files that look meant for decisis, but that it does not read because of their name or place."""

import difflib
import re
from collections.abc import Iterator

from decisis.config import CONFIGS, HOME
from decisis.git.tree import Tree
from decisis.knowledge.bundled import data_folder
from decisis.knowledge.decisions import LOGS, record_files
from decisis.knowledge.instructions import load_instructions
from decisis.knowledge.prompts import OVERRIDES
from decisis.text.paths import is_test

_SETTINGS = r"(ya?ml|json|toml|ini|cfg)"
_CONFIG_ELSEWHERE = re.compile(
    rf"(?i)(\.github/|\.config/)?(\.?decisis(rc|[.-]config)?\.{_SETTINGS}|\.?decisis/config\.ya?ml|\.decisisrc)"
    r"|.+/\.decisis/config\.ya?ml"
)
_DOCUMENT = re.compile(r"(?i)(\.(ya?ml|toml|ini|cfg|md|markdown|txt)|/(config|settings)(\.json)?)$")
# These get no notice here. `misplaced_skills` reports a skill in the wrong place.
_EXEMPT = re.compile(r"(?i)/skills?/|/(readme|memory|skill)\.md$")


def unused_files(tree: Tree, skills_dir: str) -> Iterator[str]:
    prompts = [f"{OVERRIDES}/{file.name}" for file in sorted(data_folder("prompts").glob("*.md"))]
    known = [*CONFIGS, LOGS[0], *prompts]
    home = tree.walk(HOME)
    for path, why in home.lost.items():
        if not f"{path}/".startswith(f"{skills_dir}/"):
            yield f"{path} was not read: {why.rstrip('.')}."
    elsewhere = {path: path for path in tree.files if _CONFIG_ELSEWHERE.fullmatch(path) and not is_test(path)}
    inside = {
        path: real
        for path, real in home.files.items()
        if path == HOME or path.startswith(OVERRIDES) or _DOCUMENT.search(path)
        if not (_EXEMPT.search(path) or path.startswith(f"{skills_dir}/") or "/." in path)
    }
    if not (elsewhere or inside):
        return
    used = set(map(tree.resolve, (*known, *LOGS)))
    if any(real not in used for real in (*elsewhere, *inside.values())):
        used |= _used_indirectly(tree, skills_dir)
    for path, real in (elsewhere | inside).items():
        if real in used or tree.resolve(real) in used:
            continue
        if path in elsewhere:
            yield f"{path} was not read: settings belong in {CONFIGS[0]}, at the repository's root."
        else:
            yield f"{path} was not read. {_advice(path, known)}"


def _used_indirectly(tree: Tree, skills_dir: str) -> set[str | None]:
    """The files that skills, decision records and the root's instruction files link to or import."""
    instructions, _ = load_instructions(tree.repo, tree.commit, [HOME])
    paths = [*record_files(tree), *(path for each in instructions for path in (each.path, *each.imports))]
    return {*map(tree.resolve, paths), *tree.walk(skills_dir).files.values()}


def _advice(path: str, known: list[str]) -> str:
    by_name = {other.rpartition("/")[2].lower(): other for other in known}
    if nearest := difflib.get_close_matches(path.rpartition("/")[2].lower(), by_name, n=1, cutoff=0.7):
        return f"Did you mean {by_name[nearest[0]]}?"
    return f"In {HOME}/, decisis reads config.yml, DECISIONS.md and prompts/<role>.md. Put instructions in REVIEW.md."
