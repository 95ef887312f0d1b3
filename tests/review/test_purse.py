import asyncio
import random

import pytest

from decisis.agent.allowance import SMALLEST_TURN_TOKENS, Allowance
from decisis.agent.purse import Purse
from decisis.domain.usage import Usage

MODELS = ("claude-sonnet-5-6", "claude-opus-5-6", "claude-haiku-5-5")


async def spend(budget, dice):
    """Parts whose cache hits and misses at random, and whose replies ignore their shares."""
    purse, everyone = Purse(budget), []

    async def a_while():
        for _ in range(dice.randrange(4)):
            await asyncio.sleep(0)

    async def role(allowance, tokens):
        for _ in range(20):
            async with allowance.request(tokens, dice.randrange(SMALLEST_TURN_TOKENS, 64_000)) as granted:
                if granted < SMALLEST_TURN_TOKENS:
                    break
                await a_while()
                prompt = Usage(requests=1, **{dice.choice(("cache_read_tokens", "cache_write_tokens")): tokens})
                allowance.prompted(dice.choice((prompt, Usage())))
                await a_while()
                allowance.charge(prompt + Usage(output_tokens=dice.choice((granted, granted // 20))))
        allowance.close()

    async def part(tokens):
        allowances = [Allowance(budget, dice.choice(MODELS), {}, purse, tokens) for _ in range(4)]
        everyone.extend(allowances)
        if await purse.admit([each.claim for each in allowances], 0):
            await asyncio.gather(*(role(each, tokens) for each in allowances))

    await asyncio.wait_for(asyncio.gather(*(part(dice.randrange(2_000, 150_000)) for _ in range(6))), 20)
    return sum(each.spent for each in everyone)


@pytest.mark.parametrize("budget", [2, 5, 20])
def test_no_order_of_requests_overspends_or_waits_for_ever(budget):
    for seed in range(15):
        assert budget * 0.8 < asyncio.run(spend(budget, random.Random(seed))) <= budget + 1e-9
