"""Prepares a logged report for the page: groups its concerns, words them as the terminal does, and places them."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict
from typing import Any

from decisis.models import Concern, Report
from decisis.render import phrases
from decisis.runlog import Event
from decisis.view.rows import FileRows, quoted_rows

Facts = dict[str, Any]
_DAMAGE = (AttributeError, LookupError, TypeError, ValueError)  # What a log that was edited by hand can cause.


def page_events(events: Sequence[Event]) -> list[Event]:
    """Returns one event for each of the log's. The diff becomes part of the report that follows it."""
    shown: list[Event] = []
    diff: list[Facts] = []
    for event in events:
        result: Event = {"kind": "damaged", "was": event["kind"]}
        with suppress(*_DAMAGE):
            if event["kind"] == "diff":
                list(map(FileRows.from_log, event["files"]))  # A damaged diff must not take the report with it.
                diff, result = event["files"], {"kind": "diff"}
            else:
                result = _report_event(event, diff) if event["kind"] == "report" else event
        shown.append(result)
    return shown


def _report_event(event: Event, diff: Sequence[Facts]) -> Event:
    report = Report.model_validate(event["report"])
    files = {file.path: file for file in map(FileRows.from_log, diff)}
    old_names = {file.base_path: file for file in files.values()}
    unread = {file.path: file.reason for file in report.unread_files}
    concerns: list[Facts] = []
    for group, concern in _grouped(report):
        facts = _concern_facts(concern, group, _free_address(concern, concerns))
        concerns.append(facts)
        if group == "dropped":
            facts["rows"] = [asdict(row) for row in quoted_rows(concern)]
        else:
            file = files.get(concern.path) or old_names.get(concern.path) or FileRows(concern.path, concern.path)
            files[file.path] = file
            file.place(concern, facts["address"])
            facts["file"] = file.path
    for file in files.values():
        file.mark_changed_words()
    worst_first = dict.fromkeys((*(facts["file"] for facts in concerns if "file" in facts), *files))
    overview = report.overview
    return {
        "kind": "report",
        "headline": event["headline"],
        "footer": event["footer"],
        "outcome": report.outcome,
        "overview": [overview.summary, *(f"{i.issue} {phrases.how_met(i)}" for i in overview.issues)]
        if overview
        else [],
        "reasons": report.reasons,
        "notices": report.notices,
        "concerns": concerns,
        "files": [asdict(files[path]) | {"unread": unread.get(path)} for path in worst_first],
        "unread": [file.model_dump() for file in report.unread_files],
        "findings": [finding.model_dump() for finding in report.findings],
        "skills": report.skills,
        "usage": report.usage.model_dump(),
    }


def _grouped(report: Report) -> list[tuple[str, Concern]]:
    """All concerns in the page's order, each with the name of its group."""

    def is_minor(concern: Concern) -> bool:
        # The first release logged no states. There, a dropped concern that nothing speaks against is a minor one.
        is_undisputed = concern.state == "raised" and concern.why_dropped in ("confirmed", "unverified", "unsure")
        return concern in report.minor or is_undisputed

    return [
        *(("concern", concern) for concern in report.concerns),
        *(("question", concern) for concern in report.questions),
        *(("minor", concern) for concern in report.dropped if is_minor(concern)),
        *(("dropped", concern) for concern in report.dropped if not is_minor(concern)),
    ]


def _free_address(concern: Concern, earlier: Sequence[Facts]) -> str:
    address = f"concern-{concern.id}"
    return f"{address}-{len(earlier)}" if any(other["address"] == address for other in earlier) else address


def _concern_facts(concern: Concern, group: str, address: str) -> Facts:
    return {
        **concern.model_dump(include={"title", "body", "evidence", "suggestion", "verdict", "verdict_note"}),
        "address": address,
        "group": group,
        "label": "question" if group == "question" else concern.severity,
        "place": phrases.place(concern),
        "origin": [*phrases.origin(concern), f"id {concern.id}"],
        "why_dropped": phrases.why_left_out(concern) if group == "dropped" else None,
    }
