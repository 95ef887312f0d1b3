"""The names that a file binds and reads. Scopes are not told apart: a binding anywhere counts everywhere."""

from __future__ import annotations

import re
from collections import Counter
from dataclasses import dataclass
from typing import TYPE_CHECKING

from decisis.analysis.symbols.source import Source, descendants

if TYPE_CHECKING:
    from ast_grep_py import SgNode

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


@dataclass(frozen=True)
class Scope:
    bindings: Counter[str]
    free: dict[str, SgNode]  # The first read of each name that nothing binds.


def scope_of(source: Source) -> Scope:
    """Whatever is not plainly a read is taken for a binding."""
    bindings: Counter[str] = Counter()
    reads: dict[str, SgNode] = {}
    is_typed = source.language.grammar != "javascript"
    for node in descendants(source.root, (*_NAMES, "type_identifier") if is_typed else _NAMES):
        name, parent = node.text(), node.parent() or node
        kind = parent.kind()
        if node.kind() == "type_identifier":
            bindings.update([name] if kind in _CLASSES else [])
        elif _READING.fullmatch(kind) or (kind in _TAGS and name[0].isupper()) or _is_field(node, parent):
            reads.setdefault(name, node)
        elif kind not in _NEITHER:
            bindings[name] += 1
    if is_typed:  # An enum's members are in scope inside it.
        for body in descendants(source.root, ["enum_body"]):
            bindings.update(member.text() for member in descendants(body, ["property_identifier"]))
    return Scope(bindings, {name: node for name, node in reads.items() if name not in bindings})


def _is_field(node: SgNode, parent: SgNode) -> bool:
    child = parent.field(_READING_FIELD[parent.kind()]) if parent.kind() in _READING_FIELD else None
    return child is not None and child.range() == node.range()
