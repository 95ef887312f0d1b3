"""What a learning run comes to."""

from dataclasses import dataclass, field

from decisis.domain.report import Outcome
from decisis.domain.usage import Usage
from decisis.learn.records import Entry, Proposal, Signal


@dataclass
class Learning:
    outcome: Outcome = "complete"
    reasons: list[str] = field(default_factory=list)
    signals: list[Signal] = field(default_factory=list)
    proposals: list[Proposal] = field(default_factory=list)
    pull_requests: list[str] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)
    usage: Usage = field(default_factory=Usage)
    over_budget: bool = False

    def add(self, entry: Entry) -> None:
        self.signals += entry.signals
        self.proposals += entry.proposals

    def fall_short(self, reason: str, *, budget: bool = False) -> None:
        self.over_budget = budget and (self.over_budget or not self.reasons)
        self.outcome = "partial"
        if reason not in self.reasons:
            self.reasons.append(reason)
