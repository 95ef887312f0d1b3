"""Reads a change from git objects. Blobs are diffed by id, so no path or attribute can disturb the parse."""

import codecs
import os
import re
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Literal

from unidiff.patch import PatchSet

from decisis.adapters.git_process import Git, GitError
from decisis.domain.change import Change, Content, DiffLine, FileChange, Hunk, split_lines
from decisis.domain.notebooks import cell_lines, is_notebook
from decisis.domain.paths import path_text

_DIFFS_AT_ONCE = 4
_MAX_FILE_BYTES = 5_000_000
_MAX_NOTEBOOK_BYTES = 50_000_000  # Most of a notebook is outputs.
PLAIN_DIFF = (
    *("--no-color", "--no-ext-diff", "--no-textconv", "--text", "--src-prefix=a/", "--dst-prefix=b/"),
    f"-O{os.devnull}",
)
_GITHUB_HUNKS = ("-U3", "--inter-hunk-context=0", "--diff-algorithm=myers", "--indent-heuristic")
_NOT_TEXT = re.compile("[\x00-\x08\x0e-\x1a\ufffd]")
_LFS_POINTER = re.compile(
    rb"version https://git-lfs\.github\.com/spec/v1\r?\n(?:ext-\d-\w+ sha256:\w{64}\r?\n)*"
    rb"oid sha256:[0-9a-f]{64}\r?\nsize \d+\s*"
)
_ABSENT, _SYMLINK, _SUBMODULE = "000000", "120000", "160000"
_STATUS: dict[str, Literal["added", "deleted", "renamed"]] = {"A": "added", "D": "deleted", "R": "renamed"}


def is_binary(content: bytes) -> bool:
    """Unlike for git, a stray NUL does not make text binary: it would be a way to hide code from review."""
    start = content[:8000]
    return b"\0" in start and len(_NOT_TEXT.findall(start.decode(errors="replace"))) * 10 > len(start)


def max_bytes(path: str) -> int:
    return _MAX_NOTEBOOK_BYTES if is_notebook(path) else _MAX_FILE_BYTES


def notebook_cells(content: bytes) -> dict[int, str] | None:
    return {} if _LFS_POINTER.fullmatch(content) else cell_lines(content.decode("utf-8-sig", errors="replace"))


def parse_hunks(patch: str) -> tuple[Hunk, ...]:
    """The hunks of one file's patch, given without its file header."""
    return tuple(
        Hunk(
            hunk.section_header,
            tuple(
                DiffLine(line.value.removesuffix("\n"), line.source_line_no, line.target_line_no)
                for line in hunk
                if line.source_line_no or line.target_line_no
            ),
        )
        for file in PatchSet(f"--- a/f\n+++ b/f\n{patch}")
        for hunk in file
    )


def read_change(git: Git, base: str, head: str, only: Callable[[str], bool] | None) -> Change:
    listing = ("diff-tree", "-r", "-z", "--raw", "--no-abbrev", "--ignore-submodules=none")
    try:
        raw = git.run(*listing, "-M", "-l2000", base, head)
    except GitError:  # Finding renames reads blobs, which a partial copy may lack.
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


def _with_content(git: Git, file: FileChange, old_mode: str, mode: str, old_id: str, new_id: str) -> FileChange:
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
    if content := _unreadable(old, new, max_bytes(file.path)):
        return replace(file, content=content)
    if old == new:
        return file
    if is_binary(old):
        old = b""
    if old and new:
        patch = git.run("diff", *PLAIN_DIFF, *_GITHUB_HUNKS, old_id, new_id, "--").decode(errors="replace")
        hunks = parse_hunks(patch[patch.index("\n@@ ") + 1 :])
    else:
        texts = enumerate(split_lines((old or new).decode(errors="replace")), 1)
        lines = tuple(DiffLine(text, n, None) if old else DiffLine(text, None, n) for n, text in texts)
        hunks = (Hunk("", lines),) if lines else ()
    file = replace(file, hunks=hunks)
    return _without_outputs(file, old, new) if is_notebook(file.path) and file.content == "text" else file


def _unreadable(old: bytes, new: bytes, limit: int) -> Content | None:
    """Text that gives way to something else is never passed over as though it had always been that."""
    was_text = bool(old.strip()) and not is_binary(old) and not _LFS_POINTER.fullmatch(old)
    if new != old and new.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    if is_binary(new or old):
        return "turned-binary" if was_text else "binary"
    if _LFS_POINTER.fullmatch(new or old) and not was_text:
        return "lfs"
    return "oversize" if old != new and max(len(old), len(new)) > limit else None


def _without_outputs(file: FileChange, old: bytes, new: bytes) -> FileChange:
    """Lines are dropped from git's hunks and none is renumbered, so every anchor still holds."""
    before, after = notebook_cells(old) or {}, notebook_cells(new)
    if after is None:
        return replace(file, content="broken-notebook", hunks=())
    if list(before.values()) == list(after.values()):
        return replace(file, hunks=())
    hunks = (Hunk("", tuple(_cell_rows(hunk, before, after))) for hunk in file.hunks)
    return replace(file, hunks=tuple(h for h in hunks if any(not (line.base and line.head) for line in h.lines)))


def _cell_rows(hunk: Hunk, before: Mapping[int, str], after: Mapping[int, str]) -> Iterator[DiffLine]:
    for line in hunk.lines:
        old, new = before.get(line.base or 0), after.get(line.head or 0)
        if old is not None and old == new:
            yield replace(line, text=old)
            continue
        if old is not None:
            yield DiffLine(old, line.base, None)
        if new is not None:
            yield DiffLine(new, None, line.head)
