"""The static checks of JavaScript and TypeScript code."""

from collections.abc import Callable

from decisis.checks.javascript.broken_imports import check_imports
from decisis.checks.javascript.lost_api import check_api
from decisis.checks.javascript.modules import Modules
from decisis.checks.javascript.undefined import check_names
from decisis.checks.javascript.unfit_calls import check_calls
from decisis.checks.result import CheckResult
from decisis.checks.sides import Sides
from decisis.domain.change import Change
from decisis.domain.workspace import Workspace


def check_javascript(change: Change, workspace: Workspace, is_ignored: Callable[[str], bool]) -> CheckResult:
    code = Sides(change, workspace, is_ignored, "javascript")
    base, head = Modules(code.base), Modules(code.head)
    coverage = CheckResult((), *code.coverage())
    contract = check_imports(code, base, head) + check_calls(code, base, head) + check_api(code, base, head)
    return coverage + contract + check_names(code)
