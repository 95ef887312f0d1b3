"""A repository's past."""

from dataclasses import dataclass
from datetime import datetime
from typing import Protocol


@dataclass(frozen=True, slots=True)
class Commit:
    sha: str
    parents: tuple[str, ...]
    author: str
    committer_email: str
    date: datetime  # When it was committed.
    message: str

    @property
    def subject(self) -> str:
        return self.message.partition("\n")[0]


class History(Protocol):
    def commit(self, sha: str) -> Commit | None:
        """None when this clone lacks it. A unique prefix will do."""

    def log(self, tip: str, limit: int, *, since: str | None = None) -> list[Commit]:
        """Newest first, without merge commits, and without what `since` already holds."""

    def touching(self, tip: str, pattern: str, limit: int) -> list[Commit]:
        """Recent commits that added or removed a line matching an extended regular expression."""

    def merge_base(self, one: str, other: str) -> str | None: ...

    def with_fix(self, commit: str, before: str, after: str) -> str | None:
        """A commit on top of `commit` with the change from `before` to `after`, or None if that does not apply."""
