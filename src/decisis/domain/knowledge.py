"""What a team has written down for its reviewers."""

from dataclasses import dataclass

from decisis.domain.concern import Lens


@dataclass(frozen=True, slots=True)
class Instruction:
    path: str
    scope: str  # In words, for the reviewers: "the whole repository", "billing/", "**/*.py".
    text: str  # With the files it imports appended.


@dataclass(frozen=True, slots=True)
class Decision:
    id: str  # What a concern cites: "D-001", "ADR-0007".
    path: str
    title: str
    text: str


@dataclass(frozen=True, slots=True)
class Skill:
    name: str
    description: str
    body: str
    lenses: tuple[Lens, ...]
    paths: tuple[str, ...] = ()  # gitignore patterns; none means every path.
    source: str | None = None  # Where the lesson came from.
    file: str | None = None  # In the repository; None for a built-in skill.
