"""One repository on GitHub: its pull requests, their comments and threads, and its checks.

PyGithub's objects are lazy here, so `get_pull(7)` only builds a URL. Reading an attribute that such an object lacks
makes it fetch itself. To avoid those hidden requests, items of a list are read through `json_of`.
"""

import contextlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import chain
from typing import Any

from github.AuthenticatedUser import AuthenticatedUser
from github.CheckRun import CheckRun
from github.GithubObject import GithubObject
from github.IssueComment import IssueComment
from github.PullRequest import ReviewComment
from github.PullRequestComment import PullRequestComment
from github.Repository import Repository
from unidiff.errors import UnidiffParseError

from decisis.errors import DecisisError, RejectedReviewError
from decisis.git.change import Hunk
from decisis.git.hunks import parse_hunks
from decisis.github.client import (
    ForbiddenError,
    GitHubClient,
    GitHubError,
    NotFoundError,
    RateLimitError,
    UnavailableError,
)
from decisis.github.history import ReviewHistory
from decisis.github.models import (
    DELETED_USER,
    MARKER_START,
    InlineComment,
    PullRequest,
    RepositoryInfo,
    Thread,
    as_comment,
    as_pull,
    is_bot,
    json_of,
)
from decisis.github.signing import CommitSigner
from decisis.models import Comment, Note

ACTIONS_BOT = "github-actions[bot]"
CHECK_NAME = "decisis"
_FAILING = ("FAILURE", "TIMED_OUT", "STARTUP_FAILURE", "ERROR")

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
_UNRESOLVE = "mutation Reopen($id: ID!) { unresolveReviewThread(input: {threadId: $id}) { thread { isResolved } } }"
_VIEWER = "query Viewer { viewer { login } }"


class GitHub:
    """Everything that decisis reads from and writes to the repository `slug`, which has the form owner/name."""

    def __init__(self, client: GitHubClient, slug: str) -> None:
        self.slug = slug
        self.commit_signer = CommitSigner(client, slug)
        self.history = ReviewHistory(client, slug)
        self._client = client
        self._owner, _, self._name = slug.partition("/")
        self._repo = Repository(client, url=f"/repos/{slug}")
        self._writers: dict[str, bool] = {}
        self._login: str | None = None
        self._started_check: CheckRun | None = None

    # The repository and its people

    def repository(self) -> RepositoryInfo:
        # Fetching `_repo` itself would keep the answer for good, so a new object is fetched.
        repo = Repository(self._client, url=self._repo.url).complete()
        return RepositoryInfo(repo.html_url or "", repo.clone_url or "", repo.default_branch)

    @property
    def login(self) -> str:
        """The account that the token writes as. GitHub is asked only if no post has shown it yet."""
        self._login = self._login or self._ask_for_login()
        return self._login

    def _ask_for_login(self) -> str:
        # The REST API answers only for a person's token. An App's token has to ask GraphQL.
        with _ignoring_refusal():
            return AuthenticatedUser(self._client, url="/user").login
        with _ignoring_refusal():
            data, _ = self._client.query(_VIEWER)
            if viewer := data.get("viewer"):
                return f"{viewer['login'].removesuffix('[bot]')}[bot]"
        return ACTIONS_BOT

    def can_write(self, login: str) -> bool:
        """Tells whether a person has write access. An unknown person has none; any other failure is raised."""
        if login not in self._writers:
            try:
                self._writers[login] = self._repo.get_collaborator_permission(login) in ("admin", "write")
            except NotFoundError:
                self._writers[login] = False
        return self._writers[login]

    def merge_base(self, base: str, head: str) -> str:
        return self._repo.compare(base, head, comparison_commits_per_page=1).merge_base_commit.sha

    # Pull requests

    def get(self, number: int) -> PullRequest:
        """Fetches a pull request."""
        return as_pull(self._repo.get_pull(number).raw_data)

    def background(self, pull: PullRequest) -> tuple[list[Note], list[str]]:
        """Returns the linked issues and failing checks, and a notice if some could not be read."""
        try:
            found, errors = self._query_pull(_BACKGROUND, pull.number)
        except GitHubError as error:
            found, errors = {}, [error]
        notes = [*_linked_issues(found, self.slug), *_failing_checks(found, pull.head)]
        if not errors:
            return notes, []
        causes = _causes(errors, permissions="`issues: read`, `checks: read` and `statuses: read`")
        return notes, [f"Linked issues or CI results could not be read, so the reviewers went without them. {causes}"]

    def hunks(self, pull: PullRequest) -> Mapping[str, tuple[Hunk, ...]]:
        """Returns the hunks of GitHub's own diff by path, or none if they cannot be read."""
        try:
            return {
                file.filename: parse_hunks(f"{file.patch}\n")
                for file in self._repo.get_pull(pull.number).get_files()
                # GitHub lists the files of the newest head, which may have been pushed since `pull` was fetched.
                if file.patch and (file.contents_url or "").endswith(pull.head)
            }
        except (GitHubError, UnidiffParseError):
            return {}

    def find_pull(self, branch: str) -> PullRequest | None:
        """Returns the newest pull request from a branch of this repository, whether open or closed."""
        pulls = self._repo.get_pulls(state="all", head=f"{self._owner}:{branch}")
        return next((as_pull(json_of(pull)) for pull in pulls), None)

    def open_pull(self, branch: str, base: str, title: str, body: str) -> PullRequest:
        """Opens a pull request, or returns the one that another run has opened from the same branch.

        Raises RefusedPullError if the repository does not let Actions open pull requests.
        """
        try:
            return self._client.create_once(
                post=lambda: as_pull(json_of(self._repo.create_pull(base, branch, title=title, body=body))),
                find=lambda: self.find_pull(branch),
            )
        except GitHubError as error:
            if error.status == 422 and (existing := self.find_pull(branch)):
                return existing
            raise

    def edit_pull(self, number: int, **fields: Any) -> None:
        """Sets a pull request's `title`, `body` or `state`."""
        self._client.retry(lambda: self._repo.get_pull(number).edit(**fields))

    def merged_with(self, commit: str) -> list[PullRequest]:
        """Returns the merged pull requests that brought a commit in."""
        return list(_merged(self._repo.get_commit(commit).get_pulls()))

    def recently_merged(self, branch: str) -> Iterator[PullRequest]:
        """Yields the pull requests merged into a branch, the last updated first. Pages are fetched as needed."""
        return _merged(self._repo.get_pulls(state="closed", base=branch, sort="updated", direction="desc"))

    # Reading comments

    def conversation(self, number: int) -> list[Comment]:
        """Returns the comments on the pull request as a whole."""
        return self._comments(self._repo.get_issue(number).get_comments())

    def discussion(self, number: int) -> list[Comment]:
        """Returns the conversation, followed by the inline comments."""
        return [*self.conversation(number), *self.inline_comments(number)]

    def inline_comments(self, number: int) -> list[Comment]:
        return self._comments(self._repo.get_pull(number).get_review_comments())

    def comments(self, number: int) -> list[Comment]:
        """Returns the inline comments, submitted reviews and conversation, for learning.

        A person may learn with their own token from what the Action posted, so the Action's posts count as own too.
        """
        pull = self._repo.get_pull(number)
        listed = chain(pull.get_review_comments(), pull.get_reviews(), self._repo.get_issue(number).get_comments())
        return [
            as_comment(post, is_own=self._is_by_reviewer(post))
            for post in map(json_of, listed)
            if post.get("body") and post.get("state") != "PENDING"
        ]

    def thumbs(self, comment: Comment) -> list[tuple[str, bool]]:
        """Returns each person who gave an inline comment a thumb, with True for up and False for down."""
        return [
            (reaction.user.login, reaction.content == "+1")
            for reaction in self._inline_comment(comment).get_reactions()
            if reaction.content in ("+1", "-1") and reaction.user and not is_bot(json_of(reaction.user))
        ]

    def threads(self, number: int) -> dict[int, Thread]:
        """Returns the review threads, each under the id of its first comment."""
        threads: dict[int, Thread] = {}
        cursor = None
        while True:
            found, errors = self._query_pull(_THREADS, number, after=cursor)
            page = found.get("reviewThreads")
            if page is None:
                causes = _causes(errors, permissions="`pull-requests: read`")
                raise GitHubError(f"The review threads could not be read. {causes}".strip(), 200)
            for thread in _nodes(page):
                for first_comment in _nodes(thread["comments"]):
                    threads[int(first_comment["fullDatabaseId"])] = _as_thread(thread, first_comment)
            if not page["pageInfo"]["hasNextPage"]:
                return threads
            cursor = page["pageInfo"]["endCursor"]

    # Writing

    def post_review(self, pull: PullRequest, body: str, comments: Sequence[InlineComment]) -> None:
        """Posts one review of the head. Raises RejectedReviewError if GitHub finds it invalid, as for a bad line."""
        target, commit = self._repo.get_pull(pull.number), self._repo.get_commit(pull.head)
        inline = [_as_review_comment(comment) for comment in comments]
        try:
            self._post_once(
                post=lambda: target.create_review(commit, body, event="COMMENT", comments=inline),
                find=lambda: self._find_own(target.get_reviews(), body),
            )
        except GitHubError as error:
            if error.status == 422:
                raise RejectedReviewError(str(error)) from error
            raise

    def put_comment(self, number: int, body: str, replacing: Comment | None) -> None:
        """Edits the conversation comment `replacing`. If there is none, or it was deleted, posts a new one."""
        if replacing:
            with contextlib.suppress(NotFoundError):
                self._conversation_comment(replacing).edit(body)
                return
        issue = self._repo.get_issue(number)
        self._post_once(
            post=lambda: issue.create_comment(body),
            find=lambda: self._find_own(issue.get_comments(), body),
        )

    def delete_comment(self, comment: Comment) -> None:
        """Deletes a conversation comment, unless it is gone already."""
        with contextlib.suppress(NotFoundError):
            self._conversation_comment(comment).delete()

    def edit_inline(self, comment: Comment, body: str) -> None:
        self._inline_comment(comment).edit(body)

    def answer(self, number: int, comment: Comment, body: str) -> None:
        """Replies to an inline comment in its thread, and to any other comment in the conversation."""
        if not comment.anchor:
            self.put_comment(number, body, None)
            return
        pull = self._repo.get_pull(number)
        self._post_once(
            post=lambda: pull.create_review_comment_reply(comment.reply_to or comment.id, body),
            find=lambda: self._find_own(pull.get_review_comments(), body),
        )

    def acknowledge(self, comment: Comment) -> None:
        """Reacts to a comment with eyes, to show that it was seen. A failure is ignored."""
        target = self._inline_comment(comment) if comment.anchor else self._conversation_comment(comment)
        with contextlib.suppress(GitHubError):
            self._client.retry(lambda: target.create_reaction("eyes"))

    def resolve(self, thread: Thread) -> bool:
        """Tries to resolve a thread. That needs `contents: write`, which a job may lack."""
        try:
            return not self._client.query(_RESOLVE, id=thread.id)[1]
        except GitHubError:
            return False

    def unresolve(self, thread: Thread) -> None:
        _, errors = self._client.query(_UNRESOLVE, id=thread.id)
        if errors:
            causes = _causes(errors, permissions="`contents: write`")
            raise GitHubError(f"The thread could not be unresolved. Unresolve it, and say so again. {causes}", 200)

    # The check. Creating one twice is harmless, because GitHub counts only the latest of a name.

    def start_check(self, commit: str) -> None:
        """Puts a check that is in progress in the place of any earlier result, unless this run has done so."""
        self._started_check = self._started_check or self._client.retry(
            lambda: self._repo.create_check_run(CHECK_NAME, commit, status="in_progress")
        )

    def finish_check(self, commit: str, conclusion: str, title: str, summary: str) -> None:
        output = {"title": title, "summary": summary}
        result: dict[str, Any] = {"status": "completed", "conclusion": conclusion, "output": output}
        if self._started_check:
            CheckRun(self._client, url=f"{self._repo.url}/check-runs/{self._started_check.id}").edit(**result)
        else:
            self._client.retry(lambda: self._repo.create_check_run(CHECK_NAME, commit, **result))

    # PyGithub reaches a comment only through its pull request, whose number a `Comment` does not carry.

    def _conversation_comment(self, comment: Comment) -> IssueComment:
        return IssueComment(self._client, url=f"{self._repo.url}/issues/comments/{comment.id}")

    def _inline_comment(self, comment: Comment) -> PullRequestComment:
        return PullRequestComment(self._client, url=f"{self._repo.url}/pulls/comments/{comment.id}")

    def _post_once(self, post: Callable[[], GithubObject], find: Callable[[], GithubObject | None]) -> None:
        author = json_of(self._client.create_once(post, find)).get("user") or {}
        self._login = self._login or author.get("login")

    def _query_pull(self, query: str, number: int, **variables: object) -> tuple[dict[str, Any], list[GitHubError]]:
        data, errors = self._client.query(query, owner=self._owner, name=self._name, number=number, **variables)
        return (data.get("repository") or {}).get("pullRequest") or {}, errors

    def _comments(self, listed: Iterable[GithubObject]) -> list[Comment]:
        return [as_comment(post, is_own=self._is_own(post)) for post in map(json_of, listed) if post.get("body")]

    def _find_own(self, listed: Iterable[GithubObject], body: str) -> GithubObject | None:
        """Finds this account's post of `body` by its first line, which is the hidden marker."""
        marker = body.partition("\n")[0]
        for item in listed:
            post = json_of(item)
            if self._is_own(post) and post["body"].startswith(marker):
                return item
        return None

    def _is_own(self, post: Mapping[str, Any]) -> bool:
        """Anyone can type the marker, so the author is checked too."""
        is_marked = (post.get("body") or "").startswith(MARKER_START)
        return is_marked and (post.get("user") or {}).get("login") == self.login

    def _is_by_reviewer(self, post: Mapping[str, Any]) -> bool:
        """Tells whether decisis wrote a post, as this account or as the Action. Another App's review is an error."""
        if not post["body"].startswith(MARKER_START):
            return False
        user = post.get("user") or {}
        is_known = user.get("login") in (ACTIONS_BOT, self.login)
        if is_bot(user) and not is_known:
            raise DecisisError(f"It was reviewed as {user['login']}. Learn from it with that App's token.")
        return is_known


@contextlib.contextmanager
def _ignoring_refusal() -> Iterator[None]:
    """Suppresses a refusal by GitHub, but not an outage or a rate limit, which say nothing about the token."""
    try:
        yield
    except (UnavailableError, RateLimitError):
        raise
    except GitHubError:
        pass


def _merged(listed: Iterable[GithubObject]) -> Iterator[PullRequest]:
    pulls = (as_pull(json_of(item)) for item in listed)
    return (pull for pull in pulls if pull.merged_at)


def _as_review_comment(comment: InlineComment) -> ReviewComment:
    anchor = comment.anchor
    side = "RIGHT" if anchor.side == "head" else "LEFT"
    draft = ReviewComment(path=anchor.path, body=comment.body, line=anchor.end, side=side)
    if anchor.start < anchor.end:  # GitHub refuses a range that starts and ends on the same line.
        draft["start_line"] = anchor.start
        draft["start_side"] = side
    return draft


def _causes(errors: Iterable[GitHubError], permissions: str) -> str:
    """Says why a query failed, once for each cause. `permissions` are named only if the token lacked one."""
    causes = (f"The token needs {permissions}." if isinstance(e, ForbiddenError) else str(e) for e in errors)
    return " ".join(dict.fromkeys(causes))


def _nodes(connection: Mapping[str, Any] | None) -> list[Any]:
    """Returns the nodes of a GraphQL connection, without those that an error has set to null."""
    return [node for node in (connection or {}).get("nodes") or () if node]


def _linked_issues(pull: Mapping[str, Any], slug: str) -> Iterator[Note]:
    for issue in _nodes(pull.get("closingIssuesReferences")):
        home = issue["repository"]
        # The review could quote an issue, so a private issue of another repository is left out.
        is_here = home["nameWithOwner"].lower() == slug.lower()
        if is_here or not home["isPrivate"]:
            reference = f"{'' if is_here else home['nameWithOwner']}#{issue['number']}"
            yield Note("linked issue", f"{reference} {issue['title']}\n\n{issue['body']}", reference)


def _failing_checks(pull: Mapping[str, Any], head: str) -> Iterator[Note]:
    for node in _nodes(pull.get("commits")):
        commit = node["commit"]
        if commit.get("oid", head) != head:
            continue  # These checks belong to a later push.
        for check in _nodes((commit.get("statusCheckRollup") or {}).get("contexts")):
            if (check.get("conclusion") or check.get("state")) in _FAILING:
                parts = (check.get(field) for field in ("name", "context", "title", "description", "summary"))
                yield Note("failing check", "\n".join(filter(None, parts))[:2000])


def _as_thread(thread: Mapping[str, Any], first_comment: Mapping[str, Any]) -> Thread:
    resolver = (thread.get("resolvedBy") or {}).get("login", DELETED_USER)
    review = first_comment.get("pullRequestReview") or {}
    return Thread(thread["id"], resolver if thread["isResolved"] else None, review.get("body", ""))
