"""Makes one request through the Anthropic SDK. The SDK is slow to import, so only the client imports this module."""

import time
from collections.abc import Callable, Iterator
from functools import cache
from typing import Any

import anthropic
from anthropic.types import Message

from decisis.config import Config
from decisis.environment import Access
from decisis.llm.endpoints import open_endpoint
from decisis.llm.errors import Explainer
from decisis.llm.messages import Feedback, Reply, Request, ToolCall, ToolSpec
from decisis.models import Usage
from decisis.text.masking import Redactor

_BREAKPOINT = {"type": "ephemeral"}
_THINKING_TOKENS_A_SECOND = 80  # A guess on the high side.
_NOISE = ("title", "default", "pattern", "minimum", "exclusiveMinimum")
# What the SDK raises over a bad stream or a missing credential.
_FAULTS = (anthropic.AnthropicError, AssertionError, IndexError, RuntimeError, ValueError)


class Claude:
    def __init__(self, access: Access, config: Config, redact: Redactor) -> None:
        endpoint = open_endpoint(access, redact)
        self._client = endpoint.client
        self._model_id = endpoint.model_id
        self._faults: tuple[type[Exception], ...] = (*_FAULTS, *endpoint.faults)
        self._explain = Explainer(endpoint, redact)
        is_chosen = "strict_tools" in config.model_fields_set
        self._strict_tools = config.strict_tools if is_chosen else endpoint.takes_strict_tools

    async def reply(
        self, request: Request, on_start: Callable[[Usage], None], on_end: Callable[[Usage], None]
    ) -> Reply:
        meter, sent = _Meter(request.max_tokens), False
        try:
            async with self._client.messages.stream(**self._parameters(request)) as stream:
                sent = True
                async for event in stream:
                    if event.type == "message_start":
                        meter.reported = stream.current_message_snapshot.usage  # The SDK keeps it up to date.
                    elif event.type == "content_block_start" and event.index == 0:
                        on_start(meter.usage)
                    meter.count(event)
                return _reply(await stream.get_final_message())
        except anthropic.APIError as error:
            raise self._explain.answer(error, self._model_id(request.model), request.effort is not None) from error
        except self._faults as error:
            raise (self._explain.broken_stream() if sent else self._explain.unsent(error)) from error
        finally:
            on_end(meter.usage)

    async def close(self) -> None:
        await self._client.close()

    def _parameters(self, request: Request) -> dict[str, Any]:
        *stable, last = request.system
        opening = [_text(request.material, cache_control=_BREAKPOINT), _text(request.task)]
        *earlier, latest = [{"role": "user", "content": opening}, *map(_message, request.turns)]
        # The clouds refuse the top-level `cache_control` that would follow the conversation's end by itself.
        *blocks, end = latest["content"]
        return {
            "model": self._model_id(request.model),
            "max_tokens": request.max_tokens,
            **({"output_config": {"effort": request.effort}} if request.effort else {}),
            "tools": [_tool(tool, tool.strict and self._strict_tools) for tool in request.tools],
            "system": [*map(_text, stable), _text(last, cache_control=_BREAKPOINT)],
            "messages": [*earlier, {**latest, "content": [*blocks, {**end, "cache_control": _BREAKPOINT}]}],
        }


class _Meter:
    """The API counts a reply's output only at its end. If the stream breaks before that, what came is estimated."""

    def __init__(self, max_tokens: int) -> None:
        self.reported: anthropic.types.Usage | None = None
        self._max_tokens = max_tokens
        self._has_ended = False
        self._streamed_bytes = 0
        self._thinking_since: float | None = None  # Thinking is billed, but nothing of it is sent until it ends.

    def count(self, event: Any) -> None:
        if event.type == "content_block_delta":
            texts = (value for name, value in event.delta if name != "type" and isinstance(value, str))
            self._streamed_bytes += sum(len(text.encode(errors="replace")) for text in texts)
        elif event.type in ("content_block_start", "content_block_stop"):
            is_thinking = event.type == "content_block_start" and event.content_block.type == "thinking"
            self._thinking_since = time.monotonic() if is_thinking else None
        self._has_ended |= event.type == "message_delta"

    @property
    def usage(self) -> Usage:
        if self.reported is None:
            return Usage(requests=1)
        thought = (time.monotonic() - self._thinking_since) * _THINKING_TOKENS_A_SECOND if self._thinking_since else 0
        estimate = 0 if self._has_ended else min(self._streamed_bytes // 3 + int(thought), self._max_tokens)
        return Usage(
            requests=1,
            input_tokens=self.reported.input_tokens,
            cache_read_tokens=self.reported.cache_read_input_tokens or 0,
            cache_write_tokens=self.reported.cache_creation_input_tokens or 0,
            output_tokens=max(self.reported.output_tokens, estimate),
        )


def _text(text: str, **extra: object) -> dict[str, object]:
    return {"type": "text", "text": text.encode(errors="replace").decode(), **extra}


@cache
def _tool(tool: ToolSpec, strict: bool) -> dict[str, object]:
    # A model may skip optional fields, so a strict schema requires those that have defaults too.
    schema = tool.input.model_json_schema(mode="serialization" if tool.strict else "validation")
    spec = {"name": tool.name, "description": tool.description}
    return spec | {"input_schema": anthropic.transform_schema(_bare(schema))} | ({"strict": True} if strict else {})


def _bare(schema: Any) -> Any:
    """Without pydantic's titles, defaults and bounds, which cost tokens and tell the model nothing."""
    if not isinstance(schema, dict):
        return schema
    noise = {key for key in _NOISE if not isinstance(schema.get(key), dict)}
    return {key: _bare(value) for key, value in schema.items() if key not in noise}


def _message(turn: Reply | Feedback) -> Any:
    return turn.verbatim if isinstance(turn, Reply) else {"role": "user", "content": list(_blocks(turn))}


def _blocks(feedback: Feedback) -> Iterator[dict[str, object]]:
    for result in feedback.results:
        yield {
            "type": "tool_result",
            "tool_use_id": result.call_id,
            "content": result.text,
            "is_error": result.is_error,
        }
    if feedback.note:
        yield _text(feedback.note)


def _reply(message: Message) -> Reply:
    if message.stop_reason is None:
        raise ValueError("The stream ended early.")
    texts = [block.text for block in message.content if block.type == "text"]
    return Reply(
        stop_reason=message.stop_reason,
        calls=tuple(ToolCall(b.id, b.name, b.input) for b in message.content if b.type == "tool_use"),
        text=texts[-1].strip() if texts else "",
        refusal=message.stop_details.category if message.stop_details else None,
        verbatim=message.to_param(),
    )
