"""Remembers each turn the fake gave, so that history can be held to being append-only."""

import hashlib
import json
from dataclasses import dataclass
from itertools import count

from tests.fakes.anthropic_shape import blocks_of, unmarked
from tests.fakes.anthropic_steps import require

KEPT_REASONS = ("tool_use", "end_turn", "pause_turn")


@dataclass(frozen=True)
class Turn:
    model: str
    prefix: str
    previous: str | None  # The last signature in the request that this turn answered.
    signature: str | None
    discarded: bool


class History:
    def __init__(self):
        self._turns = {}  # By signature and by tool_use id.
        self._serial = count(1)

    def issue(self, body, step, thinking):
        """The step's content, with ids and a signed thinking block."""
        content = [
            {**block, "id": f"toolu_{next(self._serial):06}"} if block["type"] == "tool_use" else block
            for block in step.blocks
        ]
        prefix = _prefixes(body)[-1]
        signature = f"sig_{next(self._serial)}_{prefix[:24]}" if thinking and step.thinks else None
        if signature:
            content.insert(0, {"type": "thinking", "thinking": "", "signature": signature})
        earlier = [b.get("signature") for m in body["messages"] for b in blocks_of(m["content"])]
        previous = next(filter(None, reversed(earlier)), None)
        discarded = bool(step.fault) or step.reason not in KEPT_REASONS
        turn = Turn(body["model"], prefix, previous, signature, discarded)
        self._turns.update({_key(block): turn for block in content if _key(block)})
        return content

    def check(self, body):
        previous, latest = None, []
        for message, prefix in zip(body["messages"], _prefixes(body), strict=False):
            if message["role"] != "assistant":
                continue
            latest = blocks_of(message["content"])
            for index, block in enumerate(latest):
                turn = self._turns.get(_key(block))
                require(not (turn and turn.discarded), "a turn that had to be discarded was replayed")
                if block["type"] != "thinking":
                    continue
                require(turn, "invalid signature in a thinking block")
                require(index == 0 and not block["thinking"], "a thinking block was altered or moved")
                if turn.model == body["model"]:  # Another model's blocks are dropped unread.
                    require(turn.prefix == prefix, "what precedes a thinking block has changed")
                    require(previous in (None, turn.previous), "there is a gap among the thinking blocks")
                previous = turn.signature
        for turn in filter(None, (self._turns.get(_key(block)) for block in latest)):
            kept = turn.signature == latest[0].get("signature") or turn.model != body["model"]
            require(kept, "the latest assistant turn lacks its thinking block")


def _key(block):
    return block.get("signature") or block.get("id")


def _prefixes(body):
    """A digest of what precedes each message and, last, the reply. Thinking and marks do not count."""
    digest = hashlib.sha256()

    def add(role, blocks):
        for block in blocks:
            if block.get("type") != "thinking":
                digest.update(json.dumps([role, unmarked(block)], sort_keys=True).encode())
        return digest.hexdigest()

    add("tools", body.get("tools", []))
    first = add("prompt", blocks_of(body.get("system") or []))
    return [first, *(add(message["role"], blocks_of(message["content"])) for message in body["messages"])]
