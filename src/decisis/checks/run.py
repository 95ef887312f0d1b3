"""The static checks of a change: no model, no tokens."""

from collections.abc import Callable, Iterable

from decisis.checks.python_checks import check_python
from decisis.checks.result import CheckResult
from decisis.checks.rules.check import check_rules
from decisis.domain.change import Change
from decisis.domain.knowledge import Skill
from decisis.domain.workspace import Workspace


def run_checks(
    change: Change, workspace: Workspace, is_ignored: Callable[[str], bool], skills: Iterable[Skill] = ()
) -> CheckResult:
    return check_python(change, workspace, is_ignored) + check_rules(change, workspace, is_ignored, skills)
