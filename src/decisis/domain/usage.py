"""Tokens and what they cost."""

from collections.abc import Mapping
from typing import Annotated

from pydantic import Field

from decisis.domain.base import Frozen

Dollars = Annotated[float, Field(ge=0, allow_inf_nan=False)]


class Usage(Frozen):
    requests: int = 0
    input_tokens: int = 0
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0
    output_tokens: int = 0
    cost_usd: float | None = 0.0  # None when a model's price is unknown.

    @property
    def prompt_tokens(self) -> int:
        return self.input_tokens + self.cache_read_tokens + self.cache_write_tokens

    def __add__(self, other: "Usage") -> "Usage":
        counts = {name: value + getattr(other, name) for name, value in self if name != "cost_usd"}
        if self.cost_usd is None or other.cost_usd is None:
            return Usage(**counts, cost_usd=None)
        return Usage(**counts, cost_usd=round(self.cost_usd + other.cost_usd, 8))


class Price(Frozen):
    """Dollars per million tokens."""

    input: Dollars
    output: Dollars
    cache_write: Dollars
    cache_read: Dollars

    def cost(self, usage: Usage) -> float:
        return (
            usage.input_tokens * self.input
            + usage.output_tokens * self.output
            + usage.cache_write_tokens * self.cache_write
            + usage.cache_read_tokens * self.cache_read
        ) / 1e6


# List prices of December 2026, with five-minute cache writes, as (prompt tokens above which it holds, price).
_PRICES = {
    "claude-sonnet-5-6": [(0, Price(input=2, output=10, cache_write=2.5, cache_read=0.1))],
    "claude-opus-5-6": [(0, Price(input=4, output=20, cache_write=5, cache_read=0.2))],
    "claude-fable-5-2": [(0, Price(input=8, output=40, cache_write=10, cache_read=0.2))],
    "claude-haiku-5-5": [
        (100_001, Price(input=0.5, output=2.5, cache_write=0.625, cache_read=0.05)),
        (0, Price(input=0.1, output=0.5, cache_write=0.125, cache_read=0.01)),
    ],
}
# A model without a price is held to the budget as though it were the dearest.
DEAREST = max((price for tiers in _PRICES.values() for _, price in tiers), key=lambda price: price.output)


def price_of(model: str, prompt_tokens: int, overrides: Mapping[str, Price]) -> Price | None:
    tiers = (tier for name, tiers in _PRICES.items() if name in model for tier in tiers)
    return overrides.get(model) or next((price for start, price in tiers if prompt_tokens >= start), None)
