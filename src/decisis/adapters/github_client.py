"""Requests to GitHub through PyGithub: paging, retries, and errors that say what to do."""

import contextlib
import threading
import time
from collections.abc import Callable, Iterator
from typing import Any

import requests
from github import Auth, Github, GithubException
from tenacity import RetryCallState, Retrying, retry_if_exception, wait_exponential

from decisis.domain.errors import DecisisError

_ATTEMPTS = 4
_LONGEST_WAIT = 90
_PAGE = 100
_BACKOFF = wait_exponential(multiplier=0.5)


class GitHubError(DecisisError):
    def __init__(self, message: str, status: int | None = None, *, wait: float | None = None) -> None:
        super().__init__(message)
        self.status = status  # None when no answer arrived.
        self.wait = wait  # What a rate limit asks for.

    @property
    def passing(self) -> bool:
        return self.wait <= _LONGEST_WAIT if self.wait is not None else self.status is None or self.status >= 500


class GitHubClient:
    def __init__(self, token: str | None, api_url: str, graphql_url: str | None) -> None:
        # PyGithub's own retry repeats a POST up to ten times, whether or not it took effect.
        self._requester = Github(
            auth=Auth.Token(token) if token else None,
            base_url=api_url,
            retry=None,
            timeout=30,
            seconds_between_requests=None,
            seconds_between_writes=None,
            api_version="2022-11-28",
        ).requester
        self._graphql_url = graphql_url or self._requester.graphql_url
        self._lock = threading.Lock()  # One client can hand a thread another's answer.

    def get(self, path: str, **parameters: object) -> Any:
        return _retrying()(self._send, "GET", path, parameters=parameters)[1]

    def pages(self, path: str, **parameters: object) -> Iterator[Any]:
        """The items of a list. Each page is requested when it is reached."""
        page, more = 1, True
        while more:
            query = {**parameters, "per_page": _PAGE, "page": page}
            headers, found = _retrying()(self._send, "GET", path, parameters=query)
            yield from found
            page, more = page + 1, 'rel="next"' in headers.get("link", "")

    def query(self, text: str, **variables: object) -> tuple[dict[str, Any], list[str]]:
        """The data, which may have gaps, and the message of each error."""
        _, answer = _retrying()(self._send, "POST", self._graphql_url, input={"query": text, "variables": variables})
        return answer.get("data") or {}, [error.get("message", "") for error in answer.get("errors") or ()]

    def update(self, verb: str, path: str, body: dict[str, Any]) -> Any:
        """A write that does no harm when it happens twice."""
        return _retrying()(self._send, verb, path, input=body)[1]

    def create(self, path: str, body: dict[str, Any], find: Callable[[], Any]) -> Any:
        """A write that may have taken effect although it failed. `find` is asked before each repeat."""
        sent = False

        def attempt() -> Any:
            nonlocal sent
            if sent and (found := find()):
                return found
            sent = True
            return self._send("POST", path, input=body)[1]

        try:
            return _retrying()(attempt)
        except GitHubError as error:
            if error.passing:
                with contextlib.suppress(GitHubError):
                    if found := find():
                        return found
            raise

    def _send(self, verb: str, path: str, **options: Any) -> tuple[dict[str, Any], Any]:
        try:
            with self._lock:
                headers, data = self._requester.requestJsonAndCheck(verb, path, **options)
        except GithubException as error:
            raise _explain(error, verb) from error
        except (requests.RequestException, ValueError) as error:
            raise GitHubError(
                f"GitHub at {self._requester.hostname} could not be reached, or broke off. "
                "Check the network and GITHUB_API_URL, then run again."
            ) from error
        if "location" in headers and isinstance(data, dict) and data.keys() <= {"message", "url", "documentation_url"}:
            raise GitHubError("The repository has moved. Update the git remote, or pass the new URL.", 307)
        if isinstance(data, dict) and isinstance(data.get("data"), str):  # How PyGithub wraps a web page.
            raise GitHubError("GitHub's answer was not JSON. Check GITHUB_API_URL.", 200)
        return headers, data


def _retrying() -> Retrying:
    def pause(state: RetryCallState) -> float:
        error = state.outcome.exception() if state.outcome else None
        return error.wait if isinstance(error, GitHubError) and error.wait is not None else _BACKOFF(state)

    return Retrying(
        retry=retry_if_exception(lambda error: isinstance(error, GitHubError) and error.passing),
        stop=lambda state: state.attempt_number >= _ATTEMPTS,
        wait=pause,
        reraise=True,
    )


def _explain(error: GithubException, verb: str) -> GitHubError:
    status, headers = error.status, error.headers or {}
    data = error.data if isinstance(error.data, dict) else {}
    details = [item.get("message", item) if isinstance(item, dict) else item for item in data.get("errors") or ()]
    said = "; ".join(map(str, (data.get("message", "no details"), *details)))[:300].rstrip(".")
    if status == 429 or (status == 403 and ("retry-after" in headers or "rate limit" in said.lower())):
        wait = _rate_limit_wait(headers)
        return GitHubError(
            f"GitHub's rate limit is used up. Run again in {wait / 60 + 1:.0f} minutes.", status, wait=wait
        )
    remedy = {
        401: "Set GITHUB_TOKEN or GH_TOKEN to a valid token.",
        403: f"Give the token `{_needed(headers, verb)}`; in a workflow, under `permissions:`.",
        404: "Check the repository and the number, and that GITHUB_TOKEN may see them.",
    }.get(status, "Run again in a few minutes." if status >= 500 else "")
    return GitHubError(f"GitHub refused the request ({status}: {said}). {remedy}".strip(), status)


def _rate_limit_wait(headers: dict[str, str]) -> float:
    if headers.get("retry-after", "").isdecimal():
        return float(headers["retry-after"])
    if headers.get("x-ratelimit-remaining") == "0" and headers.get("x-ratelimit-reset", "").isdecimal():
        return max(float(headers["x-ratelimit-reset"]) - time.time(), 0)
    return 60


def _needed(headers: dict[str, str], verb: str) -> str:
    """GitHub lists alternatives. On a pull request, its own scope is the one to ask for."""
    accepted = [option.strip() for option in headers.get("x-accepted-github-permissions", "").split(";")]
    option = next((option for option in accepted if "pull_requests" in option), accepted[0])
    return option.replace("_", "-").replace("=", ": ") or f"pull-requests: {'read' if verb == 'GET' else 'write'}"
