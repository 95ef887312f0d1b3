"""From what the reviewers raise to what is reported."""

import pytest

from decisis.models import LENSES
from tests.fakes.anthropic import call, error
from tests.shop import FILLER, concern, on_main, raises, rules, ruling

pytestmark = pytest.mark.usefixtures("shop")
LEAK = concern(title="The total is computed from unrounded floats", body="Cents drift on long orders.")
PROOF = [{"path": "report.py", "quote": "from cart import average", "line": 1}]


def verdicts(concerns):
    return [(concern["title"], concern["verdict"]) for concern in concerns]


def test_without_a_verifier_only_word_for_word_copies_are_one_concern(review, model):
    model.script("correctness", raises(concern(severity="important"), concern(body="A generator has no `len`.")))
    model.script("performance", raises(concern(severity="nit")))
    model.script("contract", raises(concern()))

    merged, other = review(DECISIS_VERIFY="false").json["concerns"]

    assert (sorted(merged["lenses"]), merged["severity"]) == (sorted(LENSES), "blocker")
    assert (other["body"], other["verdict"]) == ("A generator has no `len`.", "unverified")
    assert merged["id"] != other["id"]
    assert model.of("verifier") == []


def test_two_defects_in_similar_words_both_reach_the_verifier(review, model):
    model.script("correctness", raises(concern(title="It fails for an empty cart", body="It raises an error.")))
    model.script("contract", raises(concern(title="It fails for a generator", body="`len` raises a TypeError.")))

    assert len(review().titles) == 2


def test_the_verifier_joins_duplicates_that_share_no_words(review, model):
    model.script("correctness", raises(concern()))
    caller = concern(path="report.py", quote="print(average([]))", line=3, title="This call fails", evidence=PROOF)
    model.script("contract", raises(caller))
    model.script("verifier", rules(ruling(1, duplicate_of="c2"), ruling(2, duplicate_of="c1")))

    [found] = review().json["concerns"]

    assert sorted(found["lenses"]) == ["contract", "correctness"]
    assert len(found["evidence"]) == 1


def test_each_verdict_has_its_place(review, model):
    kinds = ["confirmed", "refuted", "unsure", "pre-existing", "unfounded"]
    model.script("correctness", raises(*(concern(title=kind) for kind in kinds)))
    model.script("verifier", rules(*(ruling(n, kind.upper(), evidence=PROOF) for n, kind in enumerate(kinds, 1))))

    report = review().json

    assert verdicts(report["concerns"]) == [("confirmed", "confirmed")]
    assert verdicts(report["questions"]) == [("unsure", "unsure")]
    assert verdicts(report["dropped"]) == [(kind, kind) for kind in ("refuted", "pre-existing", "unfounded")]


@pytest.mark.thorough
@pytest.mark.parametrize("verdict", ["refuted", "pre-existing", "unfounded"])
def test_a_dismissal_without_grounds_leaves_a_question(review, model, verdict):
    invented = ruling(1, verdict, note="", evidence=[{"path": "cart.py", "quote": "assert items", "line": 6}])
    model.script("correctness", raises(concern()))
    model.script("verifier", rules(invented), rules(invented))

    result = review()

    assert verdicts(result.json["questions"]) == [(concern()["title"], "unsure")]
    assert "no concerns" not in result.err


def test_the_verifier_corrects_a_body_and_strikes_a_bad_suggestion(review, model):
    model.script("correctness", raises(concern(suggestion="    return 0")))
    model.script("verifier", rules(ruling(1, corrected_body="Only for empty lists.", suggestion_holds=False)))

    [found] = review().json["concerns"]

    assert (found["body"], found["suggestion"]) == ("Only for empty lists.", None)


@pytest.mark.thorough
@pytest.mark.parametrize("steps", [[error(403, "permission_error", "no")], [rules(ruling(9))] * 3])
def test_a_failed_verifier_keeps_the_concerns_but_confirms_none(review, model, steps):
    model.script("correctness", raises(concern()))
    model.script("verifier", *steps)

    result = review()

    assert (result.code, result.json["outcome"]) == (3, "partial")
    assert verdicts(result.json["concerns"]) == [(concern()["title"], "unverified")]
    assert "The verifier did not finish" in result.err


def test_a_wrong_quote_gets_one_repair(review, model):
    model.script("correctness", raises(LEAK, concern(quote="total / count()")), raises(concern()))

    report = review().json

    assert (len(report["concerns"]), report["dropped"]) == (2, [])


@pytest.mark.thorough
@pytest.mark.parametrize("second_answer", [raises(concern(quote="total / count()")), raises()], ids=["same", "none"])
def test_a_concern_whose_quote_is_never_mended_stands_on_its_file(review, model, second_answer):
    model.script("correctness", raises(concern(quote="total / count()")), second_answer)

    result = review("--fail-on", "blocker")

    [found] = result.json["concerns"]
    assert (result.code, result.json["outcome"], len(model.of("correctness"))) == (1, "complete", 2)
    assert (found["path"], found["located"], found["verdict"]) == ("cart.py", False, "confirmed")


def test_mending_one_of_two_misquoted_concerns_with_one_title_keeps_the_other(review, model):
    other = concern(path="report.py", quote="nonsense", body="The report crashes.")
    model.script("correctness", raises(concern(quote="nonsense"), other), raises(concern()))

    found = review().json["concerns"]

    assert sorted((c["path"], c["located"]) for c in found) == [("cart.py", True), ("report.py", False)]


def test_removed_lines_can_be_quoted(review, model):
    model.script("correctness", raises(concern(quote="if not items:\n    return 0", line=6)))

    [found] = review().json["concerns"]

    assert (found["start_line"], found["base_lines"]) == (6, [6, 7])


@pytest.mark.thorough
def test_nits_count_only_if_they_are_wanted(review, model):
    model.script("correctness", *[raises(concern(severity="Nit"))] * 3)

    assert review().titles == []
    assert len(review("--min-severity", "nit").titles) == 1
    assert review("--fail-on", "nit", "--fresh").code == 1


@pytest.mark.parametrize(("flags", "code"), [((), 0), (("--fail-on", "blocker"), 0), (("--fail-on", "important"), 1)])
def test_fail_on_decides_the_exit_code(review, model, flags, code):
    model.script("correctness", raises(concern(severity="important")))

    assert review(*flags).code == code


def test_an_id_outlasts_new_wording_and_moved_lines(review, model, shop):
    model.script("correctness", raises(concern()), raises(concern(title="Other words", line=17)))
    [before] = review().json["concerns"]
    shop.commit({"cart.py": "# note\n" * 10 + (shop.path / "cart.py").read_text()})

    [after] = review().json["concerns"]

    assert (after["id"], after["start_line"]) == (before["id"], 17)


def test_a_claim_that_a_name_is_missing_is_checked_against_the_whole_file(review, model, shop):
    on_main(shop, {"jobs.py": f"RETRY_LIMIT = 3\n{FILLER}"})
    shop.git("rebase", "-q", "main")
    shop.commit({"jobs.py": f"RETRY_LIMIT = 3\n{FILLER}tries = RETRY_LIMIT\n"})
    model.script("correctness", raises(concern(path="jobs.py", quote="tries = RETRY_LIMIT", line=62, title="Missing")))
    proof = [{"path": "jobs.py", "quote": "RETRY_LIMIT = 3", "line": 1}]
    model.script("verifier", call("read", path="jobs.py"), rules(ruling(1, "refuted", evidence=proof)))

    report = review().json

    assert "RETRY_LIMIT = 3" in model.of("verifier")[1].results[0]["content"]
    assert (report["concerns"], verdicts(report["dropped"])) == ([], [("Missing", "refuted")])
