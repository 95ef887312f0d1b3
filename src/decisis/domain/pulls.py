"""Pull requests, and the code host that holds them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Protocol

from decisis.domain.change import Hunk, Side

BOT_BRANCHES = "decisis/"


@dataclass(frozen=True, slots=True)
class Repository:
    url: str
    clone_url: str
    default_branch: str


@dataclass(frozen=True, slots=True)
class PullRequest:
    number: int
    title: str
    body: str
    author: str
    is_open: bool
    from_fork: bool
    head: str
    base: str  # The base branch's tip when the pull request was last updated.
    base_branch: str
    repo_url: str
    clone_url: str
    url: str
    head_branch: str
    by_bot: bool
    merged_at: str | None
    merge_commit: str | None
    draft: bool = False
    labels: tuple[str, ...] = ()
    pushed_at: datetime | None = None  # The last push to any branch of the head's repository.


@dataclass(frozen=True, slots=True)
class Note:
    """Something written about a change: its description, a commit message, an issue, a failing check."""

    kind: str
    text: str


@dataclass(frozen=True, slots=True)
class Anchor:
    path: str
    side: Side
    start: int
    end: int


@dataclass(frozen=True, slots=True)
class InlineComment:
    anchor: Anchor
    body: str


@dataclass(frozen=True, slots=True)
class Remark:
    """A comment on a pull request, inline or not, or the text of a review."""

    id: int
    author: str
    by_bot: bool
    is_own: bool  # Written by decisis.
    body: str
    url: str
    at: datetime
    commit: str | None = None  # The head that its writer saw, where the host knows it.
    reply_to: int | None = None
    anchor: Anchor | None = None
    has_thumbs: bool = False


@dataclass(frozen=True, slots=True)
class Thread:
    id: str
    resolved_by: str | None
    review: str  # The text of the review that its first comment came with.


class PullRequests(Protocol):
    """What a review needs of the code host. Writes are safe against lost answers."""

    def hunks(self, pull: PullRequest) -> Mapping[str, tuple[Hunk, ...]]:
        """The host's own hunks, for the files where it has them for this head."""

    def discussion(self, number: int) -> list[Remark]:
        """The comments, inline or not."""

    def conversation(self, number: int) -> list[Remark]:
        """Only those that are not inline."""

    def can_write(self, login: str) -> bool: ...

    def post_review(self, pull: PullRequest, body: str, comments: Sequence[InlineComment]) -> None:
        """`body` must differ from that of every earlier review. Raises RejectedReviewError."""

    def put_comment(self, number: int, body: str, replacing: Remark | None) -> None: ...

    def delete_comment(self, comment: Remark) -> None: ...

    def threads(self, number: int) -> dict[int, Thread]:
        """By the id of the first comment."""

    def resolve(self, thread: Thread) -> None:
        """Does nothing where the token may not."""

    def edit_inline(self, comment: Remark, body: str) -> None: ...

    def report_check(self, commit: str, conclusion: str, title: str, summary: str) -> None: ...


class Merges(Protocol):
    """What learning needs of the code host."""

    def merged_with(self, commit: str) -> list[PullRequest]: ...

    def recently_merged(self, branch: str) -> Iterator[PullRequest]: ...

    def remarks(self, number: int) -> list[Remark]: ...

    def thumbs(self, remark: Remark) -> list[tuple[str, bool]]:
        """Who reacted to an inline comment, and whether with a thumb up."""

    def can_write(self, login: str) -> bool: ...

    def find_pull(self, branch: str) -> PullRequest | None:
        """The newest one from this branch, open or not."""

    def open_pull(self, branch: str, base: str, title: str, body: str) -> PullRequest:
        """Raises RefusedPullError."""
