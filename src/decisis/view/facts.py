"""What the pages are given, beyond a run's own events."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict

from decisis.domain.change import Change, Hunk
from decisis.domain.knowledge import Skill
from decisis.domain.redaction import Redactor
from decisis.domain.report import Report
from decisis.learn.records import OUTCOMES, Entry
from decisis.learn.standing import Standing, standings, trend
from decisis.render import phrases

_DIFF_ROWS = 5_000
_ROW_CHARACTERS = 400


def diff_facts(change: Change, report: Report, redact: Redactor) -> list[dict[str, object]]:
    """The files that were read, those with a concern first. Past a limit, a file comes without its rows."""
    noted = {concern.path for concern in (*report.concerns, *report.questions)}
    read = {file.path for file in report.files if file.status == "reviewed"}
    facts: list[dict[str, object]] = []
    room = _DIFF_ROWS
    for file in sorted((file for file in change.files if file.path in read), key=lambda file: file.path not in noted):
        fits = len(file.lines) <= room
        room -= len(file.lines) if fits else 0
        hunks = [_rows(hunk, redact) for hunk in file.hunks] if fits else None
        facts.append({"path": file.path, "status": file.status, "hunks": hunks})
    return facts


def _rows(hunk: Hunk, redact: Redactor) -> list[tuple[int | None, int | None, str]]:
    """Masked as one text and before any cut, since part of a secret is not recognised."""
    texts = redact("\n".join(row.text for row in hunk.lines)).split("\n")
    return [(row.base, row.head, text[:_ROW_CHARACTERS]) for row, text in zip(hunk.lines, texts, strict=False)]


def report_facts(report: Report) -> dict[str, object]:
    return {
        "report": report.model_dump(mode="json"),
        "headline": phrases.headline(report),
        "footer": " · ".join(phrases.footer(report)),
    }


def library_facts(skills: Iterable[Skill], entries: Sequence[Entry]) -> dict[str, object]:
    records = standings(entries)
    months: dict[str, list[bool]] = {}
    for entry in sorted(entries, key=lambda entry: entry.merged_at):
        for signal in entry.signals:
            if signal.kind in OUTCOMES and entry.merged_at:
                months.setdefault(entry.merged_at[:7], []).append(signal.kind == "fixed")
    return {
        "skills": [asdict(skill) | asdict(records.get(skill.name, Standing())) for skill in skills],
        "months": [{"month": month, "fixed": sum(fixed), "posted": len(fixed)} for month, fixed in months.items()],
        "trend": trend(entries),
    }
