"""One role's share of the money, and what it still pays for."""

from collections.abc import Mapping

from decisis.domain.usage import DEAREST, Price, Usage, price_of

ANSWER_TOKENS = 8_000  # Kept back for the turn that submits.
SMALLEST_TURN_TOKENS = 1_000


def estimate_tokens(text: str) -> int:
    """On the high side for code, and for scripts that take several bytes a character."""
    return len(text.encode(errors="replace")) // 3 + 1


class Allowance:
    """Every request is priced beforehand as though the cache missed and the reply ran to its limit."""

    def __init__(self, dollars: float, model: str, prices: Mapping[str, Price]) -> None:
        self._dollars = dollars
        self._model = model
        self._prices = prices
        self.spent = 0.0
        self.usage = Usage()

    def charge(self, usage: Usage) -> None:
        price = price_of(self._model, usage.prompt_tokens, self._prices)
        cost = (price or DEAREST).cost(usage)
        self.spent += cost
        self.usage += usage.model_copy(update={"cost_usd": cost if price or not cost else None})

    def output_tokens(self, prompt_tokens: int, turns: int = 1) -> int:
        """How much output is left to pay for after the prompt was sent `turns` more times."""
        price = price_of(self._model, prompt_tokens, self._prices) or DEAREST
        left = (self._dollars - self.spent) * 1e6 - turns * prompt_tokens * max(price.input, price.cache_write)
        return int(left / max(price.output, 1e-6))

    def times_needed(self, prompt_tokens: int, turns: int, output_tokens: int) -> float:
        """How many allowances like this one would pay for that much."""
        price = price_of(self._model, prompt_tokens, self._prices) or DEAREST
        cost = turns * prompt_tokens * max(price.input, price.cache_write) + output_tokens * price.output
        return cost / 1e6 / self._dollars

    def opening_tokens(self) -> int:
        """The largest diff that leaves most of the money for looking around."""
        price = price_of(self._model, 1_000_000, self._prices) or DEAREST
        return int(self._dollars * 1e6 / 8 / max(price.input, price.cache_write, 1e-6))
