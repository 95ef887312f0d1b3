"""Finds removed names that are still read from their module or class."""

import ast
from collections.abc import Iterator
from dataclasses import dataclass, replace
from posixpath import join

from decisis.analysis.concerns import Location, identify, listing, listing_is
from decisis.analysis.python.broken_imports import BrokenImport
from decisis.analysis.python.code.change import PythonChange
from decisis.analysis.python.code.layout import stem_of
from decisis.analysis.python.code.module import Binding
from decisis.analysis.python.code.resolver import Missing, ModuleValue, Object
from decisis.analysis.python.code.scopes import Scope, Use
from decisis.analysis.python.code.snapshot import Site
from decisis.analysis.python.code.syntax import Definition
from decisis.analysis.python.code.usage import AffectedUses
from decisis.analysis.python.locations import at_head, at_lost_name, quote
from decisis.analysis.result import CheckResult
from decisis.models import Concern


@dataclass(frozen=True, slots=True)
class StaleName:
    use: Use
    owner: str
    name: str
    trail: tuple[Site, ...]  # How the base bound it. Empty if it did not.
    is_sure: bool

    @property
    def dotted(self) -> str:
        return f"{self.owner}.{self.name}"


def find_stale_names(code: PythonChange, usage: AffectedUses, broken: list[BrokenImport]) -> list[StaleName]:
    """Leaves out what `broken` already accounts for."""
    causes, modules = {found.cause for found in broken}, {found.stem for found in broken if found.name is None}
    return [found for found in _stale_names(code, usage, modules) if causes.isdisjoint(found.trail)]


def report_stale_names(code: PythonChange, stale: list[StaleName]) -> CheckResult:
    groups: dict[str, list[StaleName]] = {}
    for found in stale:
        if found.is_sure:
            groups.setdefault(found.trail[-1].path, []).append(found)
    hints = (
        f"{found.use.scope.path}:{found.use.node.lineno}: `{found.owner}` does not seem to have `{found.name}`"
        f"{' any more' if found.trail else ''}."
        for found in stale
        if not found.is_sure
    )
    return CheckResult(tuple(_concern(code, group) for group in groups.values()), hints=tuple(hints))


def _stale_names(code: PythonChange, usage: AffectedUses, reported: set[str]) -> Iterator[StaleName]:
    for use in usage.suspects:
        if not isinstance(use.node, ast.Attribute) or use.expects("AttributeError"):
            continue
        missing = code.new.value(use.node, use.scope)
        if not isinstance(missing, Missing) or _is_probed(code, use.scope.path, missing.name):
            continue
        if isinstance(missing.owner, Object):
            yield from _in_class(code, usage, use, missing, missing.owner)
        elif join(missing.owner.stem, missing.name) not in reported:
            yield from _in_module(code, use, missing.owner, missing.name)


def _is_probed(code: PythonChange, path: str, name: str) -> bool:
    lines = code.head.text(path).split("\n")
    return any(("hasattr" in line or "getattr" in line) and name in line for line in lines)


def _in_module(code: PythonChange, use: Use, owner: ModuleValue, name: str) -> Iterator[StaleName]:
    site = code.base.names(code.base.layout.source(owner.stem) or "").get(name)
    file = code.after.get(use.scope.path)
    if site or code.base.exists(join(owner.stem, name)) or (file and use.node.lineno in file.added):
        trail = tuple(code.base.trail(site)) if site else ()
        yield StaleName(use, code.head.layout.name(owner.stem), name, trail, is_sure=bool(trail))


def _in_class(
    code: PythonChange, usage: AffectedUses, use: Use, missing: Missing, owner: Object
) -> Iterator[StaleName]:
    before, name = usage.counterpart(owner.cls), missing.name
    lineage = code.old.lineage(before.cls)[owner.is_super :] if isinstance(before, Object) else []
    holder = next((cls for cls in lineage if isinstance(cls, Scope) and name in cls.bindings), None)
    binder = holder.bindings[name][0] if holder else None
    if holder is None or not isinstance(binder, Definition | ast.expr):
        return
    is_inherited = (not isinstance(v, Missing) for v in usage.overrides(replace(owner, may_be_subclass=True), name))
    if (owner.may_be_subclass or owner.is_super) and any(is_inherited):
        return
    site = Site(holder.path, name, Binding("function", binder.lineno))
    # A method that only raises or passes is one that subclasses, here or elsewhere, are meant to supply.
    is_sure = missing.is_sure and not (owner.may_be_subclass and _is_stub(binder))
    yield StaleName(use, ".".join(holder.names), name, (site,), is_sure)


def _is_stub(binder: Definition | ast.expr) -> bool:
    if isinstance(binder, ast.expr):
        return isinstance(binder, ast.Constant) and binder.value is None
    return all(
        (isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant))
        or (isinstance(node, ast.Raise) and "NotImplemented" in ast.unparse(node))
        for node in binder.body
    )


def _concern(code: PythonChange, group: list[StaleName]) -> Concern:
    first = group[0]
    names = list(dict.fromkeys(found.dotted for found in group))
    paths = list(dict.fromkeys(found.use.scope.path for found in group))
    sentences = [f"`{ast.unparse(first.use.node)}` in `{paths[0]}` now fails with `AttributeError`."]
    if names[1:]:
        sentences.append(f"Missing: {listing(names)}.")
    if paths[1:]:
        sentences.append(f"Uses also fail in {listing(paths[1:], 10)}.")
    homes = {found.name: code.new_home(list(found.trail)) for found in group}
    sentences += [f"`{n}` now lives in `{code.head.layout.name(stem_of(home))}`." for n, home in homes.items() if home]
    sentences.append(f"Update the uses, or keep the old name{'s' if names[1:] else ''}.")
    title = f"{listing_is(names, 3)} gone but still used"
    evidence = (quote(code, "head", found.use.scope.path, found.use.node.lineno) for found in group)
    identity = identify("python/uses/names", names)
    return _location(code, group).concern(identity, "blocker", title, " ".join(sentences), evidence)


def _location(code: PythonChange, group: list[StaleName]) -> Location:
    use = group[0].use
    return at_lost_name(code, [list(found.trail) for found in group]) or at_head(code, use.scope.path, use.node.lineno)
