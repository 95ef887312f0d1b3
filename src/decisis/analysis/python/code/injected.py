"""Names that a file can read without binding them, because whatever runs it puts them in scope."""

import configparser
import re
import tomllib
from collections.abc import Iterator
from contextlib import suppress
from posixpath import join

from decisis.analysis.python.code.project import Setting, cfg_settings, toml_settings
from decisis.analysis.python.code.snapshot import Snapshot
from decisis.text.paths import ancestors

# gettext, IPython, Jupyter's and Sphinx's configuration files and profilers put these in scope.
WELL_KNOWN = {"_", "ngettext", "get_ipython", "display", "get_config", "c", "tags", "profile", "reveal_type"}

_LINTER_FILES = (
    *("pyproject.toml", "ruff.toml", ".ruff.toml"),
    *("setup.cfg", "tox.ini", ".flake8", ".pylintrc", "pylintrc"),
)
_BUILTINS_KEY = re.compile(r"(.*\.)?(additional[-_])?builtins")
_STUB = "__builtins__.pyi"
_NOTEBOOK = re.compile(r"^# ?(Databricks notebook source|Fabric notebook source|COMMAND -{3}|%%|In\[)", re.MULTILINE)


def declared_builtins(snapshot: Snapshot, path: str) -> set[str]:
    """The names that the settings of ruff, flake8, pylint or pyright declare for this file."""
    names: set[str] = set()
    for folder in ancestors(path):
        entries = snapshot.layout.entries(folder)
        for file in entries.intersection(_LINTER_FILES):
            for key, value in _settings(file, snapshot.text(join(folder, file))):
                if _BUILTINS_KEY.fullmatch(key):
                    names.update(re.findall(r"\w+", value))
        if _STUB in entries:
            names.update(snapshot.names(join(folder, _STUB)))
            names.update(re.findall(r"^(\w+) *:", snapshot.text(join(folder, _STUB)), re.MULTILINE))
    return names


def is_notebook_export(text: str) -> bool:
    """Whether a .py file is a notebook's export, whose kernel and other notebooks may supply any name."""
    return bool(_NOTEBOOK.search(text))


def _settings(file: str, text: str) -> Iterator[Setting]:
    with suppress(ValueError, configparser.Error, RecursionError):  # The linter cannot read such a file either.
        if file.endswith(".toml"):
            yield from toml_settings("", tomllib.loads(text))
        else:
            yield from cfg_settings(text)
