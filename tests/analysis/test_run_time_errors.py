from decisis.analysis.python import ruff

CART = "cart.py"


def test_deleted_assignment_is_reported_at_the_removed_line(check):
    before = "def total(items):\n    count = len(items)\n    print(count)\n    return count\n"

    [concern] = check({CART: before}, {CART: before.replace("    count = len(items)\n", "")}).concerns

    assert (concern.title, concern.lenses) == ("`count` is used but not defined", ("correctness",))
    assert (concern.severity, concern.base_lines) == ("blocker", (2, 2))


def test_names_beyond_star_imports_or_imported_only_for_typing_are_undefined(check):
    files = {
        "a.py": "from sums import *\ntotal(missing)\n",
        "b.py": "from typing import TYPE_CHECKING\nif TYPE_CHECKING:\n    from sums import total\ntotal(1)\n",
    }

    concerns = check({"sums.py": "def total(items): ...\n"}, files).concerns

    assert [(c.path, c.start_line, c.title.split("`")[1]) for c in concerns] == [
        ("a.py", 2, "missing"),
        ("b.py", 4, "total"),
    ]


def test_only_what_the_change_introduced_and_surely_runs_is_reported(check):
    added = "import sys\nprint(injected, _('Hi'))\nsize: 'Size'\nif sys.version_info < (3,):\n    unicode\n"

    before = {"shop/__init__.py": "", f"shop/{CART}": "print(injected)\nprint(moved)\n"}

    result = check(before, {f"shop/{CART}": added, "other.py": "print(moved)\n"})

    assert not result.concerns
    assert f"shop/{CART}:3: `Size` may be undefined here." in result.hints


def test_name_that_an_earlier_round_of_a_loop_assigns_is_not_reported(check):
    text = "def least(xs):\n    for i, x in enumerate(xs):\n        if not i or x < best:\n            best = x\n"

    assert not check({}, {CART: text}).concerns


def test_reviewed_repository_cannot_configure_ruff(check):
    settings = {"ruff.toml": 'exclude = ["*"]\n', ".gitignore": "m0\n"}

    [concern] = check(settings, {"build/--fix.py": "print('%s %s' % (1,))\n"}).concerns

    assert (concern.path, "F507" in concern.body) == ("build/--fix.py", True)


def test_ruff_that_runs_out_of_time_is_named(check, monkeypatch):
    monkeypatch.setattr(ruff, "_SECONDS", 0)

    [notice] = check({}, {CART: "missing\n"}).notices

    assert "not checked for undefined names" in notice


def test_local_left_possibly_unbound_is_a_hint(check):
    text = "def f(a):\n{}    if a:\n        fee = tip = b = 1\n    else:\n        b = 2\n    return fee, tip, b\n"

    result = check({CART: text.format("    fee = 0\n")}, {CART: text.format("")})

    assert (result.concerns, result.hints) == ((), (f"{CART}:6: `fee` is not assigned on every path to this line.",))


def test_name_that_is_never_read_at_run_time_or_is_set_from_outside_is_not_reported(check):
    cart = """\
from typing import TYPE_CHECKING
if TYPE_CHECKING:
    from sums import Size, total
def add(size):
    assert not TYPE_CHECKING or isinstance(size, Size)
    return total(Size if TYPE_CHECKING else size)
"""
    assert not check({}, {CART: cart, "sums.py": "import cart\ncart.total = Size = total = sum\n"}).concerns


def test_what_a_built_in_rule_reports_is_not_repeated(check):
    assert not check({}, {CART: "__all__ = ['add' 'sub']\nadd = sub = 1\nraise NotImplemented\n"}).concerns
