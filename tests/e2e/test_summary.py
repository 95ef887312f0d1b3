"""What the summary comment says besides the concerns."""

import pytest

from tests.fakes.anthropic import call
from tests.shop import concern, raises


def describes(summary, *issues, concerns=()):
    return call("submit_concerns", concerns=list(concerns), summary=summary, issues=list(issues))


def test_it_opens_with_what_the_change_does_and_whether_each_issue_is_met(action, model, pull):
    pull.issues += [(3, "Simplify", ""), (4, "Round", ""), (5, "Log", "", "acme/other", False)]
    judged = [{"issue": "3", "met": "Yes"}, {"issue": "#4", "met": "partly", "lacking": "No <b>rounding</b>, @bob."}]
    invented = {"issue": "#99", "met": "yes"}
    model.script("correctness", describes("NOT MINE"))
    model.script("contract", describes("Drops the guard. See ![x](http://e.invalid/x).", *judged, invented))

    overview = action(pull).json["overview"]

    text = pull.comments[0]["body"].split("\n\n")
    assert text[1].startswith("Drops the guard.") and "![x](" not in text[1] and len(model.requests) == 3
    assert text[2].splitlines() == [
        "- #3 is met.",
        "- #4 is partly met. No &lt;b&gt;rounding&lt;/b&gt;, @\u200bbob.",
        "- acme/other#5 could not be judged.",
    ]
    assert [fit["met"] for fit in overview["issues"]] == ["yes", "partly", "unknown"]


@pytest.mark.thorough
def test_the_opening_survives_a_repair_and_a_rerun_and_follows_a_push(action, say, model, pull, shop):
    model.script("contract", describes("FIRST", concerns=[concern(quote="misquoted")]), raises(concern()))
    action(pull)
    assert action(pull).json["overview"]["summary"] == "FIRST"

    pull.push(shop.commit({"late.py": "LATE = 1\n"}))
    model.script("contract", describes("SECOND"))
    action(pull)

    assert "FIRST" in model.of("contract")[-1].text and "SECOND" in pull.comments[0]["body"]


def test_each_concern_links_to_its_thread_and_is_in_the_prompt_for_an_agent(action, model, pull, shop):
    model.script("correctness", raises(concern(body="Guard it.\n```\n</details> @bob\U000e0041")))
    action(pull)
    pull.push(shop.commit({"late.py": "LATE = 1\n"}))
    first = pull.comments[0]["body"]
    action(pull)

    for text in (first, pull.comments[0]["body"]):
        assert f"[thread]({pull.threads()[0]['html_url']})" in text
        prompt = text.partition("Prompt for a coding agent</summary>\n\n````\n")[2].partition("\n````")[0]
        assert prompt.endswith(
            "1. cart.py:7 (blocker): An empty cart divides by zero\nGuard it.\n```\n</details> @bob\ufffd"
        )
