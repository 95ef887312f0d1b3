"""Reads a repository's merged pull requests and review comments in bulk, a hundred to a request."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from github.Repository import Repository

from decisis.github.client import GitHubClient, GitHubError
from decisis.github.models import DELETED_USER, MARKER_START, as_comment, json_of
from decisis.models import Comment

_MERGED = """
query Merged($owner: String!, $name: String!, $branch: String!, $after: String) {
  repository(owner: $owner, name: $name) {
    pullRequests(
      first: 100, after: $after, states: MERGED, baseRefName: $branch, orderBy: {field: UPDATED_AT, direction: DESC}
    ) { pageInfo { hasNextPage endCursor } nodes {
      number createdAt headRefName headRefOid baseRefOid
      author { __typename login } mergedBy { __typename login }
    } }
  }
}
"""


@dataclass(frozen=True, slots=True)
class MergedPull:
    number: int
    opened_at: datetime
    author: str
    by_bot: bool
    merged_by: str | None  # None if a bot merged it.
    head_branch: str
    base: str
    head: str


class ReviewHistory:
    def __init__(self, client: GitHubClient, slug: str) -> None:
        self._client = client
        self._slug = slug

    def merged_pulls(self, branch: str) -> Iterator[MergedPull]:
        """Yields the pull requests merged into a branch, the last updated first. Only GraphQL lists who merged them."""
        owner, _, name = self._slug.partition("/")
        cursor = None
        while True:
            data, errors = self._client.query(_MERGED, owner=owner, name=name, branch=branch, after=cursor)
            if not (page := (data.get("repository") or {}).get("pullRequests")):
                raise GitHubError(" ".join(["The merged pull requests could not be read.", *map(str, errors[:1])]), 200)
            yield from map(_as_merged_pull, filter(None, page["nodes"]))
            if not page["pageInfo"]["hasNextPage"]:
                return
            cursor = page["pageInfo"]["endCursor"]

    def inline_comments(self) -> Iterator[tuple[int, Comment]]:
        """Yields every inline comment with its pull request's number, the newest first.

        Any comment that starts with a marker counts as decisis's own here, which only leaves it out.
        """
        repo = Repository(self._client, url=f"/repos/{self._slug}")
        for post in map(json_of, repo.get_pulls_review_comments(sort="created", direction="desc")):
            if post.get("body"):
                number = int(post["pull_request_url"].rpartition("/")[2])
                yield number, as_comment(post, is_own=post["body"].startswith(MARKER_START))


def _as_merged_pull(node: Mapping[str, Any]) -> MergedPull:
    author, merger = node.get("author") or {}, node.get("mergedBy") or {}
    return MergedPull(
        number=node["number"],
        opened_at=datetime.fromisoformat(node["createdAt"]),
        author=author.get("login", DELETED_USER),
        by_bot=author.get("__typename") == "Bot",
        merged_by=merger["login"] if merger.get("__typename") == "User" else None,
        head_branch=node["headRefName"],
        base=node["baseRefOid"],
        head=node["headRefOid"],
    )
