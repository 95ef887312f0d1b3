"""What the Messages API refuses in a well-shaped request, whatever it has answered before."""

from itertools import groupby

from tests.fakes.anthropic_shape import blocks_of
from tests.fakes.anthropic_steps import require

ALLOWED_BLOCKS = {
    "user": {"text", "image", "document", "tool_result"},
    "assistant": {"text", "thinking", "tool_use"},
    "system": {"text"},
}


def check_rules(body):
    messages = [(message["role"], blocks_of(message["content"])) for message in body["messages"]]
    require(0 < len(messages) <= 100_000, "messages: must hold from 1 to 100000 messages")
    system = blocks_of(body.get("system") or [])
    for block in system:
        _check_text(block)
    for role, blocks in messages:
        _check_message(role, blocks)
    _check_order([role for role, _ in groupby(role for role, _ in messages)])
    _check_pairing(messages)
    _check_tools(body.get("tools", []))
    _check_marks(body, [*body.get("tools", []), *system, *(b for _, blocks in messages for b in blocks)])
    if body["max_tokens"] == 0:
        shaped = body.get("output_config", {}).get("format")
        require(not body.get("stream") and not shaped, "max_tokens: 0 rules out stream and format")


def _check_text(block):
    require(block["text"].strip(), "text blocks must contain non-whitespace text")


def _check_message(role, blocks):
    require(blocks, f"{role} messages must have non-empty content")
    require(blocks[-1]["type"] != "thinking", "a message cannot end in a thinking block")
    for block in blocks:
        require(block["type"] in ALLOWED_BLOCKS[role], f"{block['type']} is not allowed in {role} messages")
        if block["type"] == "text":
            _check_text(block)
            require(role == "assistant" or not block.get("citations"), "user text cannot have citations")
        elif block["type"] == "tool_result":
            _check_result(block)


def _check_result(block):
    require(not ("status" in block and "is_error" in block), "tool_result: status excludes is_error")
    content = block.get("content") or []
    if block.get("is_error"):
        only_text = all(part["type"] == "text" for part in blocks_of(content))
        require(content and only_text, "tool_result: is_error needs text content")
    for part in content if isinstance(content, list) else ():
        if part["type"] == "text":
            _check_text(part)


def _check_order(roles):
    require(roles[-1] != "assistant", "prefill is not supported: the last message cannot be the assistant's")
    for before, role, after in zip([None, *roles], roles, [*roles[1:], "assistant"], strict=False):
        placed = (before, after) == ("user", "assistant")
        require(role != "system" or placed, "a system message must follow a user turn and end it")


def _check_pairing(messages):
    seen, waiting = set(), set()
    for role, blocks in messages:
        answers = [block["tool_use_id"] for block in blocks if block["type"] == "tool_result"]
        require(len(answers) == len(set(answers)), "a tool_use was answered twice")
        require(set(answers) <= waiting, f"unexpected tool_use_id: {sorted(set(answers) - waiting)}")
        leading = all(block["type"] == "tool_result" for block in blocks[: len(answers)])
        require(leading, "tool_result blocks must come first in their message")
        if role != "assistant":
            missing, waiting = sorted(waiting - set(answers)), set()
            require(not missing, f"tool_use without a tool_result in the next message: {missing}")
        for id in (block["id"] for block in blocks if block["type"] == "tool_use"):
            require(id not in seen, f"tool_use ids must be unique: {id}")
            seen.add(id)
            waiting.add(id)


def _check_tools(tools):
    require(len({tool["name"] for tool in tools}) == len(tools), "tools: names must be unique")
    for tool in tools:
        schema = tool["input_schema"]
        require(schema.get("type") == "object", f"{tool['name']}: input_schema must be of type object")
        require(not schema.keys() & {"anyOf", "allOf", "oneOf"}, f"{tool['name']}: a union at the root")


def _check_marks(body, blocks):
    marks = [block["cache_control"] for block in blocks if block.get("cache_control")]
    top, last = body.get("cache_control"), blocks[-1].get("cache_control")
    ttls = [mark.get("ttl", "5m") for mark in [*marks, top] if mark]
    require(len(ttls) <= 4, f"at most 4 cache_control marks are allowed, found {len(ttls)}")
    require(not (top and last) or ttls[-1] == ttls[-2], "the top-level ttl differs from the last block's")
    require(ttls == sorted(ttls), "a 1h cache_control mark cannot follow a 5m one")
