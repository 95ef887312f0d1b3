"""Estimates with 95% intervals, and a paired test."""

import math
import random
from collections.abc import Sequence
from statistics import NormalDist, fmean, quantiles

from decisis.models import Frozen

_Z = NormalDist().inv_cdf(0.975)
_RESAMPLES = 2_000


class Estimate(Frozen):
    """`value` is `total` divided by `of`, or None without data. `low` and `high` bound its interval."""

    total: float = 0
    of: int = 0
    value: float | None = None
    low: float | None = None
    high: float | None = None


def proportion(hits: Sequence[bool]) -> Estimate:
    """The share of true values, with Wilson's interval."""
    if not hits:
        return Estimate()
    k, n = sum(hits), len(hits)
    middle, margin = k + _Z**2 / 2, _Z * math.sqrt(k * (n - k) / n + _Z**2 / 4)
    return _estimate(k, n, (middle - margin) / (n + _Z**2), (middle + margin) / (n + _Z**2))


def rate(counts: Sequence[int]) -> Estimate:
    """The mean count, with Poisson's score interval, which has a width even when nothing was counted."""
    if not counts:
        return Estimate()
    k, n = sum(counts), len(counts)
    middle, margin = k + _Z**2 / 2, _Z * math.sqrt(k + _Z**2 / 4)
    return _estimate(k, n, (middle - margin) / n, (middle + margin) / n)


def mean(values: Sequence[float]) -> Estimate:
    """The mean, with a seeded bootstrap interval. A single value has no interval."""
    if len(values) < 2:
        return Estimate(total=values[0], of=1, value=values[0]) if values else Estimate()
    draw = random.Random(0).choices
    cuts = quantiles([fmean(draw(values, k=len(values))) for _ in range(_RESAMPLES)], n=40)
    return _estimate(sum(values), len(values), cuts[0], cuts[-1])


def sign_test(wins: int, losses: int) -> float:
    """The two-sided p-value: the chance of a split at least this uneven if both sides are equally good."""
    n = wins + losses
    return min(1.0, 2 * sum(math.comb(n, k) for k in range(min(wins, losses) + 1)) / (1 << n))


def _estimate(total: float, of: int, low: float, high: float) -> Estimate:
    # Adding 0.0 turns -0.0 into 0.0.
    total, value, low, high = (round(number, 6) + 0.0 for number in (total, total / of, low, high))
    return Estimate(total=total, of=of, value=value, low=low, high=high)
