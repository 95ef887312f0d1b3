from contextlib import closing

import pytest

from decisis.git.history import Blame, History
from decisis.git.process import Git
from decisis.git.repository import Repository
from decisis.learn.escapes import Escape, trace
from decisis.learn.fix_messages import is_fix

SOUND = """\
def average_price(items):
    total = sum(item.price for item in items)
    return round_money(total / max(len(items), 1), 'half-even')


def describe(items):
    return ', '.join(item.name for item in items)
"""
BUGGY = SOUND.replace("max(len(items), 1)", "len(items)")
BUGGY_LINE = "    return round_money(total / len(items), 'half-even')\n"


def traced(folder, message="Fix a crash"):
    """Traces the last commit."""
    with closing(Git(folder)) as git:
        history = History(git)
        fix = history.commit("HEAD")
        return trace(message, fix.parents[0], fix.sha, Repository(git), history, Blame(git))


def fix(repo, path="cart.py", message="Fix a crash"):
    repo.commit({path: (repo.path / path).read_text().replace("len(", "at_least_one(1, ")})
    return traced(repo.path, message)


@pytest.fixture
def bug(repo):
    repo.commit({"cart.py": SOUND, "tax.py": "RATE = 1\n"}, "Start")
    return Escape(repo.commit({"cart.py": BUGGY}, "Simplify the average (#7)"), "cart.py", 3)


@pytest.mark.parametrize(
    "message",
    [
        "fix(cart)!: count empty carts",
        "BUG: average of nothing",
        "[Bugfix] Empty carts",
        "🐛 Fixed the average",
        "cart: avoid dividing by zero",
        "Don't drop the last item",
        "Restore the old rounding",
        "Crash on an empty cart",
        "Count empty carts\n\nFixes #12",
        "Count empty carts\n\nThis was a regression from #7.",
        'Revert "Simplify the average"\n\nThis reverts commit 1234567.',
        "Fix formatting of negative amounts",
        "Fix the average and add tests",
        "Fix a hang when the docs server is down",
        "Fix `test` being read as a keyword",
    ],
)
def test_message_that_reports_a_bug_is_a_fix(message):
    assert is_fix(message)


@pytest.mark.parametrize(
    "message",
    [
        "",
        "Fix typo in an error message",
        "docs: fix the example\n\nFixes #12",
        "fix(deps): update module x to v2",
        "fix(ci): cache wheels",
        "[docs] Fix the install command",
        "Fix lint",
        "Fix formatting",
        "Fix a flaky test",
        "Add a regression test for empty carts",
        "Bump idna from 3.1 to 3.2\n\nThis fixes a crash.",
        "Use a prefix for each fixture",
        "Use fixed-width columns",
        "feat: avoid a second login\n\nFixes #12",
        'Revert "docs: explain carts"',
        'Revert "Revert "Simplify the average""',
    ],
)
def test_chore_or_feature_is_not_a_fix(message):
    assert not is_fix(message)


def test_changed_line_leads_to_its_commit_and_its_place_then(repo, bug):
    repo.commit({"cart.py": f"import math\n\n\n{BUGGY}"})
    assert fix(repo) == bug


def test_added_guard_leads_to_its_neighbours(repo, bug):
    cheapest = "\n\ndef cheapest(items):\n    return min(items)\n"
    added = repo.commit({"cart.py": BUGGY + cheapest})
    repo.commit({"cart.py": SOUND + cheapest})
    repo.commit({"cart.py": SOUND + cheapest.replace(":\n", ":\n    if not items:\n        return None\n")})
    assert traced(repo.path) == Escape(added, "cart.py", 10)


@pytest.mark.parametrize(
    "restyled",
    [
        BUGGY.replace("    ", "\t"),
        BUGGY.replace("\n", "\r\n"),
        BUGGY.replace("'", '"'),
        BUGGY.replace("'half-even')", "'half-even')  # type: ignore"),
        BUGGY.replace(
            "(total / len(items), 'half-even')", '(\n        total / len(items),\n        "half-even",\n    )'
        ),
        BUGGY.replace(BUGGY_LINE, f"    return (\n        {BUGGY_LINE[11:]}    )\n"),
        BUGGY.replace("total", "amount"),
        BUGGY.replace("'", '"') + "\n\nLIMIT = 3\n",
    ],
    ids=["tabs", "line ends", "quotes", "comment", "wrapped", "parentheses", "identifier", "beside real work"],
)
def test_restyling_is_looked_past(repo, bug, restyled):
    repo.commit({"cart.py": restyled})
    assert fix(repo) == bug


def test_one_name_for_another_can_be_the_bug(repo, bug):
    swapped = repo.commit({"cart.py": BUGGY.replace("round_money", "floor_money")})
    repo.commit({"cart.py": BUGGY})
    assert traced(repo.path).introduced_by == swapped


def test_commit_listed_in_the_committed_ignore_file_is_looked_past(repo, bug):
    modernised = repo.commit({"cart.py": BUGGY.replace("'half-even'", "mode=HALF_EVEN")})
    repo.commit({".git-blame-ignore-revs": f"# Upgrade\n{modernised}\nnonsense\n{'0' * 40}\n"})
    repo.commit({"cart.py": BUGGY.replace("'half-even'", "mode=HALF_UP")})
    repo.write({".git-blame-ignore-revs": bug.introduced_by})
    assert traced(repo.path) == bug


@pytest.mark.parametrize("name", ["shop/prices.py", '-odd "näme"\t[1].py'])
def test_renamed_file_is_followed(repo, bug, name):
    repo.commit({"cart.py": None, name: BUGGY})
    repo.commit({name: BUGGY.replace("'", '"')})
    assert fix(repo, name) == bug


def test_moved_code_is_followed_to_the_file_it_left(repo, bug):
    moved, _, rest = BUGGY.partition("\n\n")
    repo.commit({"cart.py": rest, "tax.py": f"RATE = 1\n\n\n{moved}\n"})
    assert fix(repo, "tax.py") == bug


def test_copied_code_belongs_to_whoever_copied_it(repo, bug):
    copy = repo.commit({"cart.py": f"{BUGGY}LIMIT = 3\n", "tax.py": f"RATE = 1\n\n\n{BUGGY}"})
    assert fix(repo, "tax.py") == Escape(copy, "tax.py", 6)


@pytest.mark.parametrize(
    ("right", "wrong"),
    [("for x in y:\n    a(x)\n    b(x)\n", "for x in y:\n    a(x)\nb(x)\n"), ("x = (1,)\n", "x = (1)\n")],
    ids=["indentation", "tuple"],
)
def test_layout_that_has_meaning_can_be_the_bug(repo, right, wrong):
    repo.commit({"run.py": right})
    broke = repo.commit({"run.py": wrong})
    repo.commit({"run.py": right})
    assert traced(repo.path).introduced_by == broke


def test_braces_language_is_read_without_its_comments_and_semicolons(repo):
    repo.commit({"a.js": "const a = 1\n"})
    broke = repo.commit({"a.js": "const a = 1\nget('http://a/b', { tries: 0 })\n"})
    repo.commit({"a.js": 'const a = 1;\n/* Once. */\nget("http://a/b", {\n  tries: 0, // None.\n});\n'})
    repo.commit({"a.js": 'const a = 1;\n/* Once. */\nget("http://a/b", {\n  tries: 1, // One.\n});\n'})
    assert traced(repo.path) == Escape(broke, "a.js", 2)


@pytest.mark.parametrize(
    "files",
    [
        {"README.md": "Carts", "docs/conf.py": "x = 1", "tests/test_cart.py": "x = 1", "cart_test.go": "x"},
        {"cart.py": BUGGY.replace("items):\n", 'items):\n    """Of items."""\n    # In cents.\n')},
        {"cart.py": BUGGY.replace("'", '"').replace(" / ", "/")},
        {"logo.png": b"\0\1"},
        {},
    ],
    ids=["docs and tests", "comments", "formatting", "binary", "empty"],
)
def test_fix_that_changes_no_behaviour_leads_nowhere(repo, bug, files):
    repo.commit(files)
    assert traced(repo.path, "Fix a regression from #7") is None


@pytest.mark.parametrize(
    "words",
    [
        "This reverts commit {sha}.",
        'Fixes: {sha:.12} ("Simplify the average")',
        "A regression from #7.",
        "Introduced in commit `{sha:.7}`",
        'Revert "Simplify the average (#7)"',
    ],
)
def test_named_culprit_wins_over_blame(repo, bug, words):
    repo.commit({"tax.py": "RATE = 2\n"})
    repo.commit({"tax.py": "RATE = 3\n"})
    assert traced(repo.path, f"Fix the rate\n\n{words.format(sha=bug.introduced_by)}") == bug


@pytest.mark.parametrize(
    "words",
    [
        "Fixes #7",
        "Fixes: #7",
        "A regression from #70",
        "Introduced in {aside}",
        "Introduced in 0123456789ab",
        "Introduced in other/project#7",
        "Seen since #7",
    ],
)
def test_issue_number_stranger_or_loose_word_is_not_the_culprit(repo, bug, words):
    aside = repo.git("commit-tree", "HEAD^{tree}", "-p", "HEAD^", "-m", "Aside")
    rate = repo.commit({"tax.py": "RATE = 2\n"})
    repo.commit({"tax.py": "RATE = 3\n"})
    assert traced(repo.path, f"Fix the rate\n\n{words.format(aside=aside)}") == Escape(rate, "tax.py", 1)


def test_loose_word_counts_when_that_change_touched_the_fixed_file(repo, bug):
    repo.commit({"cart.py": f"{BUGGY}LIMIT = 3\n"})
    repo.commit({"cart.py": f"{BUGGY}LIMIT = 4\n"})
    assert traced(repo.path, "Fix the limit\n\nWrong since https://git.invalid/shop/shop/pull/7") == bug


def test_named_merge_leads_to_the_commit_inside_it(repo):
    repo.commit({"cart.py": SOUND})
    repo.git("checkout", "-q", "-b", "topic")
    broke = repo.commit({"cart.py": BUGGY})
    repo.commit({"tax.py": "RATE = 1\n"})
    repo.git("checkout", "-q", "main")
    repo.git("merge", "--no-ff", "-m", "Merge pull request #9 from shop/topic", "topic")
    assert fix(repo, message="Fix a regression from #9") == Escape(broke, "cart.py", 3)


def test_reverted_removal_of_a_file_has_no_place_to_point_at(repo, bug):
    removal = repo.commit({"tax.py": None})
    repo.commit({"tax.py": "RATE = 1\n"})
    assert traced(repo.path, f"This reverts commit {removal}.") is None


def test_git_settings_do_not_alter_the_result(repo, bug):
    repo.commit({".gitattributes": "*.py diff=upside\n"})
    (repo.path / ".git" / "skip").write_text(bug.introduced_by)
    for name in (".git/skip", "absent"):
        repo.git("config", "--add", "blame.ignoreRevsFile", name)
    for setting in ("diff.upside.textconv=tac", "blame.showRoot=true", "color.ui=always", "grep.patternType=perl"):
        repo.git("config", *setting.split("="))
    assert fix(repo) == bug
    assert traced(repo.path, "Fix a regression from #7") == bug


def test_line_as_old_as_the_repository_leads_nowhere(repo):
    repo.commit({"cart.py": BUGGY})
    assert fix(repo) is None


def test_edge_of_a_shallow_clone_is_not_blamed(repo, bug, tmp_path):
    repo.commit({"tax.py": "RATE = 2\n"})
    fix(repo)
    repo.git("clone", "-q", "--depth=2", repo.path.as_uri(), str(tmp_path / "shallow"))
    assert traced(tmp_path / "shallow", "Fix a regression from #7") is None


@pytest.mark.parametrize("version", ["HEAD", "HEAD~1", "HEAD~2"])
def test_missing_blob_leads_nowhere(repo, bug, version):
    fix(repo)
    blob = repo.git("rev-parse", f"{version}:cart.py")
    (repo.path / ".git" / "objects" / blob[:2] / blob[2:]).unlink()
    assert traced(repo.path) is None


@pytest.mark.parametrize(
    "files",
    [{f"part{n}.py": "x = 1\n" for n in range(40)}, {"table.py": "x = 1\n" * 5000}],
    ids=["many files", "many lines"],
)
def test_huge_fix_is_refused(repo, bug, files):
    repo.write(files)
    assert fix(repo) is None
