"""Makes one request through the Anthropic SDK, and turns the SDK's errors into typed ones that name a remedy.

The SDK is slow to import, so the client imports this module only when it makes its first request.
"""

import time
from collections.abc import Callable, Iterator
from functools import cache
from typing import Any

import anthropic
from anthropic.types import Message

from decisis.config import Config
from decisis.environment import Access
from decisis.llm.endpoints import Endpoint, open_endpoint
from decisis.llm.messages import (
    AccessError,
    BusyError,
    EffortError,
    Feedback,
    ModelError,
    PromptTooLongError,
    Reply,
    Request,
    ToolCall,
    ToolSpec,
    TransientModelError,
)
from decisis.models import Usage
from decisis.text.masking import Redactor

_BREAKPOINT = {"type": "ephemeral"}
_THINKING_TOKENS_A_SECOND = 80  # A guess on the high side.
_SCHEMA_NOISE = ("title", "default", "pattern", "minimum", "exclusiveMinimum")
# The SDK raises these for a bad stream or a missing credential.
_FAULTS = (anthropic.AnthropicError, AssertionError, IndexError, RuntimeError, ValueError)

# An error inside a stream has the status 200, so only its type identifies it. The types in camel case are Bedrock's.
_BUSY_STATUSES = (429, 529)
_BUSY_TYPES = ("overloaded_error", "rate_limit_error", "throttlingException")
_TEMPORARY_TYPES = (
    *_BUSY_TYPES,
    *("api_error", "timeout_error", "internalServerException", "serviceUnavailableException"),
    *("modelStreamErrorException", "modelTimeoutException"),
)
_SPENT_CODES = ("enforced_spend_limit_reached", "contract_spend_limit_reached")
_SPENT_WORDS = ("credit balance is too low", "You have reached your specified")
_TOO_LONG_WORDS = ("prompt is too long", "input is too long")


class Claude:
    def __init__(self, access: Access, config: Config, redact: Redactor) -> None:
        endpoint = open_endpoint(access, redact)
        self._client = endpoint.client
        self._model_id = endpoint.model_id
        self._faults: tuple[type[Exception], ...] = (*_FAULTS, *endpoint.faults)
        self._errors = _ErrorTranslator(endpoint, redact)
        is_chosen = "strict_tools" in config.model_fields_set
        self._strict_tools = config.strict_tools if is_chosen else endpoint.takes_strict_tools

    async def reply(
        self, request: Request, on_start: Callable[[Usage], None], on_end: Callable[[Usage], None]
    ) -> Reply:
        meter, sent = _UsageMeter(request.max_tokens), False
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
            raise self._errors.api_error(error, self._model_id(request.model), request.effort is not None) from error
        except self._faults as error:
            raise (self._errors.broken_stream() if sent else self._errors.unsent(error)) from error
        finally:
            on_end(meter.usage)

    async def close(self) -> None:
        await self._client.close()

    def _parameters(self, request: Request) -> dict[str, Any]:
        *stable, last = request.system
        opening = [_text(request.material, cache_control=_BREAKPOINT), _text(request.task)]
        *earlier, latest = [{"role": "user", "content": opening}, *map(_message, request.turns)]
        # The last block gets an explicit cache breakpoint, because Bedrock and Vertex refuse the automatic one.
        *blocks, end = latest["content"]
        return {
            "model": self._model_id(request.model),
            "max_tokens": request.max_tokens,
            **({"output_config": {"effort": request.effort}} if request.effort else {}),
            "tools": [_tool(tool, tool.strict and self._strict_tools) for tool in request.tools],
            "system": [*map(_text, stable), _text(last, cache_control=_BREAKPOINT)],
            "messages": [*earlier, {**latest, "content": [*blocks, {**end, "cache_control": _BREAKPOINT}]}],
        }


class _UsageMeter:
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


class _ErrorTranslator:
    """Turns the SDK's errors into ModelErrors. No other code looks at the wording of the API's errors."""

    def __init__(self, endpoint: Endpoint, redact: Redactor) -> None:
        self._endpoint = endpoint
        self._redact = redact
        self._first_rejected_token: str | None = None

    def api_error(self, error: anthropic.APIError, model: str, sent_effort: bool) -> ModelError:
        endpoint = self._endpoint
        if not isinstance(error, anthropic.APIStatusError):
            return TransientModelError(
                f"{endpoint.name} at {error.request.url.host} could not be reached, or broke off. "
                f"Check the network and {endpoint.url_variable}, then run again."
            )
        # These tokens may have been issued during the run, and the error may quote them, so they must be masked.
        token = self._redact.remember(error.request.headers.get("authorization", "").removeprefix("Bearer "))
        self._redact.remember(error.request.headers.get("x-amz-security-token", ""))
        status, detail = error.status_code, self._brief(_stated_cause(error.body))
        if status == 402 or error.error_code in _SPENT_CODES or any(w in detail for w in _SPENT_WORDS):
            return AccessError(
                f"The Anthropic account's credit or spend limit is used up ({detail}). "
                "Add credit or raise the limit in the Claude Console."
            )
        if status == 413 or any(words in detail.lower() for words in _TOO_LONG_WORDS):
            return PromptTooLongError()
        if _is_temporary(status) or error.type in _TEMPORARY_TYPES:
            wait = error.response.headers.get("retry-after", "")
            cause = "rate limiting this key" if status == 429 else "overloaded or failing"
            is_busy = status in _BUSY_STATUSES or error.type in _BUSY_TYPES
            return (BusyError if is_busy else TransientModelError)(
                f"{endpoint.name} is {cause} ({detail}). Run again in a few minutes.",
                float(wait) if wait.replace(".", "", 1).isdecimal() else None,
            )
        cause = {
            401: f"rejected {endpoint.credential}",
            403: f"denied permission for {model}",
            404: f"does not know the model {model}",
        }.get(status, "refused the request")
        message = (
            f"{endpoint.name} {cause} ({status}: {detail}). {endpoint.remedies.get(status, endpoint.remedies[400])}"
        )
        if status == 401 and endpoint.renews:  # A token can be revoked early, so a new one gets one try.
            self._first_rejected_token = self._first_rejected_token or token
            if token == self._first_rejected_token:
                return TransientModelError(message, 0)
        if status == 400 and sent_effort and "effort" in detail.lower():
            return EffortError(message, 0)
        return AccessError(message) if status in (401, 403, 404) else ModelError(message)

    def unsent(self, error: Exception) -> ModelError:
        """Explains a request that was never sent, usually because a credential is missing."""
        message = f"{self._endpoint.name} could not be called ({self._brief(str(error))})."
        if isinstance(error, anthropic.WorkloadIdentityError) and _is_temporary(error.status_code or 0):
            return TransientModelError(f"{message} Run again in a few minutes.")
        return AccessError(f"{message} {self._endpoint.remedies[401]}")

    def broken_stream(self) -> ModelError:
        return TransientModelError(
            "The model's answer arrived cut off or malformed. "
            f"Check {self._endpoint.url_variable} if it is set, and run again."
        )

    def _brief(self, text: str) -> str:
        """Masks before it cuts, because the rest of a cut secret would not be recognised."""
        return " ".join(self._redact(text).split())[:300].rstrip(".")


def _text(text: str, **extra: object) -> dict[str, object]:
    return {"type": "text", "text": text.encode(errors="replace").decode(), **extra}


@cache
def _tool(tool: ToolSpec, strict: bool) -> dict[str, object]:
    # A model may skip optional fields, so a strict schema requires those that have defaults too.
    schema = tool.input.model_json_schema(mode="serialization" if tool.strict else "validation")
    spec = {"name": tool.name, "description": tool.description}
    return (
        spec
        | {"input_schema": anthropic.transform_schema(_without_noise(schema))}
        | ({"strict": True} if strict else {})
    )


def _without_noise(schema: Any) -> Any:
    """Removes pydantic's titles, defaults and bounds, which cost tokens and tell the model nothing."""
    if not isinstance(schema, dict):
        return schema
    noise = {key for key in _SCHEMA_NOISE if not isinstance(schema.get(key), dict)}
    return {key: _without_noise(value) for key, value in schema.items() if key not in noise}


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


def _is_temporary(status: int) -> bool:
    return status in (408, 409, 424, 429) or status >= 500


def _stated_cause(body: object) -> str:
    """Anthropic nests the message under `error`, Bedrock does not, and Vertex may wrap it all in a list."""
    match body:
        case [inner] | {"error": dict(inner)}:
            return _stated_cause(inner)
        case {"message": str(message)} | {"Message": str(message)} | {"error": str(message)}:
            return message
    return "no details"
