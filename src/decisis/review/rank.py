"""Sorts judged concerns into those to report, those to ask about and those to drop."""

import hashlib
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from decisis.domain.concern import SEVERITIES, Concern, Severity, reaches


@dataclass(frozen=True)
class Ranking:
    concerns: tuple[Concern, ...]
    questions: tuple[Concern, ...]
    dropped: tuple[Concern, ...]


def rank_concerns(concerns: Iterable[Concern], min_severity: Severity) -> Ranking:
    reported, questions, dropped = [], [], []
    for concern in sorted(concerns, key=_order):
        wanted = reaches(concern.severity, min_severity)
        if wanted and concern.verdict in ("confirmed", "unverified"):
            reported.append(concern)
        elif wanted and concern.verdict == "unsure":
            questions.append(concern)
        else:
            dropped.append(concern)
    seen: Counter[str] = Counter()
    return Ranking(*(tuple(_identified(c, seen) for c in group) for group in (reported, questions, dropped)))


def _order(concern: Concern) -> tuple[int, int, str, int, str]:
    return (
        SEVERITIES.index(concern.severity),
        -len(concern.lenses),
        concern.path,
        concern.start_line,
        concern.title,
    )


def _identified(concern: Concern, seen: Counter[str]) -> Concern:
    """The id rests on the file and the quoted code, so it outlasts new wording and moved lines."""
    key = hashlib.sha256(f"{concern.path}\0{' '.join(concern.code.split())}".encode(errors="replace")).hexdigest()[:12]
    seen[key] += 1
    return concern.model_copy(update={"id": key if seen[key] == 1 else f"{key}-{seen[key]}"})
