"""The verifier sets the severity and the order, and judges the built-in checks too."""

import pytest

from tests.fakes.anthropic import error
from tests.shop import BUGGY_CART, CART, concern, on_main, raises, rules, ruling, skill

FAR = concern(quote='open("receipt.txt")', line=74, title="Never closed", body="FAR-BODY")
PROOF = [{"path": "report.py", "quote": "print(average([]))", "line": 3}]
RULE = "id: no-len\nlanguage: python\nrule: {pattern: count = len($X)}\nmessage: Do not count\n"


@pytest.fixture
def renamed(shop, hub):
    """A pull request that a built-in check objects to."""
    return hub.open_pull(8, shop.commit({"cart.py": CART.replace("def average", "def mean")}))


def test_the_verifier_raises_lowers_and_orders(review, model, shop):
    found = [concern(title="Lowered"), concern(title="Second", severity="important"), FAR | {"severity": "nit"}]
    model.script("correctness", raises(*found))
    model.script("verifier", rules(ruling(3, severity="Important"), ruling(2), ruling(1, severity="nit")))

    result = review("--fail-on", "blocker")

    assert (result.code, result.titles) == (0, ["Never closed", "Second"])
    assert [(c["title"], c["severity"]) for c in result.json["dropped"]] == [("Lowered", "nit")]


def test_a_refutation_without_proof_lowers_nothing(review, model, shop):
    model.script("correctness", raises(concern()))
    model.script("verifier", *[rules(ruling(1, "refuted", severity="nit"))] * 2)

    assert review().json["questions"][0]["severity"] == "blocker"


def test_a_nit_is_folded_into_the_summary_until_its_own_lines_are_fixed(action, model, pull, shop):
    model.script("correctness", raises(concern(severity="nit")))
    action(pull)
    pull.push(shop.commit({"late.py": "LATE = 1\n"}))
    action(pull)

    folded = pull.comments[0]["body"].partition("<summary>1 minor point</summary>")[2]
    assert "ZeroDivisionError" in folded and (pull.reviews, len(model.of("verifier"))) == ([], 1)

    pull.push(shop.commit({"cart.py": BUGGY_CART.replace("/ count", "/ (count or 1)")}))
    fix = {"path": "cart.py", "quote": "    return total(items) / (count or 1)", "line": 7}
    model.script("verifier", rules(ruling(1, "refuted", evidence=[fix])))
    action(pull)
    assert "minor point" not in pull.comments[0]["body"]


def test_a_second_look_does_not_lower_a_posted_blocker(action, model, reviewed, shop):
    reviewed.push(shop.commit({"late.py": "LATE = 1\n"}))
    model.script("verifier", rules(ruling(1, severity="nit")))

    assert action(reviewed, fail_on="blocker").code == 1


@pytest.mark.thorough
@pytest.mark.parametrize("verdict", [ruling(1, "refuted", evidence=PROOF), ruling(1, severity="nit")])
def test_a_milder_verdict_on_a_checks_report_holds_until_the_next_push(action, model, shop, renamed, verdict):
    model.script("verifier", rules(verdict))
    assert action(renamed, fail_on="important").code == 0 and "a static check" in model.of("verifier")[0].text
    assert (action(renamed, fail_on="important").code, renamed.reviews, len(model.of("verifier"))) == (0, [], 1)

    for name in ("a.txt", "b.txt"):
        renamed.push(shop.commit({name: "x\n"}))
        assert action(renamed, fail_on="important").code == 1

    assert (len(renamed.threads()), len(model.of("verifier"))) == (1, 2)


def test_a_checks_report_is_not_refuted_without_proof(action, model, renamed):
    model.script("verifier", *[rules(ruling(1, "refuted"))] * 2)

    assert action(renamed, fail_on="blocker").code == 1


def test_a_second_look_can_raise_a_nit(action, model, pull, shop):
    model.script("correctness", raises(concern(severity="nit")))
    action(pull)
    pull.push(shop.commit({"cart.py": BUGGY_CART.replace("/ count", "// count")}))
    model.script("verifier", rules(ruling(1, severity="blocker")))

    assert (action(pull, fail_on="blocker").code, len(pull.threads())) == (1, 1)


@pytest.mark.thorough
def test_a_checks_report_waits_for_a_verifier_that_failed_but_still_counts(action, model, renamed):
    model.script("verifier", error(401, "authentication_error", "no"))
    first = action(renamed, fail_on="blocker")
    assert (first.code, first.outputs["outcome"], renamed.reviews) == (1, "partial", [])

    assert action(renamed).outputs["outcome"] == "complete" and len(renamed.threads()) == 1


def test_a_reviewer_who_repeats_a_check_adds_no_comment(action, model, renamed):
    model.script("contract", raises(concern(quote="def mean(items):", line=5, title="Renamed")))
    model.script("verifier", rules(ruling(1), ruling(2, duplicate_of="c1")))

    assert [c["source"] for c in action(renamed).json["concerns"]] == ["check"]


def test_the_teams_own_rule_is_not_put_to_the_verifier(review, model, shop):
    on_main(shop, skill("counting") | {".claude/skills/counting/check.yml": RULE})

    assert (review().titles, model.of("verifier")) == (["Do not count"], [])


def test_reviewers_are_told_when_the_checks_found_nothing(review, model, shop):
    review()

    assert "Nothing. Do not count on" in model.of("contract")[0].text
