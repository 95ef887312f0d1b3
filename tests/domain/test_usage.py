import pytest

from decisis.config import Price
from decisis.llm.budget import Allowance
from decisis.models import Usage

SAMPLE = Usage(requests=1, input_tokens=50, cache_write_tokens=2000, cache_read_tokens=40_000, output_tokens=1500)


def charged(model, usage=SAMPLE, prices=None):
    allowance = Allowance(1, model, prices or {})
    allowance.charge(usage)
    return allowance


def test_cost_follows_the_price_list():
    assert charged("claude-sonnet-5-6").usage.cost_usd == pytest.approx(0.0241)
    assert charged("claude-haiku-5-5", Usage(input_tokens=100_000)).usage.cost_usd == pytest.approx(0.01)
    assert charged("claude-haiku-5-5", Usage(input_tokens=200_000)).usage.cost_usd == pytest.approx(0.1)


def test_an_unknown_price_is_unknown_not_zero_and_still_counts_against_the_budget():
    allowance = charged("some-gateway-model")

    assert allowance.usage.cost_usd is None
    assert allowance.spent == charged("claude-fable-5-2").spent


def test_a_price_can_be_given():
    price = Price(input=1, output=1, cache_write=1, cache_read=1)

    assert charged("mine", prices={"mine": price}).usage.cost_usd == pytest.approx(0.04355)
