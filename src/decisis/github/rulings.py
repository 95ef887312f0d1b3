"""Dismisses or reopens one concern between two reviews: in its threads, in the summaries and in the check."""

from dataclasses import replace

from decisis.context import Context
from decisis.errors import DecisisError
from decisis.git.remote import Remote
from decisis.github.api import GitHub
from decisis.github.check import report_check
from decisis.github.publish import close_thread, put_summary, reopen_thread
from decisis.github.review import publish_if_current, read_pull_state
from decisis.github.state import PullState
from decisis.models import Concern
from decisis.review.carry import carry_over
from decisis.review.request import ReviewRequest

_NOT_REVIEWED = "The check changes with the next review, because the head or the base is newer than the last one."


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
    jobs = [job for job in now.of_each_job() if job.report and any(concern.id == ruled.id for concern in job.concerns)]
    remark = ""
    for job in jobs:
        assert job.report
        last = job.report if job.job.id else job.report.but(fail_on=context.config.fail_on)  # Not in version 1.
        report = job.with_open_concerns(last)
        if last.head == request.head and last.base in ("", request.base):
            report = publish_if_current(report, job, github, remote, context, force=True)
        else:
            # After a push or a retarget, the old result can still fail the check, but must not pass it.
            put_summary(report, job, github, {})
            if not report.fails:
                remark = _NOT_REVIEWED
            elif context.config.check_run:
                report = report_check(report, job, github, context)
        if failures := [why for why in report.reasons if report.outcome == "failed" and why not in last.reasons]:
            raise DecisisError(" ".join(failures))
    return remark
