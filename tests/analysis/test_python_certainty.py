"""What the Python checks cannot know stays silent, and what they can is said once."""

import pytest

INIT, CART, ORDER = "shop/__init__.py", "shop/cart.py", "shop/order.py"
TOTAL, KEPT = "def total(items): ...\n", "def kept(): ...\n"
SHOP = {INIT: "", CART: KEPT + TOTAL}
PROJECT = {"pyproject.toml": '[build-system]\n[project]\nname = "acme"\n'}


def is_silent(result):
    return not (result.concerns or result.hints)


@pytest.mark.parametrize("root", ["src/", "", "libs/core/src/"])
def test_module_named_like_its_namespace_does_not_hide_it(check, root):
    before = PROJECT | {f"{root}acme/acme.py": "", f"{root}acme/utils/text.py": "def slug(): ...\n"}

    assert is_silent(check(before, {f"{root}acme/api.py": "from acme.utils.text import slug\n"}))


@pytest.mark.parametrize("outer", [{"src/acme/__init__.py": ""}, {}])
def test_subpackage_named_like_a_dependency_is_not_taken_for_it(check, outer):
    before = PROJECT | outer | {"src/acme/tools/redis/__init__.py": ""}
    text = "import redis.asyncio\nfrom redis import Client\nredis.VERSION\n"

    assert is_silent(check(before, {"src/acme/tools/redis/client.py": text}))


def test_another_distribution_may_supply_part_of_a_namespace(check):
    before = PROJECT | {"src/acme/shop/__init__.py": ""}

    assert is_silent(check(before, {"src/acme/shop/pay.py": "import acme.bank\nfrom ..mail import send\n"}))


@pytest.mark.parametrize(
    "sign",
    [
        {".gitignore": "client/\n"},
        {".gitignore": "/shop/client\n"},
        {"shop/client/.gitignore": "*\n!.gitignore\n"},
        {"shop/client/.gitkeep": ""},
        {"shop/client/__init__.py": "", ".gitignore": "shop/client/*\n!__init__.py\n"},
        {"Makefile": "api:\n\topenapi-generator -o shop/client\n"},
        {"shop/old.py": "import shop.client.models\n"},
        {"shop/__init__.pyi": "from . import client\n"},
    ],
)
def test_import_of_what_a_build_may_supply_is_silent(check, sign):
    assert is_silent(check(SHOP | sign, {ORDER: "from shop.client.models import Order\n"}))


@pytest.mark.parametrize(
    "sign",
    [
        {"pyproject.toml": '[tool.ruff]\nbuiltins = ["spark"]\n'},
        {"jobs/ruff.toml": '\ufeffbuiltins = ["spark"]\r\n'},
        {".flake8": "[flake8]\nbuiltins =\n  dbutils,\n  spark\n"},
        {".pylintrc": "[VARIABLES]\nadditional-builtins=spark\n"},
        {"__builtins__.pyi": "spark: object\n"},
        {"jobs/other.py": "spark.stop()\n"},
        {"jobs/load.py": "dbutils.run()\n"},
    ],
)
def test_name_that_the_base_shows_to_be_injected_is_silent(check, sign):
    assert is_silent(check(sign, {"jobs/load.py": "spark.sql('')\n"}))


def test_notebook_may_read_what_its_kernel_supplies(check):
    assert is_silent(check({}, {"load.py": "# Databricks notebook source\nspark.sql('')\n"}))


def test_change_cannot_declare_its_own_builtins(check):
    [concern] = check({}, {"ruff.toml": 'builtins = ["spark"]\n', "load.py": "spark.sql('')\n"}).concerns

    assert concern.title == "`spark` is used but not defined"


@pytest.mark.parametrize(
    ("others", "top"),
    [
        ({}, "__all__ = ['kept']\n"),
        ({INIT: "from .cart import kept\n"}, ""),
        ({"docs/api.rst": ".. autofunction:: shop.cart.kept\n", "CHANGES.md": "Fixed `shop.cart.total`.\n"}, ""),
    ],
)
@pytest.mark.parametrize("after", ["", "def total(items, tax): ...\n"])
def test_helper_that_was_never_offered_may_change(check, others, top, after):
    assert is_silent(check({INIT: "", CART: top + KEPT + TOTAL} | others, {CART: top + KEPT + after}))


@pytest.mark.parametrize(
    "manual",
    [
        {"README.md": "from shop.cart import kept, total\n"},
        {"docs/api.md": "::: shop.cart\n"},
        {"docs/api.rst": ".. automodule:: shop.cart\n   :members:\n"},
        {"docs/api.rst": ".. module:: shop.cart\n\n.. function:: total(items)\n"},
    ],
)
def test_name_in_the_manual_is_public(check, manual):
    [concern] = check(SHOP | manual | {INIT: "from .cart import kept\n"}, {CART: KEPT}).concerns

    assert concern.title == "`shop.cart.total` can no longer be imported"


def test_subpackage_that_the_manual_leaves_out_exports_for_the_project_alone(check):
    wire = "shop/wire/__init__.py"
    before = SHOP | {wire: "__all__ = ['total']\n" + TOTAL, "docs/api.md": "::: shop.cart\n"}

    assert is_silent(check(before, {wire: ""}))


def test_project_that_leaves_a_monorepo_breaks_no_api(check):
    project = {f"libs/acme/{path}": text for path, text in (PROJECT | {"src/acme/__init__.py": TOTAL}).items()}

    assert is_silent(check(project | {"README.md": ""}, dict.fromkeys(project)))


def test_decorator_may_supply_arguments(check):
    text = "from hypothesis import strategies as st\n@st.composite\ndef carts(draw, size): ...\nsize = 1\ncarts(size)\n"

    assert is_silent(check(SHOP, {ORDER: text}))


def test_decorated_function_whose_calls_stop_fitting_is_a_hint(check):
    text = "from tasks import task\n@task\ndef _send({}): ...\n_send(1)\n"

    result = check({ORDER: text.format("to")}, {ORDER: text.format("to, text")})

    assert not result.concerns
    assert "leaves out `text`" in result.hints[0]


@pytest.mark.parametrize("name", ["testimonials", "test_mode", "contest"])
def test_module_with_test_in_its_name_has_its_callers_checked(check, name):
    before = {INIT: "", f"shop/{name}.py": TOTAL, ORDER: f"from .{name} import total\ntotal([])\n"}

    result = check(before, {f"shop/{name}.py": "def total(items, tax): ...\n"})

    assert [concern.path for concern in result.concerns if concern.severity == "blocker"] == [ORDER]


def test_one_rename_is_one_concern(check):
    text = "def {}(): ...\n\n\n\n\ndef show():\n    return total()\n"
    project = {"pyproject.toml": '[project]\nname = "shop"\nscripts = {shop = "shop.cart:total"}\n'}
    before = project | {INIT: "", CART: text.format("total"), ORDER: "from .cart import total\n"}

    [concern] = check(before, {CART: text.format("add_up")}).concerns

    assert concern.severity == "blocker"
    assert all(words in concern.body for words in ("ImportError", "NameError", "entry point"))


@pytest.mark.parametrize(
    "text",
    ["type Size = int\n", "name = t'{1}'\n", "try: ...\nexcept KeyError, OSError: ...\n", "lazy import json\n"],
)
def test_newer_syntax_is_no_syntax_error(check, text):
    assert not check(SHOP | {ORDER: "from .cart import total\n"}, {CART: text + KEPT + TOTAL}).concerns
