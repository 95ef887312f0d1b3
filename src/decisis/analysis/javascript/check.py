"""The static checks of JavaScript and TypeScript code."""

from collections.abc import Callable

from decisis.analysis.javascript.broken_imports import check_imports
from decisis.analysis.javascript.lost_api import check_api
from decisis.analysis.javascript.modules import Modules
from decisis.analysis.javascript.undefined import check_names
from decisis.analysis.javascript.unfit_calls import check_calls
from decisis.analysis.parsed_change import ParsedChange
from decisis.analysis.result import CheckResult
from decisis.git.change import Change
from decisis.git.repository import Repository


def check_javascript(change: Change, repo: Repository, is_ignored: Callable[[str], bool]) -> CheckResult:
    code = ParsedChange(change, repo, is_ignored, "javascript")
    base, head = Modules(code.base), Modules(code.head)
    coverage = CheckResult((), *code.coverage())
    contract = check_imports(code, base, head) + check_calls(code, base, head) + check_api(code, base, head)
    return coverage + contract + check_names(code)
