"""A strict stand-in for GitHub's REST and GraphQL APIs, over a real git repository."""

import re
from copy import deepcopy
from dataclasses import dataclass
from http.client import responses
from itertools import count
from pathlib import Path
from urllib.parse import parse_qsl, unquote

from tests.fakes.github_graph import graph
from tests.fakes.github_http import HttpError, Request
from tests.fakes.github_origin import Origin
from tests.fakes.github_pull import WEB, Pull, account
from tests.fakes.github_routes import route
from tests.fakes.graphql_projection import QueryError, project
from tests.fakes.loopback import Loopback


@dataclass
class Fault:
    method: str
    path_regex: str
    times: int
    applied: bool
    error: HttpError


class FakeGitHub(Loopback):
    def __init__(self, origin: Path, slug="acme/shop", token="dummy-token-2222-3333"):
        super().__init__()
        self.origin = Origin(origin)
        self.slug = slug
        self.token = token
        self.login = "github-actions[bot]"
        self.private = False
        self.permissions = dict.fromkeys(("contents", "issues", "checks", "statuses"), "read")
        self.permissions["pull-requests"] = "write"
        self.people = {}  # Login to permission. Anyone else can read.
        self.actions_may_open_pulls = True
        self.pulls = {}
        self.check_runs = []
        self.serial = count(1001)
        self._faults = []
        self._hooks = []

    def open_pull(
        self, number, head_sha, base="main", title="Change", body="", author="alice", fork=False, draft=False
    ):
        pull = self.pulls[number] = Pull(self, number, base, title, body, author, fork, draft)
        pull.push(head_sha)
        return pull

    def fail(self, method, path_regex, status=502, times=1, applied=False, headers=None, message=None):
        """`applied` carries the request out before failing it. A status of None drops the connection."""
        error = HttpError(status, message or responses.get(status, ""), headers=headers)
        self._faults.append(Fault(method, path_regex, times, applied, error))

    def heal(self):
        self._faults.clear()

    @staticmethod
    def matches(request, method, path_regex):
        return request.method == method and re.search(path_regex, request.path)

    def before(self, method, path_regex, callback):
        """Calls `callback(request)` ahead of every matching request."""
        self._hooks.append((method, path_regex, callback))

    @property
    def writes(self):
        return [r for r in self.requests if r.method != "GET" and r.path != "/graphql"]

    def posted_text(self):
        posts = [post for p in self.pulls.values() for post in (*p.reviews, *p.review_comments, *p.comments)]
        return "\n".join(post["body"] for post in posts if post["user"]["login"] == self.login)

    def allows(self, scope, level):
        return self.permissions.get(scope) in (level, "write")

    @property
    def repo_url(self):
        return f"{self.url}/repos/{self.slug}"

    def repository(self, slug=None):
        """This repository, or the fork with that slug, whose own URL cannot be cloned."""
        slug = slug or self.slug
        owner, name = slug.split("/")
        fork = slug != self.slug
        return {
            "id": account(slug)["id"],
            "name": name,
            "full_name": slug,
            "owner": account(owner),
            "private": self.private,
            "fork": fork,
            "default_branch": "main",
            "url": f"{self.url}/repos/{slug}",
            "html_url": f"{WEB}/{slug}",
            "clone_url": (self.origin.path.resolve() / ("no-such-fork" if fork else "")).as_uri(),
        }

    def serve(self, http):
        path, _, query = http.path.partition("?")
        request = Request(http.command, unquote(path), dict(parse_qsl(query)), http.json())
        request.headers = http.headers
        self.requests.append(request)
        for method, path_regex, callback in list(self._hooks):
            if self.matches(request, method, path_regex):
                callback(request)
        with self.lock:
            fault = next((f for f in self._faults if f.times and self.matches(request, f.method, f.path_regex)), None)
            if not fault or fault.applied:
                self._carry_out(request)
            if fault:
                fault.times -= 1
                _refuse(request, fault.error)
        if request.status:
            http.answer(request.status, request.response, request.response_headers)

    def _carry_out(self, request):
        try:
            scheme, _, token = request.headers.get("authorization", "").partition(" ")
            if scheme.lower() not in ("token", "bearer") or token != self.token:
                raise HttpError(401, "Bad credentials")
            is_graphql = (request.method, request.path) == ("POST", "/graphql")
            request.status, response = self._graphql(request.body) if is_graphql else route(self, request)
            request.response = deepcopy(response)
        except HttpError as error:
            _refuse(request, error)

    def _graphql(self, body):
        try:
            return 200, project(graph(self), body["query"], body.get("variables") or {})
        except QueryError as error:
            self.violations.append(f"GraphQL: {error}")
            return 200, {"errors": [{"message": str(error)}]}


def _refuse(request, error):
    request.status, request.response_headers = error.status, error.headers
    request.response = error.body if error.status else None
