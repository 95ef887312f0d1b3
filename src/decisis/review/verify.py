"""Runs the verifier: shows it the concerns and all that they might duplicate, and applies its verdicts."""

from collections.abc import Mapping, Sequence
from typing import Any

from pydantic import ValidationError

from decisis.context import Context
from decisis.llm.budget import Budget
from decisis.llm.question import Result, explain, json_block
from decisis.models import DISPROVED, Comment, Concern, Evidence, Finding
from decisis.review import briefing
from decisis.review.answers import SUBMIT_VERDICTS, GivenVerdict
from decisis.review.chunks import Chunk
from decisis.review.duplicates import possible_duplicates
from decisis.review.locate import Locator
from decisis.text.words import cut

_COMMENTS = 30
_FINDINGS = 30
_EXCERPT_CHARACTERS = 600
_AT_HEAD = "The proof of a fix must be code at the head."
_STATES = {"raised": "open", "reopened": "open"}  # The verifier is shown these states as `open`.


async def run_verifier(
    answer: "VerifierAnswer", chunk: Chunk, budget: Budget, deadline: float, context: Context
) -> tuple[Result, list[Concern]]:
    """Returns how the verifier ended, and the concerns of `answer` with their verdicts."""
    known = chunk.knowledge.skills
    cited = dict.fromkeys(name for concern in answer.concerns for name in concern.skills if name in known)
    skills = briefing.skills_text([known[name] for name in cited])
    result = await context.ask(
        chunk.question("verifier", "verifier", answer, budget, deadline, skills, answer.listing())
    )
    # A verifier that did not finish might still have changed its mind, so it closes no earlier concern.
    return result, [c for c in answer.concerns if result.answered or not (c.earlier and c.verdict in DISPROVED)]


class VerifierAnswer:
    """Lists the concerns to verify and all that they might duplicate, under short ids, and takes the verdicts."""

    tool = SUBMIT_VERDICTS

    def __init__(
        self,
        to_verify: Sequence[Concern],
        known: Sequence[Concern],
        comments: Sequence[Comment],
        findings: Sequence[Finding],
        locator: Locator,
    ) -> None:
        paths = {concern.path for concern in to_verify}
        near = [comment for comment in comments if not comment.anchor or comment.anchor.path in paths]
        self._to_verify = {f"c{number}": concern for number, concern in enumerate(to_verify, 1)}
        self._known = {f"e{number}": concern for number, concern in enumerate(possible_duplicates(to_verify, known), 1)}
        self._comments = {f"p{number}": comment for number, comment in enumerate(near[-_COMMENTS:], 1)}
        self._findings = {f"f{n}": f for n, f in enumerate([f for f in findings if f.path in paths][:_FINDINGS], 1)}
        self._locator = locator
        self._judged: dict[str, Concern] = {}
        self._asked_for_proof = False
        self.duplicates: dict[str, str] = {}  # Maps a duplicate's id to the original's id.

    def listing(self) -> str:
        said = [
            {"id": key, "path": comment.anchor and comment.anchor.path, "text": comment.body[:_EXCERPT_CHARACTERS]}
            for key, comment in self._comments.items()
        ]
        found = [
            {"id": key, **finding.model_dump(include={"path", "start_line", "message"})}
            for key, finding in self._findings.items()
        ]
        lists = (
            ("people's comments on the pull request", said),
            ("other tools' findings", found),
            ("known concerns, only to compare with", [_known_entry(*pair) for pair in self._known.items()]),
            ("concerns to verify", [_entry(*pair) for pair in self._to_verify.items()]),
        )
        return "\n\n".join(json_block(items, kind=kind) for kind, items in lists if items)

    def receive(self, answer: Mapping[str, Any]) -> str | None:
        items = answer.get("verdicts")
        problems, unproved = [], []
        for number, item in enumerate(items if isinstance(items, list) else [], 1):
            try:
                given = GivenVerdict.model_validate(item)
            except ValidationError as error:
                problems.append(f"Verdict {number} is malformed: {explain(error)}.")
                continue
            if given.id in self._to_verify and not self._apply(given):
                unproved.append(given.id)
        if unproved and not self._asked_for_proof:
            self._asked_for_proof = True
            problems.append(
                f"To dismiss {', '.join(unproved)}, give a note, and quote the deciding code exactly. {_AT_HEAD}"
            )
        if waiting := [key for key in self._to_verify if key not in self._judged]:
            problems.append(f"There is no verdict yet for {', '.join(waiting)}.")
        return "\n".join([*problems, "Any others are recorded. Submit just these."]) if problems else None

    @property
    def concerns(self) -> list[Concern]:
        """The concerns with their verdicts. Those that got none are `unverified`."""
        return [self._judged.get(key) or concern.but(verdict="unverified") for key, concern in self._to_verify.items()]

    @property
    def summary(self) -> str:
        return f"{sum(concern.verdict == 'confirmed' for concern in self.concerns)} confirmed"

    def _apply(self, given: GivenVerdict) -> bool:
        """Records a verdict. A disproof without proof returns False, and leaves a question or the check's report."""
        concern = self._to_verify[given.id]
        evidence = self._locator.evidence(given.evidence)
        proved = _is_proved(given, evidence, concern)
        concern = concern.but(
            verdict=given.verdict if proved else "confirmed" if concern.source == "check" else "unsure",
            verdict_note=given.note.strip(),
            # A verdict that lacks its proof must not bury the concern as a nit either.
            severity=given.severity if given.severity and proved else concern.severity,
            is_verified_blocker=given.verdict == "confirmed" and (given.severity or concern.severity) == "blocker",
            rank=self._judged[given.id].rank if given.id in self._judged else len(self._judged) + 1,
            body=(given.corrected_body or "").strip() or concern.body,
            evidence=evidence if given.verdict == "refuted" and proved else concern.evidence or evidence,
        )
        if not given.suggestion_holds:
            concern = concern.but(suggestion=None, committable=False)
        self._judged[given.id] = self._link_duplicate(concern, given.duplicate_of or "")
        return proved

    def _link_duplicate(self, concern: Concern, key: str) -> Concern:
        """Records that a concern repeats the concern, comment or finding with the short id `key`."""
        self.duplicates.pop(concern.id, None)
        if original := self._to_verify.get(key) or self._known.get(key):
            self.duplicates[concern.id] = original.id
        if concern.earlier or concern.source == "check":
            return concern
        if key in self._comments:
            return concern.but(said_at=self._comments[key].url)
        return concern.but(omitted="repeated") if key in self._findings else concern


def _is_proved(given: GivenVerdict, evidence: Sequence[Evidence], concern: Concern) -> bool:
    if concern.source == "check" and given.verdict == "unfounded":  # A check does not go by belief.
        return bool(evidence)
    # Overturning an earlier confirmation takes a quote of the code as it is now.
    if concern.verdict == "confirmed" and given.verdict in ("refuted", "unfounded"):
        return any(item.side == "head" for item in evidence)
    if given.verdict in ("refuted", "pre-existing"):
        return bool(evidence)
    if given.verdict == "unfounded":
        return bool(given.note.strip())
    return True


def _entry(key: str, concern: Concern) -> dict[str, object]:
    entry = {
        **_place(key, concern),
        "severity": concern.severity,
        "from": "a static check" if concern.source == "check" else "",
        "quote": concern.code,
        "title": concern.title,
        "body": concern.body,
        "evidence": [item.model_dump() for item in concern.evidence],
        "suggestion": "(delete the lines)" if concern.suggestion == "" else concern.suggestion,
        "skills": concern.skills,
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
