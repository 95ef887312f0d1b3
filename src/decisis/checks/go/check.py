"""The static checks of Go code."""

from collections.abc import Callable

from decisis.checks.go.broken_imports import check_imports
from decisis.checks.go.lost_api import check_api
from decisis.checks.go.packages import Packages
from decisis.checks.go.shifts import find_shifts
from decisis.checks.go.stale_uses import find_stale_uses, report_stale_uses
from decisis.checks.result import CheckResult
from decisis.checks.sides import Sides
from decisis.domain.change import Change
from decisis.domain.workspace import Workspace


def check_go(change: Change, workspace: Workspace, is_ignored: Callable[[str], bool]) -> CheckResult:
    code = Sides(change, workspace, is_ignored, "go")
    base, head = Packages(code.base), Packages(code.head)
    shifts = list(find_shifts(code, base, head))
    stale = find_stale_uses(code, head, shifts)
    coverage = CheckResult((), *code.coverage())
    return (
        coverage
        + check_imports(code, base, head)
        + report_stale_uses(code, stale)
        + check_api(code, base, head, shifts, {use.shift for use in stale})
    )
