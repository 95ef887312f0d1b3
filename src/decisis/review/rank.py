"""Sorts concerns into those to report, those to ask about and those to drop, and names the new ones."""

import hashlib
import itertools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from decisis.models import SEVERITIES, Concern, Severity, reaches
from decisis.review.lifecycle import after_reporting


@dataclass(frozen=True)
class Ranking:
    concerns: tuple[Concern, ...]
    questions: tuple[Concern, ...]
    dropped: tuple[Concern, ...]


def rank_concerns(concerns: Sequence[Concern], shown_from: Severity, head: str, used_ids: Iterable[str]) -> Ranking:
    """What was closed at an earlier commit is no longer news, and is left out."""
    reported: list[Concern] = []
    questions: list[Concern] = []
    dropped: list[Concern] = []
    for concern in sorted((after_reporting(concern, shown_from) for concern in concerns), key=_order):
        if concern.is_open and reaches(concern.severity, shown_from):
            (questions if concern.verdict == "unsure" else reported).append(concern)
        elif concern.closed_at == head or not concern.is_closed:
            dropped.append(concern)
    taken = set(used_ids)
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
        return concern.but(commit=concern.commit or head)  # One that was found again has its new lines.
    key = hashlib.sha256(f"{concern.path}\0{' '.join(concern.code.split())}".encode(errors="replace")).hexdigest()[:12]
    names = itertools.chain([key], (f"{key}-{number}" for number in itertools.count(2)))
    free = next(name for name in names if name not in taken)
    taken.add(free)
    return concern.but(id=free, commit=head)
