from pathlib import Path

import pytest

INIT, CART, ORDER = "shop/__init__.py", "shop/cart.py", "shop/order.py"
TOTAL = "def total():\n    return 1\n"
KEPT = "def kept():\n    return 2\n"
SHOP = {INIT: "", CART: KEPT + TOTAL}


def test_removed_name_is_one_blocker_with_its_importers_as_evidence(check):
    importers = {
        ORDER: "from .cart import (\n    kept,\n    total as add,  # Sums.\n)\n",
        "tests/test_cart.py": "def test():\n    from shop.cart import total\n",
    }

    [concern] = check(SHOP | importers, {CART: KEPT}).concerns

    assert (concern.severity, concern.title) == ("blocker", "`shop.cart.total` is gone but still imported")
    assert "`from .cart import total` in `shop/order.py` now fails with `ImportError`" in concern.body
    assert (concern.path, concern.base_lines) == (CART, (3, 3))
    assert [(e.path, e.line) for e in concern.evidence] == [(ORDER, 3), ("tests/test_cart.py", 2)]


def test_other_names_lost_from_the_module_are_still_reported(check):
    blocker, other = check(SHOP | {ORDER: "from .cart import total\n"}, {CART: ""}).concerns

    assert "total" in blocker.title
    assert other.title == "`shop.cart.kept` can no longer be imported"


@pytest.mark.parametrize(
    ("importer", "statement", "error"),
    [
        (ORDER, "import shop.cart", "ModuleNotFoundError"),
        (ORDER, "from .cart import *", "ModuleNotFoundError"),
        ("shop/pay/card.py", "from ..cart import total", "ModuleNotFoundError"),
        ("run.py", "from shop import cart", "ImportError"),
        (INIT, "from . import cart", "ImportError"),
    ],
)
def test_removed_module_is_one_blocker(check, importer, statement, error):
    [concern] = check(SHOP | {importer: f"{statement}\n"}, {CART: None}).concerns

    assert concern.title == "`shop.cart` is gone but still imported"
    assert f"`{error}`" in concern.body
    assert concern.path == CART


def test_renamed_module_says_its_new_name(check):
    after = {CART: None, "shop/basket.py": SHOP[CART]}

    [concern] = check(SHOP | {ORDER: "import shop.cart\n"}, after).concerns

    assert "`shop.cart` is now `shop.basket`" in concern.body


def test_import_through_a_star_reexport_is_followed(check):
    before = SHOP | {INIT: "from .cart import *\n", "run.py": "from shop import total\n"}
    before[ORDER] = "from .cart import total\n"

    [concern] = check(before, {CART: KEPT}).concerns

    assert (concern.severity, concern.path) == ("blocker", CART)


def test_loose_scripts_can_break_each_other(check):
    [concern] = check({"sums.py": TOTAL, "run.py": "import sums\n"}, {"sums.py": None}).concerns

    assert concern.title == "`sums` is gone but still imported"


def test_importer_in_another_project_of_a_monorepo_is_found(check):
    before = {f"lib/src/{path}": text for path, text in SHOP.items()} | {
        "lib/pyproject.toml": '[project]\nname = "shop"\n',
        "web/main.py": "from shop.cart import total\n",
    }

    [concern] = check(before, {f"lib/src/{CART}": KEPT}).concerns

    assert concern.evidence[0].path == "web/main.py"


@pytest.mark.parametrize("statement", ["from .cart import totl", "import shop.crat", "from shop import crat"])
def test_new_import_of_something_missing_is_reported_where_it_was_added(check, statement):
    [concern] = check(SHOP, {ORDER: f"import os\n{statement}\n"}).concerns

    assert (concern.severity, concern.path, concern.start_line) == ("blocker", ORDER, 2)
    assert concern.code == statement


def test_moved_file_whose_relative_import_points_nowhere_is_reported(check):
    text = "from .cart import total\n"
    after = {"shop/_order.py": None, "shop/pay/__init__.py": "", "shop/pay/_order.py": text}

    [concern] = check(SHOP | {"shop/_order.py": text}, after).concerns

    assert (concern.path, concern.title) == ("shop/pay/_order.py", "`shop.pay.cart` is imported but missing")


@pytest.mark.parametrize(
    "text",
    [
        "try:\n    import shop.fast\nexcept (OSError, ImportError):\n    pass\n",
        "with pytest.raises(ImportError):\n    import shop.fast\n",
        "from typing import TYPE_CHECKING\nif TYPE_CHECKING:\n    import shop.fast\n",
        "import sys\nif sys.version_info < (3,):\n    import shop.fast\n",
        "import sys\nsys.modules['shop.fast'] = object()\nimport shop.fast\n",
        "from requests import missing\n",
        "from ._version import version\n",
        "from . import orders_pb2, __doc__\n",
        "from .generated import table\n",
        "from .linked.deep import table\n",
        "from docker import from_env\n",
        '"""\nimport shop.fast\n"""\n',
    ],
)
def test_new_import_that_is_guarded_foreign_or_built_is_not_reported(check, text):
    others = {".gitignore": "shop/generated.py\n", "shop/linked": Path("../x"), "docker/entry.py": ""}

    assert not check(SHOP | others, {ORDER: text}).concerns


def test_import_that_was_already_broken_is_not_reported(check):
    text = "from .cart import missing\n"

    assert not check(SHOP | {ORDER: text}, {ORDER: KEPT + text}).concerns


def test_copy_replaced_by_a_dependency_is_not_reported(check):
    before = {"six.py": TOTAL, "run.py": "import six\n"}

    assert not check(before, {"six.py": None, "requirements.txt": "six==1.16\n"}).concerns
