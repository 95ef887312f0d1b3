"""Where patches become commits, and commits are tested."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Protocol


@dataclass(frozen=True, slots=True)
class SuiteRun:
    passed: bool
    output: str  # Its end, and how it ended.
    started: bool = True  # False if the shell could not find or execute a program.


class Workshop(Protocol):
    def content(self, commit: str, path: str) -> bytes | None:
        """A regular file's very bytes."""

    def commit(self, parent: str, files: Mapping[str, bytes], message: str) -> str:
        """Existing files keep their modes. No branch moves."""

    def test(self, commit: str) -> SuiteRun:
        """Runs the test command in a work tree of its own, from which nothing is read back."""

    def abandon(self) -> None:
        """Ends the tests that are running, and refuses further ones."""
