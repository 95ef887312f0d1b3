"""Writes a job's result to the Actions runner: the log, annotations, the job summary and the outputs.

None of these needs a token, so they also work on a fork's run. Each function returns the exit code.
"""

import json
import tempfile
from collections.abc import Sequence
from pathlib import Path

from decisis.context import Context
from decisis.github.comments import CommentResult
from decisis.learn.result import Learning, as_json, as_text, headline
from decisis.models import Concern, Report
from decisis.render import formats, markdown, phrases, sanitise
from decisis.render.terminal import styled, terminal_report
from decisis.stats.formats import as_markdown
from decisis.view.page import run_page

_SUMMARY_CHARACTERS = 250_000  # At four bytes each, still under the runner's 1 MiB.


def write_review(report: Report, links: markdown.Links, context: Context) -> int:
    report = context.redact.model(report)
    context.log.record_report(report)
    context.console.show(terminal_report(report))
    _annotate(report, phrases.status(report), context)
    if report.mode == "static" or report.outcome == "failed":  # The concerns may then not have been posted.
        for concern in report.concerns:
            context.console.write(formats.annotation(concern))
    _append("GITHUB_STEP_SUMMARY", markdown.summary(report, links, limit=_SUMMARY_CHARACTERS), context)
    _write_outputs(report, report.model_dump(mode="json"), report.concerns, context)
    return report.exit_code(forgive_budget=True)


def write_comment_result(result: CommentResult, context: Context) -> int:
    """Reports on a comment that led to no review."""
    messages = [context.redact(text) for text in (result.message, result.failure) if text]
    context.console.show(styled("\n".join(messages)))
    if result.failure:
        context.console.write(formats.command("error", messages[-1], title="decisis"))
    _append("GITHUB_STEP_SUMMARY", "\n\n".join(["### decisis", *map(sanitise.inline, messages)]), context)
    # The outputs always describe a review. None was made, and `complete` could be taken for an all-clear.
    no_review = context.report("failed" if result.failure else "skipped", *messages).but(usage=result.usage)
    context.log.record_report(no_review)
    _write_outputs(no_review, no_review.model_dump(mode="json"), (), context)
    return no_review.exit_code()


def write_learning(result: Learning, context: Context) -> int:
    redact = context.redact
    text = redact(as_text(result))
    context.console.show(styled(text))
    _annotate(result, f"Learning {result.outcome}", context)
    details = sanitise.code_block("\n".join((text, *map(redact, result.notices)))[:_SUMMARY_CHARACTERS])
    _append("GITHUB_STEP_SUMMARY", f"### decisis · {sanitise.inline(headline(result))}\n\n{details}", context)
    if result.ledger is not None:
        _append("GITHUB_STEP_SUMMARY", f"\n{redact(as_markdown(result.ledger))}", context)
    _write_outputs(result, redact.strings(as_json(result)), (), context)
    return result.exit_code(forgive_budget=True)


def _annotate(result: Report | Learning, title: str, context: Context) -> None:
    level = "warning" if result.over_budget else "notice" if result.outcome == "skipped" else "error"
    for reason in result.reasons:
        context.console.write(formats.command(level, context.redact(reason), title=title))
    for notice in result.notices:
        context.console.write(formats.command("notice", context.redact(notice), title="decisis"))


def _write_outputs(result: Report | Learning, data: object, concerns: Sequence[Concern], context: Context) -> None:
    variables = context.env.variables
    if "GITHUB_OUTPUT" not in variables:
        return
    saved = Path(tempfile.mkdtemp(prefix="decisis-", dir=variables.get("RUNNER_TEMP"))) / "report.json"
    saved.write_text(json.dumps(data, indent=2), "utf-8")
    page = saved.with_name("run.html")
    # The job's own repository and branch come first, so that a pull request's replace them.
    place = {"kind": "place", "repo": variables.get("GITHUB_REPOSITORY"), "branch": variables.get("GITHUB_REF_NAME")}
    page.write_text(run_page([place, *context.log.events]), "utf-8")
    # None of these can hold a line break, or any text from the pull request.
    outputs = {
        "outcome": result.outcome,
        "mode": result.mode or context.mode,
        "concerns": len(concerns),
        "blockers": sum(concern.severity == "blocker" for concern in concerns),
        "cost-usd": "" if result.usage.cost_usd is None else f"{result.usage.cost_usd:.4f}",
        "report": saved,
        "page": page,
    }
    _append("GITHUB_OUTPUT", "\n".join(f"{name}={value}" for name, value in outputs.items()), context)


def _append(variable: str, text: str, context: Context) -> None:
    """Appends a line to the file that the runner names in an environment variable."""
    if path := context.env.variables.get(variable):
        with Path(path).open("a", encoding="utf-8") as file:
            file.write(f"{text}\n")
