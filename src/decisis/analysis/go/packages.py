"""Reads what Go packages declare and import, and finds the declarations that a change removed or altered."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from posixpath import basename, dirname, join
from typing import TYPE_CHECKING

from decisis.analysis.parsed_change import ParsedChange
from decisis.analysis.symbols.outline import receiver_type
from decisis.analysis.symbols.source import ParsedFile, ParsedFiles, descendants, field_text, line_of
from decisis.text.paths import ancestors

_SPECS = ("var_spec", "const_spec", "type_spec", "type_alias")
_UNNAMED = ("_", "init", "main")  # No code refers to these.

_UNBUILT_PATH = re.compile(r"(^|/)([._]|testdata/)")
_UNBUILT_TEXT = re.compile(r"(?m)^//\s*(go:build|\+build) .*(?<!!)\bignore\b")
WORD = re.compile(r"\w+")
_PACKAGE = re.compile(r"(?m)^package\s+(\w+)")

if TYPE_CHECKING:
    from ast_grep_py import SgNode


@dataclass(frozen=True, slots=True)
class GoSignature:
    parameters: tuple[str, ...]  # Types only.
    results: tuple[str, ...]

    @property
    def is_variadic(self) -> bool:
        return any(parameter.startswith("...") for parameter in self.parameters)

    def takes(self, count: int) -> bool:
        return count >= len(self.parameters) - 1 if self.is_variadic else count == len(self.parameters)

    def __str__(self) -> str:
        results = ", ".join(self.results)
        return f"({', '.join(self.parameters)}) {f'({results})' if len(self.results) > 1 else results}".rstrip()


@dataclass(frozen=True, slots=True)
class Declaration:
    name: str  # `Type.Member` for a method or a field.
    path: str
    line: int
    signature: GoSignature | None = None
    inherits: bool = False  # Whether this type may get members from another, as by embedding.


@dataclass(frozen=True, slots=True)
class GoImport:
    path: str
    alias: str
    line: int


@dataclass(frozen=True)
class GoFile:
    package: str
    imports: tuple[GoImport, ...]
    declarations: tuple[Declaration, ...]
    is_well_formed: bool

    @cached_property
    def by_name(self) -> dict[str, list[Declaration]]:
        found: dict[str, list[Declaration]] = {}
        for declaration in self.declarations:
            found.setdefault(declaration.name, []).append(declaration)
        return found


def read_file(source: ParsedFile) -> GoFile:
    top = source.root.named_children()
    package = next((node.children()[-1].text() for node in top if node.kind() == "package_clause"), "")
    imports = (
        GoImport(field_text(spec, "path")[1:-1], field_text(spec, "name"), line_of(spec))
        for node in top
        if node.kind() == "import_declaration"
        for spec in descendants(node, ["import_spec"])
    )
    declarations = (found for node in top for found in _declared(node, source.path))
    return GoFile(package, tuple(imports), tuple(declarations), source.is_well_formed)


def _declared(node: SgNode, path: str) -> Iterator[Declaration]:
    kind = node.kind()
    if kind in ("function_declaration", "method_declaration"):
        name = ".".join(filter(None, (receiver_type(node), field_text(node, "name"))))
        yield Declaration(name, path, line_of(node), _signature(node))
    elif kind in _SPECS:
        members = _members(node)
        inherits = kind == "type_alias" or any(member.field("name") is None for member in members)
        inherits |= kind == "type_spec" and not field_text(node, "type").startswith(("struct", "interface"))
        for owner in filter(lambda name: name.is_named(), node.field_children("name")):
            yield Declaration(owner.text(), path, line_of(owner), inherits=inherits)
            for member in members:
                signature = _signature(member) if member.kind() == "method_elem" else None
                for each in filter(lambda name: name.is_named(), member.field_children("name")):
                    yield Declaration(f"{owner.text()}.{each.text()}", path, line_of(each), signature)
    elif kind.endswith(("_declaration", "_spec_list")):
        for child in node.named_children():
            yield from _declared(child, path)


def _members(spec: SgNode) -> list[SgNode]:
    body = spec.field("type") if spec.kind() == "type_spec" else None
    if body is None or body.kind() not in ("struct_type", "interface_type"):
        return []
    holder = body.children()[-1] if body.kind() == "struct_type" else body
    return [member for member in holder.named_children() if member.kind() != "comment"]


def _signature(function: SgNode) -> GoSignature:
    return GoSignature(tuple(_types(function.field("parameters"))), tuple(_types(function.field("result"))))


def _types(node: SgNode | None) -> Iterator[str]:
    if node is None:
        return
    if node.kind() != "parameter_list":
        yield " ".join(node.text().split()).replace("interface{}", "any")
        return
    for parameter in node.named_children():
        dots = "..." if parameter.kind().startswith("variadic") else ""
        count = sum(name.is_named() for name in parameter.field_children("name")) or 1
        yield from [dots + each for each in _types(parameter.field("type"))] * count


@dataclass(frozen=True, slots=True)
class GoModule:
    folder: str
    path: str
    required: tuple[str, ...]

    def import_path(self, folder: str) -> str:
        return f"{self.path}/{folder.removeprefix(self.folder).strip('/')}".rstrip("/")

    def folder_of(self, imported: str) -> str | None:
        """The folder of an imported package. None if it is in another module, even one nested below this one."""
        owners = [path for path in (self.path, *self.required) if f"{imported}/".startswith(f"{path}/")]
        if max(owners, key=len, default=None) != self.path:
            return None
        return join(self.folder, imported.removeprefix(self.path).lstrip("/")).rstrip("/")


class Packages:
    def __init__(self, sources: ParsedFiles) -> None:
        self.sources = sources
        self.paths = sources.repo.files(sources.commit)
        self._files: dict[str, GoFile | None] = {}
        # These are asked once for each changed name, of which there can be thousands.
        self.text = cache(sources.text)
        self.words = cache(self._words)
        self.names = cache(self._names)
        self._is_built = cache(self._read_is_built)
        self._module_in = cache(self._read_module)

    @cached_property
    def folders(self) -> dict[str, list[str]]:
        folders: dict[str, list[str]] = {}
        for path in self.paths:
            if path.endswith(".go"):
                folders.setdefault(dirname(path), []).append(path)
        return folders

    def module(self, path: str) -> GoModule | None:
        folder = next((folder for folder in ancestors(path) if join(folder, "go.mod") in self.paths), None)
        return None if folder is None else self._module_in(folder)

    @cached_property
    def modules(self) -> list[GoModule]:
        found = (self._module_in(dirname(path)) for path in self.paths if basename(path) == "go.mod")
        return list(filter(None, found))

    def file(self, path: str) -> GoFile | None:
        """Returns None for a file that no build includes, or that cannot be parsed."""
        if path not in self._files:
            source = self.sources.parse(path) if self._is_built(path) else None
            self._files[path] = read_file(source) if source else None
        return self._files[path]

    def name(self, folder: str) -> str:
        """The package that an import of this folder gives, or `main` for a program."""
        return min(self.names(folder), key=lambda name: (name == "main", name), default="")

    def find(self, folder: str, package: str, name: str) -> list[Declaration] | None:
        """A name's declarations under all build tags; None if a file that may hold one cannot be read."""
        found: list[Declaration] = []
        parts = set(name.split("."))
        for path in filter(self._is_built, self.folders.get(folder, ())):
            if self.text(path) is None or parts <= self.words(path):
                file = self.file(path)
                if file is None:
                    return None
                own = file.by_name.get(name, []) if file.package == package else []
                if not own and not file.is_well_formed:
                    return None
                found += own
        return found

    def _names(self, folder: str) -> set[str]:
        """A folder can hold several packages, if build tags keep them apart."""
        paths = (path for path in self.folders.get(folder, ()) if not is_test_file(path) and self._is_built(path))
        return {match[1] for path in paths if (match := _PACKAGE.search(self.text(path) or ""))}

    def _words(self, path: str) -> set[str]:
        return set(WORD.findall(self.text(path) or ""))

    def _read_is_built(self, path: str) -> bool:
        return not _UNBUILT_PATH.search(path) and not _UNBUILT_TEXT.search((self.text(path) or "")[:4_000])

    def _read_module(self, folder: str) -> GoModule | None:
        text = self.text(join(folder, "go.mod")) or ""
        name = re.search(r'(?m)^module\s+"?([^\s"]+)', text)
        return GoModule(folder, name[1], tuple(re.findall(r"(\S+) v\d", text))) if name else None


def is_test_file(path: str) -> bool:
    return path.endswith("_test.go")


@dataclass(frozen=True, slots=True)
class ChangedDeclaration:
    package: str
    old: Declaration
    new: tuple[Declaration, ...]  # Empty if it was removed. Different build tags can give several.
    may_be_generated: bool

    @property
    def folder(self) -> str:
        return dirname(self.old.path)


def find_changed_declarations(code: ParsedChange, base: Packages, head: Packages) -> Iterator[ChangedDeclaration]:
    for path in filter(code.is_checked, code.before):
        file, now = base.file(path), head.file(path)
        if file is None or not file.is_well_formed:
            continue
        folder = dirname(path)
        kept = {(each.name, each.signature) for each in now.declarations} if now else set()
        lost = [old for old in file.declarations if (old.name, old.signature) not in kept and old.name not in _UNNAMED]
        if not lost:
            continue
        is_renamed = not is_test_file(path) and file.package not in head.names(folder)
        package = (head.name(folder) if is_renamed else "") or file.package
        is_generated = _is_generated_now(code, path)
        for old in lost:
            found = head.find(folder, package, old.name)
            if found is None or any(new.signature in (None, old.signature) or not old.signature for new in found):
                continue
            yield ChangedDeclaration(package, old, tuple(found), not found and is_generated)


def _is_generated_now(code: ParsedChange, path: str) -> bool:
    """Whether the file's content may have moved into one that is generated and not committed."""
    if path not in code.after and code.may_be_built(path):
        return True
    ignore_files = (join(folder, ".gitignore") for folder in ancestors(path))
    ignored = (line for name in ignore_files if name in code.after for line in code.after[name].lines)
    if any(line.base is None and re.search(r"\.go\b|gen", line.text) for line in ignored):
        return True
    siblings = (file for file in code.after.values() if dirname(file.path) == dirname(path))
    return any(line.base is None and line.text.startswith("//go:generate") for file in siblings for line in file.lines)
