"""Runs one reviewer, and turns its answer into located concerns."""

from collections.abc import Collection, Mapping
from typing import Any

from pydantic import ValidationError

from decisis.llm.question import explain
from decisis.models import SEVERITIES, Concern, Lens, provisional_id
from decisis.review.answers import SUBMIT_CONCERNS, RaisedConcern
from decisis.review.locate import Locator, Place
from decisis.review.suggest import prepare_suggestion
from decisis.text.paths import meant_path

_TITLE_CHARACTERS = 200
_CODE_CHARACTERS = 2_000


class ConcernSheet:
    tool = SUBMIT_CONCERNS

    def __init__(self, lens: Lens, locator: Locator, skills: Collection[str], decisions: Collection[str]) -> None:
        self._lens = lens
        self._locator = locator
        self._skills = skills
        self._decisions = decisions
        self._concerns: list[Concern] = []
        self._to_mend: list[Concern] = []
        self._asked_for_repair = False

    @property
    def concerns(self) -> list[Concern]:
        """One whose quote was never found stands on its file."""
        return self._concerns

    def receive(self, answer: Mapping[str, Any]) -> str | None:
        items = answer.get("concerns")
        if not isinstance(items, list):
            return "`concerns` must be an array. Call submit_concerns again."
        malformed, misquoted = [], []
        self._to_mend = [concern for concern in self._concerns if not concern.located]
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
        """Whatever it says stands on its file, unless it comes again mended."""
        fields = {key: str(value or "").strip() for key, value in item.items()} if isinstance(item, dict) else {}
        title, body = fields.get("title") or fields.get("body"), fields.get("body") or fields.get("title")
        if title and fields.get("path"):
            said = fields.get("severity", "").lower()
            where = {"path": fields["path"], "quote": "", "line": 1}
            what = {"title": title, "body": body, "severity": said if said in SEVERITIES else "important"}
            self._record(RaisedConcern.model_validate(where | what))

    def _record(self, raised: RaisedConcern) -> bool:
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
        self._drop_original_of(concern)
        self._concerns.append(concern.but(**self._placement(raised, place)) if place else concern.but(located=False))
        return place is not None

    def _drop_original_of(self, mended: Concern) -> None:
        """Two concerns may share a title, so each that comes again replaces only one."""
        namesakes = [concern for concern in self._to_mend if concern.title == mended.title]
        if original := max(namesakes, key=lambda c: (c.body == mended.body, c.path == mended.path), default=None):
            self._to_mend.remove(original)
            self._concerns.remove(original)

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
