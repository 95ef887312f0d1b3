"""Uses ruff to find the syntax errors, undefined names and other certain failures that the change introduced."""

import ast
import re
from collections.abc import Iterable
from posixpath import basename, dirname, join
from typing import Literal

from decisis.analysis.concerns import Location, identify, listing_is
from decisis.analysis.python.code.change import PythonChange
from decisis.analysis.python.code.injected import WELL_KNOWN, declared_builtins, is_notebook_export
from decisis.analysis.python.code.layout import stem_of
from decisis.analysis.python.code.module import Binding
from decisis.analysis.python.code.public import is_public_module, is_sample
from decisis.analysis.python.code.scopes import Use, uses
from decisis.analysis.python.code.snapshot import Site
from decisis.analysis.python.code.syntax import walk_lines
from decisis.analysis.python.locations import at_head, at_lost_name, quote
from decisis.analysis.python.ruff import SYNTAX, Diagnostic, RuffError, run_ruff
from decisis.analysis.result import CheckResult
from decisis.models import Concern

_SYNTAX_CHECK = "python/syntax"
_TEMPLATE = re.compile(r"\{[{%]|\$\{")

_UNDEFINED, _STARRED, _TYPING_ONLY = "F821", "F405", "TC004"
_NAME_RULES = (_UNDEFINED, _STARRED, _TYPING_ONLY)
_FAILURES = {
    "F822": "A star import of the module fails with `AttributeError`.",
    "F823": "It fails with `UnboundLocalError`.",
    **dict.fromkeys(
        ("F501", "F502", "F503", "F505", "F506", "F507", "F508", "F509", "F521", "F524", "F525", "PLE1300"),
        "Formatting the string raises an exception.",
    ),
    **dict.fromkeys(
        ("F622", "F701", "F702", "F706", "F707", "PLE0115", "PLE0117", "PLE0118", "PLE1700"),
        "The module fails to compile, with `SyntaxError`.",
    ),
    **dict.fromkeys(("B016", "PLE0100"), "It fails with `TypeError`."),
    "F631": "The assertion can never fail.",
}
_RULES = (*_NAME_RULES, *_FAILURES)
_RUN_TIME_CHECK = "python/run-time/"
_MAX_NEIGHBOURS = 30


def report_syntax_errors(code: PythonChange, unparsed: Iterable[str]) -> CheckResult:
    """Asks ruff, which knows every version's grammar, so that syntax newer than this interpreter is not reported."""
    try:
        found = run_ruff({path: code.head.text(path) for path in unparsed if _must_parse(code, path)}, [SYNTAX])
    except RuffError as error:
        notice = f"Python files were not checked for syntax errors: {error}."
        return CheckResult(notices=(notice,), unfinished=frozenset({_SYNTAX_CHECK}))
    firsts: dict[str, Diagnostic] = {}
    for each in found:
        if "on Python 3" not in each.message:
            firsts.setdefault(each.path, each)
    return CheckResult(tuple(_syntax_concern(code, each) for each in firsts.values()))


def _must_parse(code: PythonChange, path: str) -> bool:
    """A new test file or template may be unparsable on purpose."""
    file, text = code.after.get(path), code.head.text(path)
    if file is None or is_sample(code.head.layout, path) or "\ufffd" in text or "\0" in text:
        return False
    if file.status == "added":
        return is_public_module(code.head.layout, path) and not _TEMPLATE.search(text)
    return code.base.module(file.base_path) is not None and "{%" not in text


def _syntax_concern(code: PythonChange, found: Diagnostic) -> Concern:
    body = f"{found.message.rstrip('.')}. Importing or running `{found.path}` fails with `SyntaxError`."
    evidence = [quote(code, "head", found.path, found.line)]
    location = at_head(code, found.path, found.line)
    identity = identify(_SYNTAX_CHECK, [found.message], found.path)
    return location.concern(identity, "blocker", "This is not valid Python", body, evidence, "correctness")


def report_run_time_errors(code: PythonChange, paths: Iterable[str]) -> CheckResult:
    try:
        introduced = _introduced(code, [path for path in paths if not is_sample(code.head.layout, path)])
        injected = _injected(code, introduced)
        introduced = [found for found in introduced if found not in injected]
    except RuffError as error:
        notice = f"Python files were not checked for undefined names: {error}."
        return CheckResult(notices=(notice,), unfinished=frozenset({_RUN_TIME_CHECK}))
    undefined: dict[str, list[tuple[str, int]]] = {}
    others: dict[tuple[str, str], list[Diagnostic]] = {}
    hints = []
    # Finds all the names in one search, which is cached for later.
    code.mentions(filter(str.isidentifier, (_name(d) for d in introduced if d.rule in _NAME_RULES)))
    for found in introduced:
        if found.rule in _FAILURES:
            # A name in `__all__` that is written nowhere comes from a missing comma. A built-in rule reports that.
            is_joined = found.rule == "F822" and _name(found) not in code.head.text(found.path)
            if not is_joined and not any(use.is_meant_to_fail for use in _uses_at(code, found.path, [found.line])):
                others.setdefault((found.path, found.rule), []).append(found)
        elif isinstance(verdict := _failing_line(code, found), int):
            undefined.setdefault(found.path, []).append((_name(found), verdict))
        elif verdict == "unsure":
            hints.append(f"{found.path}:{found.line}: `{_name(found)}` may be undefined here.")
    concerns = [_undefined_concern(code, path, reads) for path, reads in undefined.items()]
    return CheckResult((*concerns, *(_failure_concern(code, group) for group in others.values())), hints=tuple(hints))


def _introduced(code: PythonChange, paths: list[str]) -> list[Diagnostic]:
    """The errors that are new: the file did not have them at the base, and they did not move in from another file."""
    comparable = [path for path in paths if path in code.after and code.is_comparable(path)]
    found = run_ruff({path: code.head.text(path) for path in comparable}, _RULES)
    found = [d for d in found if d.rule != _STARRED or _is_missing_from_star_imports(code, "head", d)]
    texts = {path: code.base.text(path) for path in code.before} if found else {}
    before = run_ruff(texts, _RULES)
    before = [d for d in before if d.rule != _STARRED or _is_missing_from_star_imports(code, "base", d)]
    names = {(code.before[d.path].path, _name(d)) for d in before if d.rule in _NAME_RULES}
    lines = {(d.rule, quote(code, "base", d.path, d.line).quote.strip(), _name(d)) for d in before}
    return [
        d
        for d in found
        if (d.rule, quote(code, "head", d.path, d.line).quote.strip(), _name(d)) not in lines
        and not (d.rule in _NAME_RULES and (d.path, _name(d)) in names)
    ]


def _injected(code: PythonChange, introduced: list[Diagnostic]) -> set[Diagnostic]:
    """The undefined names that whatever runs the file may supply, as with notebooks and build files."""
    by_file: dict[str, list[Diagnostic]] = {}
    for found in introduced:
        if found.rule in (_UNDEFINED, _STARRED):
            by_file.setdefault(found.path, []).append(found)
    injected: set[Diagnostic] = set()
    for path, group in by_file.items():
        base_path, names = code.after[path].base_path, set(map(_name, group))
        before = code.base.module(base_path)
        unbound = names - (before.bindings.keys() if before else set())
        beside = _undefined_beside(code, base_path, unbound)
        supplied = declared_builtins(code.base, path) | (unbound & set(map(_name, beside)))
        is_script = not code.head.layout.is_package(dirname(path))
        if is_notebook_export(code.head.text(path)) or (is_script and any(found.path == base_path for found in beside)):
            supplied |= unbound
        injected.update(found for found in group if _name(found) in supplied)
    return injected


def _undefined_beside(code: PythonChange, path: str, names: set[str]) -> list[Diagnostic]:
    """What was undefined at the base in a file, and in those in its folder that hold one of these names."""
    folder = dirname(path)
    paths = (join(folder, entry) for entry in sorted(code.base.layout.entries(folder)) if entry.endswith(".py"))
    holders = [other for other in paths if any(name in code.base.text(other) for name in names)]
    return run_ruff({other: code.base.text(other) for other in (path, *holders[:_MAX_NEIGHBOURS])}, [_UNDEFINED])


def _is_missing_from_star_imports(code: PythonChange, side: Literal["head", "base"], found: Diagnostic) -> bool:
    """Whether no star import provides the name either. ruff cannot tell, because it reads one file at a time."""
    snapshot = code.head if side == "head" else code.base
    module = snapshot.module(found.path)
    if module is None or _name(found) in module.bindings:
        return False
    return snapshot.provides(stem_of(found.path), _name(found)) is False


def _name(found: Diagnostic) -> str:
    quoted = re.search(r"`([^`]+)`", found.message)
    return quoted[1].rpartition(".")[2] if quoted else ""


def _uses_at(code: PythonChange, path: str, lines: list[int]) -> list[Use]:
    scope = code.new.scope(path)
    return list(uses(scope, lines)) if scope else []


def _failing_line(code: PythonChange, found: Diagnostic) -> int | Literal["unsure", "harmless"]:
    module, name = code.head.module(found.path), _name(found)
    if module is None:
        return "harmless"
    is_typing_only = found.rule == _TYPING_ONLY  # ruff reports this rule at the import, not at the use.
    if is_typing_only and name in module.bindings:
        return "harmless"
    reads = [
        use.node.lineno
        for use in _uses_at(code, found.path, module.lines_with([name]) if is_typing_only else [found.line])
        if isinstance(use.node, ast.Name) and use.node.id == name and not use.expects("NameError")
        if not (use.scope.holder(name).parent if is_typing_only else _may_carry_over(use, name))
    ]
    is_supplied = (
        not reads or name in WELL_KNOWN or module.may_bind(name) or _is_set_from_outside(code, found.path, name)
    )
    return "unsure" if is_supplied else reads[0]


def _is_set_from_outside(code: PythonChange, path: str, name: str) -> bool:
    """Whether another file assigns it on this module, as is done to break an import cycle, or on `builtins`."""
    assignment = re.compile(rf"\b({re.escape(basename(stem_of(path)))}|builtins)\.{name}\s*=(?!=)")
    if any(assignment.search(match.text) for match in code.mentions([name])[name]):
        return True
    by_string = rf"builtins\w*(, *|\[|\.__dict__\[)[\"']{re.escape(name)}[\"']"
    return bool(code.head.repo.grep(code.head.commit, by_string, ending=".py"))


def _may_carry_over(use: Use, name: str) -> bool:
    """Whether an earlier pass of a loop may have assigned the name that ruff sees read before assignment."""
    around = walk_lines(use.scope.node, [use.node.lineno])
    return name in use.scope.bindings and any(isinstance(node, ast.For | ast.AsyncFor | ast.While) for node in around)


def _undefined_concern(code: PythonChange, path: str, reads: list[tuple[str, int]]) -> Concern:
    names = list(dict.fromkeys(name for name, _ in reads))
    places = [f"`{name}` on line {next(line for other, line in reads if other == name)}" for name in names]
    title = f"{listing_is(names, 4)} used but not defined"
    body = (
        f"Reading {' or '.join(places)} fails with `NameError`: nothing in scope binds the name at run time. "
        "Define or import it, or correct its spelling."
    )
    evidence = (quote(code, "head", path, line) for _, line in reads)
    identity = identify(f"{_RUN_TIME_CHECK}undefined", names, path)
    return _location(code, path, reads).concern(identity, "blocker", title, body, evidence, "correctness")


def _location(code: PythonChange, path: str, reads: list[tuple[str, int]]) -> Location:
    """Picks an added line that reads the name, or else the removed line that bound it."""
    file = code.after[path]
    if added := [line for _, line in reads if line in file.added]:
        return at_head(code, path, added[0])
    name, read = reads[0]
    word = re.compile(rf"\b{re.escape(name)}\b")
    removed = [line.base for line in file.lines if line.base and line.head is None and word.search(line.text)]
    above = [line for line in removed if file.head_line_near(line) <= read] or removed
    site = Site(file.base_path, name, Binding("variable", above[-1])) if above else None
    return (at_lost_name(code, [[site]]) if site else None) or at_head(code, path, read)


def _failure_concern(code: PythonChange, group: list[Diagnostic]) -> Concern:
    first = next((found for found in group if found.line in code.after[found.path].added), group[0])
    body = f"{first.message.rstrip('.')} (ruff's rule {first.rule}). {_FAILURES[first.rule]}"
    evidence = (quote(code, "head", found.path, found.line) for found in group)
    identity = identify(f"{_RUN_TIME_CHECK}{first.rule}", (found.message for found in group), first.path)
    return at_head(code, first.path, first.line).concern(
        identity, "blocker", first.message, body, evidence, "correctness"
    )
