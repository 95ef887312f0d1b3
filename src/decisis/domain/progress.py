"""What a run tells its watcher while it works."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True, slots=True)
class Step:
    role: str
    state: Literal["working", "done", "failed"]
    detail: str


Progress = Callable[[Step], None]
