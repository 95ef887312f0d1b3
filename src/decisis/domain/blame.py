"""Where a repository's lines came from."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Protocol


@dataclass(frozen=True, slots=True)
class Origin:
    """A line as it stood in one commit."""

    commit: str
    path: str
    line: int
    parent_path: str | None = None  # The file's path in the commit's parent, if it was there.


class Blame(Protocol):
    """What this clone cannot tell is left out of an answer; nothing here raises."""

    def origins(self, commit: str, path: str, lines: Collection[int], *, spacing: bool) -> dict[int, Origin]:
        """The commit that last changed each line. A change of whitespace counts only with `spacing`."""

    def sources(self, commit: str, path: str, lines: Collection[int]) -> dict[int, Origin]:
        """Where in its parent the commit found each line that it moved or copied."""

    def paths(self, before: str, after: str) -> list[str]:
        """The paths that differ, found without reading any file."""

    def pull(self, tip: str, number: int) -> str | None:
        """The squash or merge commit by which a pull request reached `tip`."""
