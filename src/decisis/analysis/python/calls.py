"""Finds calls that do not fit their signature, or whose arguments go to the wrong parameters."""

import ast
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from decisis.analysis.concerns import at_most, identify, identify_places, listing
from decisis.analysis.python.code.change import PythonChange
from decisis.analysis.python.code.resolver import Callee, Object, Resolver, unknown_decorators
from decisis.analysis.python.code.scopes import Scope, Use, uses
from decisis.analysis.python.code.syntax import last_name
from decisis.analysis.python.code.usage import AffectedUses
from decisis.analysis.python.locations import at_change_within, quote
from decisis.analysis.result import CheckResult
from decisis.models import Concern
from decisis.text.paths import is_test

_FILES_PER_CALLEE = 3  # The last of these concerns names the remaining files.

_MIN_NAME_LENGTH = 3  # Shorter names, such as `u` and `v`, are swapped on purpose.


@dataclass(frozen=True, slots=True)
class ResolvedCall:
    node: ast.Call
    scope: Scope
    callee: Callee

    @property
    def path(self) -> str:
        return self.scope.path

    @property
    def lines(self) -> range:
        return range(self.node.lineno, (self.node.end_lineno or self.node.lineno) + 1)


def suspect_calls(code: PythonChange, usage: AffectedUses) -> Iterator[ResolvedCall]:
    return _calls(code.new, usage.suspects)


def earlier_calls(code: PythonChange, usage: AffectedUses, call: ResolvedCall) -> list[ResolvedCall]:
    """The base's calls that may be this one: of the same name, and in the same function or of the same text."""
    text = ast.dump(call.node)
    found = usage.earlier(call.path, last_name(call.node))
    return list(_calls(code.old, (u for u in found if u.scope.names == call.scope.names or ast.dump(u.node) == text)))


def neighbouring_calls(code: PythonChange, call: ResolvedCall) -> list[ResolvedCall]:
    """The head's calls of the same callee in the same function."""
    module = code.head.module(call.path)
    found = uses(call.scope, module.lines_with([last_name(call.node)])) if module else ()
    return [other for other in _calls(code.new, found) if other.callee.scope is call.callee.scope]


def _calls(resolver: Resolver, found: Iterable[Use]) -> Iterator[ResolvedCall]:
    for use in found:
        if not isinstance(use.node, ast.Call) or use.expects("TypeError"):
            continue
        if callee := resolver.callee(resolver.value(use.node.func, use.scope)):
            yield ResolvedCall(use.node, use.scope, callee)


@dataclass(frozen=True, slots=True)
class _Unfit:
    call: ResolvedCall
    fault: str


def report_unfit_calls(code: PythonChange, usage: AffectedUses) -> CheckResult:
    by_callee: dict[str, dict[str, list[_Unfit]]] = {}
    hints = []
    for unfit in _introduced(code, usage):
        call = unfit.call
        if call.callee.is_sure and not _may_fit_override(code, usage, call):
            files = by_callee.setdefault(f"{call.callee.scope.path}:{call.callee.name}", {})
            files.setdefault(call.path, []).append(unfit)
        else:
            hints.append(f"{call.path}:{call.node.lineno}: this call may not fit `{call.callee}`: it {unfit.fault}.")
    concerns = []
    for files in by_callee.values():
        groups = [files[path] for path in sorted(files, key=lambda path: (is_test(path), path))]
        concerns += [_unfit_concern(code, group) for group in at_most(_FILES_PER_CALLEE, groups)]
    return CheckResult(tuple(concerns), hints=tuple(hints))


def _introduced(code: PythonChange, usage: AffectedUses) -> Iterator[_Unfit]:
    for call in suspect_calls(code, usage):
        fault = call.callee.signature.misfit(call.node)
        if not fault:
            continue
        earlier = earlier_calls(code, usage, call)
        if any(old.callee.signature.misfit(old.node) for old in earlier):
            continue
        # A decorator may give the function any signature, unless the base shows calls that fitted the written one.
        if earlier or not unknown_decorators(call.callee.scope):
            yield _Unfit(call, fault)


def _may_fit_override(code: PythonChange, usage: AffectedUses, call: ResolvedCall) -> bool:
    function, receiver = call.node.func, call.callee.receiver
    if receiver is None:
        return False
    is_construction = isinstance(code.new.value(function, call.scope), Object)
    name = "" if is_construction else call.callee.scope.names[-1]
    callees = map(code.new.callee, usage.overrides(receiver, name))
    return any(callee and not callee.signature.misfit(call.node) for callee in callees)


def _unfit_concern(code: PythonChange, group: list[_Unfit]) -> Concern:
    call, callee = group[0].call, group[0].call.callee
    sentences = [
        f"This call {group[0].fault}, so it fails with `TypeError`.",
        f"`{callee.scope.path}` defines `{callee}`.",
    ]
    if others := [f"{unfit.call.path}:{unfit.call.node.lineno}" for unfit in group[1:]]:
        sentences.append(f"Calls also fail at {listing(others, 10)}.")
    sentences.append("Update the call, or let the signature accept it.")
    evidence = [quote(code, "head", unfit.call.path, unfit.call.node.lineno) for unfit in group]
    if isinstance(callee.scope.node, ast.stmt) and not code.is_ignored(callee.scope.path):
        evidence.insert(1, quote(code, "head", callee.scope.path, callee.scope.node.lineno))
    title = f"Call to `{callee.name}` does not fit its signature"
    identity = identify_places("python/uses/calls", sorted({(each.call.path, each.call.callee.name) for each in group}))
    return at_change_within(code, call.path, call.lines).concern(
        identity, "blocker", title, " ".join(sentences), evidence
    )


def report_misplaced_arguments(code: PythonChange, usage: AffectedUses) -> CheckResult:
    concerns, hints = [], []
    for call in suspect_calls(code, usage):
        misplaced = _misplaced(call)
        if not misplaced or call.callee.scope is call.scope or call.callee.signature.misfit(call.node):
            continue
        earlier = earlier_calls(code, usage, call)
        if any(misplaced.keys() <= _misplaced(old).keys() for old in earlier):
            continue
        if not earlier and unknown_decorators(call.callee.scope):
            continue
        was_right = any(_places_any(old, misplaced) for old in earlier)
        is_shifted = len(misplaced) > 1 and set(misplaced.values()) != misplaced.keys()
        misses_new_parameter = any(not old.callee.signature.get(name) for old in earlier for name in misplaced)
        is_one_of_both_ways = any(_places_any(other, misplaced) for other in neighbouring_calls(code, call))
        text = " and ".join(f"`{name}` lands in `{parameter}`" for name, parameter in misplaced.items())
        if call.callee.is_sure and (is_shifted or ((was_right or misses_new_parameter) and not is_one_of_both_ways)):
            concerns.append(_misplaced_concern(code, call, text))
        else:
            hints.append(f"{call.path}:{call.node.lineno}: in this call of `{call.callee}`, {text}.")
    return CheckResult(tuple(concerns), hints=tuple(hints))


def _misplaced(call: ResolvedCall) -> dict[str, str]:
    """Maps each argument that is named after one parameter, but passed to another, to the one that gets it.

    It is left out if the parameter of its name is also passed by name or by keyword.
    """
    keywords = {keyword.arg for keyword in call.node.keywords}
    return {
        name: parameter
        for name, parameter in call.callee.signature.receiving_parameters(call.node).items()
        if name != parameter and name not in keywords and len(name) >= _MIN_NAME_LENGTH and name != "self"
    }


def _places_any(call: ResolvedCall, names: Iterable[str]) -> bool:
    receiving_parameters = call.callee.signature.receiving_parameters(call.node)
    return any(receiving_parameters.get(name) == name for name in names)


def _misplaced_concern(code: PythonChange, call: ResolvedCall, text: str) -> Concern:
    callee = call.callee
    body = (
        f"In this call {text}. `{callee.scope.path}` defines `{callee}`. "
        "Put the arguments in that order, or pass them by keyword."
    )
    title = f"Arguments of `{callee.name}` land in the wrong parameters"
    evidence = [quote(code, "head", call.path, call.node.lineno)]
    identity = identify("python/uses/arguments", [f"{callee.name} {text}"], call.path)
    # The arguments' names are strong evidence, but no proof, so this is not a blocker.
    return at_change_within(code, call.path, call.lines).concern(
        identity, "important", title, body, evidence, "correctness"
    )
