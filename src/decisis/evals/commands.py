"""The `eval` commands that run, judge, join and compare cases. Each shows scores and returns an exit code."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from decisis.context import Context
from decisis.errors import INTERRUPTED, UsageError
from decisis.evals.cases import Case
from decisis.evals.chart import chart
from decisis.evals.judge import Judge
from decisis.evals.results import ResultStore, join_stores
from decisis.evals.runner import Runner, RunnerSetup, StoredPolicy, outdated, require_current
from decisis.evals.score import Score, compare, score_run
from decisis.evals.table import terminal_scores


@dataclass(frozen=True, slots=True)
class ScoreOutput:
    """Where and in which format the scores are shown."""

    form: str
    chart: Path | None
    title: str  # The chart's heading.

    def __post_init__(self) -> None:
        if self.chart and (self.chart.is_dir() or not self.chart.parent.is_dir()):
            raise UsageError(f"The chart cannot be written to {self.chart}. Name a file in a folder that exists.")

    def show(self, context: Context, scores: Sequence[Score], *, judged: bool) -> int:
        """Returns the exit code. With `judged`, a case that the judge has not matched makes the run incomplete."""
        first, *others = scores = [context.redact.model(score) for score in scores]
        if self.form == "json":
            comparisons = [compare(first, other).model_dump() | {"score": other.model_dump()} for other in others]
            context.console.json({"schema": 1, **first.model_dump(), "comparisons": comparisons})
        else:
            context.console.show(terminal_scores(scores))
        if self.chart:
            self.chart.write_text(chart(self.title, scores), "utf-8")
        unjudged = dict.fromkeys(case.id for score in scores for case in score.cases if case.matched_by == "location")
        if unjudged:
            advice = "With a model, `decisis eval judge` asks whether it is the same defect."
            context.console.say(f"Matched by location alone: {', '.join(unjudged)}. {advice}", "yellow")
        if context.stop.is_set():
            context.console.say(f"{INTERRUPTED} Run it again to go on.", "yellow")
        if any(score.partial for score in scores):
            context.console.say("A partial review is kept. To replace one, run with --again --case ID.", "yellow")
        return 0 if all(score.is_complete for score in scores) and not (judged and unjudged) else 3


def run_cases(
    setup: RunnerSetup,
    cases: Sequence[Case],
    output: ScoreOutput,
    *,
    results: Path | None,
    variations: Sequence[str],
    policy: StoredPolicy,
    judged: bool,
) -> int:
    """Reviews the cases as configured, and once more for each of the `variations` that --compare names."""
    setup, configured = setup.configured()
    context = setup.context
    others = [configured.varied(name) for name in dict.fromkeys(variations)]
    if context.mode == "static":
        # Of the variations, only `no-skills` changes a review without a model.
        if needs_model := next((other.name for other in others if other.skills), None):
            raise UsageError(
                f"The comparison `{needs_model}` needs a model. Set ANTHROPIC_API_KEY, without --no-model."
            )
        context.console.say("This run is static: no model reads the changes, and concerns match by location.", "yellow")
    main_store = setup.store(results, configured)
    runs = [(configured, main_store), *((other, main_store.subfolder(other.name)) for other in others)]
    # Every variant's stored results are checked first, so that a refusal comes before anything is paid for.
    for variant, store in runs:
        if policy == "resume":
            require_current(cases, variant, store)
        elif policy == "reuse" and (old := outdated(cases, variant, store)):
            context.console.say(f"Counted although obtained under other conditions: {', '.join(old)}.", "yellow")
    judge = None
    if judged and context.mode == "model":
        judge = Judge(context.config, configured.prompts, reuses_judgements=policy == "reuse")

    async def score_all(runner: Runner) -> list[Score]:
        return [
            score_run(variant.name, cases, await runner.run(cases, variant, store, policy)) for variant, store in runs
        ]

    return output.show(context, setup.with_runner(judge, score_all), judged=judge is not None)


def judge_results(
    setup: RunnerSetup, cases: Sequence[Case], output: ScoreOutput, folder: Path, *, again: bool, reuse: bool
) -> int:
    setup, variant = setup.configured()
    store = _existing_store(folder)
    if setup.context.mode == "static":
        raise UsageError("The judge needs a model. Set ANTHROPIC_API_KEY.")
    policy = stored_policy(again=again, reuse=reuse)
    judge = Judge(setup.context.config, variant.prompts, reuses_judgements=policy == "reuse")
    setup.with_runner(judge, lambda runner: runner.judge_stored(cases, store, again=again))
    score = score_run(str(folder), cases, join_stores(cases, [store], mixed=reuse))
    return output.show(setup.context, [score], judged=True)


def join_results(
    context: Context,
    cases: Sequence[Case],
    output: ScoreOutput,
    folders: Sequence[Path],
    into: Path | None,
    reuse: bool,
) -> int:
    stores = [_existing_store(folder) for folder in folders]
    names = sorted({name for store in stores for name in store.variants()})
    # The configured variant has the empty name, since its results lie in the folder itself.
    runs = {name: join_stores(cases, [store.subfolder(name) for store in stores], mixed=reuse) for name in ("", *names)}
    if into:
        for name, results in runs.items():
            for result in results:
                if result.settings:  # A case that was never run has no settings, and is not copied.
                    ResultStore(into).subfolder(name).put(result)
    scores = [score_run(name or "configured", cases, results) for name, results in runs.items()]
    return output.show(context, scores, judged=False)


def compare_results(
    context: Context, cases: Sequence[Case], output: ScoreOutput, folders: Sequence[Path], reuse: bool
) -> int:
    if len(folders) < 2:
        raise UsageError("Name at least two folders of results.")
    scores = [
        score_run(str(folder), cases, join_stores(cases, [_existing_store(folder)], mixed=reuse)) for folder in folders
    ]
    return output.show(context, scores, judged=False)


def stored_policy(*, again: bool, reuse: bool) -> StoredPolicy:
    if again and reuse:
        raise UsageError("Give either --again or --reuse, not both.")
    if again:
        return "again"
    return "reuse" if reuse else "resume"


def _existing_store(folder: Path) -> ResultStore:
    if not folder.is_dir():
        raise UsageError(f"{folder} is not a folder. Name one that `decisis eval --results` has filled.")
    return ResultStore(folder)
