"""Runs all static checks on a change. A check that fails, or a file that it cannot parse, becomes a notice."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial

from decisis.analysis.concerns import listing
from decisis.analysis.isolation import Failure, started
from decisis.analysis.parsed_change import is_in_family
from decisis.analysis.result import CheckResult
from decisis.analysis.rules.introduced import check_rules
from decisis.analysis.secrets import check_secrets, may_hold_credential
from decisis.git.change import Change, changed_paths
from decisis.git.repository import Repository
from decisis.models import RULES, SECRETS, Skill


@dataclass(frozen=True, slots=True)
class Check:
    prefix: str  # Of the check names in its concerns.
    subject: str  # For a notice.
    run: Callable[[Change, Repository, Callable[[str], bool]], CheckResult]
    paths: Sequence[str] = ()  # The changed files that go unchecked if it fails.


def run_checks(
    change: Change,
    repo: Repository,
    is_ignored: Callable[[str], bool],
    skills: Iterable[Skill] = (),
    seconds: float | None = None,
) -> CheckResult:
    """Runs the checks side by side, and stops those that take longer than `seconds`."""
    checks = list(_checks_for(change, [skill for skill in skills if skill.rules]))
    with ExitStack() as stack:
        waits = [
            stack.enter_context(started(partial(check.run, change, repo, is_ignored), repo.git, seconds))
            for check in checks
        ]
        outcomes = [wait() for wait in waits]
    result = CheckResult()
    for check, outcome in zip(checks, outcomes, strict=True):
        result += _failed(check, outcome) if isinstance(outcome, Failure) else outcome + _unreadable_notices(outcome)
    return result


def _checks_for(change: Change, skills: Sequence[Skill]) -> Iterator[Check]:
    """Imports a language's checks only when the change has files in that language, to keep start-up fast."""
    paths = changed_paths(change.files)
    if skills:
        yield Check(RULES, "the skills' rules", partial(check_rules, skills=skills))
    if any(map(may_hold_credential, change.files)):
        yield Check(SECRETS, "credentials", check_secrets)
    if own := [path for path in paths if path.endswith(".py")]:
        from decisis.analysis.python.check import check_python

        yield Check("python/", "Python", check_python, own)
    if own := [path for path in paths if is_in_family("javascript", path) or path.endswith("package.json")]:
        from decisis.analysis.javascript.check import check_javascript

        yield Check("javascript/", "JavaScript and TypeScript", check_javascript, own)
    if own := [path for path in paths if path.endswith(".go")]:
        from decisis.analysis.go.check import check_go

        yield Check("go/", "Go", check_go, own)


def _failed(check: Check, failure: Failure) -> CheckResult:
    return CheckResult(
        unreadable=dict.fromkeys(check.paths, failure.cause),
        notices=(f"The static check of {check.subject} did not finish: {failure.cause}.",),
        unfinished=frozenset({check.prefix}),
    )


def _unreadable_notices(result: CheckResult) -> CheckResult:
    if not result.unreadable:
        return CheckResult()
    [(first, cause), *others] = result.unreadable.items()
    notice = f"The static checks skipped `{first}`: {cause.rstrip('.')}."
    if others:
        notice += f" Nor could they read {listing((path for path, _ in others), 5)}."
    return CheckResult(notices=(notice,))
