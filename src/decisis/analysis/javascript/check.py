"""The static checks of JavaScript and TypeScript code."""

from collections.abc import Callable

from decisis.analysis.javascript.broken_imports import find_broken_imports, report_broken_imports
from decisis.analysis.javascript.lost_api import check_api
from decisis.analysis.javascript.modules import Modules
from decisis.analysis.javascript.undefined import find_undefined_names, report_undefined_names
from decisis.analysis.javascript.unfit_calls import check_calls
from decisis.analysis.parsed_change import ParsedChange
from decisis.analysis.result import CheckResult
from decisis.git.change import Change
from decisis.git.repository import Repository


def check_javascript(change: Change, repo: Repository, is_ignored: Callable[[str], bool]) -> CheckResult:
    code = ParsedChange(change, repo, is_ignored, "javascript")
    base, head = Modules(code.base), Modules(code.head)
    coverage = CheckResult((), *code.coverage())
    broken, undefined = find_broken_imports(code, base, head), find_undefined_names(code)
    # One removal gives one concern: about its importers if it has any, else its uses in the file, else the public API.
    imported = {(found.trail[-1][0], found.name) for found in broken if found.is_sure and found.trail}
    unbound = {(code.base_path(found.path), found.name): found for found in undefined if found.severity}
    others = [found for found in undefined if (code.base_path(found.path), found.name) not in imported]
    return (
        coverage
        + report_broken_imports(code, broken, unbound)
        + check_calls(code, base, head)
        + check_api(code, base, head, imported | set(unbound))
        + report_undefined_names(code, others)
    )
