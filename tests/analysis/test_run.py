import sys
import warnings

import pytest

INIT, CART, ORDER = "shop/__init__.py", "shop/cart.py", "shop/order.py"
SHOP = {INIT: "", CART: "def total(): ...\n", ORDER: "from .cart import total\n"}


def test_only_python_files_count_as_read(check):
    result = check(SHOP, {ORDER: None, "shop/new.py": "", "README.md": "Shop\n"})

    assert (result.read, result.unreadable) == ({ORDER, "shop/new.py"}, {})


@pytest.mark.parametrize(
    "content",
    [
        pytest.param(
            "total = t'new'\n",
            id="newer syntax",
            marks=pytest.mark.skipif(sys.version_info >= (3, 14), reason="This Python knows template strings."),
        ),
        pytest.param(b"x = 1\0\n", id="binary"),
        pytest.param("#" * 9000 + "\n\0", id="late NUL"),
        pytest.param("x = " + "1 + " * 50_000 + "1", id="long sum"),
        pytest.param("-" * 50_000 + "1", id="deep nesting"),
    ],
)
def test_unparsable_file_is_named_and_nothing_is_concluded_from_it(check, content):
    result = check(SHOP, {CART: content})

    assert (result.concerns, result.read, list(result.unreadable)) == ((), set(), [CART])


def test_syntax_error_is_a_blocker_unless_the_file_is_meant_to_be_broken(check):
    broken = "x = 1\ndef total(:\n"

    result = check(SHOP, {CART: broken, "tests/test_parser_input.py": broken, "shop/page.py": "{% if x %}\n"})

    assert [(c.path, c.start_line, c.title) for c in result.concerns] == [(CART, 2, "This is not valid Python")]


def test_name_outside_ascii_is_followed(check):
    before = {"cart.py": "def 합계(): ...\n", "order.py": "from cart import 합계\n"}

    [concern] = check(before, {"cart.py": ""}).concerns

    assert concern.title == "`cart.합계` is gone but still imported"


def test_reviewed_code_causes_no_warning(check):
    with warnings.catch_warnings(record=True, action="always") as caught:
        result = check(SHOP, {"shop/new.py": "pattern = '\\d'\n"})

    assert (caught, result.read) == ([], {"shop/new.py"})


def test_circular_star_imports_end(check):
    before = {INIT: "from .cart import *\n", CART: "from . import *\ndef total(): ...\n"}

    [concern] = check(before, {CART: "from . import *\n"}).concerns

    assert "`shop.cart.total`" in concern.title


def test_import_broken_by_an_ignored_file_is_reported_at_the_importer(check):
    result = check(SHOP, {CART: ""}, ignored=[CART])

    [concern] = result.concerns
    assert {concern.path, *(e.path for e in concern.evidence)} == {ORDER}
    assert not result.read


def test_ignored_importer_is_not_quoted(check):
    [concern] = check(SHOP, {CART: ""}, ignored=[ORDER]).concerns

    assert (concern.severity, {e.path for e in concern.evidence}) == ("important", {CART})


def test_files_that_the_change_cannot_reach_are_not_read(check, monkeypatch, repo):
    kind, paths = type(repo.open()), []
    read = kind.read
    monkeypatch.setattr(kind, "read", lambda self, at, path: paths.append(path) or read(self, at, path))

    check(SHOP | {"shop/far.py": "import os\ntotal = 0\n"}, {CART: ""})

    assert ORDER in paths
    assert "shop/far.py" not in paths
