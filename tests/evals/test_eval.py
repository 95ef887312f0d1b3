import subprocess
from xml.etree import ElementTree

import pytest

from tests.evals.lab import SUMMARY, Lab, defect, pairs
from tests.fakes.anthropic import call, calls, error
from tests.shop import CART, concern, raises, rules, ruling, skill

ELSEWHERE = concern(quote='    return open("receipt.txt").read()', line=73, title="The file stays open")


def share(result, measure):
    return result.json["measures"][measure]["total"], result.json["measures"][measure]["of"]


def files_of(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}


def test_a_run_counts_entries_and_cases_and_lists_what_is_unmatched(lab, model):
    lab.write(lab.bug(expected=[defect(), defect(path="report.py", lens="contract")]), lab.control())
    model.script("correctness", call("read", path="cart.py"), raises(concern(), ELSEWHERE | {"severity": "important"}))
    model.script("matcher", pairs(d1=["c1"]), pairs(d1=["c1"], d2=[]))

    result = lab.run()

    assert (result.code, result.json["recall"], result.json["precision"]) == (0, 0.5, 0.5)
    measures = ("cases_caught", "correctness", "contract", "comments_per_control")
    assert [share(result, measure) for measure in measures] == [(1, 1), (1, 1), (0, 1), (0, 1)]
    bug, _ = result.json["cases"]
    assert [comment["title"] for comment in bug["unmatched"]] == ["The file stays open"]
    turns = {talk["role"]: talk["usage"]["requests"] for talk in bug["conversations"]}
    assert turns == {"correctness": 2, "performance": 1, "contract": 1, "verifier": 1}
    assert sum(talk["usage"]["output_tokens"] for talk in bug["conversations"]) == bug["usage"]["output_tokens"] > 0
    assert result.json["judge_usage"]["requests"] == 2  # The first answer left a defect out.


def test_nothing_later_and_nothing_expected_reaches_the_review(lab, model):
    later = {"CLAUDE.md": "HINDSIGHT", ".gitattributes": "*.py -diff", **skill("late", body="HINDSIGHT")}
    lab.repo.commit(later)
    lab.write(lab.bug())
    before = files_of(lab.repo.path)
    looks = calls(
        ("read", {"path": "cart.py"}),
        ("grep", {"pattern": "HIND.IGHT"}),
        ("history", {"path": "cart.py", "start_line": 1, "end_line": 9}),
    )
    model.script("correctness", looks, raises(concern()))

    result = lab.run("-C", lab.repo.path)

    assert result.json["recall"] == 1
    seen = "".join(request.text for request in model.requests if request.role != "matcher")
    assert [one.get("is_error", False) for one in model.of("correctness")[1].results] == [False] * 3
    assert not [word for word in ("HINDSIGHT", SUMMARY, lab.fix[:7]) if word in seen]
    assert files_of(lab.repo.path) == before


def test_judging_is_a_step_of_its_own_that_resumes_and_overrules_location(lab, model):
    lab.write(lab.bug(), lab.bug("silent"))
    model.script("correctness", raises(concern(title="Count is a poor name")))
    assert share(lab.run("--no-judge"), "recall") == (1, 2)
    reviews = len(model.requests)
    model.script("matcher", error(400, "invalid_request_error", "No."), pairs(d1=[]))

    def judge():
        return lab.command("eval", "judge", lab.file, lab.results, "--format", "json")

    failed, judged, repeated = judge(), judge(), judge()

    assert (failed.code, judged.code) == (3, 0)
    assert "Matched by location alone: bug." in failed.err
    assert (share(judged, "recall"), share(judged, "recall_by_location")) == ((0, 2), (1, 2))
    assert repeated.json == judged.json
    assert [request.role for request in model.requests[reviews:]] == ["matcher"] * 2


def test_a_defect_that_the_verifier_drops_is_counted_and_the_comparisons_show_it(lab, model, tmp_path):
    lab.file = tmp_path / "<b>&[red].jsonl"
    lab.write(lab.bug())
    model.script("correctness", raises(concern()), raises(concern()))
    model.script("verifier", rules(ruling(1, "unfounded")))

    result = lab.run("--compare", "no-verifier", "--chart", tmp_path / "chart.svg")

    assert (result.json["recall"], result.json["dropped"]) == (0, 1)
    assert lab.stored()["report"]["dropped"][0]["verdict"] == "unfounded"
    [comparison] = result.json["comparisons"]
    assert (comparison["gained"], comparison["score"]["recall"]) == (["bug"], 1)
    texts = [node.text for node in ElementTree.parse(tmp_path / "chart.svg").iter() if node.text]
    assert texts[0].startswith("<b>&[red].jsonl")
    assert "1/1  100% (21% to 100%)" in texts
    table = lab.command("eval", "compare", lab.file, lab.results, lab.results / "no-verifier").out
    assert "unfounded: An empty cart divides by zero" in table
    assert "Finds more in: bug." in table


def test_each_comparison_changes_its_one_thing(lab, model):
    lab.base = lab.repo.commit(skill("carts"))
    lab.head = lab.repo.commit({"report.py": "import asyncio\n\nasync def run():\n    await asyncio.sleep(1)\n"})
    lab.write(lab.bug())

    lab.run("--compare=no-skills", "--compare=generalist", "--compare=model=claude-opus-5-6")

    assert {"carts"} <= set(lab.stored()["report"]["skills"])
    assert lab.stored("no-skills/bug")["report"]["skills"] == []
    assert set(lab.stored("generalist/bug")["prompts"]) == {"shared", "general"}
    assert [request.body["model"] for request in model.requests] == ["claude-sonnet-5-6"] * 7 + ["claude-opus-5-6"] * 3


def test_a_stored_result_is_used_again_only_under_the_same_conditions(lab, model):
    lab.write(lab.bug())
    here = ("-C", lab.repo.path)
    lab.run(*here)
    lab.repo.write({".decisis/prompts/verifier.md": "No concern was raised, so this was never sent."})
    assert lab.run(*here).code == 0

    lab.repo.write({".decisis/prompts/contract.md": "Mind the siblings."})
    refused = lab.run(*here, "--budget-usd", "9")

    assert refused.code == 2
    assert "`budget_usd`, the contract prompt" in refused.err
    assert (lab.run(*here, "--reuse").code, len(model.requests)) == (0, 3)
    assert (lab.run(*here, "--again").code, len(model.requests)) == (0, 6)
    assert "Mind the siblings." in model.of("contract")[-1].text


def test_cases_that_err_are_counted_and_tried_again(lab, tmp_path):
    lab.base, lab.head = lab.fix, lab.repo.commit({"cart.py": CART.replace("average", "mean")})
    found = [defect()]
    lost = lab.control("../lost") | {"head": "f" * 40}
    lab.write(lab.bug(expected=found), lab.bug("far", repo="acme/far", expected=found), lost)

    result = lab.run("--no-model", "--jobs", "3")

    assert (result.code, result.json["errors"], share(result, "recall")) == (3, 2, (1, 2))
    assert share(result, "comments_per_control") == (0, 0)
    assert "could not be cloned" in result.json["cases"][1]["reasons"][0]
    lab.repo.git("clone", "-q", "--bare", ".", str(tmp_path / "server" / "acme" / "far.git"))
    assert lab.run("--no-model", "--case", "bug,far").json["recall"] == 1
    assert (lab.repos / "acme" / "far" / "HEAD").exists()


def test_a_partial_clone_is_read_but_not_filled(lab):
    lab.repo.git("config", "uploadpack.allowFilter", "true")
    partial = lab.repos / "acme" / "partial"
    subprocess.run(["git", "clone", "-q", "--bare", "--filter=blob:none", lab.repo.path.as_uri(), partial], check=True)
    before = files_of(partial)
    lab.write(lab.bug(repo="acme/partial"))

    assert lab.run("--no-model").code == 0
    assert [file["status"] for file in lab.stored()["report"]["files"]] == ["reviewed"]
    assert files_of(partial) == before


def test_shards_join_into_one_run_and_a_missing_one_counts(lab, tmp_path):
    lab.write(lab.bug("a"), lab.bug("b"), lab.control("c"))
    for number, name, *more in ((1, "one"), (2, "two"), (2, "odd", "--max-turns=3")):
        lab.results = tmp_path / name
        lab.run("--no-model", "--shard", f"{number}/2", *more)

    def join(*args):
        return lab.command("eval", "join", lab.file, *args, "--format", "json")

    whole = join("one", "two", "--into", "all")

    assert (whole.code, [case["outcome"] for case in whole.json["cases"]]) == (0, ["complete"] * 3)
    assert join("all").json == whole.json
    assert (join("one").code, join("one").json["errors"]) == (3, 1)
    assert "differ in `max_turns`" in join("one", "odd").err


@pytest.mark.parametrize(
    ("changes", "args", "message"),
    [
        ({"repo": "../up"}, (), "Line 2"),
        ({"head": "--all"}, (), "Line 2"),
        ({"id": "A"}, (), "repeats the id"),
        ({}, ("--case", "z"), "no case `z`"),
        ({}, ("--shard", "3/2"), "not a shard"),
        ({}, ("--compare", "luck"), "cannot be compared"),
        ({}, ("--compare", "generalist"), "needs a model"),
        ({}, ("--chart", "no/such/chart.svg"), "cannot be written"),
    ],
)
def test_a_wrong_call_is_refused_before_anything_runs(decisis, tmp_path, changes, args, message):
    case = {"id": "a", "repo": "acme/shop", "base": "a" * 40, "head": "b" * 40, "expected": []}
    lab = Lab(decisis, None, tmp_path)
    lab.write(case, case | {"id": "b"} | changes)

    result = lab.run(*args, GITHUB_SERVER_URL=tmp_path.as_uri())

    assert (result.code, lab.results.exists()) == (2, False)
    assert message in result.err
