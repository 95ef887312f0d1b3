"""Finds public functions and classes that no longer accept the calls that they used to accept."""

import ast
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from posixpath import join

from decisis.analysis.concerns import API_CONCERNS, at_most, identify, listing, listing_is
from decisis.analysis.python.code.change import PythonChange
from decisis.analysis.python.code.deprecation import deprecated_parameters, documented_as_deprecated, is_deprecated
from decisis.analysis.python.code.public import is_public_module, public_names
from decisis.analysis.python.code.resolver import (
    Callee,
    External,
    Missing,
    Object,
    Value,
    decorators,
    unknown_decorators,
)
from decisis.analysis.python.code.scopes import Scope
from decisis.analysis.python.code.signature import Parameter, Signature
from decisis.analysis.python.code.syntax import Definition, Function, last_name, string
from decisis.analysis.python.code.usage import AffectedUses
from decisis.analysis.python.locations import at_change_within, quote
from decisis.analysis.result import CheckResult
from decisis.models import Concern
from decisis.text.paths import ancestors

_TITLE_NAMES = 4
_DETAILED = 40


@dataclass(frozen=True, slots=True)
class _Break:
    name: str
    old: Callee
    new: Callee
    faults: tuple[str, ...]


def report_lost_parameters(code: PythonChange, usage: AffectedUses) -> CheckResult:
    by_file: dict[str, list[_Break]] = {}
    hints = []
    seen: set[tuple[Scope, Scope]] = set()
    for path, name in code.edited:
        before, after = code.old.scope(path), code.new.scope(code.head_path(path))
        if before is None or after is None or code.is_ignored(path):
            continue
        found = list(_compare(code, name, code.old.named(name, before), code.new.named(name, after)))
        for item in found if found and _is_public(code, usage, before, name) else ():
            if isinstance(item, str):
                hints.append(item)
            elif (item.old.scope, item.new.scope) not in seen and not code.is_ignored(item.new.scope.path):
                seen.add((item.old.scope, item.new.scope))
                home = item.new.scope.path if item.new.scope.path in code.after else after.path
                by_file.setdefault(home, []).append(item)
    files = at_most(API_CONCERNS, ([path] for path in sorted(by_file, key=lambda path: path.count("/"))))
    concerns = (_concern(code, paths[0], [found for path in paths for found in by_file[path]]) for paths in files)
    return CheckResult(tuple(concerns), hints=tuple(hints))


def _compare(code: PythonChange, name: str, old: Value, new: Value) -> Iterator[_Break | str]:
    """Yields a `_Break` for each certain break, and the text of a hint for each possible one."""
    before, after = code.old.callee(old), code.new.callee(new)
    if before and after and (faults := _faults(before, after)):
        if _is_certain(code, before, after):
            yield _Break(name, before, after, faults)
        else:
            place = f"{after.scope.path}:{_header(after.scope)[0]}"
            yield f"{place}: public `{name}` may break callers: {'; '.join(faults)}."
    if not (isinstance(old, Object) and isinstance(new, Object)) or old.is_instance or new.is_instance:
        return
    for member, binders in old.cls.bindings.items():
        last = binders[-1]
        if isinstance(last, Definition) and (not member.startswith("_") or member == "__call__"):
            was, now = (
                code.old.member(replace(old, is_instance=True), member),
                code.new.member(replace(new, is_instance=True), member),
            )
            if isinstance(now, Missing) and now.is_sure and not is_deprecated(last):
                yield f"{new.cls.path}:{_header(new.cls)[0]}: public `{name}.{member}` is gone, without deprecation."
            yield from _compare(code, f"{name}.{member}", was, now)


def _faults(old: Callee, new: Callee) -> tuple[str, ...]:
    before, after = old.scope.node, new.scope.node
    if old.signature == new.signature or isinstance(before, ast.Module) or is_deprecated(before):
        return ()
    excused = deprecated_parameters(before) | {p.name for p in old.signature.parameters if _is_private(p.name)}
    if any(p.is_required and _is_private(p.name) for p in old.signature.parameters):
        return ()  # Only the project itself is meant to call it.
    if old.scope.parent and isinstance(owner := old.scope.parent.node, ast.ClassDef) and before.name == "__init__":
        excused |= documented_as_deprecated(owner)
    if new.signature.more_keywords and new.signature.more_positionals:
        excused |= {string(node) or "" for node in ast.walk(after)}
    return tuple(breaks(old.signature, new.signature, excused))


def _is_private(parameter: str) -> bool:
    return parameter.startswith("_") and not parameter.startswith("__")


def _is_certain(code: PythonChange, old: Callee, new: Callee) -> bool:
    """Whether callers certainly break.

    A new decorator may still accept the old arguments, and a function with a framework's decorator may be called only
    by that framework.
    """
    if not old.signature.parameters and old.signature.more_keywords and old.signature.more_positionals:
        return False  # It only forwarded its arguments, to something that may have been just as strict.
    had = set(map(ast.dump, decorators(old.scope)))
    for decorator in unknown_decorators(new.scope) if isinstance(new.scope.node, Function) else ():
        function = decorator.func if isinstance(decorator, ast.Call) else decorator
        found = code.new.value(function, new.scope.parent or new.scope)
        if ast.dump(decorator) not in had or found is None or isinstance(found, External):
            return False
    return "fixture" not in map(last_name, decorators(new.scope))


def _is_public(code: PythonChange, usage: AffectedUses, module: Scope, name: str) -> bool:
    """Whether users were promised this name, or a subclass of it."""
    base, origin = code.base, (module.path, name)
    users = usage.search.of([origin])[origin]
    packages = (join(folder, "__init__.py") for folder in ancestors(module.path))
    value = code.old.named(name, module)
    for path in dict.fromkeys((module.path, *packages, *users.names)):
        if path not in base.layout.files or not is_public_module(base.layout, path):
            continue
        for trail in public_names(base, path).values():
            if any((site.path, site.name) == origin for site in trail) and code.promises.covers(trail):
                return True
            site = trail[-1]
            scope = code.old.scope(site.path) if site.name in users.names.get(site.path, ()) else None
            subclass = code.old.named(site.name, scope) if scope else None
            if (
                isinstance(value, Object)
                and isinstance(subclass, Object)
                and subclass.cls is not value.cls
                and _inherits_all(code, subclass.cls, value.cls)
                and code.promises.covers(trail)
            ):
                return True
    return False


def _inherits_all(code: PythonChange, subclass: Scope, cls: Scope) -> bool:
    """Whether the subclass inherits all the edited members. Its own constructor or override would hide the edit."""
    lineage = code.old.lineage(subclass)
    between = lineage[: lineage.index(cls)] if cls in lineage else [None]
    members = {member or "__init__" for member in code.edited.get((cls.path, cls.names[0]), ())}
    return all(isinstance(other, Scope) and members.isdisjoint(other.bindings) for other in between)


def _header(scope: Scope) -> range:
    node = scope.node
    if isinstance(node, ast.Module):
        return range(1, 2)
    end = max(node.lineno, node.body[0].lineno - 1) if isinstance(node, Function) else node.end_lineno or node.lineno
    return range(node.lineno, end + 1)


def _elsewhere(found: _Break, path: str) -> str:
    return "" if found.new.scope.path == path else f" in `{found.new.scope.path}`"


def _concern(code: PythonChange, path: str, group: list[_Break]) -> Concern:
    items = [f"- `{found.name}`{_elsewhere(found, path)}: {'; '.join(found.faults)}." for found in group[:_DETAILED]]
    if rest := group[_DETAILED:]:
        items.append(f"- Also changed: {listing((found.name for found in rest), 10 * _DETAILED)}.")
    body = "\n\n".join(
        (
            "Calls written for the old parameters now fail with `TypeError` or set the wrong parameter.",
            "\n".join(items),
            "Keep accepting the old form, with a deprecation warning, or announce this as a breaking change.",
        )
    )
    title = f"Public parameters of {listing((found.name for found in group), _TITLE_NAMES)} changed incompatibly"
    here = [_header(found.new.scope) for found in group if found.new.scope.path == path]
    location = at_change_within(code, path, here[0] if here else range(1, code.head.text(path).count("\n") + 2))
    evidence = (quote(code, "base", found.old.scope.path, _header(found.old.scope)[0]) for found in group)
    identity = identify("python/parameters", (f"{found.name} {fault}" for found in group for fault in found.faults))
    return location.concern(identity, "important", title, body, evidence)


def breaks(old: Signature, new: Signature, excused: Collection[str]) -> list[str]:
    """Describes each way in which the new signature fails calls that the old one accepted.

    The `excused` parameters are skipped: they were private or deprecated, or are still handled through `**kwargs`.
    """
    renamed = {
        before: after
        for before, after in zip(old.positional, new.positional, strict=False)
        if new.get(before) is None and old.get(after) is None
    }
    problems: dict[str, list[str]] = {}
    for parameter in old.parameters:
        if parameter.name not in excused and (
            problem := _incompatibility(parameter, old, new, renamed.get(parameter.name))
        ):
            problems.setdefault(problem, []).append(parameter.name)
    was_optional = {renamed.get(p.name, p.name): not p.is_required for p in old.parameters}
    if required := [p.name for p in new.parameters if p.is_required and was_optional.get(p.name, True)]:
        problems["now required"] = required
    found = [f"{listing_is(names)} {problem}" for problem, names in problems.items()]
    return [*found, *_moves(old, new, excused), *_lost_catch_alls(old, new, excused)]


def _incompatibility(parameter: Parameter, old: Signature, new: Signature, new_name: str | None) -> str | None:
    now = new.get(parameter.name)
    is_nameless = parameter.passed_by == "position" or parameter.name.startswith("__")
    if now is None and new_name:
        return None if is_nameless else f"replaced by `{new_name}`"
    gained_star = bool(new.more_positionals and not old.more_positionals)
    if now is None:
        by_keyword = is_nameless or new.more_keywords
        by_position = parameter.passed_by == "keyword" or gained_star
        if by_keyword and by_position:
            return None
        return "no longer positional" if new.more_keywords else "removed"
    if now.passed_by == "keyword" and parameter.passed_by != "keyword" and not gained_star:
        return "now keyword-only"
    return "now positional-only" if now.passed_by == "position" and not is_nameless else None


def _moves(old: Signature, new: Signature, excused: Collection[str]) -> Iterator[str]:
    """Describes the parameters that changed position, unless they only moved up because an earlier one was removed."""
    kept = [name for name in old.positional if name in new.positional]
    moved = [
        name
        for name in kept
        if name not in excused
        and new.positional.index(name) not in range(kept.index(name), old.positional.index(name) + 1)
    ]
    if moved:
        first = moved[0]
        places = f"from {old.positional.index(first) + 1} to {new.positional.index(first) + 1}"
        yield f"{listing(moved)} changed position ({f'`{first}` ' if moved[1:] else ''}{places})"


def _lost_catch_alls(old: Signature, new: Signature, excused: Collection[str]) -> Iterator[str]:
    if old.more_positionals and not new.more_positionals and old.more_positionals not in excused:
        yield f"`*{old.more_positionals}` is removed"
    if old.more_keywords and not new.more_keywords and old.more_keywords not in excused:
        yield f"`**{old.more_keywords}` is removed"
