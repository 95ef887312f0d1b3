"""A concern: one problem in a change, with the code that shows it."""

import uuid
from collections.abc import Iterable
from typing import Any, Literal, Self, get_args

from pydantic import Field, PositiveInt, model_validator

from decisis.domain.base import Frozen
from decisis.domain.change import Side

Lens = Literal["correctness", "performance", "contract"]
Severity = Literal["blocker", "important", "nit"]
Verdict = Literal["confirmed", "unverified", "unsure", "refuted", "unfounded", "pre-existing"]
State = Literal["raised", "open", "fixed", "dismissed", "withdrawn", "reopened"]  # See review/lifecycle.py.
# Why a concern needs no comment, whatever its verdict. Only stored reports have `unlocated`.
Omission = Literal["duplicate", "repeated", "late", "unlocated"]

LENSES: tuple[Lens, ...] = get_args(Lens)
SEVERITIES: tuple[Severity, ...] = get_args(Severity)
RULES = "rule/"  # The name of a check starts with this if it is a rule of a skill.
DISPROVED: tuple[Verdict, ...] = ("refuted", "pre-existing", "unfounded")


def reaches(severity: Severity, threshold: Severity) -> bool:
    return SEVERITIES.index(severity) <= SEVERITIES.index(threshold)


def gravest(severities: Iterable[Severity]) -> Severity:
    return min(severities, key=SEVERITIES.index)


def provisional_id() -> str:
    return uuid.uuid4().hex


class Evidence(Frozen):
    path: str
    line: PositiveInt
    quote: str
    side: Side = "head"


class Concern(Frozen):
    id: str = ""  # A new concern has a provisional one until it is ranked.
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
    located: bool = True  # False if its quote is not in the file. It then stands on the file, at line 1.
    committable: bool = False  # The suggestion can be applied as it stands.
    check: str = ""  # The static check that reports it, such as `python/imports` or `rule/SKILL/ID`.
    subjects: tuple[tuple[str, str], ...] = ()  # What that check reports: a path or "", and a digest of a name or code.
    verdict: Verdict = "unverified"
    verdict_note: str = ""
    state: State = "raised"
    omitted: Omission | None = None
    may_be_fixed: bool = False  # The code has changed since the verifier or its check last looked.
    closed_at: str = ""  # The head at which it was fixed or withdrawn.
    earlier: bool = False  # An earlier run on this pull request raised it.
    said_at: str = ""  # The URL of a comment in which a person has made the same point.

    @model_validator(mode="before")
    @classmethod
    def _split_stored_verdict(cls, value: Any) -> Any:
        """The JSON report and version 1 of the markers give `why_dropped` under the name `verdict`."""
        stored = value.get("verdict") if isinstance(value, dict) else None
        if stored in ("fixed", "dismissed"):
            return {**value, "state": stored, "verdict": "refuted" if stored == "fixed" else "confirmed"}
        if stored in get_args(Omission):
            return {**value, "omitted": stored, "verdict": "unverified"}
        return value

    @property
    def is_open(self) -> bool:
        return self.state in ("open", "reopened")

    @property
    def is_closed(self) -> bool:
        """By evidence. A dismissed concern is neither open nor closed: its defect may still be there."""
        return self.state in ("fixed", "withdrawn")

    @property
    def is_from_rule(self) -> bool:
        return self.check.startswith(RULES)

    @property
    def why_dropped(self) -> str:
        """Of a concern that is not reported. A verdict that does not disprove it means that it is too minor."""
        return self.state if self.state in ("fixed", "dismissed") else self.omitted or self.verdict

    @property
    def quoted_lines(self) -> tuple[int, int]:
        """The first and last line of `code`, on the side where it stands."""
        return self.base_lines or (self.start_line, self.end_line)

    @property
    def cited_paths(self) -> set[str]:
        return {self.path, *(item.path for item in self.evidence)}

    def overlaps(self, other: Self) -> bool:
        return self.path == other.path and self.start_line <= other.end_line and other.start_line <= self.end_line

    def but(self, **changes: object) -> Self:
        return self.model_copy(update=changes)
