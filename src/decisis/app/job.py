"""The runner's own channels: the log, annotations, the job summary and outputs. None needs a token."""

import json
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

from decisis.app.run import Run
from decisis.domain.report import Report
from decisis.learn import output
from decisis.learn.result import Learning
from decisis.render import annotations, inert, markdown, phrases
from decisis.render.terminal import styled, terminal_report
from decisis.view.page import build_page

_SUMMARY_CHARACTERS = 250_000  # At four bytes each, still under the runner's 1 MiB.


def tell_review(run: Run, report: Report, links: markdown.Links) -> None:
    report = run.redact.model(report)
    run.log_report(report)
    run.terminal.show(terminal_report(report))
    _annotate(run, report, phrases.status(report))
    if report.mode == "static" or report.outcome == "failed":  # When the concerns may not have been posted.
        for concern in report.concerns:
            run.terminal.write(annotations.annotation(concern))
    summary = markdown.summary(report, links, limit=_SUMMARY_CHARACTERS)
    _finish(run, report, summary, report.model_dump(mode="json"), [concern.severity for concern in report.concerns])


def tell_learning(run: Run, result: Learning) -> None:
    text = run.redact(output.as_text(result))
    run.terminal.show(styled(text))
    _annotate(run, result, f"Learning {result.outcome}")
    details = inert.code_block("\n".join((text, *map(run.redact, result.notices)))[:_SUMMARY_CHARACTERS])
    summary = f"### decisis · {inert.inline(output.headline(result))}\n\n{details}"
    _finish(run, result, summary, run.redact.strings(output.as_json(result)), [])


def _annotate(run: Run, result: Report | Learning, title: str) -> None:
    level = "warning" if result.over_budget else "notice" if result.outcome == "skipped" else "error"
    for reason in result.reasons:
        run.terminal.write(annotations.command(level, run.redact(reason), title=title))
    for notice in result.notices:
        run.terminal.write(annotations.command("notice", run.redact(notice), title="decisis"))


def _finish(run: Run, result: Report | Learning, summary: str, as_json: object, severities: Sequence[str]) -> None:
    variables = run.env.variables
    _append(variables, "GITHUB_STEP_SUMMARY", summary)
    if "GITHUB_OUTPUT" not in variables:
        return
    saved = Path(tempfile.mkdtemp(prefix="decisis-", dir=variables.get("RUNNER_TEMP"))) / "report.json"
    saved.write_text(json.dumps(as_json, indent=2), "utf-8")
    page = saved.with_name("run.html")
    page.write_text(build_page("run", {"events": run.log.events}), "utf-8")
    # None of these can hold a line break, or any text from the pull request.
    outputs = {
        "outcome": result.outcome,
        "mode": result.mode if isinstance(result, Report) else run.mode,
        "concerns": len(severities),
        "blockers": severities.count("blocker"),
        "cost-usd": "" if result.usage.cost_usd is None else f"{result.usage.cost_usd:.4f}",
        "report": saved,
        "page": page,
    }
    _append(variables, "GITHUB_OUTPUT", "\n".join(f"{name}={value}" for name, value in outputs.items()))


def _append(variables: Mapping[str, str], name: str, text: str) -> None:
    if name in variables:
        with Path(variables[name]).open("a", encoding="utf-8") as file:
            file.write(f"{text}\n")
