"""The `improve` command."""

from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path

from decisis.app.lab import Lab
from decisis.app.repo import open_repo
from decisis.app.run import INTERRUPTED, Run
from decisis.domain.errors import DecisisError, UsageError
from decisis.domain.words import counted
from decisis.evals.arms import Arm
from decisis.evals.cases import Case
from decisis.evals.compare import compare
from decisis.evals.improve import EDITABLE, Improver, Trial, split
from decisis.evals.judge import Judge
from decisis.evals.prompts import prompts_at
from decisis.evals.proposal import offer
from decisis.evals.table import terminal_figures
from decisis.render.terminal import styled


def improve_command(
    lab: Lab, cases: Sequence[Case], *, role: str | None, count: int, results: Path | None, dry_run: bool, form: str
) -> int:
    run, trial = lab.run, Trial(split(cases), role)
    if role and role not in EDITABLE:
        raise UsageError(f"`{role}` has no prompt to improve. Choose one of {', '.join(EDITABLE)}.")
    run.check_options()
    url, code = None, 0
    with open_repo(run, lab.folder) as repo:
        if run.mode == "static":
            raise UsageError("Improving a prompt needs a model. Set ANTHROPIC_API_KEY.")
        arm = Arm(run.config, prompts_at(repo.workspace, repo.tip), "current")
        store = lab.store(results, arm)
        reviews = (count + 1) * len(trial.split.tuning) + 2 * len(trial.split.held_out)
        run.terminal.say(f"This takes up to {counted(reviews, 'review')}, at most ${run.config.budget_usd:.2f} each.")
        try:
            trial.verdict = lab.with_bench(
                Judge(run.config, arm.prompts),
                lambda bench: Improver(bench, arm, store, trial, run.terminal.say).run(count),
            )
            if trial.is_won and not dry_run:
                done, url = offer(trial, repo, run.config, datetime.now(UTC).date())
                trial.verdict += f" {done}"
            else:
                trial.verdict += " Nothing was proposed."
        except DecisisError as error:
            trial.verdict, code = f"{trial.verdict} {INTERRUPTED if run.interrupted else error}".strip(), 3
    if form == "json":
        run.terminal.json(run.redact.strings(_as_json(trial) | {"pull_request": url}))
        run.terminal.say(trial.verdict)
    else:
        _show(run, trial)
    return code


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


def _show(run: Run, trial: Trial) -> None:
    show = run.terminal.show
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
    show(styled(run.redact(f"\n{trial.verdict}"), "bold"))
