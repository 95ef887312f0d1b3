"""Tells which concerns are one defect, as far as code can: word-for-word copies, and one check's one subject.

Of all others only the verifier can say. Their place merely suggests which ones it is asked to compare.
"""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import islice, product

from decisis.models import Concern, Evidence, gravest
from decisis.review.carry import Earlier

_CANDIDATES = 60
_CONCERNS_OF_A_RULE = 5
_LISTED_MATCHES = 20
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
        if other.is_closed:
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


def pair_subjects(reports: Sequence[Concern], earlier: Sequence[Earlier]) -> Pairing:
    """One report may name several subjects, and a rule may match the same code in several places."""
    earlier = [each for each in earlier if each.concern.source == "check"]
    unpaired = {number: set(report.subjects) for number, report in enumerate(reports)}
    pairing = Pairing()

    def pair(old: Concern, number: int, subjects: set[Subject]) -> None:
        pairing.subjects[old.id] = (*pairing.subjects.get(old.id, ()), *sorted(subjects))
        unpaired[number] -= subjects
        if old.is_closed or subjects == set(reports[number].subjects):
            pairing.reports.setdefault(old.id, reports[number])

    nearest_first = sorted(product(earlier, unpaired), key=lambda two: _distance(two[0].concern, reports[two[1]]))
    for each, number in nearest_first:
        old = each.concern
        shared = unpaired[number].intersection(old.subjects).difference(pairing.subjects.get(old.id, ()))
        if shared and old.check == reports[number].check and not old.is_closed:
            pair(old, number, shared)
    for each, number in nearest_first:
        left = unpaired[number]
        if left and each.concern.id not in pairing.subjects and _takes_the_rest(each, reports[number], left):
            pair(each.concern, number, set(left))
    cited = {(item.path, item.quote) for each in earlier for item in each.concern.evidence}
    pairing.new.extend(_about_only(left, reports[number], cited) for number, left in unpaired.items() if left)
    return pairing


def fold_matches(concerns: Sequence[Concern]) -> list[Concern]:
    """A rule has few concerns at a time. The last lists its other matches, which move up as the first ones close."""
    by_rule: dict[str, list[Concern]] = {}
    for concern in concerns:
        if concern.is_from_rule and (concern.is_open or concern.state == "raised"):
            by_rule.setdefault(concern.check, []).append(concern)
    by_id = {concern.id: concern for concern in concerns}
    for matches in by_rule.values():
        rest = [by_id.pop(match.id) for match in matches[_CONCERNS_OF_A_RULE:] if not match.earlier]
        if rest:
            last = [match for match in matches if match.id in by_id][-1]
            places = (Evidence(path=m.path, line=m.start_line, quote=m.code.partition("\n")[0][:200]) for m in rest)
            body = f"{last.body}\n\nThe change has {len(rest)} more of these."
            by_id[last.id] = last.but(body=body, evidence=tuple(islice(places, _LISTED_MATCHES)))
    return list(by_id.values())


def _distance(old: Concern, report: Concern) -> tuple[bool, bool, int]:
    return old.is_closed, old.path != report.path, abs(old.start_line - report.start_line)


def _takes_the_rest(each: Earlier, report: Concern, subjects: set[Subject]) -> bool:
    """Whether an earlier concern that has no other report is the one about these `subjects`."""
    old = each.concern
    if old.is_closed:
        return old.check == report.check and subjects <= set(old.subjects)
    if not old.subjects:  # Version 1 of the markers has only the title to go by.
        return (old.path, old.title) == (report.path, report.title) and (old.is_open or each.stands)
    # A rule's match stays the same match when its lines are edited, but a dismissal was of the code as it stood.
    return old.is_open and old.is_from_rule and old.check == report.check and old.overlaps(report)


def _about_only(subjects: set[Subject], report: Concern, cited: Collection[tuple[str, str]]) -> Concern:
    """If the report's other subjects have a comment already, it moves to the first line that none has `cited`."""
    if subjects == set(report.subjects):
        return report
    report = report.but(subjects=tuple(sorted(subjects)))
    line = next(
        (item for item in report.evidence if item.side == "head" and (item.path, item.quote) not in cited), None
    )
    if line is None:
        return report
    return report.but(path=line.path, start_line=line.line, end_line=line.line, code=line.quote, base_lines=None)
