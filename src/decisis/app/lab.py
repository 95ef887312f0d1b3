"""What the commands that measure share: the settings and prompts under test, a bench, and the output."""

from collections.abc import Callable, Coroutine, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import decisis
from decisis.adapters.git_clone import find_clone
from decisis.adapters.git_process import Git
from decisis.adapters.git_workspace import GitWorkspace
from decisis.app.local import work_tree
from decisis.app.run import INTERRUPTED, Run
from decisis.app.scenes import Scenes
from decisis.domain.errors import UsageError
from decisis.evals.arms import Arm, digest
from decisis.evals.bench import Bench
from decisis.evals.chart import chart
from decisis.evals.compare import compare
from decisis.evals.judge import Judge
from decisis.evals.prompts import built_in_prompts, prompts_at
from decisis.evals.results import Store
from decisis.evals.score import Score
from decisis.evals.table import terminal_scores

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class Lab:
    run: Run
    folder: Path
    repos: Path | None = None
    jobs: int = 1

    def configured(self) -> Arm:
        """The config and the prompt overrides of the work tree. Outside a repository, the defaults."""
        run, prompts = self.run, built_in_prompts()
        run.check_options()
        try:
            find_clone(self.folder)
        except UsageError:
            if not self.folder.is_dir():
                raise
        else:
            with work_tree(self.folder) as (workspace, commit):
                run.configure(workspace, commit)
                prompts = prompts_at(workspace, commit)
        return Arm(run.config if run.mode == "model" else run.config.model_copy(update={"model": "none"}), prompts)

    def store(self, results: Path | None, arm: Arm) -> Store:
        """By default a folder in the cache that only the same settings, prompts and code lead to."""
        if results is None:
            code = [file.read_text("utf-8") for file in sorted(Path(decisis.__file__).parent.rglob("*.py"))]
            results = self.run.env.cache / "evals" / digest([arm.settings, dict(arm.prompts), code])
        try:
            results.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise UsageError(f"The folder {results} cannot be made: {error.strerror}. Check --results.") from error
        self.run.terminal.say(f"Results are kept in {results}", "dim")
        return Store(results)

    def with_bench(self, judge: Judge | None, work: Callable[[Bench], Coroutine[Any, Any, T]]) -> T:
        scenes = Scenes(self.run.env, self.folder, self.repos)
        unread = GitWorkspace(Git(self.folder))  # Each case brings its own.
        return self.run.with_model(unread, lambda ports: work(Bench(ports, scenes, judge, self.jobs)))


@dataclass(frozen=True, slots=True)
class Output:
    form: str
    chart: Path | None

    def __post_init__(self) -> None:
        if self.chart and (self.chart.is_dir() or not self.chart.parent.is_dir()):
            raise UsageError(f"The chart cannot be written to {self.chart}. Name a file in a folder that exists.")

    def show(self, run: Run, title: str, scores: Sequence[Score], *, judged: bool) -> int:
        """Returns the exit code. `judged` says that a judge was meant to match every case."""
        first, *others = scores = [run.redact.model(score) for score in scores]
        if self.form == "json":
            comparisons = [compare(first, other).model_dump() | {"score": other.model_dump()} for other in others]
            run.terminal.json({"schema": 1, **first.model_dump(), "comparisons": comparisons})
        else:
            run.terminal.show(terminal_scores(scores))
        if self.chart:
            self.chart.write_text(chart(title, scores), "utf-8")
        unjudged = dict.fromkeys(case.id for score in scores for case in score.cases if case.matched_by == "location")
        if unjudged:
            advice = "With a model, `decisis eval judge` asks whether it is the same defect."
            run.terminal.say(f"Matched by location alone: {', '.join(unjudged)}. {advice}", "yellow")
        if run.interrupted:
            run.terminal.say(f"{INTERRUPTED} Run it again to go on.", "yellow")
        if any(score.partial for score in scores):
            run.terminal.say("A partial review is kept. To replace one, run with --again --case ID.", "yellow")
        return 0 if all(score.is_whole for score in scores) and not (judged and unjudged) else 3
