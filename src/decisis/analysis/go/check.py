"""The static checks of Go code."""

from collections.abc import Callable
from posixpath import dirname

from decisis.analysis.go.broken_imports import find_broken_imports, report_broken_imports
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
    broken = find_broken_imports(code, base, head)
    # What already breaks this repository is not reported a second time as lost API.
    used, imported = {use.changed for use in stale}, set(map(dirname, broken))
    others = [changed for changed in changes if changed not in used and changed.folder not in imported]
    coverage = CheckResult((), *code.coverage())
    return (
        coverage
        + report_broken_imports(code, broken)
        + report_stale_uses(code, stale)
        + check_api(code, base, head, others)
    )
