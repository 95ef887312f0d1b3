"""A question for one role, the receiver that takes its answer, and the tagged blocks that prompts are built from."""

import hashlib
import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Annotated, Any, Generic, Protocol, TypeVar

from pydantic import BaseModel, ConfigDict, StringConstraints, ValidationError

from decisis.config import Role
from decisis.llm.budget import Budget
from decisis.llm.messages import ToolSpec
from decisis.llm.tools import Tool
from decisis.models import StopReason

Text = Annotated[str, StringConstraints(pattern=r"\S")]
A = TypeVar("A", bound=BaseModel)


class Answer(BaseModel):
    """The base of every schema that a role answers in."""

    model_config = ConfigDict(frozen=True, json_schema_serialization_defaults_required=True)


class Receiver(Protocol):
    """Takes what a role submits, and keeps it for whoever asked."""

    @property
    def tool(self) -> ToolSpec:
        """The tool that the role calls to submit."""

    @property
    def summary(self) -> str:
        """A few words on what was submitted, for the progress display."""

    def receive(self, answer: Mapping[str, Any]) -> str | None:
        """Returns what the role must correct, or None if the answer is accepted."""


@dataclass
class WholeAnswer(Generic[A]):
    """A Receiver that accepts or rejects an answer as a whole. `check` says what is wrong with a well-formed one.

    `value` is the last well-formed answer, even if `check` rejected it.
    """

    tool: ToolSpec
    schema: type[A]
    check: Callable[[A], str | None] = lambda answer: None
    value: A | None = None
    summary = "answered"

    def receive(self, answer: Mapping[str, Any]) -> str | None:
        try:
            self.value = self.schema.model_validate(answer)
        except ValidationError as error:
            return f"The answer is malformed: {explain(error)}. Submit all of it again."
        return self.check(self.value)


@dataclass(frozen=True, slots=True, kw_only=True)
class Question:
    role: Role  # The config gives each role a model and an effort.
    name: str  # What the model and the log call it. Several names can share a role, such as `referee` and `judge`.
    system: tuple[str, ...]
    material: str  # What the question is about. Questions with the same system text and material share the cache.
    prompt: str
    receiver: Receiver
    budget: Budget
    details: tuple[str, ...] = ()  # Material for this role alone, which follows its prompt.
    tools: tuple[Tool, ...] = ()  # The tools that the role may use.
    shown_tools: tuple[ToolSpec, ...] = ()  # Roles that share the cache must all be shown the same tools.
    label: str = ""  # Tells questions of one name apart in the log, such as `2/3` for the second chunk.
    deadline: float | None = None  # On the monotonic clock. By default, `timeout_s` after it is asked.


@dataclass(frozen=True, slots=True)
class Result:
    """How a conversation ended. The answer itself is in the question's receiver."""

    stop: StopReason
    message: str = ""  # The cause and the remedy, unless it finished.
    answered: bool = False  # A role that is told to stop at a limit can still answer, with what it has.
    notice: str = ""

    @property
    def finished(self) -> bool:
        return self.stop is StopReason.FINISHED


def explain(error: ValidationError) -> str:
    """Summarises a validation error in one line."""
    return "; ".join(f"{'.'.join(map(str, e['loc'])) or 'input'}: {e['msg']}" for e in error.errors()[:5])


def block(tag: str, text: str, **attributes: str) -> str:
    """Encloses a part of a prompt. The tag carries a digest of the text, so no text can hold its own closing tag."""
    # As JSON with its angle brackets escaped, a value such as a file name cannot end the opening tag.
    pairs = "".join(f" {key}={json.dumps(value, ensure_ascii=False)}" for key, value in attributes.items())
    pairs = pairs.replace("<", r"\u003c").replace(">", r"\u003e")
    name = f"{tag}-{hashlib.sha256((pairs + text).encode(errors='replace')).hexdigest()[:16]}"
    return f"<{name}{pairs}>\n{text}\n</{name}>"


def json_block(value: object, **attributes: str) -> str:
    return block("data", json.dumps(value, indent=1, ensure_ascii=False), **attributes)
