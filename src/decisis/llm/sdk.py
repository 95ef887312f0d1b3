"""The Model, on the Anthropic SDK. The SDK is slow to import, so import this module only to use it."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from typing import Any

import anthropic
from anthropic.types import Message

from decisis.llm.endpoints import Endpoint
from decisis.llm.errors import Explainer
from decisis.llm.messages import Feedback, Listener, Reply, Request, ToolCall, ToolSpec
from decisis.models import Usage
from decisis.text.masking import Redactor

_BREAKPOINT = {"type": "ephemeral"}
_NOISE = ("title", "default", "pattern", "minimum", "exclusiveMinimum")
# What the SDK raises over a bad stream or a missing credential.
_FAULTS = (anthropic.AnthropicError, AssertionError, IndexError, RuntimeError, ValueError)


class Claude:
    def __init__(self, endpoint: Endpoint, redact: Redactor, *, strict_tools: bool) -> None:
        self._client = endpoint.client
        self._model_id = endpoint.model_id
        self._faults: tuple[type[Exception], ...] = (*_FAULTS, *endpoint.faults)
        self._explain = Explainer(endpoint, redact)
        self._strict_tools = strict_tools

    async def reply(self, request: Request, listener: Listener) -> Reply:
        usage, sent = None, False
        try:
            async with self._client.messages.stream(**self._parameters(request)) as stream:
                sent = True
                async for event in stream:
                    if event.type == "message_start":
                        usage = stream.current_message_snapshot.usage  # The SDK keeps it up to date.
                    elif event.type == "content_block_start" and event.index == 0:
                        listener.began(_usage(usage))
                return _reply(await stream.get_final_message())
        except anthropic.APIError as error:
            raise self._explain.answer(error, self._model_id(request.model)) from error
        except self._faults as error:
            raise (self._explain.broken_stream() if sent else self._explain.unsent(error)) from error
        finally:
            listener.billed(_usage(usage))

    async def probe(self, model: str) -> None:
        """Checks the credentials and the model name. Without a Models API, that costs one token of output."""
        model = self._model_id(model)
        try:
            if isinstance(self._client, anthropic.AsyncAnthropic):
                with suppress(anthropic.NotFoundError):
                    await self._client.models.retrieve(model, timeout=15)
                    return
            await self._client.messages.create(
                model=model, max_tokens=1, messages=[{"role": "user", "content": "Hello"}], timeout=30
            )
        except anthropic.APIError as error:
            raise self._explain.answer(error, model) from error
        except self._faults as error:
            raise self._explain.unsent(error) from error

    async def close(self) -> None:
        await self._client.close()

    def _parameters(self, request: Request) -> dict[str, Any]:
        prefix = request.prefix
        *stable, last = prefix.system
        opening = [_text(prefix.change, cache_control=_BREAKPOINT), _text(request.task)]
        *earlier, latest = [{"role": "user", "content": opening}, *map(_message, request.turns)]
        # The clouds refuse the top-level `cache_control` that would follow the conversation's end by itself.
        *blocks, end = latest["content"]
        return {
            "model": self._model_id(request.model),
            "max_tokens": request.max_tokens,
            "output_config": {"effort": request.effort},
            "tools": [_tool(tool, tool.strict and self._strict_tools) for tool in prefix.tools],
            "system": [*map(_text, stable), _text(last, cache_control=_BREAKPOINT)],
            "messages": [*earlier, {**latest, "content": [*blocks, {**end, "cache_control": _BREAKPOINT}]}],
        }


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


def _usage(usage: anthropic.types.Usage | None) -> Usage:
    if usage is None:
        return Usage(requests=1)
    return Usage(
        requests=1,
        input_tokens=usage.input_tokens,
        cache_read_tokens=usage.cache_read_input_tokens or 0,
        cache_write_tokens=usage.cache_creation_input_tokens or 0,
        output_tokens=usage.output_tokens,
    )
