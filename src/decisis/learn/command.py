"""Starts a learning run, for the `learn` command and the Action alike."""

from collections.abc import Callable, Sequence
from pathlib import Path

from decisis.errors import DecisisError, UsageError
from decisis.github.address import connect, parse_address
from decisis.github.api import PullRequest
from decisis.learn import sources
from decisis.learn.pipeline import Options, learn
from decisis.learn.project import GitProject, Project, open_project, project_on_github
from decisis.learn.result import Learning, as_json, as_text, headline
from decisis.models import WHOLE
from decisis.options import Shard
from decisis.render.terminal import styled
from decisis.run import INTERRUPTED, Run

FindSources = Callable[[Project], Sequence[sources.Source]]


def learn_command(
    run: Run, folder: Path, *, pr: str | None, history: int | None, shard: str | None, dry_run: bool, form: str
) -> int:
    if (pr is None) == (history is None):
        raise UsageError("Say what to learn from: --pr N or --history N.")
    if shard is not None and pr:
        raise UsageError("--shard divides --history, so it does not go with --pr.")
    run.check_options()
    try:
        result = (
            _from_pull(run, folder, pr, dry_run) if pr else _from_history(run, folder, history or 0, shard, dry_run)
        )
    except UsageError:
        raise
    except DecisisError as error:
        result = Learning("failed", [str(error)])
    except KeyboardInterrupt:
        result = Learning("partial", [f"{INTERRUPTED} Run it again to go on."])
    if form == "json":
        run.terminal.json(run.redact.strings(as_json(result)))
        run.terminal.say(" ".join((headline(result), *result.reasons)))
    else:
        run.terminal.show(styled(run.redact(as_text(result))))
    for notice in result.notices:
        run.terminal.say(notice, "yellow")
    return 0 if result.outcome in WHOLE else 3


def learn_from_pull(run: Run, folder: Path, slug: str, pull: PullRequest, *, dry_run: bool = False) -> Learning:
    if not pull.merged_at:
        return Learning("skipped", [f"Pull request {pull.number} is not merged, so it teaches nothing."])
    if not sources.teaches(pull):
        return Learning("skipped", [f"Pull request {pull.number} is a bot's, so it teaches nothing."])
    return learn_on_github(run, folder, slug, lambda _: [sources.Source(pull)], Options(dry_run, insist=True))


def learn_on_github(run: Run, folder: Path, slug: str, find: FindSources, options: Options) -> Learning:
    with project_on_github(run, folder, slug) as project:
        return _learn(run, project, find, options)


def _from_pull(run: Run, folder: Path, reference: str, dry_run: bool) -> Learning:
    address = parse_address(reference, folder, run.env)
    if not run.env.github_token:
        raise UsageError("Learning from a pull request needs a token, to see who has write access. Set GITHUB_TOKEN.")
    pull = connect(run.env, address.slug).get(address.number)
    return learn_from_pull(run, folder, address.slug, pull, dry_run=dry_run)


def _from_history(run: Run, folder: Path, limit: int, shard: str | None, dry_run: bool) -> Learning:
    part = Shard.parse(shard)

    def find(project: Project) -> Sequence[sources.Source]:
        past = sources.past(project.github, project.history, project.branch, project.tip, limit)
        return [source for source in past if part.owns(source.key)]

    with open_project(run, folder) as project:
        result = _learn(run, project, find, Options(dry_run, starter=True, is_shard=shard is not None))
    if not project.github:
        result.notices.append("Only git was read. For review comments too, set GITHUB_TOKEN in a clone from GitHub.")
    return result


def _learn(run: Run, project: GitProject, find: FindSources, options: Options) -> Learning:
    static = run.mode == "static"
    if run.config.learn == "off" and not (options.dry_run or (static and not run.needs_key)):
        return Learning("skipped", ["`learn` is off."])
    if static and run.needs_key:
        if run.config.wants_model:
            raise DecisisError(run.why_no_key)
        return Learning("skipped", ["Learning needs a model, and `model` is none."])
    found = find(project)
    result = run.with_model(project.repo, lambda ports: learn(found, project, ports, options, run.terminal.say))
    if static:
        result.notices.append(
            "Without a model, learning stops after the signals, judges them by changed lines alone, and stores "
            "nothing. Set ANTHROPIC_API_KEY for lessons."
        )
    return result
