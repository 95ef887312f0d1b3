"""The first step of a review: finds the files to read, what is new in them, and where earlier concerns now are."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from decisis.analysis.result import CheckResult
from decisis.context import Context
from decisis.git.change import Change, FileChange, changed_paths
from decisis.git.repository import read_or_empty
from decisis.models import NOT_ASKED, Concern, FileStatus, Finding
from decisis.review import lifecycle
from decisis.review.carry import EarlierConcern, carry_over
from decisis.review.delta import Delta, find_delta, left_out_digest
from decisis.review.findings import from_root, on_the_change
from decisis.review.request import ReviewRequest
from decisis.review.triage import split_ignored_moves, to_review, triage
from decisis.text.words import counted


@dataclass(frozen=True, slots=True)
class Scope:
    change: Change
    statuses: Sequence[FileStatus]  # One for each changed file. So far, `reviewed` means "to be reviewed".
    files: Sequence[FileChange]  # The files to be reviewed, and those outside the given paths.
    delta: Delta  # The parts of the files to be reviewed that no model has read yet.
    left_out: frozenset[str]  # The changed paths that even the static checks skip.
    earlier: Sequence[EarlierConcern]
    findings: Sequence[Finding]  # What other tools have reported on the added lines.
    notices: Sequence[str]
    started: float  # On the monotonic clock. The time limit counts from here.
    read_again: int = 0  # How many files are in the delta because a new lesson applies to them.

    @property
    def has_files(self) -> bool:
        return any(file.status != "ignored" for file in self.statuses)


def find_scope(request: ReviewRequest, context: Context) -> Scope:
    started, repo, config = time.monotonic(), request.repo, context.config
    change = split_ignored_moves(repo.change(request.base, request.head), config.is_ignored, repo)
    statuses = triage(change, config.is_ignored, repo, request.trusted)
    files = to_review(change, statuses)
    left_out = frozenset(file.path for file in statuses if file.status == "ignored")
    _learn_secrets(files, request, context)
    statuses = _within_paths(change, statuses, request)
    asked = to_review(change, statuses)
    delta = _delta(change, statuses, request, config.is_ignored) if context.mode == "model" else Delta(asked)
    earlier = _earlier_concerns(change, statuses, request, context)
    earlier = lifecycle.after_push(earlier, bool(delta), config, change.head)
    root = repo.folder.resolve().as_posix()
    findings, notices = on_the_change([from_root(f, root) for f in request.findings], asked, repo.files(change.head))
    return Scope(change, statuses, files, delta, left_out, earlier, findings, notices, started)


def checks_within_paths(checks: CheckResult, scope: Scope, request: ReviewRequest) -> CheckResult:
    """The static checks see the whole change. What they find only in files that were not asked for is just counted."""
    others = set(changed_paths(f for f in scope.change.files if not request.asks_for(f.path, f.base_path)))
    asked = set(changed_paths(scope.change.files)) - others

    def is_elsewhere(concern: Concern) -> bool:
        paths = concern.cited_paths
        return bool(paths & others) and not (paths & asked or request.asks_for(*paths))

    kept = tuple(concern for concern in checks.concerns if not is_elsewhere(concern))
    if count := len(checks.concerns) - len(kept):
        notice = f"The static checks found {counted(count, 'concern')} {NOT_ASKED}. Review without paths to see all."
        return replace(checks, concerns=kept, notices=(*checks.notices, notice))
    return checks


def _within_paths(change: Change, statuses: Sequence[FileStatus], request: ReviewRequest) -> list[FileStatus]:
    """Marks the files that were not asked for. A renamed file can be asked for by either name."""
    return [
        status if request.asks_for(file.path, file.base_path) else status.but(status="ignored", reason=NOT_ASKED)
        for file, status in zip(change.files, statuses, strict=True)
    ]


def _learn_secrets(files: Sequence[FileChange], request: ReviewRequest, context: Context) -> None:
    """Shows whole files to the redactor, which remembers their secrets.

    A hunk alone may hold a secret without the name or header that identifies it as one.
    """
    for file in files:
        if file.status not in ("added", "deleted") and file.hunks:
            context.redact(read_or_empty(request.repo, request.base, file.base_path))
            context.redact(read_or_empty(request.repo, request.head, file.path))


def _delta(
    change: Change, statuses: Sequence[FileStatus], request: ReviewRequest, is_ignored: Callable[[str], bool]
) -> Delta:
    files, last, repo = to_review(change, statuses), request.last_reviewed, request.repo
    if last is None:
        return Delta(files)
    if (last.base, last.head) != (change.base, change.head):
        statuses = triage(repo.change(last.base, last.head), is_ignored, repo, request.trusted)
    # If the base now ignores other files than it did then, the last review cannot be built on.
    if left_out_digest(statuses) != last.left_out:
        return Delta(files)
    return find_delta(change, files, last, repo, {file.path for file in statuses if file.status == "reviewed"})


def _earlier_concerns(
    change: Change, statuses: Sequence[FileStatus], request: ReviewRequest, context: Context
) -> list[EarlierConcern]:
    """Locates this job's earlier concerns at the head, and those of other jobs that this job is able to judge."""
    is_ignored, others = context.config.is_ignored, request.other_jobs_ids

    def can_judge(concern: Concern) -> bool:
        has_the_means = context.mode == "model" or concern.source == "check"
        return has_the_means and not any(map(is_ignored, concern.cited_paths))

    not_shown = [file.path for file in statuses if file.status != "reviewed" and not is_ignored(file.path)]
    concerns = [concern for concern in request.earlier_concerns if concern.id not in others or can_judge(concern)]
    carried = carry_over(concerns, change, not_shown, is_ignored, request.repo, context.redact)
    return [each for each in carried if not (each.is_ignored and each.concern.id in others)]
