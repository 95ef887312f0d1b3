"""The Model, on the Anthropic SDK. The SDK is slow to import, so import this module only to use it."""

from collections.abc import Iterator
from functools import cache
from typing import Any

import anthropic
from anthropic.types import Message

from decisis.domain.model import (
    Feedback,
    Listener,
    ModelError,
    PromptTooLongError,
    Reply,
    Request,
    ToolCall,
    ToolSpec,
    TransientModelError,
)
from decisis.domain.usage import Usage

_BREAKPOINT = {"type": "ephemeral"}
_PASSING_TYPES = ("overloaded_error", "api_error", "timeout_error", "rate_limit_error")
_NOISE = ("title", "default", "pattern", "minimum", "exclusiveMinimum")
_SPENT_CODES = ("enforced_spend_limit_reached", "contract_spend_limit_reached")
_SPENT_WORDS = ("credit balance is too low", "You have reached your specified")


class Claude:
    def __init__(self, api_key: str, base_url: str, *, strict_tools: bool = True) -> None:
        # The caller retries whole turns; the SDK's own retries would multiply those.
        self._client = anthropic.AsyncAnthropic(api_key=api_key, base_url=base_url, max_retries=0)
        self._strict_tools = strict_tools

    async def reply(self, request: Request, listener: Listener) -> Reply:
        usage = None
        try:
            async with self._client.messages.stream(**self._parameters(request)) as stream:
                async for event in stream:
                    if event.type == "message_start":
                        usage = stream.current_message_snapshot.usage  # The SDK keeps it up to date.
                    elif event.type == "content_block_start":
                        listener.began()
                return _reply(await stream.get_final_message())
        except anthropic.APIError as error:
            raise self._explain(error, request.model) from error
        except (AssertionError, IndexError, RuntimeError, ValueError) as error:  # The SDK's stream faults.
            raise _broken_stream() from error
        finally:
            listener.billed(_usage(usage))

    async def probe(self, model: str) -> None:
        """Checks the key and the model name, free of charge."""
        try:
            await self._client.models.retrieve(model, timeout=15)
        except anthropic.APIError as error:
            raise self._explain(error, model) from error

    async def close(self) -> None:
        await self._client.close()

    def _parameters(self, request: Request) -> dict[str, Any]:
        prefix = request.prefix
        *stable, last = prefix.system
        opening = [_text(prefix.change, cache_control=_BREAKPOINT), _text(request.task)]
        return {
            "model": request.model,
            "max_tokens": request.max_tokens,
            "output_config": {"effort": request.effort},
            "tools": [_tool(tool, tool.strict and self._strict_tools) for tool in prefix.tools],
            "system": [*map(_text, stable), _text(last, cache_control=_BREAKPOINT)],
            "messages": [{"role": "user", "content": opening}, *map(_message, request.turns)],
            "cache_control": _BREAKPOINT,  # Follows the end of the growing conversation.
        }

    def _explain(self, error: anthropic.APIError, model: str) -> ModelError:
        if not isinstance(error, anthropic.APIStatusError):
            return TransientModelError(
                f"The Anthropic API at {self._client.base_url.host} could not be reached, or broke off. "
                "Check the network and ANTHROPIC_BASE_URL, then run again."
            )
        status, detail = error.status_code, (error.api_message or "no details")[:300].rstrip(".")
        if status == 402 or error.error_code in _SPENT_CODES or any(w in detail for w in _SPENT_WORDS):
            return ModelError(
                f"The Anthropic account's credit or spend limit is used up ({detail}). "
                "Add credit or raise the limit in the Claude Console."
            )
        if status == 413 or "prompt is too long" in detail:
            return PromptTooLongError()
        if status in (408, 409, 429) or status >= 500 or error.type in _PASSING_TYPES:
            wait = error.response.headers.get("retry-after", "")
            cause = "rate limiting this key" if status == 429 else "overloaded or failing"
            return TransientModelError(
                f"The Anthropic API is {cause} ({detail}). Run again in a few minutes.",
                float(wait) if wait.replace(".", "", 1).isdecimal() else None,
            )
        cause, remedy = {
            401: ("rejected the API key", "Check ANTHROPIC_API_KEY, or the Action's `anthropic-api-key`."),
            403: ("denied permission", f"Use a key whose workspace may call {model}."),
            404: (
                f"does not know the model {model}",
                "Check `model`, and that ANTHROPIC_BASE_URL lacks /v1.",
            ),
        }.get(
            status,
            ("refused the request", "Check `model` and `effort`; a gateway may need `strict_tools: false`."),
        )
        return ModelError(f"The Anthropic API {cause} ({status}: {detail}). {remedy}")


def _broken_stream() -> TransientModelError:
    return TransientModelError(
        "The model's answer arrived cut off or malformed. Check ANTHROPIC_BASE_URL if it is set, and run again."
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


def _message(turn: Reply | Feedback) -> object:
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
        raise _broken_stream()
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
