"""Delivers a report to its pull request: one review, and one summary that is edited in place."""

import uuid
from collections.abc import Mapping, Sequence

from decisis.domain.change import Hunk
from decisis.domain.concern import Concern
from decisis.domain.config import Config
from decisis.domain.errors import DecisisError, RejectedReviewError
from decisis.domain.pulls import InlineComment, Post, PullRequest, PullRequests
from decisis.domain.report import Mode, Report
from decisis.domain.usage import Usage
from decisis.domain.workspace import Workspace
from decisis.render.markdown import Links, concern_comment, review_body, summary
from decisis.review import markers
from decisis.review.anchors import find_anchor
from decisis.review.repeats import already_said

BODY_CHARACTERS = 60_000
MAX_INLINE = 40  # GitHub cuts off a request that takes over ten seconds.


def find_summary(host: PullRequests, number: int) -> Post | None:
    return next((post for post in host.own_comments(number) if markers.is_summary(post.body)), None)


def earlier_report(posted: Post | None, base: str, head: str, mode: Mode, config: Config) -> Report | None:
    """What a finished review of this very change found. A static one does not stand in for a full one."""
    report = markers.read_summary(posted.body) if posted else None
    if report is None or report.outcome != "complete" or report.mode not in ("model", mode):
        return None
    if (report.base, report.head, report.settings) != (base, head, config.digest):
        return None
    reason = f"Commit {head[:7]} was already reviewed, and that review stands."
    return report.model_copy(update={"outcome": "skipped", "reasons": (reason,), "usage": Usage()})


def publish(
    report: Report,
    pull: PullRequest,
    posted: Post | None,
    host: PullRequests,
    workspace: Workspace,
    config: Config,
) -> Report:
    """The summary goes last, because it marks the head as reviewed. Whatever is not inline is in it."""
    links = Links(pull.repo_url)
    # A concern that the verifier should have seen and did not is not posted as though it had.
    fit = [concern for concern in report.concerns if concern.verdict == "confirmed" or not config.verify]
    inline: set[str] = set()
    try:
        if fit:
            posts = host.own_inline_comments(pull.number)
            said = already_said(fit, [earlier for post in posts if (earlier := markers.read_concern(post.body))])
            # In other words it may be another defect, so then the summary keeps its text.
            inline = {concern.id for concern in fit if concern.id in said and said[concern.id].title == concern.title}
            fresh = [concern for concern in fit if concern.id not in said]
            hunks = {file.path: file.hunks for file in workspace.change(report.base, report.head).files}
            comments = _comments(fresh, {**hunks, **host.hunks(pull)}, report, links)
            comments = dict(list(comments.items())[: min(config.max_comments, MAX_INLINE)])
            if comments:
                body = f"{markers.review_marker(uuid.uuid4().hex)}\n{review_body(report, len(comments))}"
                host.post_review(pull, body, list(comments.values()))
                inline |= comments.keys()
    except RejectedReviewError as error:
        report = report.with_notices(f"{error} The concerns are in the summary instead.")
    except DecisisError as error:
        report = report.failing(str(error))
    marker = markers.summary_marker(report)
    text = summary(report, links, inline=inline, limit=BODY_CHARACTERS - len(marker) - 1)
    try:
        host.put_comment(pull.number, f"{marker}\n{text}", posted)
    except DecisisError as error:
        return report if str(error) in report.reasons else report.failing(str(error))
    return report


def _comments(
    concerns: Sequence[Concern], hunks: Mapping[str, Sequence[Hunk]], report: Report, links: Links
) -> dict[str, InlineComment]:
    comments = {}
    for concern in concerns:
        if anchor := find_anchor(concern, hunks.get(concern.path, ())):
            exact = (anchor.start, anchor.end) == (concern.start_line, concern.end_line)
            text = concern_comment(concern, report, links, committable=concern.committable and exact)
            body = f"{markers.concern_marker(concern)}\n{text}"
            if len(body) <= BODY_CHARACTERS:
                comments[concern.id] = InlineComment(anchor, body)
    return comments
