"""Serves the page of a running review on loopback, and handles the page's notes and its stop button."""

import json
import secrets
import threading
from collections.abc import Callable
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from decisis.runlog import RunLog
from decisis.view.page import asset, build_page, run_page
from decisis.view.report import page_events

_POLL_SECONDS = 20
_RETRY_SECONDS = 4
_BODY_BYTES = 20_000


class LiveServer(ThreadingHTTPServer):
    """The URL holds a random secret, because any other site can reach loopback through the user's browser."""

    def __init__(self, log: RunLog, stop: Callable[[], None]) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.log = log
        self.stop = stop
        self.host = f"127.0.0.1:{self.server_port}"
        self.secret = secrets.token_urlsafe(24)
        self.url = f"http://{self.host}/{self.secret}/"
        self.end_was_sent = threading.Event()
        self.end_was_shown = threading.Event()

    def wait_for_page(self, seconds: float) -> None:
        """Waits until the page has the end of the run. If that answer is lost, the page gets time to ask again."""
        if self.end_was_sent.wait(seconds):
            self.end_was_shown.wait(_RETRY_SECONDS)

    def handle_error(self, *_: object) -> None:
        """Prints nothing, since closing the tab would otherwise cause a traceback."""


class _Handler(BaseHTTPRequestHandler):
    server: LiveServer
    timeout = 2 * _POLL_SECONDS

    def do_GET(self) -> None:
        match self._route():
            case [""]:
                self._send(HTTPStatus.OK, build_page("run", {"live": True, "events": []}), "text/html")
            case ["saved"]:
                self._send(HTTPStatus.OK, run_page(self.server.log.events[:]), "text/html")
            case ["worker.js"]:
                self._send(HTTPStatus.OK, asset("worker.js"), "text/javascript")
            case ["events", seen] if seen.isdecimal():
                self.server.log.wait_for_more(int(seen), _POLL_SECONDS)
                events = page_events(self.server.log.events[:])[int(seen) :]
                self._send(HTTPStatus.OK, json.dumps(events))
                if any(event["kind"] == "end" for event in events):
                    self.server.end_was_sent.set()
            case route:
                self._send(HTTPStatus.FORBIDDEN if route is None else HTTPStatus.NOT_FOUND)

    def do_POST(self) -> None:
        route = self._route()
        match route, route and self._body():
            case None, _:
                self._send(HTTPStatus.FORBIDDEN)
            case ["stop"], dict():
                self.server.stop()
                self._send(HTTPStatus.OK)
            case ["shown"], dict():
                self._send(HTTPStatus.OK)
                self.server.end_was_shown.set()
            case ["note"], {"role": str(role), "text": str(text)} if text.strip():
                self.server.log.leave_note(role, text.strip())
                self._send(HTTPStatus.OK)
            case _:
                self._send(HTTPStatus.BAD_REQUEST)

    def log_message(self, *_: object) -> None:
        """Logs nothing, since each request's path holds the secret."""

    def _route(self) -> list[str] | None:
        """The path's parts after the secret, or None for a request from elsewhere. `Host` stops DNS rebinding."""
        server, (secret, *route) = self.server, self.path.removeprefix("/").split("/")
        own_origin = f"http://{server.host}"
        is_own = self.headers["Host"] == server.host and self.headers.get("Origin", own_origin) == own_origin
        return route if is_own and secrets.compare_digest(secret.encode(), server.secret.encode()) else None

    def _body(self) -> object:
        size = self.headers.get("Content-Length", "")
        if self.headers.get_content_type() != "application/json" or not size.isdecimal() or int(size) > _BODY_BYTES:
            return None
        try:
            return json.loads(self.rfile.read(int(size)))
        except ValueError:
            return None

    def _send(self, status: HTTPStatus, text: str = "{}", kind: str = "application/json") -> None:
        body = text.encode()
        self.send_response(status)
        self.send_header("Content-Type", f"{kind}; charset=utf-8")
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Cache-Control", "no-store")
        self.send_header("X-Content-Type-Options", "nosniff")
        self.send_header("X-Frame-Options", "DENY")
        self.end_headers()
        self.wfile.write(body)
