"""What a role is given, and how its work can end."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal, Protocol

from pydantic import ValidationError

from decisis.agent.allowance import Allowance
from decisis.agent.tools import Tool
from decisis.domain.config import Effort
from decisis.domain.model import Model, Prefix, ToolSpec
from decisis.domain.progress import Journal, Progress
from decisis.domain.redaction import Redactor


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
