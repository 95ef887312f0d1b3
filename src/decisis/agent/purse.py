"""The money of one review, lent to its parts in turn."""

import asyncio


class Purse:
    """What is lent and what is spent never add up to more than the budget."""

    def __init__(self, dollars: float) -> None:
        self._free = dollars
        self._loans = 0
        self._repaid = asyncio.Event()

    async def lend(self, wanted: float, least: float, claimants: int) -> float | None:
        """An even share, or `wanted` if that is more. Waits while others may still bring money back."""
        while self._free < wanted and self._loans:
            self._repaid.clear()
            await self._repaid.wait()
        if self._free < least:
            return None
        loan = min(self._free, max(wanted, self._free / claimants))
        self._free -= loan
        self._loans += 1
        return loan

    def repay(self, unspent: float) -> None:
        self._free += unspent
        self._loans -= 1
        self._repaid.set()
