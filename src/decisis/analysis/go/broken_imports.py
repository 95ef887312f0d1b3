"""Finds imports of the module's own packages that have no Go files."""

from collections.abc import Iterator
from posixpath import dirname, join

from decisis.analysis.concerns import identify, listing
from decisis.analysis.go.packages import GoImport, Packages
from decisis.analysis.parsed_change import ParsedChange
from decisis.analysis.result import CheckResult
from decisis.analysis.symbols.source import any_word
from decisis.models import Concern
from decisis.text.paths import ancestors


def check_imports(code: ParsedChange, base: Packages, head: Packages) -> CheckResult:
    emptied = {
        dirname(path): path for path in code.before if path.endswith(".go") and dirname(path) not in head.folders
    }
    lost = {module.import_path(folder) for folder, path in emptied.items() if (module := base.module(path))}
    importers = dict.fromkeys([*code.after, *(code.files_matching(f'"{any_word(lost)}"') if lost else ())])
    causes: dict[str, list[tuple[str, GoImport]]] = {}
    for path in filter(code.is_checked, importers):
        for folder, wanted in _unresolved(head, path):
            if folder in emptied or (code.is_added(path, wanted.line) and not _was_missing(code, base, folder)):
                causes.setdefault(folder, []).append((path, wanted))
    concerns, hints = [], []
    for folder, group in causes.items():
        path, wanted = group[0]
        has_other_files = any(other.startswith(f"{folder}/") and not other.endswith(".go") for other in head.paths)
        may_be_built = code.may_be_built(emptied.get(folder) or join(folder, "x.go"))
        if may_be_built or (has_other_files and folder not in emptied):
            hints.append(f"{path}:{wanted.line}: `{wanted.path}` has no Go files, unless they are generated.")
        else:
            concerns.append(_concern(code, emptied.get(folder), group))
    return CheckResult(tuple(concerns), hints=tuple(hints))


def _unresolved(packages: Packages, path: str) -> Iterator[tuple[str, GoImport]]:
    file, module = packages.file(path), packages.module(path)
    for wanted in file.imports if file else ():
        folder = module.folder_of(wanted.path) if module else None
        if folder is None or folder in packages.folders:
            continue
        if not any(above in packages.paths for above in ancestors(join(folder, "x.go"))):  # A link or a submodule.
            yield folder, wanted


def _was_missing(code: ParsedChange, base: Packages, folder: str) -> bool:
    """Whether the base already imported this missing package, which means that a build generates it."""
    module = base.module(join(folder, "x.go"))
    pattern = f'"{any_word([module.import_path(folder)])}"' if module else None
    return pattern is not None and bool(code.base.repo.grep(code.base.commit, pattern))


def _concern(code: ParsedChange, lost_file: str | None, group: list[tuple[str, GoImport]]) -> Concern:
    path, wanted = group[0]
    title = f"`{wanted.path}` is {'gone but still imported' if lost_file else 'imported but missing'}"
    body = (
        f"The module has no Go files for this package, so the import fails in {listing((p for p, _ in group), 10)}. "
        "Correct the import, or add the package."
    )
    place = code.at_removal(lost_file, 1) if lost_file and not code.is_added(path, wanted.line) else None
    evidence = (code.quote("head", importer, each.line) for importer, each in group[:10])
    identity = identify("go/imports", (each.path for _, each in group))
    return (place or code.at_head(path, wanted.line)).concern(identity, "blocker", title, body, evidence)
