"""The threaded loopback HTTP server under both fakes."""

import json
import select
import socketserver
import threading
from http.server import BaseHTTPRequestHandler


class Exchange(BaseHTTPRequestHandler):
    """One request on its own connection. Returning without an answer drops the connection."""

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def _dispatch(self):
        self.close_connection = True
        self.raw = self.rfile.read(int(self.headers.get("content-length", 0)))
        fake = self.server.fake
        try:
            fake.serve(self)
        except ConnectionError:
            pass  # A client may hang up at any time.
        except Exception as crash:  # noqa: BLE001 - Raised in this thread, it would fail no test.
            fake.violations.append(f"{self.command} {self.path} raised {crash!r}")

    do_GET = do_HEAD = do_POST = do_PUT = do_PATCH = do_DELETE = _dispatch

    def log_message(self, *args):
        pass

    def json(self):
        """The body, or None if it is absent or not JSON."""
        try:
            return json.loads(self.raw)
        except ValueError:
            return None

    def begin(self, status, headers):
        self.send_response(status)
        for name, value in {**headers, "connection": "close"}.items():
            self.send_header(name, str(value))
        self.end_headers()

    def answer(self, status, body, headers=None, content_type="application/json"):
        data = b"" if status == 204 else body if isinstance(body, bytes) else json.dumps(body).encode()
        self.begin(status, {"content-type": content_type, "content-length": len(data), **(headers or {})})
        self.wfile.write(data)

    def chunk(self, data):
        """An empty chunk ends the body."""
        self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))

    def client_left(self):
        # The request has been read in full, so the only thing left to read is the end of the stream.
        return bool(select.select([self.connection], [], [], 0)[0])


class _Server(socketserver.ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 128


class Loopback:
    """A context manager that hands each request to `serve(exchange)`."""

    def __init__(self):
        self.requests = []
        self.violations = []
        self.lock = threading.RLock()
        self.closing = threading.Event()

    def __enter__(self):
        self._server = _Server(("127.0.0.1", 0), Exchange)
        self._server.fake = self
        self.url = f"http://127.0.0.1:{self._server.server_address[1]}"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *exc_info):
        self.closing.set()
        self._server.shutdown()
        self._server.server_close()
