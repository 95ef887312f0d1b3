"""Scores a run by matching each review's concerns with its case's known defects, and compares two runs."""

from collections.abc import Callable, Sequence
from typing import Literal

from decisis.evals import stats
from decisis.evals.cases import Case, Defect
from decisis.evals.judge import question_digest
from decisis.evals.results import CaseResult, ConversationUsage
from decisis.evals.stats import Estimate
from decisis.models import LENSES, Concern, Frozen, Lens, Outcome, Severity, Usage

_NEAR_LINES = 3


class ScoredComment(Frozen):
    id: str
    path: str
    start_line: int
    end_line: int
    lenses: tuple[Lens, ...]
    severity: Severity
    title: str
    body: str
    verdict: str
    verdict_note: str


class DefectScore(Defect):
    status: Literal["found", "dropped", "missed"]  # `dropped` means that it was raised but not posted.
    located: bool  # A posted concern lies at its lines, whatever it says.
    by: tuple[ScoredComment, ...]  # The concerns that match it.


class CaseScore(Frozen):
    id: str
    outcome: Outcome
    reasons: tuple[str, ...]
    matched_by: Literal["judge", "location"] | None  # None when there was nothing to match.
    expected: tuple[DefectScore, ...]
    found: int
    comments: int
    unmatched: tuple[ScoredComment, ...]  # The posted concerns that match no known defect.
    seconds: float
    usage: Usage
    conversations: tuple[ConversationUsage, ...]


class Score(Frozen):
    name: str
    recall: float | None
    precision: float | None
    dropped: int
    errors: int
    partial: int
    measures: dict[str, Estimate]
    usage: Usage
    judge_usage: Usage
    cases: tuple[CaseScore, ...]

    @property
    def unmatched(self) -> int:
        return sum(len(case.unmatched) for case in self.cases)

    @property
    def is_complete(self) -> bool:
        return not (self.errors or self.partial)


class RunComparison(Frozen):
    """Each difference is the other run's figure minus the first run's."""

    first: str
    other: str
    gained: tuple[str, ...]  # The cases in which the other run found more defects.
    lost: tuple[str, ...]
    p_value: float
    differences: dict[str, Estimate]  # The mean difference per case.


def score_run(name: str, cases: Sequence[Case], results: Sequence[CaseResult]) -> Score:
    """A failed case counts as one that found nothing, but a failed control does not count as silent."""
    scores = [_score_case(case, result) for case, result in zip(cases, results, strict=True)]
    defects = [defect for case in scores for defect in case.expected]
    ran = [case for case in scores if case.outcome != "failed"]
    usage = sum((case.usage for case in scores), Usage())
    unmatched = sum(len(case.unmatched) for case in scores)
    matched = sum(case.comments for case in scores) - unmatched
    measures: dict[str, Estimate] = {
        "recall": stats.proportion([defect.status == "found" for defect in defects]),
        "cases_caught": stats.proportion([case.found > 0 for case in scores if case.expected]),
        **{str(lens): stats.proportion([d.status == "found" for d in defects if d.lens == lens]) for lens in LENSES},
        "recall_by_location": stats.proportion([defect.located for defect in defects]),
        "precision": stats.proportion([True] * matched + [False] * unmatched),
        "comments_per_control": stats.rate([case.comments for case in ran if not case.expected]),
        "cost_usd": stats.mean([case.usage.cost_usd or 0 for case in ran if usage.cost_usd is not None]),
        "seconds": stats.mean([case.seconds for case in ran]),
        "turns": stats.mean([case.usage.requests for case in ran]),
        "tokens": stats.mean([case.usage.prompt_tokens + case.usage.output_tokens for case in ran]),
    }
    return Score(
        name=name,
        recall=measures["recall"].value,
        precision=measures["precision"].value,
        dropped=sum(defect.status == "dropped" for defect in defects),
        errors=len(scores) - len(ran),
        partial=sum(case.outcome == "partial" for case in scores),
        measures=measures,
        usage=usage,
        judge_usage=sum((result.judgement.usage for result in results if result.judgement), Usage()),
        cases=tuple(scores),
    )


def compare(first: Score, other: Score) -> RunComparison:
    pairs = list(zip(first.cases, other.cases, strict=True))
    with_defects = [(a, b) for a, b in pairs if a.expected]
    ran = [(a, b) for a, b in pairs if "failed" not in (a.outcome, b.outcome)]
    priced = ran if None not in (first.usage.cost_usd, other.usage.cost_usd) else []
    gained = tuple(a.id for a, b in with_defects if b.found > a.found)
    lost = tuple(a.id for a, b in with_defects if b.found < a.found)
    return RunComparison(
        first=first.name,
        other=other.name,
        gained=gained,
        lost=lost,
        p_value=stats.sign_test(len(gained), len(lost)),
        differences={
            "found": _difference(with_defects, lambda case: case.found),
            "unmatched": _difference(ran, lambda case: len(case.unmatched)),
            "cost_usd": _difference(priced, lambda case: case.usage.cost_usd or 0),
            "seconds": _difference(ran, lambda case: case.seconds),
        },
    )


def _score_case(case: Case, result: CaseResult) -> CaseScore:
    report, raised, judgement = result.report, result.raised, result.judgement
    # A match is a pair of indexes: a defect's and a concern's. Without a valid judgement, nearness decides.
    near = {(d, c) for d, defect in enumerate(case.expected) for c, one in enumerate(raised) if _near(defect, one)}
    if judgement and judgement.question != question_digest(case, result):
        judgement = None
    matches = set(judgement.matches) if judgement else near
    posted = range(len(report.concerns))

    def scored(number: int, defect: Defect) -> DefectScore:
        same = sorted(c for d, c in matches if d == number)
        shown = [c for c in same if c in posted]
        return DefectScore(
            **defect.model_dump(),
            status="found" if shown else "dropped" if same else "missed",
            located=any((number, c) in near for c in posted),
            by=tuple(_comment(raised[c]) for c in shown or same),
        )

    expected = tuple(scored(number, defect) for number, defect in enumerate(case.expected))
    matched = {c for _, c in matches}
    return CaseScore(
        id=case.id,
        outcome=report.outcome,
        reasons=report.reasons,
        matched_by="judge" if judgement else "location" if expected and raised else None,
        expected=expected,
        found=sum(defect.status == "found" for defect in expected),
        comments=len(posted),
        unmatched=tuple(_comment(raised[c]) for c in posted if c not in matched),
        seconds=result.seconds,
        usage=report.usage,
        conversations=result.conversations,
    )


def _near(defect: Defect, concern: Concern) -> bool:
    gap = max(defect.start_line - concern.end_line, concern.start_line - defect.end_line)
    return defect.path == concern.path and gap <= _NEAR_LINES


def _comment(concern: Concern) -> ScoredComment:
    return ScoredComment.model_validate(
        concern.model_dump(include=set(ScoredComment.model_fields)) | {"verdict": concern.why_dropped}
    )


def _difference(pairs: list[tuple[CaseScore, CaseScore]], figure: Callable[[CaseScore], float]) -> Estimate:
    return stats.mean([figure(b) - figure(a) for a, b in pairs])
