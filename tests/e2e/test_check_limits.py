"""A check that cannot parse a file, crashes or runs long gives a notice, fails no job and closes no concern."""

import os
import signal
import time

import pytest

from tests.shop import concern, on_main, raises

STATIC = {"model": "none", "fail_on": "blocker"}
NEWER_GO = 'package main\n\nvar name = new("x")\n'


class Panic(BaseException):
    pass


def fails(error):
    def check(*args):
        raise error

    return check


def dies(*args):
    os.kill(os.getpid(), signal.SIGKILL)


def hangs(*args):
    signal.signal(signal.SIGTERM, signal.SIG_IGN)  # As native code does.
    time.sleep(60)


def test_newer_syntax_is_a_notice_and_is_not_called_checked(decisis, shop):
    shop.commit({"main.go": NEWER_GO})

    result = decisis("review", "-C", shop.path, "--fail-on", "nit")

    assert result.code == 0 and "complete: the checks found nothing in 1 file; 1 file was not read" in result.said
    assert "main.go" in result.err and "newer than the parser" in result.err


def test_a_concern_stays_open_while_the_file_that_lost_the_name_cannot_be_parsed(action, hub, shop):
    on_main(shop, {"go.mod": "module shop\n", "a.go": "package main\n\nfunc rate() {}\n"})
    shop.git("merge", "-q", "--no-edit", "main")
    pull = hub.open_pull(8, shop.commit({"a.go": "package main\n", "b.go": "package main\n\nvar x = rate\n"}))
    [title] = action(pull, **STATIC).titles
    pull.push(shop.commit({"a.go": f"{NEWER_GO}\n// No rate.\n"}))

    result = action(pull, **STATIC)

    assert (result.json["outcome"], result.titles) == ("complete", [title])


@pytest.mark.thorough
@pytest.mark.parametrize("check", [fails(KeyError()), fails(Panic()), dies], ids=["exception", "panic", "killed"])
def test_a_crash_is_a_notice_and_the_other_checks_still_count(review, shop, monkeypatch, check):
    monkeypatch.setattr("decisis.analysis.go.check.check_go", check)
    shop.commit({"main.go": "package main\n", "jobs.py": "print(missing)\n"})

    result = review()

    assert (result.code, result.json["outcome"], len(result.titles)) == (0, "complete", 1)
    assert "check of Go did not finish" in result.err
    assert [file["path"] for file in result.json["files"] if file["status"] != "reviewed"] == ["main.go"]


@pytest.mark.thorough
def test_a_crash_closes_no_concern(action, hub, shop, monkeypatch):
    pull = hub.open_pull(8, shop.commit({"jobs.py": "print(missing)\n"}))
    [title] = action(pull, **STATIC).titles
    pull.push(shop.commit({"notes.txt": "x\n"}))
    monkeypatch.setattr("decisis.analysis.python.check.check_python", dies)

    assert action(pull, **STATIC).titles == [title]


@pytest.mark.thorough
def test_a_check_that_hangs_is_stopped_in_time_for_the_reviewers(review, model, shop, monkeypatch):
    monkeypatch.setattr("decisis.analysis.python.check.check_python", hangs)
    model.script("correctness", raises(concern()))

    result = review("--timeout-s", "12")

    assert (result.code, result.json["outcome"], result.titles) == (0, "complete", [concern()["title"]])
    assert "Python did not finish" in result.err and "timeout_s" in result.err


@pytest.mark.thorough
@pytest.mark.parametrize(
    ("suffix", "header", "declare", "use"),
    [
        ("go", "package shop\n", "func {}() {{}}\n", "var _ = {}\n"),
        ("ts", "", "export function {}() {{}}\n", "import {{ {} }} from './index'\n"),
    ],
)
def test_thousands_of_renames_make_two_concerns(review, shop, suffix, header, declare, use):
    def code(line, name, count):
        return header + "".join(line.format(f"{name}{number}") for number in range(count))

    manifests = {"go.mod": "module example.com/shop\n", "package.json": '{"name": "a", "version": "1", "files": []}'}
    old = {f"index.{suffix}": code(declare, "Old", 5_000), f"use.{suffix}": code(use, "Old", 2_500)}
    base = shop.commit(manifests | old)
    head = shop.commit({f"index.{suffix}": code(declare, "New", 5_000)})

    result = review("--base", base, "--head", head)

    assert [found["severity"] for found in result.json["concerns"]] == ["blocker", "important"]
