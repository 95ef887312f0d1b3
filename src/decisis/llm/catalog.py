"""Tokens and what they cost."""

from collections.abc import Iterable, Mapping

from decisis.config import Price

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
