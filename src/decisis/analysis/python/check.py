"""The static checks of Python code."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from posixpath import dirname

from decisis.analysis.concerns import MAX_EVIDENCE
from decisis.analysis.python.broken_imports import (
    find_broken_imports,
    report_broken_entry_points,
    report_broken_imports,
)
from decisis.analysis.python.calls import report_misplaced_arguments, report_unfit_calls
from decisis.analysis.python.code.change import PythonChange
from decisis.analysis.python.code.usage import AffectedUses
from decisis.analysis.python.errors import report_run_time_errors, report_syntax_errors
from decisis.analysis.python.lost_api import report_lost_api
from decisis.analysis.python.lost_parameters import report_lost_parameters
from decisis.analysis.python.stale_names import find_stale_names, report_stale_names
from decisis.analysis.python.unbound_locals import report_unbound_locals
from decisis.analysis.result import CheckResult
from decisis.git.change import Change
from decisis.git.repository import Repository
from decisis.models import Concern
from decisis.text.paths import ancestors

_MAX_HINTS = 20


def check_python(change: Change, repo: Repository, is_ignored: Callable[[str], bool]) -> CheckResult:
    code = PythonChange(change, repo, is_ignored)
    read: set[str] = set()
    unreadable: dict[str, str] = {}
    for file in change.files:
        if file.path.endswith(".py") and not is_ignored(file.path):
            snapshot = code.base if file.status == "deleted" else code.head
            if snapshot.module(file.path):
                read.add(file.path)
            elif file.path in snapshot.failures:
                unreadable[file.path] = snapshot.failures[file.path]
    usage = AffectedUses(code)
    broken = find_broken_imports(code)
    stale = find_stale_names(code, usage, broken)
    imports = (*report_broken_imports(code, broken), *report_lost_api(code, broken, stale))
    unfinished = frozenset({"python/uses/"} if usage.notices else ())
    result = (
        CheckResult(imports, frozenset(read), unreadable, notices=usage.notices, unfinished=unfinished)
        + CheckResult(tuple(report_broken_entry_points(code)))
        + report_syntax_errors(code, unreadable)
        + report_stale_names(code, stale)
        + report_unfit_calls(code, usage)
        + report_misplaced_arguments(code, usage)
        + report_run_time_errors(code, sorted(read))
        + report_unbound_locals(code)
        + report_lost_parameters(code, usage)
    )
    notices = (*result.notices, *_packaging_notices(code))
    return replace(
        result, concerns=_one_per_removal(result.concerns), hints=_distinct(result.hints)[:_MAX_HINTS], notices=notices
    )


def _one_per_removal(concerns: tuple[Concern, ...]) -> tuple[Concern, ...]:
    """Joins what several checks say about one removed line, such as the `def` of a renamed function."""
    groups: dict[object, list[Concern]] = {}
    for index, concern in enumerate(concerns):
        groups.setdefault((concern.path, concern.base_lines) if concern.base_lines else index, []).append(concern)
    return tuple(map(_joined, groups.values()))


def _joined(group: list[Concern]) -> Concern:
    group.sort(key=lambda concern: concern.severity != "blocker")
    body = "\n\n".join(concern.body for concern in group)
    evidence = tuple(dict.fromkeys(quote for concern in group for quote in concern.evidence))
    return group[0].but(body=body, evidence=evidence[:MAX_EVIDENCE])


def _packaging_notices(code: PythonChange) -> Iterator[str]:
    """Names each packaging file above a changed module that could not be parsed."""
    folders = {folder for path in code.before if not code.is_ignored(path) for folder in ancestors(path)}
    for path, cause in sorted(code.base.layout.unparsed.items()):
        if dirname(path) in folders:
            yield f"{path} could not be parsed, so breaks of its project's public API may be missed: {cause}."


def _distinct(hints: tuple[str, ...]) -> tuple[str, ...]:
    """Drops each hint that repeats an earlier one about the same file at another line."""
    firsts: dict[str, str] = {}
    for hint in hints:
        firsts.setdefault(re.sub(r":\d+: ", " ", hint, count=1), hint)
    return tuple(firsts.values())
