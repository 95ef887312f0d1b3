"""What action.yml runs: one GitHub event in, a review, a job summary and outputs out."""

import json
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from decisis.adapters.github_pulls import GitHubPulls
from decisis.app.pull import github_client, parse_address, review_pull
from decisis.app.run import INTERRUPTED, Run
from decisis.domain.errors import DecisisError, UsageError
from decisis.domain.pulls import PullRequest
from decisis.domain.report import Report
from decisis.render import annotations, markdown, phrases
from decisis.render.terminal import terminal_report

_JOB_SUMMARY_CHARACTERS = 250_000  # At four bytes each, still under the runner's 1 MiB.
_DEPENDABOT = "dependabot[bot]"
_NO_KEY = (
    "There is no Anthropic API key. Add the repository secret ANTHROPIC_API_KEY and pass it as "
    "`anthropic-api-key`, or set `model: none` for the static review alone."
)
_FULL_REVIEW = "For the full review, a maintainer can start this workflow by hand with the pull request's number."


def run_action(run: Run, folder: Path) -> int:
    links = markdown.Links()
    try:
        run.check_options()
        event = run.env.variables.get("GITHUB_EVENT_NAME", "")
        if reference := _pull_reference(event, _payload(run.env.variables), run.env.inputs):
            address = parse_address(reference, folder, run.env)
            if not run.env.github_token:
                raise UsageError("There is no GitHub token. Leave `github-token` at its default, or pass one.")
            host = GitHubPulls(github_client(run.env), address.slug)
            pull = host.get(address.number)
            links = markdown.Links(pull.repo_url)
            report = _review(run, folder, address.slug, host, pull, event)
        else:
            report = Report(outcome="skipped", reasons=(f"A `{event}` event asks for no review.",), mode=run.mode)
    except DecisisError as error:
        report = run.failure(error)
    except KeyboardInterrupt:
        report = Report(outcome="partial", reasons=(INTERRUPTED,), mode=run.mode)
    _tell_runner(run, run.redact.model(report), links)
    return run.exit_code(report, forgive_budget=True)


def _review(run: Run, folder: Path, slug: str, host: GitHubPulls, pull: PullRequest, event: str) -> Report:
    withheld = _withheld(event, pull, run.env.variables.get("GITHUB_ACTOR", ""))
    run.needs_key, run.why_no_key = not withheld, f"{withheld} {_FULL_REVIEW}" if withheld else _NO_KEY
    # Where secrets are withheld the token is read-only too, and the runner's own channels carry the review.
    return review_pull(run, folder, slug, host, pull, post=not withheld or bool(run.env.api_key))


def _payload(variables: Mapping[str, str]) -> dict[str, Any]:
    try:
        payload = json.loads(Path(variables["GITHUB_EVENT_PATH"]).read_bytes())
    except (KeyError, OSError, ValueError) as error:
        raise UsageError(
            "GITHUB_EVENT_PATH names no readable event. Outside GitHub Actions, use `decisis review --pr N --post`."
        ) from error
    return payload if isinstance(payload, dict) else {}


def _pull_reference(event: str, payload: Mapping[str, Any], inputs: Mapping[str, str]) -> str | None:
    """The pull request that an event asks to have reviewed. Only its number is taken from the payload."""
    if event == "workflow_dispatch":
        if reference := inputs.get("pr") or str((payload.get("inputs") or {}).get("pr") or "").strip():
            return reference
        raise UsageError("No pull request was named. Start the workflow with its number in the input `pr`.")
    if event in ("pull_request", "pull_request_target") and payload.get("action") != "closed":
        return str((payload.get("pull_request") or payload).get("number"))
    return None


def _withheld(event: str, pull: PullRequest, actor: str) -> str | None:
    if event == "pull_request" and pull.from_fork:
        return "GitHub gives no secrets to a pull request from a fork."
    if event == "pull_request" and _DEPENDABOT in (actor, pull.author):
        return (
            "Dependabot's runs read a separate secret store, and ANTHROPIC_API_KEY is not among the Dependabot secrets."
        )
    return None


def _tell_runner(run: Run, report: Report, links: markdown.Links) -> None:
    variables, terminal = run.env.variables, run.terminal
    terminal.show(terminal_report(report))
    level = "warning" if report.over_budget else "notice" if report.outcome == "skipped" else "error"
    commands = [annotations.command(level, reason, title=phrases.status(report)) for reason in report.reasons]
    commands += [annotations.command("notice", notice, title="decisis") for notice in report.notices]
    if report.mode == "static" or report.outcome == "failed":  # When the concerns may not have been posted.
        commands += map(annotations.annotation, report.concerns)
    for command in commands:
        terminal.write(command)
    _append(variables.get("GITHUB_STEP_SUMMARY"), markdown.summary(report, links, limit=_JOB_SUMMARY_CHARACTERS))
    if path := variables.get("GITHUB_OUTPUT"):
        _append(path, "\n".join(f"{name}={value}" for name, value in _outputs(report, variables).items()))


def _outputs(report: Report, variables: Mapping[str, str]) -> dict[str, object]:
    """None of these can hold a line break, or any text from the pull request."""
    saved = Path(tempfile.mkdtemp(prefix="decisis-", dir=variables.get("RUNNER_TEMP"))) / "report.json"
    saved.write_text(report.model_dump_json(indent=2), "utf-8")
    return {
        "outcome": report.outcome,
        "mode": report.mode,
        "concerns": len(report.concerns),
        "blockers": sum(concern.severity == "blocker" for concern in report.concerns),
        "cost-usd": "" if report.usage.cost_usd is None else f"{report.usage.cost_usd:.4f}",
        "report": saved,
    }


def _append(path: str | None, text: str) -> None:
    if path:
        with Path(path).open("a", encoding="utf-8") as file:
            file.write(f"{text}\n")
