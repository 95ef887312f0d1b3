"""What each module, class and function body binds, and the expressions that it evaluates."""

import ast
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from decisis.analysis.python.code.syntax import (
    Definition,
    Function,
    Import,
    is_version_test,
    last_name,
    live_parts,
    overlaps,
    read_import,
    words,
)

_EXPECTS_FAILURE = re.compile(r"\w*raises\w*|xfail|expectedFailure", re.IGNORECASE)

# What binds a name. An expression is the assigned value, and None is a binding whose value is unknown.
Binder = Definition | Import | ast.expr | ast.arg | None


class Scope:
    """A module, class or function body.

    Variables of lambdas and comprehensions count as the enclosing body's. That can only make a name's value unknown, so
    it causes no false report.
    """

    def __init__(self, path: str, node: ast.Module | Definition, parent: "Scope | None" = None) -> None:
        self.path = path
        self.node = node
        self.parent = parent
        self.names: tuple[str, ...] = (*parent.names, vars(node)["name"]) if parent else ()
        self._children: dict[Definition, Scope] = {}

    @property
    def is_class(self) -> bool:
        return isinstance(self.node, ast.ClassDef)

    def child(self, node: Definition) -> "Scope":
        if node not in self._children:
            self._children[node] = Scope(self.path, node, self)
        return self._children[node]

    def holder(self, name: str) -> "Scope":
        """The scope in which Python looks the name up; the module's if none binds it."""
        scope = self
        while scope.parent and (name not in scope.bindings or (scope.is_class and scope is not self)):
            scope = scope.parent
        return scope

    def classes(self) -> Iterator["Scope"]:
        """The classes defined here, nested ones included."""
        for binders in self.bindings.values():
            for inner in (self.child(node) for node in binders if isinstance(node, ast.ClassDef)):
                yield inner
                yield from inner.classes()

    @cached_property
    def bindings(self) -> dict[str, list[Binder]]:
        found: dict[str, list[Binder]] = {}
        own = [self.node.args] if isinstance(self.node, Function) else []
        for name, binder in _bound([*own, *self.node.body]):
            if binder not in found.setdefault(name, []):
                found[name].append(binder)
        return found


@dataclass(frozen=True, slots=True)
class Use:
    node: ast.Call | ast.Attribute | ast.Name
    scope: Scope
    expected: frozenset[str]  # The words in the `except` clauses, `with` items and decorators around it.

    @property
    def is_meant_to_fail(self) -> bool:
        return any(map(_EXPECTS_FAILURE.fullmatch, self.expected))

    def expects(self, error: str) -> bool:
        return error in self.expected or self.is_meant_to_fail


def uses(scope: Scope, lines: Sequence[int]) -> Iterator[Use]:
    """Calls and reads that touch these sorted lines, except in annotations and in branches that may never run."""
    return _uses(scope.node.body, scope, frozenset(), lines)


def _uses(nodes: Iterable[ast.AST], scope: Scope, expected: frozenset[str], lines: Sequence[int]) -> Iterator[Use]:
    pending = list(nodes)[::-1]
    while pending:
        node = pending.pop()
        if isinstance(node, ast.stmt | ast.expr) and not overlaps(node, lines):
            continue
        inner: list[ast.AST] = list(ast.iter_child_nodes(node))
        match node:
            case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
                marks = expected.union(map(last_name, node.decorator_list))
                yield from _uses(node.body, scope.child(node), marks, lines)
                header = node.bases if isinstance(node, ast.ClassDef) else [node.args]
                inner = [*node.decorator_list, *header]
            case ast.Try() | ast.TryStar():
                caught = expected.union(*(words(handler.type) for handler in node.handlers if handler.type))
                yield from _uses(node.body, scope, caught, lines)
                inner = [*node.handlers, *node.orelse, *node.finalbody]
            case ast.With() | ast.AsyncWith():
                yield from _uses(node.body, scope, expected.union(*map(words, node.items)), lines)
                inner = [*node.items]
            case ast.If() | ast.IfExp() if is_version_test(node.test):
                inner = [node.test]
            case ast.If() | ast.IfExp() | ast.BoolOp():
                inner = live_parts(node)
            case ast.AnnAssign() | ast.arg():
                inner = [part for part in inner if part is not node.annotation]
            case ast.Call() | ast.Attribute(ctx=ast.Load()) | ast.Name(ctx=ast.Load()):
                yield Use(node, scope, expected)
                if "raises" in last_name(node).lower():
                    inner = []
        pending += reversed(inner)


def _bound(nodes: Sequence[ast.AST]) -> Iterator[tuple[str, Binder]]:
    pending = list(nodes)[::-1]
    while pending:
        node = pending.pop()
        match node:
            case ast.Constant() | ast.Name(ctx=ast.Load()):
                continue
            case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
                yield node.name, node
                continue
            case ast.Assign([ast.Name(name)], value) | ast.AnnAssign(ast.Name(name), _, ast.expr() as value):
                yield name, value
                pending.append(value)
                continue
            case ast.Import() | ast.ImportFrom():
                yield from (imported(node, alias) for alias in node.names)
            case ast.arg(name):
                yield name, node
            case ast.Name(name) | ast.ExceptHandler(name=str(name)) | ast.MatchAs(name=str(name)):
                yield name, None
            case ast.Global(names) | ast.Nonlocal(names):
                yield from ((name, None) for name in names)
        pending += reversed(list(ast.iter_child_nodes(node)))


def imported(node: ast.Import | ast.ImportFrom, alias: ast.alias) -> tuple[str, Import]:
    """The name that an import binds, and what it stands for."""
    if isinstance(node, ast.Import) and not alias.asname:
        top = alias.name.partition(".")[0]
        return top, Import(top)
    return alias.asname or alias.name, read_import(node, alias)
