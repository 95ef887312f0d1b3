"""What a role is given, and how its work can end."""

import hashlib
import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Annotated, Any, Generic, Literal, Protocol, TypeVar

from pydantic import BaseModel, ConfigDict, StringConstraints, ValidationError

from decisis.config import Effort
from decisis.llm.budget import Allowance
from decisis.llm.messages import Model, Prefix, ToolSpec
from decisis.llm.tools import Tool
from decisis.runlog import Journal, Progress
from decisis.text.masking import Redactor

A = TypeVar("A", bound=BaseModel)

Text = Annotated[str, StringConstraints(pattern=r"\S")]


class Sheet(Protocol):
    """Takes a role's answer. It keeps the good parts of each submission."""

    @property
    def tool(self) -> ToolSpec: ...

    def receive(self, answer: Mapping[str, Any]) -> str | None:
        """What the role must mend, or None when the answer is accepted."""


@dataclass(frozen=True, slots=True)
class Session:
    model: Model
    prefix: Prefix
    redact: Redactor
    progress: Progress
    journal: Journal


@dataclass(frozen=True, slots=True)
class Task:
    role: str
    text: str
    model: str
    effort: Effort
    tools: tuple[Tool, ...]  # The allowlist. The prefix may show more.
    sheet: Sheet
    allowance: Allowance
    max_turns: int
    deadline: float  # On the monotonic clock.


@dataclass(frozen=True, slots=True)
class Ending:
    """`hurried` means that the role answered, but was cut short. `stopped` is the user's doing."""

    state: Literal["finished", "hurried", "failed", "stopped"]
    reason: str = ""
    over_budget: bool = False

    @property
    def answered(self) -> bool:
        return self.state in ("finished", "hurried")


def explain(error: ValidationError) -> str:
    return "; ".join(f"{'.'.join(map(str, e['loc'])) or 'input'}: {e['msg']}" for e in error.errors()[:5])


@dataclass
class Form(Generic[A]):
    """Takes a whole answer or none. `check` says what is wrong with a well-formed one."""

    tool: ToolSpec
    shape: type[A]
    check: Callable[[A], str | None]
    answer: A | None = None

    def receive(self, answer: Mapping[str, Any]) -> str | None:
        try:
            self.answer = self.shape.model_validate(answer)
        except ValidationError as error:
            return f"The answer is malformed: {explain(error)}. Submit all of it again."
        return self.check(self.answer)


class Answer(BaseModel):
    model_config = ConfigDict(frozen=True, json_schema_serialization_defaults_required=True)


def block(tag: str, text: str, **attributes: str) -> str:
    """The tag carries a digest of all it encloses, so no text can contain its own closing tag."""
    # As JSON with its angle brackets escaped, a value such as a file name cannot end the opening tag.
    pairs = "".join(f" {key}={json.dumps(value, ensure_ascii=False)}" for key, value in attributes.items())
    pairs = pairs.replace("<", r"\u003c").replace(">", r"\u003e")
    name = f"{tag}-{hashlib.sha256((pairs + text).encode(errors='replace')).hexdigest()[:16]}"
    return f"<{name}{pairs}>\n{text}\n</{name}>"


def json_block(value: object, **attributes: str) -> str:
    return block("data", json.dumps(value, indent=1, ensure_ascii=False), **attributes)
