"""The Merges of one repository on GitHub: what was merged, and what people said about it."""

from collections.abc import Iterator, Mapping
from typing import Any

from decisis.adapters.github_pulls import ACTIONS_BOT, MARKED, GitHubPulls, as_pull, as_remark, is_bot
from decisis.domain.errors import DecisisError
from decisis.domain.pulls import PullRequest, Remark, Repository


class GitHubMerges(GitHubPulls):
    def repository(self) -> Repository:
        found = self._client.get(self._root)
        return Repository(found.get("html_url", ""), found.get("clone_url", ""), found["default_branch"])

    def merged_with(self, commit: str) -> list[PullRequest]:
        pulls = map(as_pull, self._client.pages(f"{self._root}/commits/{commit}/pulls"))
        return [pull for pull in pulls if pull.merged_at]

    def recently_merged(self, branch: str) -> Iterator[PullRequest]:
        closed = self._client.pages(
            f"{self._root}/pulls", state="closed", base=branch, sort="updated", direction="desc"
        )
        return (pull for pull in map(as_pull, closed) if pull.merged_at)

    def remarks(self, number: int) -> list[Remark]:
        lists = (f"pulls/{number}/comments", f"pulls/{number}/reviews", f"issues/{number}/comments")
        posts = (post for name in lists for post in self._client.pages(f"{self._root}/{name}"))
        return [
            as_remark(post, is_own=self._is_reviewers(post))
            for post in posts
            if post.get("body") and post.get("state") != "PENDING"
        ]

    def thumbs(self, remark: Remark) -> list[tuple[str, bool]]:
        reactions = self._client.pages(f"{self._root}/pulls/comments/{remark.id}/reactions")
        return [
            (reaction["user"]["login"], reaction["content"] == "+1")
            for reaction in reactions
            if reaction["content"] in ("+1", "-1") and reaction.get("user") and not is_bot(reaction["user"])
        ]

    def _is_reviewers(self, post: Mapping[str, Any]) -> bool:
        """A person may learn, with a token of their own, from what the Action posted."""
        user = post.get("user") or {}
        if not post["body"].startswith(MARKED):
            return False
        if is_bot(user) and user["login"] not in (ACTIONS_BOT, self.login):
            raise DecisisError(f"It was reviewed as {user['login']}. Learn from it with that App's token.")
        return user.get("login") in (ACTIONS_BOT, self.login)
