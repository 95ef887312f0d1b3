"""The result of a learning run, and its text and JSON forms."""

from collections import Counter
from dataclasses import dataclass, field

from decisis.errors import DecisisError, UsageError
from decisis.knowledge.entries import Entry, Proposal, Signal
from decisis.learn import pull_text
from decisis.models import WHOLE, Mode, Outcome, Usage
from decisis.render import phrases
from decisis.text.words import counted


@dataclass
class Learning:
    outcome: Outcome = "complete"
    reasons: list[str] = field(default_factory=list)
    signals: list[Signal] = field(default_factory=list)
    proposals: list[Proposal] = field(default_factory=list)
    pull_requests: list[str] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)
    invitation: str = ""  # Markdown that asks a person to open the pull request, where the bot may not.
    usage: Usage = field(default_factory=Usage)
    ledger: list[Entry] | None = None  # After the daily run, all entries, for the figures in its summary.
    over_budget: bool = False
    is_rate_limited: bool = False
    mode: Mode | None = None  # It is None if the run ended before the repository's config was read.
    is_usage_error: bool = False

    @classmethod
    def failed(cls, error: DecisisError) -> "Learning":
        return cls("failed", [str(error)], is_usage_error=isinstance(error, UsageError))

    def exit_code(self, *, forgive_budget: bool = False) -> int:
        if self.is_usage_error:
            return 2
        return 0 if self.outcome in WHOLE or (forgive_budget and self.over_budget) else 3

    def add(self, entry: Entry) -> None:
        self.signals += entry.signals
        self.proposals += entry.proposals

    def mark_failed(self, *reasons: str) -> None:
        self.outcome, self.over_budget = "failed", False
        self.reasons = list(dict.fromkeys((*self.reasons, *reasons)))

    def mark_partial(self, reason: str, *, budget: bool = False) -> None:
        """The run counts as `over_budget` only if the budget is the only reason why it is partial."""
        self.over_budget = budget and (self.over_budget or not self.reasons)
        self.outcome = "partial"
        if reason not in self.reasons:
            self.reasons.append(reason)


def as_json(result: Learning) -> dict[str, object]:
    proposals = [
        {**proposal.edit.model_dump(mode="json"), **proposal.model_dump(mode="json", include={"status", "proof"})}
        for proposal in result.proposals
    ]
    return {
        "schema": 1,
        "outcome": result.outcome,
        "reasons": result.reasons,
        "signals": [signal.public() for signal in result.signals],
        "proposals": proposals,
        "pull_requests": result.pull_requests,
        "notices": result.notices,
        "usage": result.usage.model_dump(),
        "over_budget": result.over_budget,
    }


def as_text(result: Learning) -> str:
    lines = [f"{signal.kind:<8} {_describe(signal)}" for signal in result.signals]
    for proposal in result.proposals:
        lines += ["", f"{pull_text.heading(proposal.edit)}: {proposal.status}", f"  {proposal.edit.lesson}"]
        lines += [f"  | {line}" for line in proposal.edit.text.splitlines()]
        lines += [f"  {mark:<5}{question}: {answer}" for question, answer, mark in pull_text.proof_rows(proposal)]
    lines += ["", headline(result), *result.reasons, *(f"Opened {url}" for url in result.pull_requests)]
    return "\n".join(lines).strip()


def headline(result: Learning) -> str:
    if result.outcome == "skipped":
        return "Learning skipped"
    tally = Counter(proposal.status for proposal in result.proposals)
    statuses = f" ({', '.join(f'{count} {status}' for status, count in tally.items())})" if tally else ""
    found = f"{counted(len(result.signals), 'signal')}, {counted(tally.total(), 'proposal')}{statuses}"
    return f"Learning {result.outcome}: {found} · {phrases.cost(result.usage)}"


def _describe(signal: Signal) -> str:
    first_line = signal.text.partition("\n")[0][:100]
    if signal.kind == "escaped":
        return f"{signal.introduced_by[:7]}, fixed by {signal.fix[:7]}: {first_line}"
    return f"{signal.path}:{signal.line}  {first_line}" if signal.path else first_line
