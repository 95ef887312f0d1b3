"""Formats scores as tables for the terminal. The chart and the pull request of `improve` share the wording."""

from collections.abc import Iterator, Sequence

from rich.console import Group, RenderableType
from rich.table import Table

from decisis.evals.score import CaseScore, RunComparison, Score, ScoredComment, compare
from decisis.evals.stats import Estimate
from decisis.render.terminal import indented, styled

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


def terminal_scores(scores: Sequence[Score]) -> Group:
    """The first run's mistakes and cases, followed by the figures of all runs."""
    return Group(*_mistakes(scores[0]), _case_table(scores[0]), styled(""), terminal_figures(scores))


def terminal_figures(scores: Sequence[Score]) -> Group:
    """The runs' figures side by side, and how each later run compares with the first."""
    first, *others = scores
    parts: list[RenderableType] = [_table(["With 95% intervals", *(one.name for one in scores)], rows(scores))]
    for other in others:
        parts.append(styled(f"\n{other.name} against {first.name}", "bold"))
        parts += [_nested(line) for line in comparison_lines(compare(first, other))]
        parts += [
            _nested(_unfinished_reason(case), "red") for case in other.cases if case.outcome in ("failed", "partial")
        ]
    return Group(*parts)


def rows(scores: Sequence[Score]) -> list[list[str]]:
    """A row for each measure that has a value: its label, then a cell for each run."""
    table = [
        *([label, *(share(score.measures[key]) for score in scores)] for key, label in SHARES.items()),
        *([label, *(amount(score.measures[key], form) for score in scores)] for key, (label, form) in MEANS.items()),
        ["Defects raised, then dropped", *(str(score.dropped) for score in scores)],
        ["Cases failed, partial, in all", *(f"{s.errors}, {s.partial}, {len(s.cases)}" for s in scores)],
    ]
    return [row for row in table if set(row[1:]) != {"-"}]


def comparison_lines(comparison: RunComparison) -> list[str]:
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


def share(estimate: Estimate) -> str:
    return f"{estimate.total:.0f}/{estimate.of}  {amount(estimate, '.0%')}" if estimate.of else "-"


def amount(estimate: Estimate, form: str) -> str:
    if estimate.value is None:
        return "-"
    interval = "" if estimate.low is None else f" ({estimate.low:{form}} to {estimate.high:{form}})"
    return f"{estimate.value:{form}}{interval}"


def _mistakes(score: Score) -> Iterator[RenderableType]:
    """Lists, case by case, the defects that were not found and the comments that match no defect."""
    for case in score.cases:
        lines = [_nested(_unfinished_reason(case), "red")] if case.outcome in ("failed", "partial") else []
        for defect in case.expected:
            if defect.status != "found" and case.outcome != "failed":
                lines.append(_nested(f"{defect.status} {defect.path}:{defect.start_line}  {defect.summary}", "yellow"))
                lines += [_nested(f"{_why_dropped(one)}: {one.title} {one.verdict_note}", depth=2) for one in defect.by]
        for one in case.unmatched:
            lines += [_nested(f"unmatched {one.path}:{one.start_line}  {one.title}"), _nested(one.body, "dim", 2)]
        if lines:
            yield from (styled(case.id, "bold"), *lines, styled(""))


def _why_dropped(comment: ScoredComment) -> str:
    return f"ranked as {comment.severity}" if comment.verdict in ("confirmed", "unverified") else comment.verdict


def _unfinished_reason(case: CaseScore) -> str:
    return " ".join((f"{case.id} {case.outcome}:", *case.reasons))


def _case_table(score: Score) -> Table:
    def row(case: CaseScore) -> list[str]:
        usage = case.usage
        found = f"{case.found}/{len(case.expected)}" if case.expected else "control"
        spent = (usage.requests, usage.prompt_tokens + usage.output_tokens, round(case.seconds))
        return [case.id, case.outcome, found, case.matched_by or "-", str(case.comments), *(f"{n:,}" for n in spent)]

    headings = ["Case", "Outcome", "Found", "Match", "Comments", "Turns", "Tokens", "Seconds"]
    return _table(headings, [row(case) for case in score.cases])


def _table(headings: Sequence[str], rows: Sequence[Sequence[str]]) -> Table:
    table = Table(box=None, pad_edge=False)
    for head in headings:
        table.add_column(styled(head), overflow="fold")
    for row in rows:
        table.add_row(*map(styled, row))
    return table


def _nested(text: str, style: str = "", depth: int = 1) -> RenderableType:
    return indented(styled(text, style), depth)
