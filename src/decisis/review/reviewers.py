"""Runs one reviewer, and turns its answer into located concerns."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from pydantic import ValidationError

from decisis.config import Role
from decisis.context import Context
from decisis.knowledge.ranking import select_skills
from decisis.llm.budget import Budget
from decisis.llm.question import Result, explain
from decisis.models import LENSES, SEVERITIES, Concern, Lens, Overview, StopReason, provisional_id
from decisis.review import briefing
from decisis.review.answers import SUBMIT_CONCERNS, RaisedConcern
from decisis.review.chunks import Chunk
from decisis.review.locate import Locator, Place
from decisis.review.overview import read_overview
from decisis.review.request import ReviewRequest
from decisis.review.suggest import prepare_suggestion
from decisis.text.paths import meant_path
from decisis.text.words import counted

_TITLE_CHARACTERS = 200
_CODE_CHARACTERS = 2_000
_DECLINED = Result(
    StopReason.REFUSED,
    "The model declined to review. If an instruction file forbids reviews by AI, its owners can exempt decisis there.",
)


@dataclass(frozen=True, slots=True)
class ReviewerResult:
    """One reviewer's work on one chunk."""

    lens: Lens
    result: Result
    concerns: Sequence[Concern]
    skills: Sequence[str]  # The names of the skills whose full text it was given.
    overview: Overview | None


async def run_reviewer(
    lens: Lens, chunk: Chunk, budget: Budget, deadline: float, request: ReviewRequest, context: Context
) -> ReviewerResult:
    knowledge = chunk.knowledge
    selections = [
        select_skills(chunk.skills, each, chunk.files) for each in (LENSES if request.generalist else (lens,))
    ]
    given = list(dict.fromkeys(skill for selection in selections for skill in selection.given))
    skills = briefing.skills_text(given, [skill for selection in selections for skill in selection.listed])
    answer = ReviewerAnswer(lens, chunk.locator, knowledge.skills, {decision.id for decision in knowledge.decisions})
    result = await context.ask(chunk.question(lens, prompt_name(lens, request), answer, budget, deadline, skills))
    budget.finish()
    if answer.declined:
        result = _DECLINED
    has_overview = lens == "contract" and not answer.declined
    overview = read_overview(answer.with_summary, request.notes) if has_overview else None
    return ReviewerResult(lens, result, answer.concerns, [skill.name for skill in given], overview)


def prompt_name(role: Role, request: ReviewRequest) -> str:
    return "general" if request.generalist and role != "verifier" else role


class ReviewerAnswer:
    """Keeps every concern that a reviewer submits, and asks once for the repair of a quote that is not in its file."""

    tool = SUBMIT_CONCERNS

    def __init__(self, lens: Lens, locator: Locator, skills: Collection[str], decisions: Collection[str]) -> None:
        self._lens = lens
        self._locator = locator
        self._skills = skills
        self._decisions = decisions
        self._concerns: list[Concern] = []
        self._to_repair: list[Concern] = []
        self._asked_for_repair = False
        self.declined = False
        self.with_summary: Mapping[str, Any] = {}  # The first answer that has a summary. A repair need not repeat it.

    @property
    def concerns(self) -> list[Concern]:
        """All submitted concerns. One whose quote was never found is attached to its file, without lines."""
        return self._concerns

    @property
    def summary(self) -> str:
        return "declined" if self.declined else counted(len(self._concerns), "concern")

    def receive(self, answer: Mapping[str, Any]) -> str | None:
        self.declined |= str(answer.get("declined")).lower() == "true"
        if answer.get("summary") and not self.with_summary:
            self.with_summary = answer
        items = answer.get("concerns")
        if not isinstance(items, list):
            return "`concerns` must be an array. Call submit_concerns again."
        malformed, misquoted = [], []
        self._to_repair = [concern for concern in self._concerns if not concern.located]
        for number, item in enumerate(items, 1):
            try:
                raised = RaisedConcern.model_validate(item)
            except ValidationError as error:
                malformed.append(f"Concern {number} is malformed: {explain(error)}.")
                self._record_malformed(item)
                continue
            if not self._record(raised):
                misquoted.append(f"Concern {number}: its quote is not in {raised.path}, or there is no such file.")
        problems = malformed if self._asked_for_repair else malformed + misquoted
        self._asked_for_repair |= bool(misquoted)
        if not problems:
            return None
        advice = "Any others are recorded. Submit just these again, mended and with the same titles."
        return "\n".join([*problems, f"{advice} A quote must be consecutive lines, exactly as in the file."])

    def _record_malformed(self, item: object) -> None:
        """Keeps what is usable of a malformed concern, in case the reviewer never repairs it."""
        fields = {key: str(value or "").strip() for key, value in item.items()} if isinstance(item, dict) else {}
        title, body = fields.get("title") or fields.get("body"), fields.get("body") or fields.get("title")
        if title and fields.get("path"):
            said = fields.get("severity", "").lower()
            where = {"path": fields["path"], "quote": "", "line": 1}
            what = {"title": title, "body": body, "severity": said if said in SEVERITIES else "important"}
            self._record(RaisedConcern.model_validate(where | what))

    def _record(self, raised: RaisedConcern) -> bool:
        """Adds a concern, and tells whether its quote was found."""
        concern = Concern(
            id=provisional_id(),
            lenses=(self._lens,),
            severity=raised.severity,
            source="model",
            path=self._locator.redact(meant_path(raised.path)),
            start_line=1,
            end_line=1,
            title=" ".join(self._locator.redact(raised.title).split())[:_TITLE_CHARACTERS],
            body=raised.body.strip(),
            evidence=self._locator.evidence(raised.evidence),
            skills=tuple(name for name in dict.fromkeys(raised.skills) if name in self._skills),
            decisions=tuple(name for name in dict.fromkeys(raised.decisions) if name in self._decisions),
        )
        place = self._locator.place(raised.path, raised.quote, raised.line)
        self._remove_misquoted(concern)
        self._concerns.append(concern.but(**self._placement(raised, place)) if place else concern.but(located=False))
        return place is not None

    def _remove_misquoted(self, repaired: Concern) -> None:
        """Removes the concern that `repaired` replaces. If several have its title, only the most similar one goes."""

        def similarity(concern: Concern) -> tuple[bool, bool]:
            return concern.body == repaired.body, concern.path == repaired.path

        same_title = [concern for concern in self._to_repair if concern.title == repaired.title]
        if original := max(same_title, key=similarity, default=None):
            self._to_repair.remove(original)
            self._concerns.remove(original)

    def _placement(self, raised: RaisedConcern, place: Place) -> dict[str, object]:
        """Returns the fields of a concern that depend on where its quote was found."""
        start, end = place.span.start, place.span.end
        code = place.code[:_CODE_CHARACTERS]
        fields = {"path": place.path, "code": code, "ambiguous": place.ambiguous}
        file = self._locator.change.file(place.path)
        if file and place.side == "base":
            first, last = file.shown_at(start, end)
            return fields | {"path": file.path, "start_line": first, "end_line": last, "base_lines": (start, end)}
        suggestion, committable = prepare_suggestion(raised, place)
        return fields | {"start_line": start, "end_line": end, "suggestion": suggestion, "committable": committable}
