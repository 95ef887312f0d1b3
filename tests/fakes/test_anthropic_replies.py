import time

import anthropic
import pytest

from tests.fakes.anthropic import FakeAnthropic, billed, broken, call, calls, error, say, slow, stop

MARK = {"type": "ephemeral"}
SYSTEM = [{"type": "text", "text": "x" * 4000, "cache_control": MARK}]
READ = call("read", path="src/café.py", name="a long enough value")


def prompt(*texts, **fields):
    content = [{"type": "text", "text": text} for text in texts or ['<role name="verifier">']]
    messages = [{"role": "user", "content": content}]
    return {"model": "claude-sonnet-5-6", "max_tokens": 500, "messages": messages} | fields


@pytest.fixture
def fake():
    with FakeAnthropic() as fake:
        fake.prefill_s = 0
        yield fake
    assert fake.violations == []


@pytest.fixture
def api(fake):
    with anthropic.Anthropic(api_key=fake.key, base_url=fake.url, max_retries=0) as client:
        yield client.messages


def streamed(api, body=None):
    with api.stream(**body or prompt()) as stream:
        return stream.get_final_message()


def cache_use(api, *texts, **fields):
    usage = streamed(api, prompt(*texts, **fields)).usage
    return usage.cache_read_input_tokens, usage.cache_creation_input_tokens


def test_a_role_takes_its_steps_in_order_and_then_the_default(fake, api):
    fake.script("verifier", calls(("read", {"path": "é"}), ("grep", {})), billed(900, lambda r: say(r.role)))
    body = prompt("context", '<role name="verifier">\nCheck.')
    first = streamed(api, body)
    results = [{"type": "tool_result", "tool_use_id": b.id, "content": 'a "b"'} for b in first.content[1:]]
    body["messages"] += [first.to_param(), {"role": "user", "content": results}]

    assert [block.input for block in first.content[1:]] == [{"path": "é"}, {}]
    assert streamed(api, body).content[1].text == "verifier"
    assert api.create(**prompt()).content[1].name == "submit_concerns"
    second = fake.of("verifier")[1]
    assert (second.results, second.usage["output_tokens"]) == (results, 500)
    assert 'a "b"' in second.text and second.started < second.ended


def test_stop_reasons(fake, api):
    others = ["schema_enforcement_failed", "model_context_window_exceeded", "pause_turn", "unknown"]
    fake.script("verifier", say(""), stop("max_tokens", READ), stop("refusal", category="cyber"))
    fake.script("verifier", *(stop(reason, READ) for reason in others))
    assert streamed(api).content == []
    assert "name" not in streamed(api).content[1].input
    assert streamed(api).stop_details.category == "cyber"
    assert [streamed(api).stop_reason for _ in others] == others


def test_errors_and_broken_streams(fake, api):
    fake.script("verifier", error(429, "rate_limit_error", "Wait", "ramp_limit_exceeded", {"retry-after": 3}))
    with pytest.raises(anthropic.RateLimitError) as caught:
        streamed(api)
    assert caught.value.error_code == "ramp_limit_exceeded"
    assert (caught.value.response.headers["retry-after"], fake.requests[0].usage) == ("3", None)
    for kind, raised in [
        ("overloaded", anthropic.APIStatusError),
        ("dropped", anthropic.APIConnectionError),
        ("empty", AssertionError),
        ("html", AssertionError),
        ("bad_json", ValueError),
    ]:
        fake.script("verifier", broken(kind))
        with pytest.raises(raised):
            streamed(api)
    fake.script("verifier", broken("truncated", READ), broken("html"))
    assert streamed(api).stop_reason is None
    assert isinstance(api.create(**prompt()), str)


def test_the_cache_is_unreadable_until_content_starts_and_a_slow_reply_ends_with_its_client(fake, api):
    fake.script("verifier", slow(60, READ))
    with api.stream(**prompt(system=SYSTEM)) as held:
        assert next(held).type == "message_start"
        assert cache_use(api, "other", system=SYSTEM) == (0, 1000)
    assert cache_use(api, "third", system=SYSTEM) == (1000, 0)
    deadline = time.monotonic() + 5
    while not fake.requests[0].ended:
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_the_cache_is_keyed_by_model_effort_and_prefix(api):
    assert cache_use(api, system=SYSTEM) == (0, 1000)
    assert cache_use(api, system=SYSTEM, output_config={"effort": "medium"}) == (1000, 0)
    assert cache_use(api, system=SYSTEM, output_config={"effort": "high"}) == (0, 1000)
    assert cache_use(api, system=SYSTEM, model="claude-opus-5-6") == (0, 1000)
    assert cache_use(api, system=[SYSTEM[0] | {"text": "y" * 4000}]) == (0, 1000)
    assert cache_use(api, system=[SYSTEM[0] | {"text": "y" * 2044}]) == (0, 0)


def test_a_breakpoint_looks_twenty_blocks_back(api):
    assert cache_use(api, "x" * 4000, cache_control=MARK) == (0, 1000)
    assert cache_use(api, "x" * 4000, *["aaaa"] * 19, cache_control=MARK) == (1000, 19)
    assert cache_use(api, "x" * 4000, *["bbbb"] * 20, cache_control=MARK) == (0, 1020)
    assert cache_use(api, "x" * 4000, cache_control=MARK, tool_choice={"type": "none"}) == (0, 1000)
    assert cache_use(api, "x" * 4000) == (0, 0)
