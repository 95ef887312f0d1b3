"""Starts a learning run, from `decisis learn` or from an event in the Action, and hands it to the pipeline."""

from collections.abc import Callable, Sequence
from pathlib import Path

from decisis.context import Context
from decisis.errors import INTERRUPTED, DecisisError, UsageError
from decisis.github.address import connect, parse_address
from decisis.github.api import GitHub
from decisis.github.models import PullRequest
from decisis.learn.merged_changes import MergedChange, from_history, from_push, is_by_a_person, ledger_key
from decisis.learn.pipeline import LearnOptions, learn
from decisis.learn.project import Project, open_project, project_on_github
from decisis.learn.result import Learning, as_json, as_text, headline
from decisis.options import Shard
from decisis.render.terminal import styled

_RECENT_MERGES = 20  # A scheduled run looks this far back.


def learn_command(
    context: Context, folder: Path, *, pr: str | None, history: int | None, shard: str | None, dry_run: bool, form: str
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
            result = _learn_from_history(history or 0, shard, folder, context, dry_run=dry_run)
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
        return _learn(lambda: from_history(github, history, branch, project.tip, _RECENT_MERGES), project, options)


def _learn_from_reference(reference: str, folder: Path, context: Context, *, dry_run: bool) -> Learning:
    address = parse_address(reference, folder, context.env)
    if not context.env.github_token:
        raise UsageError("Learning from a pull request needs a token, to see who has write access. Set GITHUB_TOKEN.")
    github = connect(context.env, address.slug)
    return learn_from_pull(github.get(address.number), github, folder, context, dry_run=dry_run)


def _learn_from_history(limit: int, shard: str | None, folder: Path, context: Context, *, dry_run: bool) -> Learning:
    part = Shard.parse(shard)
    with open_project(folder, context) as project:

        def find_changes() -> list[MergedChange]:
            past = from_history(project.github, project.history, project.branch, project.tip, limit)
            return [change for change in past if part.owns(ledger_key(change))]

        result = _learn(
            find_changes, project, LearnOptions(dry_run=dry_run, one_pull_request=True, is_shard=shard is not None)
        )
    if not project.github:
        result.notices.append("Only git was read. For review comments too, set GITHUB_TOKEN in a clone from GitHub.")
    return result


def _learn(find_changes: Callable[[], Sequence[MergedChange]], project: Project, options: LearnOptions) -> Learning:
    """Runs the pipeline if the settings allow it. `find_changes` costs GitHub requests, so it is called only then."""
    context = project.context
    is_static, in_action = context.mode == "static", context.env.in_action
    stores_nothing = options.dry_run or (is_static and not in_action)
    if context.config.learn == "off" and not stores_nothing:
        return Learning("skipped", ["`learn` is off."], mode=context.mode)
    if is_static and in_action:
        context.require_key()
        return Learning("skipped", ["Learning needs a model, and `model` is none."], mode=context.mode)
    result = context.run(learn(find_changes(), project, options), project.repo.folder)
    if is_static:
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
