"""Limits what reviews, learning, fixes and evals spend on the model.

A request first reserves the most that it can cost, and then settles for what it did cost. So the limit holds however
many requests run at once.
"""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Iterable, Mapping
from dataclasses import dataclass

from decisis.config import Price
from decisis.llm.catalog import DEAREST
from decisis.models import Usage

ANSWER_TOKENS = 8_000  # Kept back for the turn that submits the answer.
SMALLEST_TURN_TOKENS = 1_000


def estimate_tokens(text: str) -> int:
    """Estimates on the high side, both for code and for scripts that take several bytes a character."""
    return len(text.encode(errors="replace")) // 3 + 1


@dataclass(frozen=True, slots=True)
class Forecast:
    """The dollars that a role needs for a few turns of tool calls and an answer."""

    prompts: float  # As though the cache missed every time.
    output: float

    @classmethod
    def of(cls, price: Price, prompt_tokens: int) -> "Forecast":
        return cls(3 * price.uncached(prompt_tokens), 2 * ANSWER_TOKENS * price.per_output_token(prompt_tokens))

    @property
    def worst(self) -> float:
        return self.prompts + self.output

    def times(self, factor: float) -> "Forecast":
        return Forecast(self.prompts * factor, self.output * factor)


class Budget:
    """A sum of dollars, which can be divided into parts. What a part reserves or spends counts for the whole too.

    A learning run has a part for each replayed review, and a review has a part for each role. Each part may have only
    one request under way at a time.
    """

    def __init__(self, dollars: float, name: str = "", whole: "Budget | None" = None) -> None:
        self.dollars = dollars
        self.name = name
        self.spent = 0.0
        self.usage = Usage()
        self.parts: list[Budget] = []
        self._parent = whole or self
        self._self_and_ancestors: list[Budget] = [self, *(whole._self_and_ancestors if whole else ())]
        self._changed: asyncio.Event = whole._changed if whole else asyncio.Event()
        self._reserved: dict[Budget, float] = {}  # The dollars held by each part that has a request under way.
        self._forecasts: dict[Budget, Forecast] = {}  # One for each admitted part that has not finished.
        self._prompts_paid = self._prompts_uncached = 0.0

    def part(self, dollars: float, name: str = "") -> "Budget":
        self.parts.append(Budget(dollars, name, self))
        return self.parts[-1]

    @property
    def left(self) -> float:
        return min(budget.dollars - budget.spent for budget in self._self_and_ancestors)

    @contextlib.asynccontextmanager
    async def reserve(self, price: Price, prompt_tokens: int, output_tokens: int) -> AsyncIterator[int]:
        """Reserves what a request would cost if the cache missed and the reply ran to its limit. Yields that limit.

        It waits while other requests hold the money. If none does and the money is short, it lowers the limit.
        """
        prompt, token = price.uncached(prompt_tokens), price.per_output_token(prompt_tokens)
        wanted = prompt + output_tokens * token
        while any(
            each._reserved and sum(each._reserved.values()) + wanted > each.left for each in self._self_and_ancestors
        ):
            await self._wait()
        granted = min(wanted, self.left)
        self._set_reserved(granted)
        try:
            yield output_tokens if granted == wanted else int((granted - prompt) / token)
        finally:
            self._set_reserved(None)

    def correct(self, price: Price, prompt: Usage, output_tokens: int) -> None:
        """Once a reply has begun, the prompt's true cost replaces the worst case in the reservation."""
        paid = self._record_prompt_cost(price, prompt)
        self._set_reserved(paid + output_tokens * price.per_output_token(prompt.prompt_tokens))

    def settle(self, price: Price | None, usage: Usage) -> None:
        """Books a request's cost. Without a price, it is reported as unknown and counted at the highest price."""
        self._record_prompt_cost(price or DEAREST, usage)
        cost = (price or DEAREST).cost(usage)
        for budget in self._self_and_ancestors:
            budget.spent += cost
            budget.usage += usage.but(cost_usd=cost if price or not cost else None)

    async def admit(self, forecasts: Mapping["Budget", Forecast]) -> None:
        """Waits until the budget covers these parts as well as the running ones, or until none is running."""
        while self._forecasts and self._expected((*self._forecasts.values(), *forecasts.values())) > self.left:
            await self._wait()
        self._forecasts |= forecasts

    def finish(self) -> None:
        """Leaves what this part did not spend to the others."""
        self._parent._forecasts.pop(self, None)
        self._changed.set()

    def affordable_output(self, price: Price, prompt_tokens: int, *, is_last: bool, weight: int = 1) -> int:
        """Returns how many tokens of output a turn may use. Any turn but the last leaves enough for an answer.

        The running parts share the whole in proportion to their forecasts. This part's counts `weight` times.
        """
        turns, answer = (1, 0) if is_last else (2, ANSWER_TOKENS)
        whole, uncached = self._parent, turns * price.uncached(prompt_tokens)
        expected = uncached * whole._cache_rate
        # Prompts are expected to hit the cache as often as so far, with enough kept back for one to miss it.
        shared = (whole.left - (uncached - expected)) * whole._share_of(self, weight) - expected
        return int(min(self.left - uncached, shared) / price.per_output_token(prompt_tokens)) - answer

    @property
    def _cache_rate(self) -> float:
        """The fraction of their full price that prompts have cost so far."""
        return self._prompts_paid / self._prompts_uncached if self._prompts_uncached else 1

    def _record_prompt_cost(self, price: Price, usage: Usage) -> float:
        """Returns what a prompt cost, and adds it to `_cache_rate` unless it is the one that fills the cache."""
        paid = price.cost(usage.but(output_tokens=0))
        writes_the_cache = not self.usage.requests and usage.cache_read_tokens < usage.prompt_tokens / 2
        if not writes_the_cache:
            self._parent._prompts_paid += paid
            self._parent._prompts_uncached += price.uncached(usage.prompt_tokens)
            self._changed.set()
        return paid

    def _share_of(self, part: "Budget", weight: int) -> float:
        others = self._expected(forecast for other, forecast in self._forecasts.items() if other is not part)
        if not others:
            return 1
        own = weight * self._expected([self._forecasts[part]])
        return own / (own + others)

    def _expected(self, forecasts: Iterable[Forecast]) -> float:
        return sum(forecast.prompts * self._cache_rate + forecast.output for forecast in forecasts)

    def _set_reserved(self, dollars: float | None) -> None:
        for budget in self._self_and_ancestors:
            if dollars is None:
                del budget._reserved[self]
            else:
                budget._reserved[self] = dollars
        self._changed.set()

    async def _wait(self) -> None:
        self._changed.clear()
        await self._changed.wait()
