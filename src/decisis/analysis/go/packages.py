"""The Go modules and packages of one commit."""

import re
from dataclasses import dataclass
from functools import cached_property
from posixpath import dirname, join

from decisis.analysis.go.file import Declaration, GoFile, read_file
from decisis.analysis.symbols.source import Sources
from decisis.text.paths import ancestors

_UNBUILT_PATH = re.compile(r"(^|/)([._]|testdata/)")
_UNBUILT_TEXT = re.compile(r"(?m)^//\s*(go:build|\+build) .*(?<!!)\bignore\b")
_PACKAGE = re.compile(r"(?m)^package\s+(\w+)")


@dataclass(frozen=True, slots=True)
class Module:
    folder: str
    path: str
    required: tuple[str, ...]

    def import_path(self, folder: str) -> str:
        return f"{self.path}/{folder.removeprefix(self.folder).strip('/')}".rstrip("/")

    def folder_of(self, imported: str) -> str | None:
        """None for a package of another module, even one whose path extends this one's."""
        owners = [path for path in (self.path, *self.required) if f"{imported}/".startswith(f"{path}/")]
        if max(owners, key=len, default=None) != self.path:
            return None
        return join(self.folder, imported.removeprefix(self.path).lstrip("/")).rstrip("/")


class Packages:
    def __init__(self, sources: Sources) -> None:
        self.sources = sources
        self.paths = sources.repo.files(sources.commit)
        self._files: dict[str, GoFile | None] = {}
        self._texts: dict[str, str | None] = {}

    @cached_property
    def folders(self) -> dict[str, list[str]]:
        folders: dict[str, list[str]] = {}
        for path in self.paths:
            if path.endswith(".go"):
                folders.setdefault(dirname(path), []).append(path)
        return folders

    def module(self, path: str) -> Module | None:
        folder = next((folder for folder in ancestors(path) if join(folder, "go.mod") in self.paths), None)
        text = "" if folder is None else self._text(join(folder, "go.mod")) or ""
        name = re.search(r'(?m)^module\s+"?([^\s"]+)', text)
        return Module(folder or "", name[1], tuple(re.findall(r"(\S+) v\d", text))) if name else None

    def file(self, path: str) -> GoFile | None:
        """None for a file that no build includes, or that cannot be parsed."""
        if path not in self._files:
            source = self.sources.parse(path) if self._is_built(path) else None
            self._files[path] = read_file(source) if source else None
        return self._files[path]

    def name(self, folder: str) -> str:
        paths = (path for path in self.folders.get(folder, ()) if not is_test_file(path) and self._is_built(path))
        return next((match[1] for path in paths if (match := _PACKAGE.search(self._text(path) or ""))), "")

    def find(self, folder: str, package: str, name: str) -> list[Declaration] | None:
        """A name's declarations under all build tags; None if a file that may hold one cannot be read."""
        found: list[Declaration] = []
        for path in filter(self._is_built, self.folders.get(folder, ())):
            text = self._text(path)
            if text is None or all(part in text for part in name.split(".")):
                file = self.file(path)
                if file is None:
                    return None
                own = [each for each in file.declarations if each.name == name and file.package == package]
                if not own and not file.is_well_formed:
                    return None
                found += own
        return found

    def _is_built(self, path: str) -> bool:
        return not _UNBUILT_PATH.search(path) and not _UNBUILT_TEXT.search((self._text(path) or "")[:4_000])

    def _text(self, path: str) -> str | None:
        if path not in self._texts:
            self._texts[path] = self.sources.text(path)
        return self._texts[path]


def is_test_file(path: str) -> bool:
    return path.endswith("_test.go")
