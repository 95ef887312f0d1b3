"""Finds calls that do not fit their signature, whichever of the two changed."""

import ast
from collections.abc import Iterator
from dataclasses import dataclass

from decisis.analysis.anchor import about_places
from decisis.analysis.grouping import at_most
from decisis.analysis.python.anchors import at_change_within, quote
from decisis.analysis.python.code.calls import Call, earlier_calls, suspect_calls
from decisis.analysis.python.code.comparison import Comparison
from decisis.analysis.python.code.usage import Usage
from decisis.analysis.python.code.values import Object
from decisis.analysis.result import CheckResult
from decisis.analysis.wording import listing
from decisis.models import Concern

_FILES_PER_CALLEE = 3  # The last of these concerns names the remaining files.


@dataclass(frozen=True, slots=True)
class _Unfit:
    call: Call
    fault: str


def report_unfit_calls(code: Comparison, usage: Usage) -> CheckResult:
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
        groups = [files[path] for path in sorted(files, key=lambda path: ("test" in path, path))]
        concerns += [_concern(code, group) for group in at_most(_FILES_PER_CALLEE, groups)]
    return CheckResult(tuple(concerns), hints=tuple(hints))


def _introduced(code: Comparison, usage: Usage) -> Iterator[_Unfit]:
    for call in suspect_calls(code, usage):
        fault = call.callee.signature.misfit(call.node)
        if fault and not any(old.callee.signature.misfit(old.node) for old in earlier_calls(code, usage, call)):
            yield _Unfit(call, fault)


def _may_fit_override(code: Comparison, usage: Usage, call: Call) -> bool:
    function, receiver = call.node.func, call.callee.receiver
    if receiver is None:
        return False
    is_construction = isinstance(code.new.value(function, call.scope), Object)
    name = "" if is_construction else call.callee.scope.names[-1]
    callees = map(code.new.callee, usage.overrides(receiver, name))
    return any(callee and not callee.signature.misfit(call.node) for callee in callees)


def _concern(code: Comparison, group: list[_Unfit]) -> Concern:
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
    topic = about_places("python/uses/calls", sorted({(each.call.path, each.call.callee.name) for each in group}))
    return at_change_within(code, call.path, call.lines).concern(topic, "blocker", title, " ".join(sentences), evidence)
