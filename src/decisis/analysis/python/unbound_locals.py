"""Points reviewers at locals that the change left possibly unbound.

Never a concern: whether the path without the assignment can be taken depends on values.
"""

from collections.abc import Iterator, Sequence

from decisis.analysis.python.code.comparison import Comparison
from decisis.analysis.python.code.flow import unbound_reads
from decisis.analysis.python.code.scopes import Scope
from decisis.analysis.python.code.syntax import Definition, overlaps
from decisis.analysis.result import CheckResult


def report_unbound_locals(code: Comparison) -> CheckResult:
    hints = []
    for path, file in code.after.items():
        new, module = code.new.scope(path), code.head.module(path)
        shared = module.rebound if module else set()
        for scope in _touched(new, sorted(code.touched(path))) if new and not code.is_ignored(path) else ():
            if reads := unbound_reads(scope, shared):
                earlier = _namesakes(code.old.scope(file.base_path), scope.names)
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


def _namesakes(scope: Scope | None, names: Sequence[str]) -> Iterator[Scope]:
    if scope and not names:
        yield scope
    for node in scope.bindings.get(names[0], ()) if scope and names else ():
        if scope and isinstance(node, Definition):
            yield from _namesakes(scope.child(node), names[1:])
