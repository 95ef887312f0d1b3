"""Puts concerns before the verifier, and applies its verdicts to them."""

from collections.abc import Mapping, Sequence
from typing import Any

from pydantic import ValidationError

from decisis.agent.task import explain
from decisis.context.blocks import json_block
from decisis.domain.concern import Concern
from decisis.domain.pulls import Remark
from decisis.review.answers import SUBMIT_VERDICTS, Ruling
from decisis.review.locate import Locator
from decisis.review.merge import Accounts, combine

_REMARKS = 30
_REMARK_CHARACTERS = 600


class VerdictSheet:
    tool = SUBMIT_VERDICTS

    def __init__(self, groups: Sequence[Accounts], locator: Locator, remarks: Sequence[Remark]) -> None:
        self._groups = {f"c{number}": accounts for number, accounts in enumerate(groups, 1)}
        self._locator = locator
        self._concerns = {key: combine(accounts).with_verdict("unverified") for key, accounts in self._groups.items()}
        paths = {concern.path for concern in self._concerns.values()}
        near = [remark for remark in remarks if not remark.anchor or remark.anchor.path in paths]
        self._remarks = {f"p{number}": remark for number, remark in enumerate(near[-_REMARKS:], 1)}
        self._duplicates: dict[str, str] = {}
        self._asked_for_proof = False

    def listing(self) -> str:
        entries = [_entry(key, accounts) for key, accounts in self._groups.items()]
        said = [
            {"id": key, "path": remark.anchor and remark.anchor.path, "text": remark.body[:_REMARK_CHARACTERS]}
            for key, remark in self._remarks.items()
        ]
        lists = (("people's comments on the pull request", said), ("concerns to verify", entries))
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
            if ruling.id in self._groups and not self._apply(ruling):
                unproved.append(ruling.id)
        if unproved and not self._asked_for_proof:
            self._asked_for_proof = True
            problems.append(f"To dismiss {', '.join(unproved)}, give a note, and quote the deciding code exactly.")
        if waiting := [key for key, concern in self._concerns.items() if concern.verdict == "unverified"]:
            problems.append(f"There is no verdict yet for {', '.join(waiting)}.")
        return "\n".join([*problems, "Any others are recorded. Submit just these."]) if problems else None

    @property
    def concerns(self) -> list[Concern]:
        """With their verdicts. A duplicate joins its original only when both have the same one."""
        groups = {key: [concern] for key, concern in self._concerns.items()}
        moved: dict[str, str] = {}
        for key, original in self._duplicates.items():
            while original in moved:
                original = moved[original]
            have_threads = all(combine(groups[each]).earlier for each in (key, original))
            if original != key and self._concerns[key].verdict == self._concerns[original].verdict and not have_threads:
                groups[original] += groups.pop(key)
                moved[key] = original
        return [combine(group) for group in groups.values()]

    def _apply(self, ruling: Ruling) -> bool:
        """False for a dismissal without grounds. It stands as `unsure`."""
        concern = combine(self._groups[ruling.id])
        evidence = self._locator.evidence(ruling.evidence)
        grounds = {"refuted": evidence, "pre-existing": evidence, "unfounded": ruling.note.strip()}
        proved = bool(grounds.get(ruling.verdict, True))
        update: dict[str, object] = {
            "verdict": ruling.verdict if proved else "unsure",
            "verdict_note": ruling.note.strip(),
            "body": (ruling.corrected_body or "").strip() or concern.body,
            "evidence": evidence if ruling.verdict == "refuted" and proved else concern.evidence or evidence,
        }
        if ruling.duplicate_of in self._remarks and not concern.earlier:
            update["said_at"] = self._remarks[ruling.duplicate_of].url
        if not ruling.suggestion_holds:
            update |= {"suggestion": None, "committable": False}
        self._concerns[ruling.id] = concern.model_copy(update=update)
        if ruling.duplicate_of in self._groups:
            self._duplicates[ruling.id] = ruling.duplicate_of
        return proved


def _entry(key: str, accounts: Accounts) -> dict[str, object]:
    concern = combine(accounts)
    first, last = concern.quoted_lines
    entry = {
        "id": key,
        "path": concern.path,
        "lines": f"{first}-{last} at the {'base, removed' if concern.base_lines else 'head'}",
        "quote": concern.code,
        "title": concern.title,
        "body": concern.body,
        "evidence": [item.model_dump() for item in concern.evidence],
        "suggestion": "(delete the lines)" if concern.suggestion == "" else concern.suggestion,
        "decisions": concern.decisions,
        "raised_at_an_earlier_commit": concern.earlier,
    }
    return {name: value for name, value in entry.items() if value}
