"""Sets today's concerns against what was said before: by decisis in earlier runs, and by people."""

from collections.abc import Collection, Sequence

from decisis.domain.concern import DISPROVED, OPEN, SEVERITIES, Concern, reaches
from decisis.domain.pulls import Remark
from decisis.domain.words import overlap, words
from decisis.review.carry import Carried
from decisis.review.merge import LIKELY, likeness

_NEAR_LINES = 3


def reconcile(
    judged: Sequence[Concern], carried: Sequence[Carried], unchecked: Collection[str], reread: Collection[str] = ()
) -> list[Concern]:
    """Every concern once, under its first id.

    The checks' silence means a fix except in the `unchecked` paths, and the reviewers' only in those `reread`.
    """

    def after_silence(each: Carried) -> Concern:
        old = each.concern
        if old.source == "check":
            is_fixed = old.cited_paths.isdisjoint(unchecked)
        else:
            is_fixed = not each.stands and old.path in reread
        return old.with_verdict("fixed") if is_fixed else old

    retried = {concern.id: concern for concern in judged if concern.earlier}
    fresh = [concern for concern in judged if not concern.earlier]
    repeats = _match(fresh, carried)
    earlier = [
        _updated(old, fresh[repeats[index]] if index in repeats else None, retried.get(old.concern.id))
        or after_silence(old)
        for index, old in enumerate(carried)
        if old.stands or old.concern.verdict != "dismissed"
    ]
    return [*earlier, *(new for index, new in enumerate(fresh) if index not in repeats.values())]


def credit_people(concerns: Sequence[Concern], remarks: Sequence[Remark]) -> list[Concern]:
    """For those that a person has made in much the same words, on the same lines. The verifier knows the others."""

    def says(remark: Remark, concern: Concern) -> bool:
        place = remark.anchor
        if not place or place.path != concern.path:
            return False
        near = place.start - _NEAR_LINES <= concern.end_line and concern.start_line <= place.end + _NEAR_LINES
        theirs = words(remark.body) - words(concern.code)
        return near and len(theirs) > 1 and overlap(theirs, words(f"{concern.title} {concern.body}")) >= 0.5

    def credited(concern: Concern) -> Concern:
        said = next((remark for remark in remarks if says(remark, concern)), None)
        return concern.model_copy(update={"said_at": said.url}) if said else concern

    return [concern if concern.earlier else credited(concern) for concern in concerns]


def _match(fresh: Sequence[Concern], carried: Sequence[Carried]) -> dict[int, int]:
    """By an earlier concern's index, that of its repeat. The most alike pair up first, and each serves once."""
    pairs = [
        (likeness(new, old.concern), old_index, new_index)
        for old_index, old in enumerate(carried)
        for new_index, new in enumerate(fresh)
        if _is_repeat(new, old)
    ]
    matched: dict[int, int] = {}
    for _, old_index, new_index in sorted(pairs, key=lambda pair: -pair[0]):
        if old_index not in matched and new_index not in matched.values():
            matched[old_index] = new_index
    return matched


def _is_repeat(new: Concern, carried: Carried) -> bool:
    old = carried.concern
    if new.verdict not in OPEN or new.path != old.path or old.verdict == "fixed":
        return False
    if old.verdict == "dismissed" and not carried.stands:
        return False
    if likeness(new, old) >= LIKELY or (new.source == old.source == "check" and new.title == old.title):
        return True
    # On unchanged code the wording does not matter. Only a graver charge is taken for another defect.
    meets = new.start_line <= old.end_line and old.start_line <= new.end_line
    beyond = set(range(new.start_line, new.end_line + 1)) - set(range(old.start_line, old.end_line + 1))
    return carried.stands and meets and beyond.isdisjoint(carried.added) and reaches(old.severity, new.severity)


def _updated(carried: Carried, repeat: Concern | None, retried: Concern | None) -> Concern | None:
    """None if this run has said nothing of it."""
    old = carried.concern
    if old.verdict in ("fixed", "dismissed"):
        return old
    if repeat and (repeat.verdict == "confirmed" or old.verdict != "confirmed"):
        severity = min(old.severity, repeat.severity, key=SEVERITIES.index)
        return repeat.model_copy(update={"id": old.id, "earlier": True, "severity": severity, "said_at": old.said_at})
    if repeat:
        return old
    if retried and retried.verdict == "confirmed":
        return retried
    if retried and retried.verdict in DISPROVED:
        is_fixed = (old.verdict, retried.verdict) == ("confirmed", "refuted") and not carried.same_head
        return retried.with_verdict("fixed") if is_fixed else retried
    return None
