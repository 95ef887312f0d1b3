"""Finds uses of package-level names that are gone, and calls that no longer fit."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from posixpath import dirname
from typing import TYPE_CHECKING

from decisis.analysis.concerns import API_CONCERNS, at_most, identify, listing, listing_is
from decisis.analysis.go.packages import WORD, ChangedDeclaration, GoFile, Packages
from decisis.analysis.parsed_change import MAX_HINTS, ParsedChange
from decisis.analysis.result import CheckResult
from decisis.analysis.symbols.source import ParsedFile, any_word, descendants, line_of
from decisis.models import Concern
from decisis.text.words import counted

if TYPE_CHECKING:
    from ast_grep_py import SgNode

# If a package stops declaring one of these, its uses mean the built-in one.
_PREDECLARED = re.compile(
    r"any|append|bool|byte|cap|clear|close|comparable|complex(64|128)?|copy|delete|error|false|float(32|64)|imag|iota"
    r"|u?int(8|16|32|64)?|len|make|max|min|new|nil|panic|print(ln)?|real|recover|rune|string|true|uintptr"
)
_BINDERS = ("short_var_declaration", "range_clause", "receive_statement", "type_switch_statement")
_DECLARERS = (
    *("parameter_declaration", "variadic_parameter_declaration", "type_parameter_declaration"),
    *("var_spec", "const_spec", "type_spec", "type_alias"),
)


@dataclass(frozen=True, slots=True)
class StaleUse:
    changed: ChangedDeclaration
    path: str
    line: int
    arguments: int | None  # None unless it is a call whose arguments can be counted.


def find_stale_uses(code: ParsedChange, head: Packages, changes: list[ChangedDeclaration]) -> list[StaleUse]:
    by_folder: dict[str, list[ChangedDeclaration]] = {}
    for changed in changes:
        if _can_break_uses(changed, head):
            by_folder.setdefault(changed.folder, []).append(changed)
    names = {changed.old.name for group in by_folder.values() for changed in group}
    paths = [path for folder in by_folder for path in head.folders[folder]] + _importers(code, head, by_folder)
    paths = [path for path in dict.fromkeys(paths) if code.is_checked(path) and not names.isdisjoint(head.words(path))]
    return [use for path in paths for use in _uses(head, path, by_folder) if _is_broken(use)]


def _importers(code: ParsedChange, head: Packages, changes: dict[str, list[ChangedDeclaration]]) -> list[str]:
    """The files that import a package in which an exported name changed."""
    folders = (folder for folder, group in changes.items() if any(each.old.name[0].isupper() for each in group))
    wanted = {module.import_path(folder) for folder in folders if (module := head.module(head.folders[folder][0]))}
    return code.files_matching(f'"{any_word(wanted)}"') if wanted else []


def report_stale_uses(code: ParsedChange, stale: list[StaleUse]) -> CheckResult:
    causes: dict[tuple[str, str], list[StaleUse]] = {}
    hints = []
    for use in stale:
        name = use.changed.old.name
        if use.changed.may_be_generated:
            hints.append(f"{use.path}:{use.line}: `{name}` is no longer declared, unless it is generated.")
        else:
            causes.setdefault((use.changed.folder, name if use.changed.new else ""), []).append(use)
    removals = [group for group in causes.values() if not group[0].changed.new]
    calls = at_most(API_CONCERNS, (group for group in causes.values() if group[0].changed.new))
    return CheckResult(tuple(_concern(code, group) for group in (*removals, *calls)), hints=tuple(hints[:MAX_HINTS]))


def _can_break_uses(changed: ChangedDeclaration, head: Packages) -> bool:
    if "." in changed.old.name or _PREDECLARED.fullmatch(changed.old.name) or changed.folder not in head.folders:
        return False
    shapes = {
        (len(each.signature.parameters), each.signature.is_variadic)
        for each in (changed.old, *changed.new)
        if each.signature
    }
    return not changed.new or len(shapes) > 1


def _is_broken(use: StaleUse) -> bool:
    signatures = [new.signature for new in use.changed.new if new.signature]
    return not signatures or (use.arguments is not None and not any(each.takes(use.arguments) for each in signatures))


def _uses(head: Packages, path: str, changes: dict[str, list[ChangedDeclaration]]) -> Iterator[StaleUse]:
    file = head.file(path)
    wanted = dict(_spellings(head, path, file, changes)) if file and file.is_well_formed else {}
    if wanted and (source := head.sources.parse(path)):
        for node in _mentions(source, set(wanted)):
            yield StaleUse(wanted[node.text()], path, line_of(node), _argument_count(node))


def _spellings(
    head: Packages, path: str, file: GoFile, changes: dict[str, list[ChangedDeclaration]]
) -> Iterator[tuple[str, ChangedDeclaration]]:
    """How this file would write each name."""
    module = head.module(path)
    aliases = {module.folder_of(each.path): each.alias for each in file.imports} if module else {}
    for changed in (each for folder in {dirname(path), *aliases} for each in changes.get(folder or "", ())):
        name = changed.old.name
        if changed.folder == dirname(path) and changed.package == file.package:
            if not any(each.alias in (".", name) or (not each.alias and name in each.path) for each in file.imports):
                yield name, changed
        elif changed.folder in aliases and name[0].isupper():
            yield f"{aliases[changed.folder] or changed.package}.{name}".lstrip("."), changed


def _mentions(source: ParsedFile, spellings: set[str]) -> Iterator[SgNode]:
    """Finds the uses of these names.

    A top-level declaration that binds a name anywhere inside it is skipped for that name, which may be shadowed.
    """
    kinds = ("identifier", "type_identifier", "selector_expression", "qualified_type")
    names = {spelling.rpartition(".")[2] for spelling in spellings}
    for top in source.root.named_children():
        if names.isdisjoint(WORD.findall(top.text())):
            continue
        nodes = [node for node in descendants(top, kinds) if node.text() in spellings]
        local = _bound_in(top) if nodes else set()
        for node in nodes:
            parent, after = node.parent() or node, node.next()
            is_key = parent.kind() == "literal_element" and (colon := parent.next()) and colon.kind() == ":"
            is_own_name = parent.kind() == "function_declaration" and after and after.kind().endswith("parameter_list")
            is_part = parent.kind() == "qualified_type" or (is_key and "." not in node.text())
            if not is_part and not is_own_name and node.text().partition(".")[0] not in local:
                yield node


def _bound_in(top: SgNode) -> set[str]:
    names = [name for node in descendants(top, _DECLARERS) for name in node.field_children("name")]
    for node in descendants(top, _BINDERS):
        left = node.field("left") or node.field("alias")
        names += left.named_children() if left else []
    receiver = top.field("receiver")
    for arguments in descendants(receiver, ["type_arguments"]) if receiver else ():
        names += arguments.named_children()
    return {name.text() for name in names}


def _argument_count(node: SgNode) -> int | None:
    call = node.parent()
    listed = call.field("arguments") if call and call.kind() == "call_expression" else None
    if listed is None:
        return None
    kinds = [argument.kind() for argument in listed.named_children() if argument.kind() != "comment"]
    may_spread = "variadic_argument" in kinds or kinds in (["call_expression"], ["type_conversion_expression"])
    return None if may_spread else len(kinds)


def _concern(code: ParsedChange, group: list[StaleUse]) -> Concern:
    first, old = group[0], group[0].changed.old
    places = listing((f"{use.path}:{use.line}" for use in group), 10)
    if first.changed.new:
        new = first.changed.new[0]
        title = f"`{old.name}` is still called with {counted(first.arguments or 0, 'argument')}"
        body = f"Its signature is now `{old.name}{new.signature}`, so the call does not compile at {places}."
        if others := [use.changed.old.name for use in group if use.changed != first.changed]:
            body += f" Some of these call {listing(others, 10)}, whose parameters changed too."
        cause = code.at_head(new.path, new.line) if code.is_added(new.path, new.line) else None
    else:
        names = list(dict.fromkeys(use.changed.old.name for use in group))
        title = f"{listing_is(names, 3)} gone but still used"
        body = (
            f"Package `{first.changed.package}` no longer declares {listing(names, 30)}. Compiling fails at {places}."
        )
        cause = None
    added = next((code.at_head(use.path, use.line) for use in group if code.is_added(use.path, use.line)), None)
    place = added or cause or code.at_removal(old.path, old.line) or code.at_head(first.path, first.line)
    check = "go/calls" if first.changed.new else "go/uses"
    identity = identify(check, (f"{use.changed.package}.{use.changed.old.name}" for use in group))
    evidence = [code.quote("head", use.path, use.line) for use in group[:10]]
    return place.concern(identity, "blocker", title, body, code.with_cause(evidence, place, old.path, old.line))
