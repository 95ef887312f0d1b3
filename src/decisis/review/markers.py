"""The hidden, versioned markers in which the bot's own posts keep a pull request's review state."""

import base64
import re
import zlib
from collections.abc import Collection
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from decisis.domain.concern import Concern
from decisis.domain.report import Report

CLOSED = "> **Closed.** "  # Begins the first line of a comment whose concern is fixed or withdrawn.
_SUMMARY_CHARACTERS = 16_000
_BODY_CHARACTERS = 2_000
_EVIDENCE_ITEMS = 5
_UNPACKED_BYTES = 4_000_000
KEPT_ELSEWHERE = "Its full text is in an earlier version of the summary comment."

M = TypeVar("M", bound=BaseModel)


def summary_marker(report: Report, inline: Collection[str] = ()) -> str:
    """Holds as much of the report as fits, for the next review. Those `inline` have their words in their threads."""
    fixed = tuple(map(_outline, report.dropped_as("fixed")))
    slim = report.model_copy(update={"dropped": fixed, "findings": (), "notices": ()})
    cuts: tuple[dict[str, object], ...] = (
        {},
        {"concerns": tuple(_outline(c) if c.id in inline else c for c in report.concerns)},
        {"files": ()},
        {"concerns": tuple(map(_outline, report.concerns)), "questions": tuple(map(_outline, report.questions))},
    )
    for cut in cuts:
        slim = slim.model_copy(update=cut)
        if len(marker := _write("summary", slim)) <= _SUMMARY_CHARACTERS:
            return marker
    # Without its reading, the next review starts afresh. The most severe concerns come first and stay longest.
    slim = slim.model_copy(update={"reading": None, "dropped": (), "questions": ()})
    while len(marker := _write("summary", slim)) > _SUMMARY_CHARACTERS and slim.concerns:
        slim = slim.model_copy(update={"concerns": slim.concerns[: len(slim.concerns) // 2]})
    return marker


def concern_marker(concern: Concern) -> str:
    kept = {"body": concern.body[:_BODY_CHARACTERS], "evidence": concern.evidence[:_EVIDENCE_ITEMS]}
    return _write("concern", _outline(concern).model_copy(update=kept))


def answer_marker(comment: int, verb: str) -> str:
    return f"<!-- decisis:answer v1 {comment} {verb} -->"


def read_answer(body: str) -> tuple[int, str] | None:
    """The id of the comment that was answered, and what it asked for."""
    found = re.match(r"<!-- decisis:answer v1 (\d+) (\w+) -->", body)
    return (int(found[1]), found[2]) if found else None


def review_marker(token: str) -> str:
    return f"<!-- decisis:review v1 {token} -->"


def visible_text(body: str) -> str:
    """What a comment says, without its marker and its evidence."""
    text = body.partition("\n")[2]
    text = text.partition("\n\n")[2] if text.startswith(CLOSED) else text
    return text.partition("\n\n<details>")[0].partition("\n\n<sub>")[0]


def is_summary(body: str) -> bool:
    return body.startswith("<!-- decisis:summary v")


def read_summary(body: str) -> Report | None:
    return _read("summary", body, Report)


def read_concern(body: str) -> Concern | None:
    return _read("concern", body, Concern)


def _outline(concern: Concern) -> Concern:
    prose = {"body": KEPT_ELSEWHERE, "evidence": (), "verdict_note": ""}
    return concern.model_copy(update={**prose, "suggestion": None, "committable": False})


def _write(kind: str, value: BaseModel) -> str:
    packed = zlib.compress(value.model_dump_json(exclude_defaults=True).encode(), 9)
    return f"<!-- decisis:{kind} v1 {base64.b64encode(packed).decode()} -->"


def _read(kind: str, body: str, model: type[M]) -> M | None:
    """A marker counts only at the very start, where no text from a model or a pull request can stand."""
    found = re.match(rf"<!-- decisis:{kind} v1 ([A-Za-z0-9+/=]+) -->", body)
    if not found:
        return None
    try:
        unpacked = zlib.decompressobj().decompress(base64.b64decode(found[1]), _UNPACKED_BYTES)
        return model.model_validate_json(unpacked, extra="ignore")
    except (ValidationError, ValueError, zlib.error):
        return None
