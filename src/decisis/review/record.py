"""Reads a pull request's review state from the bot's own posts, and from what people did with them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from decisis.domain.concern import DISPROVED, REPORTED, Concern
from decisis.domain.errors import DecisisError
from decisis.domain.pulls import PullRequests, Remark, Thread
from decisis.domain.report import Report
from decisis.review import markers
from decisis.review.commands import is_command


@dataclass(frozen=True, slots=True)
class Posted:
    """An inline comment of the bot's that is not marked fixed or disproved."""

    comment: Remark
    concern: Concern
    thread: Thread | None


@dataclass(frozen=True, slots=True)
class Record:
    remarks: Sequence[Remark] = ()  # Everyone's, oldest first.
    summary: Remark | None = None
    report: Report | None = None  # The last run's.
    posted: Mapping[str, Posted] = field(default_factory=dict)  # By the concern's id.
    notices: Sequence[str] = ()

    @property
    def concerns(self) -> tuple[Concern, ...]:
        """The summary knows best where a concern now is. Its thread counts even if that summary was never written."""
        known: dict[str, Concern] = {}
        if report := self.report:
            unclosed = (c for c in report.dropped_as("fixed") if c.id in self.posted)
            known = {c.id: c for c in (*report.concerns, *report.questions, *unclosed)}
        threads = {key: posted.concern for key, posted in self.posted.items()}
        for key in known.keys() & threads.keys():
            if known[key].body == markers.KEPT_ELSEWHERE and known[key].title == threads[key].title:
                prose = {"body": threads[key].body, "evidence": threads[key].evidence}
                known[key] = known[key].model_copy(update=prose)
        dismissed = {key: concern for key, concern in threads.items() if concern.verdict == "dismissed"}
        return tuple((threads | known | dismissed).values())

    @property
    def people(self) -> tuple[Remark, ...]:
        own = {remark.id for remark in self.remarks if remark.is_own and remark.anchor}
        return tuple(
            remark
            for remark in self.remarks
            if not (remark.is_own or remark.by_bot or remark.reply_to in own or is_command(remark.body))
        )

    @property
    def is_paused(self) -> bool:
        return [verb for _, verb in self._answers() if verb in ("pause", "resume")][-1:] == ["pause"]

    def has_answered(self, remark: Remark) -> bool:
        return any(asked == remark.id for asked, _ in self._answers())

    def standing(self, report: Report) -> Report:
        """For a run that reviewed nothing: what was open stays open, and what was read stays read."""
        earlier = [concern.model_copy(update={"earlier": True}) for concern in self.concerns]
        kept = {
            "concerns": tuple(c for c in earlier if c.verdict in REPORTED),
            "questions": tuple(c for c in earlier if c.verdict == "unsure"),
            "dropped": tuple(c for c in earlier if c.verdict == "fixed"),
            "reading": self.report and self.report.reading,
        }
        return report.model_copy(update=kept)

    def _answers(self) -> list[tuple[int, str]]:
        return [found for remark in self.remarks if remark.is_own and (found := markers.read_answer(remark.body))]


def read_record(host: PullRequests, number: int) -> Record:
    remarks = sorted(host.discussion(number), key=lambda remark: remark.at)
    own = [remark for remark in remarks if remark.is_own]
    summary = next((remark for remark in own if markers.is_summary(remark.body)), None)
    marked = [(r, c) for r in own if (c := markers.read_concern(r.body)) and c.verdict not in ("fixed", *DISPROVED)]
    notices = []
    try:
        threads = host.threads(number) if marked else {}
        # A pull request's author can resolve threads too, and must not be able to clear the check that way.
        resolvers = {r.id: thread.resolved_by for r, _ in marked if (thread := threads.get(r.id))}
        dismissed = {key for key, login in resolvers.items() if login and host.can_write(login)}
    except DecisisError as error:
        threads, dismissed = {}, set()
        notices.append(f"Resolved threads could not be told from open ones, so all count as open. {error}")
    posted = {
        c.id: Posted(r, c.with_verdict("dismissed") if r.id in dismissed else c, threads.get(r.id)) for r, c in marked
    }
    return Record(remarks, summary, markers.read_summary(summary.body) if summary else None, posted, notices)
