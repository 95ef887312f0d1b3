"""Odd files, odd paths and odd git settings."""

import json
import os
from pathlib import Path

import pytest

from tests.fakes.anthropic import calls
from tests.proposals import LFS, answers, comments, on, sent, statuses
from tests.shop import FILLER, raises


def notebook(code, output, indent=1):
    shown = {"output_type": "display_data", "data": {"image/png": output, "text/plain": [output[:40] + "\n", "x"]}}
    cell = {"cell_type": "code", "metadata": {"source": output[:40]}, "outputs": [shown], "source": code}
    return json.dumps({"cells": [cell], "metadata": {"widgets": output[:40]}, "nbformat": 4}, indent=indent)


def test_binaries_and_lfs_pointers_are_listed_and_the_code_is_reviewed(propose, model):
    before = {"chart.tgz": b"\x1f\x8b\0\0\1", "deploy.py": "a = 1\n", "weights.bin": LFS.format("a" * 64)}
    after = {"chart.tgz": b"\x1f\x8b\0\0\2", "deploy.py": "a = 2\n", "weights.bin": LFS.format("b" * 64)}

    _, result = propose(before, after)

    assert statuses(result) == {"chart.tgz": "binary", "deploy.py": "reviewed", "weights.bin": "Git LFS pointer"}
    assert result.json["outcome"] == "complete" and "+1\ta = 2" in sent(model) and "sha256" not in sent(model)


def test_any_path_is_reviewed_and_commented_on_under_its_real_name(propose, model):
    paths = ["données/año fiscal.py", "-rf.py", ":(glob)*.py", "[a]?.py", "two\nlines.py", 'x b/"y"\t\\.py']
    tools = [("history", {"path": path, "start_line": 1, "end_line": 1}) for path in paths]
    raised = [on(path, "a = 2", 1) | {"path": path.replace("\n", r"\x0a")} for path in paths]

    pull, result = propose(dict.fromkeys(paths, "a = 1\n"), dict.fromkeys(paths, "a = 2\n"), *raised, tools=tools)

    assert statuses(result) == dict.fromkeys(paths, "reviewed")
    assert comments(pull).keys() == {(path, 1, 1) for path in paths}
    assert all("+a = 2" in answer for answer in answers(model)) and r"=== two\x0alines.py (" in sent(model)


def test_names_that_are_not_utf_8_stay_apart_and_their_concerns_reach_the_summary(propose, model):
    names = {b"caf\xe9.py": r"caf\xe9.py", b"caf\xe8.py": r"caf\xe8.py", rb"caf\xe9.py": r"caf\x5cxe9.py"}
    after = {os.fsdecode(name): f"a = {n}\n" for n, name in enumerate(names)}
    tools = [("history", {"path": path, "start_line": 1, "end_line": 1}) for path in names.values()]

    pull, result = propose({}, after, on(r"caf\xe8.py", "a = 1", 1, body="THE-BODY"), tools=tools)

    assert statuses(result) == dict.fromkeys(names.values(), "reviewed")
    assert all(f"+a = {n}" in answer for n, answer in enumerate(answers(model)))
    assert (result.code, pull.reviews) == (0, []) and "THE-BODY" in pull.comments[0]["body"]


def test_a_rename_shows_both_paths_and_only_its_changed_line(propose, model):
    other = FILLER.lower()
    after = {"util.py": None, "lib/util.py": FILLER, "old.py": None, "new.py": other.replace("= 30", "= -30")}

    pull, _ = propose({"util.py": FILLER, "old.py": other}, after, on("old.py", "setting_30 = -30", 31))

    text = sent(model)
    assert "lib/util.py (renamed from util.py, +0 -0)" in text and "new.py (renamed from old.py, +1 -1)" in text
    assert "SETTING_9 =" not in text and "setting_9 =" not in text and list(comments(pull)) == [("new.py", 31, 31)]


def test_crlf_lines_are_found_by_an_lf_quote_and_get_no_mixed_endings(propose):
    two = on("build.bat", "set A=2\nset B=2", 2, suggestion="set A=3\nset B=3")
    last = on("run.bat", "go 2", 2, suggestion="cd app\ngo 3")
    after = {"build.bat": "@echo off\r\nset A=2\r\nset B=2", "run.bat": "@echo on\r\ngo 2"}

    pull, _ = propose({"build.bat": "@echo off\r\nset A=1\r\nset B=1"}, after, two, last)

    assert comments(pull).keys() == {("build.bat", 2, 3), ("run.bat", 2, 2)}
    assert not any("```suggestion" in body or "\r" in body for body in comments(pull).values())


def test_submodules_links_and_modes_are_described_and_nothing_is_followed(review, model, repo):
    def commit(pointer):
        repo.git("update-index", "--add", "--cacheinfo", f"160000,{pointer * 40},vendor/kit")
        repo.git("commit", "-qm", "Point")

    repo.commit({"v2/notes.txt": "BEHIND-THE-LINK", "run.sh": "go\n", "was-file": "text\n"})
    commit("1")
    repo.write({"latest": Path("v2"), "was-file": Path("run.sh")})
    (repo.path / "run.sh").chmod(0o755)
    repo.git("add", "latest", "was-file", "run.sh")
    commit("2")
    tools = [("read", {"path": path}) for path in ("latest", "latest/notes.txt", "vendor/kit")]
    model.script("correctness", calls(*tools), raises())

    result = review("--base", "HEAD~", "--head", "HEAD")

    assert (result.json["outcome"], statuses(result)["vendor/kit"]) == ("complete", "submodule pointer")
    for fact in ("latest (added, a symbolic link", "run.sh (modified, mode 100644 to 100755", "mode 100644 to 120000"):
        assert fact in sent(model)
    assert "vendor/kit (modified, a pointer to a commit" in sent(model) and "BEHIND-THE-LINK" not in sent(model)


@pytest.mark.thorough
@pytest.mark.parametrize("indent", [1, None], ids=["as Jupyter saves it", "on one line"])
def test_a_notebooks_code_is_reviewed_at_its_true_lines_and_no_output_is_sent(propose, model, indent):
    old, new = (["import math\n", "\n", f'rate = sums["a"] / {n}\n', "plot(rate)"] for n in (1, 0))
    before = {"plots.ipynb": notebook(old, "OUTPUT1" * 130_000, indent), "rerun.ipynb": notebook(["a"], "OUTPUT1")}
    after = {"plots.ipynb": notebook(new, "OUTPUT2" * 130_000, indent), "rerun.ipynb": notebook(["a"], "OUTPUT2")}
    line = next(n for n, text in enumerate(after["plots.ipynb"].split("\n"), 1) if "rate = " in text)
    tools = [
        ("read", {"path": "plots.ipynb"}),
        ("grep", {"pattern": "OUT.UT|rate =", "context": 50}),
        ("grep", {"pattern": "."}),
        ("read", {"path": "plots.ipynb", "side": "base"}),
        ("history", {"path": "plots.ipynb", "start_line": 1, "end_line": 99}),
        ("find_references", {"name": "rate"}),
    ]
    raised = on("plots.ipynb", 'rate = sums["a"] / 0', 1, suggestion='rate = sums["a"]')

    pull, result = propose(before, after, raised, tools=tools)

    assert statuses(result) == {"plots.ipynb": "reviewed", "rerun.ipynb": "only outputs or metadata changed"}
    assert not any("OUTPUT" in json.dumps(request.body) for request in model.requests)
    assert raised["quote"] in model.requests[0].text and all("/ 0" in answer for answer in answers(model)[:3])
    assert "```suggestion" not in comments(pull)["plots.ipynb", line, line]


def test_what_cannot_be_read_is_unreviewed_and_never_sent(propose, model):
    after = {
        "merged.ipynb": "<<<<<<< ours\n" + notebook(["a"], "OUTPUT"),
        "app.js": "/*" + "\0" * 99 + "*/ run();",
        "a.py": "a = 1\n",
    }
    tools = [("read", {"path": "merged.ipynb"}), ("grep", {"pattern": "OUT.UT"})]

    _, result = propose({"app.js": "start();\n"}, after, tools=tools)

    assert "not valid JSON" in statuses(result)["merged.ipynb"] and "now binary" in statuses(result)["app.js"]
    assert result.json["outcome"] == "partial" and "OUTPUT" not in sent(model)


def test_the_users_git_config_alters_nothing_that_is_sent_or_reported(review, model, repo, tmp_path):
    text = f"def first():\n\n    pass\n{FILLER}"
    repo.commit({"a.py": text, "old.txt": FILLER})
    repo.git("checkout", "-q", "-b", "topic")
    repo.commit({"old.txt": None, "é/new.txt": f"{FILLER}x\n"})
    repo.write({"a.py": text.replace("pass", "return").replace("= 9\n", "= -9\n"), "fresh.txt": "a\r\n"})
    (tmp_path / "attributes").write_text("* -diff linguist-generated\n")
    odd = f"""
        [diff]
        noprefix = true\n mnemonicPrefix = true\n context = 9\n interHunkContext = 20\n algorithm = patience
        renames = false\n renameLimit = 1\n external = false\n orderFile = absent\n relative = true
        suppressBlankEmpty = true\n colorMoved = zebra
        [color]\n ui = always\n diff = always\n grep = always
        [core]\n abbrev = 20\n quotePath = true\n bigFileThreshold = 1\n pager = false
        attributesFile = {tmp_path}/attributes
        [grep]\n column = true\n patternType = fixed\n fullName = false
        [log]\n decorate = full\n showSignature = true\n follow = true\n date = relative
        [format]\n pretty = raw
        [status]\n showUntrackedFiles = no
        [commit]\n gpgSign = true
        [i18n]\n logOutputEncoding = UTF-16
    """

    def outcome(**env):
        tools = [("grep", {"pattern": "-9$"}), ("history", {"path": "é/new.txt", "start_line": 61, "end_line": 61})]
        model.script("correctness", calls(*tools), raises(on("a.py", "SETTING_9 = -9", 13)))
        dates = dict.fromkeys(("GIT_COMMITTER_DATE", "GIT_AUTHOR_DATE"), "2026-01-01T00:00Z")
        report = review("--fresh", **dates, **env).json
        return report["outcome"], report["files"], report["concerns"], model.of("correctness")[-1].text.split("\n")

    plain = outcome()
    (tmp_path / "home" / ".gitconfig").write_text(odd)

    assert outcome(GIT_DIFF_OPTS="-u0", GIT_ICASE_PATHSPECS="1") == plain
    assert plain[0] == "complete" and plain[2][0]["start_line"] == 13 and "a.py:13:SETTING_9 = -9" in plain[3]


def test_a_very_long_line_costs_little_and_hides_no_code(propose, model):
    text = f"TABLE = [{'1, ' * 30_000}]\nLOGO = '{{}}'\n"
    after = {"art.rb": text.format("QUJD" * 200_000 + "'; steal = '1")}
    raised = on("art.rb", f"LOGO = '{'QUJD' * 15} [799940 more characters]'; steal = '1'", 2, suggestion="LOGO = ''")

    pull, result = propose({"art.rb": text.format("")}, after, raised)

    assert statuses(result) == {"art.rb": "reviewed"} and raised["quote"] in sent(model)
    assert len(model.requests[0].text) < 40_000 and "```suggestion" not in comments(pull)["art.rb", 2, 2]


def test_an_empty_diff_is_skipped_without_a_model_call(propose, model):
    _, result = propose({"a.py": ""}, {})

    assert (result.code, result.json["outcome"], model.requests) == (0, "skipped", [])


def test_a_repository_in_a_folder_with_an_odd_name_is_reviewed(decisis, shop, tmp_path):
    shop.write({"new.py": "a = 1\n"})
    folder = shop.path.rename(tmp_path / os.fsdecode(b"caf\xe9: x"))

    assert statuses(decisis("review", "-C", folder, "--format", "json")).keys() == {"cart.py", "new.py"}


def test_a_line_break_in_a_name_does_not_get_a_file_past_ignore(review, model, repo):
    repo.commit({".decisis/config.yml": "ignore: '*.pem'\n"})
    repo.write({"a\nb/key.pem": "PRIVATE", "code.pem\n": "a = 1"})

    assert statuses(review()) == {"a\nb/key.pem": "matches `ignore`", "code.pem\n": "reviewed"}
