"""What a Go file declares and imports."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

from decisis.analysis.symbols.outline import receiver_type
from decisis.analysis.symbols.source import Source, descendants, field_text, line_of

if TYPE_CHECKING:
    from ast_grep_py import SgNode

_SPECS = ("var_spec", "const_spec", "type_spec", "type_alias")


@dataclass(frozen=True, slots=True)
class Signature:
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
    signature: Signature | None = None
    inherits: bool = False  # A type that may have members which are declared elsewhere.


@dataclass(frozen=True, slots=True)
class Import:
    path: str
    alias: str
    line: int


@dataclass(frozen=True, slots=True)
class GoFile:
    package: str
    imports: tuple[Import, ...]
    declarations: tuple[Declaration, ...]
    is_well_formed: bool


def read_file(source: Source) -> GoFile:
    top = source.root.named_children()
    package = next((node.children()[-1].text() for node in top if node.kind() == "package_clause"), "")
    imports = (
        Import(field_text(spec, "path")[1:-1], field_text(spec, "name"), line_of(spec))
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


def _signature(function: SgNode) -> Signature:
    return Signature(tuple(_types(function.field("parameters"))), tuple(_types(function.field("result"))))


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
