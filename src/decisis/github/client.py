"""Requests to GitHub: paging, retries, and errors that say what to do."""

import contextlib
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from typing import Any
from urllib.parse import urlsplit

import requests
from tenacity import RetryCallState, Retrying, retry_if_exception, wait_exponential

from decisis.errors import DecisisError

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
        self._token = token
        self._api_url = api_url
        self._graphql_url = graphql_url or f"{api_url.removesuffix('/v3')}/graphql"
        self._session = requests.Session()
        self._session.auth = self._sign  # Set even without a token, or a password from ~/.netrc would be sent.
        self._session.headers.update({"User-Agent": "decisis", "X-GitHub-Api-Version": "2022-11-28"})
        self._lock = threading.Lock()  # A session is not safe to share between threads.

    def get(self, path: str, **parameters: object) -> Any:
        return _retrying()(self._send, "GET", self._api_url + path, params=parameters)[1]

    def pages(self, path: str, **parameters: object) -> Iterator[Any]:
        """The items of a list. Each page is requested when it is reached."""
        page, more = 1, True
        while more:
            query = {**parameters, "per_page": _PAGE, "page": page}
            headers, found = _retrying()(self._send, "GET", self._api_url + path, params=query)
            yield from found
            page, more = page + 1, 'rel="next"' in headers.get("link", "")

    def query(self, text: str, **variables: object) -> tuple[dict[str, Any], list[str]]:
        """The data, which may have gaps, and the message of each error."""
        _, answer = _retrying()(self._send, "POST", self._graphql_url, json={"query": text, "variables": variables})
        return answer.get("data") or {}, [error.get("message", "") for error in answer.get("errors") or ()]

    def update(self, verb: str, path: str, body: dict[str, Any] | None) -> Any:
        """A write that does no harm when it happens twice."""
        return _retrying()(self._send, verb, self._api_url + path, json=body)[1]

    def create(self, path: str, body: dict[str, Any], find: Callable[[], Any]) -> Any:
        """A write that may have taken effect although it failed. `find` is asked before each repeat."""
        sent = False

        def attempt() -> Any:
            nonlocal sent
            if sent and (found := find()):
                return found
            sent = True
            return self._send("POST", self._api_url + path, json=body)[1]

        try:
            return _retrying()(attempt)
        except GitHubError as error:
            if error.passing:
                with contextlib.suppress(GitHubError):
                    if found := find():
                        return found
            raise

    def _send(self, verb: str, url: str, **options: Any) -> tuple[Mapping[str, str], Any]:
        response = self._request(verb, url, **options)
        # A renamed repository. The token follows no redirect that leaves the API.
        if response.status_code == 301 and response.headers.get("location", "").startswith(f"{self._api_url}/"):
            response = self._request(verb, response.headers["location"], json=options.get("json"))
        if response.is_redirect:
            raise GitHubError("The repository has moved. Update the git remote, or pass the new URL.", 307)
        if not response.ok:
            raise _explain(response, verb)
        try:
            return response.headers, response.json() if response.content else None
        except ValueError as error:
            if response.text.startswith(("{", "[")):
                raise self._broken_off() from error
            raise GitHubError("GitHub's answer was not JSON. Check GITHUB_API_URL.", 200) from error

    def _request(self, verb: str, url: str, **options: Any) -> requests.Response:
        try:
            with self._lock:
                return self._session.request(verb, url, timeout=30, allow_redirects=False, **options)
        except (requests.RequestException, ValueError) as error:
            raise self._broken_off() from error

    def _sign(self, request: requests.PreparedRequest) -> requests.PreparedRequest:
        if self._token:
            request.headers["Authorization"] = f"token {self._token}"
        return request

    def _broken_off(self) -> GitHubError:
        return GitHubError(
            f"GitHub at {urlsplit(self._api_url).hostname} could not be reached, or broke off. "
            "Check the network and GITHUB_API_URL, then run again."
        )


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


def _explain(response: requests.Response, verb: str) -> GitHubError:
    status, headers, data = response.status_code, response.headers, {}
    with contextlib.suppress(ValueError):  # A proxy answers with a web page.
        data = body if isinstance(body := response.json(), dict) else {}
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


def _rate_limit_wait(headers: Mapping[str, str]) -> float:
    if headers.get("retry-after", "").isdecimal():
        return float(headers["retry-after"])
    if headers.get("x-ratelimit-remaining") == "0" and headers.get("x-ratelimit-reset", "").isdecimal():
        return max(float(headers["x-ratelimit-reset"]) - time.time(), 0)
    return 60


def _needed(headers: Mapping[str, str], verb: str) -> str:
    """GitHub lists alternatives. On a pull request, its own scope is the one to ask for."""
    accepted = [option.strip() for option in headers.get("x-accepted-github-permissions", "").split(";")]
    option = next((option for option in accepted if "pull_requests" in option), accepted[0])
    return option.replace("_", "-").replace("=", ": ") or f"pull-requests: {'read' if verb == 'GET' else 'write'}"
