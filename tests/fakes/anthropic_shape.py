"""The fields that a Messages request may have, and their types."""

import re

from tests.fakes.anthropic_steps import require

DEFAULT_EFFORT = {
    "claude-sonnet-5-6": "medium",
    "claude-opus-5-6": "medium",
    "claude-fable-5-2": "high",
    "claude-haiku-5-5": "medium",
}
_ALL_EFFORTS = {"low", "medium", "high", "xhigh", "max"}
# By model, the efforts that it takes.
EFFORTS = {
    **dict.fromkeys(("claude-sonnet-5-6", "claude-sonnet-5-5", "claude-sonnet-5", "claude-haiku-5-5"), _ALL_EFFORTS),
    **dict.fromkeys(("claude-opus-5-6", "claude-opus-4-8", "claude-fable-5-2", "claude-fable-5"), _ALL_EFFORTS),
    "claude-opus-4-6": {"low", "medium", "high", "max"},
    "claude-haiku-4-5": set(),
    "claude-3-haiku-20240307": set(),
}
MAX_OUTPUT = 128_000
BETAS = {"context_management": {"context-management-2025-06-27", "compact-2026-01-12"}}

# A spec is a type, a set or range of values, a pattern, [item spec], {field: spec} ("?" marks it optional),
# a tuple of alternatives that differ in JSON type, or a Tagged choice made by the field "type".


class Tagged(dict):
    pass


NULL = type(None)
MARK = {"cache_control?": ({"type": {"ephemeral"}, "ttl?": {"5m", "1h"}}, NULL)}
TEXT = {"text": str, "citations?": (list, NULL)}
MEDIA = {
    "image": {"source": dict},
    "document": {"source": dict, "title?": (str, NULL), "context?": (str, NULL), "citations?": (dict, NULL)},
}
RESULT = {
    "tool_use_id": str,
    "content?": (str, [Tagged(text=TEXT, **MEDIA)]),
    "is_error?": bool,
    "status?": {"running", "completed", "failed"},
}
BLOCK = Tagged(
    text=TEXT | MARK,
    image=MEDIA["image"] | MARK,
    document=MEDIA["document"] | MARK,
    thinking={"thinking": str, "signature": str},
    tool_use={"id": str, "name": str, "input": dict, "caller?": dict} | MARK,
    tool_result=RESULT | MARK,
)
TOOL = {
    "name": re.compile(r"[a-zA-Z0-9_-]{1,64}"),
    "input_schema": dict,
    "description?": str,
    "strict?": bool,
    "type?": {"custom"},
    "input_examples?": [dict],
    "eager_input_streaming?": (bool, NULL),
} | MARK
REQUEST = {
    "model": str,
    "max_tokens": range(MAX_OUTPUT + 1),
    "messages": [{"role": {"user", "assistant", "system"}, "content": (str, [BLOCK])}],
    "system?": (str, [Tagged(text=TEXT | MARK)]),
    "tools?": [TOOL],
    "tool_choice?": Tagged(auto={"disable_parallel_tool_use?": bool}, none={}),
    "thinking?": Tagged(adaptive={"display?": {"summarized", "omitted", None}}),
    "output_config?": {
        "effort?": {"low", "medium", "high", "xhigh", "max", None},
        "format?": ({"type": {"json_schema"}, "schema": dict}, NULL),
    },
    "stream?": bool,
    "stop_sequences?": [str],
    "metadata?": {"user_id?": (str, NULL)},
    "diagnostics?": ({"previous_message_id?": (str, NULL)}, NULL),
    "inference_geo?": (str, NULL),
    "service_tier?": {"auto", "standard_only"},
    "speed?": {"standard", "fast", None},
} | MARK


def check_shape(body, beta_header):
    sent = {beta.strip() for beta in beta_header.split(",")}
    _match(body, REQUEST | {f"{name}?": dict for name, betas in BETAS.items() if betas & sent}, "body")


def blocks_of(content):
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def unmarked(block):
    return {key: value for key, value in block.items() if key != "cache_control"}


def _json_type(spec):
    return {Tagged: dict, range: int, re.Pattern: str, type: spec}.get(type(spec), type(spec))


def _match(value, spec, where):
    if isinstance(spec, set):
        require(value in list(spec), f"{where}: must be one of {sorted(filter(None, spec))}")
        return
    options = spec if isinstance(spec, tuple) else (spec,)
    spec = next((option for option in options if _json_type(option) is type(value)), None)
    require(spec is not None, f"{where}: cannot be of type {type(value).__name__}")
    if isinstance(spec, Tagged):
        _match(value.get("type"), set(spec), f"{where}.type")
        spec = {"type": str} | spec[value["type"]]
    if isinstance(spec, dict):
        _match_fields(value, spec, where)
    elif isinstance(spec, list):
        for index, item in enumerate(value):
            _match(item, spec[0], f"{where}.{index}")
    elif isinstance(spec, range):
        require(value in spec, f"{where}: must be from {spec[0]} to {spec[-1]}")
    elif isinstance(spec, re.Pattern):
        require(spec.fullmatch(value), f"{where}: must match {spec.pattern}")


def _match_fields(value, spec, where):
    for name in spec:
        require(name.endswith("?") or name in value, f"{where}.{name}: field required")
    known = {name.rstrip("?"): field for name, field in spec.items()}
    for name, item in value.items():
        require(name in known, f"{where}.{name}: extra inputs are not permitted")
        _match(item, known[name], f"{where}.{name}")
