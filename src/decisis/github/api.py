"""One repository on GitHub: its pull requests, their comments and threads, and its checks."""

import contextlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from typing import Any
from urllib.parse import quote

from unidiff.errors import UnidiffParseError

from decisis.errors import DecisisError, RefusedPullError, RejectedReviewError
from decisis.git.change import Hunk
from decisis.git.hunks import parse_hunks
from decisis.github.client import GitHubClient, GitHubError
from decisis.models import Anchor, Comment, Note

_BACKGROUND = """
query Background($owner: String!, $name: String!, $number: Int!) {
  repository(owner: $owner, name: $name) { pullRequest(number: $number) {
    closingIssuesReferences(first: 10) { nodes { number title body repository { nameWithOwner isPrivate } } }
    commits(last: 1) { nodes { commit { oid statusCheckRollup { contexts(first: 100) { nodes {
      __typename
      ... on CheckRun { name conclusion title summary }
      ... on StatusContext { context state description }
    } } } } } }
  } }
}
"""
_FAILING = ("FAILURE", "TIMED_OUT", "STARTUP_FAILURE", "ERROR")
MARKED = "<!-- decisis:"
ACTIONS_BOT = "github-actions[bot]"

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


@dataclass(frozen=True, slots=True)
class InlineComment:
    anchor: Anchor
    body: str


@dataclass(frozen=True, slots=True)
class Thread:
    id: str
    resolved_by: str | None
    review: str  # The text of the review that its first comment came with.


class GitHub:
    def __init__(self, client: GitHubClient, slug: str) -> None:
        self._client = client
        self.slug = slug
        self._root = f"/repos/{slug}"
        self._writers: dict[str, bool] = {}

    def get(self, number: int) -> PullRequest:
        return as_pull(self._client.get(f"{self._root}/pulls/{number}"))

    def background(self, pull: PullRequest) -> tuple[list[Note], list[str]]:
        """Linked issues and failing checks, and a notice if they could not be read."""
        owner, name = self.slug.split("/")
        try:
            data, errors = self._client.query(_BACKGROUND, owner=owner, name=name, number=pull.number)
        except GitHubError as error:
            data, errors = {}, [str(error)]
        found = (data.get("repository") or {}).get("pullRequest") or {}
        notes = [
            Note("linked issue", f"#{issue['number']} {issue['title']}\n\n{issue['body']}")
            for issue in nodes(found.get("closingIssuesReferences"))
            # The review is posted here, so another repository's private issue stays out of it.
            if not issue["repository"]["isPrivate"] or issue["repository"]["nameWithOwner"].lower() == self.slug.lower()
        ]
        for commit in (node["commit"] for node in nodes(found.get("commits"))):
            checks = nodes((commit.get("statusCheckRollup") or {}).get("contexts"))
            failing = [check for check in checks if (check.get("conclusion") or check.get("state")) in _FAILING]
            if commit.get("oid", pull.head) == pull.head:
                notes += [Note("failing check", _check_text(check)) for check in failing]
        notice = (
            "Linked issues or CI results could not be read, so the reviewers went without them. "
            "The token needs `issues: read`, `checks: read` and `statuses: read`."
        )
        return notes, [notice] if errors else []

    def merge_base(self, base: str, head: str) -> str:
        return str(self._client.get(f"{self._root}/compare/{base}...{head}", per_page=1)["merge_base_commit"]["sha"])

    def hunks(self, pull: PullRequest) -> Mapping[str, tuple[Hunk, ...]]:
        try:
            files = self._client.pages(f"{self._root}/pulls/{pull.number}/files")
            # The list describes the newest head, which its URLs name. That may be a later one than was read.
            return {
                file["filename"]: parse_hunks(f"{file['patch']}\n")
                for file in files
                if file.get("patch") and file.get("contents_url", "").endswith(pull.head)
            }
        except (GitHubError, UnidiffParseError):
            return {}  # The refused review then falls back to the summary.

    def discussion(self, number: int) -> list[Comment]:
        return [*self.conversation(number), *self._remarks(f"{self._root}/pulls/{number}/comments")]

    def conversation(self, number: int) -> list[Comment]:
        return self._remarks(f"{self._root}/issues/{number}/comments")

    def can_write(self, login: str) -> bool:
        """Any failure but "no such person" is raised, so that it is not taken for an answer."""
        if login not in self._writers:
            try:
                answer = self._client.get(f"{self._root}/collaborators/{quote(login, safe='')}/permission")
            except GitHubError as error:
                if error.status != 404:
                    raise
                answer = {}
            self._writers[login] = answer.get("permission") in ("admin", "write")
        return self._writers[login]

    def post_review(self, pull: PullRequest, body: str, comments: Sequence[InlineComment]) -> None:
        path = f"{self._root}/pulls/{pull.number}/reviews"
        review = {"commit_id": pull.head, "event": "COMMENT", "body": body, "comments": list(map(_placed, comments))}
        try:
            self._client.create(path, review, lambda: self._find(path, body))
        except GitHubError as error:
            if error.status == 422:
                raise RejectedReviewError(str(error)) from error
            raise

    def put_comment(self, number: int, body: str, replacing: Comment | None) -> None:
        if replacing:
            try:
                self._client.update("PATCH", f"{self._root}/issues/comments/{replacing.id}", {"body": body})
                return
            except GitHubError as error:
                if error.status != 404:  # Otherwise someone has deleted it.
                    raise
        path = f"{self._root}/issues/{number}/comments"
        self._client.create(path, {"body": body}, lambda: self._find(path, body))

    def delete_comment(self, comment: Comment) -> None:
        try:
            self._client.update("DELETE", f"{self._root}/issues/comments/{comment.id}", None)
        except GitHubError as error:
            if error.status != 404:  # Otherwise it is gone already.
                raise

    def find_pull(self, branch: str) -> PullRequest | None:
        found = self._find_pull(branch)
        return as_pull(found) if found else None

    def open_pull(self, branch: str, base: str, title: str, body: str) -> PullRequest:
        draft = {"title": title, "body": body, "head": branch, "base": base}
        try:
            return as_pull(self._client.create(f"{self._root}/pulls", draft, lambda: self._find_pull(branch)))
        except GitHubError as error:
            if error.status == 422 and (rival := self.find_pull(branch)):
                return rival
            if error.status == 403 and "not permitted to create" in str(error):
                raise RefusedPullError(str(error)) from error
            raise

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

    def edit_inline(self, comment: Comment, body: str) -> None:
        self._client.update("PATCH", f"{self._root}/pulls/comments/{comment.id}", {"body": body})

    def acknowledge(self, remark: Comment) -> None:
        kind = "pulls" if remark.anchor else "issues"
        with contextlib.suppress(GitHubError):
            self._client.update("POST", f"{self._root}/{kind}/comments/{remark.id}/reactions", {"content": "eyes"})

    def answer(self, number: int, remark: Comment, body: str) -> None:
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

    def repository(self) -> RepositoryInfo:
        found = self._client.get(self._root)
        return RepositoryInfo(found.get("html_url", ""), found.get("clone_url", ""), found["default_branch"])

    def merged_with(self, commit: str) -> list[PullRequest]:
        pulls = map(as_pull, self._client.pages(f"{self._root}/commits/{commit}/pulls"))
        return [pull for pull in pulls if pull.merged_at]

    def recently_merged(self, branch: str) -> Iterator[PullRequest]:
        closed = self._client.pages(
            f"{self._root}/pulls", state="closed", base=branch, sort="updated", direction="desc"
        )
        return (pull for pull in map(as_pull, closed) if pull.merged_at)

    def remarks(self, number: int) -> list[Comment]:
        lists = (f"pulls/{number}/comments", f"pulls/{number}/reviews", f"issues/{number}/comments")
        posts = (post for name in lists for post in self._client.pages(f"{self._root}/{name}"))
        return [
            as_comment(post, is_own=self._is_reviewers(post))
            for post in posts
            if post.get("body") and post.get("state") != "PENDING"
        ]

    def thumbs(self, remark: Comment) -> list[tuple[str, bool]]:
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

    @cached_property
    def login(self) -> str:
        """The account that the token writes as. Only a person's token may ask the REST API for it."""
        try:
            return str(self._client.get("/user")["login"])
        except GitHubError as error:
            if error.passing or error.wait:
                raise
        try:
            viewer = self._client.query("query Viewer { viewer { login } }")[0].get("viewer")
        except GitHubError as error:
            if error.passing or error.wait:
                raise
            viewer = None
        return f"{viewer['login'].removesuffix('[bot]')}[bot]" if viewer else ACTIONS_BOT

    def _remarks(self, path: str) -> list[Comment]:
        return [as_comment(post, is_own=self._is_own(post)) for post in self._client.pages(path) if post.get("body")]

    def _is_own(self, post: Mapping[str, Any]) -> bool:
        marked = (post.get("body") or "").startswith(MARKED)
        return marked and (post.get("user") or {}).get("login") == self.login

    def _find_pull(self, branch: str) -> Any:
        owner = self.slug.partition("/")[0]
        return next(self._client.pages(f"{self._root}/pulls", state="all", head=f"{owner}:{branch}"), None)

    def _find(self, path: str, body: str) -> Any:
        marker = body.partition("\n")[0]
        return next((p for p in self._client.pages(path) if self._is_own(p) and p["body"].startswith(marker)), None)


def as_pull(pull: Mapping[str, Any]) -> PullRequest:
    base, head, user = pull["base"], pull["head"], pull.get("user") or {}
    return PullRequest(
        number=pull["number"],
        title=pull["title"],
        body=pull.get("body") or "",
        author=user.get("login", "ghost"),
        is_open=pull["state"] == "open",
        from_fork=(head.get("repo") or {}).get("full_name") != base["repo"]["full_name"],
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
        pushed_at=_time((head.get("repo") or {}).get("pushed_at")),
    )


def as_comment(post: Mapping[str, Any], *, is_own: bool) -> Comment:
    user, reactions = post.get("user") or {}, post.get("reactions") or {}
    anchor = None
    if "path" in post:
        end = post.get("original_line") or post.get("line") or 1
        side = post.get("side") == "LEFT"
        anchor = Anchor(post["path"], "base" if side else "head", post.get("original_start_line") or end, end)
    return Comment(
        id=post["id"],
        author=user.get("login", "ghost"),
        by_bot=is_bot(user),
        is_own=is_own,
        body=post["body"],
        url=post.get("html_url", ""),
        at=_time(post.get("created_at") or post.get("submitted_at")) or datetime.now(UTC),
        # An inline comment's `commit_id` moves on with each push.
        commit=post.get("original_commit_id") or post.get("commit_id"),
        reply_to=post.get("in_reply_to_id"),
        anchor=anchor,
        has_thumbs=bool(reactions.get("+1") or reactions.get("-1")),
    )


def _time(text: str | None) -> datetime | None:
    return datetime.fromisoformat(text) if text else None


def is_bot(user: Mapping[str, Any]) -> bool:
    return user.get("type") == "Bot" or str(user.get("login")).endswith("[bot]")


def nodes(connection: Mapping[str, Any] | None) -> list[Any]:
    return [node for node in (connection or {}).get("nodes") or () if node]


def _check_text(check: Mapping[str, Any]) -> str:
    fields = ("name", "context", "title", "description", "summary")
    return "\n".join(check[field] for field in fields if check.get(field))[:2000]


def _placed(comment: InlineComment) -> dict[str, object]:
    anchor = comment.anchor
    side = "RIGHT" if anchor.side == "head" else "LEFT"
    start = {"start_line": anchor.start, "start_side": side} if anchor.start < anchor.end else {}
    return {"path": anchor.path, "body": comment.body, "line": anchor.end, "side": side, **start}


def _thread(node: dict[str, Any], first: dict[str, Any]) -> Thread:
    resolved_by = (node.get("resolvedBy") or {}).get("login", "ghost") if node["isResolved"] else None
    return Thread(node["id"], resolved_by, (first.get("pullRequestReview") or {}).get("body", ""))
