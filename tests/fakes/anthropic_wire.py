"""A finished message as the bytes and events that carry it, faults included."""

import json

PING = {"type": "ping"}
OVERLOADED = {"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}}
HTML = b"<html><body><h1>Sign in to continue</h1></body></html>"
CUT_REASONS = ("max_tokens", "model_context_window_exceeded")


def frame(event):
    return f"event: {event['type']}\ndata: {json.dumps(event)}\n\n".encode()


def opening(message):
    blank = {"content": [], "stop_reason": None, "stop_details": None}
    usage = message["usage"] | {"output_tokens": 1}
    return {"type": "message_start", "message": message | blank | {"usage": usage}}


def events(message, fault):
    """Everything after `message_start`."""
    interrupted = fault in ("overloaded", "dropped")
    cut = interrupted or message["stop_reason"] in CUT_REASONS
    rejected = message["stop_reason"] == "schema_enforcement_failed"
    for index, block in enumerate(message["content"]):
        last = index == len(message["content"]) - 1
        blank, deltas = _split(block, cut and last, fault == "bad_json")
        yield {"type": "content_block_start", "index": index, "content_block": block | blank}
        yield PING
        yield from ({"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas)
        if not (last and (interrupted or (rejected and block["type"] == "tool_use"))):
            yield {"type": "content_block_stop", "index": index}
    if fault == "overloaded":
        yield OVERLOADED
    elif not fault or fault == "bad_json":
        delta = {key: message[key] for key in ("stop_reason", "stop_sequence", "stop_details")}
        usage = {"output_tokens": message["usage"]["output_tokens"]}
        yield {"type": "message_delta", "delta": delta, "usage": usage}
        yield {"type": "message_stop"}


def whole(message, fault):
    """The status and body of an answer that is not streamed."""
    if fault == "overloaded":
        return 529, OVERLOADED
    content = message["content"]
    if message["stop_reason"] in CUT_REASONS and content and content[-1]["type"] == "tool_use":
        message = message | {"content": [*content[:-1], content[-1] | {"input": {}}]}
    data = json.dumps(message).encode()
    return 200, data[: len(data) // 2] if fault else data


def _split(block, cut, garbled):
    if block["type"] == "thinking":
        return {"signature": ""}, [{"type": "signature_delta", "signature": block["signature"]}]
    if block["type"] == "text":
        return {"text": ""}, [{"type": "text_delta", "text": part} for part in _thirds(block["text"])]
    text = '{"a": ]}' if garbled else json.dumps(block["input"], ensure_ascii=False)
    parts = ["", *_thirds(text[: len(text) // 2] if cut else text)]
    return {"input": {}}, [{"type": "input_json_delta", "partial_json": part} for part in parts]


def _thirds(text):
    size = len(text) // 3 + 1
    return [text[start : start + size] for start in range(0, len(text), size)]
