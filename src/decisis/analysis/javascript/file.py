"""Reads what one JavaScript or TypeScript file binds, imports and exports."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from decisis.analysis.symbols.source import ParsedFile, descendants, field_text, line_of, lines_of

_NAMES = ("identifier", "shorthand_property_identifier", "shorthand_property_identifier_pattern")
_READING = re.compile(
    r"(call|new|member|subscript|binary|unary|update|ternary|await|yield|parenthesized|sequence|as|satisfies|non_null"
    r"|jsx|augmented_assignment)_expression|arguments|array|object|pair|spread_element|template_substitution|decorator"
    r"|(return|throw|expression|export)_statement|computed_property_name|class_heritage|extends_clause|switch_case"
)
_READING_FIELD = {
    **dict.fromkeys(("variable_declarator", "required_parameter", "optional_parameter"), "value"),
    **dict.fromkeys(("field_definition", "public_field_definition"), "value"),
    **dict.fromkeys(("assignment_expression", "assignment_pattern", "object_assignment_pattern"), "right"),
    "for_in_statement": "right",
    "arrow_function": "body",
}
_TAGS = ("jsx_opening_element", "jsx_self_closing_element")
_NEITHER = ("jsx_closing_element", "export_specifier", "nested_type_identifier", "type_query", "type_predicate", *_TAGS)
_CLASSES = ("class_declaration", "abstract_class_declaration", "class")

_LOADER = re.compile(r"""(?:require|import)\(\s*(['"])([^'"\n]+)\1\s*\)""")
_EXPECTED = re.compile(r"@ts-(expect-error|ignore)|no-unresolved|no-missing-(require|import)")

_EXPORTS = r"^(module\.)?exports$"

if TYPE_CHECKING:
    from ast_grep_py import SgNode


@dataclass(frozen=True)
class FileScope:
    bindings: Counter[str]
    free: dict[str, SgNode]  # The first read of each name that nothing binds.
    binders: dict[str, list[SgNode]]
    reads: dict[str, list[SgNode]]

    def is_read_outside_its_scope(self, name: str) -> bool:
        """Whether a name is bound only inside functions, and is read outside them too. That read means a global."""
        scopes = [_function_around(node) for node in self.binders.get(name, ())]
        spans = [lines_of(scope) for scope in scopes if scope]
        if not spans or len(spans) < len(scopes):
            return False
        return any(all(line_of(read) not in span for span in spans) for read in self.reads.get(name, ()))


def _function_around(binder: SgNode) -> SgNode | None:
    around = binder.ancestors()
    if around and around[0].kind().endswith("function_declaration"):  # A function's name is bound outside it.
        around = around[1:]
    return next((node for node in around if re.search("function|method", node.kind())), None)


def scope_of(source: ParsedFile) -> FileScope:
    """Collects the names that a file binds and reads.

    Scopes are not told apart, so a binding anywhere counts everywhere. Any name that is not clearly read counts as
    bound.
    """
    bindings: Counter[str] = Counter()
    binders: dict[str, list[SgNode]] = {}
    reads: dict[str, list[SgNode]] = {}
    is_typed = source.language.grammar != "javascript"
    for node in descendants(source.root, (*_NAMES, "type_identifier") if is_typed else _NAMES):
        name, parent = node.text(), node.parent() or node
        kind = parent.kind()
        if node.kind() == "type_identifier":
            bindings.update([name] if kind in _CLASSES else [])
        elif _READING.fullmatch(kind) or (kind in _TAGS and name[0].isupper()) or _is_field(node, parent):
            reads.setdefault(name, []).append(node)
        elif kind not in _NEITHER:
            bindings[name] += 1
            binders.setdefault(name, []).append(node)
    if is_typed:  # An enum's members are in scope inside it.
        for body in descendants(source.root, ["enum_body"]):
            bindings.update(member.text() for member in descendants(body, ["property_identifier"]))
    free = {name: nodes[0] for name, nodes in reads.items() if name not in bindings}
    return FileScope(bindings, free, binders, reads)


def _is_field(node: SgNode, parent: SgNode) -> bool:
    child = parent.field(_READING_FIELD[parent.kind()]) if parent.kind() in _READING_FIELD else None
    return child is not None and child.range() == node.range()


@dataclass(frozen=True, slots=True)
class JsImport:
    specifier: str
    line: int
    names: dict[str, int]  # Each name with its line.
    members: dict[str, int]  # Names read from the module object. A missing one is `undefined`, not an error.


def imports_of(source: ParsedFile, is_own: Callable[[str], bool]) -> Iterator[JsImport]:
    """The file's imports from the repository, except those that the code expects may fail."""
    namespaces: dict[str, JsImport] = {}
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
        names, members, namespace = _required(node) if node.kind() == "call_expression" else _imported(node)
        found.append(JsImport(specifier, line_of(node.field("source") or node), names, members))
        if namespace:
            namespaces[namespace] = found[-1]
    if namespaces:
        _add_members(source, namespaces)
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
    namespace = ""
    for clause in descendants(statement, ["import_clause"]):
        for part in clause.named_children():
            if part.kind() == "identifier":
                names["default"] = line_of(part)
            elif part.kind() == "namespace_import":
                namespace = part.children()[-1].text()
    return names, {}, namespace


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


def _add_members(source: ParsedFile, namespaces: dict[str, JsImport]) -> None:
    """Records reads such as `tools.pad`, where `tools` is an imported module and nothing else has that name."""
    bindings = scope_of(source).bindings
    pattern = rf"^({'|'.join(map(re.escape, namespaces))})\.[\w$]+$"
    for node in descendants(source.root, ["member_expression"], pattern):
        namespace, member = node.text().split(".")
        if bindings[namespace] == 1 and f"{node.text()} = " not in source.text:
            namespaces[namespace].members.setdefault(member, line_of(node))


@dataclass
class Exports:
    names: dict[str, int] = field(default_factory=dict)  # Each name with its line.
    stars: dict[str, int] = field(default_factory=dict)  # The sources of `export *`, each with its line.
    is_complete: bool = True
    is_commonjs: bool = False
    jsdoc_words: frozenset[str] = frozenset()  # A type that a JSDoc comment defines is exported too.


def exports_of(source: ParsedFile) -> Exports:
    found = Exports(is_complete=source.is_well_formed)
    top = source.root.named_children()
    statements = [node for node in top if node.kind() == "export_statement"]
    for statement in statements:
        _add_statement(found, statement)
    if re.search(r"\.d\.[cm]?ts$", source.path):  # A .d.ts file can export a declaration without saying `export`.
        found.is_complete &= bool(statements) and "declare module" not in source.text
        found.is_complete &= not any(map(_is_declaration, top))
    elif not statements:
        _add_commonjs(found, source)
    if source.language.grammar == "javascript":
        comments = re.findall(r"(?s)@(?:typedef|callback)\b.{0,2000}?\*/", source.text)
        found.jsdoc_words = frozenset(re.findall(r"[\w$]+", " ".join(comments)))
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


def _add_commonjs(found: Exports, source: ParsedFile) -> None:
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


def _add_value(found: Exports, source: ParsedFile, assignment: SgNode) -> None:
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


def _is_plain_function(source: ParsedFile, name: str) -> bool:
    """Whether the function is declared here and never passed to code that could add properties to it."""
    name = re.escape(name)
    return bool(re.search(rf"function\s+{name}\s*\(", source.text)) and not re.search(
        rf"[(,]\s*{name}\s*[,)]|\b{name}\[", source.text
    )
