"""A concern: one problem in a change, with the code that shows it."""

from typing import Literal, Self, get_args

from pydantic import Field, PositiveInt

from decisis.domain.base import Frozen
from decisis.domain.change import Side

Lens = Literal["correctness", "performance", "contract"]
Severity = Literal["blocker", "important", "nit"]
Verdict = Literal[
    "confirmed",
    "unverified",
    "unsure",
    "refuted",
    "unfounded",
    "pre-existing",
    "unlocated",
    "duplicate",
    "repeated",
    "late",
    "fixed",
    "dismissed",
]

LENSES: tuple[Lens, ...] = get_args(Lens)
SEVERITIES: tuple[Severity, ...] = get_args(Severity)
REPORTED: tuple[Verdict, ...] = ("confirmed", "unverified")
OPEN: tuple[Verdict, ...] = (*REPORTED, "unsure")
DISPROVED: tuple[Verdict, ...] = ("refuted", "pre-existing", "unfounded")


def reaches(severity: Severity, threshold: Severity) -> bool:
    return SEVERITIES.index(severity) <= SEVERITIES.index(threshold)


class Evidence(Frozen):
    path: str
    line: PositiveInt
    quote: str
    side: Side = "head"


class Concern(Frozen):
    id: str = ""  # Given when concerns are ranked.
    lenses: tuple[Lens, ...] = Field(min_length=1)
    severity: Severity
    source: Literal["model", "check"]
    path: str
    start_line: PositiveInt  # At the head; in a deleted file, at the base.
    end_line: PositiveInt
    title: str
    body: str
    evidence: tuple[Evidence, ...] = ()
    suggestion: str | None = None  # Replaces the lines. The empty string deletes them.
    skills: tuple[str, ...] = ()
    decisions: tuple[str, ...] = ()
    code: str = ""  # The lines meant, as they stand in the file.
    commit: str = ""  # The head that its lines refer to.
    base_lines: tuple[PositiveInt, PositiveInt] | None = None  # Set when those lines were removed.
    ambiguous: bool = False  # The code occurs more than once, and nothing says which is meant.
    committable: bool = False  # The suggestion can be applied as it stands.
    verdict: Verdict = "unverified"
    verdict_note: str = ""
    earlier: bool = False  # An earlier run on this pull request raised it.
    said_at: str = ""  # The URL of a comment in which a person has made the same point.

    @property
    def quoted_lines(self) -> tuple[int, int]:
        """The first and last line of `code`, on the side where it stands."""
        return self.base_lines or (self.start_line, self.end_line)

    @property
    def cited_paths(self) -> set[str]:
        return {self.path, *(item.path for item in self.evidence)}

    def with_verdict(self, verdict: Verdict) -> Self:
        return self.model_copy(update={"verdict": verdict})
