"""What a test can script the model to do. Wherever a step is taken, `(request) -> step` is too."""

from dataclasses import dataclass, replace

FAULTS = ("overloaded", "dropped", "truncated", "empty", "bad_json", "html")


class ApiError(Exception):
    """An HTTP error. `violation` is false where a correct client can meet it too."""

    def __init__(self, message, status=400, type="invalid_request_error", code=None, headers=None, violation=True):
        super().__init__(message)
        self.status, self.headers, self.violation = status, headers or {}, violation
        self.detail = {"type": type, "message": message} | ({"details": {"error_code": code}} if code else {})


def require(condition, message):
    if not condition:
        raise ApiError(message)


@dataclass(frozen=True)
class Step:
    blocks: tuple = ()
    reason: str = "end_turn"
    thinks: bool = True
    category: str | None = None
    error: ApiError | None = None
    fault: str | None = None
    delay_s: float = 0
    output_tokens: int | None = None


def call(name, /, **input):
    return calls((name, input))


def calls(*pairs):
    return Step(tuple({"type": "tool_use", "name": n, "input": i} for n, i in pairs), "tool_use")


def say(text):
    return Step(({"type": "text", "text": text},)) if text else Step(thinks=False)


def stop(reason, step=None, category=None):
    """Without a step the turn holds only thinking, or nothing at all for a refusal."""
    return _changed(step or Step(thinks=reason != "refusal"), reason=reason, category=category)


def error(status, type, message, code=None, headers=None):
    return Step(error=ApiError(message, status, type, code, headers, violation=False))


def broken(kind, step=None):
    assert kind in FAULTS, kind
    return _changed(step or call("submit_concerns", concerns=[]), fault=kind)


def slow(seconds, step):
    return _changed(step, delay_s=seconds)


def billed(output_tokens, step):
    return _changed(step, output_tokens=output_tokens)


def _changed(step, **changes):
    if callable(step):
        return lambda request: _changed(step(request), **changes)
    return replace(step, **changes)
