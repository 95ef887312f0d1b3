"""The commands. Each imports what it needs when it runs, so that `--help` is quick."""

import io
import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from decisis.app.desk_cli import fix, hook, init, mcp, view
from decisis.app.eval_cli import evals, improve
from decisis.app.options import Base, Folder, Head, ListFormat, Listing, NoModel
from decisis.domain.errors import DecisisError, UsageError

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
for command in (fix, view, mcp, hook, init):
    app.command()(command)


class ReportFormat(StrEnum):
    text = "text"
    json = "json"
    markdown = "markdown"
    sarif = "sarif"
    rdjson = "rdjson"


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
    folder: Folder = Path(),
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
    no_model: NoModel = False,
    model: Annotated[str | None, typer.Option(metavar="NAME")] = None,
    effort: Annotated[str | None, typer.Option(metavar="low|medium|high|xhigh|max")] = None,
    budget_usd: Annotated[str | None, typer.Option(metavar="DOLLARS", help="The most that the run may cost.")] = None,
    timeout_s: Annotated[str | None, typer.Option(metavar="SECONDS", help="The longest the models may take.")] = None,
) -> None:
    """Review uncommitted work and commits since the default branch, a range, or a pull request."""
    from decisis.app.environment import Environment
    from decisis.app.review import review_command
    from decisis.app.run import Run

    given = {
        "model": "none" if no_model else model,
        "effort": effort,
        "budget_usd": budget_usd,
        "timeout_s": timeout_s,
        "min_severity": min_severity,
        "fail_on": fail_on,
    }
    run = Run(Environment.read(), given)
    run.read_findings(findings or ())
    raise typer.Exit(review_command(run, folder, base=base, head=head, pr=pr, post=post, form=form, watch=watch))


@app.command()
def learn(
    folder: Folder = Path(),
    pr: Annotated[str | None, typer.Option(metavar="N|URL", help="Learn from a merged pull request.")] = None,
    history: Annotated[int | None, typer.Option(metavar="N", min=1, help="Mine the last N merges and commits.")] = None,
    shard: Annotated[str | None, typer.Option(metavar="I/N", help="Only this part of the history.")] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Propose and prove, but write nothing.")] = False,
    form: Listing = ListFormat.text,
    no_model: NoModel = False,
    model: Annotated[str | None, typer.Option(metavar="NAME")] = None,
    learn_budget_usd: Annotated[str | None, typer.Option(metavar="DOLLARS", help="The most it may cost.")] = None,
) -> None:
    """Learn from what the team fixed, rejected and caught, prove each lesson by replay, and propose it."""
    from decisis.app.environment import Environment
    from decisis.app.learn import learn_command
    from decisis.app.run import Run

    run = Run(Environment.read(), {"model": "none" if no_model else model, "learn_budget_usd": learn_budget_usd})
    raise typer.Exit(learn_command(run, folder, pr=pr, history=history, shard=shard, dry_run=dry_run, form=form))


@app.command()
def action(folder: Folder = Path()) -> None:
    """Handle the GitHub Actions event in the environment. This is what action.yml runs."""
    from decisis.app.action import run_action
    from decisis.app.environment import Environment
    from decisis.app.run import Run

    env = Environment.read(in_action=True)
    raise typer.Exit(run_action(Run(env, env.inputs, is_log=True), folder))


@app.command()
def doctor(folder: Folder = Path()) -> None:
    """Say what is missing or wrong: repository, config, skills, workflow, key and token."""
    from decisis.app.doctor import examine

    raise typer.Exit(examine(folder))


@skills.command("list")
def list_skills(folder: Folder = Path(), form: Listing = ListFormat.text) -> None:
    """List the repository's skills and the built-in ones."""
    from decisis.app.skills import Skills

    Skills(folder, form).list_all()


@skills.command()
def show(name: str, folder: Folder = Path(), form: Listing = ListFormat.text) -> None:
    """Show one skill."""
    from decisis.app.skills import Skills

    Skills(folder, form).show(name)


@skills.command()
def match(folder: Folder = Path(), base: Base = None, head: Head = None, form: Listing = ListFormat.text) -> None:
    """List the skills that bear on a change, best first."""
    from decisis.app.skills import Skills

    Skills(folder, form).match(base, head)


@skills.command()
def check(folder: Folder = Path(), form: Listing = ListFormat.text) -> None:
    """Name the skill and ledger files that cannot be loaded. Exits with 1 if there is one."""
    from decisis.app.skills import Skills

    raise typer.Exit(Skills(folder, form).check())


@skills.command()
def test(
    name: Annotated[str | None, typer.Argument()] = None, folder: Folder = Path(), form: Listing = ListFormat.text
) -> None:
    """Run the skills' rules on their examples. Exits with 1 if one fails."""
    from decisis.app.skills import Skills

    raise typer.Exit(Skills(folder, form).test(name))


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")
    try:
        app(prog_name="decisis")
    except Exception as error:  # noqa: BLE001  A traceback could leak a secret, and Python's exit 1 means a concern.
        from decisis.app.console import Terminal
        from decisis.app.environment import Environment

        own_fault = (
            "" if isinstance(error, DecisisError | OSError) else f"please report this bug: {type(error).__name__}: "
        )
        Terminal(Environment.read(in_action=True).redactor()).say(f"decisis: {own_fault}{error}", "red")
        sys.exit(2 if isinstance(error, UsageError) else 3)
