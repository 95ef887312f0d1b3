"""A change: the files that differ between two commits, and their hunks."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from decisis.models import Side

EntryKind = Literal["file", "symlink", "submodule"]
Content = Literal[
    "text", "symlink", "submodule", "lfs", "binary", "looks-binary", "broken-notebook", "oversize", "missing"
]

TOO_LARGE_TO_SHOW = "The whole file is removed. It is too large to show."


def split_lines(text: str) -> list[str]:
    """Lines as git counts them: `str.splitlines` would also break at form feeds and lone CRs."""
    return text.removesuffix("\n").split("\n") if text else []


@dataclass(frozen=True, slots=True)
class DiffLine:
    text: str
    base: int | None  # None on an added line.
    head: int | None  # None on a removed line.
    excerpt: str | None = None  # For a very long line, only the parts around its edits.

    def number(self, side: Side) -> int | None:
        return self.head if side == "head" else self.base

    @property
    def is_changed(self) -> bool:
        return self.base is None or self.head is None


@dataclass(frozen=True, slots=True)
class Hunk:
    heading: str  # The enclosing definition, as git guesses it.
    lines: tuple[DiffLine, ...]

    def span(self, side: Side) -> range:
        numbers = [n for line in self.lines if (n := line.number(side)) is not None]
        return range(numbers[0], numbers[-1] + 1) if numbers else range(0)


@dataclass(frozen=True, slots=True)
class FileChange:
    path: str  # At the head; for a deleted file, at the base.
    base_path: str  # Differs from `path` only after a rename.
    status: Literal["added", "modified", "deleted", "renamed"]
    content: Content
    hunks: tuple[Hunk, ...] = ()
    mode_change: str | None = None
    notes: tuple[str, ...] = ()  # Sentences on what `hunks` do not show, such as a change of line ends.
    git_hunks: tuple[Hunk, ...] = ()  # The hunks that GitHub shows. Only their lines can be commented on.

    @property
    def lines(self) -> list[DiffLine]:
        return [line for hunk in self.hunks for line in hunk.lines]

    @property
    def added(self) -> set[int]:
        return {line.head for line in self.lines if line.base is None and line.head}

    @property
    def removed(self) -> set[int]:
        return {line.base for line in self.lines if line.head is None and line.base}

    def head_line_near(self, base_line: int) -> int:
        """The head line that now stands where the removed `base_line` stood."""
        for hunk in self.hunks:
            for index, line in enumerate(hunk.lines):
                if line.base == base_line:
                    around = (*hunk.lines[index:], *reversed(hunk.lines[:index]))
                    return next((other.head for other in around if other.head), 1)
        return 1

    def shown_at(self, start: int, end: int) -> tuple[int, int]:
        """The lines at which to show a concern about these removed lines. In a deleted file they keep their numbers."""
        if self.status == "deleted":
            return start, end
        near = self.head_line_near(start)
        return near, near


@dataclass(frozen=True, slots=True)
class Change:
    base: str  # The merge base.
    head: str
    files: tuple[FileChange, ...]

    def commit(self, side: Side) -> str:
        return self.head if side == "head" else self.base

    def file(self, path: str) -> FileChange | None:
        """The changed file with this path, or the one that was renamed from it."""
        same = (file for file in self.files if file.path == path)
        return next(same, None) or next((file for file in self.files if file.base_path == path), None)


def changed_paths(files: Iterable[FileChange]) -> list[str]:
    """The files' paths. A renamed file counts under both its names."""
    return list(dict.fromkeys(path for file in files for path in (file.path, file.base_path)))
