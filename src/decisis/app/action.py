"""What action.yml runs: one GitHub event in, a review or a learning run out.

Most events ask for a review, so learning and comment commands are imported when they are needed.
"""

from dataclasses import replace
from pathlib import Path

from decisis.adapters.github_threads import GitHubThreads
from decisis.app import job
from decisis.app.events import Activity, read_activity
from decisis.app.hosting import github_client, parse_address, repository_slug
from decisis.app.pull import Call, review_pull, visiting
from decisis.app.run import INTERRUPTED, Run
from decisis.domain.errors import DecisisError, UsageError
from decisis.domain.pulls import BOT_BRANCHES, PullRequest
from decisis.domain.report import WHOLE, Report
from decisis.learn.result import Learning
from decisis.render.markdown import Links

_DEPENDABOT = "dependabot[bot]"
_NO_KEY = (
    "There is no Anthropic API key. Add the repository secret ANTHROPIC_API_KEY and pass it as "
    "`anthropic-api-key`, or set `model: none` for the static review alone. "
    "For Bedrock, Vertex or workload identity, see decisis's docs/hosting.md."
)
_FULL_REVIEW = "For the full review, a maintainer can comment `/decisis review`."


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
            host = GitHubThreads(github_client(run.env), address.slug)
            pull = host.get(address.number)
            links = Links(pull.repo_url)
            learns |= activity.task == "either" and bool(pull.merged_at)
            if learns:
                from decisis.app.learn import learn_from_pull

                result = learn_from_pull(run, folder, address.slug, pull)
            else:
                result = _attend(run, folder, host, pull, activity)
        elif learns:
            result = _learn(run, folder, activity)
        else:
            result = _skipped(run, f"This `{activity.event}` event asks nothing of decisis.")
    except DecisisError as error:
        result = run.failure(error)
    except KeyboardInterrupt:
        result = Report(outcome="partial", reasons=(INTERRUPTED,), mode=run.mode)
    if isinstance(result, Report) and not learns:
        job.tell_review(run, result, links)
        return run.exit_code(result, forgive_budget=True)
    if isinstance(result, Report):  # A learning run that failed, or was interrupted, before it had a result.
        result = Learning(result.outcome, list(result.reasons))
    job.tell_learning(run, result)
    if run.misused:
        return 2
    return 0 if result.outcome in WHOLE or result.over_budget else 3


def _attend(run: Run, folder: Path, host: GitHubThreads, pull: PullRequest, activity: Activity) -> Report:
    automatic = activity.event in ("pull_request", "pull_request_target")
    if automatic and pull.head_branch.startswith(BOT_BRANCHES) and not pull.from_fork and pull.author == host.login:
        return _skipped(run, "This is one of decisis's own pull requests.")
    run.read_findings(folder / name.strip() for name in run.env.inputs.get("findings", "").splitlines() if name.strip())
    if withheld := _withheld(activity.event, pull, run.env.variables.get("GITHUB_ACTOR", "")):
        run.needs_key, run.why_no_key = False, f"{withheld} {_FULL_REVIEW}"
        run.env = replace(run.env, secrets_withheld=True)
    # Where secrets are withheld the token is read-only too, and the runner's own channels carry the review.
    may_post = not withheld or run.env.has_model
    if activity.remark and not may_post:
        return _skipped(run, f"{withheld} Give commands in its conversation, not in a review thread.")
    with visiting(run, folder, host, pull) as visit:
        if activity.remark:
            from decisis.app.talk import Talk

            return Talk(visit, folder, activity.remark).attend()
        return review_pull(visit, Call(may_post, automatic))


def _learn(run: Run, folder: Path, activity: Activity) -> Learning:
    from decisis.app.learn import learn_on_github
    from decisis.learn import sources
    from decisis.learn.pipeline import Options
    from decisis.learn.repo import Repo

    by_dependabot = activity.pushed and run.env.variables.get("GITHUB_ACTOR") == _DEPENDABOT
    if by_dependabot and not replace(run.env, secrets_withheld=True).has_model:
        return Learning("skipped", ["Dependabot's runs get no secrets. The schedule will catch up."])

    def find(repo: Repo) -> list[sources.Source]:
        assert repo.host
        if activity.pushed:
            return sources.pushed(repo.host, repo.history, repo.branch, *activity.pushed)
        return sources.swept(repo.host, repo.history, repo.branch, repo.tip)

    return learn_on_github(run, folder, repository_slug(folder, run.env), find, Options(catch_up=not activity.pushed))


def _skipped(run: Run, reason: str) -> Report:
    return Report(outcome="skipped", reasons=(reason,), mode=run.mode)


def _withheld(event: str, pull: PullRequest, actor: str) -> str | None:
    if event in ("pull_request", "pull_request_review_comment") and pull.from_fork:
        return "GitHub gives no secrets to a pull request from a fork."
    if event == "pull_request" and _DEPENDABOT in (actor, pull.author):
        return "Dependabot's runs read a separate secret store, and ANTHROPIC_API_KEY is not among its secrets."
    return None
