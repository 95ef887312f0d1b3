"""Sorts judged concerns into those to report, those to ask about and those to drop."""

import hashlib
import itertools
from collections.abc import Sequence
from dataclasses import dataclass

from decisis.domain.concern import REPORTED, SEVERITIES, Concern, Severity, reaches


@dataclass(frozen=True)
class Ranking:
    concerns: tuple[Concern, ...]
    questions: tuple[Concern, ...]
    dropped: tuple[Concern, ...]


def rank_concerns(concerns: Sequence[Concern], min_severity: Severity, head: str) -> Ranking:
    reported, questions, dropped = [], [], []
    for concern in sorted(concerns, key=_order):
        wanted = reaches(concern.severity, min_severity)
        if wanted and concern.verdict in REPORTED:
            reported.append(concern)
        elif wanted and concern.verdict == "unsure":
            questions.append(concern)
        else:
            dropped.append(concern)
    taken = {concern.id for concern in concerns if concern.earlier}
    return Ranking(*(tuple(_identified(c, taken, head) for c in group) for group in (reported, questions, dropped)))


def _order(concern: Concern) -> tuple[int, int, str, int, str]:
    return (
        SEVERITIES.index(concern.severity),
        -len(concern.lenses),
        concern.path,
        concern.start_line,
        concern.title,
    )


def _identified(concern: Concern, taken: set[str], head: str) -> Concern:
    """The id rests on the file and the code that was first quoted, so it outlasts new wording and moved lines."""
    if concern.earlier:
        return concern.model_copy(update={"commit": head})
    key = hashlib.sha256(f"{concern.path}\0{' '.join(concern.code.split())}".encode(errors="replace")).hexdigest()[:12]
    names = itertools.chain([key], (f"{key}-{number}" for number in itertools.count(2)))
    free = next(name for name in names if name not in taken)
    taken.add(free)
    return concern.model_copy(update={"id": free, "commit": head})
