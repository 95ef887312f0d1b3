"""A report for other programs: SARIF 2.1.0, reviewdog's rdjson, and annotations for the Actions runner."""

from typing import Any
from urllib.parse import quote

from decisis.models import LENSES, WHOLE, Concern, Report
from decisis.render import phrases, sanitise
from decisis.render.sanitise import printable

Json = dict[str, Any]

_SARIF_LEVELS = {"blocker": "error", "important": "warning", "nit": "note"}
_RDJSON_LEVELS = {"blocker": "ERROR", "important": "WARNING", "nit": "INFO"}
_ANNOTATION_LEVELS = {"blocker": "error", "important": "warning", "nit": "notice"}
_RULES = {
    "correctness": "The change gives a wrong result for some input.",
    "performance": "The change makes something run more often, or grow.",
    "contract": "The change breaks a caller, a convention or a written promise.",
}


def sarif(report: Report) -> Json:
    rules = [
        {
            "id": lens,
            **{key: {"text": _RULES[lens]} for key in ("shortDescription", "fullDescription", "help")},
        }
        for lens in LENSES
    ]
    invocation = {
        "executionSuccessful": report.outcome in WHOLE,
        "toolExecutionNotifications": [
            {"level": "note", "message": {"text": text}}
            for text in (phrases.headline(report), *report.reasons, *report.notices)
        ],
    }
    run = {
        "tool": {"driver": {"name": "decisis", "rules": rules}},
        "invocations": [invocation],
        "results": [_sarif_result(concern) for concern in report.concerns],
        "properties": {"outcome": report.outcome, "mode": report.mode},
    }
    return {"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": [run]}


def _sarif_result(concern: Concern) -> Json:
    location = {
        "artifactLocation": {"uri": quote(concern.path)},
        "region": {"startLine": concern.start_line, "endLine": concern.end_line},
    }
    return {
        "ruleId": concern.lenses[0],
        "level": _SARIF_LEVELS[concern.severity],
        "message": {"text": phrases.plain_message(concern)},
        "locations": [{"physicalLocation": location}],
        "partialFingerprints": {"decisis/v1": concern.id},
    }


def rdjson(report: Report) -> Json:
    """The format has no place for an outcome, so the source's name carries it."""
    source = {"name": f"decisis ({phrases.status(report).lower()})"}
    return {"source": source, "diagnostics": [_diagnostic(concern) for concern in report.concerns]}


def _diagnostic(concern: Concern) -> Json:
    lines = {"start": {"line": concern.start_line}, "end": {"line": concern.end_line}}
    return {
        "message": sanitise.prose(phrases.plain_message(concern)),  # reviewdog posts it as a comment.
        "location": {"path": concern.path, "range": lines},
        "severity": _RDJSON_LEVELS[concern.severity],
        "code": {"value": concern.lenses[0]},
        "suggestions": [{"range": lines, "text": concern.suggestion}] if concern.committable else [],
    }


def command(name: str, message: str, **properties: object) -> str:
    """Formats a workflow command for the Actions runner, such as `::error title=x::message`."""
    listed = ",".join(f"{key}={_escape_property(str(value))}" for key, value in properties.items())
    return f"::{name}{' ' if listed else ''}{listed}::{_escape_message(message)}"


def annotation(concern: Concern) -> str:
    where = {"file": concern.path, "line": concern.start_line, "endLine": concern.end_line}
    return command(
        _ANNOTATION_LEVELS[concern.severity], phrases.plain_message(concern)[:4000], **where, title="decisis"
    )


def _escape_message(text: str) -> str:
    return printable(text).replace("##[", "## [").replace("%", "%25").replace("\n", "%0A")


def _escape_property(text: str) -> str:
    return _escape_message(text).replace(":", "%3A").replace(",", "%2C")
