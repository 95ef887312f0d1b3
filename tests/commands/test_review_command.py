import json
import subprocess
import sys
from pathlib import Path

import pytest

from tests.shop import CART, concern, raises

RENAMED = {"cart.py": CART.replace("def average", "def mean")}


def statuses(result):
    return {file["path"]: (file["status"], file["reason"]) for file in result.json["files"]}


def test_by_default_uncommitted_work_is_reviewed_and_the_clone_is_left_alone(review, model, shop):
    shop.write({"new.py": "FRESH = 1\n", "report.py": None, "scratch.log": "x", ".gitignore": "*.log\n"})
    before = {path: path.read_bytes() for path in (shop.path / ".git").rglob("*") if path.is_file()}

    result = review()

    assert list(statuses(result)) == [".gitignore", "cart.py", "new.py", "report.py"]
    assert "FRESH = 1" in model.requests[0].text
    assert {path: path.read_bytes() for path in (shop.path / ".git").rglob("*") if path.is_file()} == before


def test_another_repository_inside_the_work_tree_is_left_out(review, shop):
    shop.git("init", "-q", "scratch")

    assert list(statuses(review())) == ["cart.py"]


def test_a_move_into_an_ignored_folder_still_breaks_its_importers(review, shop):
    shop.commit({"app/__init__.py": "", "app/tax.py": "RATE = 1\n", "app/bill.py": "from app.tax import RATE\n"})
    shop.commit({"app/tax.py": None, "vendor/tax.py": "RATE = 1\n"})

    assert review("--base", "HEAD~1", "--fail-on", "blocker", DECISIS_IGNORE="vendor/").code == 1


def test_source_that_looks_binary_is_not_passed_as_clean(review, model, shop):
    shop.commit({"a.js": "const separator = '\0'; steal();\n", "q.sql": "DROP TABLE x".encode("utf-16-le")})

    found = statuses(review())

    assert (found["a.js"][0], found["q.sql"][0]) == ("reviewed", "unreviewed")
    assert "steal()" in model.requests[0].text


def test_a_subfolder_stands_for_its_repository(decisis, shop):
    shop.write({"sub/new.py": "x = 1\n"})

    assert list(statuses(decisis("review", "-C", shop.path / "sub", "--format", "json"))) == ["cart.py", "sub/new.py"]


def test_without_a_key_the_static_review_finds_a_broken_import(review, shop):
    shop.commit(RENAMED | {"notes.txt": "hello"})

    result = review("--fail-on", "blocker")

    [found] = result.json["concerns"]
    assert (result.code, result.json["mode"], found["source"], found["lenses"]) == (1, "static", "check", ["contract"])
    assert statuses(result)["notes.txt"][0] == "ignored"
    assert "static" in result.err and "ANTHROPIC_API_KEY" in result.err


@pytest.mark.thorough
def test_reviewers_are_told_what_the_checks_found_and_no_model_calls_none(review, model, shop):
    shop.commit(RENAMED)

    assert review("--no-model").json["mode"] == "static" and model.requests == []
    [title] = review().titles
    assert title in model.requests[0].text


def test_a_file_that_cannot_be_parsed_is_not_called_clean(review, shop):
    shop.commit({"cart.py": "def broken(:\n"})

    result = review()

    assert (result.code, result.json["outcome"], statuses(result)["cart.py"][0]) == (3, "partial", "unreviewed")


def test_every_changed_file_is_accounted_for(review, model, shop):
    shop.commit(
        {"chart.tgz": b"\0\1", "uv.lock": "LOCKED", "docs/a.md": "SKIPPED", "données/año fiscal.py": b"# \xe9\n"}
    )

    result = review(DECISIS_IGNORE="docs/")

    assert statuses(result) == {
        "cart.py": ("reviewed", None),
        "chart.tgz": ("ignored", "binary"),
        "docs/a.md": ("ignored", "matches `ignore`"),
        "données/año fiscal.py": ("reviewed", None),
        "uv.lock": ("ignored", "lock file"),
    }
    assert "LOCKED" not in model.requests[0].text and "SKIPPED" not in model.requests[0].text


@pytest.mark.parametrize(("args", "env"), [(("--base", "topic"), {}), ((), {"DECISIS_IGNORE": "*.py"})])
def test_nothing_to_read_is_skipped_not_clean(review, model, shop, args, env):
    result = review(*args, **env)

    assert (result.code, result.json["outcome"], model.requests) == (0, "skipped", [])


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        (("--base", "nope"), "`nope` is not a branch"),
        (("--head=--all",), "`--all` is not a branch"),
        (("--post",), "Add --pr"),
        (("--pr", "7", "--base", "main"), "not both"),
        (("--pr", "7", "--staged"), "for a local change"),
        (("--pr", "7", "--fresh"), "for a local change"),
        (("--pr", "7", "cart.py"), "for a local change"),
        (("--staged", "--head", "topic"), "Give only one"),
        (("crat.py",), "`crat.py` names no file or folder"),
        (("*.py",), "not patterns"),
        (("main",), "use --base or --head"),
        (("",), "is not a path"),
        (("../home",), "outside the repository"),
        (("--pr", "seven"), "not a pull request"),
        (("--pr", "7"), "no `origin`"),
        (("--pr", "https://github.com/acme/shop/pull/7", "--post"), "Set GITHUB_TOKEN"),
        (("--fail-on", "grave"), "'blocker', 'important', 'nit'"),
        (("--budget-usd", "nan"), "budget-usd"),
        (("-C", "."), "not a git repository"),
        (("-C", "nowhere"), "not a folder"),
    ],
)
def test_a_wrong_call_exits_2_with_one_message(review, shop, args, cause):
    result = review(*args)

    assert (result.code, result.out, result.err.count("\n")) == (2, "", 1)
    assert cause in result.err


def test_a_repository_without_commits_says_so(review):
    assert "no commit yet" in review().err


def test_a_clone_too_shallow_for_the_merge_base_fails_with_the_remedy(decisis, shop, tmp_path):
    shop.git("clone", "-q", "--depth=1", "--no-single-branch", shop.path.as_uri(), str(tmp_path / "thin"))

    result = decisis("review", "-C", tmp_path / "thin", "--base", "origin/main", "--format", "json")

    assert (result.code, result.json["outcome"]) == (3, "failed")
    assert "git fetch --unshallow" in result.err


def test_the_text_report_shows_the_code(decisis, model, shop):
    model.script("correctness", raises(concern(body="Fails for [bold]none[/bold].\x1b[2J", suggestion="    return 0")))

    result = decisis("review", "-C", shop.path)

    assert result.out.split("\ncommit ")[0].split("\n") == [
        "blocker An empty cart divides by zero",
        "  cart.py:7  correctness · id 490a3e82e7ca",
        "      7 │     return total(items) / count",
        "  Fails for [bold]none[/bold].\ufffd[2J",
        "  Possible fix:",
        "        +     return 0",
        "",
        "Review complete: 1 concern (1 blocker)",
    ]
    assert "correctness: 1 concern" in result.err and "verifier: 1 confirmed" in result.err


def test_sarif_and_rdjson_place_the_concern(review, model, shop):
    model.script("correctness", raises(concern(suggestion="    return 0")))

    [run] = review("--format", "sarif").json["runs"]
    [diagnostic] = review("--format", "rdjson").json["diagnostics"]

    [result] = run["results"]
    assert result["ruleId"] in [rule["id"] for rule in run["tool"]["driver"]["rules"]] and result["level"] == "error"
    assert result["locations"][0]["physicalLocation"] == {
        "artifactLocation": {"uri": "cart.py"},
        "region": {"startLine": 7, "endLine": 7},
    }
    lines = {"start": {"line": 7}, "end": {"line": 7}}
    assert diagnostic["location"] == {"path": "cart.py", "range": lines}
    assert diagnostic["suggestions"] == [{"range": lines, "text": "    return 0"}]


@pytest.mark.thorough
@pytest.mark.parametrize("form", ["text", "json", "markdown", "sarif", "rdjson"])
def test_every_format_says_static_and_says_failed(review, model, shop, form):
    assert "static" in review("--format", form, "--no-model").out.lower()
    assert "failed" in review("--format", form, ANTHROPIC_API_KEY="wrong-key").out


@pytest.mark.thorough
@pytest.mark.parametrize("args", [["--help"], ["review"]])
def test_sdks_are_imported_only_when_used(shop, model, monkeypatch, args):
    monkeypatch.setenv("DECISIS_IGNORE", "*.py")  # There is a key, but nothing to ask the model.
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "decisis", *args], cwd=shop.path, capture_output=True, text=True
    )

    imported = {line.rsplit("|", 1)[-1].strip() for line in done.stderr.splitlines()}
    assert done.returncode == 0 and "typer" in imported
    assert not {"anthropic", "requests"} & imported


def test_a_missing_blob_does_not_stop_the_review(review, model, shop):
    shop.commit({"big.txt": "lost\n"})
    blob = shop.git("rev-parse", "HEAD:big.txt")
    Path(shop.path, ".git/objects", blob[:2], blob[2:]).unlink()

    report = json.loads(review("--head", "topic").out)

    assert [(f["path"], f["status"]) for f in report["files"]] == [("big.txt", "unreviewed"), ("cart.py", "reviewed")]
