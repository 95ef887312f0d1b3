"""Scores for a person at a terminal."""

from collections.abc import Iterator, Sequence

from rich.console import Group, RenderableType
from rich.table import Table

from decisis.evals.score import CaseScore, Comment, Comparison, Score, compare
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
    """The first run in detail, and every other set against it."""
    return Group(*_for_reading(scores[0]), _cases(scores[0]), styled(""), terminal_figures(scores))


def terminal_figures(scores: Sequence[Score]) -> Group:
    first, *others = scores
    parts: list[RenderableType] = [_table(["With 95% intervals", *(one.name for one in scores)], rows(scores))]
    for other in others:
        parts.append(styled(f"\n{other.name} against {first.name}", "bold"))
        parts += [_nested(line) for line in paired(compare(first, other))]
        parts += [_nested(_trouble(case), "red") for case in other.cases if case.outcome in ("failed", "partial")]
    return Group(*parts)


def _for_reading(score: Score) -> Iterator[RenderableType]:
    for case in score.cases:
        lines = [_nested(_trouble(case), "red")] if case.outcome in ("failed", "partial") else []
        for defect in case.expected:
            if defect.status != "found" and case.outcome != "failed":
                lines.append(_nested(f"{defect.status} {defect.path}:{defect.start_line}  {defect.summary}", "yellow"))
                lines += [_nested(f"{_dismissal(one)}: {one.title} {one.verdict_note}", depth=2) for one in defect.by]
        for one in case.unmatched:
            lines += [_nested(f"unmatched {one.path}:{one.start_line}  {one.title}"), _nested(one.body, "dim", 2)]
        if lines:
            yield from (styled(case.id, "bold"), *lines, styled(""))


def _dismissal(comment: Comment) -> str:
    return f"ranked as {comment.severity}" if comment.verdict in ("confirmed", "unverified") else comment.verdict


def _trouble(case: CaseScore) -> str:
    return " ".join((f"{case.id} {case.outcome}:", *case.reasons))


def _cases(score: Score) -> Table:
    def row(case: CaseScore) -> list[str]:
        usage = case.usage
        found = f"{case.found}/{len(case.expected)}" if case.expected else "control"
        spent = (usage.requests, usage.prompt_tokens + usage.output_tokens, round(case.seconds))
        return [case.id, case.outcome, found, case.matched_by or "-", str(case.comments), *(f"{n:,}" for n in spent)]

    heads = ["Case", "Outcome", "Found", "Match", "Comments", "Turns", "Tokens", "Seconds"]
    return _table(heads, [row(case) for case in score.cases])


def _table(heads: Sequence[str], rows: Sequence[Sequence[str]]) -> Table:
    table = Table(box=None, pad_edge=False)
    for head in heads:
        table.add_column(styled(head), overflow="fold")
    for row in rows:
        table.add_row(*map(styled, row))
    return table


def _nested(text: str, style: str = "", depth: int = 1) -> RenderableType:
    return indented(styled(text, style), depth)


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
