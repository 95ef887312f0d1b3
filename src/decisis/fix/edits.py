"""Turns the fixer's edits into files, and keeps it from the files that it must never touch."""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from pathlib import PurePosixPath

from pydantic import Field

from decisis.config import Config
from decisis.git.change import EntryKind
from decisis.git.repository import Repository
from decisis.git.tree import Tree
from decisis.knowledge.decisions import load_decisions
from decisis.knowledge.instructions import imported_files
from decisis.llm.question import Answer
from decisis.text.decoding import Decoded, decode, looks_binary
from decisis.text.globs import path_matcher
from decisis.text.masking import MASK
from decisis.text.notebooks import is_notebook

# These are workflows, and files that steer decisis, git or a coding agent. Paths are matched in lower case, because
# some file systems ignore case.
_is_off_limits = path_matcher(
    (
        *(".git*", ".decisis", ".claude", ".cursor*", ".coderabbit*", ".gemini", ".circleci", ".husky", ".mcp.json"),
        *("action.yml", "action.yaml", ".pre-commit-config.yaml", "codeowners", ".adr*", "adr/", "adrs/", "decisions/"),
        *("agents.md", "claude.md", "gemini.md", "review.md", "decisions.md", "best_practices.md"),
    )
)
_PLAIN_PART = re.compile(r"(?!\.\.?$)[^\\:\x00-\x1f\x7f\ud800-\udfff]+")


class FileEdit(Answer):
    old: str = Field(description="Text that occurs exactly once in the file. Empty to create a file.")
    new: str = Field(description="What takes its place.")
    path: str


class RefusedEditError(Exception):
    """An edit cannot be applied. The message is sent back to the fixer."""


def apply_edits(
    edits: Sequence[FileEdit],
    tree: Mapping[str, EntryKind],
    content: Callable[[str], bytes | None],
    config: Config,
    rules: Collection[str] = (),
) -> dict[str, bytes]:
    """Returns the new content of each edited file. Outside the replaced text, every byte stays as it was."""
    files: dict[str, bytes] = {}
    for edit in edits:
        path = edit.path.removeprefix("./")
        _require_editable(path, {**tree, **dict.fromkeys(files, "file")}, config, rules)
        files[path] = _edited(files[path] if path in files else content(path), edit)
    return files


def rule_files(repo: Repository, commit: str, config: Config) -> set[str]:
    """The files that hold rules although their paths do not show it: decisions, and what a rule links to or imports."""
    tree = Tree(repo, commit)
    named = [path for path in tree.files if _is_named_as_rule(path, config)]
    named += [decision.path for decision in load_decisions(tree)[0]]
    linked = [inner for path in named if tree.files.get(path) == "symlink" for inner in tree.under(path)]
    found = {tree.resolve(path) or path for path in (*named, *linked, *tree.under(config.skills_dir))}
    texts = {path: tree.read(path) for path in named if path.lower().endswith(("claude.md", "agents.md", "gemini.md"))}
    imported = (other for path, text in texts.items() for other in imported_files(tree, path, text))
    return found | {path for path in imported if path.lower().endswith(".md")}


def _is_named_as_rule(path: str, config: Config) -> bool:
    return _is_off_limits(path.lower()) or f"{path.lower()}/".startswith(f"{config.skills_dir.lower()}/")


def _require_editable(path: str, tree: Mapping[str, EntryKind], config: Config, rules: Collection[str]) -> None:
    if not all(map(_PLAIN_PART.fullmatch, path.split("/"))):
        raise RefusedEditError(f"{path!r} is not a plain path from the repository's root.")
    if _is_named_as_rule(path, config) or path in rules:
        raise RefusedEditError(
            f"{path} is a workflow, or one of the rules for reviews and agents. It may not be edited."
        )
    if path_matcher(config.ignore)(path) or is_notebook(path):
        raise RefusedEditError(f"{path} is excluded by the config, or is a notebook. It may not be edited.")
    is_in_the_way = any(str(folder) in tree for folder in PurePosixPath(path).parents)
    if is_in_the_way or tree.get(path, "file") != "file" or any(other.startswith(f"{path}/") for other in tree):
        raise RefusedEditError(f"{path} is not a regular file, or lies behind a link.")


def _edited(before: bytes | None, edit: FileEdit) -> bytes:
    if MASK in edit.new:
        raise RefusedEditError(f"{edit.path}: {MASK} stands for a hidden value. Leave that line out of the edit.")
    old, new = (text.replace("\r\n", "\n").encode(errors="replace").decode() for text in (edit.old, edit.new))
    if before is None and old:
        raise RefusedEditError(f"There is no file {edit.path}. To create it, leave `old` empty.")
    if not before:
        if old:
            raise RefusedEditError(f"{edit.path} is empty. To fill it, leave `old` empty.")
        return new.encode()
    file = decode(before)
    mark = _byte_order_mark(file, before, edit)
    text = file.text
    found = list(re.finditer(r"\r?\n".join(map(re.escape, old.split("\n"))), text)) if old else []
    if len(found) != 1:
        raise RefusedEditError(f"In {edit.path}, `old` occurs {len(found)} times. It must occur once.")
    start, end = found[0].span()
    line_end = re.search(r"\r?\n", text[start:]) or re.search(r"\r?\n", text)
    return mark + (text[:start] + new.replace("\n", line_end[0] if line_end else "\n") + text[end:]).encode(file.codec)


def _byte_order_mark(file: Decoded, content: bytes, edit: FileEdit) -> bytes:
    """The file's BOM, if any. Raises RefusedEditError if the edited text could not be written back safely."""
    written = file.text.encode(file.codec)
    if file.is_wide or looks_binary(file.text) or not content.endswith(written):
        raise RefusedEditError(
            f"{edit.path} is binary, or in an encoding that a patch cannot keep. It may not be edited."
        )
    # If the encoding was guessed wrongly, only ASCII and the characters in `old` are sure to be encoded correctly.
    if file.is_guess and not all(character.isascii() or character in edit.old for character in edit.new):
        raise RefusedEditError(f"{edit.path} is not UTF-8. Add only ASCII characters to it.")
    return content.removesuffix(written)
