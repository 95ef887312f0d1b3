"""Where a check's concern is shown, and what it is about."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass

from decisis.models import Concern, Evidence, Lens, Severity

MAX_EVIDENCE = 10
_MAX_SUBJECTS = 30  # They are stored in comments, whose size is limited.


@dataclass(frozen=True, slots=True)
class About:
    """By this a later run knows the same report, in whatever words and on whichever line."""

    check: str
    subjects: tuple[tuple[str, str], ...]


def about(check: str, names: Iterable[str], path: str = "") -> About:
    """Without a `path`, the names mean the same in every file."""
    return about_places(check, ((path, name) for name in dict.fromkeys(names)))


def about_places(check: str, places: Iterable[tuple[str, str]]) -> About:
    """Each place is a path and a name or some code. Those past the limit count as one."""
    places = list(places)
    kept, rest = places[:_MAX_SUBJECTS], places[_MAX_SUBJECTS:]
    kept += [("", repr(rest))] if rest else []
    digests = ((path, hashlib.sha256(name.encode(errors="replace")).hexdigest()[:12]) for path, name in kept)
    return About(check, tuple(digests))


@dataclass(frozen=True, slots=True)
class Anchor:
    path: str
    line: int
    code: str
    base_line: int | None = None

    def concern(
        self,
        topic: About,
        severity: Severity,
        title: str,
        body: str,
        evidence: Iterable[Evidence],
        lens: Lens = "contract",
    ) -> Concern:
        return Concern(
            lenses=(lens,),
            severity=severity,
            source="check",
            check=topic.check,
            subjects=topic.subjects,
            verdict="confirmed",
            path=self.path,
            start_line=self.line,
            end_line=self.line,
            base_lines=(self.base_line, self.base_line) if self.base_line else None,
            code=self.code,
            title=title,
            body=body,
            evidence=tuple(dict.fromkeys(evidence))[:MAX_EVIDENCE],
        )
