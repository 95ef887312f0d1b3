import anthropic
import pytest
import requests

from tests.fakes.anthropic import FakeAnthropic, call, stop

MODEL = "claude-sonnet-5-6"
MARK = {"type": "ephemeral"}
HOUR = MARK | {"ttl": "1h"}
USE = {"type": "tool_use", "id": "t1", "name": "read", "input": {}}
RESULT = {"type": "tool_result", "tool_use_id": "t1", "content": "ok"}
STRING = {"type": "string"}


def text(value="hi", **fields):
    return {"type": "text", "text": value, **fields}


def user(*blocks):
    return {"role": "user", "content": list(blocks)}


def assistant(*blocks):
    return {"role": "assistant", "content": list(blocks)}


def after_hi(*messages):
    return {"messages": [user(text()), *messages]}


def tool(name="read", **properties):
    schema = {"type": "object", "properties": properties, "additionalProperties": False}
    return {"name": name, "strict": True, "input_schema": schema}


def strict(schema):
    return {"tools": [tool(field=schema)]}


@pytest.fixture
def fake():
    with FakeAnthropic() as fake:
        fake.prefill_s = 0
        yield fake


@pytest.fixture
def send(fake):
    with anthropic.Anthropic(api_key=fake.key, base_url=fake.url, max_retries=0) as client:
        yield lambda **body: client.messages.create(model=MODEL, max_tokens=99, **after_hi(), extra_body=body)


REFUSED = [
    ("temperature: extra", {"temperature": 0}),
    ("context_management: extra", {"context_management": {}}),
    ("max_tokens: must be", {"max_tokens": 128_001}),
    ("rules out stream", {"max_tokens": 0, "stream": True}),
    ("thinking.type", {"thinking": {"type": "disabled"}}),
    ("effort", {"output_config": {"effort": "huge"}}),
    ("tool_choice.type", {"tool_choice": {"type": "any"}}),
    ("from 1 to", {"messages": []}),
    ("non-empty content", {"messages": [user()]}),
    ("non-whitespace", {"messages": [user(text(" \n"))]}),
    ("colour: extra", {"messages": [user(text(colour="red"))]}),
    ("citations", {"messages": [user(text(citations=[{}]))]}),
    ("prefill", after_hi(assistant(text()))),
    ("document is not allowed", after_hi(assistant({"type": "document", "source": {}}), user(text()))),
    ("system message", after_hi({"role": "system", "content": "x"}, user(text()))),
    ("without a tool_result", after_hi(assistant(USE), user(text()))),
    ("without a tool_result", after_hi(assistant(USE, USE | {"id": "t2"}), user(RESULT), user(text()))),
    ("come first", after_hi(assistant(USE), user(text(), RESULT))),
    ("twice", after_hi(assistant(USE), user(RESULT, RESULT))),
    ("unexpected tool_use_id", after_hi(user(RESULT))),
    ("ids must be unique", after_hi(assistant(USE, USE), user(RESULT))),
    ("needs text", after_hi(assistant(USE), user(RESULT | {"is_error": True, "content": ""}))),
    ("excludes", after_hi(assistant(USE), user(RESULT | {"is_error": True, "status": "failed"}))),
    ("name: must match", {"tools": [tool("read file")]}),
    ("names must be unique", {"tools": [tool(), tool()]}),
    ("type object", {"tools": [{"name": "a", "input_schema": STRING}]}),
    ("keywords", strict({"type": "integer", "minimum": 1})),
    ("additionalProperties", strict({"type": "object"})),
    ("stand alone", strict(STRING | {"anyOf": [STRING]})),
    ("scalars", strict({"enum": [[]]})),
    ("minItems", strict({"type": "array", "minItems": 2})),
    ("pattern", strict(STRING | {"pattern": r"\bx"})),
    ("recursive", strict({"$ref": "#"})),
    ("external", strict({"$ref": "other.json"})),
    ("keywords", {"output_config": {"format": {"type": "json_schema", "schema": {"oneOf": []}}}}),
    ("20 strict", {"tools": [tool(f"t{n}") for n in range(21)]}),
    ("24 optional", {"tools": [tool(**{f"p{n}": STRING for n in range(25)})]}),
    ("16 union", {"tools": [tool(**{f"p{n}": {"anyOf": [STRING]} for n in range(17)})]}),
    ("at most 4", {"system": [text(cache_control=MARK)] * 4, "cache_control": MARK}),
    ("cannot follow", {"system": [text(cache_control=MARK)], "cache_control": HOUR}),
    ("ttl differs", {"messages": [user(text(cache_control=HOUR))], "cache_control": MARK}),
    ("control: extra", after_hi(assistant(USE), user(RESULT | {"content": [text(cache_control=MARK)]}))),
]


def test_each_broken_rule_is_refused_and_recorded(fake, send):
    for reason, body in REFUSED:
        with pytest.raises(anthropic.BadRequestError, match=reason):
            send(**body)
    assert len(fake.violations) == len(REFUSED)


def test_unusual_but_valid_requests_pass(fake, send):
    send(**after_hi(user(text()), assistant(USE), user(RESULT, text()), {"role": "system", "content": "x"}))
    send(tools=[tool(minimum={"enum": ["a"]})], tool_choice={"type": "none"})
    assert send(max_tokens=0).content == []
    assert fake.violations == []


def test_refusals_that_a_correct_client_can_meet_are_not_violations(fake, send):
    with pytest.raises(anthropic.NotFoundError):
        send(model="claude-unknown")
    fake.context_window = 10
    with pytest.raises(anthropic.BadRequestError, match="prompt is too long"):
        send(system="x" * 80)
    fake.key = "another"
    with pytest.raises(anthropic.AuthenticationError):
        send()
    assert fake.violations == []


def test_headers_path_and_size_are_checked(fake):
    key = {"x-api-key": fake.key}
    both = key | {"anthropic-version": "2023-06-01"}
    url = f"{fake.url}/v1/messages"
    assert requests.post(url).status_code == 401
    assert "anthropic-version" in requests.post(url, headers=key).text
    assert requests.post(f"{fake.url}/v1/v1/messages", headers=both).status_code == 404
    assert requests.post(url, headers=both, data=b"x" * (32 * 2**20 + 1)).status_code == 413
    assert len(fake.violations) == 4
    assert requests.get(f"{fake.url}/v1/models/{MODEL}", headers=both).json()["max_tokens"] == 128_000


def test_a_reasoning_property_draws_a_refusal(fake, send):
    assert send(tools=[tool(reasoning=STRING)]).stop_details.category == "reasoning_extraction"
    assert fake.violations


def converse(send, turns):
    messages = [user(text())]
    for _ in range(turns):
        reply = send(messages=messages)
        messages += [reply.to_param(), user(RESULT | {"tool_use_id": reply.content[-1].id})]
    return messages


def test_history_is_append_only(send):
    messages = converse(send, 3)

    def edited(index, *blocks):
        return [*messages[:index], messages[index] | {"content": list(blocks)}, *messages[index + 1 :]]

    def unthought(index):
        return edited(index, *messages[index]["content"][1:])

    thought, use = (block.to_dict() for block in messages[1]["content"])
    send(messages=unthought(1))
    send(messages=edited(0, text(cache_control=MARK)))
    for reason, body in [
        ("has changed", {"messages": messages, "system": "new"}),
        ("has changed", {"messages": edited(0, text("bye"))}),
        ("gap", {"messages": unthought(3)}),
        ("lacks its thinking", {"messages": unthought(5)}),
        ("altered", {"messages": edited(1, thought | {"thinking": "x"}, use)}),
        ("invalid signature", {"messages": edited(1, thought | {"signature": "x"}, use)}),
        ("end in a thinking", {"messages": edited(1, use, thought)}),
    ]:
        with pytest.raises(anthropic.BadRequestError, match=reason):
            send(**body)


def test_a_discarded_turn_cannot_be_replayed(fake, send):
    fake.script(None, stop("schema_enforcement_failed", call("read")))
    with pytest.raises(anthropic.BadRequestError, match="discarded"):
        converse(send, 2)
