"""Puts concerns before the verifier, with what they might repeat, and takes its verdicts."""

from collections.abc import Mapping, Sequence
from typing import Any

from pydantic import ValidationError

from decisis.llm.question import explain, json_block
from decisis.models import Comment, Concern, Finding
from decisis.review.answers import SUBMIT_VERDICTS, Ruling
from decisis.review.duplicates import candidates
from decisis.review.locate import Locator
from decisis.text.words import cut

_REMARKS = 30
_FINDINGS = 30
_EXCERPT_CHARACTERS = 600
_AT_HEAD = "The proof of a fix must be code at the head."
_STATES = {"raised": "open", "reopened": "open"}  # To the verifier these make no difference.


class VerdictSheet:
    tool = SUBMIT_VERDICTS

    def __init__(
        self,
        doubted: Sequence[Concern],
        known: Sequence[Concern],
        remarks: Sequence[Comment],
        findings: Sequence[Finding],
        locator: Locator,
    ) -> None:
        paths = {concern.path for concern in doubted}
        near = [remark for remark in remarks if not remark.anchor or remark.anchor.path in paths]
        self._doubted = {f"c{number}": concern for number, concern in enumerate(doubted, 1)}
        self._known = {f"e{number}": concern for number, concern in enumerate(candidates(doubted, known), 1)}
        self._remarks = {f"p{number}": remark for number, remark in enumerate(near[-_REMARKS:], 1)}
        self._findings = {f"f{n}": f for n, f in enumerate([f for f in findings if f.path in paths][:_FINDINGS], 1)}
        self._locator = locator
        self._ruled: dict[str, Concern] = {}
        self._asked_for_proof = False
        self.same: dict[str, str] = {}  # By a concern's id, that of the one it duplicates.

    def listing(self) -> str:
        said = [
            {"id": key, "path": remark.anchor and remark.anchor.path, "text": remark.body[:_EXCERPT_CHARACTERS]}
            for key, remark in self._remarks.items()
        ]
        found = [
            {"id": key, **finding.model_dump(include={"path", "start_line", "message"})}
            for key, finding in self._findings.items()
        ]
        lists = (
            ("people's comments on the pull request", said),
            ("other tools' findings", found),
            ("known concerns, only to compare with", [_known_entry(*pair) for pair in self._known.items()]),
            ("concerns to verify", [_entry(*pair) for pair in self._doubted.items()]),
        )
        return "\n\n".join(json_block(items, kind=kind) for kind, items in lists if items)

    def receive(self, answer: Mapping[str, Any]) -> str | None:
        items = answer.get("verdicts")
        problems, unproved = [], []
        for number, item in enumerate(items if isinstance(items, list) else [], 1):
            try:
                ruling = Ruling.model_validate(item)
            except ValidationError as error:
                problems.append(f"Verdict {number} is malformed: {explain(error)}.")
                continue
            if ruling.id in self._doubted and not self._apply(ruling):
                unproved.append(ruling.id)
        if unproved and not self._asked_for_proof:
            self._asked_for_proof = True
            problems.append(
                f"To dismiss {', '.join(unproved)}, give a note, and quote the deciding code exactly. {_AT_HEAD}"
            )
        if waiting := [key for key in self._doubted if key not in self._ruled]:
            problems.append(f"There is no verdict yet for {', '.join(waiting)}.")
        return "\n".join([*problems, "Any others are recorded. Submit just these."]) if problems else None

    @property
    def concerns(self) -> list[Concern]:
        """With their verdicts. Those that got none are `unverified`."""
        return [self._ruled.get(key) or concern.but(verdict="unverified") for key, concern in self._doubted.items()]

    def _apply(self, ruling: Ruling) -> bool:
        """False for a dismissal without grounds. It stands as `unsure`."""
        concern = self._doubted[ruling.id]
        evidence = self._locator.evidence(ruling.evidence)
        grounds: dict[str, object] = {"refuted": evidence, "pre-existing": evidence, "unfounded": ruling.note.strip()}
        if concern.verdict == "confirmed":  # To take that back needs a quote of the code as it now is.
            grounds["refuted"] = grounds["unfounded"] = any(item.side == "head" for item in evidence)
        proved = bool(grounds.get(ruling.verdict, True))
        concern = concern.but(
            verdict=ruling.verdict if proved else "unsure",
            verdict_note=ruling.note.strip(),
            body=(ruling.corrected_body or "").strip() or concern.body,
            evidence=evidence if ruling.verdict == "refuted" and proved else concern.evidence or evidence,
        )
        if not ruling.suggestion_holds:
            concern = concern.but(suggestion=None, committable=False)
        self._ruled[ruling.id] = self._linked(concern, ruling.duplicate_of or "")
        return proved

    def _linked(self, concern: Concern, key: str) -> Concern:
        self.same.pop(concern.id, None)
        if original := self._doubted.get(key) or self._known.get(key):
            self.same[concern.id] = original.id
        if concern.earlier:
            return concern
        if key in self._remarks:
            return concern.but(said_at=self._remarks[key].url)
        return concern.but(omitted="repeated") if key in self._findings else concern


def _entry(key: str, concern: Concern) -> dict[str, object]:
    entry = {
        **_place(key, concern),
        "quote": concern.code,
        "title": concern.title,
        "body": concern.body,
        "evidence": [item.model_dump() for item in concern.evidence],
        "suggestion": "(delete the lines)" if concern.suggestion == "" else concern.suggestion,
        "decisions": concern.decisions,
        "raised_at_an_earlier_commit": concern.earlier,
    }
    return {name: value for name, value in entry.items() if value}


def _known_entry(key: str, concern: Concern) -> dict[str, object]:
    return {
        **_place(key, concern),
        "state": _STATES.get(concern.state, concern.state),
        "quote": cut(concern.code, _EXCERPT_CHARACTERS),
        "title": concern.title,
        "body": cut(concern.body, _EXCERPT_CHARACTERS),
    }


def _place(key: str, concern: Concern) -> dict[str, object]:
    first, last = concern.quoted_lines
    lines = f"{first}-{last} at the {'base, removed' if concern.base_lines else 'head'}"
    return {"id": key, "path": concern.path, "lines": lines if concern.located else "not known"}
