"""Reads of a local variable that some path reaches before any assignment."""

import ast
from collections.abc import Iterable

from decisis.analysis.python.code.scopes import Scope
from decisis.analysis.python.code.syntax import Definition, Function, last_name

_NEVER_RETURNS = {"exit", "_exit", "abort", "fail", "skip", "assert_never", "reraise"}
_DEFERRED = (ast.Lambda, ast.GeneratorExp, ast.ListComp, ast.SetComp, ast.DictComp)

Unbound = frozenset[str]  # Empty where no path arrives.


def unbound_reads(scope: Scope, shared: set[str]) -> dict[str, int]:
    """Loops are taken to run and `with` bodies to finish, which is what their authors nearly always know."""
    if not isinstance(scope.node, Function):
        return {}
    own = (name for name, binders in scope.bindings.items() if not any(isinstance(b, ast.arg) for b in binders))
    flow = _Flow()
    flow.through(scope.node.body, frozenset(own) - shared)
    return flow.reads


class _Flow:
    def __init__(self) -> None:
        self.reads: dict[str, int] = {}

    def through(self, nodes: Iterable[ast.AST], unbound: Unbound) -> Unbound:
        for node in nodes:
            unbound = self._step(node, unbound) if unbound else unbound
        return unbound

    def _step(self, node: ast.AST, unbound: Unbound) -> Unbound:
        match node:
            case ast.If(test, body, orelse):
                unbound = self._evaluate(test, unbound)
                return self.through(body, unbound) | self.through(orelse, unbound)
            case ast.For(target, source, body) | ast.AsyncFor(target, source, body):
                return self._loop(node, body, self.through((source, target), unbound))
            case ast.While(test, body):
                return self._loop(node, body, self._evaluate(test, unbound))
            case ast.With(items, body) | ast.AsyncWith(items, body):
                return self.through((*items, *body), unbound)
            case ast.Try(body, handlers, orelse, finalbody) | ast.TryStar(body, handlers, orelse, finalbody):
                done = self.through((*body, *orelse), unbound)
                rescued = (self.through(h.body, unbound - _stored(body[:-1]) - {h.name}) for h in handlers)
                return self.through(finalbody, done.union(*rescued))
            case ast.Match():
                return unbound - _stored([node])
        after = unbound - {node.name} if isinstance(node, Definition) else self._evaluate(node, unbound)
        return frozenset() if _ends_path(node) else after

    def _loop(self, node: ast.stmt, body: list[ast.stmt], unbound: Unbound) -> Unbound:
        unbound -= _stored([node])
        self.through(body, unbound)
        return unbound

    def _evaluate(self, node: ast.AST, unbound: Unbound) -> Unbound:
        if isinstance(node, ast.AnnAssign) and node.value is None:
            return unbound
        parts = list(ast.walk(node))
        updated = node.target if isinstance(node, ast.AugAssign) else None
        names = [part for part in parts if isinstance(part, ast.Name) and part.id in unbound]
        if reads := [name for name in names if isinstance(name.ctx, ast.Load) or name is updated]:
            inline = _stored(part for part in parts if isinstance(part, (*_DEFERRED, ast.NamedExpr)))
            later = {inner for part in parts if isinstance(part, ast.Lambda) for inner in ast.walk(part)}
            self.reads = {n.id: n.lineno for n in reads if n.id not in inline and n not in later} | self.reads
        return unbound - _stored([node]) if names or isinstance(node, ast.Import | ast.ImportFrom) else unbound


def _stored(nodes: Iterable[ast.AST]) -> set[str]:
    names = set()
    for part in (part for node in nodes for part in ast.walk(node)):
        if isinstance(part, ast.Name) and isinstance(part.ctx, ast.Store):
            names.add(part.id)
        elif isinstance(part, ast.alias):
            names.add(part.asname or part.name.partition(".")[0])
        elif isinstance(part, Definition | ast.ExceptHandler | ast.MatchAs) and part.name:
            names.add(part.name)
    return names


def _ends_path(node: ast.AST) -> bool:
    match node:
        case ast.Return() | ast.Raise() | ast.Break() | ast.Continue() | ast.Assert(ast.Constant(False)):
            return True
        case ast.Expr(ast.Call() as call):
            return last_name(call) in _NEVER_RETURNS or "raise" in last_name(call)
    return False
