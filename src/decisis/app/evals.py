"""The `eval` commands that run, judge, join and compare cases."""

from collections.abc import Sequence
from pathlib import Path

from decisis.app.lab import Lab, Output
from decisis.app.run import Run
from decisis.domain.errors import UsageError
from decisis.evals.bench import Bench, Stored, outdated, require_current
from decisis.evals.cases import Case, choose, read_cases
from decisis.evals.join import gather
from decisis.evals.judge import Judge
from decisis.evals.results import Store
from decisis.evals.score import Score, score_run


def chosen_cases(file: Path, ids: Sequence[str] | None) -> list[Case]:
    return choose(read_cases(file), [one for listed in ids or () for one in listed.split(",")])


def stored_policy(*, again: bool, reuse: bool) -> Stored:
    if again and reuse:
        raise UsageError("Give either --again or --reuse, not both.")
    return "again" if again else "reuse" if reuse else "resume"


def run_cases(
    lab: Lab,
    title: str,
    cases: Sequence[Case],
    output: Output,
    *,
    results: Path | None,
    variations: Sequence[str],
    stored: Stored,
    judged: bool,
) -> int:
    run, arm = lab.run, lab.configured()
    others = [arm.varied(name) for name in dict.fromkeys(variations)]
    if run.mode == "static":
        if needy := next((other for other in others if other.skills), None):
            raise UsageError(f"The comparison `{needy.name}` needs a model. Set ANTHROPIC_API_KEY, without --no-model.")
        run.terminal.say("This run is static: no model reads the changes, and concerns match by location.", "yellow")
    store = lab.store(results, arm)
    plan = [(arm, store), *((other, store.under(other.name)) for other in others)]
    for one, place in plan:
        if stored == "resume":  # Before anything is paid for.
            require_current(cases, one, place)
        elif stored == "reuse" and (old := outdated(cases, one, place)):
            run.terminal.say(f"Counted although obtained under other conditions: {', '.join(old)}.", "yellow")
    judge = Judge(run.config, arm.prompts, stored == "reuse") if judged and run.mode == "model" else None

    async def work(bench: Bench) -> list[Score]:
        return [score_run(one.name, cases, await bench.run(cases, one, place, stored)) for one, place in plan]

    return output.show(run, title, lab.with_bench(judge, work), judged=judge is not None)


def judge_results(
    lab: Lab, title: str, cases: Sequence[Case], output: Output, folder: Path, *, again: bool, reuse: bool
) -> int:
    arm, store = lab.configured(), _existing(folder)
    if lab.run.mode == "static":
        raise UsageError("The judge needs a model. Set ANTHROPIC_API_KEY.")
    judge = Judge(lab.run.config, arm.prompts, stored_policy(again=again, reuse=reuse) == "reuse")
    lab.with_bench(judge, lambda bench: bench.judge_stored(cases, store, again=again))
    score = score_run(str(folder), cases, gather(cases, [store], mixed=reuse))
    return output.show(lab.run, title, [score], judged=True)


def join_results(
    run: Run, title: str, cases: Sequence[Case], output: Output, folders: Sequence[Path], into: Path | None, reuse: bool
) -> int:
    stores = [_existing(folder) for folder in folders]
    names = sorted({name for store in stores for name in store.arms()})
    runs = {name: gather(cases, [store.under(name) for store in stores], mixed=reuse) for name in ("", *names)}
    if into:
        for name, results in runs.items():
            for result in results:
                if result.settings:  # It was run.
                    Store(into).under(name).put(result)
    scores = [score_run(name or "configured", cases, results) for name, results in runs.items()]
    return output.show(run, title, scores, judged=False)


def compare_results(
    run: Run, title: str, cases: Sequence[Case], output: Output, folders: Sequence[Path], reuse: bool
) -> int:
    if len(folders) < 2:
        raise UsageError("Name at least two folders of results.")
    scores = [score_run(str(folder), cases, gather(cases, [_existing(folder)], mixed=reuse)) for folder in folders]
    return output.show(run, title, scores, judged=False)


def _existing(folder: Path) -> Store:
    if not folder.is_dir():
        raise UsageError(f"{folder} is not a folder. Name one that `decisis eval --results` has filled.")
    return Store(folder)
