"""A report for a person at a terminal."""

import re
from collections.abc import Iterator

from rich.console import Group, RenderableType
from rich.padding import Padding
from rich.text import Text

from decisis.models import Concern, Report
from decisis.render import phrases
from decisis.render.sanitise import log_safe

_COLOURS = {"blocker": "red", "important": "yellow", "nit": "blue", "question": "magenta"}
_OUTCOMES = {"complete": "green", "skipped": "blue", "partial": "yellow", "failed": "red"}
_EXCERPT_LINES = 8
_LISTED_FILES = 20


def terminal_report(report: Report) -> Group:
    parts: list[RenderableType] = []
    if overview := report.overview:
        issues = (f"{fit.issue} {phrases.how_met(fit)}" for fit in overview.issues)
        parts += [*map(styled, (overview.summary, *issues)), Text()]
    parts += [part for concern in (*report.concerns, *report.questions) for part in _concern(concern)]
    parts += [styled(f"{c.severity} {phrases.place(c)}  {c.title}", "dim") for c in report.minor]
    old = report.dropped_as("pre-existing")
    parts += [styled(f"pre-existing {phrases.place(concern)}  {concern.title}", "dim") for concern in old]
    parts += [styled(f"{f.tool} {f.path}:{f.start_line}  {f.message}", "dim") for f in report.findings[:_LISTED_FILES]]
    colour = "yellow" if report.outcome == "complete" and report.concerns else _OUTCOMES[report.outcome]
    parts.append(styled(phrases.headline(report), f"bold {colour}"))
    parts += [styled(reason) for reason in report.reasons]
    unread = report.unread_files
    parts += [indented(styled(f"{f.status}: {f.path} ({f.reason})", "dim")) for f in unread[:_LISTED_FILES]]
    if len(unread) > _LISTED_FILES:
        parts.append(indented(styled(f"and {len(unread) - _LISTED_FILES} more; see `--format json`", "dim")))
    lines = (" · ".join(phrases.footer(report)), phrases.concerns_left_out(report))
    return Group(*parts, *(styled(line, "dim") for line in lines if line))


def styled(text: str, style: str = "") -> Text:
    """Returns text that is never read as rich's markup, with its code spans coloured."""
    result = Text(log_safe(text), style)
    result.highlight_regex(re.compile(r"`[^`\n]+`"), "cyan")
    return result


def indented(text: Text, depth: int = 1) -> RenderableType:
    return Padding(text, (0, 0, 0, 2 * depth), expand=False)


def _concern(concern: Concern) -> Iterator[RenderableType]:
    label = "question" if concern.verdict == "unsure" else concern.severity
    yield Text.assemble((label, f"bold {_COLOURS[label]}"), " ", styled(concern.title, "bold"))
    yield indented(Text.assemble(styled(phrases.place(concern), "underline"), "  ", _origin(concern)))
    if concern.code:
        lines = enumerate(concern.code.split("\n")[:_EXCERPT_LINES], concern.quoted_lines[0])
        yield from (_code(f"{n:>5} {'-' if concern.base_lines else '│'} ", line) for n, line in lines)
    yield indented(styled(concern.body))
    for rule in concern.team_rules:
        where = " in ".join(filter(None, (rule.file, rule.shared)))
        asked = f", asked for in {' '.join(rule.sources)}" if rule.sources else ""
        yield indented(styled(f"Team rule `{rule.name}` ({where}){asked}", "dim"))
    if concern.verdict == "unsure" and concern.verdict_note:
        yield indented(styled(f"Not settled: {concern.verdict_note}"))
    for item in concern.evidence[:5]:
        where = f"{item.path}:{item.line}{' (base)' if item.side == 'base' else ''}"
        yield indented(styled(f"see {where}  {' '.join(item.quote.split())[:100]}", "dim"))
    if concern.suggestion is not None:
        yield indented(styled("Possible fix:" if concern.suggestion else "Possible fix: delete these lines.", "green"))
        yield from (_code("      + ", line, "green") for line in concern.suggestion.splitlines())
    yield Text()


def _origin(concern: Concern) -> Text:
    return styled(" · ".join((*phrases.origin(concern), f"id {concern.id}")), "dim")


def _code(gutter: str, line: str, style: str = "") -> RenderableType:
    return indented(Text.assemble((gutter, "dim"), (log_safe(line), style)))
