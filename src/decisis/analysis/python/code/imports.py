"""The imports that a module executes."""

import ast
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from decisis.analysis.python.code.syntax import inner_statements, last_name, live_branches, words

_CATCHES = {"ImportError", "ModuleNotFoundError", "Exception", "BaseException"}
_VERSION_TEST = re.compile(r"version|^_?(is_?)?py(thon)?_?\d", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Import:
    """One imported thing. Two are equal when they ask for the same, wherever they stand."""

    module: str  # With its leading dots, if relative.
    name: str | None = None  # None for `import module`.
    line: int = field(default=1, compare=False)
    name_line: int = field(default=1, compare=False)

    @property
    def is_relative(self) -> bool:
        return self.module.startswith(".")

    def __str__(self) -> str:
        return f"from {self.module} import {self.name}" if self.name else f"import {self.module}"


def read_import(node: ast.Import | ast.ImportFrom, alias: ast.alias) -> Import:
    if isinstance(node, ast.Import):
        return Import(alias.name, None, node.lineno, alias.lineno)
    return Import("." * node.level + (node.module or ""), alias.name, node.lineno, alias.lineno)


def required_imports(body: Iterable[ast.stmt]) -> Iterator[Import]:
    """Imports at any depth, except those that never run or whose failure the code expects."""
    for node in body:
        if isinstance(node, ast.Import | ast.ImportFrom):
            yield from (read_import(node, alias) for alias in node.names)
        elif hasattr(node, "body") or isinstance(node, ast.Match):
            yield from required_imports(_unguarded(node))


def is_version_test(test: ast.expr) -> bool:
    return any(map(_VERSION_TEST.search, words(test)))


def _unguarded(node: ast.stmt) -> Iterable[ast.stmt]:
    if isinstance(node, ast.If):
        return () if is_version_test(node.test) else live_branches(node)
    if isinstance(node, ast.Try | ast.TryStar) and any(
        handler.type is None or words(handler.type) & _CATCHES for handler in node.handlers
    ):
        return node.orelse + node.finalbody
    if isinstance(node, ast.With) and any(_expects_failure(item.context_expr) for item in node.items):
        return ()
    return inner_statements(node)


def _expects_failure(manager: ast.expr) -> bool:
    name = last_name(manager).lower()
    return bool(words(manager) & _CATCHES) or "import" in name or "optional" in name
