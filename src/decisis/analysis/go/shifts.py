"""The declarations that a change removed from their package, or gave another signature."""

from collections.abc import Iterator
from dataclasses import dataclass
from posixpath import dirname

from decisis.analysis.go.file import Declaration
from decisis.analysis.go.packages import Packages, is_test_file
from decisis.analysis.sides import Sides


@dataclass(frozen=True, slots=True)
class Shift:
    package: str
    old: Declaration
    new: tuple[Declaration, ...]  # Empty when it is gone; several under different build tags.
    may_be_generated: bool

    @property
    def folder(self) -> str:
        return dirname(self.old.path)


def find_shifts(code: Sides, base: Packages, head: Packages) -> Iterator[Shift]:
    for path in filter(code.is_checked, code.before):
        file, now = base.file(path), head.file(path)
        if file is None:
            continue
        kept = {(each.name, each.signature) for each in now.declarations} if now else set()
        for old in file.declarations:
            if (old.name, old.signature) in kept or old.name in ("_", "init", "main"):
                continue
            package = file.package if is_test_file(path) else head.name(dirname(path))
            found = head.find(dirname(path), package, old.name)
            if found is None or any(new.signature in (None, old.signature) or not old.signature for new in found):
                continue
            yield Shift(package or file.package, old, tuple(found), not found and _is_generated_now(code, path))


def _is_generated_now(code: Sides, path: str) -> bool:
    """Whether the file's content may have moved into one that is generated and not committed."""
    if path not in code.after and code.may_be_built(path):
        return True
    siblings = (file for file in code.after.values() if dirname(file.path) == dirname(path))
    return any(line.base is None and line.text.startswith("//go:generate") for file in siblings for line in file.lines)
