"""Compares two runs on the same cases, case by case."""

from collections.abc import Callable

from decisis.domain.base import Frozen
from decisis.evals import stats
from decisis.evals.score import CaseScore, Score
from decisis.evals.stats import Estimate


class Comparison(Frozen):
    """Each difference is the other run's figure less the first run's."""

    first: str
    other: str
    gained: tuple[str, ...]  # The cases in which the other run found more defects.
    lost: tuple[str, ...]
    p_value: float
    differences: dict[str, Estimate]  # Means, for a case.


def compare(first: Score, other: Score) -> Comparison:
    pairs = list(zip(first.cases, other.cases, strict=True))
    flawed = [(a, b) for a, b in pairs if a.expected]
    ran = [(a, b) for a, b in pairs if "failed" not in (a.outcome, b.outcome)]
    priced = ran if None not in (first.usage.cost_usd, other.usage.cost_usd) else []
    gained = tuple(a.id for a, b in flawed if b.found > a.found)
    lost = tuple(a.id for a, b in flawed if b.found < a.found)
    return Comparison(
        first=first.name,
        other=other.name,
        gained=gained,
        lost=lost,
        p_value=stats.sign_test(len(gained), len(lost)),
        differences={
            "found": _difference(flawed, lambda case: case.found),
            "unmatched": _difference(ran, lambda case: len(case.unmatched)),
            "cost_usd": _difference(priced, lambda case: case.usage.cost_usd or 0),
            "seconds": _difference(ran, lambda case: case.seconds),
        },
    )


def _difference(pairs: list[tuple[CaseScore, CaseScore]], figure: Callable[[CaseScore], float]) -> Estimate:
    return stats.mean([figure(b) - figure(a) for a, b in pairs])
