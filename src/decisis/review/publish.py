"""Delivers a report to its pull request: one review, and one summary that is edited in place."""

import uuid
from collections.abc import Mapping, Sequence

from decisis.domain.change import Hunk
from decisis.domain.concern import DISPROVED, Concern, Verdict
from decisis.domain.config import Config
from decisis.domain.errors import DecisisError, RejectedReviewError
from decisis.domain.pulls import InlineComment, PullRequest, PullRequests
from decisis.domain.report import Report
from decisis.domain.workspace import Workspace
from decisis.render import inert, phrases
from decisis.render.markdown import Links, concern_comment, review_body, summary
from decisis.review import markers
from decisis.review.anchors import find_anchor
from decisis.review.record import Posted, Record

BODY_CHARACTERS = 60_000
MAX_INLINE = 40  # GitHub cuts off a request that takes over ten seconds.


def publish(
    report: Report, pull: PullRequest, record: Record, host: PullRequests, workspace: Workspace, config: Config
) -> Report:
    """The summary goes last, because it marks the head as reviewed. Whatever is not inline is in it."""
    # In other words it may be another defect, so then the summary keeps its text.
    inline = {c.id for c in report.concerns if c.id in record.posted and record.posted[c.id].concern.title == c.title}
    try:
        if report.base and (fresh := _unposted(report, record, config)):
            inline |= _post_review(fresh, report, pull, host, workspace, min(config.max_comments, MAX_INLINE))
    except RejectedReviewError as error:
        report = report.with_notices(f"{error} The concerns are in the summary instead.")
    except DecisisError as error:
        report = report.failing(str(error))
    try:
        for concern in report.dropped:
            if concern.earlier and concern.verdict in ("fixed", *DISPROVED) and concern.id in record.posted:
                how = "Fixed" if concern.verdict == "fixed" else "Withdrawn on a second look,"
                close_thread(record.posted[concern.id], concern.verdict, f"{how} as of {report.head[:7]}.", host)
    except DecisisError as error:
        report = report.with_notices(f"A concern's thread could not be marked as closed. {error}")
    marker = markers.summary_marker(report, inline)
    text = summary(report, Links(pull.repo_url), inline=inline, limit=BODY_CHARACTERS - len(marker) - 1)
    try:
        host.put_comment(pull.number, f"{marker}\n{text}", record.summary)
    except DecisisError as error:
        return report if str(error) in report.reasons else report.failing(str(error))
    return report


def says_nothing_new(report: Report, record: Record) -> bool:
    def gist(each: Report) -> tuple[object, ...]:
        return each.outcome, each.base, each.head, each.settings, {c.id for c in (*each.concerns, *each.questions)}

    has_work = report.usage.requests or report.dropped_as("fixed")
    return bool(record.report and report.outcome != "failed" and not has_work and gist(report) == gist(record.report))


def close_thread(posted: Posted, verdict: Verdict, why: str, host: PullRequests) -> None:
    """An edit, which notifies nobody and does no harm when it happens twice."""
    marker = markers.concern_marker(posted.concern.with_verdict(verdict))
    text = posted.comment.body.partition("\n")[2]
    host.edit_inline(posted.comment, f"{marker}\n{markers.CLOSED}{inert.inline(why)}\n\n{text}")
    if posted.thread and not posted.thread.resolved_by:
        host.resolve(posted.thread)


def report_check(report: Report, pull: PullRequest, host: PullRequests, config: Config) -> Report:
    """The check fails when the job would, and is a success only for a whole review."""
    conclusions = {"complete": "success", "skipped": "skipped", "partial": "failure", "failed": "failure"}
    conclusion = "neutral" if report.over_budget else conclusions[report.outcome]
    text = summary(report, Links(pull.repo_url), limit=BODY_CHARACTERS)
    try:
        host.report_check(
            pull.head, "failure" if config.fails(report.concerns) else conclusion, phrases.headline(report), text
        )
    except DecisisError as error:
        return report.failing(f"The check run could not be created. {error}")
    return report


def _unposted(report: Report, record: Record, config: Config) -> list[Concern]:
    def is_fit(concern: Concern) -> bool:
        """One that the verifier should have seen and did not is not posted as though it had."""
        return not concern.said_at and (concern.verdict == "confirmed" or not config.verify)

    last = record.report
    delivered = {c.id for c in last.concerns if is_fit(c)} if last and last.outcome != "failed" else set()
    return [c for c in report.concerns if is_fit(c) and not (c.earlier and c.id in {*delivered, *record.posted})]


def _post_review(
    concerns: Sequence[Concern], report: Report, pull: PullRequest, host: PullRequests, workspace: Workspace, limit: int
) -> set[str]:
    """The ids of those that went inline. GitHub's own hunks are asked for only if it refuses git's."""

    def post(comments: Mapping[str, InlineComment]) -> set[str]:
        if comments:
            body = f"{markers.review_marker(uuid.uuid4().hex)}\n{review_body(report, len(comments))}"
            host.post_review(pull, body, list(comments.values()))
        return set(comments)

    links = Links(pull.repo_url)
    hunks = {file.path: file.hunks for file in workspace.change(report.base, report.head).files}
    first = _comments(concerns, hunks, report, links, limit)
    try:
        return post(first)
    except RejectedReviewError:
        second = _comments(concerns, host.hunks(pull), report, links, limit)
        if not second or second == first:
            raise
    return post(second)


def _comments(
    concerns: Sequence[Concern], hunks: Mapping[str, Sequence[Hunk]], report: Report, links: Links, limit: int
) -> dict[str, InlineComment]:
    comments: dict[str, InlineComment] = {}
    for concern in concerns:
        if len(comments) < limit and (anchor := find_anchor(concern, hunks.get(concern.path, ()))):
            exact = (anchor.start, anchor.end) == (concern.start_line, concern.end_line)
            text = concern_comment(concern, report, links, committable=concern.committable and exact)
            body = f"{markers.concern_marker(concern)}\n{text}"
            if len(body) <= BODY_CHARACTERS:
                comments[concern.id] = InlineComment(anchor, body)
    return comments
