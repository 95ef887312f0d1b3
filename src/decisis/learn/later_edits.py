"""Finds what an author changed after a comment, apart from what came in with a merge or a rebase."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from decisis.git.change import DiffLine, FileChange, changed_paths
from decisis.git.repository import Repository
from decisis.knowledge.entries import Range

_NEARBY_LINES = 3


def own_edits(repo: Repository, seen: Range, final: Range) -> tuple[FileChange, ...]:
    """The edits from `seen` to `final`, two states of one pull request, without those of its base branch."""
    own = set(changed_paths(file for span in (seen, final) for file in repo.change(span.base, span.head).files))
    files = repo.change(seen.head, final.head, own.__contains__).files
    if seen.base == final.base:
        return files
    upstream = {file.path: _rows(file.lines) for file in repo.change(seen.base, final.base, own.__contains__).files}
    edits = []
    for file in files:
        hunks = tuple(hunk for hunk in file.hunks if not _rows(hunk.lines) <= upstream.get(file.path, set()))
        if hunks or file.path not in upstream:
            edits.append(replace(file, hunks=hunks))
    return tuple(edits)


def touches(later: Sequence[FileChange], path: str, start: int, end: int) -> bool:
    """Whether the edits change these lines of the earlier state, or lines close to them."""
    for hunk in (hunk for file in later if file.base_path == path for hunk in file.hunks):
        at = hunk.span("base").start
        for line in hunk.lines:
            at = line.base or at
            if line.is_changed and start - _NEARBY_LINES <= at <= end + _NEARBY_LINES:
                return True
    return False


def _rows(lines: Iterable[DiffLine]) -> set[tuple[bool, str]]:
    return {(line.base is None, line.text) for line in lines if line.is_changed}
