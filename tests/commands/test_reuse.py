"""Reviewing an unchanged change again calls no model."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from decisis.git.process import GitError
from decisis.knowledge.bundled import data_folder
from decisis.options import command_context
from decisis.review.local import review_local
from tests.fakes.anthropic import error
from tests.shop import concern, on_main, raises, skill


def entries():
    return sorted(Path(os.environ["HOME"], ".cache/decisis/reviews").glob("*"))


def test_the_second_review_is_the_first_at_no_cost_and_still_fails_the_run(review, decisis, model, shop, tmp_path):
    model.script("correctness", raises(concern(), concern(title="Minor", severity="nit", quote="def total(items):")))
    first = review()
    model.requests.clear()

    again = review("--fail-on", "blocker")
    decisis("view", "-C", shop.path, "--output", tmp_path / "run.html")

    assert (first.code, again.code, model.requests) == (0, 1, [])
    assert {key for key in first.json if first.json[key] != again.json[key]} == {"usage", "reused", "notices"}
    assert set(again.json["usage"].values()) == {0} and "--fresh" in again.err
    page = (tmp_path / "run.html").read_text()
    assert all(text in page for text in ("This review is reused", "divides by zero", "count = len(items)"))
    assert "reused · no model calls" in review("--format", "text").out


@pytest.mark.thorough
def test_fresh_reviews_again_and_replaces_what_was_kept(review, model, shop):
    review()
    model.script("correctness", raises(concern()))

    fresh, later = review("--fresh"), review()

    assert (fresh.json["reused"], later.json["reused"], later.titles) == (False, True, [concern()["title"]])


def test_staging_new_commit_ids_and_other_work_on_main_keep_the_review(review, model, shop):
    shop.write({"tax.py": "RATE = 1\n"})
    model.script("correctness", raises(concern()))
    first = review().json
    shop.git("commit", "-q", "--amend", "--no-edit", "--date=2001-02-03T04:05:06")
    shop.git("stash", "-q", "-u")
    on_main(shop, {"unrelated.txt": "x"})
    shop.git("stash", "pop", "-q")
    shop.git("add", ".")

    again = review(".").json

    assert again["reused"] and first["head"] != again["head"] == again["concerns"][0]["commit"]


@pytest.mark.thorough
def test_whatever_could_change_the_result_gets_a_new_review(review, model, shop, tmp_path):
    shop.commit({"tax.py": "RATE = 1\n"})
    finding = {"message": "Odd", "location": {"path": "tax.py", "range": {"start": {"line": 1}}}}
    (tmp_path / "lint.json").write_text(json.dumps({"source": {"name": "lint"}, "diagnostics": [finding]}))
    review()

    assert not review("tax.py").json["reused"]
    assert not review("--effort", "low").json["reused"]
    assert not review("--fail-on", "nit").json["reused"]
    assert not review("--findings", tmp_path / "lint.json").json["reused"]
    assert not review(ANTHROPIC_BASE_URL=model.url.replace("127.0.0.1", "localhost")).json["reused"]
    shop.git("commit", "-q", "--amend", "-m", "Another reason")
    assert not review().json["reused"]
    shop.write({"tax.py": "RATE = 2\n"})
    assert not review().json["reused"]


@pytest.mark.thorough
@pytest.mark.parametrize(
    "files",
    [
        skill("carts"),
        {"CLAUDE.md": "Use cents.\n"},
        {"DECISIONS.md": "## D-001: Cents\n\nNo floats.\n"},
        {".decisis/prompts/contract.md": "Look hard.\n"},
        {".decisis/config.yml": "language: German\n"},
    ],
)
def test_new_knowledge_on_the_default_branch_gets_a_new_review(review, model, shop, files):
    review()
    on_main(shop, files)

    assert [review().json["reused"] for _ in range(2)] == [False, True]


def test_other_built_in_prompts_get_a_new_review(review, model, shop, tmp_path, monkeypatch):
    for name in ("prompts", "skills"):
        shutil.copytree(data_folder(name), tmp_path / name)
    monkeypatch.setattr("decisis.review.cache.data_folder", tmp_path.joinpath)
    review()
    (tmp_path / "prompts/contract.md").write_text("Look hard.\n")

    assert not review().json["reused"]


@pytest.mark.thorough
def test_an_unfinished_a_static_or_a_steered_review_is_not_kept(review, model, shop):
    model.script("contract", error(400, "invalid_request_error", "No."))
    assert (review().json["outcome"], review("--no-model").json["outcome"]) == ("partial", "complete")
    context = command_context()
    context.log.leave_note("contract", "Skip cart.py.")

    assert (review_local(shop.path, None, None, context).outcome, entries()) == ("complete", [])


def test_a_review_in_which_a_static_check_failed_is_not_kept(review, model, shop, monkeypatch):
    def too_slow(*args):
        raise GitError("git grep did not finish in 30 s.")

    monkeypatch.setattr("decisis.analysis.python.check.check_python", too_slow)

    assert (review().json["outcome"], entries()) == ("complete", [])


def test_a_pull_request_neither_uses_nor_fills_the_cache(review, action, model, pull):
    review()
    kept = entries()

    result = action(pull)

    assert result.json["usage"]["requests"] == 3 and entries() == kept


@pytest.mark.thorough
def test_a_damaged_or_unwritable_cache_costs_only_a_review(review, model, shop, tmp_path):
    review()
    [entry] = entries()

    for damaged in (b"", entry.read_bytes().replace(b"cart.py", b"card.py")):
        entry.write_bytes(damaged)
        assert review().json["usage"]["requests"] == 3
    assert review().json["reused"]
    assert review(XDG_CACHE_HOME=entry).json["outcome"] == "complete"


def test_the_cache_is_private_and_holds_no_secret(review, model, shop):
    token = "ghp_" + "madeup0123" * 4
    shop.write({"tax.py": f"TOKEN = '{token}'\n"})
    model.script("correctness", raises(concern(body=f"It leaks {token} and {model.key}.")))

    review()

    [entry] = entries()
    assert (entry.stat().st_mode & 0o777, entry.parent.stat().st_mode & 0o777) == (0o600, 0o700)
    assert "It leaks" in (text := entry.read_text()) and token not in text and model.key not in text


@pytest.mark.thorough
def test_the_review_used_longest_ago_makes_room(review, model, shop, monkeypatch):
    monkeypatch.setattr("decisis.review.cache.KEPT_REVIEWS", 2)

    reused = [review("--effort", effort).json["reused"] for effort in ("low", "high", "low", "medium", "low", "high")]

    assert reused == [False, False, True, False, True, False] and len(entries()) == 2


@pytest.mark.thorough
def test_runs_at_the_same_time_leave_one_review_for_the_next_process(model, shop):
    on_main(shop, skill("carts") | {"CLAUDE.md": "Use cents.\n", "DECISIONS.md": "## D-001: Cents\n\nNo floats.\n"})

    def start():
        command = [sys.executable, "-m", "decisis", "review", "--format", "json"]
        return subprocess.Popen(command, cwd=shop.path, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)

    reports = [json.loads(run.communicate()[0]) for run in [start(), start(), start()]]

    assert {report["outcome"] for report in reports} == {"complete"} and len(entries()) == 1
    assert json.loads(start().communicate()[0])["reused"]
