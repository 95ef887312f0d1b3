"""Recognises the concerns that an earlier run has posted."""

from collections.abc import Sequence

from decisis.domain.concern import Concern, reaches
from decisis.domain.words import overlap, words


def already_said(concerns: Sequence[Concern], posted: Sequence[Concern]) -> dict[str, Concern]:
    """By a concern's id, its earlier comment: one on the same code, and no less severe. Each serves once."""
    pairs = [
        (concern.around == earlier.around, overlap(words(concern.title), words(earlier.title)), concern.id, index)
        for concern in concerns
        for index, earlier in enumerate(posted)
        if (concern.path, concern.code.split()) == (earlier.path, earlier.code.split())
        and (reaches(earlier.severity, concern.severity) or concern.title == earlier.title)
    ]
    matched: dict[str, int] = {}
    for *_, key, index in sorted(pairs, reverse=True):
        if key not in matched and index not in matched.values():
            matched[key] = index
    return {key: posted[index] for key, index in matched.items()}
