"""One turn of a conversation with a language model."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Protocol

from pydantic import BaseModel

from decisis.config import Effort
from decisis.errors import DecisisError
from decisis.models import Usage


@dataclass(frozen=True, slots=True)
class ToolSpec:
    name: str
    description: str
    input: type[BaseModel]
    strict: bool = False


@dataclass(frozen=True, slots=True)
class ToolCall:
    id: str
    name: str
    input: Mapping[str, Any]


@dataclass(frozen=True, slots=True)
class ToolResult:
    call_id: str
    text: str
    is_error: bool = False


@dataclass(frozen=True, slots=True)
class Reply:
    stop_reason: str
    calls: tuple[ToolCall, ...]
    text: str
    refusal: str | None
    verbatim: object  # The adapter's own copy, which must go back unchanged.


@dataclass(frozen=True, slots=True)
class Feedback:
    """What is sent back after a reply."""

    results: tuple[ToolResult, ...] = ()
    note: str = ""


@dataclass(frozen=True, slots=True)
class Prefix:
    """What all roles of a run share, from stable to volatile. It is paid for once, then read from the cache."""

    tools: tuple[ToolSpec, ...]
    system: tuple[str, ...]
    change: str


@dataclass(frozen=True, slots=True)
class Request:
    model: str
    effort: Effort
    prefix: Prefix
    task: str
    turns: tuple[Reply | Feedback, ...]
    max_tokens: int


class ModelError(DecisisError):
    """A request failed, and repeating it would not help."""


class TransientModelError(ModelError):
    def __init__(self, message: str, retry_after: float | None = None) -> None:
        super().__init__(message)
        self.retry_after = retry_after


class PromptTooLongError(ModelError):
    def __init__(self) -> None:
        super().__init__("The request is too long for the model. Split the change, or leave files out with `ignore`.")


class Listener(Protocol):
    def began(self, usage: Usage) -> None:
        """The reply has begun, so its prompt is counted, and its prefix can now be read from the cache."""

    def billed(self, usage: Usage) -> None:
        """Called once for every request, also one that fails or is cancelled."""


class Model(Protocol):
    async def reply(self, request: Request, listener: Listener) -> Reply:
        """Makes exactly one request. Raises ModelError."""
