"""What one role may spend, and what that still pays for."""

import contextlib
from collections.abc import AsyncIterator, Mapping

from decisis.agent.purse import Claim, Purse
from decisis.domain.usage import DEAREST, Price, Usage, price_of

ANSWER_TOKENS = 8_000  # Kept back for the turn that submits.
SMALLEST_TURN_TOKENS = 1_000
_LIKELY_ANSWER = 0.25  # Of ANSWER_TOKENS.


def estimate_tokens(text: str) -> int:
    """On the high side for code, and for scripts that take several bytes a character."""
    return len(text.encode(errors="replace")) // 3 + 1


class Allowance:
    """A role spends at most `dollars`, and no more than its share of a purse if it is given one."""

    def __init__(
        self, dollars: float, model: str, prices: Mapping[str, Price], purse: Purse | None = None, opening: int = 0
    ) -> None:
        """`opening` is the size of its first prompt, in tokens."""
        self._dollars = dollars
        self._model = model
        self._prices = prices
        self._purse = purse or Purse(dollars)
        self._output_held = 0.0
        self.claim = Claim(3 * self._prompt_cost(opening), 2 * ANSWER_TOKENS * self._token_cost(opening))
        self.least = self._prompt_cost(opening) + SMALLEST_TURN_TOKENS * self._token_cost(opening)  # A bare answer.
        self.spent = 0.0
        self.usage = Usage()

    def output_tokens(self, prompt_tokens: int, *, is_last: bool, weight: int = 1) -> int:
        """How much output a turn may use. Any but the last leaves enough for one more, which submits."""
        full, token = self._prompt_cost(prompt_tokens), self._token_cost(prompt_tokens)
        turns, answer = (1, 0) if is_last else (2, ANSWER_TOKENS * token)
        # Each role keeps back what it is likely to need, and the purse enough for one of them to need the worst.
        likely = turns * full * self._purse.prompt_rate + answer * _LIKELY_ANSWER
        worst = turns * full + answer
        own = self._dollars - self.spent - worst
        shared = self._purse.share(self.claim, worst - likely, weight) - likely
        return int(min(own, shared) / token)

    @contextlib.asynccontextmanager
    async def request(self, prompt_tokens: int, output_tokens: int) -> AsyncIterator[int]:
        """Holds what it would cost if the cache missed and the reply ran to its limit. Gives that limit."""
        prompt, token = self._prompt_cost(prompt_tokens), self._token_cost(prompt_tokens)
        self._output_held = await self._purse.hold(self.claim, prompt + output_tokens * token) - prompt
        try:
            yield int(round(self._output_held / token, 3))
        finally:
            self._purse.hold_only(self.claim, 0)

    def prompted(self, usage: Usage) -> None:
        """A reply has begun, and has said what its prompt cost."""
        if usage.prompt_tokens:  # Some gateways say so only at the end.
            paid = self._price(usage.prompt_tokens).cost(usage)
            self._purse.hold_only(self.claim, paid + self._output_held)
            writes_the_cache = not self.usage.requests and usage.cache_read_tokens < usage.prompt_tokens / 2
            if not writes_the_cache:
                self._purse.observe(paid, self._prompt_cost(usage.prompt_tokens))

    def charge(self, usage: Usage) -> None:
        price = price_of(self._model, usage.prompt_tokens, self._prices)
        cost = (price or DEAREST).cost(usage)
        self.spent += cost
        self._purse.pay(cost)
        self.usage += usage.model_copy(update={"cost_usd": cost if price or not cost else None})

    def close(self) -> None:
        """The others may have what is left of its share."""
        self._purse.release(self.claim)

    def opening_tokens(self) -> int:
        """The largest diff that leaves most of the money for looking around."""
        return int(self._dollars / 8 / max(self._prompt_cost(1_000_000), 1e-6) * 1_000_000)

    def _prompt_cost(self, tokens: int) -> float:
        price = self._price(tokens)
        return tokens * max(price.input, price.cache_write) / 1e6

    def _token_cost(self, prompt_tokens: int) -> float:
        """Of one token of output."""
        return max(self._price(prompt_tokens).output, 1e-6) / 1e6

    def _price(self, prompt_tokens: int) -> Price:
        return price_of(self._model, prompt_tokens, self._prices) or DEAREST
