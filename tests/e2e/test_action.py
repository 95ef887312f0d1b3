"""Events, keys and checkouts."""

import os
from pathlib import Path

import pytest
import yaml

from decisis.config import Config
from tests.fakes.anthropic import call
from tests.shop import CART, concern, raises

ACTION = yaml.safe_load((Path(__file__).parents[2] / "action.yml").read_text())


@pytest.mark.thorough
def test_a_shallow_checkout_far_from_the_merge_base_works(action, model, hub, shop):
    for n in range(60):
        shop.git("commit", "-q", "--allow-empty", "-m", f"Topic {n}")
    pull = hub.open_pull(8, shop.git("rev-parse", "HEAD"), fork=True)
    shop.git("checkout", "-q", "main")
    shop.git("branch", "-q", "-D", "topic")
    shop.commit({"audit.py": "LATER = 1\n", "AGENTS.md": "RULE-AT-THE-TIP"})

    for compare_works in (True, False):
        pull.comments.clear()
        hub.fail("GET", "/compare/", 404, times=not compare_works)
        report = action(pull).json

        assert (report["outcome"], report["base"]) == ("complete", shop.base)
        assert [file["path"] for file in report["files"]] == ["cart.py"]
        assert "RULE-AT-THE-TIP" in model.requests[-1].text


def test_workflow_dispatch_reviews_the_named_pull_request(action, model, pull):
    model.script("correctness", raises(concern()))

    assert action.on("workflow_dispatch", {"inputs": {"pr": " 7"}}).code == 0
    assert len(pull.review_comments) == 1


@pytest.mark.parametrize(
    ("inputs", "code", "cause"),
    [({}, 2, "input `pr`"), ({"pr": "7; ls"}, 2, "not a pull request"), ({"pr": "99"}, 3, "Check the repository")],
)
def test_a_dispatch_without_a_real_pull_request_fails_clearly(action, model, pull, inputs, code, cause):
    result = action.on("workflow_dispatch", {"inputs": inputs})

    assert (result.code, result.outputs["outcome"]) == (code, "failed")
    assert cause in result.summary


def test_other_events_are_skipped(action, model, hub, pull):
    for event, payload in (("merge_group", {}), ("pull_request", pull.event("closed"))):
        result = action.on(event, payload)

        assert (result.code, result.outputs["outcome"], hub.requests) == (0, "skipped", [])


def test_a_missing_key_fails_the_job_unless_no_model_is_wanted(action, pull):
    result = action(pull, anthropic_api_key="")

    assert (result.code, result.outputs["outcome"]) == (3, "failed")
    assert "ANTHROPIC_API_KEY" in result.summary and "failed" in pull.comments[0]["body"]

    result = action(pull, model="none")

    assert (result.code, result.outputs["outcome"], result.outputs["mode"]) == (0, "complete", "static")
    assert "Static review" in pull.comments[0]["body"]


@pytest.mark.parametrize(
    ("who", "why"), [({"fork": True}, "from a fork"), ({"author": "dependabot[bot]"}, "secret store")]
)
def test_withheld_secrets_give_the_static_review_and_a_read_only_token_fails_nothing(action, hub, shop, who, why):
    pull = hub.open_pull(8, shop.commit({"cart.py": CART.replace("def average", "def mean")}), **who)
    hub.permissions["pull-requests"] = "read"

    result = action(pull)

    assert (result.code, result.outputs["mode"], result.outputs["concerns"]) == (0, "static", "1")
    assert not (pull.fork and hub.writes) and hub.posted_text() == ""
    assert why in result.summary and "full review" in result.summary and "average" in result.summary
    assert "::error file=" in result.out


def test_the_users_own_limit_is_a_warning(action, model, pull):
    result = action(pull, budget_usd="0.01")

    assert (result.code, result.outputs["outcome"]) == (0, "partial")
    assert "::warning " in result.out and "no concerns" not in result.said


def test_a_broken_config_on_the_base_fails_before_any_call(action, model, pull, shop):
    shop.git("checkout", "-q", "main")
    shop.commit({".decisis/config.yml": "ignroe: [docs]\n"})

    result = action(pull)

    assert (result.code, model.requests) == (2, [])
    assert "Did you mean `ignore`?" in pull.comments[0]["body"]


def test_the_command_line_prints_unless_told_to_post(decisis, model, hub, pull, shop, tmp_path):
    clone = tmp_path / "clone"
    shop.git("clone", "-q", "--single-branch", "--branch=main", shop.path.as_uri(), str(clone))
    shop.git("-C", str(clone), "config", "remote.origin.url", "git@github.example.invalid:acme/shop.git")
    shop.git(
        "-C", str(clone), "config", f"url.{shop.path.as_uri()}.insteadOf", "git@github.example.invalid:acme/shop.git"
    )
    refs = shop.git("-C", str(clone), "for-each-ref")
    model.script("correctness", *[raises(concern())] * 2)

    assert concern()["title"] in decisis("review", "-C", clone, "--pr", "7").out
    assert hub.writes == []
    assert decisis("review", "-C", clone, "--pr", "7", "--post").code == 0
    assert len(pull.review_comments) == 1
    assert shop.git("-C", str(clone), "for-each-ref") == refs


def test_a_url_needs_no_clone(decisis, model, pull):
    model.script("correctness", call("history", path="cart.py", start_line=5, end_line=7), raises(concern()))

    result = decisis("review", "--pr", f"{pull.html_url}/files", "--format", "json")

    assert result.titles == [concern()["title"]]
    assert (Path(os.environ["HOME"]) / ".cache/decisis/repos").is_dir()


def test_action_yml_passes_every_input_and_offers_every_output(action, model, pull):
    [step] = [step for step in ACTION["runs"]["steps"] if step.get("id") == "decisis"]
    passed = ACTION["inputs"].keys() - {"upload-page"}
    keys = {name.replace("-", "_") for name in passed}

    inputs = {f"INPUT_{n.upper().replace('-', '_')}": f"${{{{ inputs.{n} }}}}" for n in passed}
    assert step["env"] == inputs | {"DECISIS_MATRIX": "${{ toJSON(matrix) }}", "MALLOC_ARENA_MAX": 1}
    assert keys - set(Config.model_fields) == {
        "anthropic_api_key",
        "provider",
        "github_token",
        "pr",
        "task",
        "findings",
    }
    assert action(pull, **dict.fromkeys(keys, "")).outputs.keys() == ACTION["outputs"].keys()


def test_with_a_key_among_dependabots_secrets_its_pull_request_gets_the_full_review(action, model, hub, shop):
    pull = hub.open_pull(8, shop.head, author="dependabot[bot]")
    model.script("correctness", raises(concern()))

    assert action(pull).outputs["mode"] == "model" and len(pull.review_comments) == 1
