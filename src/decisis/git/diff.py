"""Reads a change from git objects. Blobs are diffed by id, so no path or attribute can disturb the parse."""

import re
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Literal

from decisis.git.change import TOO_LARGE_TO_SHOW, Change, Content, FileChange
from decisis.git.excerpts import with_excerpts
from decisis.git.formatting import with_real_edits
from decisis.git.hunks import diff_blobs, diff_rows, diff_texts
from decisis.git.process import Git, GitError
from decisis.text.decoding import (
    Decoded,
    decode,
    has_binary_name,
    is_binary_format,
    is_text_among_nuls,
    looks_binary,
    same_extension,
)
from decisis.text.notebooks import cell_lines, is_notebook, source_lines
from decisis.text.paths import path_text

_DIFFS_AT_ONCE = 4
_MAX_FILE_BYTES = 5_000_000
_MAX_NOTEBOOK_BYTES = 50_000_000  # Most of a notebook is outputs.
_LFS_POINTER = re.compile(
    r"version https://git-lfs\.github\.com/spec/v1\r?\n(?:ext-\d-\w+ sha256:\w{64}\r?\n)*"
    r"oid sha256:[0-9a-f]{64}\r?\nsize \d+\s*"
)
_ABSENT, _SYMLINK, _SUBMODULE = "000000", "120000", "160000"
_STATUS: dict[str, Literal["added", "deleted", "renamed"]] = {"A": "added", "D": "deleted", "R": "renamed"}


def read_change(git: Git, base: str, head: str, only: Callable[[str], bool] | None) -> Change:
    listing = ("diff-tree", "-r", "-z", "--raw", "--no-abbrev", "--ignore-submodules=none")
    try:
        raw = git.run(*listing, "-M", "-l2000", base, head)
    except GitError:  # Finding renames reads blobs, which a partial clone may lack.
        raw = git.run(*listing, "--no-renames", base, head)
    fields = map(path_text, raw.split(b"\0")[:-1])
    entries = []
    for record in fields:
        *modes_and_ids, letter = record[1:].split()
        base_path = next(fields)
        path = next(fields) if letter[0] == "R" else base_path
        file = FileChange(path, base_path, _STATUS.get(letter[0], "modified"), "text")
        if only is None or only(path):
            entries.append((file, modes_and_ids))
    with ThreadPoolExecutor(_DIFFS_AT_ONCE) as pool:
        return Change(base, head, tuple(pool.map(lambda entry: _with_content(git, entry[0], *entry[1]), entries)))


def max_bytes(path: str) -> int:
    return _MAX_NOTEBOOK_BYTES if is_notebook(path) else _MAX_FILE_BYTES


def notebook_cells(text: str) -> dict[int, str] | None:
    """A notebook's source by line number. It is empty for a Git LFS pointer, and None for invalid JSON."""
    return {} if _LFS_POINTER.fullmatch(text) else cell_lines(text)


def _with_content(git: Git, file: FileChange, old_mode: str, mode: str, old_id: str, new_id: str) -> FileChange:
    """Reads both versions of a file, and fills in its kind of content and, for text, its hunks."""
    if old_mode != mode and _ABSENT not in (old_mode, mode):
        file = replace(file, mode_change=f"{old_mode} to {mode}")
    last_mode = old_mode if mode == _ABSENT else mode
    if last_mode == _SUBMODULE:
        return replace(file, content="submodule")
    if last_mode == _SYMLINK:
        file = replace(file, content="symlink")
    old = b"" if old_mode in (_ABSENT, _SUBMODULE) else git.blob(old_id)
    new = b"" if mode == _ABSENT else git.blob(new_id)
    if old is None or new is None:
        return replace(file, content="missing")
    before, after = decode(old), decode(new)
    if content := _non_text_kind(file, before.text, after.text):
        return replace(file, content=content)
    if old == new:
        return file
    if max(len(old), len(new)) > max_bytes(file.path):
        if file.status == "deleted":
            return replace(file, notes=(TOO_LARGE_TO_SHOW,))
        return replace(file, content="oversize")
    return _with_hunks(git, file, old_id, new_id, before, after)


def _with_hunks(git: Git, file: FileChange, old_id: str, new_id: str, before: Decoded, after: Decoded) -> FileChange:
    was_binary = looks_binary(before.text)
    if was_binary:
        before = decode(b"")
    if not (was_binary or before.is_wide or after.is_wide):  # GitHub shows no lines for such files.
        is_edit = before.text and after.text
        hunks = diff_blobs(git, old_id, new_id, before, after) if is_edit else diff_texts(before.text, after.text)
        file = replace(file, git_hunks=hunks)
    if is_notebook(file.path) and file.content == "text":
        file = _with_cell_edits(file, before.text, after.text)
    else:
        file = with_real_edits(file, before, after)
    return replace(file, hunks=tuple(map(with_excerpts, file.hunks)))


def _non_text_kind(file: FileChange, old: str, new: str) -> Content | None:
    """None for text. Code can be made to look binary, so a file is `binary` only if its name or the base agrees."""
    was_binary = looks_binary(old) or is_binary_format(file.base_path, old)
    was_text = bool(old.strip()) and not was_binary and not _LFS_POINTER.fullmatch(old)
    if looks_binary(new or old) or (is_binary_format(file.path, new or old) and not was_text):
        is_named_binary = has_binary_name(file.path) and not was_text
        stays_binary = was_binary and same_extension(file.path, file.base_path)
        is_really_binary = not new or is_named_binary or (stays_binary and (old == new or not is_text_among_nuls(new)))
        return "binary" if is_really_binary else "looks-binary"
    return "lfs" if _LFS_POINTER.fullmatch(new or old) and not was_text else None


def _with_cell_edits(file: FileChange, old: str, new: str) -> FileChange:
    """Compares the cells' source, so that neither outputs nor the layout of the JSON show as edits."""
    after = [] if _LFS_POINTER.fullmatch(new) else source_lines(new)
    if after is None:
        return replace(file, content="broken-notebook")
    return replace(file, hunks=diff_rows(source_lines(old) or [], after))
