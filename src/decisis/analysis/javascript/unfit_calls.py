"""Finds TypeScript calls whose number of arguments no longer fits, whether the call or the function changed."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from decisis.analysis.concerns import API_CONCERNS, MAX_EVIDENCE, at_most, identify_places, listing
from decisis.analysis.javascript.broken_imports import MAX_IMPORTERS
from decisis.analysis.javascript.file import scope_of, specifier_of
from decisis.analysis.javascript.modules import Modules
from decisis.analysis.javascript.origins import Function, exported_function, functions_of
from decisis.analysis.parsed_change import ParsedChange
from decisis.analysis.result import CheckResult
from decisis.analysis.symbols.source import ParsedFile, any_word, descendants, field_text, line_of
from decisis.models import Concern, Severity
from decisis.text.paths import is_test
from decisis.text.words import counted

_UNCHECKED = re.compile(r"@ts-(expect-error|ignore)")


@dataclass(frozen=True, slots=True)
class UnfitCall:
    function: Function
    path: str
    line: int
    arguments: int


def check_calls(code: ParsedChange, base: Modules, head: Modules) -> CheckResult:
    reshaped = set(_reshaped(code))
    paths = dict.fromkeys([*code.after, *(code.files_matching(any_word(reshaped)) if reshaped else ())])
    groups: dict[Function, list[UnfitCall]] = {}
    for path in list(filter(code.is_checked, paths))[:MAX_IMPORTERS]:
        if found := list(_unfit_in(head, path)):
            earlier = {each.function.name for each in _unfit_in(base, code.base_path(path))}
            for each in (each for each in found if each.function.name not in earlier):
                groups.setdefault(each.function, []).append(each)
    return CheckResult(tuple(_concern(code, group) for group in at_most(API_CONCERNS, groups.values())))


def _reshaped(code: ParsedChange) -> Iterator[str]:
    for path in filter(code.is_checked, code.after):
        source = code.head.parse(path)
        now = functions_of(source) if source else {}
        old = code.base.parse(code.base_path(path)) if now else None
        for name, was in functions_of(old).items() if old else ():
            if name in now and (was.least, was.most) != (now[name].least, now[name].most):
                yield name


def _unfit_in(modules: Modules, path: str) -> Iterator[UnfitCall]:
    source = modules.sources.parse(path)
    if source is None or source.language.grammar == "javascript" or "@ts-nocheck" in source.text:
        return
    calls: dict[str, list[tuple[int, int]]] = {}
    for call in descendants(source.root, ["call_expression"], r"^[\w$]+[(<]"):
        listed = call.field("arguments")
        kinds = [argument.kind() for argument in listed.named_children()] if listed else []
        if listed and listed.kind() == "arguments" and "spread_element" not in kinds:
            count = len(kinds) - kinds.count("comment")
            calls.setdefault(field_text(call, "function"), []).append((line_of(call), count))
    found = [
        (name, UnfitCall(function, path, line, count))
        for name, function in _callees(modules, source, set(calls))
        for line, count in calls[name]
        if not function.takes(count) and not _is_suppressed(source, line)
    ]
    bindings = scope_of(source).bindings if found else {}
    yield from (unfit for name, unfit in found if bindings[name] == 1)  # A name that is bound twice may be shadowed.


def _callees(modules: Modules, source: ParsedFile, called: set[str]) -> Iterator[tuple[str, Function]]:
    yield from ((name, function) for name, function in functions_of(source).items() if name in called)
    for statement in descendants(source.root, ["import_statement"]):
        for node in descendants(statement, ["import_specifier"]):
            name = field_text(node, "name")
            if (local := field_text(node, "alias") or name) in called:
                files = modules.imported(source.path, specifier_of(statement))
                if len(files) == 1 and (function := exported_function(modules, files, name)):
                    yield local, function


def _is_suppressed(source: ParsedFile, line: int) -> bool:
    return any(map(_UNCHECKED.search, source.lines[max(0, line - 3) : line]))


def _concern(code: ParsedChange, group: list[UnfitCall]) -> Concern:
    first, function = group[0], group[0].function
    names = listing((each.function.name for each in group), 3)
    body = (
        f"`{function.path}` defines `{function.name}{function.parameters}`, and `{first.path}` calls it with "
        f"{counted(first.arguments, 'argument')}. The type check fails at "
        f"{listing((f'{each.path}:{each.line}' for each in group), 10)}. "
        "Update the call, or let the signature accept it."
    )
    shown = next((each for each in group if code.is_added(each.path, each.line)), first)
    evidence = [code.quote("head", each.path, each.line) for each in group[:10]]
    identity = identify_places("javascript/calls", sorted({(each.path, each.function.name) for each in group}))
    # Many projects do not check the types of their tests.
    severity: Severity = "important" if all(is_test(each.path) for each in group) else "blocker"
    place, title = code.at_head(shown.path, shown.line), f"Call to {names} does not fit its signature"
    if not code.is_ignored(function.path) and function.path not in {item.path for item in evidence}:
        # The concern then stays open while the function's file cannot be parsed.
        evidence[MAX_EVIDENCE - 1 :] = [code.quote("head", function.path, function.line)]
    return place.concern(identity, severity, title, body, evidence)
