"""Which definitions of a changed file now ask something else of their users."""

import ast
import re
from collections.abc import Iterator

from decisis.analysis.python.code.imports import Import
from decisis.analysis.python.code.module import Module
from decisis.analysis.python.code.records import is_record, record_signature
from decisis.analysis.python.code.scopes import Binder, Scope
from decisis.analysis.python.code.signature import Signature
from decisis.analysis.python.code.syntax import Function, last_name
from decisis.git.change import FileChange

_CONSTRUCTORS = ("__init__", "__new__", "__call__")
_CALL_ASSIGNED = re.compile(r"\s*(?!__)\w+ = (?=[\w.]+\()")


def edited_names(old: Scope, new: Scope | None) -> Iterator[tuple[str, str]]:
    """Pairs of a top-level name and a member of it. The member is "" where any use of the name may be hurt."""
    for name, binders in old.bindings.items():
        now = new.bindings.get(name, []) if new else []
        if name.isidentifier() and list(map(_shape, binders)) != list(map(_shape, now)):
            yield name, ""
        if new and now and isinstance(binders[-1], ast.ClassDef) and isinstance(now[-1], ast.ClassDef):
            before, after = old.child(binders[-1]), new.child(now[-1])
            members = {member for member, _ in edited_names(before, after)}
            members |= (after.bindings.keys() - before.bindings.keys()) & set(_CONSTRUCTORS)
            yield from ((name, "" if member in _CONSTRUCTORS else member) for member in members)


def edits_only_bodies(file: FileChange, module: Module | None) -> bool:
    """Or the calls that give variables their values, as in `LIMIT = int(...)`."""
    if module is None or module.shim or not file.hunks:
        return False
    members = (
        member for node in module.tree.body for member in (node.body if isinstance(node, ast.ClassDef) else [node])
    )
    bodies = [(node.body[0], node.end_lineno or 0) for node in members if isinstance(node, Function)]
    for hunk in file.hunks:
        position = 0  # The last head line so far.
        removed: list[str] = []
        added: list[str] = []
        for line in hunk.lines:
            position = line.head or position
            indent = len(line.text) - len(line.text.lstrip())
            is_inside = (
                first.lineno - (line.head is None) <= position <= end and indent >= first.col_offset
                for first, end in bodies
            )
            if line.is_changed and line.text.strip() and not any(is_inside):
                if not (assignment := _CALL_ASSIGNED.match(line.text)):
                    return False
                (added if line.head else removed).append(assignment[0])
        if removed != added:
            return False
    return True


def _shape(binder: Binder) -> object:
    if isinstance(binder, Function):
        return Signature.of(binder), list(map(last_name, binder.decorator_list))
    if isinstance(binder, ast.ClassDef):
        return list(map(ast.dump, binder.bases)), is_record(binder) and record_signature([binder])
    if isinstance(binder, ast.Name | ast.Attribute):
        return ast.dump(binder)
    return binder if isinstance(binder, Import) else None
