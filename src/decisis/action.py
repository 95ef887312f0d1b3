"""What action.yml runs: one GitHub event in, a review or a learning run out.

Most events ask for a review, so learning and comment commands are imported when they are needed.
"""

import json
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from decisis.errors import DecisisError, UsageError
from decisis.git.remote import BOT_BRANCHES
from decisis.github.address import connect, parse_address, repository_slug
from decisis.github.api import GitHub, PullRequest
from decisis.github.events import Activity, read_activity
from decisis.github.review import Call, review_pull, visiting
from decisis.learn.result import Learning, as_json, as_text, headline
from decisis.models import WHOLE, Report
from decisis.render import formats, markdown, phrases, sanitise
from decisis.render.markdown import Links
from decisis.render.terminal import styled, terminal_report
from decisis.run import INTERRUPTED, Run
from decisis.view.page import build_page

_DEPENDABOT = "dependabot[bot]"
_NO_KEY = (
    "There is no Anthropic API key. Add the repository secret ANTHROPIC_API_KEY and pass it as "
    "`anthropic-api-key`, or set `model: none` for the static review alone. "
    "For Bedrock, Vertex or workload identity, see decisis's docs/hosting.md."
)
_FULL_REVIEW = "For the full review, a maintainer can comment `/decisis review`."

_SUMMARY_CHARACTERS = 250_000  # At four bytes each, still under the runner's 1 MiB.


def run_action(run: Run, folder: Path) -> int:
    run.needs_key, run.why_no_key = True, _NO_KEY
    result: Report | Learning
    learns, links = False, Links()
    try:
        run.check_options()
        activity = read_activity(run.env)
        learns = activity.task == "learn"
        if activity.task != "nothing" and not run.env.github_token:
            raise UsageError("There is no GitHub token. Leave `github-token` at its default, or pass one.")
        if activity.pull:
            address = parse_address(activity.pull, folder, run.env)
            github = connect(run.env, address.slug)
            pull = github.get(address.number)
            links = Links(pull.repo_url)
            learns |= activity.task == "either" and bool(pull.merged_at)
            if learns:
                from decisis.learn.command import learn_from_pull

                result = learn_from_pull(run, folder, address.slug, pull)
            else:
                result = _attend(run, folder, github, pull, activity)
        elif learns:
            result = _learn(run, folder, activity)
        else:
            result = _skipped(run, f"This `{activity.event}` event asks nothing of decisis.")
    except DecisisError as error:
        result = run.failure(error)
    except KeyboardInterrupt:
        result = Report(outcome="partial", reasons=(INTERRUPTED,), mode=run.mode)
    if isinstance(result, Report) and not learns:
        tell_review(run, result, links)
        return run.exit_code(result, forgive_budget=True)
    if isinstance(result, Report):  # A learning run that failed, or was interrupted, before it had a result.
        result = Learning(result.outcome, list(result.reasons))
    tell_learning(run, result)
    if run.misused:
        return 2
    return 0 if result.outcome in WHOLE or result.over_budget else 3


def _attend(run: Run, folder: Path, github: GitHub, pull: PullRequest, activity: Activity) -> Report:
    automatic = activity.event in ("pull_request", "pull_request_target")
    if automatic and pull.head_branch.startswith(BOT_BRANCHES) and not pull.from_fork and pull.author == github.login:
        return _skipped(run, "This is one of decisis's own pull requests.")
    run.read_findings(folder / name.strip() for name in run.env.inputs.get("findings", "").splitlines() if name.strip())
    if withheld := _withheld(activity.event, pull, run.env.variables.get("GITHUB_ACTOR", "")):
        run.needs_key, run.why_no_key = False, f"{withheld} {_FULL_REVIEW}"
        run.env = replace(run.env, secrets_withheld=True)
    # Where secrets are withheld the token is read-only too, and the runner's own channels carry the review.
    may_post = not withheld or run.env.has_model
    if activity.remark and not may_post:
        return _skipped(run, f"{withheld} Give commands in its conversation, not in a review thread.")
    with visiting(run, folder, github, pull) as visit:
        if activity.remark:
            from decisis.github.comments import Talk

            return Talk(visit, folder, activity.remark).attend()
        return review_pull(visit, Call(may_post, automatic))


def _learn(run: Run, folder: Path, activity: Activity) -> Learning:
    from decisis.learn import sources
    from decisis.learn.command import learn_on_github
    from decisis.learn.pipeline import Options
    from decisis.learn.project import Project

    by_dependabot = activity.pushed and run.env.variables.get("GITHUB_ACTOR") == _DEPENDABOT
    if by_dependabot and not replace(run.env, secrets_withheld=True).has_model:
        return Learning("skipped", ["Dependabot's runs get no secrets. The schedule will catch up."])

    def find(project: Project) -> list[sources.Source]:
        assert project.github
        if activity.pushed:
            return sources.pushed(project.github, project.history, project.branch, *activity.pushed)
        return sources.swept(project.github, project.history, project.branch, project.tip)

    return learn_on_github(run, folder, repository_slug(folder, run.env), find, Options(catch_up=not activity.pushed))


def _skipped(run: Run, reason: str) -> Report:
    return Report(outcome="skipped", reasons=(reason,), mode=run.mode)


def _withheld(event: str, pull: PullRequest, actor: str) -> str | None:
    if event in ("pull_request", "pull_request_review_comment") and pull.from_fork:
        return "GitHub gives no secrets to a pull request from a fork."
    if event == "pull_request" and _DEPENDABOT in (actor, pull.author):
        return "Dependabot's runs read a separate secret store, and ANTHROPIC_API_KEY is not among its secrets."
    return None


def tell_review(run: Run, report: Report, links: markdown.Links) -> None:
    report = run.redact.model(report)
    run.log_report(report)
    run.terminal.show(terminal_report(report))
    _annotate(run, report, phrases.status(report))
    if report.mode == "static" or report.outcome == "failed":  # When the concerns may not have been posted.
        for concern in report.concerns:
            run.terminal.write(formats.annotation(concern))
    summary = markdown.summary(report, links, limit=_SUMMARY_CHARACTERS)
    _finish(run, report, summary, report.model_dump(mode="json"), [concern.severity for concern in report.concerns])


def tell_learning(run: Run, result: Learning) -> None:
    text = run.redact(as_text(result))
    run.terminal.show(styled(text))
    _annotate(run, result, f"Learning {result.outcome}")
    details = sanitise.code_block("\n".join((text, *map(run.redact, result.notices)))[:_SUMMARY_CHARACTERS])
    summary = f"### decisis · {sanitise.inline(headline(result))}\n\n{details}"
    _finish(run, result, summary, run.redact.strings(as_json(result)), [])


def _annotate(run: Run, result: Report | Learning, title: str) -> None:
    level = "warning" if result.over_budget else "notice" if result.outcome == "skipped" else "error"
    for reason in result.reasons:
        run.terminal.write(formats.command(level, run.redact(reason), title=title))
    for notice in result.notices:
        run.terminal.write(formats.command("notice", run.redact(notice), title="decisis"))


def _finish(run: Run, result: Report | Learning, summary: str, data: object, severities: Sequence[str]) -> None:
    variables = run.env.variables
    _append(variables, "GITHUB_STEP_SUMMARY", summary)
    if "GITHUB_OUTPUT" not in variables:
        return
    saved = Path(tempfile.mkdtemp(prefix="decisis-", dir=variables.get("RUNNER_TEMP"))) / "report.json"
    saved.write_text(json.dumps(data, indent=2), "utf-8")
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
