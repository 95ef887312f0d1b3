"""The hidden, versioned markers in which the bot's own posts keep a pull request's review state."""

import base64
import re
import zlib
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from decisis.domain.concern import Concern
from decisis.domain.report import Report

_SUMMARY_CHARACTERS = 16_000
_UNPACKED_BYTES = 4_000_000
_KEPT_ELSEWHERE = "See the review on the pull request."

M = TypeVar("M", bound=BaseModel)


def summary_marker(report: Report) -> str:
    """Holds as much of the report as fits, so that the same head needs no second review."""
    slim = report.model_copy(update={"dropped": (), "findings": (), "notices": ()})
    if len(marker := _write("summary", slim)) <= _SUMMARY_CHARACTERS:
        return marker
    concerns = [_outline(concern) for concern in report.concerns]
    while True:
        slim = slim.model_copy(update={"files": (), "questions": (), "concerns": tuple(concerns)})
        if len(marker := _write("summary", slim)) <= _SUMMARY_CHARACTERS or not concerns:
            return marker
        concerns = concerns[: len(concerns) // 2]  # The most severe come first, so `fail_on` still holds.


def concern_marker(concern: Concern) -> str:
    return _write("concern", _outline(concern).model_copy(update={"code": concern.code}))


def review_marker(token: str) -> str:
    return f"<!-- decisis:review v1 {token} -->"


def visible_text(body: str) -> str:
    """What a comment says, without its marker and its evidence."""
    return body.partition("\n")[2].partition("\n\n<details>")[0].partition("\n\n<sub>")[0]


def is_summary(body: str) -> bool:
    return body.startswith("<!-- decisis:summary v")


def read_summary(body: str) -> Report | None:
    return _read("summary", body, Report)


def read_concern(body: str) -> Concern | None:
    return _read("concern", body, Concern)


def _outline(concern: Concern) -> Concern:
    prose = {"body": _KEPT_ELSEWHERE, "evidence": (), "code": "", "verdict_note": ""}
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
