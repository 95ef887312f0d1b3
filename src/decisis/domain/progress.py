"""What a run tells its watcher while it works."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, Protocol


@dataclass(frozen=True, slots=True)
class Step:
    role: str
    state: Literal["working", "done", "failed"]
    detail: str


Progress = Callable[[Step], None]


class Journal(Protocol):
    """Takes down all that the roles do, and holds the notes that a watcher leaves for them."""

    def record(self, role: str, kind: str, **facts: object) -> None: ...

    def take_notes(self, role: str) -> list[str]: ...


class NoJournal:
    def record(self, role: str, kind: str, **facts: object) -> None:
        pass

    def take_notes(self, role: str) -> list[str]:
        return []
