from typing import get_args

import pytest
from anthropic.types import Model

from decisis.config import Price
from decisis.llm.catalog import DEAREST, fallback_for, nearest_effort, price_of
from decisis.models import Usage

SAMPLE = Usage(requests=1, input_tokens=50, cache_write_tokens=2000, cache_read_tokens=40_000, output_tokens=1500)
LISTED = get_args(get_args(Model)[0])


def test_cost_follows_the_price_list():
    assert price_of("claude-sonnet-5-6", {}).cost(SAMPLE) == pytest.approx(0.0241)
    assert price_of("claude-haiku-5-5", {}).cost(Usage(input_tokens=100_000)) == pytest.approx(0.01)
    assert price_of("claude-haiku-5-5", {}).cost(Usage(input_tokens=200_000)) == pytest.approx(0.1)


@pytest.mark.parametrize("model", LISTED)
def test_every_model_that_the_sdk_lists_has_a_price_and_another_model_to_fall_back_on(model):
    assert 0 < price_of(model, {}).output <= DEAREST.output
    assert (
        fallback_for(model) in LISTED
        and not model.startswith(f"{fallback_for(model)}-2")
        and fallback_for(model) != model
    )


@pytest.mark.parametrize(
    ("model", "dollars"),
    [
        ("claude-fable-5", (10, 50)),
        ("claude-fable-5-2", (8, 40)),
        ("claude-sonnet-5-5", (2, 10)),
        ("claude-opus-5", (5, 25)),
        ("claude-haiku-4-5@20251001", (1, 5)),
        ("global.anthropic.claude-haiku-4-5-20251001-v1:0", (1, 5)),
        ("anthropic/claude-opus-5-6", (4, 20)),
    ],
)
def test_a_model_is_known_by_its_name_inside_a_cloud_id(model, dollars):
    price = price_of(model, {})

    assert (price.input, price.output) == dollars


@pytest.mark.parametrize("model", ["claude-opus-5-7", "claude-opus-5.7", "claude-sonnet-50", "some-gateway-model"])
def test_a_newer_model_does_not_get_the_price_of_one_whose_name_it_starts_with(model):
    assert price_of(model, {}) is None


def test_a_price_can_be_given():
    price = Price(input=1, output=1, cache_write=1, cache_read=1)

    assert price_of("mine", {"mine": price}).cost(SAMPLE) == pytest.approx(0.04355)


def test_a_fallback_stays_in_the_region():
    assert fallback_for("eu.anthropic.claude-opus-5-6") == "eu.anthropic.claude-opus-4-8"


@pytest.mark.parametrize(
    ("model", "wanted", "sent"),
    [
        ("claude-sonnet-5-6", "xhigh", "xhigh"),
        ("claude-opus-4-6", "xhigh", "high"),
        ("claude-opus-4-6", "max", "max"),
        ("claude-opus-4-5", "max", "high"),
        ("claude-haiku-4-5", "high", None),
        ("some-gateway-model", "max", "max"),
    ],
)
def test_the_effort_is_one_that_the_model_takes(model, wanted, sent):
    assert nearest_effort(model, wanted) == sent
