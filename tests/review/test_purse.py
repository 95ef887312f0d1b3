import asyncio
import random
import time

import pytest

from decisis.llm.budget import SMALLEST_TURN_TOKENS, Allowance, Need, Purse
from decisis.llm.conversation import Runner
from decisis.llm.messages import Prefix, Reply, ToolCall, ToolSpec
from decisis.llm.question import Answer, Form, Session, Task
from decisis.models import Usage
from decisis.runlog import NoJournal
from decisis.text.masking import Redactor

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
                allowance.prompted(dice.choice((prompt, Usage(), Usage(input_tokens=1))))
                await a_while()
                allowance.charge(prompt + Usage(output_tokens=dice.choice((granted, granted // 20))))
        purse.dismiss(allowance)

    async def part(tokens):
        allowances = [Allowance(budget, dice.choice(MODELS), {}, purse) for _ in range(4)]
        everyone.extend(allowances)
        await purse.admit({each: each.need(tokens) for each in allowances})
        await asyncio.gather(*(role(each, tokens) for each in allowances))

    await asyncio.wait_for(asyncio.gather(*(part(dice.randrange(2_000, 150_000)) for _ in range(6))), 20)
    return sum(each.spent for each in everyone)


@pytest.mark.parametrize("budget", [2, 5, 20])
def test_no_order_of_requests_overspends_or_waits_for_ever(budget):
    for seed in range(15):
        assert budget * 0.8 < asyncio.run(spend(budget, random.Random(seed))) <= budget + 1e-9


class LongWinded:
    """Answers only with room for 16,000 tokens."""

    def __init__(self):
        self.limits = []

    async def reply(self, request, listener):
        self.limits.append(request.max_tokens)
        listener.billed(Usage(requests=1, output_tokens=min(request.max_tokens, 16_000)))
        stop_reason = "max_tokens" if request.max_tokens < 16_000 else "tool_use"
        return Reply(stop_reason, (ToolCall("1", "submit", {}),), "", None, None)


@pytest.mark.parametrize(("dollars", "state"), [(1, "finished"), (0.28, "hurried")])
def test_a_turn_cut_off_by_its_share_is_tried_again_with_more_room_even_as_the_last(dollars, state):
    model, purse, submit = LongWinded(), Purse(4), ToolSpec("submit", "", Answer)
    allowance = Allowance(dollars, MODELS[0], {}, purse)
    sheet = Form(submit, Answer, lambda answer: None)
    task = Task("contract", "Read.", MODELS[0], "high", (), sheet, allowance, 20, time.monotonic() + 60)
    session = Session(model, Prefix((submit,), ("",), ""), Redactor(), lambda step: None, NoJournal())

    async def among_twenty():
        await purse.admit(dict.fromkeys((allowance, *range(19)), Need(0, 0.2)))
        return await Runner(session, asyncio.Event()).run(task)

    assert asyncio.run(among_twenty()).state == state and len(model.limits) == 2
