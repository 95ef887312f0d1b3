"""The values that all packages share, such as a concern, a report, a skill and a comment."""

import uuid
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from enum import Enum, auto
from typing import Any, Literal, Self, get_args

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PositiveInt,
    field_serializer,
    model_validator,
)

Side = Literal["head", "base"]

Lens = Literal["correctness", "performance", "contract"]
Severity = Literal["blocker", "important", "nit"]
Verdict = Literal["confirmed", "unverified", "unsure", "refuted", "unfounded", "pre-existing"]
State = Literal["raised", "open", "fixed", "dismissed", "withdrawn", "reopened"]  # See review/lifecycle.py.
# Why a concern gets no comment, whatever its verdict. Only old stored reports have `unlocated`.
Omission = Literal["duplicate", "repeated", "late", "unlocated"]

LENSES: tuple[Lens, ...] = get_args(Lens)
SEVERITIES: tuple[Severity, ...] = get_args(Severity)
RULES = "rule/"  # The prefix of a check's name if the check is a skill's rule.
SECRETS = "secrets/"  # The prefix of the check for committed credentials.
DISPROVED: tuple[Verdict, ...] = ("refuted", "pre-existing", "unfounded")

FailOn = Literal[Severity, "never"]
AnyCase = BeforeValidator(lambda value: value.strip().lower() if isinstance(value, str) else value)

Met = Literal["yes", "partly", "no", "unknown"]
Outcome = Literal["complete", "partial", "skipped", "failed"]
StepState = Literal["working", "done", "failed"]
Mode = Literal["model", "static"]
WHOLE: tuple[Outcome, ...] = ("complete", "skipped")  # The outcomes in which nothing was left undone.
NOT_COVERED = "no static check covers this kind of file"
NOT_CHECKED = "a static check could not read it"
NOT_ASKED = "outside the given paths"


class Frozen(BaseModel):
    # A run uses few of the models, so each validator is built when it is first needed.
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    def but(self, **changes: object) -> Self:
        """Returns a copy with these fields changed."""
        return self.model_copy(update=changes)


class StopReason(Enum):
    """Why a role stopped working on a question."""

    FINISHED = auto()
    BUDGET = auto()
    TURNS = auto()
    TIME = auto()
    CONTEXT = auto()  # The conversation no longer fits into the model's context.
    INTERRUPTED = auto()
    REFUSED = auto()  # The model declined, and so did its fallback.
    MALFORMED = auto()
    API_ERROR = auto()
    NO_ACCESS = auto()  # The key, the credit or the model's name is wrong.

    @property
    def is_over_budget(self) -> bool:
        """Whether it is a limit that the user set on spending: `budget_usd` or `max_turns`."""
        return self in (StopReason.BUDGET, StopReason.TURNS)


def is_at_least(severity: Severity, threshold: Severity) -> bool:
    return SEVERITIES.index(severity) <= SEVERITIES.index(threshold)


def most_severe(severities: Iterable[Severity]) -> Severity:
    return min(severities, key=SEVERITIES.index)


def total_cost(dollars: Iterable[float | None]) -> float | None:
    """A sum of costs is unknown if any of them is."""
    parts = list(dollars)
    return None if None in parts else round(sum(filter(None, parts)), 8)


def provisional_id() -> str:
    return uuid.uuid4().hex


class Evidence(Frozen):
    path: str
    line: PositiveInt
    quote: str
    side: Side = "head"


class TeamRule(Frozen):
    """One of the team's skills that a concern cites."""

    name: str
    file: str
    commit: str
    shared: str = ""  # The repository that holds the file, if it is one that `extends` names.
    sources: tuple[str, ...] = ()  # The URLs of the first few places where it was asked for.


class Concern(Frozen):
    id: str = ""  # A new concern has a provisional id until the report is built.
    lenses: tuple[Lens, ...] = Field(min_length=1)
    severity: Severity
    source: Literal["model", "check"]
    path: str
    start_line: PositiveInt  # The line at the head or, in a deleted file, at the base.
    end_line: PositiveInt
    title: str
    body: str
    evidence: tuple[Evidence, ...] = ()
    suggestion: str | None = None  # Replaces the lines. The empty string deletes them.
    skills: tuple[str, ...] = ()
    team_rules: tuple[TeamRule, ...] = ()
    decisions: tuple[str, ...] = ()
    code: str = ""  # The quoted lines, as they are in the file.
    commit: str = ""  # The head that its lines refer to.
    base_lines: tuple[PositiveInt, PositiveInt] | None = None  # The lines at the base, if the change removed them.
    ambiguous: bool = False  # The code occurs more than once, and nothing says which is meant.
    located: bool = True  # False if its quote was not found. It is then attached to line 1 of its file.
    committable: bool = False  # The suggestion can be applied as it stands.
    check: str = ""  # The static check that reports it, such as `python/imports` or `rule/SKILL/ID`.
    # What the check's report is about. Each subject is a path (or "") and a digest of a name or of code.
    subjects: tuple[tuple[str, str], ...] = ()
    verdict: Verdict = "unverified"
    verdict_note: str = ""
    rank: int = 0  # Its place in the verifier's order, from 1. Zero if the verifier has not weighed it.
    is_verified_blocker: bool = Field(default=False, exclude=True)  # The verifier called it a blocker in this run.
    state: State = "raised"
    omitted: Omission | None = None
    may_be_fixed: bool = False  # The code has changed since the verifier or its check last looked.
    closed_at: str = ""  # The head at which it was fixed or withdrawn.
    earlier: bool = False  # An earlier run on this pull request raised it.
    said_at: str = ""  # The URL of a comment in which a person has made the same point.

    @model_validator(mode="before")
    @classmethod
    def _split_stored_verdict(cls, value: Any) -> Any:
        """Reads the JSON report and version 1 of the markers, which store `why_dropped` as `verdict`."""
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
        """A dismissed concern is neither open nor closed, because its defect may still be there."""
        return self.state in ("fixed", "withdrawn")

    @property
    def is_from_rule(self) -> bool:
        return self.check.startswith(RULES)

    @property
    def why_dropped(self) -> str:
        """Why a dropped concern is not reported. A verdict such as `confirmed` means that it is too minor."""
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


class Usage(Frozen):
    requests: int = 0
    input_tokens: int = 0
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0
    output_tokens: int = 0
    cost_usd: float | None = 0.0  # None when a model's price is unknown.

    @property
    def prompt_tokens(self) -> int:
        return self.input_tokens + self.cache_read_tokens + self.cache_write_tokens

    def __add__(self, other: "Usage") -> "Usage":
        counts = {name: value + getattr(other, name) for name, value in self if name != "cost_usd"}
        return Usage(**counts, cost_usd=total_cost((self.cost_usd, other.cost_usd)))


class FileStatus(Frozen):
    path: str
    status: Literal["reviewed", "ignored", "unreviewed"]
    reason: str | None = None


class Finding(Frozen):
    """A problem that another tool, such as a linter, has reported."""

    tool: str
    rule: str
    path: str
    start_line: int
    end_line: int
    message: str


class LastReviewed(Frozen):
    """The patch that the reviewers have read, on which the next review of a pull request builds."""

    base: str
    head: str
    settings: str  # Config.digest
    unread: tuple[str, ...] = ()  # The paths that they should have read, and did not.
    left_out: str = ""  # A digest of the paths that were left out.
    lessons: tuple[str, ...] | None = None  # A digest of each skill and decision that applied. None in older markers.


class IssueFit(Frozen):
    """Whether a change does what a linked issue asks for."""

    issue: str = Field(pattern=r"^([\w.-]+/[\w.-]+)?#\d+$")
    met: Met
    lacking: str = ""


class Overview(Frozen):
    """What the change does, in the contract reviewer's words."""

    summary: str
    issues: tuple[IssueFit, ...] = ()


class Report(Frozen):
    model_config = ConfigDict(serialize_by_alias=True)

    version: Literal[1] = Field(default=1, alias="schema")
    outcome: Outcome
    reasons: tuple[str, ...] = ()
    mode: Mode
    base: str = ""
    head: str = ""
    overview: Overview | None = None
    files: tuple[FileStatus, ...] = ()
    concerns: tuple[Concern, ...] = ()
    skills: tuple[str, ...] = ()
    usage: Usage = Usage()
    questions: tuple[Concern, ...] = ()  # The verifier could neither confirm nor refute these.
    dropped: tuple[Concern, ...] = ()
    findings: tuple[Finding, ...] = ()  # Other tools' findings on the change. They are not posted again.
    notices: tuple[str, ...] = ()
    settings: str = ""  # Config.digest
    reading: LastReviewed | None = None  # What was last reviewed. If None, the next review reads everything.
    over_budget: bool = False  # Partial for no other reason than `budget_usd` or `max_turns`.
    reused: bool = False  # It is an earlier local review of the same change.

    # These are for decisis itself, and are not in the JSON.
    fail_on: FailOn = Field(default="never", exclude=True)
    is_usage_error: bool = Field(default=False, exclude=True)  # It failed because the call or the config is wrong.
    awaits_review: bool = Field(default=False, exclude=True)  # It was skipped for now, so the check must not pass.
    unfinished: frozenset[StopReason] = Field(default=frozenset(), exclude=True)  # Why roles stopped short.
    has_failed_check: bool = Field(default=False, exclude=True)  # The outcome can still be `complete`.

    @field_serializer("dropped", when_used="json")
    def _with_reasons(self, dropped: tuple[Concern, ...]) -> list[dict[str, Any]]:
        return [concern.model_dump(mode="json") | {"verdict": concern.why_dropped} for concern in dropped]

    @property
    def all_concerns(self) -> tuple[Concern, ...]:
        return (*self.concerns, *self.questions, *self.dropped)

    @property
    def unread_files(self) -> list[FileStatus]:
        """The files that should have been read and were not, followed by the ignored ones."""
        return [file for status in ("unreviewed", "ignored") for file in self.files if file.status == status]

    @property
    def not_asked(self) -> int:
        """How many changed files lie outside the paths that were given."""
        return sum(file.reason == NOT_ASKED for file in self.files)

    @property
    def fails(self) -> bool:
        """Whether a concern is severe enough to fail the run."""
        return self.fail_on != "never" and any(is_at_least(concern.severity, self.fail_on) for concern in self.concerns)

    def exit_code(self, *, forgive_budget: bool = False) -> int:
        if self.is_usage_error:
            return 2
        if self.fails:
            return 1
        return 0 if self.outcome in WHOLE or (forgive_budget and self.over_budget) else 3

    @property
    def minor(self) -> list[Concern]:
        """The open concerns below `min_severity`. They are listed briefly, get no comment and fail nothing."""
        return [concern for concern in self.dropped if concern.is_open]

    def dropped_as(self, why: str) -> list[Concern]:
        return [concern for concern in self.dropped if concern.why_dropped == why]

    def with_notices(self, *notices: str) -> Self:
        return self.but(notices=(*self.notices, *notices))

    def skipped(self, reason: str) -> Self:
        return self.but(outcome="skipped", reasons=(reason,), over_budget=False)

    def failing(self, reason: str) -> Self:
        return self.but(outcome="failed", reasons=(*self.reasons, reason), over_budget=False)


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
    shared: str = ""  # The repository that holds it, if it is one that `extends` names.


@dataclass(frozen=True)
class Skill:
    name: str
    description: str
    body: str
    lenses: tuple[Lens, ...]
    paths: tuple[str, ...] = ()  # gitignore patterns; none means every path.
    source: str | None = None  # Where the lesson came from. Spaces separate several URLs.
    file: str | None = None  # Its path through the skills folder, with links unresolved. None for a built-in skill.
    rules: str = ""  # The text of its check.yml.
    severity: Severity | None = None
    package: str = ""  # The folder that it belongs to. Its `paths` are given from the root all the same.
    shared: str = ""  # The repository that holds `file`, if it is one that `extends` names.

    @property
    def is_own(self) -> bool:
        """Whether its file is in this repository, where learning can edit it."""
        return bool(self.file) and not self.shared

    @property
    def heading(self) -> str:
        return f"{self.name} {self.description}"


@dataclass(frozen=True, slots=True)
class Note:
    """Something written about a change: its description, a commit message, an issue, a failing check."""

    kind: str
    text: str
    issue: str = ""  # For a linked issue, its reference: `#12` or `owner/name#12`.


@dataclass(frozen=True, slots=True)
class Anchor:
    """The lines of a diff that an inline comment is attached to."""

    path: str
    side: Side
    start: int
    end: int


@dataclass(frozen=True, slots=True)
class Comment:
    """A comment on a pull request, inline or not, or the text of a review."""

    id: int
    author: str
    by_bot: bool
    is_own: bool  # Written by decisis.
    body: str
    url: str
    at: datetime
    commit: str | None = None  # The head that its author saw, if GitHub records it.
    reply_to: int | None = None
    anchor: Anchor | None = None
    code: str = ""  # The diff up to the line that it is on.
    has_thumbs: bool = False


@dataclass(frozen=True, slots=True)
class Step:
    """What a role is doing, for the progress display."""

    role: str
    state: StepState
    detail: str
