"""Finds imports of a file or a name that is missing after the change."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from posixpath import basename, dirname

from decisis.analysis.concerns import identify, listing, listing_is
from decisis.analysis.javascript.file import JsImport, imports_of
from decisis.analysis.javascript.modules import Modules, Trail, stem_of
from decisis.analysis.parsed_change import MAX_HINTS, ParsedChange
from decisis.analysis.result import CheckResult
from decisis.analysis.symbols.source import any_word
from decisis.models import Concern

MAX_IMPORTERS = 400
_FOLDER_ONLY = r"""['"]\.\.?(/\.\.)*/?['"]"""


@dataclass(frozen=True, slots=True)
class FailingImport:
    importer: str
    line: int
    specifier: str
    name: str | None  # None when the file is missing.
    target: str
    trail: Trail  # Where the base exported it. Empty if the base did not have it.
    is_sure: bool

    def __str__(self) -> str:
        return f"`{self.specifier}` " + (f"does not export `{self.name}`" if self.name else "resolves to no file")


def check_imports(code: ParsedChange, base: Modules, head: Modules) -> CheckResult:
    broken = [found for path in _importers(code, base, head) for found in _broken_in(code, base, head, path)]
    causes: dict[tuple[str, bool, bool], list[FailingImport]] = {}
    for found in broken:
        if found.is_sure:
            place = code.at_first_removal(found.trail)
            cause = place.path if place else found.target
            key = cause if found.name else dirname(cause), bool(found.name), bool(found.trail)
            causes.setdefault(key, []).append(found)
    hints = (
        f"{found.importer}:{found.line}: {found}, unless a build or other code supplies it."
        for found in broken
        if not found.is_sure
    )
    return CheckResult(tuple(_concern(code, group) for group in causes.values()), hints=tuple(hints)[:MAX_HINTS])


def _importers(code: ParsedChange, base: Modules, head: Modules) -> list[str]:
    """The changed files, and those that mention a lost file or a lost export."""
    names: set[str] = set()
    stems: set[str] = set()
    for path, file in code.before.items():
        stem = stem_of(path)
        if path not in head.files:
            stems |= {basename(stem).partition(".")[0], basename(dirname(stem)) if stem.endswith("/index") else ""}
        if stem != path and (file.removed or path not in head.files):
            now = head.exported(head.resolve(stem))
            lost = set(filter(now.lacks, base.exported([path]).names))
            names |= lost - {"default"}
            stems |= {basename(stem), basename(dirname(stem))} if "default" in lost else set()
    patterns = [any_word(names)] if names else []
    if stems := stems - {""}:
        patterns += [rf"""['"](\.|[^'"\s]*/)[^'"]*{any_word(stems)}""", *([_FOLDER_ONLY] if "index" in stems else [])]
    others = code.files_matching("|".join(patterns)) if patterns else []
    return list(filter(code.is_checked, dict.fromkeys([*code.after, *others])))[:MAX_IMPORTERS]


def _broken_in(code: ParsedChange, base: Modules, head: Modules, path: str) -> Iterator[FailingImport]:
    broken = list(_faults(head, path))
    if not broken:
        return
    old_path = code.base_path(path)
    earlier = {(wanted.specifier, name) for wanted, name, _ in _faults(base, old_path)}
    for wanted, name, line in broken:
        target = head.target(path, wanted.specifier) or ""
        if earlier & {(wanted.specifier, name), (wanted.specifier, None)} or target.startswith(".."):
            continue
        files = base.resolve(target)
        trail = base.exported(files).names.get(name, ()) if name else tuple((file, 1) for file in files[:1])
        is_built = not name and code.may_be_built(target, f"{target}.js", f"{target}.ts", f"{target}/index.js")
        if trail:
            yield FailingImport(path, line, wanted.specifier, name, target, trail, is_sure=not is_built)
        elif (old_path != path or code.is_added(path, line)) and not is_built and name not in wanted.members:
            broke_by_moving = not name and bool(base.imported(old_path, wanted.specifier))
            is_sure = broke_by_moving or _must_exist(head, wanted, name, target)
            yield FailingImport(path, line, wanted.specifier, name, target, (), is_sure)


def _must_exist(head: Modules, wanted: JsImport, name: str | None, target: str) -> bool:
    """Whether importing something that never existed is certainly a mistake."""
    if name:
        return name != "default" and not head.exported(head.resolve(target)).is_commonjs
    may_be_package = not wanted.specifier.startswith((".", "@/", "~/"))
    return wanted.is_static and not may_be_package and dirname(target) in head.folders


def _faults(modules: Modules, path: str) -> Iterator[tuple[JsImport, str | None, int]]:
    source = modules.sources.parse(path)
    for wanted in imports_of(source, lambda specifier: modules.target(path, specifier) is not None) if source else ():
        files = modules.imported(path, wanted.specifier)
        if not files:
            yield wanted, None, wanted.line
        elif (names := wanted.names | wanted.members) and not re.search(r"[?!]|\.worker\b", wanted.specifier):
            exported = modules.exported(files)
            yield from ((wanted, name, line) for name, line in names.items() if exported.lacks(name))


def _concern(code: ParsedChange, group: list[FailingImport]) -> Concern:
    first = group[0]
    names = list(dict.fromkeys(found.name or found.target for found in group))
    importers = list(dict.fromkeys(found.importer for found in group))
    subject = listing_is(names, 3)
    title = f"{subject} gone but still imported" if first.trail else f"{subject} imported but missing"
    sentences = [f"In `{first.importer}`, {first}."]
    if len(names) > 3:
        sentences.append(f"Missing: {listing(names, 30)}.")
    if len(importers) > 1:
        sentences.append(f"Imports also fail in {listing(importers[1:], 10)}.")
    moved = code.before.get(first.trail[0][0]) if first.trail and not first.name else None
    if moved and moved.status == "renamed":
        sentences.append(f"`{moved.base_path}` is now `{moved.path}`.")
    sentences.append(
        "Update the imports, or keep the old path."
        if first.trail and not first.name
        else "Correct the import, or provide what it asks for."
    )
    place = next(
        (code.at_head(each.importer, each.line) for each in group if code.is_added(each.importer, each.line)), None
    )
    place = place or code.at_first_removal(first.trail) or code.at_head(first.importer, first.line)
    evidence = (code.quote("head", found.importer, found.line) for found in group[:10])
    identity = identify("javascript/imports", (f"{found.target} {found.name}" for found in group))
    return place.concern(identity, "blocker", title, " ".join(sentences), evidence)
