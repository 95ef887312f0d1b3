"""The transport under PyGithub's objects. It retries what is safe to retry, and raises errors that name a remedy."""

import json
import threading
import time
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, TypeVar
from urllib.parse import urlsplit

import requests
from github import Auth, GithubException
from github.Requester import HTTPRequestsConnectionClass, HTTPSRequestsConnectionClass, Requester
from tenacity import RetryCallState, Retrying, retry_if_exception, stop_after_attempt, wait_exponential

from decisis.errors import DecisisError, RefusedPullError

_ATTEMPTS = 4
_TIMEOUT_S = 30
_LONGEST_RATE_LIMIT_WAIT_S = 90
# The pause after a failure is one of the first pauses below, multiplied by `_BACKOFF`: 1, 2, 4 and so on.
_BACKOFF = wait_exponential()
_FIRST_PAUSE_S = 0.5
_FIRST_PAUSE_AFTER_POST_S = 3  # GitHub can take seconds to list a post whose answer was lost.

_T = TypeVar("_T")
_Answer = tuple[dict[str, Any], Any]  # The headers, with names in lower case, and the parsed body.
_Connection = HTTPRequestsConnectionClass | HTTPSRequestsConnectionClass


class GitHubError(DecisisError):
    """A request to GitHub failed. `status` is None if no answer arrived."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status


class UnavailableError(GitHubError):
    """GitHub had a server error, or its answer was lost. A write may have taken effect all the same."""


class ForbiddenError(GitHubError):
    """The token lacks a permission."""


class NotFoundError(GitHubError):
    """What was asked for does not exist, or the token may not see it."""


class RateLimitError(GitHubError):
    """The rate limit is used up for `wait` more seconds. Callers see this only once the client has given up waiting."""

    def __init__(self, wait: float, status: int | None) -> None:
        super().__init__(f"GitHub's rate limit is used up. Run again in {wait / 60 + 1:.0f} minutes.", status)
        self.wait = wait
        self.resets_at = time.monotonic() + wait


class MovedError(GitHubError):
    """GitHub answered with a redirect that the client does not follow."""

    def __init__(self, status: int, location: str) -> None:
        super().__init__("The repository has moved. Update the git remote, or pass the new URL.", status)
        self.location = location


class GitHubClient(Requester):
    """The requester that PyGithub's objects send their requests through. Threads may share it.

    Every request but a POST is retried automatically. Make a POST inside `retry` if a repeat does no harm, and
    inside `create_once` if it does.
    """

    def __init__(self, token: str | None, api_url: str, graphql_url: str | None) -> None:
        _check_api_url(api_url)
        super().__init__(
            auth=Auth.Token(token) if token else None,
            base_url=api_url,
            timeout=_TIMEOUT_S,
            user_agent="decisis",
            per_page=100,
            verify=True,
            retry=None,  # PyGithub's own retries would repeat a POST that has already taken effect.
            pool_size=None,
            seconds_between_requests=None,
            seconds_between_writes=None,
            lazy=True,
            api_version="2022-11-28",
        )
        self._graphql_url = graphql_url
        self._connections: dict[str, _Connection] = {}
        self._lock = threading.Lock()  # A connection holds the request in progress, so only one may run at a time.
        self._rate_limits: dict[str, RateLimitError] = {}  # GitHub limits REST and GraphQL separately.

    @property
    def graphql_url(self) -> str:
        return self._graphql_url or super().graphql_url

    def query(self, text: str, **variables: object) -> tuple[dict[str, Any], list[GitHubError]]:
        """Runs a GraphQL operation that is safe to repeat. Returns the data, and the errors that left gaps in it."""
        try:
            _, answer = self._run_with_retries(lambda: self.graphql_query(text, variables), api="GraphQL")
        except GithubException as error:
            answer = error.data  # PyGithub raises on any GraphQL error, even if the rest of the data arrived.
        return answer.get("data") or {}, [_graphql_error(error) for error in _errors_in(answer)]

    def retry(self, request: Callable[[], _T]) -> _T:
        """Makes a request that does no harm if it happens twice, and repeats it after a temporary failure."""
        return self._run_with_retries(request)

    def create_once(self, post: Callable[[], _T], find: Callable[[], _T | None]) -> _T:
        """Makes a POST that must not happen twice.

        A POST that failed may still have taken effect. So after each temporary failure, the last one included, this
        waits and then calls `find` to look for the result.
        """
        failures: list[GitHubError] = []

        def attempt() -> _T:
            if failures and (found := find()) is not None:
                return found
            if len(failures) == _ATTEMPTS:
                raise failures[-1]
            try:
                return post()
            except GitHubError as error:
                failures.append(error)
                raise

        return self._run_with_retries(attempt, _ATTEMPTS + 1, _FIRST_PAUSE_AFTER_POST_S)

    def requestJsonAndCheck(
        self,
        verb: str,
        url: str,
        parameters: dict[str, Any] | None = None,
        headers: dict[str, str] | None = None,
        input: Any | None = None,
        follow_302_redirect: bool = False,
    ) -> _Answer:
        """Sends one request. PyGithub calls this for every object, page and GraphQL query."""
        send = partial(self._send, verb, headers=headers, body=input)

        def request() -> _Answer:
            try:
                return send(url, parameters)
            except MovedError as moved:
                # A renamed repository answers 301. The token follows no redirect that leaves the API.
                if moved.status != 301 or not moved.location.startswith(f"{self.base_url}/"):
                    raise
                return send(moved.location, None)

        return request() if verb == "POST" else self.retry(request)

    def _run_with_retries(
        self,
        call: Callable[[], _T],
        attempts: int = _ATTEMPTS,
        first_pause_s: float = _FIRST_PAUSE_S,
        api: str = "REST",
    ) -> _T:
        if (limit := self._rate_limits.get(api)) and (wait := limit.resets_at - time.monotonic()) > 0:
            raise RateLimitError(wait, limit.status)

        def pause(state: RetryCallState) -> float:
            error = state.outcome.exception() if state.outcome else None
            return error.wait if isinstance(error, RateLimitError) else first_pause_s * _BACKOFF(state)

        retrying = Retrying(
            retry=retry_if_exception(_is_temporary), stop=stop_after_attempt(attempts), wait=pause, reraise=True
        )
        try:
            return retrying(call)
        except RateLimitError as error:
            self._rate_limits[api] = error
            raise

    def _send(
        self, verb: str, url: str, parameters: dict[str, Any] | None, headers: dict[str, str] | None, body: Any
    ) -> _Answer:
        is_graphql = url == self.graphql_url
        server, target = (url, url) if is_graphql else (self.base_url, self._path_in_api(url))
        try:
            with self._lock:
                if server not in self._connections:
                    self._connections[server] = _connect(server)
                status, answered, text = self.requestJson(
                    verb, target, parameters, headers, body, cnx=self._connections[server]
                )
        except (requests.RequestException, ValueError) as error:
            raise self._broken_off(is_graphql) from error

        if status >= 400:
            raise _rest_error(status, answered, text, is_write=verb != "GET" and not is_graphql)
        if status == 204:
            return answered, None
        try:
            data = json.loads(text)
        except ValueError as error:
            if not text or text.startswith(("{", "[")):
                raise self._broken_off(is_graphql) from error
            raise GitHubError(f"GitHub's answer was not JSON. Check {self._setting(is_graphql)}.", status) from error
        if is_graphql and any(map(_is_graphql_rate_limit, _errors_in(data))):
            raise RateLimitError(_rate_limit_wait(answered), status)
        return answered, data

    def _path_in_api(self, url: str) -> str:
        """Drops the server from a URL that GitHub supplied, so that the token goes only to the configured API."""
        if url.startswith("/"):
            return url
        parts = urlsplit(url)
        return f"{parts.path.removeprefix(urlsplit(self.base_url).path)}?{parts.query}"

    def _setting(self, is_graphql: bool) -> str:
        """Names the variable that a request's URL came from."""
        return "GITHUB_GRAPHQL_URL" if is_graphql and self._graphql_url else "GITHUB_API_URL"

    def _broken_off(self, is_graphql: bool) -> UnavailableError:
        return UnavailableError(
            f"GitHub at {self.hostname} could not be reached, or broke off. "
            f"Check the network and {self._setting(is_graphql)}, then run again."
        )


def _check_api_url(url: str) -> None:
    """PyGithub crashes on a URL that has no host, or whose port is not a number."""
    try:
        parts = urlsplit(url)
        is_valid = bool(parts.hostname) and parts.port != 0
    except ValueError:
        is_valid = False
    if not is_valid:
        raise GitHubError("GITHUB_API_URL is not a valid URL. Check its host and its port.")


def _connect(url: str) -> _Connection:
    """Makes one of PyGithub's connections, which never read ~/.netrc, and stops it at redirects."""
    parts = urlsplit(url)
    host = parts.hostname or ""
    kind = HTTPRequestsConnectionClass if parts.scheme == "http" else HTTPSRequestsConnectionClass
    connection = kind(f"[{host}]" if ":" in host else host, parts.port, timeout=_TIMEOUT_S)
    connection.session.hooks["response"].append(_stop_at_redirect)
    return connection


def _stop_at_redirect(response: requests.Response, **_: object) -> None:
    """PyGithub would follow a 301 to any path on the host, and would take a 307 for a success."""
    if response.is_redirect:
        response.close()
        raise MovedError(response.status_code, response.headers["location"])


def _is_temporary(error: BaseException) -> bool:
    if isinstance(error, RateLimitError):
        return error.wait <= _LONGEST_RATE_LIMIT_WAIT_S
    return isinstance(error, UnavailableError)


def _rest_error(status: int, headers: Mapping[str, str], text: str, *, is_write: bool) -> DecisisError:
    """Translates an HTTP error. GitHub gives several causes the status 403, so only its words tell them apart."""
    cause = _stated_cause(text)
    refused = f"GitHub refused the request ({status}: {cause})."
    if status == 429 or (status == 403 and ("retry-after" in headers or "rate limit" in cause.lower())):
        return RateLimitError(_rate_limit_wait(headers), status)
    if status == 403 and "not permitted to create" in cause:
        return RefusedPullError(f"{refused} Allow it in the repository's settings, under Actions, General.")
    if status == 403:
        permission = _needed_permission(headers) or f"pull-requests: {'write' if is_write else 'read'}"
        return ForbiddenError(f"{refused} Give the token `{permission}`; in a workflow, under `permissions:`.", status)
    if status == 401:
        return GitHubError(f"{refused} Set GITHUB_TOKEN or GH_TOKEN to a valid token.", status)
    if status == 404:
        remedy = "Check the repository and the number, and that GITHUB_TOKEN may see them."
        return NotFoundError(f"{refused} {remedy}", status)
    if status >= 500:
        return UnavailableError(f"{refused} Run again in a few minutes.", status)
    return GitHubError(refused, status)


def _graphql_error(error: Mapping[str, Any]) -> GitHubError:
    message = f"GitHub could not answer a query ({_shortened(str(error.get('message', 'no details')))})."
    if error.get("type") in ("FORBIDDEN", "INSUFFICIENT_SCOPES"):
        return ForbiddenError(message, 200)
    if error.get("type") == "NOT_FOUND":
        return NotFoundError(message, 200)
    return GitHubError(message, 200)


def _is_graphql_rate_limit(error: Mapping[str, Any]) -> bool:
    return error.get("type") == "RATE_LIMITED" or "rate limit" in str(error.get("message")).lower()


def _stated_cause(text: str) -> str:
    try:
        body = json.loads(text)
    except ValueError:
        body = None  # A proxy may answer with a web page.
    if not isinstance(body, dict):
        return "no details"
    details = [error.get("message", error) for error in _errors_in(body)]
    return _shortened("; ".join(map(str, [body.get("message", "no details"), *details])))


def _errors_in(body: Any) -> list[Mapping[str, Any]]:
    """Returns the `errors` of an answer as objects. Some endpoints list plain strings instead."""
    errors = body.get("errors") if isinstance(body, dict) else None
    return [error if isinstance(error, dict) else {"message": error} for error in errors or ()]


def _shortened(cause: str) -> str:
    return cause[:300].rstrip(".")


def _rate_limit_wait(headers: Mapping[str, str]) -> float:
    """Returns the seconds that GitHub asks to wait. If the headers do not say, its documentation asks for a minute."""
    if headers.get("retry-after", "").isdecimal():
        return float(headers["retry-after"])
    if headers.get("x-ratelimit-remaining") == "0" and headers.get("x-ratelimit-reset", "").isdecimal():
        return max(float(headers["x-ratelimit-reset"]) - time.time(), 0)
    return 60


def _needed_permission(headers: Mapping[str, str]) -> str:
    """Returns a permission that GitHub would accept, spelled as in a workflow. It prefers `pull-requests`."""
    accepted = [option.strip() for option in headers.get("x-accepted-github-permissions", "").split(";")]
    option = next((option for option in accepted if "pull_requests" in option), accepted[0])
    return option.replace("_", "-").replace("=", ": ")
