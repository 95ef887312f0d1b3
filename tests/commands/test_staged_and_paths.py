"""`decisis review --staged`, and paths as arguments."""

import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from tests.commands.test_hooks_and_mcp import LESSON, MISTAKE
from tests.fakes.anthropic import call
from tests.shop import CART, on_main, raises

RENAMED = {"cart.py": CART.replace("def average", "def mean")}


def asked(result):
    return [file["path"] for file in result.json["files"] if file["reason"] != "outside the given paths"]


def on_disk(repo):
    return {path: path.read_bytes() for path in repo.path.rglob("*") if path.is_file()}


def git(repo, *args):
    return subprocess.run(["git", *args], cwd=repo.path, capture_output=True, text=True)


def test_only_the_staged_part_of_a_file_is_reviewed_and_nothing_is_altered(review, model, shop):
    shop.write({"tax.py": "STAGED = 1\n"})
    shop.git("add", "tax.py")
    shop.write({"tax.py": "STAGED = 1\nUNSTAGED = 2\n", "loose.py": "A = 1\n", "intended.py": "B = 1\n"})
    shop.git("add", "--intent-to-add", "intended.py")
    model.script("correctness", call("read", path="tax.py"), raises())
    before = on_disk(shop)

    result = review("--staged")

    assert (asked(result), result.json["base"], on_disk(shop)) == (["tax.py"], shop.head, before)
    assert "STAGED = 1" in model.requests[0].text and all("UNSTAGED" not in each.text for each in model.requests)
    assert asked(review("--staged", "--base", "main", "--no-model")) == ["cart.py", "tax.py"]


def test_nothing_staged_is_skipped_and_says_so(review, shop):
    shop.write({"loose.py": "A = 1\n"})

    result = review("--staged")

    assert (result.code, result.json["outcome"]) == (0, "skipped") and "Nothing is staged" in result.err


def test_a_first_commit_is_reviewed_and_cannot_set_its_own_rules(review, model, repo):
    assert "Nothing is staged" in review("--staged").err
    repo.write({"cart.py": CART, ".decisis/config.yml": "ignore: '*.py'\n"})
    repo.git("add", ".")
    before = on_disk(repo)

    result = review("--staged", "cart.py")

    assert (result.json["outcome"], asked(result), on_disk(repo)) == ("complete", ["cart.py"], before)
    assert "def average" in model.requests[0].text and "is not in force" in result.err


def test_the_rules_for_what_is_staged_come_from_the_default_branch(review, shop):
    on_main(shop, LESSON)
    shop.commit({".decisis/config.yml": "ignore: tax.py\n"})
    shop.write(MISTAKE)
    shop.git("add", ".")

    assert review("--staged").titles == ["Prices are whole cents."]


def test_conflicts_are_named_and_a_resolved_merge_is_reviewed(review, shop):
    on_main(shop, {"cart.py": CART.replace("return 0", "return None"), "theirs.py": "A = 1\n"})
    git(shop, "merge", "main")

    refused = review("--staged")
    shop.write({"cart.py": CART})
    shop.git("add", "cart.py")
    resolved = review("--staged")

    assert refused.code == 2 and "conflicts in cart.py." in refused.err
    assert asked(resolved) == ["cart.py", "theirs.py"] and "A merge is under way" in resolved.err
    assert asked(review("--staged", "--base", "main")) == ["cart.py"]


@pytest.mark.thorough
@pytest.mark.parametrize("where", ["the clone", "a linked work tree"])
def test_in_a_git_hook_it_reviews_what_that_commit_holds(shop, tmp_path, where):
    hook = shop.path / ".git/hooks/pre-commit"
    hook.parent.mkdir()
    hook.write_text(f"#!/bin/sh\nexec {shlex.quote(sys.executable)} -m decisis review --staged --fail-on blocker\n")
    hook.chmod(0o755)
    if where == "a linked work tree":
        shop.git("worktree", "add", "-q", "-b", "side", str(tmp_path / "side"))
        shop.path = tmp_path / "side"
    shop.write(RENAMED)

    stopped = git(shop, "commit", "-a", "-m", "Rename")
    shop.git("add", "cart.py")
    shop.write({"report.py": "from cart import average\n"})

    assert stopped.returncode == 1 and "`cart.average` is gone" in stopped.stderr
    assert git(shop, "commit", "-m", "Rename").returncode == 1
    assert git(shop, "commit", "-m", "Trim", "report.py").returncode == 0


def test_the_index_of_another_repository_is_not_mistaken_for_this_ones(review, shop, tmp_path):
    shop.git("init", "-q", str(tmp_path / "other"))
    shop.write({"tax.py": "A = 1\n"})
    shop.git("add", ".")

    assert asked(review("--staged", GIT_INDEX_FILE=tmp_path / "other/.git/index.lock")) == ["tax.py"]


@pytest.mark.thorough
def test_paths_are_taken_as_people_type_them(decisis, shop, tmp_path, monkeypatch):
    shop.commit({"old/moved.txt": "moved\n" * 9, "gone/a.txt": "gone\n", "link": Path("web")})
    shop.write({"old/moved.txt": None, "new/moved.txt": "moved\n" * 9, "gone/a.txt": None})
    shop.write({name: name for name in ("web/[id].txt", "web/i.txt", "website/é *.txt", "-x.txt")})
    (shop.path / "gone").rmdir()
    (tmp_path / "alias").symlink_to(shop.path)
    monkeypatch.chdir(shop.path / "web")
    web = ["web/[id].txt", "web/i.txt"]
    expected = {
        ("[id].txt",): web[:1],
        (".",): web,
        ("./i.txt", "../gone/"): ["gone/a.txt", "web/i.txt"],
        ("-C", "..", "web/"): web,
        ("../link/",): web,
        (tmp_path / "alias/website/é *.txt",): ["website/é *.txt"],
        ("../old/moved.txt",): ["new/moved.txt"],
        ("-C", "..", "--", "-x.txt"): ["-x.txt"],
    }

    found = {args: asked(decisis("review", "--base", "HEAD", "--format", "json", *args)) for args in expected}

    assert found == expected


def test_other_changed_files_are_readable_and_accounted_for(decisis, model, shop):
    shop.write({"tax.py": "RATE = 1\n"})
    model.script("correctness", call("read", path="cart.py"), raises())

    result = decisis("review", "-C", shop.path, "tax.py")

    first, second = model.of("correctness")
    assert "count = len(items)" not in first.text and "count = len(items)" in second.text
    assert result.out.split("\n")[:2] == [
        "Review complete: no concerns in 1 file; 1 changed file outside the given paths went unreviewed",
        "  ignored: cart.py (outside the given paths)",
    ]


def test_a_path_without_a_change_says_so(review, model, shop):
    shop.write({".gitignore": "*.log\n", "a.log": "x"})

    result = review("report.py", "a.log")

    assert (result.code, result.json["outcome"], asked(result), model.requests) == (0, "skipped", [], [])
    assert "`report.py` has no change" in result.err and "git may ignore it" in result.err


@pytest.mark.thorough
def test_static_checks_see_the_whole_change_and_count_what_lies_elsewhere(review, shop):
    on_main(shop, LESSON)
    shop.write(RENAMED | MISTAKE | {"user.py": "from cart import average\n", "clean.py": "A = 1\n"})

    cause, victim, clean = (review(path, "--fail-on", "important") for path in ("cart.py", "user.py", "clean.py"))

    assert (cause.code, victim.code, clean.code) == (1, 1, 0)
    assert cause.titles == victim.titles and "`cart.average` is gone" in cause.titles[0]
    assert "found 2 concerns outside the given paths" in clean.err
