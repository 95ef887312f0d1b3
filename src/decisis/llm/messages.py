"""The requests, replies and errors of a model, as types that do not depend on the SDK."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel

from decisis.config import Effort
from decisis.errors import DecisisError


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
    stop_reason: str  # As the API gives it.
    calls: tuple[ToolCall, ...]
    text: str
    refusal: str | None  # The category, if the model declined and named one.
    verbatim: object  # The SDK's own copy, which must go back unchanged in the next request.


@dataclass(frozen=True, slots=True)
class Feedback:
    """What is sent back after a reply."""

    results: tuple[ToolResult, ...] = ()
    note: str = ""


@dataclass(frozen=True, slots=True)
class Request:
    """The fields go from stable to volatile. Roles that share all of them up to `material` share the prompt cache."""

    model: str
    effort: Effort | None  # None for a model that has no such setting.
    tools: tuple[ToolSpec, ...]
    system: tuple[str, ...]
    material: str
    task: str
    turns: tuple[Reply | Feedback, ...] = ()
    max_tokens: int = 1


class ModelError(DecisisError):
    """A request failed, and repeating it would not help."""


class AccessError(ModelError):
    """The credential, the credit or the model's name is wrong, so every other request would fail too."""


class PromptTooLongError(ModelError):
    def __init__(self) -> None:
        super().__init__("The request is too long for the model. Split the change, or leave files out with `ignore`.")


class TransientModelError(ModelError):
    """Repeating the request may help. `retry_after` is the wait that the API asked for, in seconds."""

    def __init__(self, message: str, retry_after: float | None = None) -> None:
        super().__init__(message)
        self.retry_after = retry_after


class BusyError(TransientModelError):
    """The API is overloaded or limits the rate, which passes if one waits long enough."""


class EffortError(TransientModelError):
    """The model does not take the setting `effort`. The request is repeated without it."""
