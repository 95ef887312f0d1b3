"""The static checks of Go code."""

from collections.abc import Callable

from decisis.analysis.go.broken_imports import check_imports
from decisis.analysis.go.lost_api import check_api
from decisis.analysis.go.packages import Packages, find_changed_declarations
from decisis.analysis.go.stale_uses import find_stale_uses, report_stale_uses
from decisis.analysis.parsed_change import ParsedChange
from decisis.analysis.result import CheckResult
from decisis.git.change import Change
from decisis.git.repository import Repository


def check_go(change: Change, repo: Repository, is_ignored: Callable[[str], bool]) -> CheckResult:
    code = ParsedChange(change, repo, is_ignored, "go")
    base, head = Packages(code.base), Packages(code.head)
    changes = list(find_changed_declarations(code, base, head))
    stale = find_stale_uses(code, head, changes)
    coverage = CheckResult((), *code.coverage())
    return (
        coverage
        + check_imports(code, base, head)
        + report_stale_uses(code, stale)
        + check_api(code, base, head, changes, {use.changed for use in stale})
    )
