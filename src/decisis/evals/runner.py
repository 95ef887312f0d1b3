"""Sets up a run, reviews and judges its cases several at a time, and stores each result as soon as it exists."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Coroutine, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal, TypeVar

import decisis
from decisis.context import Context
from decisis.errors import DecisisError, UsageError
from decisis.evals.cases import Case
from decisis.evals.checkout import Checkouts
from decisis.evals.judge import Judge
from decisis.evals.results import CaseResult, ConversationUsage, ResultStore, change_of, missing_result
from decisis.evals.variants import Variant, digest
from decisis.git.clone import find_clone, work_tree
from decisis.git.tree import Tree
from decisis.knowledge.load import load_knowledge
from decisis.knowledge.prompts import Prompts, load_prompts
from decisis.llm.budget import Budget
from decisis.models import StepState
from decisis.review.pipeline import review
from decisis.review.request import ReviewRequest
from decisis.runlog import RunLog
from decisis.text.words import counted

T = TypeVar("T")

# What a run does with the results that are already stored:
#   resume  keeps them, and refuses those obtained with other settings or prompts
#   finish  is like resume, but reviews the partial ones again
#   reuse   keeps them, whatever they were obtained with
#   again   replaces them
StoredPolicy = Literal["resume", "finish", "reuse", "again"]


@dataclass(frozen=True, slots=True)
class RunnerSetup:
    """What the command line says about a run: the folder to work in, where repositories are, and how many jobs."""

    context: Context
    folder: Path
    repos: Path | None = None
    jobs: int = 1

    def configured(self) -> tuple["RunnerSetup", Variant]:
        """Applies the work tree's config and prompt overrides, or the defaults outside a repository."""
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

    def store(self, results: Path | None, variant: Variant) -> ResultStore:
        """Opens the folder of results. The default is in the cache, named after the settings, prompts and code."""
        if results is None:
            code = [file.read_text("utf-8") for file in sorted(Path(decisis.__file__).parent.rglob("*.py"))]
            results = self.context.env.cache / "evals" / digest([variant.settings, dict(variant.prompts), code])
        try:
            results.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise UsageError(f"The folder {results} cannot be made: {error.strerror}. Check --results.") from error
        self.context.console.say(f"Results are kept in {results}", "dim")
        return ResultStore(results)

    def with_runner(self, judge: Judge | None, work: Callable[["Runner"], Coroutine[Any, Any, T]]) -> T:
        checkouts = Checkouts(self.context.env, self.folder, self.repos)
        return self.context.run(work(Runner(self.context, checkouts, judge, self.jobs)), self.folder)


@dataclass(frozen=True, slots=True)
class Runner:
    context: Context
    checkouts: Checkouts
    judge: Judge | None
    jobs: int = 1

    async def run(
        self, cases: Sequence[Case], variant: Variant, store: ResultStore, policy: StoredPolicy = "resume"
    ) -> list[CaseResult]:
        """Returns a result for every case. A case whose stored review failed is always reviewed again."""
        if policy in ("resume", "finish"):
            require_current(cases, variant, store)
        done: set[str] = set()

        async def review_if_needed(case: Case) -> None:
            result = None if policy == "again" else store.get(case)
            if result is None or result.failed or (policy == "finish" and result.report.outcome == "partial"):
                result = await self._review(case, variant)
                if result.report.outcome != "complete" and self.context.stop.is_set():
                    return  # A review that Ctrl-C cut short is not stored.
                store.put(result)
            done.add(case.id)

        await self._each(cases, review_if_needed)
        judged = zip(cases, await self.judge_stored(cases, store), strict=True)
        # If the run was interrupted, a result that it was meant to replace must not count.
        return [
            missing_result(case) if policy == "again" and case.id not in done else result for case, result in judged
        ]

    async def judge_stored(self, cases: Sequence[Case], store: ResultStore, *, again: bool = False) -> list[CaseResult]:
        """Judges the stored results that need it, and returns a result for every case."""

        async def judge(case: Case) -> None:
            result = store.get(case)
            if not (self.judge and result and self.judge.is_needed(case, result, again=again)):
                return
            try:
                judgement = await self.judge.compare(case, result, self._context_of(case))
            except DecisisError as error:
                self.context.log.step(case.id, "failed", str(error))
            else:
                store.put(result.but(judgement=judgement))
                self.context.log.step(case.id, "done", "judged")

        await self._each(cases, judge)
        return [store.get(case) or missing_result(case) for case in cases]

    async def _each(self, cases: Sequence[Case], work: Callable[[Case], Awaitable[None]]) -> None:
        """Works on `jobs` cases at a time, and starts no further one after Ctrl-C."""
        waiting = iter(cases)

        async def worker() -> None:
            for case in waiting:
                if not self.context.stop.is_set():
                    await work(case)

        await asyncio.gather(*(worker() for _ in range(min(self.jobs, len(cases)))))

    def _context_of(self, case: Case) -> Context:
        return replace(self.context, log=_CaseLog(case.id, self.context))

    async def _review(self, case: Case, variant: Variant) -> CaseResult:
        context, budget = replace(self._context_of(case), config=variant.config), Budget(variant.config.budget_usd)
        began = time.monotonic()
        try:
            with ExitStack() as stack:
                checkout = self.checkouts.open(case.repo, case.base, case.head)
                request = await asyncio.to_thread(stack.enter_context, checkout)
                began = time.monotonic()  # The time for cloning does not count.
                report = await review(_request_for(variant, request, budget), context)
        except Exception as error:  # noqa: BLE001  Even a bug fails only this case, and the others go on.
            reason = str(error) if isinstance(error, DecisisError) else f"{type(error).__name__}: {error}"
            report = context.report("failed", context.redact(reason)).but(usage=budget.usage)
        summary = " ".join((f"{report.outcome}, {counted(len(report.concerns), 'concern')}.", *report.reasons))
        self.context.log.step(case.id, "failed" if report.reasons else "done", summary)
        conversations = tuple(
            ConversationUsage(role=part.name, usage=part.usage) for part in budget.parts if part.usage.requests
        )
        sent = {name for each in conversations for name in (each.role, "shared")}
        return CaseResult(
            id=case.id,
            change=change_of(case),
            settings=variant.settings,
            prompts={name: digest(text) for name, text in variant.prompts.items() if name in sent},
            seconds=round(time.monotonic() - began, 2),
            conversations=conversations,
            report=report,
        )


def outdated(cases: Sequence[Case], variant: Variant, store: ResultStore) -> dict[str, list[str]]:
    """For each case whose stored result is outdated, the settings and prompts that have changed since."""
    results = (result for result in map(store.get, cases) if result and not result.failed)
    return {result.id: changed for result in results if (changed := result.differences(variant))}


def require_current(cases: Sequence[Case], variant: Variant, store: ResultStore) -> None:
    for case_id, changed in outdated(cases, variant, store).items():
        raise UsageError(
            f"The result of {case_id} in {store.folder} was obtained under other conditions: {', '.join(changed)}. "
            "Name another folder with --results, replace it with --again, or count it all the same with --reuse."
        )


def _request_for(variant: Variant, request: ReviewRequest, budget: Budget) -> ReviewRequest:
    knowledge = load_knowledge(Tree(request.repo, request.base), variant.config)
    knowledge = replace(knowledge, prompts=variant.prompts)
    if not variant.skills:
        knowledge = replace(knowledge, skills={}, skill_problems=())
    return replace(request, knowledge=knowledge, budget=budget, generalist=variant.generalist)


class _CaseLog(RunLog):
    """Shows the steps of a case's review as one line of the run's progress, and records nothing."""

    def __init__(self, case_id: str, context: Context) -> None:
        super().__init__(context.redact, None)
        self._case_id = case_id
        self._run_log = context.log

    def record(self, role: str, kind: str, **facts: object) -> None:
        pass

    def step(self, role: str, state: StepState, detail: str) -> None:
        self._run_log.step(self._case_id, "working", f"{role}: {detail}")
