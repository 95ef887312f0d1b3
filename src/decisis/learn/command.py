"""Starts a learning run, from `decisis learn` or from an event in the Action, and hands it to the pipeline."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from decisis.context import Context
from decisis.errors import INTERRUPTED, DecisisError, UsageError
from decisis.github.address import connect, parse_address
from decisis.github.api import GitHub
from decisis.github.models import PullRequest
from decisis.knowledge.ledger import remote_entries
from decisis.learn.estimate import estimate
from decisis.learn.merged_changes import (
    MergedChange,
    from_history,
    from_push,
    from_recent_merges,
    is_by_a_person,
    ledger_key,
)
from decisis.learn.past_reviews import PastReviews, read_past_reviews
from decisis.learn.pipeline import LearnOptions, learn
from decisis.learn.project import Project, open_project, project_on_github
from decisis.learn.result import Learning, as_json, as_text, headline
from decisis.learn.topics import unsorted
from decisis.options import Shard
from decisis.render.terminal import styled

_RECENT_MERGES = 20  # A scheduled run looks this far back.


def learn_command(
    context: Context,
    folder: Path,
    *,
    pr: str | None,
    history: int | None,
    shard: str | None,
    dry_run: bool,
    yes: bool,
    form: str,
) -> int:
    """Runs `decisis learn` and returns its exit code."""
    if (pr is None) == (history is None):
        raise UsageError("Say what to learn from: --pr N or --history N.")
    if shard is not None and pr:
        raise UsageError("--shard divides --history, so it does not go with --pr.")
    try:
        if pr:
            result = _learn_from_reference(pr, folder, context, dry_run=dry_run)
        else:
            result = learn_from_history(history or 0, folder, context, shard=shard, dry_run=dry_run, asks=not yes)
    except UsageError:
        raise
    except DecisisError as error:
        result = Learning.failed(error)
    except KeyboardInterrupt:
        result = Learning("partial", [f"{INTERRUPTED} Run it again to go on."])
    _print(result, form, context)
    return result.exit_code()


def learn_from_pull(
    pull: PullRequest, github: GitHub, folder: Path, context: Context, *, dry_run: bool = False
) -> Learning:
    """Learns from the pull request that `--pr` or `workflow_dispatch` names. A merge goes to `learn_from_branch`."""
    if not pull.merged_at:
        return Learning("skipped", [f"Pull request {pull.number} is not merged, so it teaches nothing."])
    if not is_by_a_person(pull):
        return Learning("skipped", [f"Pull request {pull.number} is a bot's, so it teaches nothing."])
    with project_on_github(github, folder, context) as project:
        return _learn(lambda: [pull], project, LearnOptions(dry_run=dry_run, force=True))


def learn_from_branch(
    pushed: tuple[str | None, str] | None, github: GitHub, folder: Path, context: Context
) -> Learning:
    """Learns from a push to the default branch, given as its old and new tip, or else from the recent merges."""
    with project_on_github(github, folder, context) as project:
        history, branch = project.history, project.branch
        if pushed:
            return _learn(lambda: from_push(github, history, branch, *pushed), project, LearnOptions())
        options = LearnOptions(resume_unfinished=True)
        return _learn(
            lambda: from_recent_merges(github, history, branch, project.tip, _RECENT_MERGES), project, options
        )


def _learn_from_reference(reference: str, folder: Path, context: Context, *, dry_run: bool) -> Learning:
    address = parse_address(reference, folder, context.env)
    if not context.env.github_token:
        raise UsageError("Learning from a pull request needs a token, to see who has write access. Set GITHUB_TOKEN.")
    github = connect(context.env, address.slug)
    return learn_from_pull(github.get(address.number), github, folder, context, dry_run=dry_run)


def learn_from_history(
    limit: int, folder: Path, context: Context, *, shard: str | None = None, dry_run: bool = False, asks: bool = False
) -> Learning:
    """Learns from the last `limit` pull requests and commits. With `asks`, a person must accept the estimate first."""
    part, options = Shard.parse(shard), LearnOptions(dry_run=dry_run, one_pull_request=True, is_shard=bool(shard))
    with open_project(folder, context) as project:
        if refusal := _refusal(project, options):
            return refusal
        # Topics span the whole history, so shards leave them to the last run.
        past = PastReviews() if shard else read_past_reviews(project, limit)
        done = {entry.key: entry for entry in remote_entries(project.remote)[0]}
        reviewed = [number for number in past.reviewed_by_decisis if f"pr-{number}" not in done]
        found = from_history(project.github, project.history, reviewed, project.tip, limit)
        changes = [change for change in found if part.owns(ledger_key(change))]
        new_changes = sum(ledger_key(change) not in done for change in changes)
        waiting = sum(len(entry.signals) for entry in done.values() if entry.is_topic and not entry.finished)
        context.console.say(estimate(len(unsorted(past.threads, done)) + waiting, new_changes, project))
        if asks and project.context.mode == "model" and not context.console.confirm("Go on?"):
            return Learning("skipped", ["Nothing was spent."])
        result = _learn(lambda: changes, project, replace(options, past=past))
    result.notices += past.notices
    if not project.github:
        result.notices.append("Only git was read. For review comments too, set GITHUB_TOKEN in a clone from GitHub.")
    return result


def _refusal(project: Project, options: LearnOptions) -> Learning | None:
    """Says why the settings allow no learning, if they do not."""
    context = project.context
    is_static, in_action = context.mode == "static", context.env.in_action
    stores_nothing = options.dry_run or (is_static and not in_action)
    if context.config.learn == "off" and not stores_nothing:
        return Learning("skipped", ["`learn` is off."], mode=context.mode)
    if is_static and in_action:
        context.require_key()
        return Learning("skipped", ["Learning needs a model, and `model` is none."], mode=context.mode)
    return None


def _learn(find_changes: Callable[[], Sequence[MergedChange]], project: Project, options: LearnOptions) -> Learning:
    """Runs the pipeline if the settings allow it. `find_changes` costs GitHub requests, so it is called only then."""
    context = project.context
    if refusal := _refusal(project, options):
        return refusal
    result = context.run(learn(find_changes(), project, options), project.repo.folder)
    if context.mode == "static":
        result.notices.append(
            "Without a model, learning stops after the signals, judges them by changed lines alone, and stores "
            "nothing. Set ANTHROPIC_API_KEY for lessons."
        )
    return result


def _print(result: Learning, form: str, context: Context) -> None:
    console = context.console
    if form == "json":
        console.json(context.redact.strings(as_json(result)))
        console.say(" ".join((headline(result), *result.reasons)))
    else:
        console.show(styled(context.redact(as_text(result))))
    for notice in result.notices:
        console.say(notice, "yellow")
