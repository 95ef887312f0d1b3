"""Reviews and judges cases, several at once, and stores each result as soon as it exists."""

import asyncio
import math
import re
import time
from collections.abc import Awaitable, Callable, Collection, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass, replace
from typing import Literal, Protocol

from decisis.config import Price
from decisis.errors import DecisisError, UsageError
from decisis.evals.cases import Case
from decisis.evals.judge import Judge
from decisis.evals.results import Result, Spending, Store, absent, change_of
from decisis.evals.variants import Arm, digest
from decisis.git.repository import Repository
from decisis.knowledge.ranking import Candidates, SkillStore
from decisis.llm.budget import Allowance
from decisis.llm.messages import Listener, Model, Reply, Request
from decisis.models import Report, Usage
from decisis.review.pipeline import review_change
from decisis.review.request import Ports, Subject
from decisis.runlog import NoJournal, Step
from decisis.text.words import counted

# What becomes of stored results. `finish` resumes, and also tries the partial ones again.
Stored = Literal["resume", "finish", "reuse", "again"]

_ROLE = re.compile(r'<role name="([^"]+)">')


@dataclass(frozen=True, slots=True)
class Scene:
    """A repository as it was when a change was made."""

    repo: Repository
    skills: SkillStore
    subject: Subject


class Stage(Protocol):
    def __call__(self, repo: str, base: str, head: str, prompts: Mapping[str, str]) -> AbstractContextManager[Scene]:
        """Is told nothing of what is expected. The scene's rules are those of the base, with these prompts."""


class _NoSkills:
    def candidates(self, commit: str, folder: str, paths: Collection[str], query: set[str]) -> Candidates:
        return Candidates(with_built_in=False)


def outdated(cases: Sequence[Case], arm: Arm, store: Store) -> dict[str, list[str]]:
    """By case, what has changed since its result was stored."""
    results = (result for result in map(store.get, cases) if result and not result.failed)
    return {result.id: changed for result in results if (changed := result.differences(arm))}


def require_current(cases: Sequence[Case], arm: Arm, store: Store) -> None:
    for case_id, changed in outdated(cases, arm, store).items():
        raise UsageError(
            f"The result of {case_id} in {store.folder} was obtained under other conditions: {', '.join(changed)}. "
            "Name another folder with --results, replace it with --again, or count it all the same with --reuse."
        )


@dataclass(frozen=True, slots=True)
class Bench:
    ports: Ports  # Each case brings its own workspace and skills.
    stage: Stage
    judge: Judge | None
    jobs: int = 1

    async def run(self, cases: Sequence[Case], arm: Arm, store: Store, stored: Stored = "resume") -> list[Result]:
        """A result for every case. A stored one that failed is always tried again."""
        if stored in ("resume", "finish"):
            require_current(cases, arm, store)

        reached: set[str] = set()

        async def review(case: Case) -> None:
            result = None if stored == "again" else store.get(case)
            if result is None or result.failed or (stored == "finish" and result.report.outcome == "partial"):
                result = await self._review(case, arm)
                if result.report.outcome != "complete" and self.ports.stop.is_set():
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
                judgement = await self.judge.compare(case, result, self._ports_of(case))
            except DecisisError as error:
                self.ports.progress(Step(case.id, "failed", str(error)))
            else:
                store.put(result.model_copy(update={"judgement": judgement}))
                self.ports.progress(Step(case.id, "done", "judged"))

        await self._each(cases, judge)
        return [store.get(case) or absent(case) for case in cases]

    async def _each(self, cases: Sequence[Case], work: Callable[[Case], Awaitable[None]]) -> None:
        waiting = iter(cases)

        async def worker() -> None:
            for case in waiting:
                if not self.ports.stop.is_set():
                    await work(case)

        await asyncio.gather(*(worker() for _ in range(min(self.jobs, len(cases)))))

    def _ports_of(self, case: Case) -> Ports:
        show = self.ports.progress
        return replace(
            self.ports,
            progress=lambda step: show(Step(case.id, "working", f"{step.role}: {step.detail}")),
            journal=NoJournal(),  # Many cases would share each lane. Their results are stored instead.
        )

    async def _review(self, case: Case, arm: Arm) -> Result:
        ports = self._ports_of(case)
        meter = Meter(ports.model, arm.config.prices) if ports.model and arm.config.wants_model else None
        began = time.monotonic()
        try:
            with ExitStack() as stack:
                setting = self.stage(case.repo, case.base, case.head, arm.prompts)
                scene = await asyncio.to_thread(stack.enter_context, setting)
                began = time.monotonic()
                skills = scene.skills if arm.skills else _NoSkills()
                ports = replace(ports, repo=scene.repo, skills=skills, model=meter)
                subject = replace(scene.subject, generalist=True) if arm.generalist else scene.subject
                report = await review_change(subject, ports, arm.config)
        except Exception as error:  # noqa: BLE001  Even a bug is one case's result, and the others go on.
            reason = str(error) if isinstance(error, DecisisError) else f"{type(error).__name__}: {error}"
            spent = sum((talk.usage for talk in meter.conversations), Usage()) if meter else Usage()
            reasons = (ports.redact(reason),)
            report = Report(outcome="failed", reasons=reasons, mode="model" if meter else "static", usage=spent)
        summary = " ".join((f"{report.outcome}, {counted(len(report.concerns), 'concern')}.", *report.reasons))
        self.ports.progress(Step(case.id, "failed" if report.reasons else "done", summary))
        sent = {name: text for name, text in arm.prompts.items() if meter and meter.sent(ports.redact(text))}
        return Result(
            id=case.id,
            change=change_of(case),
            settings=arm.settings,
            prompts={name: digest(text) for name, text in sent.items()},
            seconds=round(time.monotonic() - began, 2),
            conversations=meter.conversations if meter else (),
            report=report,
        )


@dataclass(frozen=True, slots=True)
class _Tap:
    listener: Listener
    account: Allowance

    def began(self, usage: Usage) -> None:
        self.listener.began(usage)

    def billed(self, usage: Usage) -> None:
        self.account.charge(usage)
        self.listener.billed(usage)


class Meter:
    def __init__(self, model: Model, prices: Mapping[str, Price]) -> None:
        self._model = model
        self._prices = prices
        self._accounts: dict[tuple[str, tuple[str, ...], str], Allowance] = {}

    async def reply(self, request: Request, listener: Listener) -> Reply:
        opening = request.task, request.prefix.system, request.prefix.change
        account = self._accounts.setdefault(opening, Allowance(math.inf, request.model, self._prices))
        return await self._model.reply(request, _Tap(listener, account))

    @property
    def conversations(self) -> tuple[Spending, ...]:
        return tuple(
            Spending(role=found[1] if (found := _ROLE.search(task)) else "", usage=account.usage)
            for (task, _, _), account in self._accounts.items()
        )

    def sent(self, prompt: str) -> bool:
        return any(prompt in text for task, system, _ in self._accounts for text in (task, *system))
