"""Parses Python, and answers small questions about a syntax tree, such as which imports it runs."""

import ast
import re
import warnings
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

Function = ast.FunctionDef | ast.AsyncFunctionDef
Definition = Function | ast.ClassDef
_PLACED = ast.stmt | ast.expr

_CATCHES = {"ImportError", "ModuleNotFoundError", "Exception", "BaseException"}
_VERSION_TEST = re.compile(r"version|^_?(is_?)?py(thon)?_?\d", re.IGNORECASE)


def parse(text: str) -> ast.Module:
    with warnings.catch_warnings(action="ignore"):
        return ast.parse(text)


def last_name(node: ast.AST | None) -> str:
    """`c` for `c`, `a.b.c` and `a.b.c()`."""
    if isinstance(node, ast.Call):
        node = node.func
    if isinstance(node, ast.Attribute):
        return node.attr
    return node.id if isinstance(node, ast.Name) else ""


def words(node: ast.AST) -> set[str]:
    """Every identifier and string in a tree."""
    return {string(part) or last_name(part) for part in ast.walk(node)} - {""}


def string(node: ast.AST | None) -> str | None:
    return node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else None


def strings(node: ast.AST | None) -> set[str] | None:
    """The members of a literal collection of strings, or None for anything else."""
    match node:
        case ast.List(items) | ast.Tuple(items) | ast.Set(items) | ast.Dict(items):
            found = [string(item) for item in items]
            return None if None in found else {item for item in found if item}
        case ast.BinOp(left, ast.Add(), right):
            first, second = strings(left), strings(right)
            return None if first is None or second is None else first | second
        case ast.Call(ast.Name("frozenset" | "set" | "tuple" | "list" | "sorted"), [inner]):
            return strings(inner)
    return None


def annotated_class(annotation: ast.expr | None) -> ast.expr | None:
    """`Cart` for `Cart`, `"Cart"`, `Cart | None` and `Optional[Cart]`."""
    match annotation:
        case ast.Name() | ast.Attribute():
            return annotation
        case ast.Constant(str(name)) if name.isidentifier():
            return ast.Name(name)
        case ast.BinOp(inner, ast.BitOr(), ast.Constant(None)):
            return annotated_class(inner)
        case ast.Subscript(outer, inner) if last_name(outer) == "Optional":
            return annotated_class(inner)
    return None


def truth_at_run_time(test: ast.expr) -> bool | None:
    match test:
        case ast.UnaryOp(ast.Not(), inner):
            truth = truth_at_run_time(inner)
            return None if truth is None else not truth
        case ast.Constant(value):
            return bool(value)
    return False if last_name(test) in ("TYPE_CHECKING", "MYPY") else None


def live_branches(node: ast.If) -> list[ast.stmt]:
    truth = truth_at_run_time(node.test)
    return node.body + node.orelse if truth is None else node.body if truth else node.orelse


def live_parts(node: ast.If | ast.IfExp | ast.BoolOp) -> list[ast.AST]:
    """The parts that can run, without those that only a type checker sees."""
    if isinstance(node, ast.If):
        return [node.test, *live_branches(node)]
    if isinstance(node, ast.BoolOp):
        is_decided = truth_at_run_time(node.values[0]) is isinstance(node.op, ast.Or)
        return [*node.values[: 1 if is_decided else None]]
    truth = truth_at_run_time(node.test)
    return [node.test, node.body, node.orelse] if truth is None else [node.test, node.body if truth else node.orelse]


def inner_statements(node: ast.stmt) -> Iterator[ast.stmt]:
    for part in ("body", "handlers", "cases", "orelse", "finalbody"):
        for child in getattr(node, part, ()):
            yield from [child] if isinstance(child, ast.stmt) else child.body


def overlaps(node: ast.stmt | ast.expr, lines: Sequence[int]) -> bool:
    """Whether one of these sorted lines is the node's."""
    first = node.decorator_list[0] if isinstance(node, Definition) and node.decorator_list else node
    index = bisect_left(lines, first.lineno)
    return index < len(lines) and lines[index] <= (node.end_lineno or node.lineno)


def walk_lines(tree: ast.AST, lines: Sequence[int]) -> Iterator[ast.AST]:
    """As `ast.walk`, without the statements and expressions that touch none of these sorted lines."""
    pending = [tree] if lines else []
    while pending:
        yield (node := pending.pop())
        pending += (n for n in ast.iter_child_nodes(node) if not isinstance(n, _PLACED) or overlaps(n, lines))


@dataclass(frozen=True, slots=True)
class Import:
    """One imported name or module. Two are equal if they import the same thing, even on different lines."""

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
