"""The hidden, versioned markers in which the bot's own comments store a pull request's review state.

A marker is an HTML comment on the first line. Those of summaries and concerns hold compressed JSON.
"""

import base64
import hashlib
import hmac
import re
import zlib
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from decisis.models import DISPROVED, RULES, Concern, FailOn, Frozen, Report

CLOSED = "> **Closed.** "  # This is put before the text of a comment whose concern is closed.
KEPT_ELSEWHERE = "Its full text is in an earlier version of the summary comment."
_SUMMARY_CHARACTERS = 16_000  # The size that a summary's marker normally stays within.
_MOST_SUMMARY_CHARACTERS = 45_000  # A marker grows to this size, at the cost of visible text, before it drops concerns.
_SHORT_CODE_CHARACTERS = 100
BODY_CHARACTERS = 2_000
_EVIDENCE_ITEMS = 5
_UNPACKED_BYTES = 4_000_000
_STRETCHING_ROUNDS = 50_000  # Signatures are public, so guessing a short key from one must be slow.
_MARKER = re.compile(r"<!-- decisis:(summary|concern) v([12]) ([A-Za-z0-9+/=]+)(?: ([0-9a-f]+))? -->")

M = TypeVar("M", bound=BaseModel)


class Job(Frozen):
    """One of the jobs that review a pull request. Version 1 of the markers names none, and has an empty id."""

    id: str = ""
    label: str = ""
    ignore: tuple[str, ...] = ()  # The patterns that the workflow gives this job, without those of the config file.
    in_matrix: bool = False

    @property
    def is_one_of_several(self) -> bool:
        return self.in_matrix or bool(self.ignore)


class StoredSummary(Frozen):
    job: Job = Job()
    fail_on: FailOn = "never"
    report: Report  # Without its dropped concerns.
    unlisted: tuple[Concern, ...] = ()  # Concerns that were once open, and are now closed or too minor to show.
    spent_usd: float | None = None  # On all of this job's reviews so far. None if unknown, as in older summaries.


class StoredConcern(Frozen):
    job: str = ""
    concern: Concern
    resolved: bool = False  # Its thread was resolved when this was written. Unresolving it then undoes a dismissal.


@dataclass(frozen=True, slots=True)
class Ruling:
    verb: str  # `dismiss` on a maintainer's command, `withdraw` on their argument, or `reopen` on either.
    concern: str  # Its id.


@dataclass(frozen=True)
class Signer:
    """Signs summaries. All workflows of a repository post under one name, and some post a stranger's text."""

    secret: str | None
    pull_url: str

    def sign(self, data: str) -> str:
        return hmac.new(self._key, data.encode(), "sha256").hexdigest()[:32] if self.secret else ""

    def has_signed(self, body: str) -> bool:
        found = _MARKER.match(body)
        return bool(found and found[4] and hmac.compare_digest(found[4], self.sign(found[3])))

    @cached_property
    def _key(self) -> bytes:
        return hashlib.pbkdf2_hmac("sha256", (self.secret or "").encode(), self.pull_url.encode(), _STRETCHING_ROUNDS)


def summary_marker(stored: StoredSummary, signer: Signer, inline: Collection[str] = ()) -> str:
    """Stores as much as fits, for the next review. `inline` holds the ids of the concerns that have a thread."""
    report = stored.report.but(dropped=(), findings=(), notices=())
    # A closed concern keeps its text while there is room, since it can be reopened.
    if len(marker := _signed_marker(stored.but(report=report), signer)) <= _SUMMARY_CHARACTERS:
        return marker
    unlisted = tuple(c if c.is_open else _without_text(c) for c in stored.unlisted)
    stored = stored.but(unlisted=unlisted)

    for shorter in _shorter_reports(report, inline):
        marker = _signed_marker(stored.but(report=shorter), signer)
        if len(marker) <= _SUMMARY_CHARACTERS:
            return marker
    return _last_resort_marker(stored.but(report=shorter, unlisted=()), signer)


def is_summary(body: str) -> bool:
    return body.startswith("<!-- decisis:summary v")


def read_summary(body: str) -> StoredSummary | None:
    if report := _unpack(body, "summary", "1", Report):
        unlisted = tuple(map(_from_version_1, report.dropped))
        return StoredSummary(report=_map_listed(_from_version_1, report).but(dropped=()), unlisted=unlisted)
    stored = _unpack(body, "summary", "2", StoredSummary)
    return stored and stored.but(report=stored.report.but(fail_on=stored.fail_on))


def concern_marker(concern: Concern, job: str, *, resolved: bool = False) -> str:
    kept = _without_text(concern).but(body=concern.body[:BODY_CHARACTERS], evidence=concern.evidence[:_EVIDENCE_ITEMS])
    return f"<!-- decisis:concern v2 {_pack(StoredConcern(job=job, concern=kept, resolved=resolved))} -->"


def read_concern(body: str) -> StoredConcern | None:
    if concern := _unpack(body, "concern", "1", Concern):
        return StoredConcern(concern=_from_version_1(concern))
    return _unpack(body, "concern", "2", StoredConcern)


def answer_marker(comment: int, verb: str, ruling: Ruling | None = None, dollars: float | None = 0) -> str:
    cost = " $?" if dollars is None else f" ${dollars:.6f}" if dollars else ""
    ruled = f" {ruling.verb} {ruling.concern}" if ruling else ""
    return f"<!-- decisis:answer v1 {comment} {verb}{ruled}{cost} -->"


def read_answer(body: str) -> tuple[int, str, Ruling | None] | None:
    """Returns the id of the comment that a bot's comment answers, its verb, and what the answer did to a concern."""
    found = re.match(r"<!-- decisis:answer v1 (\d+) (\w+)(?: (\w+) ([\w-]+))?(?: \$\S+)? -->", body)
    return (int(found[1]), found[2], Ruling(found[3], found[4]) if found[3] else None) if found else None


def cost_of_answer(body: str) -> float | None:
    """Returns what the model's answer in a comment cost. Any other comment cost nothing."""
    found = re.match(r"<!-- decisis:answer v1 [\w -]+ \$(\?|\d+\.\d+) -->", body)
    return (None if found[1] == "?" else float(found[1])) if found else 0


def review_marker(token: str) -> str:
    return f"<!-- decisis:review v1 {token} -->"


def is_review(body: str) -> bool:
    return body.startswith("<!-- decisis:review v")


def visible_text(body: str) -> str:
    """Returns a bot's comment without its marker, its evidence and its footer."""
    return as_first_posted(body).partition("\n\n<details>")[0].partition("\n\n<sub>")[0]


def as_first_posted(body: str) -> str:
    """Returns a concern's comment without its marker, and without the line that says it is closed."""
    text = body.partition("\n")[2]
    return text.partition("\n\n")[2] if text.startswith(CLOSED) else text


def _shorter_reports(report: Report, inline: Collection[str]) -> Iterator[Report]:
    """Yields the report, and then ever shorter forms of it that still list every concern."""
    yield report
    report = report.but(concerns=tuple(_without_text(c) if c.id in inline else c for c in report.concerns))
    yield report
    report = report.but(files=())
    yield report
    yield _map_listed(_without_text, report)


def _last_resort_marker(stored: StoredSummary, signer: Signer) -> str:
    """Shortens the quoted code and, if that is not enough, drops the least severe concerns."""
    report = _map_listed(_with_short_code, stored.report)

    def marker() -> str:
        return _signed_marker(stored.but(report=report), signer)

    if len(marker()) > _MOST_SUMMARY_CHARACTERS:
        # Without `reading`, the next review reads the whole change and can find the dropped concerns again.
        report = report.but(reading=None, questions=())
    while len(marker()) > _MOST_SUMMARY_CHARACTERS and report.concerns:
        report = report.but(concerns=report.concerns[: len(report.concerns) * 9 // 10])
    return marker()


def _signed_marker(stored: StoredSummary, signer: Signer) -> str:
    data = _pack(stored)
    payload = f"{data} {signer.sign(data)}".rstrip()
    return f"<!-- decisis:summary v2 {payload} -->"


def _from_version_1(concern: Concern) -> Concern:
    """Version 1 stored a concern's state in its verdict, and did not name its check."""
    if concern.state == "raised":
        concern = concern.but(state="withdrawn" if concern.verdict in DISPROVED else "open")
    is_rule = concern.source == "check" and concern.skills
    return concern.but(check=f"{RULES}{concern.skills[0]}/") if is_rule else concern


def _map_listed(change: Callable[[Concern], Concern], report: Report) -> Report:
    return report.but(concerns=tuple(map(change, report.concerns)), questions=tuple(map(change, report.questions)))


def _without_text(concern: Concern) -> Concern:
    return concern.but(
        body=KEPT_ELSEWHERE, evidence=(), team_rules=(), verdict_note="", suggestion=None, committable=False
    )


def _with_short_code(concern: Concern) -> Concern:
    """The start of the code is enough to find it again."""
    return concern.but(code=concern.code[:_SHORT_CODE_CHARACTERS])


def _pack(value: BaseModel) -> str:
    return base64.b64encode(zlib.compress(value.model_dump_json(exclude_defaults=True).encode(), 9)).decode()


def _unpack(body: str, kind: str, version: str, model: type[M]) -> M | None:
    """A marker counts only at the very start, where no text from a model or a pull request can stand."""
    found = _MARKER.match(body)
    if not found or found.group(1, 2) != (kind, version):
        return None
    try:
        unpacked = zlib.decompressobj().decompress(base64.b64decode(found[3]), _UNPACKED_BYTES)
        return model.model_validate_json(unpacked, extra="ignore")
    except (ValidationError, ValueError, zlib.error):
        return None
