"""Runs all static checks on a change."""

from collections.abc import Callable, Iterable, Iterator, Sequence

from decisis.analysis.parsed_change import is_in_family
from decisis.analysis.result import CheckResult
from decisis.analysis.rules.introduced import check_rules
from decisis.errors import DecisisError
from decisis.git.change import Change, changed_paths
from decisis.git.repository import Repository
from decisis.models import Skill

Check = Callable[[Change, Repository, Callable[[str], bool]], CheckResult]


def run_checks(
    change: Change, repo: Repository, is_ignored: Callable[[str], bool], skills: Iterable[Skill] = ()
) -> CheckResult:
    result = check_rules(change, repo, is_ignored, skills)
    for language, check in _checks_for(changed_paths(change.files)):
        try:
            result += check(change, repo, is_ignored)
        except DecisisError as error:  # The reviewers can still read the change; a static review is partial.
            unread = dict.fromkeys((file.path for file in change.files), "a static check failed")
            notice = f"A static check failed: {error}"
            result += CheckResult(unreadable=unread, notices=(notice,), unfinished=frozenset({f"{language}/"}))
    return result


def _checks_for(paths: Sequence[str]) -> Iterator[tuple[str, Check]]:
    """Imports a language's checks only when the change has files in that language, to keep start-up fast."""
    if any(path.endswith(".py") for path in paths):
        from decisis.analysis.python.check import check_python

        yield "python", check_python
    if any(is_in_family("javascript", path) or path.endswith("package.json") for path in paths):
        from decisis.analysis.javascript.check import check_javascript

        yield "javascript", check_javascript
    if any(path.endswith(".go") for path in paths):
        from decisis.analysis.go.check import check_go

        yield "go", check_go
