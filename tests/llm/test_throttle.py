import asyncio
from contextlib import suppress

from decisis.llm.client import Throttle
from decisis.llm.messages import BusyError


class Api:
    def __init__(self, capacity):
        self.capacity, self.running, self.peak = capacity, 0, 0

    async def reply(self):
        if self.running >= self.capacity:
            raise BusyError("Slow down")
        self.running += 1
        self.peak = max(self.peak, self.running)
        await asyncio.sleep(0)
        self.running -= 1


def test_a_rate_limit_costs_no_request_all_its_attempts_and_the_pace_returns():
    api = Api(capacity=2)
    throttle = Throttle(9)

    async def refusals():
        for count in range(20):
            with suppress(BusyError):
                async with throttle.place():
                    await api.reply()
                return count
        return 20

    async def crowd(size):
        return await asyncio.gather(*(refusals() for _ in range(size)))

    async def story():
        worst = max(await crowd(9))
        api.capacity = 100
        await crowd(100)
        return worst

    assert asyncio.run(story()) < 5 and api.peak == 9
