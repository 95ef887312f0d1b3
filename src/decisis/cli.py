"""The commands. Each imports what it needs when it runs, so that `--help` is quick."""

import io
import sys
from contextlib import AbstractContextManager, closing, nullcontext
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from decisis.errors import INTERRUPTED, DecisisError, UsageError
from decisis.evals.cli import evals, improve
from decisis.options import Base, Folder, Head, ListFormat, Listing, NoModel, Paths, Staged, command_context

if TYPE_CHECKING:
    from decisis.context import Context
    from decisis.models import Finding, Report

app = typer.Typer(
    help="Reviews a change with three Claude reviewers and a verifier.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
skills = typer.Typer(help="Inspect the review skills.", no_args_is_help=True)
app.add_typer(skills, name="skills")
app.add_typer(evals, name="eval")
app.command()(improve)


class ReportFormat(StrEnum):
    text = "text"
    json = "json"
    markdown = "markdown"
    sarif = "sarif"
    rdjson = "rdjson"


class Hook(StrEnum):
    claude = "claude"
    pre_commit = "pre-commit"


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"decisis {version('decisis')}")
        raise typer.Exit


@app.callback()
def _root(version: Annotated[bool, typer.Option("--version", callback=_print_version, is_eager=True)] = False) -> None:
    pass


@app.command()
def review(
    paths: Paths = None,
    folder: Folder = Path(),
    staged: Staged = False,
    base: Base = None,
    head: Head = None,
    pr: Annotated[str | None, typer.Option(metavar="N|URL", help="Review a GitHub pull request.")] = None,
    post: Annotated[bool, typer.Option("--post", help="Post the review on the pull request.")] = False,
    form: Annotated[ReportFormat, typer.Option("--format", case_sensitive=False)] = ReportFormat.text,
    fail_on: Annotated[str | None, typer.Option(metavar="blocker|important|nit", help="Exit 1 from here up.")] = None,
    min_severity: Annotated[
        str | None, typer.Option(metavar="blocker|important|nit", help="Show from here up.")
    ] = None,
    findings: Annotated[list[Path] | None, typer.Option(metavar="FILE", help="Another tool's SARIF or rdjson.")] = None,
    watch: Annotated[bool, typer.Option("--watch", help="Follow the review on a local page.")] = False,
    fresh: Annotated[bool, typer.Option("--fresh", help="Review again, even if nothing has changed.")] = False,
    no_model: NoModel = False,
    model: Annotated[str | None, typer.Option(metavar="NAME")] = None,
    effort: Annotated[str | None, typer.Option(metavar="low|medium|high|xhigh|max")] = None,
    budget_usd: Annotated[str | None, typer.Option(metavar="DOLLARS", help="The most that the run may cost.")] = None,
    timeout_s: Annotated[
        str | None, typer.Option(metavar="SECONDS", help="The longest the checks and models may take.")
    ] = None,
) -> None:
    """Review uncommitted work and commits since the default branch, what is staged, a range, or a pull request."""
    if pr is not None and (base or head):
        raise UsageError("Give either --pr or --base and --head, not both.")
    if pr is not None and (staged or paths or fresh):
        raise UsageError("--staged, --fresh and paths are for a local change. Drop them, or drop --pr.")
    if post and pr is None:
        raise UsageError("--post needs a pull request. Add --pr N.")
    from decisis.review.findings import read_findings
    from decisis.review.local import review_local

    context = command_context(
        model="none" if no_model else model,
        effort=effort,
        budget_usd=budget_usd,
        timeout_s=timeout_s,
        min_severity=min_severity,
        fail_on=fail_on,
    )
    found = read_findings(findings or ())
    with _live_page(context) if watch else nullcontext():
        try:
            if pr is None:
                report = review_local(folder, base, head, context, found, staged=staged, paths=paths or (), fresh=fresh)
            else:
                report = _review_pull(pr, folder, context, post=post, findings=found)
        except UsageError:
            raise
        except DecisisError as error:
            report = context.failure(error)
        except KeyboardInterrupt:
            context.stop.set()
            report = context.report("partial", INTERRUPTED)
        context.log.record_report(report)
        context.console.report(report, form)
    raise typer.Exit(report.exit_code())


def _live_page(context: "Context") -> AbstractContextManager[None]:
    from decisis.view.command import watched

    return watched(context)


def _review_pull(
    reference: str, folder: Path, context: "Context", *, post: bool, findings: "tuple[Finding, ...]"
) -> "Report":
    from decisis.github.address import connect, open_remote, parse_address
    from decisis.github.review import ReviewOptions, review_pull

    address = parse_address(reference, folder, context.env)
    if post and not context.env.github_token:
        raise UsageError("--post needs a token that may write to pull requests. Set GITHUB_TOKEN or GH_TOKEN.")
    github = connect(context.env, address.slug)
    pull = github.get(address.number)
    remote = open_remote(context.env, folder, address.slug, pull.clone_url)
    with closing(remote.git):
        return review_pull(pull, github, remote, context, ReviewOptions(post=post, findings=findings))


@app.command()
def learn(
    folder: Folder = Path(),
    pr: Annotated[str | None, typer.Option(metavar="N|URL", help="Learn from a merged pull request.")] = None,
    history: Annotated[int | None, typer.Option(metavar="N", min=1, help="Mine the last N merges and commits.")] = None,
    shard: Annotated[str | None, typer.Option(metavar="I/N", help="Only this part of the history.")] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Propose and prove, but write nothing.")] = False,
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask whether the estimated cost is all right.")] = False,
    form: Listing = ListFormat.text,
    no_model: NoModel = False,
    model: Annotated[str | None, typer.Option(metavar="NAME")] = None,
    learn_budget_usd: Annotated[str | None, typer.Option(metavar="DOLLARS", help="The most it may cost.")] = None,
) -> None:
    """Learn from what the team fixed, rejected and caught, prove each lesson by replay, and propose it."""
    from decisis.learn.command import learn_command

    context = command_context(model="none" if no_model else model, learn_budget_usd=learn_budget_usd)
    raise typer.Exit(
        learn_command(context, folder, pr=pr, history=history, shard=shard, dry_run=dry_run, yes=yes, form=form)
    )


@app.command()
def stats(folder: Folder = Path(), form: Listing = ListFormat.text) -> None:
    """Show what decisis has cost and caught, month by month and lesson by lesson."""
    from decisis.stats.command import stats_command

    stats_command(folder, form)


@app.command()
def action(folder: Folder = Path()) -> None:
    """Handle the GitHub Actions event in the environment. This is what action.yml runs."""
    from decisis.action import run_action

    raise typer.Exit(run_action(folder))


@app.command()
def doctor(folder: Folder = Path()) -> None:
    """Say what is missing or wrong: repository, config, skills, workflow, key and token."""
    from decisis.onboard.doctor import doctor_command

    raise typer.Exit(doctor_command(folder))


@skills.command("list")
def list_skills(folder: Folder = Path(), form: Listing = ListFormat.text) -> None:
    """List the repository's skills and the built-in ones."""
    from decisis.knowledge.command import Skills

    Skills(folder, form).list_all()


@skills.command()
def show(name: str, folder: Folder = Path(), form: Listing = ListFormat.text) -> None:
    """Show one skill."""
    from decisis.knowledge.command import Skills

    Skills(folder, form).show(name)


@skills.command()
def match(folder: Folder = Path(), base: Base = None, head: Head = None, form: Listing = ListFormat.text) -> None:
    """List the skills that bear on a change, best first."""
    from decisis.knowledge.command import Skills

    Skills(folder, form).match(base, head)


@skills.command()
def check(folder: Folder = Path(), form: Listing = ListFormat.text) -> None:
    """Name the skill and ledger files that cannot be loaded. Exits with 1 if there is one."""
    from decisis.knowledge.command import Skills

    raise typer.Exit(Skills(folder, form).check())


@skills.command()
def test(
    name: Annotated[str | None, typer.Argument()] = None, folder: Folder = Path(), form: Listing = ListFormat.text
) -> None:
    """Run the skills' rules on their examples. Exits with 1 if one fails."""
    from decisis.knowledge.command import Skills

    raise typer.Exit(Skills(folder, form).test(name))


@app.command()
def fix(
    concern: Annotated[str | None, typer.Argument(metavar="[ID]", help="Default: the most severe concern.")] = None,
    folder: Folder = Path(),
    staged: Staged = False,
    base: Base = None,
    head: Head = None,
    apply: Annotated[bool, typer.Option("--apply", help="Apply the patch to the work tree.")] = False,
    attempts: Annotated[str | None, typer.Option(metavar="N", help="How many patches to try.")] = None,
    form: Listing = ListFormat.text,
    budget_usd: Annotated[str | None, typer.Option(metavar="DOLLARS", help="The most that fixing may cost.")] = None,
    timeout_s: Annotated[str | None, typer.Option(metavar="SECONDS", help="The longest the models may take.")] = None,
) -> None:
    """Write a tested patch for a concern in the local change. This runs the change's tests."""
    from decisis.fix.command import fix_command

    context = command_context(fix_attempts=attempts, budget_usd=budget_usd, timeout_s=timeout_s)
    raise typer.Exit(fix_command(context, folder, concern, base=base, head=head, staged=staged, apply=apply, form=form))


@app.command()
def view(
    run: Annotated[str | None, typer.Argument(metavar="[RUN]", help="A name or a log. Default: the latest.")] = None,
    folder: Folder = Path(),
    skills: Annotated[bool, typer.Option("--skills", help="Show the library of skills instead.")] = False,
    listing: Annotated[bool, typer.Option("--list", help="List the runs that are kept.")] = False,
    output: Annotated[Path | None, typer.Option(metavar="FILE", help="Write the page here, and open nothing.")] = None,
) -> None:
    """Open a past run, or the skills, as a page."""
    from decisis.view.command import view_command

    view_command(folder, run, skills=skills, listing=listing, output=output)


@app.command()
def mcp(folder: Folder = Path()) -> None:
    """Serve the review, the skills and the decisions to a coding agent, over stdio."""
    try:
        from decisis.mcp import build_server
    except ImportError as error:  # Also where another program has installed an older SDK.
        raise UsageError("This needs the extra `mcp`. In decisis's clone, run: pip install '.[mcp]'") from error

    build_server(folder).run()


@app.command()
def hook(kind: Annotated[Hook, typer.Argument()] = Hook.claude, paths: Paths = None, folder: Folder = Path()) -> None:
    """Run the static review for Claude Code's PostToolUse hook, or on what is staged."""
    from decisis.hooks import after_edit, before_commit

    if paths and kind is Hook.claude:
        raise UsageError("Only `decisis hook pre-commit` takes paths.")
    raise typer.Exit(after_edit() if kind is Hook.claude else before_commit(folder, paths or ()))


@app.command()
def init(
    folder: Folder = Path(),
    reference: Annotated[str | None, typer.Argument(metavar="OWNER/REPO@REF", help="Where the action lives.")] = None,
    action: Annotated[str | None, typer.Option(metavar="OWNER/REPO@REF", help="The same, as an option.")] = None,
    force: Annotated[bool, typer.Option("--force", help="Replace an existing workflow.")] = False,
    server: Annotated[bool, typer.Option("--mcp", help="Add the MCP server to .mcp.json.")] = False,
    pre_commit: Annotated[bool, typer.Option("--pre-commit", help="Add the hook to pre-commit's config.")] = False,
    claude_hook: Annotated[bool, typer.Option("--claude-hook", help="Add the hook to Claude Code's settings.")] = False,
) -> None:
    """Write .github/workflows/decisis.yml, and offer the MCP server and the hooks."""
    from decisis.onboard.init import init_command

    chosen = {"mcp": server, "pre-commit": pre_commit, "claude-hook": claude_hook}
    print(init_command(folder, reference or action, chosen, force=force))


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")
    try:
        app(prog_name="decisis")
    except Exception as error:  # noqa: BLE001  A traceback could leak a secret, and Python's exit 1 means a concern.
        from decisis.environment import Environment
        from decisis.render.console import Console

        is_expected = isinstance(error, DecisisError | OSError)
        prefix = "" if is_expected else f"please report this bug: {type(error).__name__}: "
        Console(Environment.read(in_action=True).redactor()).say(f"decisis: {prefix}{error}", "red")
        sys.exit(2 if isinstance(error, UsageError) else 3)
