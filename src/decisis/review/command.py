"""The `review` command."""

from pathlib import Path

from decisis.errors import DecisisError, UsageError
from decisis.models import Report
from decisis.review.local import review_local
from decisis.run import INTERRUPTED, Run


def review_command(
    run: Run, folder: Path, *, base: str | None, head: str | None, pr: str | None, post: bool, form: str, watch: bool
) -> int:
    if pr is not None and (base or head):
        raise UsageError("Give either --pr or --base and --head, not both.")
    if post and pr is None:
        raise UsageError("--post needs a pull request. Add --pr N.")
    run.check_options()
    if not watch:
        return _review(run, folder, base, head, pr, post, form)
    from decisis.view.command import watched

    with watched(run):
        return _review(run, folder, base, head, pr, post, form)


def _review(run: Run, folder: Path, base: str | None, head: str | None, pr: str | None, post: bool, form: str) -> int:
    try:
        report = review_local(run, folder, base, head) if pr is None else _review_pull(run, folder, pr, post)
    except UsageError:
        raise
    except DecisisError as error:
        report = run.failure(error)
    except KeyboardInterrupt:
        run.stop()
        report = Report(outcome="partial", reasons=(INTERRUPTED,), mode=run.mode)
    run.log_report(report)
    run.terminal.report(report, form)
    return run.exit_code(report)


def _review_pull(run: Run, folder: Path, reference: str, post: bool) -> Report:
    # Imported here, because a local review has no use for an HTTP client.
    from decisis.github.address import connect, parse_address
    from decisis.github.review import Call, review_pull, visiting

    address = parse_address(reference, folder, run.env)
    if post and not run.env.github_token:
        raise UsageError("--post needs a token that may write to pull requests. Set GITHUB_TOKEN or GH_TOKEN.")
    github = connect(run.env, address.slug)
    with visiting(run, folder, github, github.get(address.number)) as visit:
        return review_pull(visit, Call(post))
