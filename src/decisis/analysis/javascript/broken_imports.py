"""Finds imports of a file or a name that is missing after the change.

A file is missing only if the base had it. A name is also missing if its module is found, and certainly lacks it.
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from posixpath import basename, dirname, join

from decisis.analysis.concerns import identify, listing, listing_is
from decisis.analysis.javascript.file import JsImport, imports_of
from decisis.analysis.javascript.modules import Modules, Trail, stem_of
from decisis.analysis.javascript.undefined import UndefinedName
from decisis.analysis.parsed_change import MAX_HINTS, ParsedChange, is_in_family
from decisis.analysis.result import CheckResult
from decisis.analysis.symbols.source import any_word
from decisis.models import Concern
from decisis.text.paths import ancestors

MAX_IMPORTERS = 400
_DECLARED = re.compile(r"\b(?:interface|type|const|function|class|enum|namespace) ([\w$]+)")
_MOCKED = re.compile(r"""[mM]ock(?:Module)?\(\s*(?:import\()?['"]([^'"\n]+)""")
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
    other_export: tuple[str, int] | None = None  # For a name that never existed, a line of its module at the head.

    def __str__(self) -> str:
        return f"`{self.specifier}` " + (f"does not export `{self.name}`" if self.name else "resolves to no file")


Unbound = Mapping[tuple[str, str], UndefinedName]  # By base path and name: the reads that a file no longer binds.


def find_broken_imports(code: ParsedChange, base: Modules, head: Modules) -> list[FailingImport]:
    broken = [found for path in _importers(code, base, head) for found in _broken_in(code, base, head, path)]
    # TypeScript lets one file add exports to another.
    augmenting = code.files_matching(r"declare module ['\x22]") if any(found.name for found in broken) else []
    texts = (code.head.text(path) or "" for path in augmenting if is_in_family(code.family, path))
    added = {name for text in texts for name in _DECLARED.findall(text.partition("declare module")[2])}
    return [replace(found, is_sure=False) if found.name in added else found for found in broken]


def report_broken_imports(code: ParsedChange, broken: list[FailingImport], unbound: Unbound) -> CheckResult:
    causes: dict[tuple[str, bool, bool], list[FailingImport]] = {}
    for found in broken:
        if found.is_sure:
            site = code.first_removal(found.trail)
            cause = site[0] if site else found.target
            key = cause if found.name else dirname(cause), bool(found.name), bool(found.trail)
            causes.setdefault(key, []).append(found)
    hints = (
        f"{found.importer}:{found.line}: {found}, unless a build or other code supplies it."
        for found in broken
        if not found.is_sure
    )
    concerns = tuple(_concern(code, group, unbound) for group in causes.values())
    return CheckResult(concerns, hints=tuple(hints)[:MAX_HINTS])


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
        patterns += [rf"""/{any_word(stems)}[^'"\s]{{0,200}}+['"]""", *([_FOLDER_ONLY] if "index" in stems else [])]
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
        is_new = old_path != path or code.is_added(path, line)
        if not name:
            may_exist = _may_come_from_elsewhere(code, path, wanted.specifier, target)
            has_moved = old_path != path and wanted.specifier[0] == "." and base.imported(old_path, wanted.specifier)
            if trail or (has_moved and not may_exist):
                yield FailingImport(path, line, wanted.specifier, None, target, trail, is_sure=not may_exist)
        elif name in wanted.members:  # New code may read a missing member on purpose, to test for it.
            if trail:
                yield FailingImport(path, line, wanted.specifier, name, target, trail, not code.is_added(path, line))
        elif trail or is_new:
            exported = head.exported(head.resolve(target))
            is_sure = bool(trail) or (name != "default" and not exported.is_commonjs)
            other = next((each[0] for each in exported.names.values()), None)
            yield FailingImport(path, line, wanted.specifier, name, target, trail, is_sure, other)


def _may_come_from_elsewhere(code: ParsedChange, importer: str, specifier: str, target: str) -> bool:
    """Whether a build may make the missing file, or an installed package may take the place of its alias."""
    if code.may_be_built(target, f"{target}.js", f"{target}.ts", f"{target}/index.js", f"{target}/index.ts"):
        return True
    package = "/".join(specifier.split("/")[: 2 if specifier.startswith("@") else 1])
    manifests = (code.head.text(join(folder, "package.json")) or "" for folder in ancestors(importer))
    return not specifier.startswith(".") and any(f'"{package}":' in text for text in manifests)


def _faults(modules: Modules, path: str) -> Iterator[tuple[JsImport, str | None, int]]:
    source = modules.sources.parse(path)
    mocked = set(_MOCKED.findall(source.text)) if source else set()
    for wanted in imports_of(source, lambda specifier: modules.target(path, specifier) is not None) if source else ():
        files = modules.imported(path, wanted.specifier)
        if not files:
            yield wanted, None, wanted.line
        elif (names := wanted.names | wanted.members) and not re.search(r"[?!]|\.worker\b", wanted.specifier):
            if wanted.specifier in mocked:
                continue  # A test's mock can export more than the module does.
            exported = modules.exported(files + modules.variants(files))
            yield from ((wanted, name, line) for name, line in names.items() if exported.lacks(name))


def _concern(code: ParsedChange, group: list[FailingImport], unbound: Unbound) -> Concern:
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
    lost = dict.fromkeys((found.trail[-1][0], found.name) for found in group if found.trail and found.name)
    reads = [unbound[key] for key in lost if key in unbound]
    if reads:
        sentences.append(f"The old name is also still read at {listing((f'{r.path}:{r.line}' for r in reads), 10)}.")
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
    sites = [*((found.importer, found.line) for found in group), *((read.path, read.line) for read in reads)]
    evidence = [code.quote("head", *site) for site in sites[:10]]
    if first.trail:
        evidence = code.with_cause(evidence, place, *first.trail[-1])
    elif first.other_export and not code.is_ignored(first.other_export[0]):
        evidence.append(code.quote("head", *first.other_export))
    identity = identify("javascript/imports", (f"{found.target} {found.name}" for found in group))
    return place.concern(identity, "blocker", title, " ".join(sentences), evidence)
