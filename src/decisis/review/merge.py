"""Gathers the reviewers' accounts of one defect. What their wording hides, the verifier joins later."""

import itertools
from collections.abc import Sequence

from decisis.domain.concern import SEVERITIES, Concern
from decisis.domain.report import Finding
from decisis.domain.words import overlap, words

# How alike two wordings must be. With a verifier to join the rest, code merges only the obvious.
_OBVIOUS, LIKELY = 0.7, 0.35

Accounts = tuple[Concern, ...]  # Of one defect. The first speaks for all.


def group_concerns(concerns: Sequence[Concern], *, verified: bool) -> list[Accounts]:
    """Joins the most alike first. Two concerns of one reviewer are two defects, and stay apart."""
    groups = {index: [index] for index in range(len(concerns))}
    pairs = [(likeness(concerns[a], concerns[b]), a, b) for a, b in itertools.combinations(groups, 2)]
    for alike, a, b in sorted(pairs, key=lambda pair: -pair[0]):
        joined = groups[a] + groups[b]
        authors = {(concerns[index].source, concerns[index].lenses) for index in joined}
        if alike >= (_OBVIOUS if verified else LIKELY) and len(authors) == len(joined):
            groups.update(dict.fromkeys(joined, joined))
    distinct = dict.fromkeys(tuple(sorted(group)) for group in groups.values())
    return [tuple(sorted((concerns[index] for index in group), key=_authority)) for group in distinct]


def apart_from(concerns: Sequence[Concern], findings: Sequence[Finding]) -> tuple[list[Concern], list[Concern]]:
    """The concerns that are news, and those that only repeat another tool."""

    def repeats(concern: Concern, finding: Finding) -> bool:
        said = {**finding.model_dump(include={"path", "start_line", "end_line"}), "title": finding.message, "body": ""}
        return likeness(concern, concern.model_copy(update=said)) >= _OBVIOUS

    old = [concern for concern in concerns if any(repeats(concern, finding) for finding in findings)]
    return [c for c in concerns if c not in old], [c.with_verdict("repeated") for c in old]


def combine(accounts: Sequence[Concern]) -> Concern:
    """The first account, with the highest severity and every lens, source and piece of evidence."""
    pooled = {
        field: tuple(dict.fromkeys(item for account in accounts for item in getattr(account, field)))
        for field in ("lenses", "evidence", "skills", "decisions")
    }
    severity = min((account.severity for account in accounts), key=SEVERITIES.index)
    known = next(({"id": account.id, "earlier": True} for account in accounts if account.earlier), {})
    return accounts[0].model_copy(update={**pooled, "severity": severity, **known})


def join_parts(parts: Sequence[Sequence[Concern]]) -> list[Concern]:
    """The panels of two parts may both have followed a change to the same defect."""
    joined: list[Concern] = []
    for concerns in parts:
        rivals = [index for index, other in enumerate(joined) if not other.earlier]
        for concern in concerns:
            alike = (index for index in rivals if _is_same(joined[index], concern))
            twin = None if concern.earlier else next(alike, None)
            if twin is None:
                joined.append(concern)
            else:
                joined[twin] = combine([joined[twin], concern])
                rivals.remove(twin)
    return joined


def other_accounts(groups: Sequence[Accounts]) -> list[Concern]:
    """Kept in the report, because a merge can be wrong."""
    return [other.with_verdict("duplicate") for accounts in groups for other in accounts[1:]]


def _is_same(one: Concern, other: Concern) -> bool:
    return one.verdict == other.verdict and likeness(one, other) >= LIKELY


def _authority(concern: Concern) -> tuple[bool, bool, int]:
    return concern.source != "check", concern.ambiguous, SEVERITIES.index(concern.severity)


def likeness(a: Concern, b: Concern) -> float:
    if a.path != b.path or a.start_line > b.end_line or b.start_line > a.end_line:
        return 0
    if a.title.casefold() == b.title.casefold():
        return 2
    # Any two concerns about a line name the things on it, so those words prove nothing.
    given = words(f"{a.code} {b.code}")
    titles = overlap(words(a.title) - given, words(b.title) - given)
    texts = overlap(words(f"{a.title} {a.body}") - given, words(f"{b.title} {b.body}") - given)
    return (titles + texts) / 2
