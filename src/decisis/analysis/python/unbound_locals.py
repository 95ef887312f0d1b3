"""Finds local variables that the change left unassigned on some path.

These are only hints for the reviewers, because whether such a path can be taken depends on values.
"""

import ast
from collections.abc import Iterable, Iterator, Sequence

from decisis.analysis.python.code.change import PythonChange
from decisis.analysis.python.code.scopes import Scope
from decisis.analysis.python.code.syntax import Definition, Function, last_name, overlaps
from decisis.analysis.result import CheckResult

_NEVER_RETURNS = {"exit", "_exit", "abort", "fail", "skip", "assert_never", "reraise"}
_DEFERRED = (ast.Lambda, ast.GeneratorExp, ast.ListComp, ast.SetComp, ast.DictComp)

Unassigned = frozenset[str]  # The variables that may be unassigned. It is empty in unreachable code.


def report_unbound_locals(code: PythonChange) -> CheckResult:
    hints = []
    for path, file in code.after.items():
        new, module = code.new.scope(path), code.head.module(path)
        shared = module.rebound if module else set()
        for scope in _touched(new, sorted(code.touched(path))) if new and not code.is_ignored(path) else ():
            if reads := unbound_reads(scope, shared):
                earlier = _same_named(code.old.scope(file.base_path), scope.names)
                known = {name for before in earlier for name in unbound_reads(before, shared)}
                hints += [
                    f"{path}:{line}: `{name}` is not assigned on every path to this line."
                    for name, line in reads.items()
                    if name not in known
                ]
    return CheckResult(hints=tuple(hints))


def _touched(scope: Scope, lines: Sequence[int]) -> Iterator[Scope]:
    for node in (binder for binders in scope.bindings.values() for binder in binders):
        if isinstance(node, Definition) and overlaps(node, lines):
            yield scope.child(node)
            yield from _touched(scope.child(node), lines)


def _same_named(scope: Scope | None, names: Sequence[str]) -> Iterator[Scope]:
    if scope and not names:
        yield scope
    for node in scope.bindings.get(names[0], ()) if scope and names else ():
        if scope and isinstance(node, Definition):
            yield from _same_named(scope.child(node), names[1:])


def unbound_reads(scope: Scope, shared: set[str]) -> dict[str, int]:
    """Maps each local that may be read before assignment to the line of that read.

    It assumes that loops run and that `with` bodies finish, because their authors nearly always know that they do.
    """
    if not isinstance(scope.node, Function):
        return {}
    own = (name for name, binders in scope.bindings.items() if not any(isinstance(b, ast.arg) for b in binders))
    flow = _Flow()
    flow.through(scope.node.body, frozenset(own) - shared)
    return flow.reads


class _Flow:
    def __init__(self) -> None:
        self.reads: dict[str, int] = {}

    def through(self, nodes: Iterable[ast.AST], unbound: Unassigned) -> Unassigned:
        for node in nodes:
            unbound = self._step(node, unbound) if unbound else unbound
        return unbound

    def _step(self, node: ast.AST, unbound: Unassigned) -> Unassigned:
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

    def _loop(self, node: ast.stmt, body: list[ast.stmt], unbound: Unassigned) -> Unassigned:
        unbound -= _stored([node])
        self.through(body, unbound)
        return unbound

    def _evaluate(self, node: ast.AST, unbound: Unassigned) -> Unassigned:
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
