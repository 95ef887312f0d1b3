"""The first step of a review: finds the files to read, what is new in them, and where earlier concerns now are."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from decisis.context import Context
from decisis.git.change import Change, FileChange
from decisis.git.repository import read_or_empty
from decisis.models import Concern, FileStatus, Finding
from decisis.review import lifecycle
from decisis.review.carry import EarlierConcern, carry_over
from decisis.review.delta import Delta, find_delta, left_out_digest
from decisis.review.findings import from_root, on_the_change
from decisis.review.request import ReviewRequest
from decisis.review.triage import split_ignored_moves, to_review, triage


@dataclass(frozen=True, slots=True)
class Scope:
    change: Change
    statuses: Sequence[FileStatus]  # One for each changed file. So far, `reviewed` means "to be reviewed".
    files: Sequence[FileChange]  # The files to be reviewed.
    delta: Delta  # The parts of those files that no model has read yet.
    earlier: Sequence[EarlierConcern]
    findings: Sequence[Finding]  # What other tools have reported on the added lines.
    notices: Sequence[str]
    started: float  # On the monotonic clock. The time limit counts from here.

    @property
    def has_files(self) -> bool:
        return any(file.status != "ignored" for file in self.statuses)


def find_scope(request: ReviewRequest, context: Context) -> Scope:
    started, repo, config = time.monotonic(), request.repo, context.config
    change = split_ignored_moves(repo.change(request.base, request.head), config.is_ignored, repo)
    statuses = triage(change, config.is_ignored, repo, request.trusted)
    files = to_review(change, statuses)
    _learn_secrets(files, request, context)
    delta = _delta(change, statuses, request, config.is_ignored) if context.mode == "model" else Delta(files)
    earlier = _earlier_concerns(change, statuses, request, context)
    earlier = lifecycle.after_push(earlier, bool(delta), config.verify, change.head)
    root = repo.folder.resolve().as_posix()
    findings, notices = on_the_change([from_root(f, root) for f in request.findings], files, repo.files(change.head))
    return Scope(change, statuses, files, delta, earlier, findings, notices, started)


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
