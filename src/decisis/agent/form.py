"""A sheet for a role that gives one answer."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from pydantic import BaseModel, ValidationError

from decisis.agent.task import explain
from decisis.domain.model import ToolSpec

A = TypeVar("A", bound=BaseModel)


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
