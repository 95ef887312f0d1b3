"""Finds what a pull request's author has added and undone since the last review.

The base branch may have moved too, and its changes must not count. So four diffs are compared: the patch as it was last
reviewed (`old`), the patch now, the old head against the new head (`push`), and the old merge base against the new one
(`upstream`).
"""

import zlib
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import groupby

from decisis.git.change import Change, DiffLine, FileChange, Hunk, changed_paths
from decisis.git.repository import Repository
from decisis.models import FileStatus, LastReviewed
from decisis.review.briefing import NOTE_CHARACTERS
from decisis.review.diff_text import diff_text

_CONTEXT_LINES = 8


@dataclass(frozen=True, slots=True)
class Delta:
    files: Sequence[FileChange]  # The changed files, cut down to the lines around what is new.
    undone: Sequence[FileChange] = ()  # Diffs from the old head to the new one, where the author undid something.

    def __bool__(self) -> bool:
        return bool(self.files or self.undone)

    @property
    def paths(self) -> set[str]:
        return set(changed_paths([*self.files, *self.undone]))

    @property
    def undone_text(self) -> str:
        return "\n\n".join(map(diff_text, self.undone))

    def shows(self, path: str, line: int) -> bool:
        return any(line in hunk.span("head") for file in self.files if file.path == path for hunk in file.hunks)


def find_delta(
    change: Change,
    wanted: Sequence[FileChange],
    last: LastReviewed,
    repo: Repository,
    was_wanted: Collection[str],
) -> Delta:
    """`wanted` holds the files to review now, and `was_wanted` the paths that the last review had to read."""
    if (last.base, last.head) == (change.base, change.head):
        return Delta([file for file in wanted if file.path in last.unread])
    old_change = repo.change(last.base, last.head)
    old_files = {file.path: file for file in old_change.files if file.path in was_wanted}
    is_in_either_patch = set(changed_paths([*old_change.files, *change.files])).__contains__
    pushed = {file.path: file for file in repo.change(last.head, change.head, is_in_either_patch).files}
    upstream = {file.path: file for file in repo.change(last.base, change.base, is_in_either_patch).files}

    files, undone = [], []
    for file in wanted:
        push = pushed.get(file.path)
        old = old_files.get(push.base_path if push else file.path)
        if old is None:
            files.append(file)
            continue
        new_part, undone_part = _compare(file, old, push, upstream.get(file.base_path))
        if file.path in last.unread or _kind_of_change(old) != _kind_of_change(file):
            new_part = file
        elif push and push.notes and old.notes != file.notes:  # The push changed the encoding or the line ends.
            new_part = replace(new_part or _excerpt(file, set()), notes=push.notes)
        if new_part:
            files.append(new_part)
        if undone_part:
            undone.append(undone_part)
    undone += _reverted_files(old_files, change, pushed, upstream)

    delta = Delta(files, undone)
    # The reviewers get `undone_text` as a note, and a long note is cut. They then read the whole change again.
    return delta if len(delta.undone_text) <= NOTE_CHARACTERS else Delta(wanted, undone)


def left_out_digest(files: Sequence[FileStatus]) -> str:
    """Returns a digest of the ignored paths, by which the next review notices that they have changed."""
    paths = sorted(file.path for file in files if file.status == "ignored")
    return f"{zlib.crc32(repr(paths).encode()):08x}" if paths else ""


def _compare(
    file: FileChange, old: FileChange, push: FileChange | None, upstream: FileChange | None
) -> tuple[FileChange | None, FileChange | None]:
    """Returns an excerpt of `file` around what is new, and one of `push` around what was undone. Either may be None."""
    if upstream and _without_line_numbers(old) == _without_line_numbers(file):
        return None, None
    new_lines = _changes_not_in(file.lines, old)
    by_author = _changes_not_in(push.lines, upstream) if push else set()
    if not push or not by_author:
        return _excerpt(file, new_lines) if new_lines else None, None
    # If the author and the base made identical edits, it is not known which is whose. So all of them are shown.
    positions = {line.head or push.head_line_near(line.base or 0) for line in _identical_to(by_author, push.lines)}
    new_lines |= {line for line in file.lines if line.head in positions}
    return _excerpt(file, new_lines), _undone_part(file, push, upstream)


def _undone_part(file: FileChange, push: FileChange, upstream: FileChange | None) -> FileChange | None:
    """Returns an excerpt of `push` around the author's edits that are not added lines of the patch."""
    added = file.added
    rest = [line for line in push.lines if line.head not in added]
    undone = _changes_not_in(rest, upstream)
    return _excerpt(push, _identical_to(undone, rest)) if undone else None


def _reverted_files(
    old_paths: Iterable[str], change: Change, pushed: Mapping[str, FileChange], upstream: Mapping[str, FileChange]
) -> Iterator[FileChange]:
    """Yields the push's diff for each file that has left the patch, unless the base made the same edits."""
    paths = {file.path for file in change.files}
    left_the_patch = {push.base_path: push for push in pushed.values() if push.path not in paths}
    for path in old_paths:
        push = left_the_patch.get(path)
        if push and (push.path not in upstream or _changes_not_in(push.lines, upstream[push.path])):
            yield push


def _kind_of_change(file: FileChange) -> tuple[object, ...]:
    return file.status, file.content, file.mode_change, file.path if file.status in ("added", "renamed") else None


def _without_line_numbers(file: FileChange) -> list[tuple[bool, bool, str]]:
    return [(line.base is None, line.head is None, line.text) for line in file.lines]


def _edit_of(line: DiffLine) -> tuple[bool, str]:
    """Returns whether a changed line is an addition, and its text."""
    return line.base is None, line.text


def _changes_not_in(lines: Iterable[DiffLine], other: FileChange | None) -> set[DiffLine]:
    """Returns the changed lines that `other` lacks. Each line of `other` cancels one identical line."""
    known = Counter(_edit_of(line) for line in other.lines if line.is_changed) if other else Counter()
    left = set()
    for line in lines:
        if line.is_changed:
            known[_edit_of(line)] -= 1
            if known[_edit_of(line)] < 0:
                left.add(line)
    return left


def _identical_to(changed: Iterable[DiffLine], lines: Iterable[DiffLine]) -> set[DiffLine]:
    """Returns those of `lines` that make the same edit as one of `changed`."""
    edits = set(map(_edit_of, changed))
    return {line for line in lines if line.is_changed and _edit_of(line) in edits}


def _excerpt(file: FileChange, lines: set[DiffLine]) -> FileChange:
    """Cuts a file's hunks down to these lines and their context."""
    return replace(file, hunks=tuple(excerpt for hunk in file.hunks for excerpt in _hunk_excerpts(hunk, lines)))


def _hunk_excerpts(hunk: Hunk, lines: set[DiffLine]) -> Iterator[Hunk]:
    hits = (index for index, line in enumerate(hunk.lines) if line in lines)
    near = {row for hit in hits for row in range(hit - _CONTEXT_LINES, hit + _CONTEXT_LINES + 1)}
    for is_near, run in groupby(enumerate(hunk.lines), lambda row: row[0] in near):
        if is_near:
            yield Hunk(hunk.heading, tuple(line for _, line in run))
