"""A strict, scripted stand-in for the Claude API."""

import re
import time
from collections import defaultdict, deque
from dataclasses import dataclass, field
from email.message import Message

from tests.fakes import anthropic_wire as wire
from tests.fakes.anthropic_history import History
from tests.fakes.anthropic_rules import check_rules
from tests.fakes.anthropic_shape import EFFORTS, MAX_OUTPUT, blocks_of, check_shape
from tests.fakes.anthropic_steps import (
    ApiError,
    billed,
    broken,
    call,
    calls,
    error,
    require,
    say,
    slow,
    stop,
)
from tests.fakes.anthropic_strict import check_strict, reasoning_properties
from tests.fakes.loopback import Loopback
from tests.fakes.prompt_cache import PromptCache, prompt_tokens, tokens_in

__all__ = ["FakeAnthropic", "billed", "broken", "call", "calls", "error", "say", "slow", "stop"]

ROLE = re.compile(r'<role name="([^"]+)">')
MAX_BYTES = 32 * 1024 * 1024
PING_EVERY_S = 0.02
REQUEST_ID = {"request-id": "req_fake"}
STREAM = {"content-type": "text/event-stream", "transfer-encoding": "chunked", **REQUEST_ID}


@dataclass
class Request:
    body: dict = field(repr=False)
    headers: Message = field(repr=False)  # Names are case-insensitive.
    started: float
    ended: float | None = None
    role: str | None = None
    usage: dict | None = None

    @property
    def text(self):
        contents = [self.body.get("system", []), *(message["content"] for message in self.body["messages"])]
        return "\n".join(text for content in contents for text in _texts(content))

    @property
    def results(self):
        return [b for b in blocks_of(self.body["messages"][-1]["content"]) if b["type"] == "tool_result"]

    def end(self):
        self.ended = self.ended or time.monotonic()


class FakeAnthropic(Loopback):
    stream_headers = STREAM

    def __init__(self, key="dummy-key-0000-1111"):
        super().__init__()
        self.key = key
        self.prefill_s = 0.05
        self.context_window = 1_000_000
        self.thinking = True
        self.default = lambda request: call("submit_concerns", concerns=[])
        self._scripts = defaultdict(deque)
        self._history = History()
        self._cache = PromptCache()

    def script(self, role, *steps):
        self._scripts[role].extend(steps)

    def of(self, role):
        return [request for request in self.requests if request.role == role]

    def serve(self, http):
        request = Request(http.json(), http.headers, time.monotonic())
        route = f"{http.command} {http.path.partition('?')[0]}"
        if self._is_message(route):
            self.requests.append(request)
        try:
            self._admit(http)
            if self._is_message(route):
                self._unwrap(route, request)
                self._reply(http, request)
            elif route.startswith("GET /v1/models/"):
                http.answer(200, self._model(route.removeprefix("GET /v1/models/")), REQUEST_ID)
            else:
                raise ApiError(f"no route for {route}", 404, "not_found_error")
        except ApiError as refusal:
            if refusal.violation:
                self.violations.append(str(refusal))
            request.end()
            http.answer(refusal.status, self._refusal(refusal), REQUEST_ID | refusal.headers)
        finally:
            request.end()

    def _is_message(self, route):
        return route == "POST /v1/messages"

    def _unwrap(self, route, request):
        """Where a cloud turns its own form of a request into the Claude API's."""

    def _refusal(self, refusal):
        return {"type": "error", "error": refusal.detail, "request_id": REQUEST_ID["request-id"]}

    def _frame(self, event):
        return wire.frame(event)

    def _admit(self, http):
        bearer = http.headers.get("authorization", "").removeprefix("Bearer").strip()
        key = http.headers.get("x-api-key") or bearer
        if key != self.key:
            message = "invalid API key" if key else "no credential was sent"
            raise ApiError(message, 401, "authentication_error", violation=not key)
        if len(http.raw) > MAX_BYTES:
            raise ApiError("the request exceeds 32 MB", 413, "request_too_large")
        require(http.headers.get("anthropic-version"), "anthropic-version: header is required")

    def _model(self, name):
        if name not in EFFORTS:
            raise ApiError(f"model: {name}", 404, "not_found_error", violation=False)
        return {
            "type": "model",
            "id": name,
            "display_name": name,
            "created_at": "2026-01-01T00:00:00Z",
            "lifecycle": "active",
            "max_input_tokens": self.context_window,
            "max_tokens": MAX_OUTPUT,
        }

    def _check(self, request):
        body = request.body
        check_shape(body, request.headers.get("anthropic-beta", ""))
        request.role = _role(body)
        self._model(body["model"])
        effort = body.get("output_config", {}).get("effort")
        if effort and effort not in EFFORTS[body["model"]]:
            raise ApiError(f"This model does not support the effort parameter {effort}.", violation=False)
        check_rules(body)
        check_strict(body)
        self._history.check(body)
        if (size := prompt_tokens(body)) > self.context_window:
            message = f"prompt is too long: {size} tokens > {self.context_window} maximum"
            raise ApiError(message, violation=False)

    def _next_step(self, request):
        if names := reasoning_properties(request.body):
            self.violations.append(f"a schema asks for the model's reasoning: {names}")
            return stop("refusal", category="reasoning_extraction")
        if request.body["max_tokens"] == 0:
            return stop("max_tokens", say(""))
        with self.lock:
            steps = self._scripts[request.role]
            step = steps.popleft() if steps else self.default
        while callable(step):
            step = step(request)
        return step

    def _reply(self, http, request):
        self._check(request)
        with self.lock:
            usage, marks = self._cache.look_up(request.body, request.started)
        step = self._next_step(request)
        streamed = request.body.get("stream")
        if step.error or step.fault in ("html", "empty"):
            self._hold(http, step.delay_s)
            if step.error:
                raise step.error
            request.end()
            page = (wire.HTML, "text/html") if step.fault == "html" else (b"", STREAM["content-type"])
            http.answer(200, page[0], REQUEST_ID, page[1])
            return
        message = self._message(request.body, step, usage)
        # Until a response is complete it has cost what `message_start` reports, unless `billed` says more.
        request.usage = message["usage"] | ({} if step.output_tokens else {"output_tokens": 1})
        if streamed:
            http.begin(200, self.stream_headers)
            http.chunk(self._frame(wire.opening(message)))
        self._hold(http, self.prefill_s + step.delay_s, pinging=streamed)
        with self.lock:
            self._cache.store(marks, request.started)
        if step.fault in (None, "bad_json"):
            request.usage = message["usage"]
        request.end()  # Before the last bytes, so that a client that has its answer finds it set.
        if streamed:
            for event in wire.events(message, step.fault):
                http.chunk(self._frame(event))
            if step.fault != "dropped":
                http.chunk(b"")
        elif step.fault != "dropped":
            http.answer(*wire.whole(message, step.fault), REQUEST_ID)

    def _message(self, body, step, usage):
        with self.lock:
            content = self._history.issue(body, step, self.thinking)
        output = tokens_in(content) + 1 if step.output_tokens is None else step.output_tokens
        refusal = {"type": "refusal", "category": step.category, "explanation": None}
        return {
            "id": f"msg_{time.monotonic_ns()}",
            "type": "message",
            "role": "assistant",
            "model": body["model"],
            "content": content,
            "stop_reason": step.reason,
            "stop_sequence": None,
            "stop_details": refusal if step.reason == "refusal" else None,
            "usage": usage | {"output_tokens": min(output, body["max_tokens"])},
        }

    def _hold(self, http, seconds, pinging=False):
        deadline = time.monotonic() + seconds
        while (left := deadline - time.monotonic()) > 0:
            if self.closing.wait(min(left, PING_EVERY_S)) or http.client_left():
                raise ConnectionAbortedError
            if pinging:
                http.chunk(self._frame(wire.PING))


def _texts(content):
    for block in blocks_of(content):
        if block["type"] == "text":
            yield block["text"]
        elif block["type"] == "tool_result":
            yield from _texts(block.get("content", []))


def _role(body):
    first = next((message["content"] for message in body["messages"] if message["role"] == "user"), [])
    tags = [tag[1] for text in _texts(first) if (tag := ROLE.match(text))]
    return tags[-1] if tags else None
