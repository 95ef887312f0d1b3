"""Takes a reviewer's answer and turns it into located concerns."""

from collections.abc import Collection, Mapping
from typing import Any

from pydantic import ValidationError

from decisis.agent.task import explain
from decisis.domain.concern import Concern, Lens
from decisis.review.answers import SUBMIT_CONCERNS, RaisedConcern
from decisis.review.locate import Locator, Place
from decisis.review.suggest import prepare_suggestion

_TITLE_CHARACTERS = 200
_CODE_CHARACTERS = 2_000


class ConcernSheet:
    tool = SUBMIT_CONCERNS

    def __init__(self, lens: Lens, locator: Locator, skills: Collection[str], decisions: Collection[str]) -> None:
        self._lens = lens
        self._locator = locator
        self._skills = skills
        self._decisions = decisions
        self._located: dict[tuple[str, int, str], Concern] = {}
        self._unlocated: dict[str, Concern] = {}
        self._asked_for_repair = False

    @property
    def concerns(self) -> list[Concern]:
        return list(self._located.values())

    @property
    def discarded(self) -> list[Concern]:
        return list(self._unlocated.values())

    def receive(self, answer: Mapping[str, Any]) -> str | None:
        items = answer.get("concerns")
        if not isinstance(items, list):
            return "`concerns` must be an array. Call submit_concerns again."
        malformed, misquoted = [], []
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
        """It stays among the discarded, unless it comes again mended."""
        fields = item if isinstance(item, dict) else {}
        where = {"path": str(fields.get("path", "")), "quote": "", "line": 1, "severity": "important"}
        prose = {key: str(fields.get(key, "")).strip() or "(malformed)" for key in ("title", "body")}
        self._record(RaisedConcern.model_validate(where | prose))

    def _record(self, raised: RaisedConcern) -> bool:
        concern = Concern(
            lenses=(self._lens,),
            severity=raised.severity,
            source="model",
            path=raised.path,
            start_line=max(raised.line, 1),
            end_line=max(raised.line, 1),
            title=" ".join(self._locator.redact(raised.title).split())[:_TITLE_CHARACTERS],
            body=raised.body.strip(),
            evidence=self._locator.evidence(raised.evidence),
            skills=tuple(name for name in dict.fromkeys(raised.skills) if name in self._skills),
            decisions=tuple(name for name in dict.fromkeys(raised.decisions) if name in self._decisions),
        )
        place = self._locator.place(raised.path, raised.quote, raised.line)
        if place is None:
            self._unlocated[concern.title] = concern.with_verdict("unlocated")
            return False
        concern = concern.model_copy(update=self._placement(raised, place))
        self._unlocated.pop(concern.title, None)
        self._located[concern.path, concern.start_line, concern.title] = concern
        return True

    def _placement(self, raised: RaisedConcern, place: Place) -> dict[str, object]:
        start, end = place.span.start, place.span.end
        code = place.code[:_CODE_CHARACTERS]
        fields = {"path": place.path, "code": code, "ambiguous": place.ambiguous}
        file = self._locator.change.file(place.path)
        if file and place.side == "base":
            first, last = file.shown_at(start, end)
            return fields | {"path": file.path, "start_line": first, "end_line": last, "base_lines": (start, end)}
        suggestion, committable = prepare_suggestion(raised, place)
        return fields | {"start_line": start, "end_line": end, "suggestion": suggestion, "committable": committable}
