"""The money that the roles of one review share."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Iterable, Mapping
from dataclasses import dataclass

from decisis.config import Price
from decisis.llm.catalog import DEAREST, price_of
from decisis.models import Usage

ANSWER_TOKENS = 8_000  # Kept back for the turn that submits.
SMALLEST_TURN_TOKENS = 1_000
_AMPLE_TURNS = 3
_AMPLE_TOKENS = 2 * ANSWER_TOKENS


@dataclass(frozen=True, slots=True)
class Need:
    """The dollars that let a role look around and answer."""

    prompts: float  # As though the cache missed.
    output: float

    @property
    def worst(self) -> float:
        return self.prompts + self.output

    def times(self, factor: float) -> "Need":
        return Need(self.prompts * factor, self.output * factor)


class Purse:
    """The limit is hard: what is spent and the worst that the requests under way can cost never exceed it.

    The shares are a forecast, in which a prompt costs as much of its full price as the prompts so far did.
    """

    def __init__(self, dollars: float) -> None:
        self.left = dollars
        self._needs: dict[object, Need] = {}  # Of the roles that have yet to finish.
        self._held: dict[object, float] = {}  # For those whose request is under way.
        self._paid = self._full_price = 0.0
        self._changed = asyncio.Event()

    @property
    def prompt_rate(self) -> float:
        return self._paid / self._full_price if self._full_price else 1

    def observe(self, paid: float, full_price: float) -> None:
        self._paid += paid
        self._full_price += full_price
        self._changed.set()

    async def admit(self, needs: Mapping[object, Need]) -> None:
        """Waits until there is enough for these roles and the others, or no others are left."""
        while self._needs and self._expected((*self._needs.values(), *needs.values())) > self.left:
            await self._change()
        self._needs |= needs

    def dismiss(self, role: object) -> None:
        self._needs.pop(role, None)
        self._changed.set()

    def share(self, role: object, kept_back: float, weight: int) -> float:
        """Of what is left, in proportion to the needs."""
        others = self._expected(need for other, need in self._needs.items() if other is not role)
        if not others:
            return self.left - kept_back
        own = weight * self._expected([self._needs[role]])
        return (self.left - kept_back) * (own / (own + others))

    async def hold(self, role: object, dollars: float) -> float:
        """For one request. It gets less only if no other is under way that could bring money back."""
        while self._held and sum(self._held.values()) + dollars > self.left:
            await self._change()
        self._held[role] = min(dollars, self.left)
        return self._held[role]

    def correct_hold(self, role: object, dollars: float) -> None:
        self._held[role] = dollars
        self._changed.set()

    def end_hold(self, role: object) -> None:
        del self._held[role]
        self._changed.set()

    def _expected(self, needs: Iterable[Need]) -> float:
        return sum(need.prompts * self.prompt_rate + need.output for need in needs)

    async def _change(self) -> None:
        self._changed.clear()
        await self._changed.wait()


def estimate_tokens(text: str) -> int:
    """On the high side for code, and for scripts that take several bytes a character."""
    return len(text.encode(errors="replace")) // 3 + 1


class Allowance:
    """A role spends at most `dollars`, and no more than its share of a purse if it is given one."""

    def __init__(self, dollars: float, model: str, prices: Mapping[str, Price], purse: Purse | None = None) -> None:
        self.dollars = dollars
        self._model = model
        self._prices = prices
        self._purse = purse or Purse(dollars)
        self._estimated_tokens = 0  # Of the prompt under way.
        self._held_for_output = 0.0
        self.spent = 0.0
        self.usage = Usage()

    def need(self, prompt_tokens: int) -> Need:
        return Need(_AMPLE_TURNS * self._prompt_cost(prompt_tokens), _AMPLE_TOKENS * self._token_cost(prompt_tokens))

    def bare_answer(self, prompt_tokens: int) -> float:
        return self._prompt_cost(prompt_tokens) + SMALLEST_TURN_TOKENS * self._token_cost(prompt_tokens)

    def output_tokens(self, prompt_tokens: int, *, is_last: bool, weight: int = 1) -> int:
        """How much output a turn may use. Any but the last leaves enough for one more, which submits."""
        turns, answer = (1, 0) if is_last else (2, ANSWER_TOKENS)
        uncached = turns * self._prompt_cost(prompt_tokens)
        expected = uncached * self._purse.prompt_rate
        own = self.dollars - self.spent - uncached
        # The roles count on the cache, and the purse keeps enough for one of them to miss it.
        shared = self._purse.share(self, uncached - expected, weight) - expected
        return int(min(own, shared) / self._token_cost(prompt_tokens)) - answer

    @contextlib.asynccontextmanager
    async def request(self, prompt_tokens: int, output_tokens: int) -> AsyncIterator[int]:
        """Holds what it would cost if the cache missed and the reply ran to its limit. Gives that limit."""
        prompt, token = self._prompt_cost(prompt_tokens), self._token_cost(prompt_tokens)
        wanted = prompt + output_tokens * token
        held = await self._purse.hold(self, wanted)
        self._estimated_tokens, self._held_for_output = prompt_tokens, held - prompt
        try:
            yield output_tokens if held == wanted else int(self._held_for_output / token)
        finally:
            self._purse.end_hold(self)

    def prompted(self, usage: Usage) -> None:
        """A reply has begun, and has said what its prompt cost."""
        if usage.prompt_tokens > self._estimated_tokens / 2:  # Some gateways give a true count only at the end.
            self._purse.correct_hold(self, self._observe(usage) + self._held_for_output)

    def charge(self, usage: Usage) -> None:
        self._observe(usage)
        price = price_of(self._model, usage.prompt_tokens, self._prices)
        cost = (price or DEAREST).cost(usage)
        self.spent += cost
        self._purse.left -= cost
        self.usage += usage.model_copy(update={"cost_usd": cost if price or not cost else None})

    def opening_tokens(self) -> int:
        """The largest diff that leaves most of the money for looking around."""
        return int(self.dollars / 8 / max(self._prompt_cost(1_000_000), 1e-6) * 1_000_000)

    def _observe(self, usage: Usage) -> float:
        """Tells the purse how well the cache works, and returns what the prompt cost."""
        paid = self._price(usage.prompt_tokens).cost(usage.model_copy(update={"output_tokens": 0}))
        writes_the_cache = not self.usage.requests and usage.cache_read_tokens < usage.prompt_tokens / 2
        if not writes_the_cache:
            self._purse.observe(paid, self._prompt_cost(usage.prompt_tokens))
        return paid

    def _prompt_cost(self, tokens: int) -> float:
        price = self._price(tokens)
        return tokens * max(price.input, price.cache_write) / 1e6

    def _token_cost(self, prompt_tokens: int) -> float:
        """Of one token of output."""
        return max(self._price(prompt_tokens).output, 1e-6) / 1e6

    def _price(self, prompt_tokens: int) -> Price:
        return price_of(self._model, prompt_tokens, self._prices) or DEAREST
