"""Tokens and what they cost."""

from collections.abc import Iterable, Mapping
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
    over_100k: "Price | None" = None  # For a prompt of more tokens than that.

    def cost(self, usage: Usage) -> float:
        return (
            usage.input_tokens * self.input
            + usage.output_tokens * self.output
            + usage.cache_write_tokens * self.cache_write
            + usage.cache_read_tokens * self.cache_read
        ) / 1e6

    def times(self, factor: float) -> "Price":
        rates = {name: rate * factor for name, rate in self if name != "over_100k"}
        return Price(**rates, over_100k=self.over_100k and self.over_100k.times(factor))


# List prices of December 2026, with five-minute cache writes.
_PRICES = {
    "claude-sonnet-5-6": Price(input=2, output=10, cache_write=2.5, cache_read=0.1),
    "claude-opus-5-6": Price(input=4, output=20, cache_write=5, cache_read=0.2),
    "claude-fable-5-2": Price(input=8, output=40, cache_write=10, cache_read=0.2),
    "claude-haiku-5-5": Price(
        input=0.1,
        output=0.5,
        cache_write=0.125,
        cache_read=0.01,
        over_100k=Price(input=0.5, output=2.5, cache_write=0.625, cache_read=0.05),
    ),
}
_REGIONAL = 1.1  # What Bedrock and Vertex charge outside their global endpoints.
# A model without a price is held to the budget as though it were the dearest.
DEAREST = max(_PRICES.values(), key=lambda price: price.output)


def price_of(model: str, prompt_tokens: int, overrides: Mapping[str, Price]) -> Price | None:
    price = overrides.get(model) or next((price for name, price in _PRICES.items() if name in model), None)
    return price.over_100k if price and price.over_100k and prompt_tokens > 100_000 else price


def regional_prices(models: Iterable[str]) -> dict[str, Price]:
    return {model: price.times(_REGIONAL) for model in models if (price := price_of(model, 0, {}))}
