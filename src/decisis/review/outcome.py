"""Says how much of a review was really done. Silence must mean clean."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

from decisis.agent.task import Ending
from decisis.checks.result import CheckResult
from decisis.domain.concern import Concern
from decisis.domain.config import ROLES, Role
from decisis.domain.report import FileStatus, Outcome
from decisis.domain.usage import Usage
from decisis.domain.words import counted

OVER_BUDGET = "did not fit into the budget; raise `budget_usd`"
OVER_TIME = "not reached within the time limit; raise `timeout_s`"
_NO_REVIEWER = "no reviewer finished"
INTERRUPTED = "the run was interrupted"


@dataclass(frozen=True, slots=True)
class Sitting:
    """What became of one part of the change."""

    paths: frozenset[str]
    concerns: Sequence[Concern]
    endings: Mapping[Role, Ending] = field(default_factory=dict)
    usage: Usage = field(default_factory=Usage)
    skills: Collection[str] = ()
    cut: str | None = None  # Why no panel sat.

    @property
    def is_whole(self) -> bool:
        return not self.cut and all(ending.state == "finished" for ending in self.endings.values())

    @property
    def reviewers(self) -> list[Ending]:
        return [ending for role, ending in self.endings.items() if role != "verifier"]

    @property
    def why_unread(self) -> str | None:
        if self.cut or any(ending.answered for ending in self.reviewers):
            return self.cut
        return OVER_BUDGET if all(ending.over_budget for ending in self.reviewers) else _NO_REVIEWER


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

    return account_for([status(file) for file in files], ())


def account_for(files: Sequence[FileStatus], sittings: Sequence[Sitting]) -> Account:
    lost = {path: why for sitting in sittings if (why := sitting.why_unread) for path in sitting.paths}
    files = [FileStatus(path=f.path, status="unreviewed", reason=lost[f.path]) if f.path in lost else f for f in files]
    unread = [file for file in files if file.status == "unreviewed"]
    unfinished = [(role, e) for sitting in sittings for role, e in sitting.endings.items() if e.state != "finished"]
    # A part without files holds only what a push took back.
    undone = [f"What the push took back went unreviewed: {s.cut}." for s in sittings if s.cut and not s.paths]
    explained = (file for file in unread if file.reason != _NO_REVIEWER)
    reasons = (*_role_reasons(unfinished), *_file_reasons(list(explained)), *undone)
    if not reasons:
        return Account("complete", (), tuple(files))
    over_budget = all(e.over_budget for _, e in unfinished) and all(f.reason == OVER_BUDGET for f in unread)
    over_budget &= all(sitting.cut in (None, OVER_BUDGET) for sitting in sittings)
    reviewers = [ending for sitting in sittings for ending in sitting.reviewers]
    failed = bool(reviewers) and not over_budget and all(ending.state == "failed" for ending in reviewers)
    return Account("failed" if failed else "partial", reasons, tuple(files), over_budget)


def _role_reasons(unfinished: Sequence[tuple[Role, Ending]]) -> list[str]:
    """One message for each cause, however many roles and parts it hit."""
    by_cause: dict[str, dict[Role, None]] = {}
    for role, ending in sorted(unfinished, key=lambda pair: ROLES.index(pair[0])):
        by_cause.setdefault(ending.reason, {})[role] = None
    return [f"The {_named(list(roles))} did not finish. {cause}" for cause, roles in by_cause.items()]


def _named(roles: Sequence[Role]) -> str:
    *most, last = [str(role) for role in roles if role != "verifier"] or [""]
    reviewers = f"{', '.join(most)} and {last} reviewers" if most else last and f"{last} reviewer"
    return " and the ".join(filter(None, (reviewers, "verifier" if "verifier" in roles else "")))


def _file_reasons(unread: Sequence[FileStatus]) -> list[str]:
    by_cause: dict[str | None, list[str]] = {}
    for file in unread:
        by_cause.setdefault(file.reason, []).append(file.path)
    return [f"{counted(len(paths), 'file')} went unreviewed: {cause}." for cause, paths in by_cause.items()]
