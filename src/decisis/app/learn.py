"""Starts a learning run, for the `learn` command and the Action alike."""

from collections.abc import Callable, Sequence
from pathlib import Path

from decisis.adapters.github_merges import GitHubMerges
from decisis.app.hosting import github_client, parse_address
from decisis.app.repo import GitRepo, open_repo, repo_on_github
from decisis.app.run import INTERRUPTED, Run
from decisis.domain.errors import DecisisError, UsageError
from decisis.domain.pulls import PullRequest
from decisis.domain.report import WHOLE
from decisis.domain.shard import Shard
from decisis.learn import output, sources
from decisis.learn.pipeline import Options, learn
from decisis.learn.repo import Repo
from decisis.learn.result import Learning
from decisis.render.terminal import styled

FindSources = Callable[[Repo], Sequence[sources.Source]]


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
        run.terminal.json(run.redact.strings(output.as_json(result)))
        run.terminal.say(" ".join((output.headline(result), *result.reasons)))
    else:
        run.terminal.show(styled(run.redact(output.as_text(result))))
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
    with repo_on_github(run, folder, slug) as repo:
        return _learn(run, repo, find, options)


def _from_pull(run: Run, folder: Path, reference: str, dry_run: bool) -> Learning:
    address = parse_address(reference, folder, run.env)
    if not run.env.github_token:
        raise UsageError("Learning from a pull request needs a token, to see who has write access. Set GITHUB_TOKEN.")
    pull = GitHubMerges(github_client(run.env), address.slug).get(address.number)
    return learn_from_pull(run, folder, address.slug, pull, dry_run=dry_run)


def _from_history(run: Run, folder: Path, limit: int, shard: str | None, dry_run: bool) -> Learning:
    part = Shard.parse(shard)

    def find(repo: Repo) -> Sequence[sources.Source]:
        past = sources.past(repo.host, repo.history, repo.branch, repo.tip, limit)
        return [source for source in past if part.owns(source.key)]

    with open_repo(run, folder) as repo:
        result = _learn(run, repo, find, Options(dry_run, starter=True, is_shard=shard is not None))
    if not repo.host:
        result.notices.append("Only git was read. For review comments too, set GITHUB_TOKEN in a clone from GitHub.")
    return result


def _learn(run: Run, repo: GitRepo, find: FindSources, options: Options) -> Learning:
    static = run.mode == "static"
    if run.config.learn == "off" and not (options.dry_run or (static and not run.needs_key)):
        return Learning("skipped", ["`learn` is off."])
    if static and run.needs_key:
        if run.config.wants_model:
            raise DecisisError(run.why_no_key)
        return Learning("skipped", ["Learning needs a model, and `model` is none."])
    found = find(repo)
    result = run.with_model(repo.workspace, lambda ports: learn(found, repo, ports, options, run.terminal.say))
    if static:
        result.notices.append(
            "Without a model, learning stops after the signals, judges them by changed lines alone, and stores "
            "nothing. Set ANTHROPIC_API_KEY for lessons."
        )
    return result
