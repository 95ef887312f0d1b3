"""What a file imports from the repository."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

from decisis.analysis.javascript.scope import scope_of
from decisis.analysis.symbols.source import Source, descendants, field_text, line_of

if TYPE_CHECKING:
    from ast_grep_py import SgNode

_LOADER = re.compile(r"""(?:require|import)\(\s*(['"])([^'"\n]+)\1\s*\)""")
_EXPECTED = re.compile(r"@ts-(expect-error|ignore)|no-unresolved|no-missing-(require|import)")


@dataclass(frozen=True, slots=True)
class Import:
    specifier: str
    line: int
    names: dict[str, int]  # With the line of each.
    members: dict[str, int]  # Read from the module's object, so a missing one is `undefined` and no error.
    is_static: bool  # Loaded with the file, whatever happens.


def imports_of(source: Source, is_own: Callable[[str], bool]) -> Iterator[Import]:
    """Without those whose failure the code expects."""
    wholes: dict[str, Import] = {}
    found = []
    statements = descendants(source.root, ["import_statement", "export_statement"])
    for node in statements + descendants(source.root, ["call_expression"], r"^(require|import)\("):
        specifier = loaded(node) if node.kind() == "call_expression" else specifier_of(node)
        if not specifier or not is_own(specifier):
            continue
        around = {ancestor.kind() for ancestor in node.ancestors()}
        above = "\n".join(source.lines[max(0, line_of(node) - 2) : node.range().end.line + 1])
        if around & {"try_statement", "ambient_declaration"} or _EXPECTED.search(above):
            continue
        names, members, whole = _required(node) if node.kind() == "call_expression" else _imported(node)
        is_static = not any(re.search("function|method|if_|ternary|binary|switch", kind) for kind in around)
        found.append(Import(specifier, line_of(node.field("source") or node), names, members, is_static))
        if whole:
            wholes[whole] = found[-1]
    if wholes:
        _add_members(source, wholes)
    return iter(found)


def loaded(node: SgNode) -> str:
    """The specifier of a plain `require("…")` or `import("…")`."""
    match = _LOADER.fullmatch(node.text())
    return match[2] if match else ""


def specifier_of(statement: SgNode) -> str:
    clause = next((child for child in statement.children() if child.kind() == "import_require_clause"), statement)
    return field_text(clause, "source")[1:-1]


def _imported(statement: SgNode) -> tuple[dict[str, int], dict[str, int], str]:
    specifiers = descendants(statement, ["import_specifier", "export_specifier"])
    names = {field_text(node, "name").strip("'\""): line_of(node) for node in specifiers}
    whole = ""
    for clause in descendants(statement, ["import_clause"]):
        for part in clause.named_children():
            if part.kind() == "identifier":
                names["default"] = line_of(part)
            elif part.kind() == "namespace_import":
                whole = part.children()[-1].text()
    return names, {}, whole


def _required(call: SgNode) -> tuple[dict[str, int], dict[str, int], str]:
    parent = call.parent()
    if call.text().startswith("import"):
        parent = parent.parent() if parent and parent.kind() == "await_expression" else None
    if parent and parent.kind() == "member_expression":
        return {}, {field_text(parent, "property"): line_of(call)}, ""
    target = parent.field("name") if parent and parent.kind() == "variable_declarator" else None
    if target is None or target.kind() != "object_pattern":
        return {}, {}, target.text() if target else ""
    keys = (part.field("key") or part for part in target.named_children())
    return {}, {key.text(): line_of(key) for key in keys if "property_identifier" in key.kind()}, ""


def _add_members(source: Source, wholes: dict[str, Import]) -> None:
    """`tools.pad`, where `tools` stands for a whole module and nothing else has that name."""
    bindings = scope_of(source).bindings
    pattern = rf"^({'|'.join(map(re.escape, wholes))})\.[\w$]+$"
    for node in descendants(source.root, ["member_expression"], pattern):
        whole, member = node.text().split(".")
        if bindings[whole] == 1 and f"{node.text()} = " not in source.text:
            wholes[whole].members.setdefault(member, line_of(node))
