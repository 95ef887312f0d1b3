"""Says how much of a review was really done. Silence must mean clean."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

from decisis.analysis.result import CheckResult
from decisis.config import ROLES, Role
from decisis.llm.question import Ending
from decisis.models import NOT_COVERED, Concern, FileStatus, Outcome, Usage
from decisis.review.diff_text import TOO_LARGE_DIFF, TOO_LONG_LINES
from decisis.text.words import counted

OVER_BUDGET = "did not fit into the budget; raise `budget_usd`"
OVER_TIME = "not reached within the time limit; raise `timeout_s`"
_NO_REVIEWER = "no reviewer finished"
INTERRUPTED = "the run was interrupted"


@dataclass(frozen=True, slots=True)
class ChunkResult:
    """What became of one part of the change."""

    paths: frozenset[str]
    concerns: Sequence[Concern] = ()
    same: Mapping[str, str] = field(default_factory=dict)  # By a concern's id, the one that it duplicates.
    endings: Mapping[Role, Ending] = field(default_factory=dict)
    usage: Usage = field(default_factory=Usage)
    skills: Collection[str] = ()
    cut: str | None = None  # Why no panel read it.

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
class Coverage:
    """The fields of a report that say how far the review came."""

    outcome: Outcome
    reasons: tuple[str, ...]
    files: tuple[FileStatus, ...]
    over_budget: bool = False


def nothing_to_review(files: Sequence[FileStatus]) -> Coverage | None:
    if any(file.status != "ignored" for file in files):
        return None
    reason = "Every changed file is ignored." if files else "There are no changes to review."
    return Coverage("skipped", (reason,), tuple(files))


def static_coverage(files: Sequence[FileStatus], checked: CheckResult, left_unread: Collection[str]) -> Coverage:
    """What the job's reviewers have `left_unread` of this commit stays unread, or the checks would paint over it."""

    def status(file: FileStatus) -> FileStatus:
        if file.status == "reviewed" and file.path in left_unread:
            return FileStatus(path=file.path, status="unreviewed", reason="the last review by a model did not finish")
        if file.reason in (TOO_LONG_LINES, TOO_LARGE_DIFF):  # These limits are the model's.
            file = FileStatus(path=file.path, status="reviewed")
        if file.status != "reviewed" or file.path in checked.read:
            return file
        if file.path in checked.unreadable:
            return FileStatus(path=file.path, status="unreviewed", reason=checked.unreadable[file.path])
        return FileStatus(path=file.path, status="ignored", reason=NOT_COVERED)

    return coverage([status(file) for file in files], ())


def coverage(files: Sequence[FileStatus], results: Sequence[ChunkResult]) -> Coverage:
    lost = {path: why for result in results if (why := result.why_unread) for path in result.paths}
    files = [FileStatus(path=f.path, status="unreviewed", reason=lost[f.path]) if f.path in lost else f for f in files]
    unread = [file for file in files if file.status == "unreviewed"]
    unfinished = [(role, e) for result in results for role, e in result.endings.items() if e.state != "finished"]
    # A part without files holds only what a push took back, or concerns that it may have fixed.
    undone = [f"The effect of the last push went unreviewed: {r.cut}." for r in results if r.cut and not r.paths]
    explained = (file for file in unread if file.reason != _NO_REVIEWER)
    reasons = (*_role_reasons(unfinished), *_file_reasons(list(explained)), *undone)
    if not reasons:
        return Coverage("complete", (), tuple(files))
    over_budget = all(e.over_budget for _, e in unfinished) and all(f.reason == OVER_BUDGET for f in unread)
    over_budget &= all(result.cut in (None, OVER_BUDGET) for result in results)
    reviewers = [ending for result in results for ending in result.reviewers]
    failed = bool(reviewers) and not over_budget and all(ending.state == "failed" for ending in reviewers)
    return Coverage("failed" if failed else "partial", reasons, tuple(files), over_budget)


def _role_reasons(unfinished: Sequence[tuple[Role, Ending]]) -> list[str]:
    """One message for each cause, however many roles and parts it hit."""
    by_cause: dict[str, dict[Role, None]] = {}
    for role, ending in sorted(unfinished, key=lambda pair: ROLES.index(pair[0])):
        by_cause.setdefault(ending.reason, {})[role] = None
    return [f"The {_named(list(roles))} did not finish. {cause}" for cause, roles in by_cause.items()]


def _named(roles: Sequence[Role]) -> str:
    lenses = [role for role in roles if role != "verifier"]
    named = []
    if len(lenses) > 1:
        named.append(f"{', '.join(lenses[:-1])} and {lenses[-1]} reviewers")
    elif lenses:
        named.append(f"{lenses[0]} reviewer")
    if "verifier" in roles:
        named.append("verifier")
    return " and the ".join(named)


def _file_reasons(unread: Sequence[FileStatus]) -> list[str]:
    by_cause: dict[str | None, list[str]] = {}
    for file in unread:
        by_cause.setdefault(file.reason, []).append(file.path)
    return [f"{counted(len(paths), 'file')} went unreviewed: {cause}." for cause, paths in by_cause.items()]
