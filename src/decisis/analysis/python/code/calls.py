"""Calls whose callee is known, at the head and at the base."""

import ast
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from decisis.analysis.python.code.comparison import Comparison
from decisis.analysis.python.code.resolver import Resolver
from decisis.analysis.python.code.scopes import Scope, Use, uses
from decisis.analysis.python.code.syntax import last_name
from decisis.analysis.python.code.usage import Usage
from decisis.analysis.python.code.values import Callee


@dataclass(frozen=True, slots=True)
class Call:
    node: ast.Call
    scope: Scope
    callee: Callee

    @property
    def path(self) -> str:
        return self.scope.path

    @property
    def lines(self) -> range:
        return range(self.node.lineno, (self.node.end_lineno or self.node.lineno) + 1)


def suspect_calls(code: Comparison, usage: Usage) -> Iterator[Call]:
    return _calls(code.new, usage.suspects)


def earlier_calls(code: Comparison, usage: Usage, call: Call) -> list[Call]:
    """The base's calls that may be this one: of the same name, and in the same function or of the same text."""
    text = ast.dump(call.node)
    found = usage.earlier(call.path, last_name(call.node))
    return list(_calls(code.old, (u for u in found if u.scope.names == call.scope.names or ast.dump(u.node) == text)))


def neighbouring_calls(code: Comparison, call: Call) -> list[Call]:
    """The head's calls of the same callee in the same function."""
    module = code.head.module(call.path)
    found = uses(call.scope, module.lines_with([last_name(call.node)])) if module else ()
    return [other for other in _calls(code.new, found) if other.callee.scope is call.callee.scope]


def _calls(resolver: Resolver, found: Iterable[Use]) -> Iterator[Call]:
    for use in found:
        if not isinstance(use.node, ast.Call) or use.expects("TypeError"):
            continue
        if callee := resolver.callee(resolver.value(use.node.func, use.scope)):
            yield Call(use.node, use.scope, callee)
