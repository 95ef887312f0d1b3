"""Runs the models of a review. For each chunk, three reviewers read in parallel, and then the verifier judges.

Several chunks are reviewed at once, within one budget and one time limit.
"""

import asyncio
import time
from collections.abc import Mapping, Sequence
from dataclasses import replace

from decisis.analysis.result import CheckResult
from decisis.config import Role
from decisis.context import Context
from decisis.git.change import FileChange
from decisis.knowledge.load import Knowledge
from decisis.llm.budget import SMALLEST_TURN_TOKENS, Budget, Forecast
from decisis.llm.question import Result
from decisis.models import LENSES, Concern, StopReason, Usage
from decisis.review import lifecycle
from decisis.review.chunks import Chunk, ChunkResult, prepare_chunk, split_into_chunks, system_texts
from decisis.review.duplicates import without_copies
from decisis.review.gather import gather_notes
from decisis.review.request import ReviewRequest
from decisis.review.reviewers import prompt_name, run_reviewer
from decisis.review.scope import Scope
from decisis.review.verify import VerifierAnswer, run_verifier

CHUNK_TOKENS = 50_000
_SMALLEST_CHUNK_TOKENS = 2_000
_VERIFIER_SHARE = 0.25  # The verifier's share of the budget and the time. It also gets what the reviewers leave.
_DIFF_SHARE = 1 / 8  # The share of a reviewer's budget that the diff may cost. The rest is for tool calls.


async def review_chunks(
    scope: Scope,
    knowledge: Knowledge,
    checks: CheckResult,
    concerns: Sequence[Concern],
    request: ReviewRequest,
    context: Context,
) -> list[ChunkResult]:
    """Has the reviewers read the delta, and the verifier judge their concerns and the known ones that need it."""
    to_judge = lifecycle.to_judge(concerns, not request.last_reviewed) if context.config.verify else []
    if context.mode == "static" or not (scope.delta or to_judge):
        return []
    return await _Scheduler(scope, knowledge, checks, concerns, request, context).run(to_judge)


class _Scheduler:
    """Holds what the chunks of one review share: the budget, the deadlines and the concerns found so far."""

    def __init__(
        self,
        scope: Scope,
        knowledge: Knowledge,
        checks: CheckResult,
        concerns: Sequence[Concern],
        request: ReviewRequest,
        context: Context,
    ) -> None:
        config = context.config
        self._scope, self._knowledge, self._request, self._context = scope, knowledge, request, context
        self._system = system_texts(knowledge, scope)
        self._notes = gather_notes(scope, checks, request)
        # A new concern may duplicate one of these. Each chunk adds its own, for the verifiers of later chunks.
        self._known = [concern for concern in concerns if not config.is_ignored(concern.path)]
        lenses = LENSES[:1] if request.generalist else request.lenses
        self._lenses = lenses if scope.delta else ()  # Without a delta, only the verifier has work.
        self._budget = request.budget or Budget(config.budget_usd)
        self._reviewers_share = 1 - _VERIFIER_SHARE if config.verify else 1
        self._reviewers_deadline = scope.started + config.timeout_s * self._reviewers_share
        self._has_no_access = False
        flagged = {concern.path for concern in checks.concerns}
        self._chunks = split_into_chunks(scope.delta.files, self._chunk_tokens(), flagged) or [[]]
        # The semaphore and both locks are first come, first served. So chunks start in order, and a limit cuts off the
        # least risky ones.
        self._slots = asyncio.Semaphore(max(config.concurrency // len(LENSES), 1))
        self._preparing, self._admitting = asyncio.Lock(), asyncio.Lock()

    async def run(self, to_judge: Sequence[Concern]) -> list[ChunkResult]:
        """Reviews all chunks. A known concern goes to the verifier of the first chunk that holds its file."""
        first_chunk = {file.path: number for number, files in reversed(list(enumerate(self._chunks))) for file in files}
        return await asyncio.gather(
            *(
                self._wait_and_review(number, files, [c for c in to_judge if first_chunk.get(c.path, 0) == number])
                for number, files in enumerate(self._chunks)
            )
        )

    async def _wait_and_review(
        self, number: int, files: Sequence[FileChange], to_judge: Sequence[Concern]
    ) -> ChunkResult:
        """Waits for a free slot and for budget, and then reviews the chunk unless a limit has been reached."""
        paths, count = frozenset(file.path for file in files), len(self._chunks)
        async with self._slots:
            async with self._preparing:
                if reason := self._reason_to_stop():
                    return ChunkResult(paths, not_started=reason)
                chunk = await asyncio.to_thread(self._prepare, files, f"{number + 1}/{count}" if count > 1 else "")
            async with self._admitting:
                budgets = await self._admit(chunk, chunks_left=count - number)
            try:
                if reason := self._reason_to_stop() or self._lack_of_money(chunk):
                    return ChunkResult(paths, not_started=reason)
                result = await self._review(chunk, budgets, to_judge)
                return replace(result, usage=sum((budget.usage for budget in budgets.values()), Usage()))
            finally:
                for budget in budgets.values():
                    budget.finish()

    def _prepare(self, files: Sequence[FileChange], label: str) -> Chunk:
        return prepare_chunk(
            files, label, self._system, self._notes, self._scope, self._knowledge, self._request, self._context
        )

    async def _review(self, chunk: Chunk, budgets: Mapping[Role, Budget], to_judge: Sequence[Concern]) -> ChunkResult:
        request, context, config = self._request, self._context, self._context.config
        reviewers = await asyncio.gather(
            *(
                run_reviewer(lens, chunk, budgets[lens], self._reviewers_deadline, request, context)
                for lens in self._lenses
            )
        )
        results: dict[Role, Result] = {reviewer.lens: reviewer.result for reviewer in reviewers}
        if {result.stop for result in results.values()} == {StopReason.NO_ACCESS}:
            self._has_no_access = True
        skills = {name for reviewer in reviewers for name in reviewer.skills} | chunk.toolbox.loaded_skills
        overview = next((reviewer.overview for reviewer in reviewers if reviewer.overview), None)

        raised = without_copies([concern for reviewer in reviewers for concern in reviewer.concerns])
        if not (config.verify and (raised or to_judge)):
            return ChunkResult(chunk.paths, raised, results=results, skills=skills, overview=overview)

        findings = self._scope.findings
        answer = VerifierAnswer([*raised, *to_judge], self._known, request.comments, findings, chunk.locator)
        self._known += raised
        deadline = self._scope.started + config.timeout_s
        results["verifier"], judged = await run_verifier(answer, chunk, _verifier_budget(budgets), deadline, context)
        return ChunkResult(chunk.paths, judged, answer.duplicates, results, skills, overview=overview)

    def _reason_to_stop(self) -> StopReason | None:
        if self._context.stop.is_set():
            return StopReason.INTERRUPTED
        if self._has_no_access:
            return StopReason.NO_ACCESS
        return StopReason.TIME if time.monotonic() >= self._reviewers_deadline else None

    # Dividing the budget

    def _share(self, role: Role) -> float:
        """Returns a role's share of a chunk's budget. If a replay asks only some reviewers, their shares stay."""
        if role == "verifier":
            return _VERIFIER_SHARE
        return self._reviewers_share / (1 if self._request.generalist else len(LENSES))

    @property
    def _opening_roles(self) -> Sequence[Role]:
        """The roles that are asked first, whose cost decides whether a chunk can start."""
        return self._lenses or ("verifier",)

    def _chunk_tokens(self) -> int:
        """Makes chunks smaller for a small budget or a costly model, so that the first ones get a full review."""
        per_token = max(max(self._context.price_for(lens).uncached(1_000_000) for lens in LENSES), 1e-6) / 1e6
        affordable = int(self._budget.dollars * self._share("correctness") * _DIFF_SHARE / per_token)
        return max(min(CHUNK_TOKENS, affordable), _SMALLEST_CHUNK_TOKENS)

    async def _admit(self, chunk: Chunk, chunks_left: int) -> dict[Role, Budget]:
        """Waits until the running chunks leave enough budget for this one, and divides it among its roles."""
        whole, request = self._budget, self._request
        roles: Sequence[Role] = (*self._lenses, "verifier") if self._context.config.verify else self._lenses
        budgets = {role: whole.part(0, prompt_name(role, request)) for role in roles}
        # The chunk needs so much that even its most expensive reviewer can work within its share.
        forecasts = (
            Forecast.of(self._context.price_for(role), chunk.tokens).times(1 / self._share(role))
            for role in self._opening_roles
        )
        forecast = max(forecasts, key=lambda forecast: forecast.worst)
        await whole.admit({budget: forecast.times(self._share(role)) for role, budget in budgets.items()})
        dollars = min(whole.left, max(forecast.worst, whole.left / chunks_left))
        for role, budget in budgets.items():
            budget.dollars = dollars * self._share(role)
        return budgets

    def _lack_of_money(self, chunk: Chunk) -> StopReason | None:
        """Returns a reason to stop if the remaining budget would not even pay for the shortest answers."""
        for role in self._opening_roles:
            price = self._context.price_for(role)
            shortest = price.uncached(chunk.tokens) + SMALLEST_TURN_TOKENS * price.per_output_token(chunk.tokens)
            if shortest > self._budget.left * self._share(role):
                return StopReason.BUDGET
        return None


def _verifier_budget(budgets: Mapping[Role, Budget]) -> Budget:
    """Raises the verifier's budget to all of the chunk's budget that the reviewers did not spend."""
    budget = budgets["verifier"]
    chunk_dollars = budget.dollars / _VERIFIER_SHARE
    budget.dollars = chunk_dollars - sum(each.spent for each in budgets.values())
    return budget
