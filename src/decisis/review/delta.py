"""What a pull request's own patch has gained and lost since it was last read, whatever its base did meanwhile."""

import zlib
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby

from decisis.git.change import Change, DiffLine, FileChange, Hunk, changed_paths
from decisis.git.repository import Repository
from decisis.models import DISPROVED, Concern, FileStatus, LastReviewed
from decisis.review.briefing import NOTE_CHARACTERS
from decisis.review.diff_text import diff_text

_CONTEXT_ROWS = 8


@dataclass(frozen=True, slots=True)
class Delta:
    files: Sequence[FileChange]  # Of the whole change, with only the rows around what is new.
    undone: Sequence[FileChange] = ()  # From the earlier head to this one, where the author took something back.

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
    """Each patch is taken against its own merge base. `was_wanted` are the paths of the earlier one that were due."""
    if (last.base, last.head) == (change.base, change.head):
        return Delta([file for file in wanted if file.path in last.unread])
    earlier = repo.change(last.base, last.head)
    before = {file.path: file for file in earlier.files if file.path in was_wanted}
    now = {file.path for file in change.files}
    ours = set(changed_paths([*earlier.files, *change.files])).__contains__
    pushed = {file.path: file for file in repo.change(last.head, change.head, ours).files}
    upstream = {file.path: file for file in repo.change(last.base, change.base, ours).files}
    files, undone = [], []
    for file in wanted:
        push = pushed.get(file.path)
        old = before.get(push.base_path if push else file.path)
        shown, back = _compared(file, old, push, upstream.get(file.base_path)) if old else (None, None)
        if old is None or file.path in last.unread or _shape(old) != _shape(file):
            shown = file
        elif push and push.notes and old.notes != file.notes:  # The push changed the encoding or the line ends.
            shown = replace(shown or _around(file, set()), notes=push.notes)
        files += [shown] if shown else []
        undone += [back] if back else []
    left = {push.base_path: push for push in pushed.values() if push.path not in now}
    # A file that left the patch because the base now has the same change is no news.
    undone += [push for path in before if (push := left.get(path)) and _is_own(push, upstream.get(push.path))]
    delta = Delta(files, undone)
    # The reviewers would see only the start of so long a note, so they read again all that it may bear on.
    return delta if len(delta.undone_text) <= NOTE_CHARACTERS else Delta(wanted, undone)


def _compared(
    file: FileChange, old: FileChange, push: FileChange | None, upstream: FileChange | None
) -> tuple[FileChange | None, FileChange | None]:
    """The rows of `file` around what is new, and those of `push` around what it took back."""
    if upstream and _patch(old) == _patch(file):
        return None, None
    fresh = _unexplained(file.lines, old)
    if not push or not (own := _unexplained(push.lines, upstream)):
        return _around(file, fresh) if fresh else None, None
    # Of equal rows, counting cannot tell which is the author's and which the base's.
    rows, added = set(map(_row, own)), file.added
    maybe_own = (line for line in push.lines if line.is_changed and _row(line) in rows)
    spots = {line.head or push.head_line_near(line.base or 0) for line in maybe_own}
    rest = [line for line in push.lines if line.head not in added]
    back = set(map(_row, _unexplained(rest, upstream)))
    return (
        _around(file, fresh | {line for line in file.lines if line.head in spots}),
        _around(push, {line for line in rest if line.is_changed and _row(line) in back}) if back else None,
    )


def _is_own(push: FileChange, upstream: FileChange | None) -> bool:
    return upstream is None or bool(_unexplained(push.lines, upstream))


def _shape(file: FileChange) -> tuple[object, ...]:
    return file.status, file.content, file.mode_change, file.path if file.status in ("added", "renamed") else None


def _patch(file: FileChange) -> list[tuple[bool, bool, str]]:
    """Without its line numbers."""
    return [(line.base is None, line.head is None, line.text) for line in file.lines]


def _row(line: DiffLine) -> tuple[bool, str]:
    return line.base is None, line.text


def _unexplained(lines: Iterable[DiffLine], other: FileChange | None) -> set[DiffLine]:
    """The changed lines beyond those that `other` has too."""
    known = Counter(_row(line) for line in other.lines if line.is_changed) if other else Counter()
    left = set()
    for line in lines:
        if line.is_changed:
            known[_row(line)] -= 1
            if known[_row(line)] < 0:
                left.add(line)
    return left


def _around(file: FileChange, lines: set[DiffLine]) -> FileChange:
    return replace(file, hunks=tuple(excerpt for hunk in file.hunks for excerpt in _excerpts(hunk, lines)))


def _excerpts(hunk: Hunk, lines: set[DiffLine]) -> Iterator[Hunk]:
    hits = (index for index, line in enumerate(hunk.lines) if line in lines)
    near = {row for hit in hits for row in range(hit - _CONTEXT_ROWS, hit + _CONTEXT_ROWS + 1)}
    for is_near, run in groupby(enumerate(hunk.lines), lambda row: row[0] in near):
        if is_near:
            yield Hunk(hunk.heading, tuple(line for _, line in run))


def without_late_nits(concerns: Sequence[Concern], delta: Delta) -> list[Concern]:
    """A nit on code that was reviewed before comes too late."""

    def is_late(concern: Concern) -> bool:
        is_new_nit = concern.severity == "nit" and concern.source == "model" and not concern.earlier
        is_kept = concern.verdict not in DISPROVED and not concern.omitted
        return is_new_nit and is_kept and concern.located and not delta.shows(concern.path, concern.start_line)

    return [c.but(omitted="late") if is_late(c) else c for c in concerns]


def left_out_digest(files: Sequence[FileStatus]) -> str:
    paths = sorted(file.path for file in files if file.status == "ignored")
    return f"{zlib.crc32(repr(paths).encode()):08x}" if paths else ""
