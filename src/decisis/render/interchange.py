"""A report for other tools: SARIF 2.1.0 and reviewdog's rdjson."""

from typing import Any
from urllib.parse import quote

from decisis.domain.concern import LENSES, Concern
from decisis.domain.report import WHOLE, Report
from decisis.render import inert, phrases

Json = dict[str, Any]

LEVELS = {"blocker": "error", "important": "warning", "nit": "note"}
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
        "results": [_result(concern) for concern in report.concerns],
        "properties": {"outcome": report.outcome, "mode": report.mode},
    }
    return {"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": [run]}


def _result(concern: Concern) -> Json:
    location = {
        "artifactLocation": {"uri": quote(concern.path)},
        "region": {"startLine": concern.start_line, "endLine": concern.end_line},
    }
    return {
        "ruleId": concern.lenses[0],
        "level": LEVELS[concern.severity],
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
        "message": inert.prose(phrases.plain_message(concern)),  # reviewdog posts it as a comment.
        "location": {"path": concern.path, "range": lines},
        "severity": {"blocker": "ERROR", "important": "WARNING", "nit": "INFO"}[concern.severity],
        "code": {"value": concern.lenses[0]},
        "suggestions": [{"range": lines, "text": concern.suggestion}] if concern.committable else [],
    }
