"""The money that the roles of one review share."""

import asyncio
from collections.abc import Iterable, Mapping
from dataclasses import dataclass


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
