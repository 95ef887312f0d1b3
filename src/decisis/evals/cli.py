"""The commands that measure. Each imports what it needs when it runs."""

from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from decisis.options import Folder, ListFormat, Listing, NoModel, command_context


class _RunsByDefault(TyperGroup):
    """Reads `eval CASES` as `eval run CASES`."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        if args[:1] == ["-C"]:  # It may stand before a subcommand too.
            args = [*args[2:3], *args[:2], *args[3:]] if set(args[2:3]) & set(self.commands) else args
        return super().parse_args(ctx, args if args and args[0] in self.commands else ["run", *args])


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


@evals.command(epilog="See also `decisis eval mine|judge|join|compare --help`.")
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
    from decisis.evals.commands import Output, Setup, chosen_cases, run_cases, stored_policy
    from decisis.options import Shard

    limits = {"budget_usd": budget_usd, "timeout_s": timeout_s, "max_turns": max_turns}
    code = run_cases(
        Setup(command_context(model="none" if no_model else model, effort=effort, **limits), folder, repos, jobs),
        file.name,
        Shard.parse(shard).part(chosen_cases(file, ids)),
        Output(form, chart),
        results=results,
        variations=variations or (),
        stored=stored_policy(again=again, reuse=reuse),
        judged=not no_judge,
    )
    raise typer.Exit(code)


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
    from decisis.evals.commands import Output, Setup, chosen_cases, judge_results

    setup = Setup(command_context(model=model, budget_usd=budget_usd, timeout_s=timeout_s), folder, jobs=jobs)
    cases, output = chosen_cases(file, ids), Output(form, chart)
    raise typer.Exit(judge_results(setup, file.name, cases, output, results, again=again, reuse=reuse))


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
    from decisis.evals.commands import Output, chosen_cases, join_results

    raise typer.Exit(
        join_results(command_context(), file.name, chosen_cases(file, ids), Output(form, chart), folders, into, reuse)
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
    from decisis.evals.commands import Output, chosen_cases, compare_results

    raise typer.Exit(
        compare_results(command_context(), file.name, chosen_cases(file, ids), Output(form, chart), folders, reuse)
    )


@evals.command()
def mine(
    folder: Folder = Path(),
    history: Annotated[int, typer.Option(metavar="N", min=1, help="Trace the fixes among the last N commits.")] = 500,
    output: Annotated[Path | None, typer.Option("--output", "-o", metavar="FILE", help="Default: stdout.")] = None,
) -> None:
    """Write cases from this repository's escaped bugs and its ledger. It calls no model."""
    from decisis.evals.commands import mine_command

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
    from decisis.evals.commands import Setup, chosen_cases, improve_command

    setup = Setup(command_context(model=model, budget_usd=budget_usd, timeout_s=timeout_s), folder, repos, jobs)
    cases = chosen_cases(file, ids)
    raise typer.Exit(
        improve_command(setup, cases, role=role, count=variants, results=results, dry_run=dry_run, form=form)
    )
