"""Follows an exported name to its declaration, and reads how many arguments a TypeScript function takes."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING

from decisis.analysis.javascript.file import specifier_of
from decisis.analysis.javascript.modules import Modules
from decisis.analysis.symbols.source import KEPT_TREES, ParsedFile, descendants, field_text, line_of

if TYPE_CHECKING:
    from ast_grep_py import SgNode

_MAX_HOPS = 10
_FUNCTIONS = ("function_declaration", "generator_function_declaration")


@dataclass(frozen=True, slots=True)
class Function:
    name: str
    path: str
    line: int
    parameters: str
    least: int
    most: int | None  # None with a rest parameter.

    def takes(self, count: int) -> bool:
        return self.least <= count and (self.most is None or count <= self.most)

    def covers(self, other: Function) -> bool:
        return self.takes(other.least) and (self.most is None or (other.most is not None and self.takes(other.most)))


def is_marked_private(modules: Modules, files: list[str], name: str) -> bool:
    """Whether the name is marked as deprecated, internal or experimental where it is declared or re-exported."""
    comments = (source.comment_at(line) for source, line, _ in _steps(modules, files, name))
    return any(re.search(r"@(deprecated|internal|private|experimental|alpha|beta)\b", comment) for comment in comments)


def exported_function(modules: Modules, files: list[str], name: str) -> Function | None:
    steps = list(_steps(modules, files, name))
    if not steps:
        return None
    source, line, local = steps[-1]
    found = functions_of(source).get(local)
    return found if found and found.line == line else None


@lru_cache(KEPT_TREES)
def functions_of(source: ParsedFile) -> dict[str, Function]:
    """The top-level TypeScript functions with one list of parameters.

    JavaScript functions accept any number of arguments, and overloads have several lists, so both are left out.
    """
    if source.language.grammar == "javascript" or not source.is_well_formed:
        return {}
    declared = list(_declarations(source))
    counts = Counter(name for name, _ in declared)
    found = {}
    for name, node in declared:
        value = None if node.field("type") else node.field("value")  # A declared type overrules the value's parameters.
        function = node if node.kind() in _FUNCTIONS else value
        listed = function.field("parameters") if function else None
        if listed and counts[name] == 1 and not (node.parent() or node).text().startswith(("let ", "var ")):
            found[name] = Function(name, source.path, line_of(node), " ".join(listed.text().split()), *_arity(listed))
    return found


def _arity(listed: SgNode) -> tuple[int, int | None]:
    parameters = [p for p in listed.named_children() if p.kind() != "comment" and field_text(p, "pattern") != "this"]
    plain = [p for p in parameters if not p.text().startswith("...")]
    required = (
        number
        for number, p in enumerate(plain, 1)
        if p.kind() == "required_parameter" and not p.field("value") and "void" not in _outer_type(p)
    )
    return max(required, default=0), len(plain) if len(plain) == len(parameters) else None


def _outer_type(parameter: SgNode) -> list[str]:
    return re.split(r"\s*[:|]\s*", field_text(parameter, "type"))


def _declarations(source: ParsedFile) -> Iterator[tuple[str, SgNode]]:
    for statement in source.root.named_children():
        node = statement.field("declaration") or statement
        for each in [node] if node.field("name") else node.named_children():
            if each is node or each.kind() == "variable_declarator":
                yield field_text(each, "name"), each


@lru_cache(KEPT_TREES)
def _declaration_lines(source: ParsedFile) -> dict[str, list[int]]:
    lines: dict[str, list[int]] = {}
    for name, node in _declarations(source):
        lines.setdefault(name, []).append(line_of(node))
    return lines


@lru_cache(KEPT_TREES)
def _export_clauses(source: ParsedFile) -> dict[str, tuple[SgNode, SgNode]]:
    """For each name in an `export { … }`, the statement and the name's own clause."""
    return {
        field_text(clause, "alias") or field_text(clause, "name"): (statement, clause)
        for statement in source.root.named_children()
        if statement.kind() == "export_statement" and not statement.field("declaration")
        for clause in descendants(statement, ["export_specifier"])
    }


def _steps(modules: Modules, files: list[str], name: str) -> Iterator[tuple[ParsedFile, int, str]]:
    """Follows re-exports, and yields each file and line that exports or declares the name, with its name there."""
    for _ in range(_MAX_HOPS):
        trail = modules.exported(files).names.get(name)
        source = modules.sources.parse(trail[-1][0]) if trail else None
        if not trail or source is None:
            return
        line = trail[-1][1]
        yield source, line, name
        statement, clause = _export_clauses(source).get(name, (source.root, None))
        if clause is None:
            return
        name = field_text(clause, "name")
        yield source, line_of(statement), name
        if not (specifier := specifier_of(statement)):
            yield from ((source, line, name) for line in _declaration_lines(source).get(name, ()))
            return
        files = modules.imported(source.path, specifier)
