import pytest

INIT, CART = "shop/__init__.py", "shop/cart.py"
TOTAL = "def total():\n    return 1\n"
KEPT = "def kept():\n    return 2\n"
PROJECT = '[project]\nname = "shop"\n'


def shim(test, table=""):
    return f"{table}def __getattr__(name):\n    if {test}:\n        return 1\n    raise AttributeError(name)\n"


def test_removed_function_is_reported_at_its_removed_line(check):
    [concern] = check({INIT: "", CART: KEPT + TOTAL + "LIMIT = 1\n"}, {CART: KEPT + "LIMIT = 1\n"}).concerns

    assert concern.title == "`shop.cart.total` can no longer be imported"
    assert "`from shop.cart import total` now fails with `ImportError`" in concern.body
    assert (concern.severity, concern.source, concern.verdict) == ("important", "check", "confirmed")
    assert (concern.path, concern.start_line, concern.base_lines) == (CART, 3, (3, 3))
    assert concern.code == "def total():"
    assert [(e.path, e.line, e.side) for e in concern.evidence] == [(CART, 3, "base")]


def test_module_that_became_a_package_is_reported_at_its_init_with_moved_names_first(check):
    [concern] = check(
        {INIT: "", CART: "def dropped(): ...\n" + KEPT + TOTAL},
        {CART: None, "shop/cart/__init__.py": "from .sums import kept\n", "shop/cart/sums.py": KEPT + TOTAL},
    ).concerns

    assert concern.title.startswith("`shop.cart.total` and `shop.cart.dropped`")
    assert "`total` now lives in `shop.cart.sums`" in concern.body
    assert (concern.path, concern.start_line, concern.base_lines) == ("shop/cart/__init__.py", 1, None)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("__all__ = ['kept', 'total']\n" + TOTAL, "__all__ = ['kept']\n"),
        ("first, (total, *rest) = 1, (2, 3)\n", "first, rest = 1, 2\n"),
        ("if FAST:\n    total = 1\nelse:\n    total = 2\n", ""),
        ("total = 1\n", "total = 1\ndel total\n"),
        ("total = 1\n", "total: int\n"),
        ("total = 1\n", "import typing\nif typing.TYPE_CHECKING:\n    total = 1\n"),
        ("total = 1\n", "if __name__ == '__main__':\n    total = 1\n"),
        ("from math import fsum as total\n__all__ = []\n__all__ += ['total']\n", ""),
        ("from math import fsum as total\n__all__ = []\n__all__.extend(['total'])\n", ""),
        (TOTAL, shim("name == 'other'")),
        (TOTAL, shim("name in _OLD", "_OLD = {'other': 1}\n")),
        (shim("name == 'total'"), ""),
        ("from sums import total\n", shim("name == 'other'", "import sums\n").replace("return 1", "return sums.total")),
        ("def total(old=0):\n    if old:\n        warn('old', DeprecationWarning)\n", ""),
    ],
)
def test_name_that_is_no_longer_bound_at_run_time_is_reported(check, before, after):
    [concern] = check({INIT: "", CART: KEPT + before}, {CART: KEPT + after}).concerns

    assert concern.title == "`shop.cart.total` can no longer be imported"


@pytest.mark.parametrize(
    "after",
    [
        "from .sums import total\n",
        "from .sums import *\n",
        "from .sums import kept as total\n",
        "from elsewhere import *\n",
        "try:\n    from fast import total\nexcept ImportError:\n    total = None\n",
        "from typing import TYPE_CHECKING\nif TYPE_CHECKING:\n    pass\nelse:\n    total = 1\n",
        "def load():\n    global total\n    total = 1\n",
        "globals().update(load())\n",
        "sys.modules[__name__] = Lazy()\n",
        "__getattr__ = make_shim()\n",
        "from aliases import set_aliases\nset_aliases({'total': 'shop.sums.total'})\n",
        "def __getattr__(name):\n    return getattr(sums, name)\n",
        "def __getattr__(name):\n    if name != 'total':\n        raise AttributeError\n    return 1\n",
        shim("name == 'other' or name in ('total',)"),
        shim("name.startswith('t')"),
        shim("name in _OLD", "_OLD = {}\n_OLD['total'] = 1\n"),
    ],
)
def test_name_that_is_or_may_be_still_served_is_not_reported(check, after):
    assert not check({INIT: "", CART: TOTAL}, {CART: after, "shop/sums.py": KEPT + TOTAL}).concerns


@pytest.mark.parametrize(
    "before",
    [
        "import os\nfrom requests import get\nfrom .sums import total\n",
        "T = TypeVar('T')\naudit = logging.getLogger('audit')\n",
        "def _total(): ...\n",
        "for item in (1, 2):\n    pass\n",
        "try:\n    import yaml\nexcept ImportError:\n    yaml = None\n",
        "if TYPE_CHECKING:\n    Money = int\n",
        "__all__ = ['kept']\nLIMIT = 1\n",
        "@deprecated('use kept')\ndef total(): ...\n",
        "def total():\n    warnings.warn('use kept', DeprecationWarning)\n",
        "class Total:\n    def __init__(self):\n        warn('use kept', FutureWarning)\n",
        'def total():\n    """Adds.\n\n    .. deprecated:: 2.0\n    """\n',
        "# Deprecated alias.\ntotal = kept\n",
        shim("name == 'total'").replace("return 1", "return warn('gone', DeprecationWarning)"),
    ],
)
def test_incidental_private_and_deprecated_names_may_go(check, before):
    assert not check({INIT: "", CART: KEPT + before, "shop/sums.py": TOTAL}, {CART: KEPT}).concerns


def test_dropped_reexport_says_where_the_name_still_is(check):
    before = {INIT: "import os\nfrom requests import get\nfrom .cart import total as add\n", CART: TOTAL}

    [concern] = check(before, {INIT: ""}).concerns

    assert concern.title == "`shop.add` can no longer be imported"
    assert "`add` now lives in `shop.cart` as `total`" in concern.body


def test_definition_and_its_reexport_are_one_concern(check):
    before = {INIT: "from .cart import total\n", CART: KEPT + TOTAL}

    [concern] = check(before, {INIT: "", CART: KEPT}).concerns

    assert concern.title.startswith("`shop.cart.total` and `shop.total`")


def test_name_lost_through_a_star_import_is_reported_where_the_change_is(check):
    before = {INIT: "from ._core import *\n", "shop/_core.py": "__all__ = ['kept', 'total']\n" + KEPT + TOTAL}

    [concern] = check(before, {"shop/_core.py": "__all__ = ['kept']\n" + KEPT + TOTAL}).concerns

    assert concern.title == "`shop.total` can no longer be imported"
    assert (concern.path, concern.base_lines) == ("shop/_core.py", (1, 1))


def test_sibling_modules_removed_together_are_one_concern(check):
    before = {INIT: "", CART: TOTAL, "shop/stock.py": KEPT}

    [concern] = check(before, {CART: None, "shop/stock.py": None}).concerns

    assert concern.title == "`shop.cart` and `shop.stock` can no longer be imported"
    assert "`ModuleNotFoundError`" in concern.body
    assert (concern.path, concern.start_line, concern.base_lines) == (CART, 1, (1, 1))


def test_renamed_package_is_one_concern(check):
    old = {"shop/pay/__init__.py": "", "shop/pay/card.py": TOTAL, "shop/pay/cash.py": KEPT}
    new = {path.replace("pay", "billing"): text for path, text in old.items()}

    [concern] = check({INIT: "", **old}, dict.fromkeys(old) | new).concerns

    assert concern.title == "`shop.pay` can no longer be imported"
    assert "`total` (now in `shop.billing.card`)" in concern.body


def test_removed_forwarding_module_is_reported(check):
    [concern] = check({INIT: "", CART: "from .sums import *\n", "shop/sums.py": TOTAL}, {CART: None}).concerns

    assert "`shop.cart`" in concern.title


def test_deprecated_module_may_go(check):
    assert not check({INIT: "", CART: "warn('gone', DeprecationWarning)\n" + TOTAL}, {CART: None}).concerns


@pytest.mark.parametrize("sibling", ["cart.pyx", "cart.pyi", "cart.cpython-311-x86_64-linux-gnu.so"])
def test_module_replaced_by_a_compiled_one_is_not_reported(check, sibling):
    assert not check({INIT: "", CART: TOTAL}, {CART: None, f"shop/{sibling}": "built\n"}).concerns


@pytest.mark.parametrize("folder", ["src", "packages/shop/src"])
def test_moving_a_package_without_renaming_it_loses_nothing(check, folder):
    old = {INIT: "from .cart import total\n", CART: TOTAL}
    new = {f"{folder}/{path}": text for path, text in old.items()}
    before = {**old, "pyproject.toml": PROJECT, "tests/test_cart.py": "from shop.cart import total\n"}

    assert not check(before, dict.fromkeys(old) | new).concerns


@pytest.mark.parametrize(
    ("path", "others", "module"),
    [
        ("src/shop/cart.py", {"pyproject.toml": PROJECT, "src/shop/__init__.py": ""}, "shop.cart"),
        ("src/acme/shop/cart.py", {"pyproject.toml": PROJECT}, "acme.shop.cart"),
        ("acme/shop/cart.py", {"acme/shop/__init__.py": ""}, "acme.shop.cart"),
        ("a/b/shop/cart.py", {"a/b/pyproject.toml": PROJECT, "a/b/shop/__init__.py": ""}, "shop.cart"),
        ("code/shop/cart.py", {"setup.py": "setup(package_dir={'': 'code'})"}, "shop.cart"),
        ("cart.py", {"setup.py": "setup(py_modules=['cart'])"}, "cart"),
        ("shop/test.py", {INIT: ""}, "shop.test"),
    ],
)
def test_module_is_named_as_its_users_import_it(check, path, others, module):
    [concern] = check({path: KEPT + TOTAL, **others}, {path: KEPT}).concerns

    assert f"`{module}.total`" in concern.title


@pytest.mark.parametrize(
    "path",
    [
        "tests/helpers.py",
        "docs/conf.py",
        "examples/demo/app.py",
        "shop/tests/helpers.py",
        "shop/migrations/initial.py",
        "shop/conftest.py",
        "shop/_impl/cart.py",
        "setup.py",
        "release.py",
    ],
)
def test_code_that_nobody_installs_has_no_public_api(check, path):
    before = {"pyproject.toml": PROJECT, INIT: "", "tests/__init__.py": "", path: KEPT + TOTAL}

    assert not check(before, {path: KEPT}).concerns


@pytest.mark.parametrize(
    "project",
    [
        {"pyproject.toml": PROJECT + 'classifiers = ["Private :: Do Not Upload"]\n'},
        {"pyproject.toml": "[tool.poetry]\npackage-mode = false\n"},
        {"pyproject.toml": PROJECT + "[tool.uv]\nmanaged = true\npackage = false\n"},
        {"manage.py": "import django\n", "pyproject.toml": "[tool.ruff]\n"},
    ],
)
def test_project_that_is_not_distributed_has_no_public_api(check, project):
    assert not check({INIT: "", CART: KEPT + TOTAL, **project}, {CART: KEPT}).concerns


@pytest.mark.parametrize(
    "sign",
    [{"requirements.txt": ""}, {"pyproject.toml": "[tool.ruff]\n"}, {"pyproject.toml": '[project]\nname = "site"\n'}],
)
def test_application_has_no_public_api(check, sign):
    assert not check(sign | {INIT: "", CART: KEPT + TOTAL}, {CART: KEPT}).concerns


def test_alias_of_a_deprecated_definition_is_deprecated_too(check):
    old = 'def old():\n    """Deprecated."""\nalias = old\n'

    assert not check({INIT: "", CART: KEPT + old}, {CART: KEPT}).concerns


def test_sweeping_change_is_five_concerns_of_a_kind_that_name_everything(check):
    before = {f"shop/m{n}.py": f"def f{n}(a, loop): ...\ndef g{n}(): ...\n" for n in range(8)}

    concerns = check({INIT: ""} | before, {f"shop/m{n}.py": f"def f{n}(a): ...\n" for n in range(8)}).concerns

    assert len(concerns) == 10
    assert "- `shop.m7.g7` is gone." in concerns[4].body
    assert "- `f7` in `shop/m7.py`: `loop` is removed." in concerns[9].body
