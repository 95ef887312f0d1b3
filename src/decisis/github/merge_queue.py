"""Reports the check on a merge queue's commit, without which the queue would wait for ever."""

from contextlib import closing
from pathlib import Path

from decisis.context import Context
from decisis.errors import DecisisError
from decisis.github.address import open_remote
from decisis.github.api import GitHub
from decisis.github.check import conclusion, post_check
from decisis.github.client import NotFoundError
from decisis.github.events import QueueEntry
from decisis.github.review import read_pull_state
from decisis.models import Report
from decisis.render.markdown import Links

_NOT_REVIEWED = "A merge queue's commit is not reviewed again. The review of its pull request stands."


def check_queue_entry(entry: QueueEntry, github: GitHub, folder: Path, context: Context) -> Report:
    """A pull request enters the queue only if its check passed. So this fails only for what has happened since."""
    try:
        context = _configured(entry, github, folder, context)
        report = _failing_review(entry, github, context) or context.report("skipped", _NOT_REVIEWED, head=entry.commit)
    except DecisisError as error:
        report = context.failure(error, entry.commit)
    if context.config.check_run:
        # A queue is told `success`, so that it does not look as if its required check had not run.
        verdict = "success" if report.outcome == "skipped" and not report.fails else conclusion(report)
        post_check(context.redact.model(report), verdict, entry.commit, Links(), github)
    return report


def _configured(entry: QueueEntry, github: GitHub, folder: Path, context: Context) -> Context:
    remote = open_remote(context.env, folder, github.slug, github.repository().clone_url)
    with closing(remote.git):
        tip = remote.fetch_branch(entry.base_branch)
        return context.configured(remote.repo, tip) if tip else context


def _failing_review(entry: QueueEntry, github: GitHub, context: Context) -> Report | None:
    try:
        pull = github.get(entry.pull) if entry.pull else None
    except NotFoundError:  # The number is only a guess from the name of the queue's branch.
        return None
    if pull is None:
        return None
    jobs = read_pull_state(pull, github, context).of_each_job()
    reports = [job.with_open_concerns(job.report) for job in jobs if job.report]
    if failing := next((report for report in reports if report.fails), None):
        return failing
    # When a fork's pull request gets a new base, its run has no token with which to void the check.
    bases = {report.base for report in reports if report.head == pull.head and report.base}
    if pull.from_fork and bases and bases != {github.merge_base(pull.base, pull.head)}:
        raise DecisisError(f"Pull request {pull.number} was reviewed against another base. Comment `/decisis review`.")
    return None
