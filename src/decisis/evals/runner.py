"""Reviews and judges cases, several at once, and stores each result as soon as it exists."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from typing import Literal

from decisis.context import Context
from decisis.errors import DecisisError, UsageError
from decisis.evals.cases import Case
from decisis.evals.checkout import Checkouts
from decisis.evals.judge import Judge
from decisis.evals.results import Result, Spending, Store, absent, change_of
from decisis.evals.variants import Variant, digest
from decisis.git.tree import Tree
from decisis.knowledge.load import load_knowledge
from decisis.llm.budget import Budget
from decisis.models import StepState
from decisis.review.pipeline import review
from decisis.runlog import RunLog
from decisis.text.words import counted

# What becomes of stored results. `finish` resumes, and also tries the partial ones again.
Stored = Literal["resume", "finish", "reuse", "again"]


def outdated(cases: Sequence[Case], variant: Variant, store: Store) -> dict[str, list[str]]:
    """By case, what has changed since its result was stored."""
    results = (result for result in map(store.get, cases) if result and not result.failed)
    return {result.id: changed for result in results if (changed := result.differences(variant))}


def require_current(cases: Sequence[Case], variant: Variant, store: Store) -> None:
    for case_id, changed in outdated(cases, variant, store).items():
        raise UsageError(
            f"The result of {case_id} in {store.folder} was obtained under other conditions: {', '.join(changed)}. "
            "Name another folder with --results, replace it with --again, or count it all the same with --reuse."
        )


@dataclass(frozen=True, slots=True)
class Runner:
    context: Context
    checkouts: Checkouts
    judge: Judge | None
    jobs: int = 1

    async def run(
        self, cases: Sequence[Case], variant: Variant, store: Store, stored: Stored = "resume"
    ) -> list[Result]:
        """A result for every case. A stored one that failed is always tried again."""
        if stored in ("resume", "finish"):
            require_current(cases, variant, store)

        reached: set[str] = set()

        async def review(case: Case) -> None:
            result = None if stored == "again" else store.get(case)
            if result is None or result.failed or (stored == "finish" and result.report.outcome == "partial"):
                result = await self._review(case, variant)
                if result.report.outcome != "complete" and self.context.stop.is_set():
                    return
                store.put(result)
            reached.add(case.id)

        await self._each(cases, review)
        judged = zip(cases, await self.judge_stored(cases, store), strict=True)
        return [absent(case) if stored == "again" and case.id not in reached else result for case, result in judged]

    async def judge_stored(self, cases: Sequence[Case], store: Store, *, again: bool = False) -> list[Result]:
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
        return [store.get(case) or absent(case) for case in cases]

    async def _each(self, cases: Sequence[Case], work: Callable[[Case], Awaitable[None]]) -> None:
        waiting = iter(cases)

        async def worker() -> None:
            for case in waiting:
                if not self.context.stop.is_set():
                    await work(case)

        await asyncio.gather(*(worker() for _ in range(min(self.jobs, len(cases)))))

    def _context_of(self, case: Case) -> Context:
        return replace(self.context, log=_CaseLog(case.id, self.context))

    async def _review(self, case: Case, variant: Variant) -> Result:
        context, budget = replace(self._context_of(case), config=variant.config), Budget(variant.config.budget_usd)
        began = time.monotonic()
        try:
            with ExitStack() as stack:
                checkout = self.checkouts.open(case.repo, case.base, case.head)
                request = await asyncio.to_thread(stack.enter_context, checkout)
                began = time.monotonic()
                knowledge = load_knowledge(Tree(request.repo, request.base), variant.config.skills_dir)
                knowledge = replace(knowledge, prompts=variant.prompts)
                knowledge = knowledge if variant.skills else replace(knowledge, skills={}, skill_problems=())
                request = replace(request, knowledge=knowledge, budget=budget, generalist=variant.generalist)
                report = await review(request, context)
        except Exception as error:  # noqa: BLE001  Even a bug is one case's result, and the others go on.
            reason = str(error) if isinstance(error, DecisisError) else f"{type(error).__name__}: {error}"
            report = context.report("failed", context.redact(reason)).but(usage=budget.usage)
        summary = " ".join((f"{report.outcome}, {counted(len(report.concerns), 'concern')}.", *report.reasons))
        self.context.log.step(case.id, "failed" if report.reasons else "done", summary)
        conversations = tuple(
            Spending(role=part.name, usage=part.usage) for part in budget.parts if part.usage.requests
        )
        sent = {name for each in conversations for name in (each.role, "shared")}
        return Result(
            id=case.id,
            change=change_of(case),
            settings=variant.settings,
            prompts={name: digest(text) for name, text in variant.prompts.items() if name in sent},
            seconds=round(time.monotonic() - began, 2),
            conversations=conversations,
            report=report,
        )


class _CaseLog(RunLog):
    """Shows what a case's roles do as that case's progress, and keeps nothing. Its result is stored instead."""

    def __init__(self, case_id: str, context: Context) -> None:
        super().__init__(context.redact, None)
        self._case_id = case_id
        self._whole = context.log

    def record(self, role: str, kind: str, **facts: object) -> None:
        pass

    def step(self, role: str, state: StepState, detail: str) -> None:
        self._whole.step(self._case_id, "working", f"{role}: {detail}")
