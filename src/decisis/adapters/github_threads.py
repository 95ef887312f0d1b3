"""The PullRequests of one repository on GitHub. It adds answers, reactions and the state of review threads."""

import contextlib
from typing import Any

from decisis.adapters.github_client import GitHubError
from decisis.adapters.github_pulls import GitHubPulls, nodes
from decisis.domain.pulls import Remark, Thread

_THREADS = """
query Threads($owner: String!, $name: String!, $number: Int!, $after: String) {
  repository(owner: $owner, name: $name) { pullRequest(number: $number) {
    reviewThreads(first: 100, after: $after) { pageInfo { hasNextPage endCursor } nodes {
      id isResolved resolvedBy { login } comments(first: 1) { nodes { fullDatabaseId pullRequestReview { body } } }
    } }
  } }
}
"""
_RESOLVE = "mutation Resolve($id: ID!) { resolveReviewThread(input: {threadId: $id}) { thread { isResolved } } }"
CHECK_NAME = "decisis"


class GitHubThreads(GitHubPulls):
    def threads(self, number: int) -> dict[int, Thread]:
        owner, name = self.slug.split("/")
        found: dict[int, Thread] = {}
        after = None
        while True:
            data, errors = self._client.query(_THREADS, owner=owner, name=name, number=number, after=after)
            page = ((data.get("repository") or {}).get("pullRequest") or {}).get("reviewThreads")
            if page is None:
                raise GitHubError(f"GitHub did not list the review threads ({'; '.join(errors)[:300]}).", 200)
            for thread in nodes(page):
                found |= {int(first["fullDatabaseId"]): _thread(thread, first) for first in nodes(thread["comments"])}
            if not page["pageInfo"]["hasNextPage"]:
                return found
            after = page["pageInfo"]["endCursor"]

    def resolve(self, thread: Thread) -> None:
        with contextlib.suppress(GitHubError):
            self._client.query(_RESOLVE, id=thread.id)

    def edit_inline(self, comment: Remark, body: str) -> None:
        self._client.update("PATCH", f"{self._root}/pulls/comments/{comment.id}", {"body": body})

    def acknowledge(self, remark: Remark) -> None:
        kind = "pulls" if remark.anchor else "issues"
        with contextlib.suppress(GitHubError):
            self._client.update("POST", f"{self._root}/{kind}/comments/{remark.id}/reactions", {"content": "eyes"})

    def answer(self, number: int, remark: Remark, body: str) -> None:
        if not remark.anchor:
            return self.put_comment(number, body, None)
        listed = f"{self._root}/pulls/{number}/comments"
        self._client.create(
            f"{listed}/{remark.reply_to or remark.id}/replies", {"body": body}, lambda: self._find(listed, body)
        )
        return None

    def report_check(self, commit: str, conclusion: str, title: str, summary: str) -> None:
        """Of several runs with one name, GitHub counts the latest."""
        run = {"name": CHECK_NAME, "head_sha": commit, "status": "completed", "conclusion": conclusion}
        self._client.update("POST", f"{self._root}/check-runs", run | {"output": {"title": title, "summary": summary}})


def _thread(node: dict[str, Any], first: dict[str, Any]) -> Thread:
    resolved_by = (node.get("resolvedBy") or {}).get("login", "ghost") if node["isResolved"] else None
    return Thread(node["id"], resolved_by, (first.get("pullRequestReview") or {}).get("body", ""))
