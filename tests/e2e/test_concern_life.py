"""When two concerns are one, and what it takes to close one."""

import json

import pytest

from tests.fakes.anthropic import error
from tests.shop import BUGGY_CART, CART, FILLER, concern, on_main, raises, rules, ruling, skill
from tests.team import data

TITLE = concern()["title"]
FLOAT = concern(title="A float reaches `range`", body="`range(average(items))` raises TypeError.")
CALLER = {"batches.py": "from cart import average\n\nrange(average([]))\n"}
MENDED = BUGGY_CART.replace("/ count", "/ (count or 1)")
PROOF = [{"path": "cart.py", "quote": "return total(items) / (count or 1)", "line": 7}]
STATIC = {"model": "none", "fail_on": "blocker"}


def rule(pattern, message="Guard this"):
    text = f"id: guard\nlanguage: python\nmessage: {message}\nseverity: error\nrule: {{pattern: '{pattern}'}}\n"
    return skill("guards") | {".claude/skills/guards/check.yml": text}


def open_threads(pull):
    return [thread for thread in pull.threads() if "**Closed.**" not in thread["body"]]


def dismiss(pull, thread):
    pull.hub.people["bob"], pull.resolved[thread["id"]] = "write", "bob"


@pytest.fixture
def reviewed(action, model, pull):
    model.script("correctness", raises(concern()))
    action(pull)
    model.requests.clear()
    return pull


@pytest.mark.parametrize("second", [FLOAT, FLOAT | {"title": TITLE}], ids=["other title", "same title"])
def test_a_second_defect_on_an_unchanged_line_gets_its_own_thread(action, model, reviewed, shop, second):
    reviewed.push(shop.commit(CALLER))
    model.script("correctness", raises(second))

    found = action(reviewed).json["concerns"]

    assert sorted(c["body"] for c in found) == sorted([concern()["body"], FLOAT["body"]])
    assert len({c["id"] for c in found}) == len(open_threads(reviewed)) == 2


def test_a_dismissal_does_not_hide_a_second_defect_on_its_line(action, model, reviewed, shop):
    dismiss(reviewed, reviewed.threads()[0])
    reviewed.push(shop.commit(CALLER))
    model.script("correctness", raises(FLOAT))

    result = action(reviewed, fail_on="blocker")

    [verifier] = model.of("verifier")
    [known] = json.loads(data(verifier, "known concerns, only to compare with"))
    assert (known["title"], known["state"]) == (TITLE, "dismissed")
    assert (result.code, result.titles, len(reviewed.threads())) == (1, [FLOAT["title"]], 2)


def test_a_thread_that_is_no_longer_resolved_counts_again(action, reviewed):
    dismiss(reviewed, reviewed.threads()[0])
    assert action(reviewed, fail_on="blocker").code == 0
    reviewed.resolved.clear()

    result = action(reviewed, fail_on="blocker")

    assert (result.code, result.json["concerns"][0]["state"], len(reviewed.threads())) == (1, "reopened", 1)


@pytest.mark.parametrize("was_resolved", [False, True])
def test_a_fix_that_is_taken_back_reopens_the_concern(action, model, reviewed, shop, was_resolved):
    reviewed.push(shop.commit({"cart.py": MENDED}))
    if was_resolved:
        dismiss(reviewed, reviewed.threads()[0])
    model.script("verifier", rules(ruling(1, "refuted", evidence=PROOF)))
    [fixed] = action(reviewed).json["dropped"]
    reviewed.push(shop.commit({"cart.py": BUGGY_CART}))
    model.script("correctness", raises(concern(title="Crash")))
    model.script("verifier", rules(ruling(1, duplicate_of="e1")))

    [back] = action(reviewed).json["concerns"]

    assert (fixed["verdict"], fixed["state"]) == ("fixed", "fixed")
    assert (back["id"], back["state"], len(open_threads(reviewed))) == (fixed["id"], "reopened", 1)
    assert action(reviewed).titles == [TITLE] and len(reviewed.threads()) == 2


def test_a_rule_that_matches_a_blockers_function_neither_replaces_nor_closes_it(action, reviewed, shop):
    on_main(
        shop, rule("def average($A): $$$BODY", "Annotate this function") | {"cart.py": CART.replace("average", "x")}
    )
    shop.git("merge", "-q", "-s", "ours", "main")
    reviewed.push(shop.git("rev-parse", "HEAD"))
    assert {TITLE, "Annotate this function"} <= set(action(reviewed).titles)
    reviewed.push(shop.commit({"cart.py": BUGGY_CART.replace("def average(items)", "def average(items, *, _=0)")}))

    result = action(reviewed, fail_on="blocker")

    assert result.code == 1 and TITLE in result.titles and "Annotate this function" not in result.titles
    assert "Closed" not in reviewed.threads()[0]["body"]


def test_a_fix_in_another_file_closes_a_concern_outside_the_diff(action, model, pull, shop):
    model.script("correctness", raises(concern(path="report.py", quote="print(average([]))", line=3)))
    action(pull)
    pull.push(shop.commit({"cart.py": MENDED}))
    model.script("verifier", rules(ruling(1, "refuted", evidence=PROOF)))

    result = action(pull, fail_on="blocker")

    assert result.code == 0 and f"Fixed: {TITLE}" in pull.comments[0]["body"]


def test_a_verdict_that_failed_is_asked_for_again_without_the_reviewers(action, model, reviewed, shop):
    reviewed.push(shop.commit({"uv.lock": "cart = 2\n"}))
    model.script("verifier", error(403, "permission_error", "no"))
    assert (action(reviewed).outputs["outcome"], len(open_threads(reviewed))) == ("partial", 1)
    model.script(
        "verifier", rules(ruling(1, "refuted", evidence=[{"path": "uv.lock", "quote": "cart = 2", "line": 1}]))
    )

    result = action(reviewed)

    assert (result.outputs["outcome"], result.titles, open_threads(reviewed)) == ("complete", [], [])
    assert {request.role for request in model.requests} == {"verifier"}


@pytest.mark.parametrize("verdict", ["refuted", "unfounded", "pre-existing", "unsure"])
def test_without_a_quote_no_verdict_closes_a_confirmed_concern(action, model, reviewed, shop, verdict):
    reviewed.push(shop.commit({"cart.py": MENDED}))
    model.script("verifier", *[rules(ruling(1, verdict))] * 2)

    assert action(reviewed, fail_on="blocker").code == 1 and open_threads(reviewed)


def test_a_verifier_that_breaks_off_closes_nothing(action, model, reviewed, shop):
    reviewed.push(shop.commit({"cart.py": MENDED}))
    model.script("correctness", raises(FLOAT | {"quote": "count = len(items)"}))
    model.script("verifier", rules(ruling(2, "refuted", evidence=PROOF)), error(403, "permission_error", "no"))

    assert TITLE in action(reviewed).titles and open_threads(reviewed)


def test_what_a_push_took_back_is_read_again_until_a_run_finishes(action, model, pull, shop):
    pull.push(shop.commit({"guard.py": "GUARD = 1\n"}))
    action(pull)
    pull.push(shop.commit({"guard.py": None}))
    model.script("contract", error(403, "permission_error", "no"))
    assert action(pull).outputs["outcome"] == "partial"
    model.requests.clear()

    assert action(pull).outputs["outcome"] == "complete" and "GUARD = 1" in model.of("contract")[0].text


def test_an_unlocated_concern_is_shown_in_full_and_outlasts_pushes(action, model, pull, shop):
    model.script("correctness", *[raises(concern(quote="total / count()"))] * 2)
    action(pull)
    pull.push(shop.commit({"cart.py": f"{BUGGY_CART}RATE = 1\n"}))

    result = action(pull, fail_on="blocker")

    text = pull.comments[0]["body"]
    assert (result.code, pull.threads()) == (1, [])
    assert "[`cart.py`]" in text and "raises ZeroDivisionError" in text and "exact lines are not known" in text


@pytest.mark.parametrize(
    ("code", "limit"),
    [("print(missing)\n", "python.ruff._SECONDS"), ("eval(SETTING_1)\n", "rules.engine.TOTAL_SECONDS")],
    ids=["ruff", "rule"],
)
def test_a_check_that_ran_out_of_time_closes_nothing(action, hub, shop, monkeypatch, code, limit):
    on_main(shop, rule("eval($A)"))
    pull = hub.open_pull(8, shop.commit({"jobs.py": FILLER + code}))
    [title] = action(pull, **STATIC).titles
    pull.push(shop.commit({"notes.txt": "x\n"}))
    monkeypatch.setattr(f"decisis.checks.{limit}", 0)

    result = action(pull, **STATIC)

    assert (result.code, result.titles, len(open_threads(pull))) == (1, [title], 1)


@pytest.mark.parametrize(("text", "code"), [(None, 0), ("---\nmetadata: {decisis-lens: x\n---\nFlag it.\n", 1)])
def test_a_rule_that_is_removed_withdraws_its_concern_but_a_broken_one_does_not(action, hub, shop, text, code):
    on_main(shop, rule("eval($A)"))
    pull = hub.open_pull(8, shop.commit({"jobs.py": "eval(input())\n"}))
    action(pull, **STATIC)
    on_main(shop, dict.fromkeys(rule("")) if text is None else {".claude/skills/guards/SKILL.md": text})
    pull.push(shop.commit({"notes.txt": "x\n"}))

    assert action(pull, **STATIC).code == code
    assert ("no longer applies" in hub.posted_text()) == (not code) and "Fixed" not in hub.posted_text()


def test_a_dismissed_name_does_not_cover_for_another_in_the_same_report(action, hub, shop):
    pull = hub.open_pull(8, shop.commit({"jobs.py": "print(injected)\n"}))
    action(pull, **STATIC)
    dismiss(pull, pull.threads()[0])
    pull.push(shop.commit({"jobs.py": "\nprint(injected)\n"}))
    assert action(pull, **STATIC).code == 0
    pull.push(shop.commit({"jobs.py": "\nprint(injected, mistyped)\n"}))

    assert action(pull, **STATIC).code == action(pull, **STATIC).code == 1
    assert len(pull.threads()) == 2 and "mistyped" in pull.threads()[1]["body"]


def test_a_report_of_two_names_is_fixed_only_when_both_are(action, hub, shop):
    pull = hub.open_pull(8, shop.commit({"jobs.py": "print(first, second)\n"}))
    action(pull, **STATIC)
    pull.push(shop.commit({"jobs.py": "print(second)\n"}))
    assert action(pull, **STATIC).titles == ["`second` is used but not defined"] and "Fixed" not in hub.posted_text()
    pull.push(shop.commit({"jobs.py": "print()\n"}))

    assert (action(pull, **STATIC).code, len(pull.threads()), open_threads(pull)) == (0, 1, [])


def test_each_match_of_a_rule_is_followed_by_itself(action, hub, shop):
    on_main(shop, rule("eval($A)"))
    pull = hub.open_pull(8, shop.commit({"jobs.py": f"eval(input())\n{FILLER}eval(input())\n{FILLER}eval('1')\n"}))
    action(pull, **STATIC)
    pull.push(shop.commit({"jobs.py": f"{FILLER}eval(input())\n{FILLER}eval('2')\n"}))

    assert len(action(pull, **STATIC).titles) == 2
    assert ["Fixed" in thread["body"] for thread in pull.threads()] == [True, False, False]


def test_a_match_that_new_ones_push_past_the_rules_limit_is_not_fixed(action, hub, shop):
    on_main(shop, rule("eval($A)"))
    pull = hub.open_pull(8, shop.commit({"z.py": "eval('old')\n"}))
    action(pull, **STATIC)
    pull.push(shop.commit({"a.py": "".join(f"eval('{n}')\n" for n in range(6))}))

    assert len(action(pull, **STATIC).titles) == 6 and "Fixed" not in hub.posted_text()
