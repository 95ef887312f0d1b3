"""Dismisses or reopens one concern between two reviews: in its threads, in the summaries and in the check."""

from dataclasses import replace

from decisis.context import Context
from decisis.errors import DecisisError
from decisis.git.remote import Remote
from decisis.github.api import GitHub
from decisis.github.publish import close_thread, reopen_thread
from decisis.github.review import publish_if_current, read_pull_state
from decisis.github.state import PullState
from decisis.models import Concern
from decisis.review.carry import carry_over
from decisis.review.request import ReviewRequest

_NOT_REVIEWED = "The summary and the check change with the next review, because this commit or its base is newer."


def at_the_head(concern: Concern, request: ReviewRequest, remote: Remote, context: Context) -> Concern:
    """Returns the concern with its lines as they are now, even if it was closed some pushes ago."""
    remote.obtain(concern.commit or request.head)
    change = request.repo.change(request.base, request.head)
    [carried] = carry_over([concern.but(state="open")], change, (), lambda _: False, request.repo, context.redact)
    return carried.concern.but(state=concern.state)


def apply_ruling(
    ruled: Concern, before: PullState, request: ReviewRequest, github: GitHub, remote: Remote, context: Context
) -> str:
    """Stores a concern's new state. Returns what the maintainer should know about it, and is safe to repeat."""
    threads = before.threads_of(ruled)
    if not ruled.is_open:
        for thread in (thread for thread in threads if not thread.concern.is_closed):
            close_thread(thread, ruled, github)
    elif threads and not any(thread.concern.is_open for thread in threads):
        reopen_thread(threads[-1], ruled, github)

    # The state is read again, because a review may have ended meanwhile and written a newer summary.
    now = replace(read_pull_state(before.pull, github, context), ruled=ruled)
    jobs = [job for job in now.of_each_job() if any(concern.id == ruled.id for concern in job.concerns)]
    remark = ""
    for job in jobs:
        last = job.report
        # After a push or a retarget, the old result says nothing about the change, and must not pass the check.
        if not last or last.head != request.head or last.base not in ("", request.base):
            remark = _NOT_REVIEWED
            continue
        last = last if job.job.id else last.but(fail_on=context.config.fail_on)  # Version 1 did not store it.
        report = publish_if_current(job.with_open_concerns(last), job, github, remote, context, force=True)
        if failures := [why for why in report.reasons if report.outcome == "failed" and why not in last.reasons]:
            raise DecisisError(" ".join(failures))
    return remark
