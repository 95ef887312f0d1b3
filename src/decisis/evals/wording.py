"""The names and number formats of the measures, for the table, the chart and a pull request alike."""

from collections.abc import Sequence

from decisis.evals.compare import Comparison
from decisis.evals.score import Score
from decisis.evals.stats import Estimate

SHARES = {
    "recall": "Defects found",
    "cases_caught": "Defect cases caught",
    "correctness": "Correctness defects",
    "performance": "Performance defects",
    "contract": "Contract defects",
    "recall_by_location": "Defects with a comment at their lines",
    "precision": "Comments that match a defect",
}
MEANS = {
    "comments_per_control": ("Comments per control", ".2f"),
    "cost_usd": ("Dollars per case", ".2f"),
    "seconds": ("Seconds per case", ",.1f"),
    "turns": ("Turns per case", ".1f"),
    "tokens": ("Tokens per case", ",.0f"),
}
_DIFFERENCES = {
    "found": "defects found",
    "unmatched": "unmatched comments",
    "cost_usd": "dollars",
    "seconds": "seconds",
}


def share(estimate: Estimate) -> str:
    return f"{estimate.total:.0f}/{estimate.of}  {amount(estimate, '.0%')}" if estimate.of else "-"


def amount(estimate: Estimate, form: str) -> str:
    if estimate.value is None:
        return "-"
    interval = "" if estimate.low is None else f" ({estimate.low:{form}} to {estimate.high:{form}})"
    return f"{estimate.value:{form}}{interval}"


def rows(scores: Sequence[Score]) -> list[list[str]]:
    """A label, then a cell for each run."""
    table = [
        *([label, *(share(score.measures[key]) for score in scores)] for key, label in SHARES.items()),
        *([label, *(amount(score.measures[key], form) for score in scores)] for key, (label, form) in MEANS.items()),
        ["Defects raised, then dropped", *(str(score.dropped) for score in scores)],
        ["Cases failed, partial, in all", *(f"{s.errors}, {s.partial}, {len(s.cases)}" for s in scores)],
    ]
    return [row for row in table if set(row[1:]) != {"-"}]


def paired(comparison: Comparison) -> list[str]:
    differences = comparison.differences
    changes = (
        f"{what} {amount(differences[key], '+.2f')}" for key, what in _DIFFERENCES.items() if differences[key].of
    )
    return [
        f"Finds more in: {', '.join(comparison.gained) or 'no case'}.",
        f"Finds less in: {', '.join(comparison.lost) or 'no case'}.",
        f"Sign test: p = {comparison.p_value:.2g}.",
        f"Per case: {'; '.join(changes) or 'nothing to compare'}.",
    ]
