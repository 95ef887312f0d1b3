"""GitHub Enterprise Server: one host for REST under /api/v3, GraphQL, git over HTTP, and the web pages."""

import base64
import gzip
import os
import re
import subprocess

from tests.fakes.github import FakeGitHub


class FakeEnterprise(FakeGitHub):
    def __init__(self, origin):
        super().__init__(origin)
        self.git_requests = []
        self._git_faults = []

    def fail_git(self, path_regex, status=None, times=1):
        """A status of None drops the connection."""
        self._git_faults += [(path_regex, status)] * times

    def repository(self, slug=None):
        web = f"{self.url}/{slug or self.slug}"
        return super().repository(slug) | {"html_url": web, "clone_url": f"{web}.git"}

    def serve(self, http):
        if http.path.startswith(f"/{self.slug}.git/"):
            self._git(http)
        elif http.path == "/api/graphql" or (http.path.startswith("/api/v3/") and http.path != "/api/v3/graphql"):
            http.path = http.path.removeprefix("/api").removeprefix("/v3")
            super().serve(http)
        else:
            self.violations.append(f"{http.command} {http.path} is a web page")
            http.answer(404, b"<html>Not Found</html>", content_type="text/html")

    def _git(self, http):
        wanted = base64.b64encode(f"x-access-token:{self.token}".encode()).decode()
        if [value.split()[-1] for value in http.headers.get_all("authorization", ())] != [wanted]:
            http.answer(401, b"", {"www-authenticate": 'Basic realm="GitHub"'})
            return
        if fault := next((fault for fault in self._git_faults if re.search(fault[0], http.path)), None):
            self._git_faults.remove(fault)
            if fault[1]:
                http.answer(fault[1], b"")
            return
        path, _, query = http.path.removeprefix(f"/{self.slug}.git").partition("?")
        self.git_requests.append(path)
        env = {
            "PATH": os.environ["PATH"],
            "GIT_CONFIG_NOSYSTEM": "1",
            "GIT_PROJECT_ROOT": str(self.origin.path),
            "GIT_HTTP_EXPORT_ALL": "1",
            "GIT_PROTOCOL": http.headers.get("git-protocol", ""),
            "REQUEST_METHOD": http.command,
            "PATH_INFO": f"/.git{path}",
            "QUERY_STRING": query,
            "CONTENT_TYPE": http.headers.get("content-type", ""),
        }
        body = gzip.decompress(http.raw) if http.headers["content-encoding"] else http.raw
        done = subprocess.run(["git", "http-backend"], input=body, env=env, capture_output=True, check=True)
        head, _, content = done.stdout.partition(b"\r\n\r\n")
        headers = dict(line.split(": ", 1) for line in head.decode().splitlines())
        http.answer(200, content, content_type=headers["Content-Type"])
