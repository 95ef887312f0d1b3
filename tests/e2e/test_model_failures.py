"""A model's failure gives the right outcome, a cause and a remedy, and never reads as clean."""

import json
import signal
import subprocess
import sys
import threading

import pytest

from tests.fakes.anthropic import broken, call, error, say, slow, stop
from tests.shop import concern, raises

pytestmark = pytest.mark.usefixtures("shop")
AT_ONCE = {"retry-after": "0"}
OVERLOADED = error(529, "overloaded_error", "Overloaded", headers=AT_ONCE)
LASTING = {
    "Check ANTHROPIC_API_KEY": error(401, "authentication_error", "invalid key"),
    "Add credit": error(400, "invalid_request_error", "Your credit balance is too low"),
    "raise the limit": error(429, "rate_limit_error", "cap", code="enforced_spend_limit_reached"),
    "spend limit": error(402, "billing_error", "unpaid"),
    "Check `model`": error(404, "not_found_error", "no such model"),
    "Split the change": error(413, "request_too_large", "too large"),
    "refusal: cyber": stop("refusal", category="cyber"),
}


@pytest.mark.parametrize("remedy", LASTING)
def test_a1_a_lasting_failure_is_not_retried_and_is_explained_once(review, model, remedy):
    model.default = lambda request: LASTING[remedy]

    result = review()

    [reason] = result.json["reasons"]
    assert (result.code, result.json["outcome"], len(model.requests)) == (3, "failed", 3)
    assert remedy in reason and result.err.count(remedy) == 1
    assert result.json["files"][0]["status"] == "unreviewed"
    assert "no concerns" not in result.said.lower()


@pytest.mark.parametrize(
    "steps",
    [
        [LASTING["Check ANTHROPIC_API_KEY"]],
        [OVERLOADED] * 6,
        [error(429, "rate_limit_error", "slow down", headers={"retry-after": "86400"})],
        [stop("max_tokens", raises(concern(title="Cut off")))] * 2,
        [stop("schema_enforcement_failed", raises())] * 2,
        [stop("brand_new_reason", raises())] * 2,
        [say("All good!")] * 3,
        [call("submit_concerns", concerns="none")] * 3,
        [raises({"title": "No path"})] * 3,
    ],
)
def test_a1_a4_one_failed_reviewer_is_named_and_the_others_are_kept(review, model, steps):
    model.script("correctness", *steps)
    model.script("contract", raises(concern()))

    result = review()

    assert (result.code, result.json["outcome"], result.titles) == (3, "partial", [concern()["title"]])
    assert result.json["reasons"][0].startswith("The correctness reviewer did not finish.")
    assert len(model.of("correctness")) == len(steps)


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


def test_a4_a_cut_off_answer_is_asked_for_again_with_more_room(review, model):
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
