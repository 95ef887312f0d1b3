"""Runs `decisis improve`, and shows how each variant of the prompt did."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

from decisis.context import Context
from decisis.errors import INTERRUPTED, DecisisError, UsageError
from decisis.evals.cases import Case
from decisis.evals.improve.proposal import offer
from decisis.evals.improve.trial import EDITABLE, Improver, Trial, split
from decisis.evals.judge import Judge
from decisis.evals.runner import RunnerSetup
from decisis.evals.score import compare
from decisis.evals.table import terminal_figures
from decisis.evals.variants import Variant
from decisis.git.remote import BOT_BRANCHES
from decisis.git.tree import Tree
from decisis.knowledge.prompts import load_prompts
from decisis.learn.project import open_project
from decisis.render import phrases
from decisis.render.terminal import styled
from decisis.text.words import counted


def improve_command(
    setup: RunnerSetup,
    cases: Sequence[Case],
    *,
    role: str | None,
    count: int,
    results: Path | None,
    dry_run: bool,
    form: str,
) -> int:
    context, trial = setup.context, Trial(split(cases), role)
    if role and role not in EDITABLE:
        raise UsageError(f"`{role}` has no prompt to improve. Choose one of {', '.join(EDITABLE)}.")
    url, code = None, 0
    with open_project(setup.folder, context) as project:
        context = project.context
        setup = replace(setup, context=context)
        if context.mode == "static":
            raise UsageError("Improving a prompt needs a model. Set ANTHROPIC_API_KEY.")
        variant = Variant(context.config, dict(load_prompts(Tree(project.repo, project.tip))), "current")
        store = setup.store(results, variant)
        # The current prompt and every variant run on the tuning split. Only it and the winner run on the held-out one.
        reviews = (count + 1) * len(trial.split.tuning) + 2 * len(trial.split.held_out)
        context.console.say(
            f"This takes up to {counted(reviews, 'review')}, at most ${context.config.budget_usd:.2f} each."
        )
        try:
            if not dry_run:
                project.remote.check_push(project.tip, f"{BOT_BRANCHES}improve")
            trial.verdict = setup.with_runner(
                Judge(context.config, variant.prompts),
                lambda runner: Improver(runner, variant, store, trial, context.console.say).run(count),
            )
            if trial.is_won and not dry_run:
                message, url = offer(trial, project, context.config, datetime.now(UTC).date())
                trial.verdict += f" {message}"
            else:
                trial.verdict += " Nothing was proposed."
        except DecisisError as error:
            cause = INTERRUPTED if context.stop.is_set() else error
            trial.verdict, code = f"{trial.verdict} {cause} Cost: {phrases.cost(trial.usage)}.".strip(), 3
    if form == "json":
        context.console.json(context.redact.strings(_as_json(trial) | {"pull_request": url}))
        context.console.say(trial.verdict)
    else:
        _show(context, trial)
    return code


def _show(context: Context, trial: Trial) -> None:
    show = context.console.show
    for variant in trial.variants:
        edit = variant.edit
        show(styled(f"{variant.score.name}: {edit.idea}", "bold"))
        show(styled(f"  - {edit.old}", "red"))
        show(styled(f"  + {edit.new}", "green"))
    tuning = trial.tuning and (trial.tuning, *(variant.score for variant in trial.variants))
    for heading, scores in (("Tuning split", tuning), ("Held-out split", trial.held_out)):
        if scores:
            show(styled(f"\n{heading}", "bold"))
            show(terminal_figures(scores))
    show(styled(context.redact(f"\n{trial.verdict}"), "bold"))


def _as_json(trial: Trial) -> dict[str, object]:
    held_out = trial.held_out
    return {
        "schema": 1,
        "verdict": trial.verdict,
        "role": trial.role,
        "won": trial.is_won,
        "splits": {name: [case.id for case in getattr(trial.split, name)] for name in ("tuning", "held_out")},
        "current": trial.tuning and trial.tuning.model_dump(),
        "variants": [{**variant.edit.model_dump(), "score": variant.score.model_dump()} for variant in trial.variants],
        "winner": trial.winner and trial.winner.score.name,
        "held_out": held_out and compare(*held_out).model_dump() | {"scores": [one.model_dump() for one in held_out]},
        "usage": trial.usage.model_dump(),
    }
