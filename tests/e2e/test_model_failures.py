"""A model's failure gives the right outcome, a cause and a remedy, and never reads as clean."""

import json
import signal
import subprocess
import sys
import threading

import pytest

from tests.fakes.anthropic import billed, broken, call, error, say, slow, stop
from tests.shop import concern, raises

pytestmark = pytest.mark.usefixtures("shop")
AT_ONCE = {"retry-after": "0"}
OVERLOADED = error(529, "overloaded_error", "Overloaded", headers=AT_ONCE)
BUSY = error(529, "overloaded_error", "Overloaded")
LASTING = {
    "Check ANTHROPIC_API_KEY": error(401, "authentication_error", "invalid key"),
    "Add credit": error(400, "invalid_request_error", "Your credit balance is too low"),
    "raise the limit": error(429, "rate_limit_error", "cap", code="enforced_spend_limit_reached"),
    "spend limit": error(402, "billing_error", "unpaid"),
    "Check `model`": error(404, "not_found_error", "no such model"),
    "Split the change": error(413, "request_too_large", "too large"),
    "refusal: reasoning_extraction": stop("refusal", category="reasoning_extraction"),
    "declined to review": call("submit_concerns", concerns=[], summary="Only people review here.", declined=True),
}


@pytest.mark.parametrize("remedy", LASTING)
def test_a_lasting_failure_is_not_retried_and_is_explained_once(review, model, remedy):
    model.default = lambda request: LASTING[remedy]

    result = review()

    [reason] = result.json["reasons"]
    assert (result.code, result.json["outcome"], len(model.requests)) == (3, "failed", 3)
    assert remedy in reason and result.err.count(remedy) == 1
    assert (result.json["files"][0]["status"], result.json["overview"]) == ("unreviewed", None)
    assert "no concerns" not in result.said.lower()


@pytest.mark.parametrize(
    "steps",
    [
        [LASTING["Check ANTHROPIC_API_KEY"]],
        [error(500, "api_error", "Internal")] * 6,
        [stop("refusal", category="cyber")] * 2,
        [error(429, "rate_limit_error", "slow down", headers={"retry-after": "86400"})],
        [stop("max_tokens", raises(concern(title="Cut off")))] * 2,
        [stop("schema_enforcement_failed", raises())] * 2,
        [stop("brand_new_reason", raises())] * 2,
        [LASTING["declined to review"]],
        [say("All good!")] * 3,
        [call("submit_concerns", concerns="none")] * 3,
        [raises({"title": "No path"})] * 3,
    ],
)
def test_one_failed_reviewer_is_named_and_the_others_are_kept(review, model, steps):
    model.script("correctness", *steps)
    model.script("contract", raises(concern()))

    result = review()

    assert (result.code, result.json["outcome"], result.titles) == (3, "partial", [concern()["title"]])
    assert result.json["reasons"][0].startswith("The correctness reviewer did not finish.")
    assert len(model.of("correctness")) == len(steps)


@pytest.mark.thorough
@pytest.mark.parametrize(
    "mishap",
    [
        OVERLOADED,
        *map(broken, ("overloaded", "dropped", "truncated", "empty", "bad_json", "html")),
        stop("schema_enforcement_failed", raises()),
        stop("max_tokens", raises(concern(title="Cut off"), concern(title="And lost"))),
    ],
)
def test_a_passing_failure_is_retried_and_its_half_answer_is_not_believed(review, model, mishap):
    model.script("correctness", mishap, raises(concern()))

    report = review().json

    assert (report["outcome"], [c["title"] for c in report["concerns"]]) == ("complete", [concern()["title"]])
    assert report["usage"]["requests"] == len(model.requests) == 5
    written = sum(r.usage["cache_creation_input_tokens"] for r in model.requests if r.usage)
    assert report["usage"]["cache_write_tokens"] == written


def test_a_cut_off_answer_is_asked_for_again_with_more_room(review, model):
    model.script("correctness", stop("max_tokens"), raises())

    review()

    first, second = (request.body["max_tokens"] for request in model.of("correctness"))
    assert second > first


def test_an_answer_that_the_budget_cut_off_blames_the_budget(review, model):
    model.default = lambda request: stop("max_tokens")

    report = review("--budget-usd", "1").json

    assert (report["outcome"], report["over_budget"]) == ("partial", True)


def test_a_malformed_concern_that_is_never_mended_is_shown_on_its_file(review, model):
    model.script("correctness", raises(concern(severity="grave")), raises())

    [found] = review().json["concerns"]

    assert (found["title"], found["path"], found["located"]) == (concern()["title"], "cart.py", False)


def test_ctrl_c_during_the_checks_ends_the_run_at_once(review, monkeypatch):
    monkeypatch.setattr("decisis.review.pipeline.run_checks", lambda *args: signal.raise_signal(signal.SIGINT))

    result = review()

    assert (result.code, result.json["outcome"]) == (3, "partial")


def test_the_well_formed_part_of_a_malformed_answer_is_kept(review, model):
    model.script("correctness", *[raises(concern(), concern(path=None))] * 3)

    result = review()

    assert (result.json["outcome"], result.titles) == ("partial", [concern()["title"]])


def test_an_answer_given_as_json_text_counts(review, model):
    model.script("correctness", say(json.dumps({"concerns": [concern()]})))

    assert review().titles == [concern()["title"]]


def test_an_unreachable_api_fails_the_run(review):
    result = review("--timeout-s", "1.5", ANTHROPIC_API_KEY="dummy-key-0000-1111")

    assert (result.code, result.json["outcome"]) == (3, "failed")


@pytest.mark.thorough
def test_ctrl_c_prints_what_is_finished_as_partial(model, shop):
    waiting = threading.Event()
    model.script("correctness", raises(concern()))
    model.script("performance", lambda request: (waiting.set(), slow(60, raises()))[1])
    command = [sys.executable, "-m", "decisis", "review", "-C", shop.path, "--format", "json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        next(line for line in process.stderr if line.startswith("correctness: 1 concern"))
        assert waiting.wait(20)
        process.send_signal(signal.SIGINT)
        out, err = process.communicate(timeout=20)

    report = json.loads(out)
    assert (process.returncode, report["outcome"]) == (3, "partial")
    assert [(c["title"], c["verdict"]) for c in report["concerns"]] == [(concern()["title"], "unverified")]
    assert "interrupted" in err and "Traceback" not in err


@pytest.mark.thorough
@pytest.mark.parametrize("status", [429, 529])
def test_a_busy_api_is_waited_for_however_often_it_says_so(review, model, status):
    model.script("correctness", *[error(status, "overloaded_error", "Busy")] * 12, raises(concern()))

    result = review()

    assert (result.json["outcome"], result.titles) == ("complete", [concern()["title"]])


@pytest.mark.thorough
@pytest.mark.parametrize(
    ("steps", "is_named"),
    [
        ([BUSY] * 30, True),
        ([BUSY, slow(60, BUSY)], True),
        ([BUSY, call("read", path="cart.py"), slow(60, raises())], False),
    ],
    ids=["between two tries", "during a try", "after it recovered"],
)
def test_the_time_limit_names_a_busy_api_unless_it_had_recovered(review, model, monkeypatch, steps, is_named):
    monkeypatch.setattr("decisis.llm.conversation._BACKOFF", lambda state: 0.4)
    model.script("correctness", *steps)

    result = review("--timeout-s", "8")

    assert (result.code, "overloaded" in " ".join(result.json["reasons"])) == (3, is_named)


def test_output_that_was_streamed_before_the_line_dropped_counts_against_the_budget(review, model):
    streamed = []

    def drops_late(request):
        streamed.append(tokens := request.body["max_tokens"] * 9 // 10)
        return broken("dropped", billed(tokens, say("word" * tokens)))

    model.default = drops_late

    usage = review().json["usage"]

    assert sum(streamed) <= usage["output_tokens"] and 1 < usage["cost_usd"] <= 5


@pytest.mark.thorough
@pytest.mark.parametrize(
    ("name", "efforts"),
    [("claude-haiku-4-5", {None}), ("claude-opus-4-6", {"high"}), ("claude-3-haiku-20240307", {"xhigh", None})],
)
def test_a_model_is_asked_with_an_effort_that_it_takes_or_with_none(review, model, name, efforts):
    model.script("correctness", raises(concern()))

    result = review("--model", name, "--effort", "xhigh")

    assert (result.json["outcome"], result.titles) == ("complete", [concern()["title"]])
    assert {request.body.get("output_config", {}).get("effort") for request in model.requests} == efforts


def test_a_declined_request_goes_to_another_model_which_keeps_the_conversation(review, model):
    read = call("read", path="cart.py")
    model.script("correctness", read, stop("refusal", category="cyber"), read, raises(concern()))

    result = review()

    assert (result.json["outcome"], result.titles) == ("complete", [concern()["title"]])
    assert [r.body["model"] for r in model.of("correctness")] == [*["claude-sonnet-5-6"] * 2, *["claude-sonnet-5"] * 2]
    assert "claude-sonnet-5-6 declined a request (cyber), so claude-sonnet-5 answered it." in result.json["notices"]


def test_a_fallback_that_the_account_lacks_leaves_the_refusal_as_the_cause(review, model):
    model.script("correctness", stop("refusal", category="cyber"), error(404, "not_found_error", "no such model"))

    assert "refusal: cyber" in review().json["reasons"][0]


def test_doctor_finds_an_account_without_credit_by_one_token_with_the_real_tools(decisis, model, shop):
    model.default = lambda request: LASTING["Add credit"]

    result = decisis("doctor", "-C", shop.path)

    [request] = model.requests
    assert result.code == 2 and "Add credit" in result.out
    assert (request.body["max_tokens"], request.body["output_config"]) == (1, {"effort": "high"})
    assert {"read", "submit_concerns"} <= {tool["name"] for tool in request.body["tools"]}


def test_learning_from_history_stops_at_the_first_rejected_key(decisis, model, shop):
    for number in range(3):
        shop.commit({f"part{number}.py": "def share(n):\n    return 1 / n\n"}, f"Add part {number}")
        shop.commit(
            {f"part{number}.py": "def share(n):\n    return 1 / n if n else 0\n"}, f"Fix crash in part {number}"
        )

    result = decisis("learn", "-C", shop.path, "--history", 10, "--format", "json", ANTHROPIC_API_KEY="wrong-key-0000")

    assert (result.code, len(model.requests)) == (3, 1)
    assert ["Check ANTHROPIC_API_KEY" in reason for reason in result.json["reasons"]] == [True]
