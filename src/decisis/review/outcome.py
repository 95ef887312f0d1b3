"""Says how much of a review was really done. Silence must mean clean."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from decisis.agent.task import Ending
from decisis.checks.result import CheckResult
from decisis.domain.concern import LENSES
from decisis.domain.config import ROLES, Role
from decisis.domain.report import FileStatus, Outcome
from decisis.domain.words import counted

OVER_BUDGET = "did not fit into the budget; raise `budget_usd`"
OVER_SIZE = "the change is too large for one review; split it or extend `ignore`"


@dataclass(frozen=True)
class Account:
    outcome: Outcome
    reasons: tuple[str, ...]
    files: tuple[FileStatus, ...]
    over_budget: bool = False


def nothing_to_review(files: Sequence[FileStatus]) -> Account | None:
    if any(file.status != "ignored" for file in files):
        return None
    reason = "Every changed file is ignored." if files else "There are no changes to review."
    return Account("skipped", (reason,), tuple(files))


def static_account(files: Sequence[FileStatus], checked: CheckResult) -> Account:
    def status(file: FileStatus) -> FileStatus:
        if file.status != "reviewed" or file.path in checked.read:
            return file
        if file.path in checked.unreadable:
            return FileStatus(path=file.path, status="unreviewed", reason=checked.unreadable[file.path])
        return FileStatus(path=file.path, status="ignored", reason="no static check covers this kind of file")

    return account_for([status(file) for file in files], {})


def unreviewed(files: Sequence[FileStatus], reason: str, *, but: frozenset[str] = frozenset()) -> list[FileStatus]:
    return [
        FileStatus(path=file.path, status="unreviewed", reason=reason)
        if file.status == "reviewed" and file.path not in but
        else file
        for file in files
    ]


def account_for(files: Sequence[FileStatus], endings: Mapping[Role, Ending]) -> Account:
    unread = [file for file in files if file.status == "unreviewed"]
    unfinished = {role: ending for role, ending in endings.items() if ending.state != "finished"}
    reasons = (*_role_reasons(unfinished), *_file_reasons(unread))
    if not reasons:
        return Account("complete", (), tuple(files))
    over_budget = all(e.over_budget for e in unfinished.values()) and all(f.reason == OVER_BUDGET for f in unread)
    reviewers = [endings[lens] for lens in LENSES if lens in endings]
    if reviewers and not any(ending.answered for ending in reviewers):
        files = unreviewed(files, "no reviewer finished")
        if not over_budget and all(ending.state == "failed" for ending in reviewers):
            return Account("failed", reasons, tuple(files))
    return Account("partial", reasons, tuple(files), over_budget)


def _role_reasons(unfinished: Mapping[Role, Ending]) -> list[str]:
    """One message for each cause, however many roles it hit."""
    by_cause: dict[str, list[Role]] = {}
    for role in ROLES:
        if role in unfinished:
            by_cause.setdefault(unfinished[role].reason, []).append(role)
    return [f"The {_named(roles)} did not finish. {cause}" for cause, roles in by_cause.items()]


def _named(roles: Sequence[Role]) -> str:
    *most, last = [str(role) for role in roles if role != "verifier"] or [""]
    reviewers = f"{', '.join(most)} and {last} reviewers" if most else last and f"{last} reviewer"
    return " and the ".join(filter(None, (reviewers, "verifier" if "verifier" in roles else "")))


def _file_reasons(unread: Sequence[FileStatus]) -> list[str]:
    by_cause: dict[str | None, list[str]] = {}
    for file in unread:
        by_cause.setdefault(file.reason, []).append(file.path)
    return [f"{counted(len(paths), 'file')} went unreviewed: {cause}." for cause, paths in by_cause.items()]
