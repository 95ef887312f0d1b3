"""Divides a large change into parts that one panel can read, the riskiest first."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from posixpath import dirname

from decisis.git.change import DiffLine, FileChange, Hunk
from decisis.llm.budget import estimate_tokens
from decisis.review.diff_text import diff_text, row_text
from decisis.text.paths import is_test_or_docs
from decisis.text.words import words

_DELICATE = words(
    "auth authentication login password permission session token secret crypto security payment billing "
    "migration schema transaction lock workflows deploy"
)
_BULK_TOKENS = 100_000  # A larger file goes last, so that it cannot take the money from many small ones.


def split_into_chunks(files: Sequence[FileChange], room: int, flagged: Collection[str]) -> list[list[FileChange]]:
    """The files of a folder stay together as far as `room`, in tokens, allows. `flagged` paths count as risky."""
    order = {file.path: (_size(file) > _BULK_TOKENS, is_test_or_docs(file.path)) for file in files}
    folders: dict[tuple[bool, bool, str], list[FileChange]] = {}
    for file in sorted(files, key=lambda file: (order[file.path], -_risk(file, flagged))):
        folders.setdefault((*order[file.path], dirname(file.path)), []).append(file)
    parts: list[list[FileChange]] = []
    left = -1
    for folder in folders.values():
        pieces = [(piece, _size(piece)) for file in folder for piece in _pieces(file, room)]
        if left < sum(size for _, size in pieces) <= room:
            left = -1
        for piece, size in pieces:
            if size > left:
                parts.append([])
                left = room
            parts[-1].append(piece)
            left -= size
    return parts


def _risk(file: FileChange, flagged: Collection[str]) -> int:
    """Removed lines took guarantees with them, and new files have no old callers to break."""
    delicate = bool(_DELICATE & words(file.path))
    return 8 * (file.path in flagged) + 4 * delicate + 2 * bool(file.removed) + (file.status != "added")


def _size(file: FileChange) -> int:
    return estimate_tokens(diff_text(file))


def _pieces(file: FileChange, room: int) -> Iterator[FileChange]:
    if _size(file) <= room:
        yield file
        return
    taken: dict[int, list[DiffLine]] = {}  # By hunk.
    size = title = _size(replace(file, hunks=()))
    for index, hunk in enumerate(file.hunks):
        size += estimate_tokens(hunk.heading)
        for line in hunk.lines:
            step = estimate_tokens(row_text(line))
            if taken and size + step > room:
                yield _with_rows(file, taken)
                taken, size = {}, title
            taken.setdefault(index, []).append(line)
            size += step
    yield _with_rows(file, taken)


def _with_rows(file: FileChange, rows: dict[int, list[DiffLine]]) -> FileChange:
    return replace(file, hunks=tuple(Hunk(file.hunks[index].heading, tuple(rows[index])) for index in rows))
