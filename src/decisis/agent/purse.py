"""The money that the roles of one review share."""

import asyncio
from collections.abc import Collection, Iterable
from dataclasses import dataclass


@dataclass(frozen=True, slots=True, eq=False)
class Claim:
    """The dollars that let one role look around and answer."""

    prompts: float  # As though the cache missed.
    output: float


class Purse:
    """The limit is hard: what is spent and the worst that the requests under way can cost never exceed it.

    The shares are a forecast, in which a prompt costs as much of its full price as the prompts so far did.
    """

    def __init__(self, dollars: float) -> None:
        self._left = dollars
        self._claims: set[Claim] = set()
        self._held: dict[Claim, float] = {}
        self._paid = self._full_price = 0.0
        self._changed = asyncio.Event()

    @property
    def prompt_rate(self) -> float:
        return self._paid / self._full_price if self._full_price else 1

    def observe(self, paid: float, full_price: float) -> None:
        self._paid += paid
        self._full_price += full_price
        self._changed.set()

    async def admit(self, claims: Collection[Claim], least: float) -> bool:
        """Waits until there is enough for all, or no one else is left. Then `least` has to do."""
        while self._claims and self._expected((*self._claims, *claims)) > self._left:
            await self._change()
        if self._left < least:
            return False
        self._claims.update(claims)
        return True

    def release(self, claim: Claim) -> None:
        self._claims.discard(claim)
        self._changed.set()

    def share(self, claim: Claim, kept_back: float, weight: int) -> float:
        """Of what is left, in proportion to the claims."""
        others = self._expected(self._claims - {claim})
        own = weight * self._expected([claim])
        return (self._left - kept_back) * (own / (own + others) if others else 1)

    async def hold(self, claim: Claim, dollars: float) -> float:
        """For one request. It gets less only if no other is under way that could bring money back."""
        while self._held and sum(self._held.values()) + dollars > self._left:
            await self._change()
        self._held[claim] = min(dollars, self._left)
        return self._held[claim]

    def hold_only(self, claim: Claim, dollars: float) -> None:
        if dollars:
            self._held[claim] = dollars
        else:
            self._held.pop(claim, None)
        self._changed.set()

    def pay(self, dollars: float) -> None:
        self._left -= dollars

    def _expected(self, claims: Iterable[Claim]) -> float:
        return sum(claim.prompts * self.prompt_rate + claim.output for claim in claims)

    async def _change(self) -> None:
        self._changed.clear()
        await self._changed.wait()
