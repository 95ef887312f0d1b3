"""The result of a review. Its JSON form is public."""

from typing import Any, Literal, Self

from pydantic import ConfigDict, Field, field_serializer

from decisis.domain.base import Frozen
from decisis.domain.concern import Concern
from decisis.domain.usage import Usage

Outcome = Literal["complete", "partial", "skipped", "failed"]
Mode = Literal["model", "static"]
WHOLE: tuple[Outcome, ...] = ("complete", "skipped")  # Nothing was left undone.
NOT_COVERED = "no static check covers this kind of file"


class FileStatus(Frozen):
    path: str
    status: Literal["reviewed", "ignored", "unreviewed"]
    reason: str | None = None


class Finding(Frozen):
    """What another tool has said."""

    tool: str
    rule: str
    path: str
    start_line: int
    end_line: int
    message: str


class Reading(Frozen):
    """The patch that the reviewers have read, from which the next review of a pull request goes on."""

    base: str
    head: str
    settings: str  # Config.digest
    unread: tuple[str, ...] = ()
    left_out: str = ""  # A digest of the paths that were left out.


class Report(Frozen):
    model_config = ConfigDict(serialize_by_alias=True)

    version: Literal[1] = Field(default=1, alias="schema")
    outcome: Outcome
    reasons: tuple[str, ...] = ()
    mode: Mode
    base: str = ""
    head: str = ""
    files: tuple[FileStatus, ...] = ()
    concerns: tuple[Concern, ...] = ()
    skills: tuple[str, ...] = ()
    usage: Usage = Usage()
    questions: tuple[Concern, ...] = ()  # The verifier could neither confirm nor refute these.
    dropped: tuple[Concern, ...] = ()
    findings: tuple[Finding, ...] = ()  # On the change. Their tools report them, so decisis does not.
    notices: tuple[str, ...] = ()
    settings: str = ""  # Config.digest
    reading: Reading | None = None
    over_budget: bool = False  # Partial for no other reason than `budget_usd` or `max_turns`.

    @field_serializer("dropped", when_used="json")
    def _with_reasons(self, dropped: tuple[Concern, ...]) -> list[dict[str, Any]]:
        return [concern.model_dump(mode="json") | {"verdict": concern.why_dropped} for concern in dropped]

    @property
    def all_concerns(self) -> tuple[Concern, ...]:
        return (*self.concerns, *self.questions, *self.dropped)

    @property
    def unread_files(self) -> list[FileStatus]:
        """Those that should have been read come before the ignored ones."""
        return [file for status in ("unreviewed", "ignored") for file in self.files if file.status == status]

    def dropped_as(self, why: str) -> list[Concern]:
        return [concern for concern in self.dropped if concern.why_dropped == why]

    def with_notices(self, *notices: str) -> Self:
        return self.model_copy(update={"notices": (*self.notices, *notices)})

    def skipped(self, reason: str) -> Self:
        return self.model_copy(update={"outcome": "skipped", "reasons": (reason,), "over_budget": False})

    def failing(self, reason: str) -> Self:
        update = {"outcome": "failed", "reasons": (*self.reasons, reason), "over_budget": False}
        return self.model_copy(update=update)
