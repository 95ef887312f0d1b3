"""The static checks of Python code."""

from collections.abc import Callable

from decisis.checks.broken_imports import find_broken_imports, report_broken_imports
from decisis.checks.lost_api import report_lost_api
from decisis.checks.python.comparison import Comparison
from decisis.checks.result import CheckResult
from decisis.domain.change import Change
from decisis.domain.workspace import Workspace


def check_python(change: Change, workspace: Workspace, is_ignored: Callable[[str], bool]) -> CheckResult:
    if not any(path.endswith(".py") for file in change.files for path in (file.path, file.base_path)):
        return CheckResult()
    code = Comparison(change, workspace, is_ignored)
    read: set[str] = set()
    unreadable: dict[str, str] = {}
    for file in change.files:
        if file.path.endswith(".py") and not is_ignored(file.path):
            snapshot = code.base if file.status == "deleted" else code.head
            if snapshot.module(file.path):
                read.add(file.path)
            elif file.path in snapshot.failures:
                unreadable[file.path] = snapshot.failures[file.path]
    broken = find_broken_imports(code)
    concerns = (*report_broken_imports(code, broken), *report_lost_api(code, broken))
    return CheckResult(concerns, frozenset(read), unreadable)
