"""Exported names and signatures that other modules can no longer use."""

import re
from posixpath import join

from decisis.analysis.concerns import about, listing
from decisis.analysis.go.packages import Module, Packages, Shift, Signature, is_test_file
from decisis.analysis.parsed_change import MAX_HINTS, Sides
from decisis.analysis.result import CheckResult
from decisis.models import Concern

_PRIVATE = re.compile(r"(^|/)(internal|cmd|examples?|tests?|e2e|tools|hack|scripts|mocks?)(/|$)")
_BASIC = re.compile(r"(\W|map|u?int\d*|float\d+|string|bool)*+")


def check_api(code: Sides, base: Packages, head: Packages, shifts: list[Shift], reported: set[Shift]) -> CheckResult:
    lost: dict[Module, dict[tuple[str, str], Shift]] = {}
    hints = []
    gone = {(shift.folder, shift.old.name) for shift in shifts if not shift.new}
    for shift in filter(_is_public, shifts):
        module, now = base.module(shift.old.path), head.module(shift.old.path)
        owner = shift.old.name.rpartition(".")[0]
        if not module or not now or module.path != now.path or (shift.folder, owner) in gone:
            continue
        if shift in reported or _is_deprecated(code, shift):
            continue
        if not _is_importable(module, base) or any(_accepts(new.signature, shift.old.signature) for new in shift.new):
            continue
        if _is_library(module, base) and _is_sure(shift, head):
            lost.setdefault(module, {}).setdefault((shift.folder, shift.old.name), shift)
        elif place := code.at_loss(shift.old.path, shift.old.line):
            hints.append(f"{place.path}:{place.line}: exported {_describe(shift)}; other modules may depend on it.")
    concerns = (_concern(code, module, list(group.values())) for module, group in lost.items())
    return CheckResult(tuple(filter(None, concerns)), hints=tuple(hints[:MAX_HINTS]))


def _is_public(shift: Shift) -> bool:
    is_exported = all(part[0].isupper() for part in shift.old.name.split("."))
    is_test = is_test_file(shift.old.path)
    return is_exported and shift.package != "main" and not is_test and not _PRIVATE.search(shift.folder)


def _is_deprecated(code: Sides, shift: Shift) -> bool:
    source = code.base.parse(shift.old.path)
    return source is not None and bool(re.search(r"//\s*Deprecated:", source.comment_at(shift.old.line)))


def _is_importable(module: Module, base: Packages) -> bool:
    """A module with a program at its root is an application, and one without a host in its path cannot be fetched."""
    return "." in module.path.partition("/")[0] and base.name(module.folder) != "main"


def _is_library(module: Module, base: Packages) -> bool:
    commands = f"{join(module.folder, 'cmd')}/"
    return bool(base.name(module.folder)) or not any(f"{folder}/".startswith(commands) for folder in base.folders)


def _accepts(new: Signature | None, old: Signature | None) -> bool:
    """Whether calls still compile: optional arguments or a first result were added, or a type became `any`."""
    if new is None or old is None or (old.results and new.results != old.results):
        return False
    optional = (new.parameters[:-1], (*new.parameters[:-1], new.parameters[-1][3:])) if new.is_variadic else ()
    return any(
        len(now) == len(old.parameters) and all(b in (a, "any") for a, b in zip(old.parameters, now, strict=True))
        for now in (new.parameters, *optional)
    )


def _is_sure(shift: Shift, head: Packages) -> bool:
    """Another spelling of a type may be an alias or a wider interface, and a member may now be promoted."""
    old, new = shift.old.signature, shift.new[0].signature if shift.new else None
    if old and new:
        if len(old.parameters) != len(new.parameters) or len(old.results) != len(new.results):
            return True
        pairs = zip(old.parameters + old.results, new.parameters + new.results, strict=True)
        return any(was != now and _BASIC.fullmatch(was) and _BASIC.fullmatch(now) for was, now in pairs)
    owner = shift.old.name.rpartition(".")[0]
    owners = head.find(shift.folder, shift.package, owner) if owner else []
    return not shift.may_be_generated and owners is not None and not any(each.inherits for each in owners)


def _describe(shift: Shift) -> str:
    name = f"`{shift.package}.{shift.old.name}`"
    return (
        f"{name} changes from `{shift.old.signature}` to `{shift.new[0].signature}`" if shift.new else f"{name} is gone"
    )


def _concern(code: Sides, module: Module, group: list[Shift]) -> Concern | None:
    place = code.first_loss((shift.old.path, shift.old.line) for shift in group)
    names = [f"{shift.package}.{shift.old.name}" for shift in group]
    removed = [name for name, shift in zip(names, group, strict=True) if not shift.new]
    sentences = [f"No longer declared: {listing(removed, 40)}."] if removed else []
    sentences += [f"{_describe(shift)}." for shift in group if shift.new][:10]
    sentences.append(
        f"Code that imports `{module.path}` and uses this stops compiling. "
        "Keep the old form as deprecated, or release this as a breaking change."
    )
    evidence = (code.quote("base", shift.old.path, shift.old.line) for shift in group[:10])
    title = f"The exported API breaks at {listing(names, 3)}"
    topic = about("go/api", names)
    return place.concern(topic, "important", title, " ".join(sentences), evidence) if place else None
