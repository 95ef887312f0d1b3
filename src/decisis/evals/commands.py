"""The `eval` commands that run, judge, join and compare cases."""

from collections.abc import Callable, Coroutine, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, TypeVar

import decisis
from decisis.context import Context
from decisis.errors import INTERRUPTED, DecisisError, UsageError
from decisis.evals.cases import Case, choose, read_cases
from decisis.evals.chart import chart
from decisis.evals.checkout import Checkouts, case_repo
from decisis.evals.improve import EDITABLE, Improver, Trial, split
from decisis.evals.judge import Judge
from decisis.evals.mine import Miner
from decisis.evals.proposal import offer
from decisis.evals.results import Store, gather
from decisis.evals.runner import Runner, Stored, outdated, require_current
from decisis.evals.score import Score, compare, score_run
from decisis.evals.table import terminal_figures, terminal_scores
from decisis.evals.variants import Variant, digest
from decisis.git.clone import find_clone, resolve, work_tree
from decisis.git.history import Blame, History
from decisis.git.repository import Repository
from decisis.git.tree import Tree
from decisis.knowledge.ledger import local_entries
from decisis.knowledge.prompts import Prompts, load_prompts
from decisis.learn.project import open_project
from decisis.render.sanitise import log_safe_json
from decisis.render.terminal import styled
from decisis.text.words import counted

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class Setup:
    context: Context
    folder: Path
    repos: Path | None = None
    jobs: int = 1

    def configured(self) -> tuple["Setup", Variant]:
        """With the config and the prompt overrides of the work tree. Outside a repository, with the defaults."""
        context, prompts = self.context, Prompts()
        try:
            find_clone(self.folder)
        except UsageError:
            if not self.folder.is_dir():
                raise
        else:
            with work_tree(self.folder) as tree:
                context, prompts = context.configured(tree.repo, tree.commit), load_prompts(tree)
        config = context.config if context.mode == "model" else context.config.but(model="none")
        return replace(self, context=context), Variant(config, dict(prompts))

    def store(self, results: Path | None, variant: Variant) -> Store:
        """By default a folder in the cache that only the same settings, prompts and code lead to."""
        if results is None:
            code = [file.read_text("utf-8") for file in sorted(Path(decisis.__file__).parent.rglob("*.py"))]
            results = self.context.env.cache / "evals" / digest([variant.settings, dict(variant.prompts), code])
        try:
            results.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise UsageError(f"The folder {results} cannot be made: {error.strerror}. Check --results.") from error
        self.context.console.say(f"Results are kept in {results}", "dim")
        return Store(results)

    def with_runner(self, judge: Judge | None, work: Callable[[Runner], Coroutine[Any, Any, T]]) -> T:
        checkouts = Checkouts(self.context.env, self.folder, self.repos)
        return self.context.run(work(Runner(self.context, checkouts, judge, self.jobs)), self.folder)


@dataclass(frozen=True, slots=True)
class Output:
    form: str
    chart: Path | None

    def __post_init__(self) -> None:
        if self.chart and (self.chart.is_dir() or not self.chart.parent.is_dir()):
            raise UsageError(f"The chart cannot be written to {self.chart}. Name a file in a folder that exists.")

    def show(self, context: Context, title: str, scores: Sequence[Score], *, judged: bool) -> int:
        """Returns the exit code. `judged` says that a judge was meant to match every case."""
        first, *others = scores = [context.redact.model(score) for score in scores]
        if self.form == "json":
            comparisons = [compare(first, other).model_dump() | {"score": other.model_dump()} for other in others]
            context.console.json({"schema": 1, **first.model_dump(), "comparisons": comparisons})
        else:
            context.console.show(terminal_scores(scores))
        if self.chart:
            self.chart.write_text(chart(title, scores), "utf-8")
        unjudged = dict.fromkeys(case.id for score in scores for case in score.cases if case.matched_by == "location")
        if unjudged:
            advice = "With a model, `decisis eval judge` asks whether it is the same defect."
            context.console.say(f"Matched by location alone: {', '.join(unjudged)}. {advice}", "yellow")
        if context.stop.is_set():
            context.console.say(f"{INTERRUPTED} Run it again to go on.", "yellow")
        if any(score.partial for score in scores):
            context.console.say("A partial review is kept. To replace one, run with --again --case ID.", "yellow")
        return 0 if all(score.is_whole for score in scores) and not (judged and unjudged) else 3


def chosen_cases(file: Path, ids: Sequence[str] | None) -> list[Case]:
    return choose(read_cases(file), [one for listed in ids or () for one in listed.split(",")])


def stored_policy(*, again: bool, reuse: bool) -> Stored:
    if again and reuse:
        raise UsageError("Give either --again or --reuse, not both.")
    return "again" if again else "reuse" if reuse else "resume"


def run_cases(
    setup: Setup,
    title: str,
    cases: Sequence[Case],
    output: Output,
    *,
    results: Path | None,
    variations: Sequence[str],
    stored: Stored,
    judged: bool,
) -> int:
    setup, variant = setup.configured()
    context = setup.context
    others = [variant.varied(name) for name in dict.fromkeys(variations)]
    if context.mode == "static":
        if needy := next((other for other in others if other.skills), None):
            raise UsageError(f"The comparison `{needy.name}` needs a model. Set ANTHROPIC_API_KEY, without --no-model.")
        context.console.say("This run is static: no model reads the changes, and concerns match by location.", "yellow")
    store = setup.store(results, variant)
    plan = [(variant, store), *((other, store.under(other.name)) for other in others)]
    for one, place in plan:
        if stored == "resume":  # Before anything is paid for.
            require_current(cases, one, place)
        elif stored == "reuse" and (old := outdated(cases, one, place)):
            context.console.say(f"Counted although obtained under other conditions: {', '.join(old)}.", "yellow")
    judge = Judge(context.config, variant.prompts, stored == "reuse") if judged and context.mode == "model" else None

    async def work(runner: Runner) -> list[Score]:
        return [score_run(one.name, cases, await runner.run(cases, one, place, stored)) for one, place in plan]

    return output.show(context, title, setup.with_runner(judge, work), judged=judge is not None)


def judge_results(
    setup: Setup, title: str, cases: Sequence[Case], output: Output, folder: Path, *, again: bool, reuse: bool
) -> int:
    (setup, variant), store = setup.configured(), _existing(folder)
    if setup.context.mode == "static":
        raise UsageError("The judge needs a model. Set ANTHROPIC_API_KEY.")
    judge = Judge(setup.context.config, variant.prompts, stored_policy(again=again, reuse=reuse) == "reuse")
    setup.with_runner(judge, lambda runner: runner.judge_stored(cases, store, again=again))
    score = score_run(str(folder), cases, gather(cases, [store], mixed=reuse))
    return output.show(setup.context, title, [score], judged=True)


def join_results(
    context: Context,
    title: str,
    cases: Sequence[Case],
    output: Output,
    folders: Sequence[Path],
    into: Path | None,
    reuse: bool,
) -> int:
    stores = [_existing(folder) for folder in folders]
    names = sorted({name for store in stores for name in store.variants()})
    runs = {name: gather(cases, [store.under(name) for store in stores], mixed=reuse) for name in ("", *names)}
    if into:
        for name, results in runs.items():
            for result in results:
                if result.settings:  # It was run.
                    Store(into).under(name).put(result)
    scores = [score_run(name or "configured", cases, results) for name, results in runs.items()]
    return output.show(context, title, scores, judged=False)


def compare_results(
    context: Context, title: str, cases: Sequence[Case], output: Output, folders: Sequence[Path], reuse: bool
) -> int:
    if len(folders) < 2:
        raise UsageError("Name at least two folders of results.")
    scores = [score_run(str(folder), cases, gather(cases, [_existing(folder)], mixed=reuse)) for folder in folders]
    return output.show(context, title, scores, judged=False)


def _existing(folder: Path) -> Store:
    if not folder.is_dir():
        raise UsageError(f"{folder} is not a folder. Name one that `decisis eval --results` has filled.")
    return Store(folder)


def improve_command(
    setup: Setup, cases: Sequence[Case], *, role: str | None, count: int, results: Path | None, dry_run: bool, form: str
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
        reviews = (count + 1) * len(trial.split.tuning) + 2 * len(trial.split.held_out)
        context.console.say(
            f"This takes up to {counted(reviews, 'review')}, at most ${context.config.budget_usd:.2f} each."
        )
        try:
            trial.verdict = setup.with_runner(
                Judge(context.config, variant.prompts),
                lambda runner: Improver(runner, variant, store, trial, context.console.say).run(count),
            )
            if trial.is_won and not dry_run:
                done, url = offer(trial, project, context.config, datetime.now(UTC).date())
                trial.verdict += f" {done}"
            else:
                trial.verdict += " Nothing was proposed."
        except DecisisError as error:
            trial.verdict, code = f"{trial.verdict} {INTERRUPTED if context.stop.is_set() else error}".strip(), 3
    if form == "json":
        context.console.json(context.redact.strings(_as_json(trial) | {"pull_request": url}))
        context.console.say(trial.verdict)
    else:
        _show(context, trial)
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


def mine_command(context: Context, folder: Path, limit: int, output: Path | None) -> None:
    if output and (output.exists() or not output.parent.is_dir()):
        raise UsageError(f"The cases cannot be written to {output}. Name a new file in a folder that exists.")
    say = context.console.say
    with closing(find_clone(folder)) as git:
        tools = Repository(git), History(git), Blame(git)
        entries, notices = local_entries(git)
        if git.is_shallow:
            notices.append("This clone is shallow, so old bugs cannot be traced. Run `git fetch --unshallow`.")
        miner = Miner(case_repo(folder, context.env), resolve(git, "HEAD"), *tools, lambda step: say(step, "dim"))
        cases = miner.cases(limit, entries)
    lines = [log_safe_json(context.redact.strings(case.model_dump())) for case in cases]
    if output and lines:
        output.write_text("".join(f"{line}\n" for line in lines), "utf-8")
    elif lines:
        context.console.write("\n".join(lines))
    for notice in notices:
        say(notice, "yellow")
    controls = sum(not case.expected for case in cases)
    advice = "Read them, and delete those that are wrong." if cases else "Look further back with --history."
    say(f"Found {counted(len(cases) - controls, 'defect case')} and {counted(controls, 'control')}. {advice}")
