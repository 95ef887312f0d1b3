"""Tells which concerns are one defect, as far as code can: word-for-word copies, and one check's one subject.

Of all others only the verifier can say. Their place merely suggests which ones it is asked to compare.
"""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from decisis.domain.concern import RULES, Concern, gravest
from decisis.review.carry import Carried

_CANDIDATES = 60
_VERDICTS = ("confirmed", "unsure", "unverified")  # The strongest first.

Subject = tuple[str, str]


def copies(concerns: Iterable[Concern]) -> dict[str, str]:
    """By a concern's id, that of an earlier one in the list which says exactly the same about the same lines."""
    firsts: dict[tuple[object, ...], str] = {}
    found = {c.id: firsts.setdefault((c.path, c.quoted_lines, c.title, c.body), c.id) for c in concerns}
    return {copy: original for copy, original in found.items() if copy != original}


def without_copies(concerns: Sequence[Concern]) -> list[Concern]:
    by_id = {concern.id: concern for concern in concerns}
    for copy, original in copies(concerns).items():
        by_id[original] = absorb(by_id[original], by_id.pop(copy))
    return list(by_id.values())


def absorb(kept: Concern, twin: Concern) -> Concern:
    """`kept`, with every lens and piece of evidence of both, and the severity that has the stronger verdict."""
    pooled = {
        name: tuple(dict.fromkeys((*getattr(kept, name), *getattr(twin, name))))
        for name in ("lenses", "evidence", "skills", "decisions")
    }
    verdict = min((each.verdict for each in (kept, twin) if each.verdict in _VERDICTS), key=_VERDICTS.index)
    severity = gravest(each.severity for each in (kept, twin) if each.verdict == verdict)
    return kept.but(**pooled, verdict=verdict, severity=severity, may_be_fixed=False)


def candidates(doubted: Sequence[Concern], known: Iterable[Concern]) -> list[Concern]:
    """The known concerns that one of the `doubted` could mean, the nearest first."""
    ids, paths = {concern.id for concern in doubted}, {path for concern in doubted for path in concern.cited_paths}

    def could_be_meant(other: Concern) -> bool:
        if other.state in ("fixed", "withdrawn"):
            return other.source == "model" and not other.omitted and not paths.isdisjoint(other.cited_paths)
        return other.id not in ids

    def distance(other: Concern) -> tuple[bool, bool]:
        return not any(map(other.overlaps, doubted)), paths.isdisjoint(other.cited_paths)

    return sorted(filter(could_be_meant, known), key=distance)[:_CANDIDATES]


@dataclass(frozen=True, slots=True)
class Pairing:
    """What the checks report, set against the earlier concerns. Each subject belongs to one concern."""

    subjects: dict[str, tuple[Subject, ...]] = field(default_factory=dict)  # By earlier id, those still reported.
    reports: dict[str, Concern] = field(default_factory=dict)  # By earlier id, a report that is about it alone.
    new: list[Concern] = field(default_factory=list)  # Each with only those subjects that nobody had.


def pair_subjects(reports: Sequence[Concern], earlier: Sequence[Carried]) -> Pairing:
    """One report may name several subjects, and a rule may match the same code in several places."""
    earlier = [each for each in earlier if each.concern.source == "check"]
    unclaimed = {each.concern.id: list(each.concern.subjects) for each in earlier}
    unpaired = [list(report.subjects) for report in reports]
    pairing = Pairing()
    for old, number, is_edited in _likely_pairs(reports, earlier):
        report, left = reports[number], unpaired[number]
        if is_edited:
            is_free = old.id not in pairing.subjects and left == list(report.subjects)
            shared = (left[:1] if old.subjects else left[:]) if is_free else []
        else:
            shared = _take(left, unclaimed[old.id])
            if old.state in ("fixed", "withdrawn") and (shared != left or old.id in pairing.subjects):
                continue
        for subject in shared:
            left.remove(subject)
        if shared:
            pairing.subjects[old.id] = (*pairing.subjects.get(old.id, ()), *shared)
        if shared and (len(shared) == len(report.subjects) or old.state in ("fixed", "withdrawn")):
            pairing.reports.setdefault(old.id, report)
    pairing.new.extend(report.but(subjects=tuple(left)) for report, left in zip(reports, unpaired, strict=True) if left)
    return pairing


def _likely_pairs(reports: Sequence[Concern], earlier: Sequence[Carried]) -> Iterator[tuple[Concern, int, bool]]:
    """An earlier concern, a report's number, and whether the subject was edited in place. The surest come first."""
    pairs = []
    for each in earlier:
        old, is_closed = each.concern, each.concern.state in ("fixed", "withdrawn")
        for number, report in enumerate(reports):
            is_same = old.check == report.check and not set(old.subjects).isdisjoint(report.subjects)
            if is_same or (not is_closed and _is_edited(each, report)):
                distance = (old.path != report.path, abs(old.start_line - report.start_line))
                pairs.append(((is_closed, not is_same, distance), old, number))
    for (_, is_edited, _), old, number in sorted(pairs, key=lambda pair: pair[0]):
        yield old, number, is_edited


def _is_edited(each: Carried, report: Concern) -> bool:
    """A rule's match stays the same match when its lines are edited, but a dismissal was of the code as it stood."""
    old = each.concern
    if not old.subjects:  # Version 1 of the markers has only the title to go by.
        return (old.path, old.title) == (report.path, report.title) and (old.is_open or each.stands)
    return old.is_open and old.check == report.check and old.check.startswith(RULES) and old.overlaps(report)


def _take(wanted: Collection[Subject], stock: list[Subject]) -> list[Subject]:
    taken = []
    for subject in wanted:
        if subject in stock:
            stock.remove(subject)
            taken.append(subject)
    return taken
