"""What decisis knows about each model: its price, the efforts that it takes, and where to turn if it declines."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import get_args

from decisis.config import Effort, Price

_EFFORTS: tuple[Effort, ...] = get_args(Effort)
_NO_XHIGH: tuple[Effort, ...] = ("low", "medium", "high", "max")
_REGIONAL_FACTOR = 1.1  # Bedrock and Vertex charge this much more outside their global endpoints.
# A cloud or a gateway may put a prefix before the name, and a date or a version after it.
_NAME = re.compile(r"(?P<name>claude-[a-z]+-\d(?:-\d{1,2})?)(?:[-@]\d{8}|-v\d(?::\d)?)*(?![\d.])")


@dataclass(frozen=True, slots=True)
class _Model:
    price: Price
    fallback: str  # Anthropic advises repeating a declined request on an earlier model.
    efforts: tuple[Effort, ...] = _EFFORTS


def _price(prompt: float, output: float, cache_read: float, over_100k: Price | None = None) -> Price:
    """A five-minute cache write costs a quarter more than plain input."""
    return Price(input=prompt, output=output, cache_write=prompt * 1.25, cache_read=cache_read, over_100k=over_100k)


# List prices of December 2026, in dollars per million tokens.
_MODELS = {
    "claude-fable-5-2": _Model(_price(8, 40, 0.2), "claude-opus-4-8"),
    "claude-fable-5-1": _Model(_price(10, 50, 0.25), "claude-opus-4-8"),
    "claude-fable-5": _Model(_price(10, 50, 1), "claude-opus-4-8"),
    "claude-mythos-5-2": _Model(_price(8, 40, 0.2), "claude-opus-4-8"),
    "claude-mythos-5-1": _Model(_price(10, 50, 0.25), "claude-opus-4-8"),
    "claude-mythos-5": _Model(_price(10, 50, 1), "claude-opus-4-8"),
    "claude-opus-5-6": _Model(_price(4, 20, 0.2), "claude-opus-4-8"),
    "claude-opus-5-5": _Model(_price(4, 20, 0.2), "claude-opus-4-8"),
    "claude-opus-5": _Model(_price(5, 25, 0.5), "claude-opus-4-8"),
    "claude-opus-4-8": _Model(_price(5, 25, 0.5), "claude-sonnet-5"),
    "claude-opus-4-7": _Model(_price(5, 25, 0.5), "claude-sonnet-5"),
    "claude-opus-4-6": _Model(_price(5, 25, 0.5), "claude-sonnet-5", _NO_XHIGH),
    "claude-opus-4-5": _Model(_price(5, 25, 0.5), "claude-sonnet-5", ("low", "medium", "high")),
    "claude-sonnet-5-6": _Model(_price(2, 10, 0.1), "claude-sonnet-5"),
    "claude-sonnet-5-5": _Model(_price(2, 10, 0.1), "claude-sonnet-5"),
    "claude-sonnet-5": _Model(_price(2, 10, 0.2), "claude-sonnet-4-6"),
    "claude-sonnet-4-6": _Model(_price(3, 15, 0.3), "claude-sonnet-5", _NO_XHIGH),
    "claude-sonnet-4-5": _Model(_price(3, 15, 0.3), "claude-sonnet-5", ()),
    "claude-haiku-5-5": _Model(_price(0.1, 0.5, 0.01, over_100k=_price(0.5, 2.5, 0.05)), "claude-haiku-4-5"),
    "claude-haiku-4-5": _Model(_price(1, 5, 0.1), "claude-haiku-5-5", ()),
}

# The budget counts a model of unknown price as the most expensive one.
DEAREST = _MODELS["claude-fable-5"].price


def price_of(model: str, overrides: Mapping[str, Price], *, is_regional: bool = False) -> Price | None:
    if model in overrides:
        return overrides[model]
    known = _find(model)
    return known.price.times(_REGIONAL_FACTOR if is_regional else 1) if known else None


def nearest_effort(model: str, wanted: Effort) -> Effort | None:
    """Returns the highest effort up to `wanted` that the model takes, or None if it takes none."""
    known = _find(model)
    taken = known.efforts if known else _EFFORTS
    return next((effort for effort in reversed(_EFFORTS[: _EFFORTS.index(wanted) + 1]) if effort in taken), None)


def fallback_for(model: str) -> str | None:
    """Names the model to ask if this one declines. A prefix is kept, so a Bedrock request stays in its region."""
    known = _find(model)
    return _NAME.sub(known.fallback, model) if known else None


def _find(model: str) -> _Model | None:
    found = _NAME.search(model)
    return found and _MODELS.get(found["name"])
