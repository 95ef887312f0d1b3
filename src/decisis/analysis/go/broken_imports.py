"""Finds imports of a package whose Go files the change removed."""

from collections.abc import Iterator
from posixpath import dirname, join

from decisis.analysis.concerns import identify, listing
from decisis.analysis.go.packages import GoImport, Packages
from decisis.analysis.parsed_change import MAX_HINTS, ParsedChange
from decisis.analysis.result import CheckResult
from decisis.analysis.symbols.source import any_word
from decisis.models import Concern
from decisis.text.paths import ancestors

BrokenImports = dict[str, list[tuple[str, GoImport]]]  # By a removed file of the package: the importers and imports.


def find_broken_imports(code: ParsedChange, base: Packages, head: Packages) -> BrokenImports:
    """A package that neither side has is not reported, because a build may generate it."""
    emptied = {
        dirname(path): path for path in code.before if path.endswith(".go") and dirname(path) not in head.folders
    }
    lost = {module.import_path(folder) for folder, path in emptied.items() if (module := base.module(path))}
    broken: BrokenImports = {}
    for path in filter(code.is_checked, code.files_matching(f'"{any_word(lost)}"') if lost else ()):
        for folder, wanted in _unresolved(head, path):
            if folder in emptied:
                broken.setdefault(emptied[folder], []).append((path, wanted))
    return broken


def report_broken_imports(code: ParsedChange, broken: BrokenImports) -> CheckResult:
    concerns, hints = [], []
    for lost_file, group in broken.items():
        path, wanted = group[0]
        if code.may_be_built(lost_file):
            hints.append(f"{path}:{wanted.line}: `{wanted.path}` has no Go files, unless they are generated.")
        else:
            concerns.append(_concern(code, lost_file, group))
    return CheckResult(tuple(concerns), hints=tuple(hints[:MAX_HINTS]))


def _unresolved(packages: Packages, path: str) -> Iterator[tuple[str, GoImport]]:
    file, module = packages.file(path), packages.module(path)
    for wanted in file.imports if file else ():
        folder = module.folder_of(wanted.path) if module else None
        if folder is None or folder in packages.folders:
            continue
        if any(other.folder_of(wanted.path) in packages.folders for other in packages.modules):  # As in a workspace.
            continue
        if not any(above in packages.paths for above in ancestors(join(folder, "x.go"))):  # A link or a submodule.
            yield folder, wanted


def _concern(code: ParsedChange, lost_file: str, group: list[tuple[str, GoImport]]) -> Concern:
    path, wanted = group[0]
    title = f"`{wanted.path}` is gone but still imported"
    body = (
        f"The module has no Go files for this package, so the import fails in {listing((p for p, _ in group), 10)}. "
        "Correct the import, or add the package."
    )
    place = code.at_removal(lost_file, 1) if not code.is_added(path, wanted.line) else None
    evidence = (code.quote("head", importer, each.line) for importer, each in group[:10])
    identity = identify("go/imports", (each.path for _, each in group))
    return (place or code.at_head(path, wanted.line)).concern(identity, "blocker", title, body, evidence)
