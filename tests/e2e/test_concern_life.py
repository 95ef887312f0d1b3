"""When two concerns are one, and what it takes to close one."""

import json
import random

import pytest

from tests.fakes.anthropic import error
from tests.shop import BUGGY_CART, CART, FILLER, concern, on_main, raises, rules, ruling, skill
from tests.team import data

pytestmark = pytest.mark.thorough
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
    monkeypatch.setattr(f"decisis.analysis.{limit}", 0)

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

    assert "z.py" in [c["path"] for c in action(pull, **STATIC).json["concerns"]] and "Fixed" not in hub.posted_text()


@pytest.mark.parametrize("how", ["fixed", "dismissed"])
def test_a_rules_further_matches_move_up_when_the_first_are_dealt_with(action, hub, shop, how):
    on_main(shop, rule("eval($A)"))
    files = {name: "".join(f"eval('{name}{n}')\n" for n in range(count)) for name, count in (("a.py", 5), ("b.py", 2))}
    pull = hub.open_pull(8, shop.commit(files))
    found = action(pull, **STATIC).json["concerns"]
    assert len(found) == len(action(pull, **STATIC).titles) == len(pull.threads()) == 5
    assert "2 more of these" in found[-1]["body"] and [item["path"] for item in found[-1]["evidence"]] == ["b.py"] * 2
    for thread in pull.threads() if how == "dismissed" else ():
        dismiss(pull, thread)
    pull.push(shop.commit({"a.py": "\n"} if how == "fixed" else {}))

    result = action(pull, **STATIC)

    assert (result.code, [c["path"] for c in result.json["concerns"]]) == (1, ["b.py"] * 2)
    assert [thread["path"] for thread in pull.threads()[5:]] == ["b.py"] * 2


def test_a_name_that_joins_a_report_gets_its_comment_on_its_own_line(action, hub, shop):
    pull = hub.open_pull(8, shop.commit({"jobs.py": f"print(first)\n{FILLER}"}))
    action(pull, **STATIC)
    pull.push(shop.commit({"jobs.py": f"print(first)\n{FILLER}print(second)\n"}))

    action(pull, **STATIC)

    assert [thread["line"] for thread in open_threads(pull)] == [1, 62]


def test_a_checks_concern_follows_a_rename_however_often_it_was_reported(action, model, hub, shop):
    pull = hub.open_pull(8, shop.commit({"jobs.py": f"print(missing)\n{FILLER}"}))
    for files in ({"notes.txt": "x\n"}, {"jobs.py": None, "tasks.py": f"print(missing)\n{FILLER}"}):
        action(pull)
        pull.push(shop.commit(files))

    [found] = action(pull).json["concerns"]

    assert (found["path"], len(pull.threads()), "Fixed" in hub.posted_text()) == ("tasks.py", 1, False)


def test_a_checks_concern_closes_in_a_file_that_is_too_long_for_a_model(action, hub, shop):
    table = f"TABLE = {list(range(30_000))}\n"
    pull = hub.open_pull(8, shop.commit({"jobs.py": f"{table}print(missing)\n"}))
    assert action(pull, **STATIC).code == 1
    pull.push(shop.commit({"jobs.py": table}))

    assert action(pull, **STATIC).code == 0


def test_a_concern_follows_its_code_out_of_a_deleted_file(action, model, pull, shop):
    pull.push(shop.commit({"rates.py": "RATE = 1 / 0\n"}))
    model.script("correctness", raises(concern(path="rates.py", quote="RATE = 1 / 0", line=1)))
    action(pull)
    pull.push(shop.commit({"rates.py": None, "cart.py": f"{BUGGY_CART}RATE = 1 / 0\n"}))

    [found] = action(pull).json["concerns"]

    assert (found["path"], found["start_line"], len(open_threads(pull))) == ("cart.py", 74, 1)


def test_code_that_the_change_removed_proves_no_fix(action, model, reviewed, shop):
    reviewed.push(shop.commit({"notes.txt": "x\n"}))
    guard = [{"path": "cart.py", "quote": "if not items:", "line": 6}]
    model.script("verifier", *[rules(ruling(1, "refuted", evidence=guard))] * 2)

    assert action(reviewed).titles == [TITLE]


def test_a_fix_that_a_rebase_brings_to_the_evidence_is_judged(action, model, pull, shop):
    caller = {"path": "report.py", "quote": "from cart import average", "line": 1}
    model.script("correctness", raises(concern(evidence=[caller])))
    action(pull)
    on_main(shop, {"report.py": "from cart import average\n"})
    shop.git("rebase", "-q", "main")
    pull.push(shop.git("rev-parse", "HEAD"))
    model.script("verifier", rules(ruling(1, "refuted", evidence=[caller])))

    assert action(pull).titles == [] and "Fixed as of" in pull.threads()[0]["body"]


def test_a_concern_in_a_file_that_the_base_now_ignores_is_withdrawn(action, reviewed, shop):
    on_main(shop, {".decisis/config.yml": "ignore: [cart.py]\n"})

    assert action(reviewed).titles == [] and "its file is now left out" in reviewed.threads()[0]["body"]


def test_without_a_verifier_a_fix_counts_once_all_reviewers_have_read_it(action, model, pull, shop):
    model.script("correctness", raises(concern()))
    action(pull, verify="false")
    pull.push(shop.commit({"cart.py": MENDED}))
    model.script("contract", error(403, "permission_error", "no"))

    assert [action(pull, verify="false").titles for _ in range(2)] == [[TITLE], []]


def test_without_a_verifier_an_edit_elsewhere_does_not_fix_a_concern_without_lines(action, model, pull, shop):
    model.script("correctness", *[raises(concern(quote="total / count()"))] * 2)
    action(pull, verify="false")
    pull.push(shop.commit({"cart.py": f"{BUGGY_CART}RATE = 1\n"}))

    assert action(pull, verify="false").titles == [TITLE]


@pytest.mark.thorough
def test_seventy_concerns_with_long_quotes_all_outlast_a_push(action, model, hub, shop):
    blocks = [random.Random(n).randbytes(500).hex("\n", 50) for n in range(70)]
    pull = hub.open_pull(8, shop.commit({"keys.txt": "\n".join(blocks)}))
    model.script("correctness", raises(*(concern(path="keys.txt", quote=block) for block in blocks)))
    action(pull, budget_usd="50")
    pull.push(shop.commit({"notes.txt": "x\n"}))

    assert len(action(pull, budget_usd="50").titles) == 70


def test_the_later_of_two_parts_verifiers_is_shown_what_the_other_part_raised(review, model, shop, monkeypatch):
    def answer(request):
        if request.role == "correctness":
            return raises(concern(title="Crash" if "=== cart.py" in request.text else TITLE))
        if request.role == "verifier":
            return rules(ruling(1, duplicate_of="e1" if '"id": "e1"' in request.text else None))
        return raises()

    monkeypatch.setattr("decisis.review.schedule.CHUNK_TOKENS", 2_000)
    shop.commit({"more/settings.txt": FILLER * 8})
    model.default = answer

    assert len(review().titles) == 1 < len(model.of("verifier"))


def test_a_rewording_that_is_verified_only_after_the_dismissal_is_not_posted(action, model, reviewed, shop):
    reviewed.push(shop.commit(CALLER))
    model.script("correctness", raises(concern(title="Crash")))
    model.script("verifier", error(403, "permission_error", "no"))
    action(reviewed)
    dismiss(reviewed, reviewed.threads()[0])
    model.script("verifier", rules(ruling(1), ruling(2, duplicate_of="c1")))

    assert (action(reviewed).titles, len(reviewed.threads())) == ([], 1)


def test_taking_back_a_fix_that_only_a_partial_run_saw_is_read(action, model, reviewed, shop):
    reviewed.push(shop.commit({"cart.py": CART + "RATE = 1\n"}))
    model.script("contract", error(403, "permission_error", "no"))
    guard = [{"path": "cart.py", "quote": "if not items:", "line": 6}]
    model.script("verifier", rules(ruling(1, "refuted", evidence=guard)))
    assert action(reviewed).titles == []
    reviewed.push(shop.commit({"cart.py": BUGGY_CART}))
    model.script("correctness", raises(concern()))

    assert action(reviewed).titles == [TITLE]


def test_a_name_that_comes_back_while_its_comment_is_open_gets_no_second_one(action, hub, shop):
    pull = hub.open_pull(8, shop.commit({"jobs.py": "print(first, second)\n"}))
    for names in ("second", "first, second"):
        action(pull, **STATIC)
        pull.push(shop.commit({"jobs.py": f"print({names})\n"}))

    assert (action(pull, **STATIC).titles, len(pull.threads())) == (
        ["`first` and `second` are used but not defined"],
        1,
    )
