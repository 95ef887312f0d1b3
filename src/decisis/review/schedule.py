"""The model's part of a review. For each chunk, three reviewers read in parallel, and then the verifier judges.

Several chunks are read at once, within one budget and one time limit.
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
from decisis.models import LENSES, Concern, StopReason, Usage, reaches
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
_VERIFIER_SHARE = 0.25  # Of the money and of the time. The verifier also gets whatever the reviewers leave.
_DIFF_SHARE = 1 / 8  # Of a reviewer's money, what its diff may cost. The rest is for looking around.


async def review_chunks(
    scope: Scope,
    knowledge: Knowledge,
    checks: CheckResult,
    concerns: Sequence[Concern],
    request: ReviewRequest,
    context: Context,
) -> list[ChunkResult]:
    """The reviewers read the delta. The verifier judges what they raise, and those `concerns` that may be fixed."""
    config = context.config
    again = lifecycle.to_judge_again(concerns, config.shown_from, not request.last_reviewed) if config.verify else []
    if context.mode == "static" or not (scope.delta or again):
        return []
    return await _Schedule(scope, knowledge, checks, concerns, request, context).run(again)


class _Schedule:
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
        # What a new concern might repeat. Each chunk adds its own, for the verifiers of later chunks.
        self._known = [concern for concern in concerns if not config.is_ignored(concern.path)]
        self._lenses = () if not scope.delta else LENSES[:1] if request.generalist else request.lenses
        self._budget = request.budget or Budget(config.budget_usd)
        self._reviewers_share = 1 - _VERIFIER_SHARE if config.verify else 1
        self._reviewers_deadline = scope.started + config.timeout_s * self._reviewers_share
        self._has_no_access = False
        flagged = {concern.path for concern in checks.concerns}
        self._chunks = split_into_chunks(scope.delta.files, self._chunk_tokens(), flagged) or [[]]
        # All three serve whoever asked first. So chunks start in order, and what a limit cuts is the least risky.
        self._running = asyncio.Semaphore(max(config.concurrency // len(LENSES), 1))
        self._preparing, self._admitting = asyncio.Lock(), asyncio.Lock()

    async def run(self, to_judge_again: Sequence[Concern]) -> list[ChunkResult]:
        """An earlier concern goes to the verifier of the first chunk that has its file."""
        home = {file.path: number for number, files in reversed(list(enumerate(self._chunks))) for file in files}
        return await asyncio.gather(
            *(
                self._run_in_turn(number, files, [c for c in to_judge_again if home.get(c.path, 0) == number])
                for number, files in enumerate(self._chunks)
            )
        )

    async def _run_in_turn(self, number: int, files: Sequence[FileChange], again: Sequence[Concern]) -> ChunkResult:
        """Waits for a free place and for money, and then reviews the chunk, unless a limit has been reached."""
        paths, count = frozenset(file.path for file in files), len(self._chunks)
        async with self._running:
            async with self._preparing:
                if obstacle := self._obstacle():
                    return ChunkResult(paths, not_started=obstacle)
                label = f"{number + 1}/{count}" if count > 1 else ""
                shared = (self._system, self._notes, self._scope, self._knowledge, self._request, self._context)
                chunk = await asyncio.to_thread(prepare_chunk, files, label, *shared)
            async with self._admitting:
                budgets = await self._admit(chunk, chunks_left=count - number)
            try:
                if obstacle := self._obstacle() or self._lack_of_money(chunk):
                    return ChunkResult(paths, not_started=obstacle)
                result = await self._review(chunk, budgets, again)
                return replace(result, usage=sum((budget.usage for budget in budgets.values()), Usage()))
            finally:
                for budget in budgets.values():
                    budget.finish()

    async def _review(self, chunk: Chunk, budgets: Mapping[Role, Budget], again: Sequence[Concern]) -> ChunkResult:
        request, context, config = self._request, self._context, self._context.config
        reviews = await asyncio.gather(
            *(
                run_reviewer(lens, chunk, budgets[lens], self._reviewers_deadline, request, context)
                for lens in self._lenses
            )
        )
        results: dict[Role, Result] = {review.lens: review.result for review in reviews}
        self._has_no_access |= {result.stop for result in results.values()} == {StopReason.NO_ACCESS}
        skills = {name for review in reviews for name in review.skills} | chunk.toolbox.loaded_skills

        raised = without_copies([concern for review in reviews for concern in review.concerns])
        to_verify = [concern for concern in raised if config.verify and reaches(concern.severity, config.shown_from)]
        if not (to_verify or again):
            return ChunkResult(chunk.paths, raised, results=results, skills=skills)

        findings = self._scope.findings
        answer = VerifierAnswer([*to_verify, *again], self._known, request.comments, findings, chunk.locator)
        self._known += to_verify
        budget = budgets["verifier"]  # It gets all of the chunk's money that the reviewers did not spend.
        budget.dollars = budget.dollars / _VERIFIER_SHARE - sum(each.spent for each in budgets.values())
        deadline = self._scope.started + config.timeout_s
        results["verifier"], judged = await run_verifier(answer, chunk, budget, deadline, context)
        unjudged = [concern for concern in raised if concern not in to_verify]
        return ChunkResult(chunk.paths, [*unjudged, *judged], answer.duplicates, results, skills)

    def _obstacle(self) -> StopReason | None:
        if self._context.stop.is_set():
            return StopReason.INTERRUPTED
        if self._has_no_access:
            return StopReason.NO_ACCESS
        return StopReason.TIME if time.monotonic() >= self._reviewers_deadline else None

    # Dividing the money.

    def _share(self, role: Role) -> float:
        """Of a chunk's money. A replay that asks only some reviewers gives each the usual third."""
        if role == "verifier":
            return _VERIFIER_SHARE
        return self._reviewers_share / (1 if self._request.generalist else len(LENSES))

    @property
    def _first_roles(self) -> Sequence[Role]:
        return self._lenses or ("verifier",)

    def _chunk_tokens(self) -> int:
        """With a small budget or a dear model, chunks are smaller, so that the first ones get a real review."""
        per_token = max(max(self._context.price_for(lens).uncached(1_000_000) for lens in LENSES), 1e-6) / 1e6
        affordable = int(self._budget.dollars * self._share("correctness") * _DIFF_SHARE / per_token)
        return max(min(CHUNK_TOKENS, affordable), _SMALLEST_CHUNK_TOKENS)

    async def _admit(self, chunk: Chunk, chunks_left: int) -> dict[Role, Budget]:
        """Waits until the chunks under way leave enough for this one, and gives each of its roles a part."""
        whole, request = self._budget, self._request
        roles: Sequence[Role] = (*self._lenses, "verifier") if self._context.config.verify else self._lenses
        budgets = {role: whole.part(0, prompt_name(role, request)) for role in roles}
        # The chunk needs enough for the share of its dearest reviewer to pay for that reviewer.
        forecasts = (
            Forecast.of(self._context.price_for(role), chunk.tokens).times(1 / self._share(role))
            for role in self._first_roles
        )
        forecast = max(forecasts, key=lambda forecast: forecast.worst)
        await whole.admit({budget: forecast.times(self._share(role)) for role, budget in budgets.items()})
        dollars = min(whole.left, max(forecast.worst, whole.left / chunks_left))
        for role, budget in budgets.items():
            budget.dollars = dollars * self._share(role)
        return budgets

    def _lack_of_money(self, chunk: Chunk) -> StopReason | None:
        """A chunk is not started if what is left would not even pay for the shortest answers."""
        for role in self._first_roles:
            price = self._context.price_for(role)
            shortest = price.uncached(chunk.tokens) + SMALLEST_TURN_TOKENS * price.per_output_token(chunk.tokens)
            if shortest > self._budget.left * self._share(role):
                return StopReason.BUDGET
        return None
