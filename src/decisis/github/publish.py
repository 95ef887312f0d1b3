"""Posts a report on its pull request: one review, and one summary comment that is edited in place."""

import contextlib
import uuid
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from decisis.config import Config
from decisis.context import Context
from decisis.errors import DecisisError, RejectedReviewError
from decisis.git.change import Hunk
from decisis.git.repository import Repository
from decisis.github import markers
from decisis.github.api import GitHub
from decisis.github.client import ForbiddenError
from decisis.github.models import InlineComment
from decisis.github.state import BotThread, PullState, read_state
from decisis.models import Anchor, Concern, Report, Side, total_cost
from decisis.render import phrases
from decisis.render.markdown import Links, concern_comment, review_body, summary
from decisis.review import lifecycle
from decisis.text.paths import is_escaped

BODY_CHARACTERS = 60_000
MAX_INLINE = 40  # GitHub cuts off a request that takes over ten seconds.


def publish(report: Report, state: PullState, github: GitHub, repo: Repository, context: Context) -> Report:
    """Posts the review, closes threads and writes the summary. Returns the report with any failures added.

    The summary is written last, because it marks the head as reviewed. It holds every concern that is not inline.
    """
    config = context.config
    posted: dict[str, str] = {}
    try:
        if report.base and (unposted := _unposted(report, state, config)):
            limit = min(config.max_comments, MAX_INLINE)
            posted = _thread_urls(_post_review(unposted, report, state, github, repo, limit), state, github)
    except RejectedReviewError as error:
        report = report.with_notices(f"{error} The concerns are in the summary instead.")
    except DecisisError as error:
        report = after_failed_write(report, error, str(error), context)
    try:
        for thread, concern in _threads_to_close(report, state):
            close_thread(thread, concern, github)
    except DecisisError as error:
        report = report.with_notices(f"A concern's thread could not be marked as closed. {error}")
    try:
        report = _with_concurrent_changes(report, state, github)
        put_summary(report, state, github, posted)
    except DecisisError as error:
        return after_failed_write(report, error, str(error), context)
    try:
        for extra in state.own_summaries[1:]:
            github.delete_comment(extra.comment)
    except DecisisError as error:
        report = report.with_notices(f"An outdated summary could not be deleted. {error}")
    return report


def after_failed_write(report: Report, error: DecisisError, message: str, context: Context) -> Report:
    """Fails the report, unless this is a run such as Dependabot's, whose token is expected to lack permissions."""
    if message in (*report.reasons, *report.notices):
        return report
    if isinstance(error, ForbiddenError) and context.env.secrets_withheld:
        return report.with_notices(message)
    return report.failing(message)


def is_already_published(report: Report, state: PullState, config: Config) -> bool:
    """Tells whether posting this report would change nothing on the pull request."""

    def gist(each: Report) -> tuple[object, ...]:
        """A dismissal updates the check by the stored `fail_on`, so with a check that has to be current too."""
        concerns = {(c.id, c.severity, c.verdict, c.may_be_fixed) for c in (*each.concerns, *each.questions)}
        return each.outcome, each.base, each.head, each.settings, concerns, config.check_run and each.fail_on

    has_work = report.usage.requests or _threads_to_close(report, state) or len(state.own_summaries) > 1
    return bool(state.report and report.outcome != "failed" and not has_work and gist(report) == gist(state.report))


def close_thread(thread: BotThread, closed: Concern, github: GitHub) -> None:
    """Marks a thread as closed by editing its first comment, which notifies nobody and is safe to repeat."""
    concern = thread.concern.but(state=closed.state, closed_at=closed.closed_at, omitted=closed.omitted)
    line = f"{markers.CLOSED}{phrases.how_closed(closed)}"
    text = markers.as_first_posted(thread.comment.body)
    resolved = bool(thread.thread and (thread.thread.resolved_by or github.resolve(thread.thread)))
    marker = markers.concern_marker(concern, thread.job, resolved=resolved)
    github.edit_inline(thread.comment, f"{marker}\n{line}\n\n{text}")


def reopen_thread(thread: BotThread, concern: Concern, github: GitHub) -> None:
    if thread.thread and thread.thread.resolved_by:
        github.unresolve(thread.thread)
    marker = markers.concern_marker(thread.concern.but(state=concern.state, closed_at="", omitted=None), thread.job)
    github.edit_inline(thread.comment, f"{marker}\n{markers.as_first_posted(thread.comment.body)}")


def _open_threads(concern: Concern, state: PullState) -> list[BotThread]:
    return [thread for thread in state.threads_of(concern) if thread.concern.is_open]


def _is_up_to_date(thread: BotThread, concern: Concern) -> bool:
    """A check may have reworded a concern since its comment was posted. The summary then shows the new text."""
    words = (concern.title, concern.body[: markers.BODY_CHARACTERS])
    return concern.source == "model" or words == (thread.concern.title, thread.concern.body)


def _threads_to_close(report: Report, state: PullState) -> list[tuple[BotThread, Concern]]:
    """Returns the threads of closed concerns, and the surplus threads of a concern that was posted twice."""
    closing = []
    for concern in (concern for concern in report.all_concerns if concern.earlier):
        if concern.is_open:
            duplicate = lifecycle.after(concern, "withdraw", report.head).but(omitted="duplicate")
            closing += [(thread, duplicate) for thread in _open_threads(concern, state)[1:]]
        elif concern.is_closed:
            closing += [(thread, concern) for thread in state.threads_of(concern) if not thread.concern.is_closed]
    return closing


def _with_concurrent_changes(report: Report, state: PullState, github: GitHub) -> Report:
    """Takes over what other runs and maintainers have done since `state` was read, so that it is not overwritten."""
    if not state.own_summaries:
        return report
    now = read_state(replace(state, ruled=None), github)
    seen = {(c.id, c.title) for summary in state.own_summaries for c in summary.concerns}
    seen |= {(c.id, c.title) for c in report.all_concerns if c.state != "raised"}
    listed = (*now.report.concerns, *now.report.questions) if now.report else ()
    added = [concern.but(earlier=True) for concern in listed if (concern.id, concern.title) not in seen]

    before = {concern.id: concern for concern in state.concerns if not (state.ruled and state.ruled.id == concern.id)}
    ruled = {c.id: c for c in now.concerns if c.id in before and _was_ruled_on(before[c.id], c, report)}

    def kept(concerns: Sequence[Concern]) -> list[Concern]:
        return [concern for concern in concerns if concern.id not in ruled]

    opened = [*added, *(concern for concern in ruled.values() if concern.is_open)]
    return report.but(
        concerns=(*kept(report.concerns), *(concern for concern in opened if concern.verdict != "unsure")),
        questions=(*kept(report.questions), *(concern for concern in opened if concern.verdict == "unsure")),
        dropped=(*kept(report.dropped), *(concern for concern in ruled.values() if not concern.is_open)),
    )


def _was_ruled_on(before: Concern, now: Concern, report: Report) -> bool:
    """Tells whether a concern was dismissed, reopened or confirmed meanwhile, unless this run has closed it."""
    if not before.is_closed and any(concern.id == now.id and concern.is_closed for concern in report.dropped):
        return False
    if now.state == "dismissed":
        return before.is_open
    return now.is_open and (not before.is_open or (before.verdict, now.verdict) == ("unsure", "confirmed"))


def put_summary(report: Report, state: PullState, github: GitHub, posted: Mapping[str, str]) -> None:
    """`posted` maps the ids of the concerns that have got a thread since `state` was read to its URL."""
    threads = ((concern, thread) for concern in report.concerns for thread in _open_threads(concern, state)[:1])
    inline = {concern.id: thread.comment.url for concern, thread in threads if _is_up_to_date(thread, concern)}
    inline |= posted
    listed = {concern.id for concern in report.all_concerns}
    closed_before = (concern for concern in state.concerns if not concern.is_open and concern.id not in listed)
    unlisted = (*(concern for concern in report.dropped if concern.state != "raised"), *closed_before)
    # After a ruling the report is the last review's, whose cost is counted already.
    paid_now = 0 if state.ruled else report.usage.cost_usd
    spent = total_cost([paid_now, *(summary.stored.spent_usd for summary in state.own_summaries)])
    stored = markers.StoredSummary(
        job=state.job, fail_on=report.fail_on, report=report, unlisted=unlisted, spent_usd=spent
    )
    marker = markers.summary_marker(stored, state.signer, inline)
    if (kept := markers.read_summary(marker)) and len(kept.report.concerns) < len(report.concerns):
        report = report.with_notices("There are too many concerns to store. The next review reads everything again.")
    label = state.job.label if state.job.is_one_of_several or state.other_summaries else ""
    room = BODY_CHARACTERS - len(marker) - 1
    closed = [concern for concern in unlisted if not concern.is_open and not concern.omitted]
    text = summary(report, Links(state.pull.repo_url), job=label, inline=inline, closed=closed, limit=room)
    replacing = state.own_summaries[0].comment if state.own_summaries else None
    github.put_comment(state.pull.number, f"{marker}\n{text}", replacing)


def _unposted(report: Report, state: PullState, config: Config) -> list[Concern]:
    def is_postable(concern: Concern) -> bool:
        """A concern that still awaits its verdict, or that a person has already raised, stays in the summary."""
        is_judged = concern.verdict == "confirmed" or not config.verify
        return is_judged and not concern.may_be_fixed and not concern.said_at

    def is_delivered(concern: Concern) -> bool:
        """A concern whose threads are all closed has come back, and needs a new thread."""
        threads = state.threads_of(concern)
        return bool(_open_threads(concern, state)) if threads else concern.id in listed

    last = state.report
    listed = {c.id for c in last.concerns if is_postable(c)} if last and last.outcome != "failed" else set()
    return [c for c in report.concerns if is_postable(c) and not (c.earlier and is_delivered(c))]


def _post_review(
    concerns: Sequence[Concern],
    report: Report,
    state: PullState,
    github: GitHub,
    repo: Repository,
    limit: int,
) -> set[str]:
    """Posts one review, and returns the ids of the concerns in it.

    GitHub's diff can differ from git's. If it rejects the lines, the comments are placed again on its own hunks.
    """

    def post(comments: Mapping[str, InlineComment]) -> set[str]:
        if comments:
            body = f"{markers.review_marker(uuid.uuid4().hex)}\n{review_body(report, len(comments))}"
            github.post_review(state.pull, body, list(comments.values()))
        return set(comments)

    pull, job = state.pull, state.job
    links = Links(pull.repo_url)
    hunks = {file.path: file.git_hunks for file in repo.change(report.base, report.head).files}
    first = _inline_comments(concerns, hunks, report, job, links, limit)
    try:
        return post(first)
    except RejectedReviewError:
        second = _inline_comments(concerns, github.hunks(pull), report, job, links, limit)
        if not second or second == first:
            raise
    return post(second)


def _thread_urls(posted: Collection[str], state: PullState, github: GitHub) -> dict[str, str]:
    """Looks up the threads of the concerns that were just posted. If that fails, the summary goes without the links."""
    urls = dict.fromkeys(posted, "")
    with contextlib.suppress(DecisisError):
        for comment in github.inline_comments(state.pull.number) if posted else ():
            if comment.is_own and (stored := markers.read_concern(comment.body)) and stored.concern.id in urls:
                urls[stored.concern.id] = comment.url
    return urls


def _inline_comments(
    concerns: Sequence[Concern],
    hunks: Mapping[str, Sequence[Hunk]],
    report: Report,
    job: markers.Job,
    links: Links,
    limit: int,
) -> dict[str, InlineComment]:
    comments: dict[str, InlineComment] = {}
    for concern in (concern for concern in concerns if concern.located):
        if len(comments) < limit and (anchor := find_anchor(concern, hunks.get(concern.path, ()))):
            exact = (anchor.start, anchor.end) == (concern.start_line, concern.end_line)
            text = concern_comment(concern, report, links, committable=concern.committable and exact)
            body = f"{markers.concern_marker(concern, job.id)}\n{text}"
            if len(body) <= BODY_CHARACTERS:
                comments[concern.id] = InlineComment(anchor, body)
    return comments


def find_anchor(concern: Concern, hunks: Sequence[Hunk]) -> Anchor | None:
    """Returns where a comment can go: the concern's lines, narrowed to the hunk that holds most of them."""
    if concern.ambiguous or is_escaped(concern.path):  # JSON cannot name a path that is not UTF-8.
        return None
    side: Side = "base" if concern.base_lines else "head"
    first, last = concern.quoted_lines
    inside = [[n for n in _commentable(hunk, side) if first <= n <= last] for hunk in hunks]
    best = max(inside, key=len, default=[])
    return Anchor(concern.path, side, best[0], best[-1]) if best else None


def _commentable(hunk: Hunk, side: Side) -> Sequence[int]:
    """On the base side, GitHub takes comments only on removed lines."""
    if side == "head":
        return hunk.span("head")
    return [line.base for line in hunk.lines if line.base and line.head is None]
