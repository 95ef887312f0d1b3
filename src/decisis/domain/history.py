"""A repository's past."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Protocol

BOT_EMAIL = "decisis@decisis.invalid"  # Marks the commits that the bot may replace.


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

    def mainline(self, tip: str, limit: int, *, since: str | None = None) -> list[Commit]:
        """Newest first, by first parents: one commit for each thing that landed. An unknown `since` is no bound."""

    def touching(self, tip: str, pattern: str, limit: int) -> list[Commit]:
        """Recent commits that added or removed a line matching an extended regular expression."""

    def merge_base(self, one: str, other: str) -> str | None: ...

    def with_fix(self, commit: str, before: str, after: str, paths: Sequence[str]) -> str | None:
        """A commit on top of `commit` with what changed in `paths` from `before` to `after`, if that applies."""


class Branches(Protocol):
    """The branches of the shared repository. Nothing here touches a work tree."""

    def tip(self, branch: str) -> str | None:
        """Where the branch is now. The commit is then at hand."""

    def obtain(self, commit: str, ref: str | None = None) -> bool:
        """Fetches a commit that is not at hand. False if it is gone."""

    def commit(self, parent: str | None, files: Mapping[str, str | None], message: str) -> str:
        """A commit by the bot. None deletes a file."""

    def push(self, commit: str, branch: str, expected: str | None) -> bool:
        """False if the branch is no longer at `expected`. Raises RefusedPushError."""
