"""Finds the imports, and the entry points in packaging files, that the change broke."""

from collections.abc import Iterator
from dataclasses import dataclass
from posixpath import basename, dirname, join

from decisis.analysis.concerns import Location, identify, listing, listing_is
from decisis.analysis.python.code.change import PythonChange
from decisis.analysis.python.code.layout import stem_of
from decisis.analysis.python.code.module import Module
from decisis.analysis.python.code.snapshot import Site, any_of
from decisis.analysis.python.code.syntax import Import
from decisis.analysis.python.locations import at_head, at_lost_module, at_lost_name, quote
from decisis.analysis.python.new_imports import surely_fails
from decisis.git.change import FileChange
from decisis.models import Concern


@dataclass(frozen=True, slots=True)
class BrokenImport:
    importer: str
    wanted: Import
    module: str  # The dotted name of the module that is missing, or that lacks `name`.
    name: str | None
    stem: str  # That module's stem: at the base if the change removed something, otherwise at the head.
    was_there: bool
    trail: tuple[Site, ...] = ()  # How the base bound `name`.
    cause: Site | None = None  # The deepest step of `trail` that no longer provides the name.

    @property
    def dotted(self) -> str:
        return f"{self.module}.{self.name}" if self.name else self.module

    @property
    def line(self) -> int:
        return self.wanted.name_line if self.name else self.wanted.line


def find_broken_imports(code: PythonChange) -> list[BrokenImport]:
    return [found for path in code.importers() if not code.is_ignored(path) for found in _broken_in(code, path)]


def report_broken_imports(code: PythonChange, broken: list[BrokenImport]) -> list[Concern]:
    causes: dict[tuple[str, bool, bool], list[BrokenImport]] = {}
    for found in broken:
        with_siblings = found.was_there and found.name is None
        stem = stem_of(found.cause.path) if found.cause else found.stem
        place = dirname(stem) if with_siblings else stem
        causes.setdefault((place, found.was_there, with_siblings), []).append(found)
    return [_concern(code, group) for group in causes.values()]


def _broken_in(code: PythonChange, path: str) -> Iterator[BrokenImport]:
    file = code.after.get(path)
    base_path = file.base_path if file else path
    module = code.head.module(path)
    is_new = file is not None and file.status == "added"
    keeps_imports = file is None or (file.status == "modified" and not _edits_imports(file, module))
    before = module if keeps_imports else code.base.module(base_path)
    if module is None or (before is None and not is_new):
        return
    earlier = set(before.imports if before else ())
    for wanted in module.imports:
        is_added = wanted not in earlier
        is_touched = not code.lost_words.isdisjoint((wanted.name, *wanted.module.split(".")))
        if not (is_added or is_touched or base_path != path) or not _fails(code, wanted, path):
            continue
        if module.alters_imports:
            return
        if old := _base_stem(code, wanted, base_path):
            yield _explain(code, wanted, path, old)
        elif is_added and surely_fails(code, wanted, path):
            yield _explain(code, wanted, path, None)


def _edits_imports(file: FileChange, module: Module | None) -> bool:
    """Whether a hunk is near an import. Removing a `try` or an `if` can expose an import that did not change."""
    spans = [hunk.span("head") for hunk in file.hunks]
    return (
        module is None
        or not spans
        or any(i.name_line in span or i.line in span for i in module.imports for span in spans)
    )


def _fails(code: PythonChange, wanted: Import, importer: str) -> bool:
    layout = code.head.layout
    if wanted.is_relative or layout.locate(wanted.module, importer):
        return code.head.resolves(wanted, importer) is False
    # Nothing here has that name now. It may be installed, built, or on a path that is set up elsewhere.
    top = wanted.module.partition(".")[0]
    if top not in code.lost_words or layout.is_requirement(top, importer):
        return False
    arrived = (stem_of(path) for path, file in code.after.items() if file.status != "modified")
    if any(basename(stem) == top and not layout.is_package(dirname(stem)) for stem in arrived):
        return False
    stems = code.base.layout.locate(top, importer)
    return bool(stems) and all(code.head.exists(stem) is False for stem in stems)


def _base_stem(code: PythonChange, wanted: Import, importer: str) -> str | None:
    """The module that satisfied the import at the base.

    A folder does not count unless the import names a source file.
    """
    layout = code.base.layout
    for stem in layout.locate(wanted.module, importer):
        has_source = layout.source(stem) or (wanted.name and layout.source(join(stem, wanted.name)))
        if has_source and code.base.provides(stem, wanted.name or "*"):
            return stem
    return None


def _explain(code: PythonChange, wanted: Import, importer: str, old: str | None) -> BrokenImport:
    head, base = code.head, code.base
    stems = head.layout.locate(wanted.module, importer) or [old or ""]
    stem = next((stem for stem in stems if head.exists(stem)), old if old in stems else stems[0])
    if old and wanted.is_relative and old != stem and base.layout.name(old) != head.layout.name(stem):
        old = None  # The importer moved, and its relative import now points elsewhere.
    dotted = head.layout.name(stem) if wanted.is_relative else wanted.module
    if not head.exists(stem):
        extra = min(stem.count("/") - head.first_missing(stem).count("/"), dotted.count("."))
        place = (old or stem).rsplit("/", extra)[0]
        return BrokenImport(importer, wanted, dotted.rsplit(".", extra)[0], None, place, old is not None)
    if old is None or wanted.name is None:
        return BrokenImport(importer, wanted, dotted, wanted.name, stem, False)
    if base.exists(submodule := join(old, wanted.name)):
        return BrokenImport(importer, wanted, f"{dotted}.{wanted.name}", None, submodule, True)
    site = base.names(base.layout.source(old) or "").get(wanted.name)
    trail = tuple(base.trail(site) if site else ())
    cause = next((step for step in reversed(trail) if _is_lost(code, step)), site)
    return BrokenImport(importer, wanted, dotted, wanted.name, old, True, trail, cause)


def _is_lost(code: PythonChange, site: Site) -> bool:
    return all(code.head.provides(stem, site.name) is False for stem in code.head_stems(site.path))


def _concern(code: PythonChange, group: list[BrokenImport]) -> Concern:
    first = group[0]
    names = list(dict.fromkeys(found.dotted for found in group))
    importers = list(dict.fromkeys(found.importer for found in group))
    several = len(names) > 1
    if first.was_there:
        title = f"{listing_is(names, 3)} gone but still imported"
        remedy = f"Update the imports, or keep {'them' if several else 'it'} importable from the old path."
    else:
        title = f"{listing_is(names, 3)} imported but missing"
        remedy = "Correct the import, or add what it asks for if that was left out of the change."
    is_module_error = first.name is None and not first.dotted.endswith(f".{first.wanted.name}")
    error = "ModuleNotFoundError" if is_module_error else "ImportError"
    sentences = [f"`{first.wanted}` in `{first.importer}` now fails with `{error}`."]
    if several:
        sentences.append(f"Missing: {listing(names)}.")
    if len(importers) > 1:
        sentences.append(f"Imports also fail in {listing(importers[1:], 10)}.")
    sentences += dict.fromkeys(filter(None, (_new_place(code, found) for found in group)))
    evidence = (quote(code, "head", found.importer, found.line) for found in group)
    identity = identify("python/imports", names)
    return _location(code, group).concern(identity, "blocker", title, " ".join([*sentences, remedy]), evidence)


def _new_place(code: PythonChange, found: BrokenImport) -> str | None:
    name = code.head.layout.name
    if found.trail and (home := code.new_home(list(found.trail))):
        return f"`{found.name}` now lives in `{name(stem_of(home))}`."
    file = code.before.get(code.base.layout.source(found.stem) or "")
    if found.was_there and found.name is None and file and file.status == "renamed":
        return f"`{found.module}` is now `{name(stem_of(file.path))}`."
    return None


def _location(code: PythonChange, group: list[BrokenImport]) -> Location:
    first = group[0]
    cause = None
    if trails := [list(found.trail) for found in group if found.trail]:
        cause = at_lost_name(code, trails)
    elif first.was_there:
        cause = at_lost_module(code, (p for p in code.before if f"{stem_of(p)}/".startswith(f"{first.stem}/")))
    added = (f for f in group if f.importer in code.after and f.line in code.after[f.importer].added)
    shown = next(added, first)
    return cause or at_head(code, shown.importer, shown.line)


def report_broken_entry_points(code: PythonChange) -> Iterator[Concern]:
    for path in code.shrunk:
        module = code.base.layout.name(stem_of(path))
        project = code.head.layout.project(code.head.layout.home(stem_of(path)))
        declared = [name for owner, name in project.entry_points if owner == module] if project else []
        for name in declared:
            site = code.base.names(path).get(name)
            if site is None or any_of(code.head.provides(stem, name) for stem in code.head_stems(path)) is not False:
                continue
            if location := at_lost_name(code, [[site]]) if code.head_path(path) else at_lost_module(code, [path]):
                body = (
                    f"The project's packaging still names `{module}:{name}`, so the installed command or plugin "
                    "fails to load. Update the entry point, or keep the old name."
                )
                evidence = [quote(code, "base", path, site.binding.line)]
                identity = identify("python/entry-points", [f"{module}:{name}"])
                yield location.concern(
                    identity, "blocker", f"`{module}.{name}` is gone but still an entry point", body, evidence
                )
