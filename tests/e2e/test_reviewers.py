"""The tool loops: what they are sent, what they may do, and where they stop."""

import threading
from datetime import UTC, datetime
from pathlib import Path

import pytest

from decisis.llm.tools import Toolbox
from decisis.models import LENSES
from tests.fakes.anthropic import billed, call, calls, say, slow
from tests.shop import concern, raises, rules, ruling

pytestmark = pytest.mark.usefixtures("shop")


def answers(model, role="correctness", turn=1):
    return [(result["content"], result["is_error"]) for result in model.of(role)[turn].results]


def test_a_confirmed_concern_is_reported_in_the_public_shape(review, model, shop):
    evidence = [{"path": "report.py", "quote": "print(average([]))", "line": 99}]
    model.script("correctness", raises(concern(line=40, evidence=evidence, skills=["lost-guarantees", "made-up"])))

    result = review()

    report, [found] = result.json, result.json["concerns"]
    assert (result.code, report["schema"], report["outcome"], report["mode"]) == (0, 1, "complete", "model")
    assert (report["base"], report["head"], report["reasons"]) == (shop.base, shop.head, [])
    assert report["files"] == [{"path": "cart.py", "status": "reviewed", "reason": None}]
    assert (found["path"], found["start_line"], found["end_line"], found["source"]) == ("cart.py", 7, 7, "model")
    assert (found["lenses"], found["skills"], found["suggestion"]) == (["correctness"], ["lost-guarantees"], None)
    assert found["evidence"] == [{"path": "report.py", "line": 3, "quote": "print(average([]))", "side": "head"}]


def test_no_concerns_means_no_verifier_call(review, model):
    result = review()

    assert sorted(request.role for request in model.requests) == sorted(LENSES)
    assert "no concerns in 1 file" in result.err


def test_the_reviewers_run_at_once_and_pay_for_the_prefix_once(review, model):
    together = threading.Barrier(3, timeout=20)
    for lens in LENSES:
        model.script(lens, call("read", path="cart.py"), lambda request: (together.wait(), raises(concern()))[1])
    model.prefill_s = 0.2

    usage = review().json["usage"]

    first, *others = (model.of(role)[0].usage for role in (*LENSES, "verifier"))
    assert first["cache_read_input_tokens"] == 0
    assert all(other["cache_read_input_tokens"] > 2000 for other in others)
    read, written, fresh, output = (
        sum(request.usage[key] for request in model.requests)
        for key in ("cache_read_input_tokens", "cache_creation_input_tokens", "input_tokens", "output_tokens")
    )
    assert (usage["requests"], usage["cache_read_tokens"], usage["cache_write_tokens"]) == (7, read, written)
    assert usage["cost_usd"] == pytest.approx((read * 0.1 + written * 2.5 + fresh * 2 + output * 10) / 1e6)


def test_model_and_effort_are_set_per_role(review, model):
    model.script("contract", raises(concern()))

    review(DECISIS_ROLES="{verifier: {model: claude-opus-5-6}, performance: {effort: Low}}")

    assert {r.role: (r.body["model"], r.body["output_config"]["effort"]) for r in model.requests} == {
        "correctness": ("claude-sonnet-5-6", "high"),
        "performance": ("claude-sonnet-5-6", "low"),
        "contract": ("claude-sonnet-5-6", "high"),
        "verifier": ("claude-opus-5-6", "high"),
    }


def test_reviewers_are_told_the_date_and_the_language(review, model):
    review(DECISIS_LANGUAGE="Japanese")

    system = model.requests[0].body["system"][0]["text"]
    assert f"Today is {datetime.now(UTC).date()}" in system
    assert "may be stale" in system
    assert "Japanese" in system


def test_every_tool_reads_the_pinned_commits(review, model, shop):
    shop.write({"cart.py": "UNCOMMITTED"})
    model.script(
        "correctness",
        calls(
            ("read", {"path": "cart.py", "start_line": 6, "end_line": 6}),
            ("read", {"path": "./cart.py", "start_line": 6, "end_line": 6, "side": "base"}),
            ("grep", {"pattern": r"AVERAGE\(\[", "ignore_case": True, "glob": "*.py"}),
            ("grep", {"pattern": "^(from|print)", "context": 2}),
            ("glob", {"pattern": "r*.py"}),
            ("history", {"path": "cart.py", "start_line": 5, "end_line": 7}),
            ("load_skill", {"name": "stale-state"}),
        ),
    )

    report = review("--head", "topic").json

    head, base, found, around, listed, history, skill = (text for text, _ in answers(model))
    assert head.endswith("6\t    count = len(items)")
    assert base.endswith("6\t    if not items:")
    assert (found, listed) == ("report.py:3:print(average([]))", "report.py")
    assert around == "report.py\n>1\tfrom cart import average\n2\t\n>3\tprint(average([]))"
    assert "Simplify average" in history and "-    if not items:" in history
    assert len(skill) > 500 and "stale-state" in report["skills"]


def test_reviewers_get_the_callers_at_once_and_can_ask_for_references(review, model):
    model.script("correctness", call("find_references", name="average"))

    review()

    [(found, is_error)] = answers(model)
    assert "report.py:3" in model.requests[0].text.partition('kind="uses of what changed')[2]
    assert not is_error and found.index("cart.py:5") < found.index("report.py:3")


def test_the_calls_of_one_turn_run_in_parallel(review, model, monkeypatch):
    together = threading.Barrier(2, timeout=20)
    monkeypatch.setattr(Toolbox, "_glob", lambda self, call: f"met {together.wait()}")
    model.script("correctness", calls(("glob", {"pattern": "a"}), ("glob", {"pattern": "b"})))

    review()

    assert sorted(answers(model)) == [("met 0", False), ("met 1", False)]


def test_tool_errors_go_back_to_the_model(review, model):
    wrong = {
        "Files of that name: cart.py": ("read", {"path": "src/cart.py"}),
        "Wrong arguments": ("read", {"file": "cart.py"}),
        "parenthesis": ("grep", {"pattern": "(unclosed"}),
        "null byte": ("grep", {"pattern": "a\0"}),
        "no path matches": ("grep", {"pattern": "total", "glob": "*.js"}),
        "not closed": ("glob", {"pattern": "*.{py,js"}),
        "Nothing in that range": ("history", {"path": "cart.py", "start_line": 900, "end_line": 901}),
        "no skill named": ("load_skill", {"name": "nothing"}),
        "may not use bash": ("bash", {"command": "true"}),
        "may not use submit_verdicts": ("submit_verdicts", {"verdicts": []}),
    }
    model.script("correctness", calls(*wrong.values()), raises(concern()))

    result = review()

    for expected, (text, is_error) in zip(wrong, answers(model), strict=True):
        assert is_error and expected in text
    assert (result.json["outcome"], len(result.titles)) == ("complete", 1)


def test_the_verifier_may_not_raise_concerns_and_sees_no_reviewers_history(review, model):
    model.script("correctness", call("grep", pattern="^SETTING_42"), raises(concern()))
    model.script("verifier", raises(concern(title="Smuggled")), rules(ruling(1)))

    result = review()

    assert result.titles == [concern()["title"]]
    assert answers(model, "verifier")[0][1] is True
    assert "SETTING_42" not in model.of("verifier")[0].text


def test_tools_cannot_leave_the_repository_or_see_ignored_files(review, model, shop, tmp_path):
    outside = tmp_path / "outside.txt"
    outside.write_text("MARKER-5")
    shop.commit({"link": Path("../outside.txt"), "private/notes.txt": "MARKER-5"})
    paths = ["../outside.txt", str(outside), "link", "private/notes.txt", f"--output={tmp_path}/made", ".git/config"]
    model.script(
        "correctness",
        calls(
            *(("read", {"path": path}) for path in paths),
            *(("history", {"path": path, "start_line": 1, "end_line": 1}) for path in paths),
            ("grep", {"pattern": "MARKER"}),
            ("grep", {"pattern": f"--open-files-in-pager=touch {tmp_path}/made"}),
            ("glob", {"pattern": "**"}),
        ),
    )

    review(DECISIS_IGNORE="private/")

    assert answers(model)[2] == ("link is a symbolic link to: ../outside.txt", False)
    assert answers(model)[-1] == ("cart.py\nlink\nreport.py", False)
    assert not any("MARKER-5" in request.text for request in model.requests)
    assert not (tmp_path / "made").exists()


def test_a_long_file_comes_in_pages_and_one_turn_has_a_limit(review, model, shop):
    shop.git("checkout", "-q", "main")
    shop.commit({"big.txt": "".join(f"row {n} {'x' * 80}\n" for n in range(5000))})
    shop.git("checkout", "-q", "topic")
    shop.git("rebase", "-q", "main")
    model.script(
        "correctness", calls(*[("read", {"path": "big.txt", "start_line": 1})] * 8, ("grep", {"pattern": "row"}))
    )

    review()

    results = answers(model)
    assert "Continue with start_line" in results[0][0]
    assert sum(len(text) for text, _ in results) < 121_000
    assert results[-2] == ("Too much for one turn. Ask for it again.", True)


def keeps_reading(request):
    return raises(concern()) if "A limit is near" in request.text else call("read", path="cart.py")


def test_the_last_turn_is_kept_for_submitting(review, model):
    model.script("correctness", *[keeps_reading] * 10)

    result = review(DECISIS_MAX_TURNS=3)

    assert (result.code, result.json["outcome"], len(model.of("correctness"))) == (3, "partial", 3)
    assert result.titles == [concern()["title"]]
    assert "max_turns" in result.json["reasons"][0]


def test_a_reviewer_that_will_not_conclude_is_stopped(review, model):
    model.script("correctness", *[call("read", path="cart.py")] * 50)

    result = review(DECISIS_MAX_TURNS=2)

    assert (result.json["outcome"], len(model.of("correctness"))) == ("partial", 4)


@pytest.mark.thorough
@pytest.mark.parametrize("budget", [0.05, 0.3, 2])
def test_the_budget_holds_when_every_reply_runs_to_its_limit(review, model, budget):
    model.default = billed(128_000, keeps_reading)

    report = review("--budget-usd", budget).json

    assert report["usage"]["cost_usd"] <= budget
    assert (report["outcome"], report["over_budget"]) == ("partial", True)
    assert "budget_usd" in report["reasons"][0]


@pytest.mark.thorough
def test_a_stalled_reviewer_meets_the_time_limit_and_the_others_count(review, model):
    model.script("correctness", raises(concern()))
    model.script("performance", slow(60, raises()))

    result = review("--timeout-s", "4", DECISIS_VERIFY="false")

    assert (result.code, result.json["outcome"], len(result.titles)) == (3, "partial", 1)
    assert "performance reviewer did not finish" in result.err and "timeout_s" in result.err


@pytest.mark.thorough
def test_a_full_context_ends_the_reading_not_the_review(review, model):
    model.context_window = 12_000
    model.script("correctness", *[keeps_reading] * 60)

    result = review(DECISIS_MAX_TURNS=60)

    assert (result.json["outcome"], len(result.titles)) == ("partial", 1)
    assert "context was full" in result.json["reasons"][0]


@pytest.mark.thorough
@pytest.mark.parametrize("silence", ["", "Looks fine to me."])
def test_a_reviewer_that_stops_without_submitting_is_asked_to(review, model, silence):
    model.script("correctness", say(silence), raises(concern()))

    assert review().titles == [concern()["title"]]


def test_a_gateway_can_do_without_strict_tools(review, model):
    review()
    review(DECISIS_STRICT_TOOLS="false")

    assert [sum("strict" in tool for tool in model.requests[n].body["tools"]) for n in (0, -1)] == [2, 0]
