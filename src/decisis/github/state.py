"""Reads a pull request's review state from the bot's own posts, and from what people did with them.

Each job has a summary of its own. The threads are shared, so that no two jobs comment on one defect.
"""

import zlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from decisis.errors import DecisisError
from decisis.github import markers
from decisis.github.api import GitHub
from decisis.github.commands import is_command, parse_command
from decisis.github.markers import Job, Signer, StoredSummary
from decisis.github.models import PullRequest, Thread
from decisis.models import SEVERITIES, Comment, Concern, Report, most_severe
from decisis.review import lifecycle
from decisis.review.request import ReviewRequest
from decisis.text.globs import path_matcher


@dataclass(frozen=True, slots=True)
class Posted:
    """One of the bot's threads."""

    comment: Comment
    job: str  # The one that opened it.
    concern: Concern  # As its marker has it, but dismissed if a maintainer has resolved the thread.
    thread: Thread | None


@dataclass(frozen=True, slots=True)
class Summary:
    comment: Comment
    stored: StoredSummary
    is_signed: bool

    @property
    def concerns(self) -> list[Concern]:
        """Without a signature it may be a stranger's text, which can keep a concern open but not close one."""
        every = (*self.stored.report.all_concerns, *self.stored.unlisted)
        return [concern for concern in every if self.is_signed or concern.is_open]


@dataclass(frozen=True)
class PullState:
    """The state as one job sees it."""

    pull: PullRequest
    job: Job
    signer: Signer
    comments: Sequence[Comment] = ()  # Everyone's, oldest first.
    summaries: Sequence[Summary] = ()  # Every job's.
    posted: Sequence[Posted] = ()
    is_paused: bool = False
    notices: Sequence[str] = ()

    @cached_property
    def own_summaries(self) -> list[Summary]:
        """The first is the one to edit. There are more after two runs at once."""
        own = [summary for summary in self.summaries if self._is_own(summary.stored)]
        return [summary for summary in own if summary.is_signed] or own

    @property
    def other_summaries(self) -> list[Summary]:
        return [summary for summary in self.summaries if summary.stored.job.id not in ("", self.job.id)]

    @property
    def report(self) -> Report | None:
        """The last run's. What it says was read counts only with a signature."""
        if not self.own_summaries:
            return None
        first = self.own_summaries[0]
        return first.stored.report if first.is_signed else first.stored.report.but(reading=None)

    @property
    def concerns(self) -> tuple[Concern, ...]:
        """The job's own, in any state. A thread counts even if its summary was never written."""
        return tuple(concern for concern, is_own in self._known if is_own)

    def added_to(self, request: ReviewRequest) -> ReviewRequest:
        """The request, with the earlier concerns and what people have said."""
        threads = {comment.id for comment in self.comments if comment.is_own and comment.anchor}
        people = tuple(
            comment
            for comment in self.comments
            if not (comment.is_own or comment.by_bot or comment.reply_to in threads or is_command(comment.body))
        )
        others = frozenset(concern.id for concern, is_own in self._known if not is_own)
        earlier = tuple(concern for concern, _ in self._known)
        return replace(request, earlier_concerns=earlier, other_jobs_ids=others, comments=people)

    def threads_of(self, concern: Concern) -> list[Posted]:
        return [each for each in self.posted if self._id(each.concern) == concern.id]

    def concern_of(self, posted: Posted) -> Concern:
        return next(concern for concern, _ in self._known if concern.id == self._id(posted.concern))

    def has_answered(self, comment: Comment) -> bool:
        return comment.id in _answered(self.comments)

    def of_each_job(self) -> list["PullState"]:
        jobs = {summary.stored.job.id: summary.stored.job for summary in self.summaries}
        return [replace(self, job=job) for job in jobs.values()]

    def of_the_usual_job(self) -> "PullState":
        """A comment may start another job than a push does. It goes on from that job's state, if that is clear."""
        alike = [each for each in self.of_each_job() if each.job.ignore == self.job.ignore]
        return alike[0] if len(alike) == 1 and not self.own_summaries else self

    def results_of_other_jobs(self, own: Report) -> list[Report]:
        """Each without the concerns that this job knows better. Of an older commit, only what is still open counts."""
        known_here = {concern.id for concern in (*own.all_concerns, *self.concerns)}
        now = {concern.id: concern for concern, _ in self._known}
        results = []
        for stored in (summary.stored for summary in self.other_summaries):
            is_current = stored.report.head == self.pull.head
            theirs = ((c, now[self._id(c)]) for c in stored.report.concerns if self._id(c) not in known_here)
            still_open = tuple(c for c, today in theirs if today.is_open or (is_current and today.is_closed))
            report = stored.report.but(concerns=still_open)
            if is_current or report.fails:
                results.append(report)
        return results

    def with_open_concerns(self, report: Report) -> Report:
        """For a run that reviewed nothing: what was open stays open, and what was read stays read."""
        too_minor = {self._id(c) for summary in self.own_summaries for c in summary.stored.unlisted if c.is_open}
        earlier = sorted(self.concerns, key=lambda concern: SEVERITIES.index(concern.severity))
        shown = [concern for concern in earlier if concern.is_open and concern.id not in too_minor]
        kept = {
            "concerns": tuple(c for c in shown if c.verdict != "unsure"),
            "questions": tuple(c for c in shown if c.verdict == "unsure"),
            "dropped": tuple(c for c in earlier if c not in shown and c.closed_at in ("", self.pull.head)),
            "reading": self.report and self.report.reading,
        }
        return report.but(**kept)

    def _is_own(self, stored: StoredSummary) -> bool:
        """A summary of version 1 names no job. It goes to the first that reads the files which it says were read."""
        if stored.job.id:
            return stored.job.id == self.job.id
        is_ignored = path_matcher(self.job.ignore)
        return not any(is_ignored(file.path) for file in stored.report.files if file.status == "reviewed")

    @cached_property
    def _ids(self) -> Mapping[tuple[str, str], str]:
        """Two runs at once can give two defects on one line the same id. The one that was posted first keeps it."""
        stored = (concern for summary in self.summaries for concern in summary.concerns)
        ids: dict[tuple[str, str], str] = {}
        taken = set()
        for key in dict.fromkeys(map(_identity, (*(each.concern for each in self.posted), *stored))):
            ids[key] = f"{key[0]}-{zlib.crc32(key[1].encode()):08x}" if key[0] in taken else key[0]
            taken.add(key[0])
        return ids

    def _id(self, concern: Concern) -> str:
        return self._ids.get(_identity(concern), concern.id)

    @cached_property
    def _known(self) -> list[tuple[Concern, bool]]:
        """Each concern once, the oldest first, and whether it is this job's own."""
        own, others = self._by_id(self.own_summaries), self._by_id(self.other_summaries)
        is_signed = any(summary.is_signed for summary in self.own_summaries)
        known = []
        for key in dict.fromkeys(self._ids.values()):
            threads = [each for each in self.posted if self._id(each.concern) == key]
            in_thread = _prevailing(each.concern for each in threads)
            concern = _merged(own.get(key), in_thread, is_signed, self.pull.head) or others.get(key)
            if concern:
                is_own = key in own or any(map(self._has_opened, threads))
                is_in_scope = not (concern.located and path_matcher(self.job.ignore)(concern.path))
                known.append((concern.but(id=key, earlier=True), is_own and is_in_scope))
        return known

    def _has_opened(self, posted: Posted) -> bool:
        """A thread of version 1 names no job. It is this one's for as long as no other job has a summary."""
        return posted.job == self.job.id if posted.job else not self.other_summaries

    def _by_id(self, summaries: Iterable[Summary]) -> dict[str, Concern | None]:
        found: dict[str, list[Concern]] = {}
        for concern in (concern for summary in summaries for concern in summary.concerns):
            found.setdefault(self._id(concern), []).append(concern)
        return {key: _prevailing(concerns) for key, concerns in found.items()}


def read_state(blank: PullState, github: GitHub) -> PullState:
    pull = blank.pull
    comments = sorted(github.discussion(pull.number), key=lambda comment: comment.at)
    state = replace(blank, comments=comments, summaries=_summaries(comments, blank.signer))
    firsts = (comment for comment in comments if comment.is_own and comment.anchor and not comment.reply_to)
    marked = [
        Posted(comment, stored.job, stored.concern, None)
        for comment in firsts
        if (stored := markers.read_concern(comment.body))
    ]
    try:
        return replace(state, posted=_with_threads(marked, github, pull), is_paused=_is_paused(comments, github))
    except DecisisError as error:
        notice = f"Resolved threads could not be told from open ones, so all count as open. {error}"
        return replace(state, posted=[each for each in marked if each.concern.is_open], notices=[notice])


def reread_summaries(state: PullState, github: GitHub) -> PullState:
    return replace(state, summaries=_summaries(github.conversation(state.pull.number), state.signer))


def _summaries(comments: Iterable[Comment], signer: Signer) -> list[Summary]:
    """One that is damaged, or from a later release, proves nothing, but is still there to be replaced."""
    blank = StoredSummary(report=Report(outcome="failed", mode="static"))
    return [
        Summary(comment, markers.read_summary(comment.body) or blank, signer.has_signed(comment.body))
        for comment in comments
        if comment.is_own and not comment.anchor and markers.is_summary(comment.body)
    ]


def _with_threads(marked: Sequence[Posted], github: GitHub, pull: PullRequest) -> list[Posted]:
    threads = github.threads(pull.number) if marked else {}
    posted = []
    for each in marked:
        thread = threads.get(each.comment.id)
        # Another workflow may post a stranger's text as a comment, but not as part of one of our reviews.
        if thread and markers.is_review(thread.review):
            # A pull request's author can resolve threads too, and must not be able to clear the check that way.
            is_dismissed = each.concern.is_open and thread.resolved_by and github.can_write(thread.resolved_by)
            concern = lifecycle.after(each.concern, "dismiss") if is_dismissed else each.concern
            posted.append(replace(each, concern=concern, thread=thread))
    return posted


def _is_paused(comments: Sequence[Comment], github: GitHub) -> bool:
    """The maintainer's own comment decides, since an answer alone could be a stranger's text."""
    answered = _answered(comments)
    for comment in reversed(comments):
        command = parse_command(comment.body) if comment.id in answered and not comment.by_bot else None
        if command and command.verb in ("pause", "resume") and github.can_write(comment.author):
            return command.verb == "pause"
    return False


def _answered(comments: Iterable[Comment]) -> set[int]:
    return {found[0] for comment in comments if comment.is_own and (found := markers.read_answer(comment.body))}


def _identity(concern: Concern) -> tuple[str, str]:
    """A check rewords its reports. A reviewer's concern keeps its title for life."""
    return concern.id, concern.title if concern.source == "model" else ""


def _prevailing(accounts: Iterable[Concern]) -> Concern | None:
    """Of several accounts of one concern: an open one, the most severe first; else a dismissed one; else the latest."""

    def weight(concern: Concern) -> tuple[bool, bool, bool, int]:
        severity = SEVERITIES.index(concern.severity) if concern.is_open else 0
        return concern.is_open, concern.state == "dismissed", concern.verdict == "confirmed", -severity

    return max(reversed(list(accounts)), key=weight, default=None)


def _merged(in_summary: Concern | None, in_thread: Concern | None, is_signed: bool, head: str) -> Concern | None:
    """A signed summary knows best where a concern now is. Its words may be in the thread alone."""
    if not in_summary or not in_thread:
        return in_summary or in_thread
    if not is_signed and in_thread.is_open:
        return in_thread.but(severity=most_severe((in_thread.severity, in_summary.severity)))
    if in_summary.body == markers.KEPT_ELSEWHERE and in_summary.title == in_thread.title:
        in_summary = in_summary.but(body=in_thread.body, evidence=in_thread.evidence)
    return lifecycle.merge_stored(in_summary, in_thread, head)
