"""What a team has written down for its reviewers."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Protocol

from decisis.domain.concern import Lens


@dataclass(frozen=True, slots=True)
class Instruction:
    path: str
    scope: str  # In words, for the reviewers: "the whole repository", "billing/", "**/*.py".
    text: str  # With the files it imports appended.
    imports: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Decision:
    id: str  # What a concern cites: "D-001", "ADR-0007".
    path: str
    title: str
    text: str


@dataclass(frozen=True)
class Skill:
    name: str
    description: str
    body: str
    lenses: tuple[Lens, ...]
    paths: tuple[str, ...] = ()  # gitignore patterns; none means every path.
    source: str | None = None  # Where the lesson came from.
    file: str | None = None  # As reached through the skills folder; None for a built-in skill.
    rules: str = ""  # The text of its check.yml.

    @property
    def heading(self) -> str:
        return f"{self.name} {self.description}"


@dataclass(frozen=True, slots=True)
class Candidates:
    skills: tuple[Skill, ...] = ()
    notices: tuple[str, ...] = ()
    rarity: Mapping[str, float] | None = None  # Of the query's words in the whole library, if this is only a part.
    with_built_in: bool = True


class SkillStore(Protocol):
    def candidates(self, commit: str, folder: str, paths: Collection[str], query: set[str]) -> Candidates:
        """The repository's best skills for these paths and words are among them, and all whose rules are in scope."""
