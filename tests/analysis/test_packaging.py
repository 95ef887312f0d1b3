import pytest

from decisis.analysis.python.code.project import read_project

CART = "shop/cart.py"
SHOP = {"shop/__init__.py": "", CART: "def kept(): ...\ndef total(): ...\n"}
REMOVAL = {CART: "def kept(): ...\n"}


@pytest.mark.parametrize(
    "text",
    [
        '[project]\nauthors = [{name = "Jane"}]\nname = "shop"\n',
        '[[tool.uv.index]]\nname = "internal"\n[project]\nname = "shop"\n',
        '\ufeff  [ project ]  # Ours\r\n"name" = \'shop\'\r\nkeywords = [\r\n"A", # Private :: Do Not Upload\r\n]\r\n',
        'project = {name = "shop"}\n',
    ],
)
def test_an_api_break_is_reported_however_pyproject_is_laid_out(check, text):
    [concern] = check({"pyproject.toml": text, **SHOP}, REMOVAL).concerns

    assert concern.title == "`shop.cart.total` can no longer be imported"


PYPROJECT = """
[build-system]
[project]
name = "My-Shop"
dependencies = ["PyYAML[fast]>=6"]
scripts = {shop = "shop.cli:main"}
[tool.setuptools]
package-dir = {"" = "code"}
py-modules = ["cart"]
[tool.maturin]
module-name = "shop.fast"
"""
SETUP_CFG = """
[metadata]
name: My-Shop  # Ours
description = 100% ours
[options]
package_dir =
    = code
py_modules = cart
install_requires =
    PyYAML[fast]>=6
[options.entry_points]
console_scripts =
    shop = shop.cli:main
"""
SETUP_PY = """
import setuptools
fast = setuptools.Extension("shop.fast", ["fast.c"])
setuptools.setup(
    ext_modules=[fast, Extension(name="shop.other")],
    name="My-Shop",
    packages=setuptools.find_packages("code", ["tests"]),
    py_modules=["cart"],
    install_requires=["PyYAML[fast]>=6"],
    entry_points={"console_scripts": ["shop = shop.cli:main"]},
)
"""


@pytest.mark.parametrize(
    ("name", "text", "extensions"),
    [
        ("pyproject.toml", PYPROJECT, {"shop.fast"}),
        ("setup.cfg", SETUP_CFG, set()),
        ("setup.py", SETUP_PY, {"shop.fast", "shop.other"}),
    ],
)
def test_each_format_declares_the_same_project(name, text, extensions):
    project, errors = read_project({name: text})

    assert project.is_built and project.is_distributed and not errors
    assert (project.modules, project.source_folders) == ({"my_shop", "cart"}, {"code"})
    assert (project.entry_points, project.extensions) == ((("shop.cli", "main"),), extensions)
    assert "pyyaml" in project.requirements and "console_scripts" not in project.requirements


@pytest.mark.parametrize(
    ("name", "text"), [("pyproject.toml", "[project\n"), ("setup.cfg", "a"), ("setup.py", "print 1")]
)
def test_a_packaging_file_that_cannot_be_parsed_is_named(check, name, text):
    [notice] = check({name: text, f"other/{name}": text, **SHOP}, REMOVAL).notices

    assert notice.startswith(f"{name} could not be parsed") and "line" in notice
