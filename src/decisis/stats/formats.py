"""The figures as JSON, as a table for the terminal, and as Markdown for a job's summary."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict

from rich.console import Group, RenderableType
from rich.table import Table

from decisis.knowledge.entries import Entry
from decisis.render import sanitise
from decisis.render.terminal import indented, styled
from decisis.stats.figures import LessonRecord, Mention, Month, Total, by_lesson, by_month
from decisis.text.words import counted, cut

_EMPTY = "Nothing is recorded yet. The ledger, on the branch decisis/ledger, gets an entry with each merge."
_COLUMNS = (
    *("Month", "Pull requests", "Reviews", "Learning", "Blockers fixed"),
    *("Comments", "Fixed", "Dismissed", "Ignored", "Said by maintainers"),
)
_TOTALS = ("review_usd", "learning_usd", "blockers_fixed", "said_by_maintainers")
_MENTIONS = 5
_MENTION_CHARACTERS = 200
_LESSONS_IN_MARKDOWN = 100


def as_json(entries: Sequence[Entry]) -> dict[str, object]:
    months, lessons = by_month(entries), by_lesson(entries)
    return {"schema": 1, "months": list(map(_month_as_json, months)), "lessons": list(map(asdict, lessons))}


def as_table(entries: Sequence[Entry]) -> RenderableType:
    if not (months := by_month(entries)):
        return styled(_EMPTY)
    table = Table(box=None, pad_edge=False, collapse_padding=True)
    for name in _COLUMNS:  # With a heading's words on two lines, the table fits into 80 columns.
        table.add_column("\n".join(name.rsplit(" ", 1)), justify="left" if name == "Month" else "right", no_wrap=True)
    for month in months:
        table.add_row(*_cells(month))
    parts: list[RenderableType] = [table]
    for lesson in by_lesson(entries):
        parts += [styled(""), styled(f"{lesson.name}: {_record(lesson)}", "bold")]
        parts += [indented(styled(f"{label}: {text}  {url}")) for label, text, url in _mentions(lesson)]
    return Group(*parts)


def as_markdown(entries: Sequence[Entry]) -> str:
    if not (months := by_month(entries)):
        return _EMPTY
    rows = (_COLUMNS, ["---"] * len(_COLUMNS), *(map(sanitise.inline, _cells(month)) for month in months))
    table = "\n".join(f"| {' | '.join(row)} |" for row in rows)
    lines = []
    for lesson in by_lesson(entries)[:_LESSONS_IN_MARKDOWN]:
        lines.append(f"- {sanitise.code_span(lesson.name)}: {_record(lesson)}")
        lines += [f"  - {sanitise.link(label, url)}: {sanitise.inline(text)}" for label, text, url in _mentions(lesson)]
    return "\n\n".join(filter(None, ("### What decisis has cost and caught", table, "\n".join(lines))))


def _month_as_json(month: Month) -> dict[str, object]:
    """A total with unknown parts is null, and `at_least` has the sum of the known ones."""
    totals: dict[str, Total] = {name: getattr(month, name) for name in _TOTALS}
    counts = {"fixed": month.fixed, "dismissed": month.dismissed, "ignored": month.ignored}
    return {
        "month": month.month,
        "pull_requests": month.pull_requests,
        **{name: total.known if total.is_whole else None for name, total in totals.items()},
        "comments": month.comments,
        **counts,
        **{f"{name}_share": round(n / month.comments, 4) if month.comments else None for name, n in counts.items()},
        "at_least": {name: total.known for name, total in totals.items() if not total.is_whole and total.known},
    }


def _cells(month: Month) -> list[str]:
    def total(value: Total, form: str) -> str:
        if value.is_whole:
            return form.format(value.known)
        return f"{form.format(value.known)}+" if value.known else "unknown"

    shares = (
        f"{n / month.comments:.0%}" if month.comments else "" for n in (month.fixed, month.dismissed, month.ignored)
    )
    return [
        month.month,
        str(month.pull_requests),
        total(month.review_usd, "${:,.2f}"),
        total(month.learning_usd, "${:,.2f}"),
        total(month.blockers_fixed, "{:.0f}"),
        str(month.comments),
        *shares,
        total(month.said_by_maintainers, "{:.0f}"),
    ]


def _record(lesson: LessonRecord) -> str:
    return f"caught {counted(len(lesson.caught), 'repeat')}; {len(lesson.against)} dismissed, {lesson.ignored} ignored"


def _mentions(lesson: LessonRecord) -> Iterator[tuple[str, str, str]]:
    """The latest few of each kind, as a label, a text and a URL."""
    groups: dict[str, Sequence[Mention]] = {"caught": lesson.caught, "dismissed": lesson.against}
    for label, mentions in groups.items():
        for mention in mentions[-_MENTIONS:]:
            yield label, cut(" ".join(mention.text.split()), _MENTION_CHARACTERS) or "no reason given", mention.url
        if earlier := len(mentions[:-_MENTIONS]):
            yield label, f"{earlier} more, in `decisis stats --format json`", ""
