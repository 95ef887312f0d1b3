"""What a file exports itself, as an ES module or by CommonJS."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from decisis.analysis.javascript.imports import loaded, specifier_of
from decisis.analysis.symbols.source import Source, descendants, field_text, line_of

if TYPE_CHECKING:
    from ast_grep_py import SgNode

_EXPORTS = r"^(module\.)?exports$"


@dataclass
class Exports:
    names: dict[str, int] = field(default_factory=dict)  # With the line of each.
    stars: dict[str, int] = field(default_factory=dict)  # Specifiers whose names are all passed on.
    is_complete: bool = True
    is_commonjs: bool = False


def exports_of(source: Source) -> Exports:
    found = Exports(is_complete=source.is_well_formed)
    top = source.root.named_children()
    statements = [node for node in top if node.kind() == "export_statement"]
    for statement in statements:
        _add_statement(found, statement)
    if re.search(r"\.d\.[cm]?ts$", source.path):  # Here a declaration can be exported without saying so.
        found.is_complete &= bool(statements) and "declare module" not in source.text
        found.is_complete &= not any(map(_is_declaration, top))
    elif not statements:
        _add_commonjs(found, source)
    return found


def _is_declaration(node: SgNode) -> bool:
    return node.kind().endswith("_declaration")


def _add_statement(found: Exports, statement: SgNode) -> None:
    parts = {child.kind(): child for child in statement.children()}
    if "default" in parts:
        found.names["default"] = line_of(statement)
    elif "export_clause" in parts:
        for node in descendants(statement, ["export_specifier"]):
            found.names[(field_text(node, "alias") or field_text(node, "name")).strip("'\"")] = line_of(node)
    elif "namespace_export" in parts:
        found.names[parts["namespace_export"].children()[-1].text().strip("'\"")] = line_of(statement)
    elif "*" in parts:
        found.stars[specifier_of(statement)] = line_of(statement)
    elif declaration := statement.field("declaration"):
        found.names |= {name.text().partition(".")[0]: line_of(name) for name in _declared(declaration)}
    elif "namespace" not in parts:
        found.is_complete = False


def _declared(node: SgNode) -> Iterator[SgNode]:
    name = node.field("name")
    if name and name.kind().endswith("_pattern"):
        yield from descendants(name, ["identifier", "shorthand_property_identifier_pattern"])
    elif name or node.kind() == "import_alias":
        yield name or node.named_children()[0]
    else:
        for child in node.named_children():
            yield from _declared(child)


def _add_commonjs(found: Exports, source: Source) -> None:
    mentions = descendants(source.root, ["member_expression", "identifier"], _EXPORTS)
    found.is_commonjs = True
    found.is_complete &= bool(mentions)
    for node in mentions:
        parent = node.parent() or node
        if parent.kind() == "assignment_expression" and field_text(parent, "left") == node.text():
            _add_value(found, source, parent)
        elif parent.kind() == "member_expression":
            _add_property(found, parent)
        else:
            found.is_complete = False


def _add_property(found: Exports, member: SgNode) -> None:
    parent = member.parent()
    if parent and parent.kind() == "assignment_expression" and field_text(parent, "left") == member.text():
        found.names.setdefault(field_text(member, "property"), line_of(member))


def _add_value(found: Exports, source: Source, assignment: SgNode) -> None:
    value, parent = assignment.field("right") or assignment, assignment.parent() or assignment
    is_aliased = parent.kind() != "expression_statement" and not re.match(_EXPORTS, field_text(parent, "left"))
    found.is_complete &= not is_aliased
    if value.kind() == "object":
        for entry in value.named_children():
            key = entry.field("key") or entry.field("name") or entry
            if key.kind() in ("property_identifier", "shorthand_property_identifier", "string"):
                found.names[key.text().strip("'\"")] = line_of(key)
            elif key.kind() != "comment":
                found.is_complete = False
    elif specifier := loaded(value):
        found.stars[specifier] = line_of(value)
    elif value.kind() == "identifier" and _is_plain_function(source, value.text()):
        for member in descendants(source.root, ["member_expression"], rf"^{re.escape(value.text())}\.[\w$]+$"):
            _add_property(found, member)
    elif value.kind() not in source.language.lambdas and not re.match(_EXPORTS, field_text(value, "left")):
        found.is_complete = False


def _is_plain_function(source: Source, name: str) -> bool:
    """Declared here, and handed to nothing that could give it properties."""
    name = re.escape(name)
    return bool(re.search(rf"function\s+{name}\s*\(", source.text)) and not re.search(
        rf"[(,]\s*{name}\s*[,)]|\b{name}\[", source.text
    )
