import asyncio
import random
import threading

import pytest

from decisis.config import Config
from decisis.llm.budget import SMALLEST_TURN_TOKENS, Budget, Forecast
from decisis.llm.catalog import price_of
from decisis.llm.conversation import Conversation
from decisis.llm.messages import Reply, ToolCall, ToolSpec
from decisis.llm.question import Answer, Question, WholeAnswer
from decisis.models import StopReason, Usage
from decisis.runlog import RunLog
from decisis.text.masking import Redactor

PRICES = [price_of(model, {}) for model in ("claude-sonnet-5-6", "claude-opus-5-6", "claude-haiku-5-5")]


async def spend(dollars, dice):
    """Reviews inside one budget, whose cache hits and misses at random, and whose replies ignore their shares."""
    whole = Budget(dollars)
    reviews = [whole.part(dollars) for _ in range(2)]

    async def a_while():
        for _ in range(dice.randrange(4)):
            await asyncio.sleep(0)

    async def role(budget, price, tokens):
        for _ in range(20):
            async with budget.reserve(price, tokens, dice.randrange(SMALLEST_TURN_TOKENS, 64_000)) as granted:
                if granted < SMALLEST_TURN_TOKENS:
                    break
                await a_while()
                prompt = Usage(requests=1, **{dice.choice(("cache_read_tokens", "cache_write_tokens")): tokens})
                if dice.randrange(2):
                    budget.correct(price, prompt, granted)
                await a_while()
                budget.settle(price, prompt + Usage(output_tokens=dice.choice((granted, granted // 20))))
        budget.finish()

    async def chunk(review, tokens):
        roles = {review.part(dollars): dice.choice(PRICES) for _ in range(4)}
        await review.admit({budget: Forecast.of(price, tokens) for budget, price in roles.items()})
        await asyncio.gather(*(role(budget, price, tokens) for budget, price in roles.items()))

    chunks = (chunk(dice.choice(reviews), dice.randrange(2_000, 150_000)) for _ in range(6))
    await asyncio.wait_for(asyncio.gather(*chunks), 20)
    assert whole.usage.cost_usd == pytest.approx(sum(role.spent for review in reviews for role in review.parts))
    return whole.spent


@pytest.mark.parametrize("dollars", [2, 5, 20])
def test_no_order_of_requests_overspends_or_waits_for_ever(dollars):
    for seed in range(15):
        assert dollars * 0.8 < asyncio.run(spend(dollars, random.Random(seed))) <= dollars + 1e-9


def test_a_part_has_no_more_left_than_the_whole():
    whole = Budget(1)
    first, second = whole.part(0.8), whole.part(0.8)

    first.settle(PRICES[0], Usage(output_tokens=50_000))

    assert (first.left, second.left, whole.left) == pytest.approx((0.3, 0.5, 0.5))


def test_an_unknown_price_is_reported_as_unknown_and_counted_as_the_dearest():
    unknown, dearest, usage = Budget(1), Budget(1), Usage(input_tokens=500, output_tokens=100)

    unknown.settle(None, usage)
    dearest.settle(price_of("claude-fable-5", {}), usage)

    assert unknown.usage.cost_usd is None and unknown.spent == dearest.spent > 0


class LongWinded:
    """A client whose model answers only with room for 16,000 tokens."""

    def __init__(self):
        self.limits, self.cached = [], {}

    def price(self, model):
        return PRICES[0]

    async def reply(self, request, on_start, on_end):
        self.limits.append(request.max_tokens)
        on_end(Usage(requests=1, output_tokens=min(request.max_tokens, 16_000)))
        stop_reason = "max_tokens" if request.max_tokens < 16_000 else "tool_use"
        return Reply(stop_reason, (ToolCall("1", "submit", {}),), "", None, None)


@pytest.mark.parametrize(("dollars", "stop"), [(1, StopReason.FINISHED), (0.28, StopReason.BUDGET)])
def test_a_turn_cut_off_by_its_share_is_tried_again_with_more_room_even_as_the_last(dollars, stop):
    client, whole, answer = LongWinded(), Budget(4), WholeAnswer(ToolSpec("submit", "", Answer), Answer)
    budget = whole.part(dollars)
    texts = {"name": "contract", "system": ("",), "material": "", "prompt": "Read."}
    question = Question(role="contract", receiver=answer, budget=budget, **texts)

    async def among_twenty():
        await whole.admit(dict.fromkeys((budget, *(whole.part(1) for _ in range(19))), Forecast(0, 0.2)))
        return await Conversation(question, client, Config(), Redactor(), RunLog(Redactor(), None)).run(
            threading.Event()
        )

    result = asyncio.run(among_twenty())

    assert (result.stop, result.answered, len(client.limits)) == (stop, True, 2)
