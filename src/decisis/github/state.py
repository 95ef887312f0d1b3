"""Reads a pull request's review state from the bot's own comments, and from what people did with them.

Several CI jobs may review one pull request. Each job has a summary comment of its own, but the inline threads are
shared, so that no two jobs comment on one defect. A concern can thus be stored in a thread and in several summaries,
and `PullState` reconciles those copies.
"""

import re
import zlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from decisis.errors import DecisisError
from decisis.github import markers
from decisis.github.api import GitHub
from decisis.github.commands import SHORTEST_ID, is_command, parse_command
from decisis.github.markers import Job, Signer, StoredSummary
from decisis.github.models import PullRequest, Thread
from decisis.models import SEVERITIES, Comment, Concern, Report, most_severe
from decisis.review import lifecycle
from decisis.review.request import ReviewRequest
from decisis.text.globs import path_matcher


@dataclass(frozen=True, slots=True)
class BotThread:
    """A review thread that the bot opened about a concern."""

    comment: Comment  # The first comment, which holds the marker.
    job: str  # The id of the job that opened it.
    concern: Concern  # As the marker stores it, but dismissed if a maintainer has resolved the thread.
    thread: Thread | None  # None if GitHub's threads could not be read.
    was_resolved: bool = False  # When the marker was written.


@dataclass(frozen=True, slots=True)
class Summary:
    """One of the bot's summary comments."""

    comment: Comment
    stored: StoredSummary
    is_signed: bool

    @property
    def concerns(self) -> list[Concern]:
        """The stored concerns. An unsigned summary may be forged, so it can keep one open but not close it."""
        every = [*self.stored.report.all_concerns, *self.stored.unlisted]
        if self.is_signed:
            return every
        # A true dismissal is also in the concern's thread or in a maintainer's command, and is applied from there.
        kept = (concern.but(rank=0) for concern in every if concern.is_open or concern.state == "dismissed")
        return [concern.but(state="open") if concern.state == "dismissed" else concern for concern in kept]


@dataclass(frozen=True)
class PullState:
    """What earlier runs have left on a pull request, as one job sees it."""

    pull: PullRequest
    job: Job
    signer: Signer
    comments: Sequence[Comment] = ()  # Everyone's, oldest first.
    summaries: Sequence[Summary] = ()  # Every job's.
    threads: Sequence[BotThread] = ()
    is_paused: bool = False
    commanded: Mapping[str, lifecycle.Event] = field(default_factory=dict)  # The last dismissal or reopening, by id.
    ruled: Concern | None = None  # A concern whose new state is about to be stored. It replaces all stored copies.
    notices: Sequence[str] = ()

    @cached_property
    def own_summaries(self) -> list[Summary]:
        """This job's summaries. The first is the one to edit; there are more only after two runs at once."""
        own = [summary for summary in self.summaries if self._is_own(summary.stored)]
        return [summary for summary in own if summary.is_signed] or own

    @property
    def other_summaries(self) -> list[Summary]:
        return [summary for summary in self.summaries if summary.stored.job.id not in ("", self.job.id)]

    @property
    def report(self) -> Report | None:
        """This job's last report. Unless it is signed, its record of what was reviewed is removed."""
        if not self.own_summaries:
            return None
        first = self.own_summaries[0]
        return first.stored.report if first.is_signed else first.stored.report.but(reading=None)

    @property
    def concerns(self) -> tuple[Concern, ...]:
        """This job's concerns, in any state. One in a thread counts even if its summary was never written."""
        return tuple(concern for concern, is_own in self._known_concerns if is_own)

    @property
    def all_concerns(self) -> tuple[Concern, ...]:
        """The concerns of all jobs, in any state."""
        return tuple(concern for concern, _ in self._known_concerns)

    def added_to(self, request: ReviewRequest) -> ReviewRequest:
        """Adds the earlier concerns to a request, and what people have said outside the bot's threads."""
        own_inline = {comment.id for comment in self.comments if comment.is_own and comment.anchor}
        by_people = tuple(
            comment
            for comment in self.comments
            if not (comment.is_own or comment.by_bot or comment.reply_to in own_inline or is_command(comment.body))
        )
        others = frozenset(concern.id for concern, is_own in self._known_concerns if not is_own)
        return replace(request, earlier_concerns=self.all_concerns, other_jobs_ids=others, comments=by_people)

    def threads_of(self, concern: Concern) -> list[BotThread]:
        return [each for each in self.threads if self._unique_id(each.concern) == concern.id]

    def concern_in_thread_of(self, comment: Comment) -> Concern | None:
        ids = {self._unique_id(thread.concern) for thread in self.threads if thread.comment.id == comment.reply_to}
        return next((concern for concern in self.all_concerns if concern.id in ids), None)

    def concern_named(self, word: str) -> Concern | None:
        """Returns the concern with this id, or the only one whose id starts with it."""
        exact = [concern for concern in self.all_concerns if concern.id == word]
        found = exact or [concern for concern in self.all_concerns if _names(word, concern.id)]
        return found[0] if len(found) == 1 else None

    def concern_mentioned_in(self, comment: Comment) -> Concern | None:
        """Returns the concern whose id is in a comment, unless it has the ids of several."""
        named = {c.id: c for word in re.findall(r"[\w-]+", comment.body.lower()) if (c := self.concern_named(word))}
        return named.popitem()[1] if len(named) == 1 else None

    def said_before(self, comment: Comment, concern: Concern | None) -> list[Comment]:
        """Returns the comments that lead up to one: its thread, or the conversation about the same concern, or all."""
        earlier = [each for each in self.comments if each.at <= comment.at and each.id != comment.id]
        if comment.anchor:
            return [e for e in earlier if e.anchor and (e.reply_to or e.id) == (comment.reply_to or comment.id)]
        conversation = [each for each in earlier if not each.anchor and not markers.is_summary(each.body)]
        if concern is None:
            return conversation
        about = {e.id for e in conversation if (named := self.concern_mentioned_in(e)) and named.id == concern.id}
        return [each for each in conversation if each.id in about or _answered_ids([each]) & about]

    def has_answered(self, comment: Comment) -> bool:
        return comment.id in _answered_ids(self.comments)

    def of_each_job(self) -> list["PullState"]:
        """Returns the state as each job that has a summary sees it."""
        jobs = {summary.stored.job.id: summary.stored.job for summary in self.summaries}
        return [replace(self, job=job) for job in jobs.values()]

    def of_the_reviewing_job(self) -> "PullState":
        """Returns the state of the job that reviews pushes, if that job can be identified.

        A comment may start a different job than a push does, and should continue the same review.
        """
        alike = [each for each in self.of_each_job() if each.job.ignore == self.job.ignore]
        return alike[0] if len(alike) == 1 and not self.own_summaries else self

    def results_of_other_jobs(self, own: Report) -> list[Report]:
        """Returns the other jobs' reports, without the concerns that this job also has or that were dismissed since.

        A report on an older commit is included only if its concerns that are still open fail the run.
        """
        own_ids = {concern.id for concern in (*own.all_concerns, *self.concerns)}
        latest = {concern.id: concern for concern, _ in self._known_concerns}

        def still_counts(concern: Concern, report: Report) -> bool:
            key = self._unique_id(concern)
            if key in own_ids:
                return False
            return latest[key].is_open or (report.head == self.pull.head and latest[key].is_closed)

        stored = (summary.stored.report for summary in self.other_summaries)
        reports = (each.but(concerns=tuple(c for c in each.concerns if still_counts(c, each))) for each in stored)
        return [report for report in reports if report.head == self.pull.head or report.fails]

    def with_open_concerns(self, report: Report) -> Report:
        """Carries the earlier concerns, and what was reviewed, into the report of a run that reviewed nothing."""
        too_minor = {self._unique_id(c) for summary in self.own_summaries for c in summary.stored.unlisted if c.is_open}
        earlier = sorted(self.concerns, key=lambda concern: SEVERITIES.index(concern.severity))
        shown = [concern for concern in earlier if concern.is_open and concern.id not in too_minor]
        return report.but(
            concerns=tuple(c for c in shown if c.verdict != "unsure"),
            questions=tuple(c for c in shown if c.verdict == "unsure"),
            dropped=tuple(c for c in earlier if c not in shown and c.closed_at in ("", self.pull.head)),
            reading=self.report and self.report.reading,
        )

    def _is_own(self, stored: StoredSummary) -> bool:
        """A summary of version 1 names no job. It belongs to any job that ignores none of its reviewed files."""
        if stored.job.id:
            return stored.job.id == self.job.id
        is_ignored = path_matcher(self.job.ignore)
        return not any(is_ignored(file.path) for file in stored.report.files if file.status == "reviewed")

    @cached_property
    def _unique_ids(self) -> Mapping[tuple[str, str], str]:
        """Maps each stored concern's `_identity` to an id that no other concern has.

        Two runs at once can give the same id to two defects on one line. The one that was posted first keeps it.
        """
        in_threads = (thread.concern for thread in self.threads)
        in_summaries = (concern for summary in self.summaries for concern in summary.concerns)
        ids: dict[tuple[str, str], str] = {}
        taken = set()
        for stored_id, title in dict.fromkeys(map(_identity, (*in_threads, *in_summaries))):
            suffix = f"-{zlib.crc32(title.encode()):08x}" if stored_id in taken else ""
            ids[stored_id, title] = stored_id + suffix
            taken.add(stored_id)
        return ids

    def _unique_id(self, concern: Concern) -> str:
        return self._unique_ids.get(_identity(concern), concern.id)

    @cached_property
    def _known_concerns(self) -> list[tuple[Concern, bool]]:
        """Lists each concern once, the oldest first, with whether it belongs to this job."""
        own, others = self._by_id(self.own_summaries), self._by_id(self.other_summaries)
        is_signed = any(summary.is_signed for summary in self.own_summaries)
        known = []
        for key in dict.fromkeys(self._unique_ids.values()):
            threads = [each for each in self.threads if self._unique_id(each.concern) == key]
            in_thread = _prevailing_copy(each.concern for each in threads)
            concern = _reconcile(own.get(key), in_thread, is_signed, self.pull.head) or others.get(key)
            if concern and not threads and key in self.commanded:
                concern = lifecycle.after(concern, self.commanded[key])
            if self.ruled and self.ruled.id == key:
                concern = self.ruled
            if concern:
                is_own = key in own or any(map(self._has_opened, threads))
                is_in_scope = not (concern.located and path_matcher(self.job.ignore)(concern.path))
                known.append((concern.but(id=key, earlier=True), is_own and is_in_scope))
        return known

    def _has_opened(self, thread: BotThread) -> bool:
        """A thread of version 1 names no job. It counts as this job's until another job has a summary."""
        return thread.job == self.job.id if thread.job else not self.other_summaries

    def _by_id(self, summaries: Iterable[Summary]) -> dict[str, Concern | None]:
        found: dict[str, list[Concern]] = {}
        for concern in (concern for summary in summaries for concern in summary.concerns):
            found.setdefault(self._unique_id(concern), []).append(concern)
        return {key: _prevailing_copy(concerns) for key, concerns in found.items()}


def read_state(blank: PullState, github: GitHub) -> PullState:
    """Fills in a state that so far names only the pull request, the job and the signer."""
    comments = sorted(github.discussion(blank.pull.number), key=lambda comment: comment.at)
    summaries = _find_summaries(comments, blank.signer)
    state = replace(blank, comments=comments, summaries=summaries, is_paused=_is_paused(comments, github))
    state = replace(state, commanded=_commanded(comments, github))
    first_comments = (comment for comment in comments if comment.is_own and comment.anchor and not comment.reply_to)
    marked = [
        BotThread(comment, stored.job, stored.concern, thread=None, was_resolved=stored.resolved)
        for comment in first_comments
        if (stored := markers.read_concern(comment.body))
    ]
    try:
        return replace(state, threads=_with_resolutions(marked, github, blank.pull))
    except DecisisError as error:
        notice = f"Resolved threads could not be told from open ones, so all count as open. {error}"
        return replace(state, threads=[each for each in marked if each.concern.is_open], notices=[notice])


def reread_summaries(state: PullState, github: GitHub) -> PullState:
    return replace(state, summaries=_find_summaries(github.conversation(state.pull.number), state.signer))


def _find_summaries(comments: Iterable[Comment], signer: Signer) -> list[Summary]:
    """A summary that is damaged, or from a later release, is read as empty, so that it can still be replaced."""
    blank = StoredSummary(report=Report(outcome="failed", mode="static"))
    return [
        Summary(comment, markers.read_summary(comment.body) or blank, signer.has_signed(comment.body))
        for comment in comments
        if comment.is_own and not comment.anchor and markers.is_summary(comment.body)
    ]


def _with_resolutions(marked: Sequence[BotThread], github: GitHub, pull: PullRequest) -> list[BotThread]:
    """Keeps the threads that belong to the bot's reviews, and dismisses those that a maintainer has resolved."""
    threads = github.threads(pull.number) if marked else {}
    genuine = []
    for each in marked:
        thread = threads.get(each.comment.id)
        # Another workflow may post a stranger's text as a comment, but not as part of one of our reviews.
        if thread and markers.is_review(thread.review):
            # A pull request's author can resolve threads too, and must not be able to clear the check that way.
            is_dismissed = each.concern.is_open and thread.resolved_by and github.can_write(thread.resolved_by)
            concern = lifecycle.after(each.concern, "dismiss") if is_dismissed else each.concern
            if each.was_resolved and not thread.resolved_by:
                concern = lifecycle.after(concern, "restore")
            genuine.append(replace(each, concern=concern, thread=thread))
    return genuine


def _is_paused(comments: Sequence[Comment], github: GitHub) -> bool:
    """Finds the last `pause` or `resume` that the bot answered. The answer alone could be forged, so is not enough."""
    answered = _answered_ids(comments)
    for comment in reversed(comments):
        command = parse_command(comment.body) if comment.id in answered and not comment.by_bot else None
        if command and command.verb in ("pause", "resume") and github.can_write(comment.author):
            return command.verb == "pause"
    return False


def _commanded(comments: Sequence[Comment], github: GitHub) -> dict[str, lifecycle.Event]:
    """Finds what was last ruled on each concern. This outlasts a summary that a concurrent review has overwritten.

    The bot's answer alone could be forged, so a dismissal counts only with the maintainer's command.
    """
    by_id = {comment.id: comment for comment in comments if not comment.by_bot}
    events: dict[str, lifecycle.Event] = {}
    for asked_id, _, ruling in filter(None, (markers.read_answer(each.body) for each in comments if each.is_own)):
        if not ruling or not (asked := by_id.get(asked_id)):
            continue
        command = parse_command(asked.body)
        is_dismissal = command and command.verb == "dismiss" and _names(command.first_word, ruling.concern)
        if ruling.verb == "reopen":
            events[ruling.concern] = "restore"
        elif is_dismissal and github.can_write(asked.author):
            events[ruling.concern] = "dismiss"
        else:
            events.pop(ruling.concern, None)  # The summary has the last word.
    return events


def _names(word: str, concern_id: str) -> bool:
    return len(word) >= SHORTEST_ID and concern_id.startswith(word)


def _answered_ids(comments: Iterable[Comment]) -> set[int]:
    return {found[0] for comment in comments if comment.is_own and (found := markers.read_answer(comment.body))}


def _identity(concern: Concern) -> tuple[str, str]:
    """Tells apart concerns that share an id. Only a reviewer's title is used, because a check may reword its own."""
    return concern.id, concern.title if concern.source == "model" else ""


def _prevailing_copy(copies: Iterable[Concern]) -> Concern | None:
    """Picks among stored copies of a concern: the most severe open one, else a dismissed one, else the latest."""

    def weight(concern: Concern) -> tuple[bool, bool, bool, int]:
        severity = SEVERITIES.index(concern.severity) if concern.is_open else 0
        return concern.is_open, concern.state == "dismissed", concern.verdict == "confirmed", -severity

    return max(reversed(list(copies)), key=weight, default=None)


def _reconcile(in_summary: Concern | None, in_thread: Concern | None, is_signed: bool, head: str) -> Concern | None:
    """Combines a concern's copies. A signed summary has its latest place, but its text may be only in the thread."""
    if not in_summary or not in_thread:
        return in_summary or in_thread
    if not is_signed and in_thread.is_open:
        return in_thread.but(severity=most_severe((in_thread.severity, in_summary.severity)))
    if in_summary.body == markers.KEPT_ELSEWHERE and in_summary.title == in_thread.title:
        in_summary = in_summary.but(body=in_thread.body, evidence=in_thread.evidence)
    return lifecycle.merge_stored(in_summary, in_thread, head)
