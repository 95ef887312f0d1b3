"""Defines the `eval` and `improve` commands. Each imports its implementation when it runs, to keep --help quick."""

from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from decisis.options import Folder, ListFormat, Listing, NoModel, Shard, command_context


class _RunsByDefault(TyperGroup):
    """Reads `eval CASES` as `eval run CASES`, and accepts `-C DIR` before the subcommand too."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        match args:
            case ["-C", folder, command, *rest] if command in self.commands:
                args = [command, "-C", folder, *rest]
        if not args or args[0] not in self.commands:
            args = ["run", *args]
        return super().parse_args(ctx, args)


evals = typer.Typer(cls=_RunsByDefault, help="Measure the quality of reviews on known cases.")

Cases = Annotated[Path, typer.Argument(metavar="CASES.jsonl")]
Folders = Annotated[list[Path], typer.Argument(metavar="RESULTS...")]
Ids = Annotated[
    list[str] | None, typer.Option("--case", metavar="ID", help="Only this case. Repeat it, or use commas.")
]
Repos = Annotated[Path | None, typer.Option(metavar="DIR", help="Holds each repository at <owner>/<name>.")]
Results = Annotated[Path | None, typer.Option(metavar="DIR", help="Keeps each case's result. Default: in the cache.")]
Jobs = Annotated[int, typer.Option(metavar="N", min=1, help="How many cases run at once.")]
Again = Annotated[bool, typer.Option("--again", help="Replace what is stored.")]
Reuse = Annotated[bool, typer.Option("--reuse", help="Count stored results from other settings or prompts too.")]
Chart = Annotated[Path | None, typer.Option(metavar="FILE.svg", help="Draw the figures.")]
Model = Annotated[str | None, typer.Option(metavar="NAME")]
Effort = Annotated[str | None, typer.Option(metavar="low|medium|high|xhigh|max")]
Budget = Annotated[str | None, typer.Option(metavar="DOLLARS", help="The most that one review may cost.")]
Timeout = Annotated[str | None, typer.Option(metavar="SECONDS", help="The longest that one review may take.")]


@evals.command(epilog="See also `decisis eval repeats|mine|judge|join|compare --help`.")
def run(
    file: Cases,
    folder: Folder = Path(),
    repos: Repos = None,
    results: Results = None,
    ids: Ids = None,
    shard: Annotated[str | None, typer.Option(metavar="I/N", help="Only this part of the cases.")] = None,
    jobs: Jobs = 1,
    variations: Annotated[
        list[str] | None,
        typer.Option("--compare", metavar="WAY", help="Also run generalist, no-verifier, no-skills or model=NAME."),
    ] = None,
    no_judge: Annotated[bool, typer.Option("--no-judge", help="Review only, and match by location.")] = False,
    again: Again = False,
    reuse: Reuse = False,
    form: Listing = ListFormat.text,
    chart: Chart = None,
    no_model: NoModel = False,
    model: Model = None,
    effort: Effort = None,
    budget_usd: Budget = None,
    timeout_s: Timeout = None,
    max_turns: Annotated[str | None, typer.Option(metavar="N", help="The most turns of one role.")] = None,
) -> None:
    """Review each case with no later commit in reach, and score what comes out. `run` can be left out."""
    from decisis.evals.cases import chosen_cases
    from decisis.evals.commands import ScoreOutput, run_cases, stored_policy
    from decisis.evals.runner import RunnerSetup

    limits = {"budget_usd": budget_usd, "timeout_s": timeout_s, "max_turns": max_turns}
    code = run_cases(
        RunnerSetup(command_context(model="none" if no_model else model, effort=effort, **limits), folder, repos, jobs),
        Shard.parse(shard).part(chosen_cases(file, ids)),
        ScoreOutput(form, chart, file.name),
        results=results,
        variations=variations or (),
        policy=stored_policy(again=again, reuse=reuse),
        judged=not no_judge,
    )
    raise typer.Exit(code)


@evals.command()
def repeats(
    before: Annotated[datetime, typer.Option(formats=["%Y-%m-%d"], help="Learn from the reviews before this day.")],
    folder: Folder = Path(),
    history: Annotated[int, typer.Option(metavar="N", min=1, help="Read the last N merged pull requests.")] = 500,
    limit: Annotated[int, typer.Option(metavar="N", min=1, help="Test at most N later comments.")] = 10,
    form: Listing = ListFormat.text,
    model: Model = None,
    learn_budget_usd: Annotated[str | None, typer.Option(metavar="DOLLARS", help="The most it may cost.")] = None,
) -> None:
    """Learn from your reviews before a date, and count how much of what was asked for later is said first."""
    from decisis.evals.repeats import repeats_command

    context, start = command_context(model=model, learn_budget_usd=learn_budget_usd), before.replace(tzinfo=UTC)
    raise typer.Exit(repeats_command(context, folder, before=start, history=history, limit=limit, form=form))


@evals.command()
def judge(
    file: Cases,
    results: Annotated[Path, typer.Argument(metavar="RESULTS")],
    folder: Folder = Path(),
    ids: Ids = None,
    jobs: Jobs = 1,
    again: Again = False,
    reuse: Reuse = False,
    form: Listing = ListFormat.text,
    chart: Chart = None,
    model: Model = None,
    budget_usd: Budget = None,
    timeout_s: Timeout = None,
) -> None:
    """Judge the stored reviews that still need it, and score them. It reviews nothing."""
    from decisis.evals.cases import chosen_cases
    from decisis.evals.commands import ScoreOutput, judge_results
    from decisis.evals.runner import RunnerSetup

    setup = RunnerSetup(command_context(model=model, budget_usd=budget_usd, timeout_s=timeout_s), folder, jobs=jobs)
    cases, output = chosen_cases(file, ids), ScoreOutput(form, chart, file.name)
    raise typer.Exit(judge_results(setup, cases, output, results, again=again, reuse=reuse))


@evals.command()
def join(
    file: Cases,
    folders: Folders,
    folder: Folder = Path(),
    into: Annotated[Path | None, typer.Option(metavar="DIR", help="Copy the joined results here.")] = None,
    ids: Ids = None,
    reuse: Reuse = False,
    form: Listing = ListFormat.text,
    chart: Chart = None,
) -> None:
    """Score the results in one folder, or in several shards' folders, as one run. It calls no model."""
    from decisis.evals.cases import chosen_cases
    from decisis.evals.commands import ScoreOutput, join_results

    raise typer.Exit(
        join_results(
            command_context(), chosen_cases(file, ids), ScoreOutput(form, chart, file.name), folders, into, reuse
        )
    )


@evals.command()
def compare(
    file: Cases,
    folders: Folders,
    folder: Folder = Path(),
    ids: Ids = None,
    reuse: Reuse = False,
    form: Listing = ListFormat.text,
    chart: Chart = None,
) -> None:
    """Set stored runs against the first of them, case by case. It calls no model."""
    from decisis.evals.cases import chosen_cases
    from decisis.evals.commands import ScoreOutput, compare_results

    raise typer.Exit(
        compare_results(command_context(), chosen_cases(file, ids), ScoreOutput(form, chart, file.name), folders, reuse)
    )


@evals.command()
def mine(
    folder: Folder = Path(),
    history: Annotated[int, typer.Option(metavar="N", min=1, help="Trace the fixes among the last N commits.")] = 500,
    output: Annotated[Path | None, typer.Option("--output", "-o", metavar="FILE", help="Default: stdout.")] = None,
) -> None:
    """Write cases from this repository's escaped bugs and its ledger. It calls no model."""
    from decisis.evals.mine import mine_command

    mine_command(command_context(), folder, history, output)


def improve(
    file: Cases,
    folder: Folder = Path(),
    role: Annotated[
        str | None, typer.Option(metavar="NAME", help="A lens, verifier or shared. Default: the one that errs most.")
    ] = None,
    variants: Annotated[int, typer.Option(metavar="N", min=1, max=20, help="How many edits to try.")] = 3,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Try the variants, but propose none.")] = False,
    repos: Repos = None,
    results: Results = None,
    ids: Ids = None,
    jobs: Jobs = 1,
    form: Listing = ListFormat.text,
    model: Model = None,
    budget_usd: Budget = None,
    timeout_s: Timeout = None,
) -> None:
    """Try small edits to a role's prompt, and propose one that wins on cases it never saw."""
    from decisis.evals.cases import chosen_cases
    from decisis.evals.improve.command import improve_command
    from decisis.evals.runner import RunnerSetup

    setup = RunnerSetup(command_context(model=model, budget_usd=budget_usd, timeout_s=timeout_s), folder, repos, jobs)
    cases = chosen_cases(file, ids)
    raise typer.Exit(
        improve_command(setup, cases, role=role, count=variants, results=results, dry_run=dry_run, form=form)
    )
