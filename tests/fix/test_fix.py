"""`decisis fix` on a small project whose tests really run."""

import os
import select
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest

from decisis.fix.worktree import Suite
from tests.fakes.anthropic import call, error
from tests.shop import agreeable, concern, on_main, raises

PYTEST = f"PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 {sys.executable} -m pytest -q"
TESTS = """\
from types import SimpleNamespace
from cart import average

def test_average():
    assert average([SimpleNamespace(price=2), SimpleNamespace(price=4)]) == 3
"""
NEW_TEST = {
    "path": "test_empty.py",
    "old": "",
    "new": "import cart\ndef test_it():\n    assert cart.average([]) == 0\n",
}
GUARD = "/ count if count else 0"


def patch(new, *tests, path="cart.py", old="/ count"):
    return call("submit_patch", edits=[{"path": path, "old": old, "new": new}], tests=list(tests), summary="Guard it")


def finding(removes_defect, note="Followed it."):
    return call("submit_inspection", removes_defect=removes_defect, note=note)


@pytest.fixture
def project(shop, model):
    def configure(command=PYTEST, attempts=1, more=""):
        on_main(shop, {".decisis/config.yml": f"test_command: |\n  {command}\nfix_attempts: {attempts}\n{more}"})

    shop.head = shop.commit({"test_cart.py": TESTS})
    model.script("correctness", raises(concern()))
    model.default = lambda request: finding(True) if request.role == "inspector" else agreeable(request)
    return configure


@pytest.fixture
def fix(decisis, shop):
    return lambda *args, **env: decisis("fix", "-C", shop.path, *args, **env)


def state(shop):
    return [shop.git(*args) for args in (("status", "--porcelain"), ("for-each-ref",), ("worktree", "list"), ("diff",))]


def test_a_failing_patch_is_repaired_and_printed_with_a_test_that_proves_it(project, fix, model, shop):
    project()
    model.script("fixer 1", patch("/ (count + 1)", NEW_TEST), patch(GUARD, NEW_TEST))
    before = state(shop)

    result = fix()

    assert "assert 2.0 == 3" in model.of("fixer 1")[1].text
    assert (result.code, state(shop)) == (0, before) and "a test that fails without it" in result.err
    subprocess.run(["git", "apply"], input=result.out.encode(), cwd=shop.path, check=True)
    assert GUARD in (shop.path / "cart.py").read_text() and (shop.path / "test_empty.py").exists()


@pytest.mark.thorough
def test_a_reused_review_of_what_is_staged_can_be_fixed_without_another(project, fix, review, model, shop):
    project()
    shop.git("reset", "-q", "--soft", shop.base)
    model.script("fixer 1", patch(GUARD, NEW_TEST))
    review("--staged")
    shop.git("commit", "-q", "--amend", "--only", "--no-edit", "--date=2001-02-03T04:05:06")
    assert review("--staged").json["reused"]

    result = fix("--staged")

    assert (result.code, len(model.of("correctness"))) == (0, 1) and GUARD in result.out


def test_a_review_of_some_paths_is_not_taken_for_the_whole_change(project, fix, review, model):
    project()
    model.script("correctness", raises())
    review("test_cart.py")

    result = fix()

    assert len(model.of("correctness")) == 2 and "no confirmed concern" in result.err


@pytest.mark.thorough
def test_when_no_patch_passes_nothing_changes(project, fix, model, shop):
    project()
    model.script("fixer 1", *[patch("/ (count + 1)")] * 9)
    before = state(shop)

    result = fix("--apply")

    assert (result.code, result.out, state(shop), len(model.of("fixer 1"))) == (3, "", before, 3)
    assert "nothing was changed" in result.err and "tests fail" in result.err


def test_the_smallest_patch_that_the_verifier_accepts_is_applied_to_uncommitted_work(project, fix, review, model, shop):
    project("true", attempts=3)
    (shop.path / "cart.py").chmod(0o755)
    shop.write({"draft.txt": "mine"})
    for number, new in enumerate((f"{GUARD}\n\n\n\n# LARGE", "/ 1  # SMALLEST", f"{GUARD}\n# MIDDLE"), 1):
        model.script(f"fixer {number}", patch(new))
    model.script("inspector", finding(False, "It drops the division."))
    review()

    result = fix("--apply", "--format", "json")

    assert (result.code, result.json["applied"], result.json["has_test"]) == (0, True, False)
    assert "SMALLEST" in model.of("inspector")[0].text and "MIDDLE" in (shop.path / "cart.py").read_text()
    assert len(model.of("correctness")) == 1 and os.access(shop.path / "cart.py", os.X_OK)
    assert (shop.path / "draft.txt").read_text() == "mine" and shop.git("diff", "--cached") == ""


@pytest.mark.thorough
def test_a_test_that_passes_without_the_fix_proves_nothing(project, fix, model):
    project("true")
    model.script("fixer 1", *[patch(GUARD, NEW_TEST)] * 3)

    result = fix()

    assert "does not show the defect" in model.of("fixer 1")[1].text and "No test shows" in result.err


def test_a_patch_that_no_longer_fits_leaves_the_work_tree_alone(project, fix, model, shop):
    project("true")
    model.script("fixer 1", lambda request: (shop.write({"cart.py": "edited meanwhile\n"}), patch(GUARD, NEW_TEST))[1])
    model.script("fixer 1", call("submit_patch", edits=[], tests=[], summary="No better one."))

    assert fix("--apply").code == 3
    assert (shop.path / "cart.py").read_text() == "edited meanwhile\n" and not (shop.path / "test_empty.py").exists()


def test_fixing_is_off_until_the_base_names_a_test_command(project, fix, model, shop, tmp_path):
    shop.commit({".decisis/config.yml": f"test_command: touch {tmp_path}/ran\n"})

    result = fix()

    assert (result.code, model.requests, (tmp_path / "ran").exists()) == (2, [], False)
    assert "`test_command`" in result.err


def test_tests_get_no_secret_and_meet_their_time_limit(project, fix, model, hub):
    project("env; cat .git/config; sleep 60", more="test_timeout_s: 0.2\n")
    model.script("fixer 1", call("submit_patch", edits=[], tests=[], summary="None."))

    assert fix(OTHER_CREDENTIAL="OTHER-VALUE").code == 3

    seen = model.of("fixer 1")[0].text.split('kind="the test command"')[1]
    assert "HOME=" in seen and "test_timeout_s" in seen and f"HOME={os.environ['HOME']}\n" not in seen
    assert not any(name in seen for name in ("ANTHROPIC", "GITHUB_", "OTHER-VALUE", "[remote"))


def test_tests_see_no_other_process_where_the_system_allows_it(tmp_path):
    suite = Suite(f"test -e /proc/{os.getpid()}/environ", 10, os.environ, threading.Event())
    if not suite.is_isolated:
        pytest.skip("This system has no user namespaces.")

    assert suite.run(tmp_path, tmp_path / "home").output.endswith("[exit status 1]")


@pytest.mark.thorough
def test_ctrl_c_ends_the_tests_and_leaves_nothing_behind(project, model, shop, tmp_path):
    started, scratch = tmp_path / "started", tmp_path / "scratch"
    scratch.mkdir()
    project(f"if grep -q else cart.py; then touch {started}; sleep 60; fi")
    model.script("fixer 1", patch(GUARD))
    before = state(shop)
    command = [sys.executable, "-m", "decisis", "fix", "--apply", "-C", shop.path]
    with subprocess.Popen(command, env=os.environ | {"TMPDIR": str(scratch)}, stderr=subprocess.PIPE) as process:
        while not started.exists() and process.poll() is None:
            time.sleep(0.02)
        process.send_signal(signal.SIGINT)
        _, err = process.communicate(timeout=30)

    assert (process.returncode, state(shop), list(scratch.iterdir())) == (3, before, [])
    assert b"interrupted" in err and b"Traceback" not in err


def test_on_github_the_patch_is_a_pull_request_against_the_branch(project, action, model, hub, shop):
    project("true")
    hub.people["bob"], hub.permissions["contents"] = "write", "write"
    pull = hub.open_pull(7, shop.head)
    pull.branch = "topic"
    action(pull)
    model.script("fixer 1", patch(GUARD))

    for _ in range(2):
        action.on(*pull.comment_event(pull.reply("bob", pull.review_comments[0], "/decisis fix")))

    [offered] = [other for other in hub.pulls.values() if other is not pull]
    assert (offered.base, [file["filename"] for file in offered.files()]) == ("topic", ["cart.py"])
    assert sum(offered.html_url in comment["body"] for comment in pull.review_comments) == 2
    assert shop.git("rev-parse", "topic") == shop.head and len(model.of("fixer 1")) == 1


def test_a_forks_code_is_never_run(project, action, model, hub, shop, tmp_path):
    project(f"touch {tmp_path}/ran")
    hub.people["bob"] = "admin"
    fork = hub.open_pull(7, shop.head, fork=True)
    action(fork)

    action.on(*fork.comment_event(fork.comment("bob", "/decisis fix")))

    assert "only for" in fork.comments[-1]["body"] and not Path(tmp_path / "ran").exists()


def test_a_command_that_cannot_start_costs_no_fixer_and_another_head_is_not_applied(project, fix, model):
    project(".venv/bin/pytest")

    wrong, elsewhere = fix(), fix("--apply", "--head", "main")

    assert (wrong.code, model.of("fixer 1")) == (2, []) and "not found" in wrong.err
    assert elsewhere.code == 2 and "not checked out" in elsewhere.err


def test_a_patch_that_weakens_the_tests_comes_last_and_is_named(project, fix, model):
    project("! grep -q WRONG cart.py || ! grep -q assert test_cart.py", attempts=2)
    edits = [
        {"path": "cart.py", "old": "/ count", "new": "# WRONG"},
        {"path": "test_cart.py", "old": "assert", "new": ""},
    ]
    model.script("fixer 1", call("submit_patch", edits=edits, tests=[], summary="Weaken"))
    model.script("fixer 2", patch(GUARD + "\n" * 9))
    model.script("inspector", finding(False))

    result = fix("--format", "json")

    assert ["asserted the defect" in request.text for request in model.of("inspector")] == [False, True]
    assert result.json["needs_test_edits"] and "edits existing tests" in result.err


@pytest.mark.thorough
def test_a_concern_of_an_unfinished_review_is_found_by_id_and_a_failure_is_no_wrong_id(project, fix, review, model):
    project("false")
    refused = error(401, "authentication_error", "bad key")
    model.default = lambda request: refused
    [found] = review().json["concerns"]
    model.script("fixer 1", patch(GUARD))

    named = fix(found["id"])
    assert len(model.of("correctness")) == 1 and "tests fail with its last patch. The Anthropic API" in named.err
    unknown = fix("abc")
    assert unknown.code == 3 and "did not finish" in unknown.err and "bad key" in unknown.err


def test_tests_can_be_signalled_like_any_process(tmp_path):
    assert not Suite("kill $$; true", 10, os.environ, threading.Event()).run(tmp_path, tmp_path / "home").passed


def test_tests_end_when_decisis_is_killed(tmp_path):
    os.mkfifo(tmp_path / "alive")
    code = (
        "import os, pathlib, threading, decisis.fix.worktree as s; here = pathlib.Path();"
        "s.Suite('sleep 30 > alive', 60, os.environ, threading.Event()).run(here, here / 'home')"
    )
    with subprocess.Popen([sys.executable, "-c", code], cwd=tmp_path) as process, (tmp_path / "alive").open() as alive:
        process.kill()

        assert select.select([alive], [], [], 10)[0] and alive.read() == ""


@pytest.mark.thorough
def test_on_github_a_failure_fails_the_job_and_a_rerun_goes_on_from_there(project, action, model, hub, shop):
    project("true")
    hub.people["bob"], hub.permissions["contents"], hub.actions_may_open_pulls = "write", "write", False
    pull = hub.open_pull(7, shop.head)
    pull.branch = "topic"
    action(pull)
    model.script("fixer 1", error(401, "authentication_error", "bad key"), patch(GUARD))
    event = pull.comment_event(pull.comment("bob", "/decisis fix"))

    failed = action.on(*event)
    assert (failed.code, failed.outputs["outcome"]) == (3, "failed") and "bad key" in pull.comments[-1]["body"]
    assert action.on(*event).code == 0 and "/compare/topic...decisis/fix-7-" in pull.comments[-1]["body"]
    assert "the tests pass" in pull.comments[-1]["body"]
    hub.actions_may_open_pulls = True

    again = action.on(*pull.comment_event(pull.comment("bob", "/decisis fix")))

    assert (again.code, len(hub.pulls), len(model.of("fixer 1"))) == (0, 2, 2)


@pytest.mark.thorough
def test_a_patch_that_could_not_be_pushed_is_not_paid_for_or_shows_its_cost(project, action, model, hub, shop):
    project("true")
    hub.people["bob"], hub.permissions["contents"] = "write", "write"
    pull = hub.open_pull(7, shop.head)
    pull.branch = "topic"
    action(pull)
    model.script("fixer 1", patch(GUARD))
    event = pull.comment_event(pull.comment("bob", "/decisis fix"))
    shop.git("branch", "decisis")

    assert (action.on(*event).code, model.of("fixer 1")) == (3, [])
    assert "a branch named `decisis` exists" in pull.comments[-1]["body"]

    shop.git("branch", "-D", "decisis")
    hub.fail("POST", "/git/trees$", 502, times=9)
    result = action.on(*event)
    assert result.code == 3 and float(result.outputs["cost-usd"]) > 0 and "Cost: " in pull.comments[-1]["body"]
