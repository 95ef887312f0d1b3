"""Recognises the concerns that are the same defect, as far as that takes no model.

Two concerns of reviewers are merged here only if they are word-for-word copies. For all others the verifier decides,
and this module picks which ones it compares. A static check's report is matched with an earlier concern by its
subjects: the names or pieces of code that it is about.
"""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import islice, product

from decisis.models import Concern, Evidence, most_severe
from decisis.review.carry import EarlierConcern

_MOST_COMPARED = 60
_CONCERNS_PER_RULE = 5
_LISTED_MATCHES = 20
_VERDICTS = ("confirmed", "unsure", "unverified")  # The strongest first.

Subject = tuple[str, str]  # See `Concern.subjects`.


# Duplicates among the reviewers' concerns


def find_copies(concerns: Iterable[Concern]) -> dict[str, str]:
    """Maps the id of each word-for-word copy to the id of the first such concern in the list."""
    firsts: dict[tuple[object, ...], str] = {}
    found = {c.id: firsts.setdefault((c.path, c.quoted_lines, c.title, c.body), c.id) for c in concerns}
    return {copy: original for copy, original in found.items() if copy != original}


def without_copies(concerns: Sequence[Concern]) -> list[Concern]:
    by_id = {concern.id: concern for concern in concerns}
    for copy, original in find_copies(concerns).items():
        by_id[original] = merge_duplicate(by_id[original], by_id.pop(copy))
    return list(by_id.values())


def merge_duplicate(kept: Concern, duplicate: Concern) -> Concern:
    """Merges `duplicate` into `kept`. The stronger verdict wins, and brings its severity along."""
    pooled = {
        name: tuple(dict.fromkeys((*getattr(kept, name), *getattr(duplicate, name))))
        for name in ("lenses", "evidence", "skills", "decisions")
    }
    verdict = min((each.verdict for each in (kept, duplicate) if each.verdict in _VERDICTS), key=_VERDICTS.index)
    severity = most_severe(each.severity for each in (kept, duplicate) if each.verdict == verdict)
    rank = min((each.rank for each in (kept, duplicate) if each.rank), default=0)
    kept = kept.but(is_verified_blocker=kept.is_verified_blocker or duplicate.is_verified_blocker)
    return kept.but(**pooled, verdict=verdict, severity=severity, rank=rank, may_be_fixed=False)


def possible_duplicates(to_verify: Sequence[Concern], known: Iterable[Concern]) -> list[Concern]:
    """Returns the known concerns that the verifier should compare with `to_verify`, the nearest first."""
    ids, paths = {concern.id for concern in to_verify}, {path for concern in to_verify for path in concern.cited_paths}

    def could_be_meant(other: Concern) -> bool:
        if other.is_closed:
            return other.source == "model" and not other.omitted and not paths.isdisjoint(other.cited_paths)
        return other.id not in ids

    def distance(other: Concern) -> tuple[bool, bool]:
        return not any(map(other.overlaps, to_verify)), paths.isdisjoint(other.cited_paths)

    return sorted(filter(could_be_meant, known), key=distance)[:_MOST_COMPARED]


# The static checks' reports and the earlier concerns


@dataclass(frozen=True, slots=True)
class ReportMatches:
    """How the checks' reports relate to the earlier concerns. Each reported subject goes to exactly one concern."""

    # By an earlier concern's id, its subjects that are still reported.
    subjects: dict[str, tuple[Subject, ...]] = field(default_factory=dict)
    # By an earlier concern's id, the report that replaces its text. A report that is shared with others replaces none.
    reports: dict[str, Concern] = field(default_factory=dict)
    # The reports that have new subjects, narrowed to those.
    new: list[Concern] = field(default_factory=list)


def match_reports(reports: Sequence[Concern], earlier: Sequence[EarlierConcern]) -> ReportMatches:
    """Assigns the subjects of the checks' reports to earlier concerns.

    One report may name several subjects. A rule may match identical code in several places, so the nearest wins.
    """
    earlier = [each for each in earlier if each.concern.source == "check"]
    unassigned = {index: set(report.subjects) for index, report in enumerate(reports)}
    nearest_first = sorted(product(earlier, unassigned), key=lambda pair: _distance(pair[0].concern, reports[pair[1]]))
    matches = ReportMatches()

    def assign(old: Concern, index: int, subjects: set[Subject]) -> None:
        matches.subjects[old.id] = (*matches.subjects.get(old.id, ()), *sorted(subjects))
        unassigned[index] -= subjects
        if old.is_closed or subjects == set(reports[index].subjects):
            matches.reports.setdefault(old.id, reports[index])

    # First, each concern that is not closed keeps the subjects that it already had.
    for each, index in nearest_first:
        old = each.concern
        shared = unassigned[index].intersection(old.subjects).difference(matches.subjects.get(old.id, ()))
        if shared and old.check == reports[index].check and not old.is_closed:
            assign(old, index, shared)

    # Then a concern that got nothing may adopt what is left of a report.
    for each, index in nearest_first:
        left = unassigned[index]
        if left and each.concern.id not in matches.subjects and _can_adopt(each, reports[index], left):
            assign(each.concern, index, set(left))

    # Whatever remains is new.
    cited = {(item.path, item.quote) for each in earlier for item in each.concern.evidence}
    matches.new.extend(_narrow_to(left, reports[index], cited) for index, left in unassigned.items() if left)
    return matches


def limit_rule_matches(concerns: Sequence[Concern]) -> list[Concern]:
    """Keeps only the first few new concerns of each rule, and lists the rest as evidence of the last one kept.

    Those get concerns of their own in later runs, as the first ones are closed.
    """
    by_rule: dict[str, list[Concern]] = {}
    for concern in concerns:
        if concern.is_from_rule and (concern.is_open or concern.state == "raised"):
            by_rule.setdefault(concern.check, []).append(concern)
    by_id = {concern.id: concern for concern in concerns}
    for matches in by_rule.values():
        rest = [by_id.pop(match.id) for match in matches[_CONCERNS_PER_RULE:] if not match.earlier]
        if rest:
            last = [match for match in matches if match.id in by_id][-1]
            places = (Evidence(path=m.path, line=m.start_line, quote=m.code.partition("\n")[0][:200]) for m in rest)
            body = f"{last.body}\n\nThe change has {len(rest)} more of these."
            by_id[last.id] = last.but(body=body, evidence=tuple(islice(places, _LISTED_MATCHES)))
    return list(by_id.values())


def _distance(old: Concern, report: Concern) -> tuple[bool, bool, int]:
    return old.is_closed, old.path != report.path, abs(old.start_line - report.start_line)


def _can_adopt(each: EarlierConcern, report: Concern, subjects: set[Subject]) -> bool:
    """Tells whether an earlier concern that matched no report is nevertheless about these subjects."""
    old = each.concern
    if old.is_closed:
        return old.check == report.check and subjects <= set(old.subjects)
    if not old.subjects:  # Version 1 of the markers stored no subjects, so the title has to do.
        return (old.path, old.title) == (report.path, report.title) and (old.is_open or each.code_remains)
    # An open match of a rule stays the same concern when its lines are edited. A dismissed one does not, because the
    # maintainer dismissed the code as it was.
    return old.is_open and old.is_from_rule and old.check == report.check and old.overlaps(report)


def _narrow_to(subjects: set[Subject], report: Concern, cited: Collection[tuple[str, str]]) -> Concern:
    """Narrows a report to some of its subjects, and moves it to a line that no earlier concern has `cited`."""
    if subjects == set(report.subjects):
        return report
    report = report.but(subjects=tuple(sorted(subjects)))
    line = next(
        (item for item in report.evidence if item.side == "head" and (item.path, item.quote) not in cited), None
    )
    if line is None:
        return report
    return report.but(path=line.path, start_line=line.line, end_line=line.line, code=line.quote, base_lines=None)
