"""What action.yml runs. A GitHub event becomes a job: a review, the handling of a comment, or learning.

Most events ask for a review, so the other features are imported when they are needed.
"""

from contextlib import closing
from dataclasses import replace
from pathlib import Path

from decisis.action_output import write_comment_result, write_learning, write_review
from decisis.config import Config, read_overrides
from decisis.context import Context
from decisis.environment import Environment
from decisis.errors import INTERRUPTED, DecisisError, UsageError
from decisis.git.remote import Remote
from decisis.github.address import connect, open_remote, parse_address, repository_slug
from decisis.github.api import GitHub
from decisis.github.commands import Command
from decisis.github.comments import CommandAnswer, CommentHandler, CommentResult
from decisis.github.events import Activity, read_activity
from decisis.github.merge_queue import check_queue_entry
from decisis.github.models import PullRequest
from decisis.github.review import ReviewOptions, review_pull
from decisis.github.state import PullState
from decisis.learn.result import Learning
from decisis.models import Comment, Report
from decisis.render.markdown import Links
from decisis.review.findings import read_findings

_DEPENDABOT = "dependabot[bot]"
_HISTORY = 500  # The task `history` reads this many pull requests and commits.


def run_action(folder: Path) -> int:
    """Handles the event and returns the exit code. A failure is written to the job's summary and outputs too."""
    env = Environment.read(in_action=True)
    try:
        context = Context.create(env, read_overrides(env, env.inputs), is_log=True)
    except UsageError as error:
        context = Context.create(env, Config(), is_log=True)
        return write_review(context.failure(error), Links(), context)

    result, links = _handle_event(folder, context)
    if isinstance(result, Learning):
        return write_learning(result, context)
    if isinstance(result, CommentResult):
        return write_comment_result(result, context)
    return write_review(result, links, context)


def _handle_event(folder: Path, context: Context) -> tuple[Report | CommentResult | Learning, Links]:
    """Runs the job that the event asks for. A failure comes back as that kind of job's result."""
    env, is_learning, links = context.env, False, Links()
    try:
        activity = read_activity(env)
        if activity.task == "nothing":
            return context.report("skipped", f"This `{activity.event}` event asks nothing of decisis."), links
        is_learning = activity.task in ("learn", "history")
        if not env.github_token:
            raise UsageError("There is no GitHub token. Leave `github-token` at its default, or pass one.")
        if activity.queued:
            return check_queue_entry(
                activity.queued, connect(env, repository_slug(folder, env)), folder, context
            ), links
        if activity.task == "history":
            return _learn_from_history(folder, context), links
        if not activity.pull:
            return _learn_from_branch(activity, folder, context), links

        address = parse_address(activity.pull, folder, env)
        github = connect(env, address.slug)
        pull = github.get(address.number)
        links = Links(pull.repo_url)
        is_learning |= activity.task == "either" and bool(pull.merged_at)
        if is_learning:
            return _learn_from_pull(pull, github, folder, context), links
        return _review_or_answer(activity, pull, github, folder, context), links
    except DecisisError as error:
        return Learning.failed(error) if is_learning else context.failure(error), links
    except KeyboardInterrupt:
        return Learning("partial", [INTERRUPTED]) if is_learning else context.report("partial", INTERRUPTED), links


def _review_or_answer(
    activity: Activity, pull: PullRequest, github: GitHub, folder: Path, context: Context
) -> Report | CommentResult:
    lines = context.env.inputs.get("findings", "").splitlines()
    findings = read_findings(folder / line.strip() for line in lines if line.strip())
    withheld = _why_secrets_are_withheld(activity.event, pull, context.env)
    context = replace(context, env=replace(context.env, secrets_withheld=withheld))
    # A fork's run has a read-only token, so its review goes only to the job's summary and log. If a key has arrived all
    # the same, the repository has chosen to trust such runs. Dependabot's token may have been granted more.
    options = ReviewOptions(
        post=not (withheld and pull.from_fork) or context.env.has_model,
        automatic=activity.event in ("pull_request", "pull_request_target"),
        voids_check=activity.voids_check,
        findings=findings,
    )
    if activity.comment and not options.post:
        return CommentResult(f"{withheld} Give commands in its conversation, not in a review thread.")
    remote = open_remote(context.env, folder, github.slug, pull.clone_url)
    with closing(remote.git):
        if activity.comment:
            return _comment_handler(activity.comment, pull, github, remote, folder, context).handle(options)
        return review_pull(pull, github, remote, context, options)


def _comment_handler(
    comment: Comment, pull: PullRequest, github: GitHub, remote: Remote, folder: Path, context: Context
) -> CommentHandler:
    def fix(state: PullState, concern: str | None) -> CommandAnswer:
        from decisis.fix.pull import fix_pull

        return fix_pull(concern, state, github, remote, context)

    def remember(text: str) -> CommandAnswer:
        from decisis.learn.remember import answer_of, remember

        return answer_of(remember(text, comment, pull, github, folder, context))

    def forget(command: Command) -> CommandAnswer:
        from decisis.learn.forget import forget

        return forget(command, comment, pull, github, folder, context)

    def learn_from_reason(concern: str) -> CommandAnswer:
        from decisis.learn.late_reason import learn_from_reason

        return learn_from_reason(concern, pull, github, folder, context)

    return CommentHandler(comment, pull, github, remote, context, fix, remember, forget, learn_from_reason)


def _learn_from_pull(pull: PullRequest, github: GitHub, folder: Path, context: Context) -> Learning:
    from decisis.learn.command import learn_from_pull

    return learn_from_pull(pull, github, folder, context)


def _learn_from_history(folder: Path, context: Context) -> Learning:
    from decisis.learn.command import learn_from_history

    return learn_from_history(_HISTORY, folder, context)


def _learn_from_branch(activity: Activity, folder: Path, context: Context) -> Learning:
    from decisis.learn.command import learn_from_branch

    env = context.env
    by_dependabot = activity.push_range and env.variables.get("GITHUB_ACTOR") == _DEPENDABOT
    withheld = "Dependabot's runs get no secrets."
    if by_dependabot and not replace(env, secrets_withheld=withheld).has_model:
        return Learning("skipped", [f"{withheld} The schedule will catch up."])
    return learn_from_branch(activity.push_range, connect(env, repository_slug(folder, env)), folder, context)


def _why_secrets_are_withheld(event: str, pull: PullRequest, env: Environment) -> str:
    """Says why GitHub gave this run no secrets, or returns an empty string if it did."""
    if event in ("pull_request", "pull_request_review_comment") and pull.from_fork:
        return "GitHub gives no secrets to a pull request from a fork."
    if event == "pull_request" and _DEPENDABOT in (env.variables.get("GITHUB_ACTOR"), pull.author):
        return "Dependabot's runs read a separate secret store, and ANTHROPIC_API_KEY is not among its secrets."
    return ""
