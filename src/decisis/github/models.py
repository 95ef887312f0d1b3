"""Plain values for what GitHub describes, and how they are read from the JSON of its API and its events."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, cast

from github.GithubObject import GithubObject

from decisis.models import Anchor, Comment

MARKER_START = "<!-- decisis:"  # Everything that decisis posts starts with this.
DELETED_USER = "ghost"  # GitHub shows this name in place of a deleted account.


@dataclass(frozen=True, slots=True)
class RepositoryInfo:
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
    has_comments: bool = True  # False if it is known to have had none, of either kind, when it was fetched.


@dataclass(frozen=True, slots=True)
class InlineComment:
    anchor: Anchor
    body: str


@dataclass(frozen=True, slots=True)
class Thread:
    id: str
    resolved_by: str | None
    review: str  # The text of the review that the thread's first comment was posted with.


def json_of(item: GithubObject) -> dict[str, Any]:
    """Returns the JSON that an object was made from. The public `raw_data` would first fetch a listed item again."""
    return cast(dict[str, Any], item._rawData)


def as_pull(pull: Mapping[str, Any]) -> PullRequest:
    base, head, user = pull["base"], pull["head"], pull.get("user") or {}
    head_repo = head.get("repo") or {}  # It is null once a fork has been deleted.
    return PullRequest(
        number=pull["number"],
        title=pull["title"],
        body=pull.get("body") or "",
        author=user.get("login", DELETED_USER),
        is_open=pull["state"] == "open",
        from_fork=head_repo.get("full_name") != base["repo"]["full_name"],
        head=head["sha"],
        base=base["sha"],
        base_branch=base["ref"],
        repo_url=base["repo"].get("html_url", ""),
        clone_url=base["repo"].get("clone_url", ""),
        url=pull.get("html_url", ""),
        head_branch=head.get("ref", ""),
        by_bot=is_bot(user),
        merged_at=pull.get("merged_at"),
        merge_commit=pull.get("merge_commit_sha") if pull.get("merged_at") else None,
        draft=bool(pull.get("draft")),
        labels=tuple(label["name"] for label in pull.get("labels") or ()),
        pushed_at=_time(head_repo.get("pushed_at")),
        has_comments=(pull.get("comments"), pull.get("review_comments")) != (0, 0),
    )


def as_comment(post: Mapping[str, Any], *, is_own: bool) -> Comment:
    """Reads a conversation comment, an inline comment or a review."""
    user, reactions = post.get("user") or {}, post.get("reactions") or {}
    return Comment(
        id=post["id"],
        author=user.get("login", DELETED_USER),
        by_bot=is_bot(user),
        is_own=is_own,
        body=post["body"],
        url=post.get("html_url", ""),
        at=_time(post.get("created_at") or post.get("submitted_at")) or datetime.now(UTC),
        # GitHub moves an inline comment's `commit_id` with each push, so the original one is preferred.
        commit=post.get("original_commit_id") or post.get("commit_id"),
        reply_to=post.get("in_reply_to_id"),
        anchor=_anchor(post) if "path" in post else None,
        code=post.get("diff_hunk") or "",
        has_thumbs=bool(reactions.get("+1") or reactions.get("-1")),
    )


def is_bot(user: Mapping[str, Any]) -> bool:
    return user.get("type") == "Bot" or str(user.get("login")).endswith("[bot]")


def _anchor(post: Mapping[str, Any]) -> Anchor:
    end = post.get("original_line") or post.get("line") or 1
    start = post.get("original_start_line") or end
    return Anchor(post["path"], "base" if post.get("side") == "LEFT" else "head", start, end)


def _time(text: str | None) -> datetime | None:
    return datetime.fromisoformat(text) if text else None
