"""The test fakes, with what a comparison needs: git over HTTP, PR-Agent's routes, and a model with one routine."""

import base64
import os
import re
import subprocess

from tests.fakes.anthropic import FakeAnthropic, call, calls, say
from tests.fakes.github import FakeGitHub
from tests.fakes.github_http import HttpError, found, page_of
from tests.fakes.loopback import Exchange, Loopback
from tests.shop import agreeable

_PREFIX = "/api/v3"  # PR-Agent takes a URL for the API's only with this path, as on an Enterprise Server.
_SPOT = re.compile(r"^=== (\S+) \(modified.*\n(?:(?!=== ).*\n)*?\+(\d+)\t(.*?(\w*[a-z]_[a-z]\w+).*)", re.MULTILINE)
_PR_AGENT_ANSWER = """\
```yaml
review:
  estimated_effort_to_review_[1-5]: 3
  relevant_tests: "Yes"
  key_issues_to_review:
    - relevant_file: {path}
      issue_header: Possible bug
      issue_content: An empty value is no longer handled.
      start_line: 1
      end_line: 1
  security_concerns: "No"
```"""


class Model(FakeAnthropic):
    """Each reviewer makes two tool calls in each of three turns. One raises a concern, which the verifier confirms."""

    def __init__(self):
        super().__init__()
        self.prefill_s = 0
        self.default = lambda request: _decisis_step(request) if request.role else _pr_agent_step(request)


def _pr_agent_step(request):
    return say(_PR_AGENT_ANSWER.format(path=re.findall(r"## File: '(.+)'", request.text)[-1]))


def _decisis_step(request):
    """Each reviewer follows a snake_case name on an added line, in a file of its own where there are enough."""
    if not (spots := _SPOT.findall(request.text)):
        return agreeable(request)
    path, number, quote, name = spots[{"performance": 1, "contract": 2}.get(request.role, 0) % len(spots)]
    line = int(number)
    near = {"path": path, "start_line": max(line - 60, 1), "end_line": line + 60}
    turn = len(request.body["messages"]) // 2
    if request.role == "verifier":
        return [call("read", **near), agreeable(request)][turn]
    concern = {"path": path, "quote": quote, "line": line, "severity": "important"}
    concern |= {"title": f"An empty value breaks {path}", "body": "An empty value is no longer handled."}
    return [
        calls(("read", near), ("grep", {"pattern": rf"\b{name}\b"})),
        calls(("find_references", {"name": name}), ("read", near | {"side": "base"})),
        calls(("history", {"path": path, "start_line": line, "end_line": line}), ("glob", {"pattern": "test_*.py"})),
        call("submit_concerns", concerns=[concern] if request.role == "correctness" else []),
    ][turn]


class Hub(FakeGitHub):
    """Git is served too, so that the server's share of a fetch is not counted as the client's."""

    def __init__(self, origin):
        super().__init__(origin, "pallets/click")
        self.git_requests = 0

    @property
    def api_url(self):
        return f"{self.url}{_PREFIX}"

    @property
    def repo_url(self):
        return f"{self.api_url}/repos/{self.slug}"

    def repository(self, slug=None):
        return super().repository(slug) | {"url": self.repo_url, "clone_url": f"{self.url}/{self.slug}.git"}

    def serve(self, http):
        if http.path.startswith(f"/{self.slug}.git/"):
            self._serve_git(http)
        else:
            http.path = http.path.removeprefix(_PREFIX).removeprefix("/api")
            super().serve(http)

    def _serve_git(self, http):
        self.git_requests += 1
        path, _, query = http.path.removeprefix(f"/{self.slug}.git").partition("?")
        env = {
            "PATH": os.environ["PATH"],
            "GIT_CONFIG_NOSYSTEM": "1",
            "GIT_HTTP_EXPORT_ALL": "1",
            "PATH_TRANSLATED": f"{self.origin.path}{path}",
            "REQUEST_METHOD": http.command,
            "QUERY_STRING": query,
            "CONTENT_TYPE": http.headers.get("content-type", ""),
            "HTTP_CONTENT_ENCODING": http.headers.get("content-encoding", ""),
            "GIT_PROTOCOL": http.headers.get("git-protocol", ""),
        }
        done = subprocess.run(["git", "http-backend"], input=http.raw, env=env, capture_output=True, check=True)
        head, _, body = done.stdout.partition(b"\r\n\r\n")
        http.answer(200, body, content_type=re.search(r"Content-Type: (\S+)", head.decode())[1])

    def _carry_out(self, request):
        if request.headers.get("authorization", "").endswith(self.token):
            for method, pattern, handler in _MORE_ROUTES:
                if request.method == method and (match := re.fullmatch(f"/repos/{self.slug}{pattern}", request.path)):
                    try:
                        request.status, request.response = 200, handler(self, request, *match.groups())
                    except HttpError as error:
                        request.status, request.response = error.status, error.body
                    return
        super()._carry_out(request)
        if links := request.response_headers.get("Link"):
            request.response_headers["Link"] = links.replace(f"{self.url}/repos", f"{self.api_url}/repos")


def _commit(hub, request, ref):
    sha, tree, message = hub.origin.git("log", "-1", "--format=%H%n%T%n%B", found(hub.origin.resolve(ref))).split(
        "\n", 2
    )
    commit = {"message": message, "tree": {"sha": tree}}
    return {"sha": sha, "url": f"{hub.repo_url}/commits/{sha}", "html_url": f"{hub.url}/commit/{sha}", "commit": commit}


def _commits(hub, request, number):
    listed = page_of(hub.pulls[int(number)].commits()[:250], request, hub.api_url)
    return [_commit(hub, request, sha) for sha in listed]


def _contents(hub, request, path):
    name = f"{request.query.get('ref', 'main')}:{path}"
    if not path:
        names = hub.origin.git("ls-tree", "--name-only", name).splitlines()
        return [{"type": "file", "name": name, "path": name} for name in names]
    sha = found(hub.origin.git("rev-parse", "-q", "--verify", name, check=False))
    content = base64.b64encode(hub.origin.git("cat-file", "blob", sha).encode() + b"\n").decode()
    return {"type": "file", "path": path, "sha": sha, "encoding": "base64", "content": content}


_MORE_ROUTES = [
    ("GET", r"/pulls/(\d+)/commits", _commits),
    ("GET", r"/commits/([^/]+)", _commit),
    ("GET", r"/branches/(.+)", lambda hub, request, name: {"name": name, "commit": _commit(hub, request, name)}),
    ("GET", r"/contents/?(.*)", _contents),
    ("GET", r"/languages", lambda hub, request: {"Python": 1_000_000}),
    ("GET", r"/issues/\d+/labels", lambda hub, request: []),
    ("PUT", r"/issues/\d+/labels", lambda hub, request: []),
]


class _Refused(Exchange):
    do_CONNECT = Exchange._dispatch


class Trap(Loopback):
    """A proxy that lets nothing through, and notes what was tried."""

    def __enter__(self):
        super().__enter__()._server.RequestHandlerClass = _Refused
        return self

    @property
    def variables(self):
        return {"http_proxy": self.url, "https_proxy": self.url, "no_proxy": "127.0.0.1"}

    def serve(self, http):
        self.requests.append(http.path)
        http.answer(403, b"")
