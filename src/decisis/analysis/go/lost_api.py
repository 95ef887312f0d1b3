"""Finds exported names and signatures that other modules can no longer use."""

import re
from functools import cache, partial
from posixpath import join

from decisis.analysis.concerns import identify, listing
from decisis.analysis.go.packages import ChangedDeclaration, GoModule, GoSignature, Packages, is_test_file
from decisis.analysis.parsed_change import MAX_HINTS, ParsedChange
from decisis.analysis.result import CheckResult
from decisis.models import Concern

_PRIVATE = re.compile(
    r"(^|/)(internal|cmd|examples?|samples?|tests?|e2e|integration|tools|hack|scripts|mocks?|fakes?|experimental"
    r"|test(ing|utils?|helpers?))(/|$)"
)
_PRIVATE_TAG = re.compile(r"(?m)^//go:build .*(?<![!\w])(\w*test\w*|e2e|integration|tools|mage)\b")
_UNSTABLE = re.compile(r"//\s*Deprecated:|\bEXPERIMENTAL\b|//\s*Experimental\b")
_BASIC = re.compile(r"(\W|map|u?int\d*|float\d+|string|bool)*+")


def check_api(code: ParsedChange, base: Packages, head: Packages, changes: list[ChangedDeclaration]) -> CheckResult:
    lost: dict[GoModule, dict[tuple[str, str], ChangedDeclaration]] = {}
    hints: list[str] = []
    has_program = cache(partial(_has_program, base))
    for changed in filter(_is_public, changes):
        module, now = base.module(changed.old.path), head.module(changed.old.path)
        if not module or not now or module.path != now.path or not _is_importable(module, base):
            continue
        if _is_owner_gone(changed, head) or _is_marked_unstable(code, changed):
            continue
        if any(_accepts(new.signature, changed.old.signature) for new in changed.new):
            continue
        # In a module with a program, only the root package is taken to be meant for others.
        if (changed.folder == module.folder or not has_program(module)) and _is_sure(changed, head):
            lost.setdefault(module, {}).setdefault((changed.folder, changed.old.name), changed)
        elif len(hints) < MAX_HINTS and (place := code.at_removal(changed.old.path, changed.old.line)):
            hints.append(f"{place.path}:{place.line}: exported {_describe(changed)}; other modules may depend on it.")
    concerns = (_concern(code, module, list(group.values())) for module, group in lost.items())
    return CheckResult(tuple(filter(None, concerns)), hints=tuple(hints))


def _is_public(changed: ChangedDeclaration) -> bool:
    is_exported = all(part[0].isupper() for part in changed.old.name.split("."))
    is_test = is_test_file(changed.old.path)
    return is_exported and changed.package != "main" and not is_test and not _PRIVATE.search(changed.folder)


def _is_owner_gone(changed: ChangedDeclaration, head: Packages) -> bool:
    """The members of a removed type are not listed one by one."""
    owner = changed.old.name.rpartition(".")[0]
    return bool(owner) and head.find(changed.folder, changed.package, owner) == []


def _is_marked_unstable(code: ParsedChange, changed: ChangedDeclaration) -> bool:
    """Whether it is deprecated or experimental, or built only for tests and tools."""
    source = code.base.parse(changed.old.path)
    if source is None:
        return False
    return bool(_UNSTABLE.search(source.comment_at(changed.old.line)) or _PRIVATE_TAG.search(source.text[:2_000]))


def _is_importable(module: GoModule, base: Packages) -> bool:
    """A module with a program at its root is an application, and one without a host in its path cannot be fetched."""
    return "." in module.path.partition("/")[0] and base.name(module.folder) != "main"


def _has_program(base: Packages, module: GoModule) -> bool:
    """Whether the module builds a program, other than its examples and tools."""
    for folder, paths in base.folders.items():
        inner = folder.removeprefix(module.folder).lstrip("/")
        is_command = f"{inner}/".startswith("cmd/") or (join(folder, "main.go") in paths and not _PRIVATE.search(inner))
        if is_command and base.module(paths[0]) == module and base.name(folder) == "main":
            return True
    return False


def _accepts(new: GoSignature | None, old: GoSignature | None) -> bool:
    """Whether calls still compile: optional arguments or a first result were added, or a type became `any`."""
    if new is None or old is None or (old.results and new.results != old.results):
        return False
    optional = (new.parameters[:-1], (*new.parameters[:-1], new.parameters[-1][3:])) if new.is_variadic else ()
    return any(
        len(now) == len(old.parameters) and all(b in (a, "any") for a, b in zip(old.parameters, now, strict=True))
        for now in (new.parameters, *optional)
    )


def _is_sure(changed: ChangedDeclaration, head: Packages) -> bool:
    """Whether callers certainly break.

    A changed type may be an alias or a wider interface, and a removed member may now come from an embedded type.
    """
    old, new = changed.old.signature, changed.new[0].signature if changed.new else None
    if old and new:
        if len(old.parameters) != len(new.parameters) or len(old.results) != len(new.results):
            return True
        pairs = zip(old.parameters + old.results, new.parameters + new.results, strict=True)
        return any(was != now and _BASIC.fullmatch(was) and _BASIC.fullmatch(now) for was, now in pairs)
    owner = changed.old.name.rpartition(".")[0]
    owners = head.find(changed.folder, changed.package, owner) if owner else []
    return not changed.may_be_generated and owners is not None and not any(each.inherits for each in owners)


def _describe(changed: ChangedDeclaration) -> str:
    name = f"`{changed.package}.{changed.old.name}`"
    return (
        f"{name} changes from `{changed.old.signature}` to `{changed.new[0].signature}`"
        if changed.new
        else f"{name} is gone"
    )


def _concern(code: ParsedChange, module: GoModule, group: list[ChangedDeclaration]) -> Concern | None:
    place = code.at_first_removal((changed.old.path, changed.old.line) for changed in group)
    names = [f"{changed.package}.{changed.old.name}" for changed in group]
    removed = [name for name, changed in zip(names, group, strict=True) if not changed.new]
    sentences = [f"No longer declared: {listing(removed, 40)}."] if removed else []
    sentences += [f"{_describe(changed)}." for changed in group if changed.new][:10]
    sentences.append(
        f"Code that imports `{module.path}` and uses this stops compiling. "
        "Keep the old form as deprecated, or release this as a breaking change."
    )
    evidence = (code.quote("base", changed.old.path, changed.old.line) for changed in group[:10])
    title = f"The exported API breaks at {listing(names, 3)}"
    identity = identify("go/api", names)
    return place.concern(identity, "important", title, " ".join(sentences), evidence) if place else None
