"""Turns the fixer's edits into files, and keeps it from the files that it must never touch."""

import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import PurePosixPath

from pydantic import Field

from decisis.domain.change import EntryKind
from decisis.domain.config import Config
from decisis.domain.notebooks import is_notebook
from decisis.domain.patterns import path_matcher
from decisis.domain.redaction import MASK
from decisis.review.answers import Answer

# Workflows, and whatever steers decisis, git or a coding agent. In lower case, as some file systems see it.
_is_off_limits = path_matcher(
    (
        *(".git*", ".decisis", ".claude", ".cursor*", ".coderabbit*", ".gemini", ".circleci", ".husky", ".mcp.json"),
        *("action.yml", "action.yaml", ".pre-commit-config.yaml", "codeowners", "adr/", "adrs/", "decisions/"),
        *("agents.md", "claude.md", "gemini.md", "review.md", "decisions.md", "best_practices.md"),
    )
)
_PLAIN_PART = re.compile(r"(?!\.\.?$)[^\\:\x00-\x1f\x7f\ud800-\udfff]+")


class Edit(Answer):
    old: str = Field(description="Text that occurs exactly once in the file. Empty to create a file.")
    new: str = Field(description="What takes its place.")
    path: str


class BadEditError(Exception):
    """Its message goes back to the fixer."""


def apply_edits(
    edits: Sequence[Edit], tree: Mapping[str, EntryKind], content: Callable[[str], bytes | None], config: Config
) -> dict[str, bytes]:
    """The edited files. Outside the replaced text, every byte stays as it was."""
    files: dict[str, bytes] = {}
    for edit in edits:
        path = edit.path.removeprefix("./")
        _require_editable(path, {**tree, **dict.fromkeys(files, "file")}, config)
        files[path] = _edited(files[path] if path in files else content(path), edit)
    return files


def _require_editable(path: str, tree: Mapping[str, EntryKind], config: Config) -> None:
    if not all(map(_PLAIN_PART.fullmatch, path.split("/"))):
        raise BadEditError(f"{path!r} is not a plain path from the repository's root.")
    if _is_off_limits(path.lower()) or f"{path.lower()}/".startswith(f"{config.skills_dir.lower()}/"):
        raise BadEditError(f"{path} is a workflow, or one of the rules for reviews and agents. It may not be edited.")
    if path_matcher(config.ignore)(path) or is_notebook(path):
        raise BadEditError(f"{path} is excluded by the config, or is a notebook. It may not be edited.")
    is_in_the_way = any(str(folder) in tree for folder in PurePosixPath(path).parents)
    if is_in_the_way or tree.get(path, "file") != "file" or any(other.startswith(f"{path}/") for other in tree):
        raise BadEditError(f"{path} is not a regular file, or lies behind a link.")


def _edited(before: bytes | None, edit: Edit) -> bytes:
    if MASK in edit.new:
        raise BadEditError(f"{edit.path}: {MASK} stands for a hidden value. Leave that line out of the edit.")
    line_end = "\r\n" if before and b"\r\n" in before else "\n"
    old, new = (re.sub(r"\r?\n", line_end, text).encode(errors="replace") for text in (edit.old, edit.new))
    if before is None and old:
        raise BadEditError(f"There is no file {edit.path}. To create it, leave `old` empty.")
    if before and (not old or before.count(old) != 1):
        raise BadEditError(f"In {edit.path}, `old` occurs {before.count(old) if old else 0} times. It must occur once.")
    return before.replace(old, new) if before else new
