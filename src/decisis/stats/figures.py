"""Computes the figures from the ledger. What an entry did not record stays unknown, and never counts as zero."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from decisis.knowledge.entries import OUTCOMES, Entry, Signal
from decisis.knowledge.skills import built_in_skills

UNDATED = "unknown"


@dataclass(frozen=True, slots=True)
class Total:
    """A sum, some of whose parts may be unknown."""

    known: float
    is_whole: bool

    @classmethod
    def of(cls, parts: Iterable[float | None]) -> "Total":
        parts = list(parts)
        return cls(round(sum(filter(None, parts)), 4), None not in parts)


@dataclass(frozen=True, slots=True)
class Month:
    month: str  # As in 2026-03, or UNDATED.
    pull_requests: int  # The merged ones that decisis had reviewed.
    review_usd: Total
    learning_usd: Total
    blockers_fixed: Total
    fixed: int  # These three count decisis's comments.
    dismissed: int
    ignored: int
    said_by_maintainers: Total

    @property
    def comments(self) -> int:
        return self.fixed + self.dismissed + self.ignored


@dataclass(frozen=True, slots=True)
class Mention:
    url: str
    text: str  # The concern's title, or the reason for dismissing it. Empty if none was given.


@dataclass(frozen=True, slots=True)
class LessonRecord:
    name: str
    caught: Sequence[Mention]  # The comments from it that the team fixed or liked.
    against: Sequence[Mention]
    ignored: int


def by_month(entries: Iterable[Entry]) -> list[Month]:
    """A pull request counts in the month of its merge, and other learning in the month that paid for it."""
    months: defaultdict[str, list[Entry]] = defaultdict(list)
    for entry in entries:
        if entry.is_pull:
            months[entry.merged_at[:7] or UNDATED].append(entry)
        elif entry.cost_usd != 0:
            months[(entry.stored_at or entry.merged_at)[:7] or UNDATED].append(entry)
    return [_month(month, months[month]) for month in sorted(months)]


def by_lesson(entries: Sequence[Entry]) -> list[LessonRecord]:
    """The team's skills that were adopted or have led to a comment, those that caught the most first."""
    late_reasons = {s.url: s.reason for entry in entries if entry.follows_up for s in entry.signals if s.reason}
    adopted = (p.edit for entry in entries if entry.state == "merged" for p in entry.offered)
    signals: dict[str, list[Signal]] = {edit.name: [] for edit in adopted if edit.action == "add"}
    for signal in _outcomes(sorted((entry for entry in entries if entry.is_pull), key=lambda entry: entry.merged_at)):
        for name in signal.skills:
            signals.setdefault(name, []).append(signal)
    built_in = {skill.name for skill in built_in_skills()}
    records = (
        LessonRecord(
            name,
            caught=[Mention(s.url, s.point) for s in cited if s.accepted],
            against=[Mention(s.url, s.reason or late_reasons.get(s.url, "")) for s in cited if s.kind == "rejected"],
            ignored=sum(s.kind == "ignored" and not s.accepted for s in cited),
        )
        for name, cited in signals.items()
        if name not in built_in
    )
    return sorted(records, key=lambda record: (-len(record.caught), record.name))


def _month(month: str, entries: Sequence[Entry]) -> Month:
    pulls = [entry for entry in entries if entry.is_pull and _was_reviewed(entry)]
    outcomes = _outcomes(pulls)
    fixed = [signal for signal in outcomes if signal.kind == "fixed"]
    blockers = [signal.severity and signal.severity == "blocker" for signal in fixed]
    not_judged = [None for pull in pulls if pull.stage == "collected"]
    misses = (sum(s.kind == "miss" for s in pull.signals) for pull in pulls)
    return Month(
        month=month,
        pull_requests=len(pulls),
        review_usd=Total.of(pull.review_cost_usd for pull in pulls),
        learning_usd=Total.of(entry.cost_usd for entry in entries),
        blockers_fixed=Total.of([*blockers, *not_judged]),
        fixed=len(fixed),
        dismissed=sum(signal.kind == "rejected" for signal in outcomes),
        ignored=sum(signal.kind == "ignored" for signal in outcomes),
        said_by_maintainers=Total.of([*misses, *not_judged]),
    )


def _was_reviewed(pull: Entry) -> bool:
    """An older entry does not say. Its review, if it had one, left the skills that it was given, or comments."""
    return bool(pull.skills_given or _outcomes([pull])) if pull.reviewed is None else pull.reviewed


def _outcomes(pulls: Iterable[Entry]) -> list[Signal]:
    return [signal for pull in pulls for signal in pull.signals if signal.kind in OUTCOMES]
