"""The static checks of a change: no model, no tokens."""

from collections.abc import Callable, Iterable

from decisis.checks.go.check import check_go
from decisis.checks.javascript.check import check_javascript
from decisis.checks.python.check import check_python
from decisis.checks.result import CheckResult
from decisis.checks.rules.check import check_rules
from decisis.domain.change import Change
from decisis.domain.errors import DecisisError
from decisis.domain.knowledge import Skill
from decisis.domain.workspace import Workspace


def run_checks(
    change: Change, workspace: Workspace, is_ignored: Callable[[str], bool], skills: Iterable[Skill] = ()
) -> CheckResult:
    result = check_rules(change, workspace, is_ignored, skills)
    for check in (check_python, check_javascript, check_go):
        try:
            result += check(change, workspace, is_ignored)
        except DecisisError as error:  # The reviewers can still read the change; a static review is partial.
            unread = dict.fromkeys((file.path for file in change.files), "a static check failed")
            result += CheckResult(unreadable=unread, notices=(f"A static check failed: {error}",))
    return result
