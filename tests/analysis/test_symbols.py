from concurrent.futures import ThreadPoolExecutor

import pytest

from decisis.analysis.symbols.references import find_references
from decisis.analysis.symbols.view import symbol_view

STEPS = "".join(f"    step_{n} = {n}\n" for n in range(12))
CART = "class Cart:\n    def total(self, tax):\n        return tax\n\n\n"
CART += f"def checkout(cart):\n{STEPS}    return cart.total(1)\n"


def is_secret(path):
    return path.startswith("secret/")


@pytest.fixture
def view(repo):
    def run(before, after):
        base, head = repo.commit(before), repo.commit(after)
        workspace = repo.open()
        change = workspace.change(base, head)
        return symbol_view(change, change.files, workspace, is_secret)

    return run


@pytest.mark.parametrize(
    ("path", "code", "old", "new"),
    [
        ("a.py", "class Cart:\n    def total(self, PARAMETERS):\n        return 1\n", "tax", "tax, tip"),
        ("a.tsx", "export class Cart {\n  total = (PARAMETERS) => {\n    return <b />\n  }\n}\n", "a: T", "a: T[]"),
        ("a.js", "Cart.prototype.total = function (PARAMETERS) {\n  return 1\n}\n", "tax", "tax, tip"),
        ("a.go", "package a\n\nfunc (c *Cart[T]) total(PARAMETERS) int {\n\treturn 1\n}\n", "tax int", "tax uint"),
    ],
)
def test_a_new_signature_is_shown_beside_the_old(view, path, code, old, new):
    changed = view({path: code.replace("PARAMETERS", old)}, {path: code.replace("PARAMETERS", new)}).changed

    _, heading, was, now = changed.split("\n")
    assert heading == "  re-signed Cart.total"
    assert f"{old})" in was and f"{new})" in now


def test_a_rename_is_told_from_a_removal_and_its_stale_callers_are_listed_source_first(view):
    files = {
        "a.py": "def fetch_all():\n    return 1\n\n\ndef spare():\n    return 2\n",
        "a_test.py": "def test_it():\n    fetch_all()\n",
        "z.py": "# fetch_all\nNOTE = 'fetch_all'\n\n\ndef report():\n    return fetch_all()\n",
        "other.go": "package a\n\nvar x = fetch_all()\n",
        "secret/b.py": "fetch_all()\n",
    }

    found = view(files, {"a.py": "def load_all():\n    return 1\n", "secret/b.py": "def hidden():\n    fetch_all()\n"})

    assert found.changed == "a.py:\n  renamed fetch_all to load_all\n  removed spare: def spare()"
    rows = [row for row in found.callers.split("\n") if "fetch_all()" in row]
    assert rows == ["z.py:6 (in report): return fetch_all()", "a_test.py:2 (in test_it): fetch_all()"]
    assert "secret" not in str(found)


def test_a_short_function_is_shown_whole_unless_the_diff_does_that(view):
    found = view({"cart.py": CART}, {"cart.py": CART.replace("= 9", "= 90").replace("return tax", "return -tax")})

    assert found.enclosing.startswith("cart.py: checkout\n6\tdef checkout(cart):\n7\t    step_0 = 0\n")
    assert "Cart.total" not in found.enclosing
    assert "cart.py:19 (in checkout): return cart.total(1)" in found.callers


def test_a_long_function_is_cut_to_its_signature_and_the_part_near_the_hunk(view):
    code = "def long(a):\n" + "".join(f"    step_{n} = {n}\n" for n in range(300))

    rows = view({"a.py": code}, {"a.py": code.replace("    step_200 = 200\n", "")}).enclosing.split("\n")

    assert rows[1] == "1\tdef long(a):" and "…" in rows and "202\t    step_201 = 201" in rows
    assert len(rows) < 50


def test_a_change_inside_a_test_callback_is_headed_by_its_title(view):
    code = "it('adds up', () => {\n" + "".join(f"  check({n})\n" for n in range(12)) + "})\n"

    found = view({"a.test.js": code}, {"a.test.js": code.replace("(9)", "(90)")})

    assert found.enclosing.startswith("a.test.js: it('adds up')\n1\t")


def test_minified_files_and_other_languages_give_nothing(view):
    found = view({"a.js": "function a(){}" * 500, "a.rb": "def a\nend\n"}, {"a.js": "function b(){}" * 500, "a.rb": ""})

    assert (found.changed, found.enclosing, found.callers) == ("", "", "")


def test_a_huge_change_stays_within_the_limits(view):
    code = "".join(f"def work_{n}(a):\n{STEPS}    return work_{n + 1}(a)\n" for n in range(300))

    found = view({"a.py": code}, {"a.py": code.replace("(a):", "(a, b):")})

    assert 10_000 < len(found.enclosing) <= 12_000 and len(found.callers) <= 4_000
    assert "left out" in found.enclosing


def test_references_are_sorted_by_kind_and_other_languages_are_searched_as_text(repo):
    files = {
        "b.py": "from cart import total\n# total\n",
        "a.rb": "cart.total\nsubtotal\n",
        "secret/c.py": "x.total()\n",
    }
    commit, workspace = repo.commit({"cart.py": CART, **files}), repo.open()

    with ThreadPoolExecutor() as pool:
        names = ["total", "Cart.total", "absent", "a|b"]
        plain, method, absent, odd = pool.map(lambda name: find_references(name, commit, workspace, is_secret), names)

    assert [row for row in plain.split("\n")[2:] if row] == [
        "Definitions (1):",
        "cart.py:2 (in Cart.total): def total(self, tax):",
        "Calls (1):",
        "cart.py:19 (in checkout): return cart.total(1)",
        "Imports (1):",
        "b.py:1: from cart import total",
        "Text matches in files that were not parsed (1):",
        "a.rb:1: cart.total",
    ]
    assert "cart.total(1)" in method and "b.py" not in method
    assert absent.startswith("No code") and odd.startswith("Give one identifier")


def test_an_import_under_another_name_is_listed_as_a_use(view):
    before = {"a.py": "def total(a): ...\n", "b.py": "from a import total as t\nt(1)\n"}

    assert "b.py:1: from a import total as t" in view(before, {"a.py": "def total(a, b): ...\n"}).callers


def test_what_added_lines_newly_call_is_shown_but_no_namesake_or_test_body(view):
    files = {
        "tax.py": "def rate(land):\n    return 19\n",
        "speed.py": "def rate():\n    return 'namesake'\n",
        "cart.py": "from tax import rate\n\n\ndef total():\n    return 1\n",
        "test_cart.py": f"def test_total():\n{STEPS}",
    }
    edited = {path: files[path].replace("return 1", "return rate('de')").replace("= 9", "= 90") for path in files}

    found = view(files, {path: edited[path] for path in ("cart.py", "test_cart.py")})

    assert found.relied_on == "tax.py: rate\n1\tdef rate(land):\n2\t    return 19"
    assert "test_total" not in str(found)
