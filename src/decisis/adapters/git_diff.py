"""Reads a change from git objects. Blobs are diffed by id, so no path or attribute can disturb the parse."""

import codecs
import re
from collections.abc import Callable
from dataclasses import replace
from typing import Literal

from unidiff.patch import PatchSet

from decisis.adapters.git_process import Git, GitError
from decisis.domain.change import Change, DiffLine, FileChange, Hunk, split_lines

MAX_FILE_BYTES = 5_000_000
PLAIN_DIFF = ("--no-color", "--no-ext-diff", "--no-textconv", "--text", "--src-prefix=a/", "--dst-prefix=b/")
_GITHUB_HUNKS = ("-U3", "--inter-hunk-context=0", "--diff-algorithm=myers", "--indent-heuristic")
_NOT_TEXT = re.compile("[\x00-\x08\x0e-\x1a\ufffd]")
_ABSENT, _SYMLINK, _SUBMODULE = "000000", "120000", "160000"
_STATUS: dict[str, Literal["added", "deleted", "renamed"]] = {"A": "added", "D": "deleted", "R": "renamed"}


def is_binary(content: bytes) -> bool:
    """Unlike for git, a stray NUL does not make text binary: it would be a way to hide code from review."""
    start = content[:8000]
    return b"\0" in start and len(_NOT_TEXT.findall(start.decode(errors="replace"))) * 10 > len(start)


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
    fields = iter(raw.decode(errors="replace").split("\0")[:-1])
    files = []
    for record in fields:
        *modes_and_ids, letter = record[1:].split()
        base_path = next(fields)
        path = next(fields) if letter[0] == "R" else base_path
        file = FileChange(path, base_path, _STATUS.get(letter[0], "modified"), "text")
        if only is None or only(path):
            files.append(_with_content(git, file, *modes_and_ids))
    return Change(base, head, tuple(files))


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
    if new != old and new.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return replace(file, content="utf-16")
    if is_binary(new or old):
        return replace(file, content="binary")
    if old == new:
        return file
    if max(len(old), len(new)) > MAX_FILE_BYTES:
        return replace(file, content="oversize")
    if old and new:
        patch = git.run("diff", *PLAIN_DIFF, *_GITHUB_HUNKS, old_id, new_id).decode(errors="replace")
        return replace(file, hunks=parse_hunks(patch[patch.index("\n@@ ") + 1 :]))
    texts = enumerate(split_lines((old or new).decode(errors="replace")), 1)
    lines = (DiffLine(text, n, None) if old else DiffLine(text, None, n) for n, text in texts)
    return replace(file, hunks=(Hunk("", tuple(lines)),))
