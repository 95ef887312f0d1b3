"""Read access to a repository's commits."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

from decisis.domain.change import Change, EntryKind
from decisis.domain.decoding import Decoded
from decisis.domain.errors import UnreadableError


@dataclass(frozen=True, slots=True)
class Match:
    path: str
    line: int
    text: str


class Workspace(Protocol):
    """Git objects at pinned commits. Nothing here looks at a work tree. Safe to call from threads."""

    def change(self, base: str, head: str, only: Callable[[str], bool] | None = None) -> Change:
        """With `only`, the other paths are left out, and cost nothing."""

    def files(self, commit: str) -> Mapping[str, EntryKind]: ...

    def read(self, commit: str, path: str) -> str:
        """A file's text without its BOM, a symlink's link text, or a notebook's cells. Raises UnreadableError."""

    def decoded(self, commit: str, path: str) -> Decoded:
        """A whole file, with its encoding. Raises UnreadableError."""

    def attributes(self, commit: str, paths: Sequence[str], names: Sequence[str]) -> Mapping[str, Mapping[str, str]]:
        """For each path, what this commit's .gitattributes say of these attributes: `set`, `unset` or a value."""

    def grep(self, commit: str, pattern: str, *, ignore_case: bool = False, ending: str = "") -> list[Match]:
        """Lines of text files that match a Perl-style regular expression, in paths with this ending, such as `.py`."""

    def history(self, commit: str, path: str, start: int, end: int) -> str:
        """The latest commits that touched a line range, with their patches."""

    def messages(self, base: str, head: str) -> list[str]:
        """The messages of the change's commits, oldest first."""


def read_or_empty(workspace: Workspace, commit: str, path: str) -> str:
    """Empty where the file is absent, binary or too large."""
    try:
        return workspace.read(commit, path)
    except UnreadableError:
        return ""
