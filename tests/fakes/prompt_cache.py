"""The prompt cache, as far as it shows in `usage`."""

import hashlib
import json
from dataclasses import dataclass

from tests.fakes.anthropic_shape import DEFAULT_EFFORT, blocks_of, unmarked

CHARS_PER_TOKEN = 4
MINIMUM_TOKENS = 512
LOOK_BACK = 20
LIFETIME_S = {"5m": 300, "1h": 3600}


@dataclass
class Prefix:
    """The request up to and including one block."""

    key: str
    tokens: int
    position: int
    ttl: str | None


class PromptCache:
    def __init__(self):
        self._entries = {}  # key: (last use, lifetime)

    def look_up(self, body, now):
        """The request's input usage, and the prefixes to `store` once its response has begun."""
        prefixes = _prefixes(body)
        marks = [p for p in prefixes if p.ttl and p.tokens >= MINIMUM_TOKENS]
        in_reach = [
            p for p in prefixes if any(p.tokens <= m.tokens and m.position - p.position < LOOK_BACK for m in marks)
        ]
        hit = next((p for p in reversed(in_reach) if sum(self._entries.get(p.key, (0, 0))) > now), None)
        if hit:
            self._entries[hit.key] = (now, self._entries[hit.key][1])
        read = hit.tokens if hit else 0
        hour = max([read, *(m.tokens for m in marks if m.ttl == "1h")])
        cached = max([read, *(m.tokens for m in marks)])
        usage = {
            "input_tokens": prefixes[-1].tokens - cached,
            "cache_read_input_tokens": read,
            "cache_creation_input_tokens": cached - read,
            "cache_creation": {
                "ephemeral_5m_input_tokens": cached - hour,
                "ephemeral_1h_input_tokens": hour - read,
            },
        }
        return usage, marks

    def store(self, marks, started):
        self._entries.update({mark.key: (started, LIFETIME_S[mark.ttl]) for mark in marks})


def tokens_in(blocks):
    return -(-sum(map(_chars, blocks)) // CHARS_PER_TOKEN)


def prompt_tokens(body):
    return _prefixes(body)[-1].tokens


def _chars(block):
    match block.get("type"):
        case "text" | "thinking" as kind:
            return len(block[kind])
        case "tool_result":
            return len(block["tool_use_id"]) + sum(map(_chars, blocks_of(block.get("content", ""))))
    return len(json.dumps(unmarked(block), ensure_ascii=False))


def _sections(body):
    """Runs of blocks, each with the settings that invalidate it and everything after it."""
    config = body.get("output_config", {})
    yield [body["model"], config.get("effort") or DEFAULT_EFFORT.get(body["model"], "high")], body.get("tools", [])
    yield [config.get("format"), body.get("speed")], blocks_of(body.get("system") or [])
    settings = [body.get("tool_choice", {"type": "auto"}), body.get("thinking", {"type": "adaptive"})]
    for message in body["messages"]:
        yield [*settings, message["role"]], blocks_of(message["content"])


def _prefixes(body):
    digest, prefixes, chars, position, last = hashlib.sha256(), [], 0, 0, None
    for settings, blocks in _sections(body):
        digest.update(json.dumps(settings).encode())
        for block in blocks:
            # Key order matters inside a schema or a tool input, which the model reads as text.
            digest.update(json.dumps(sorted(unmarked(block).items())).encode())
            chars += _chars(block)
            kind = block.get("type")
            position += not (kind == last and kind in ("tool_use", "tool_result"))
            last = kind
            tokens = -(-chars // CHARS_PER_TOKEN)
            prefixes.append(Prefix(digest.hexdigest(), tokens, position, _ttl(block)))
    prefixes[-1].ttl = prefixes[-1].ttl or _ttl(body)
    return prefixes


def _ttl(holder):
    return holder["cache_control"].get("ttl", "5m") if holder.get("cache_control") else None
