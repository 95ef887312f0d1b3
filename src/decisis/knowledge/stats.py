"""Computes from the ledger how well each skill does, and whether the bot's comments are getting better."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from decisis.knowledge.entries import OUTCOMES, Entry

_FEWEST_FOR_A_TREND = 10
_CLEAR_DIFFERENCE = 0.05


@dataclass(frozen=True, slots=True)
class SkillStats:
    uses: int = 0  # Merged pull requests whose reviewers were given the skill.
    accepted: int = 0
    rejected: int = 0
    ignored: int = 0

    @property
    def success_rate(self) -> float | None:
        posted = self.accepted + self.rejected + self.ignored
        return self.accepted / posted if posted else None

    @property
    def expected_success(self) -> float:
        """A success rate that starts at 0.5 without evidence. An ignored comment counts as half a rejection."""
        return (self.accepted + 1) / (self.accepted + self.rejected + self.ignored / 2 + 2)


def skill_stats(entries: Iterable[Entry]) -> dict[str, SkillStats]:
    counts: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for entry in (entry for entry in entries if not entry.follows_up):
        for name in entry.skills_given:
            counts[name]["uses"] += 1
        for signal in entry.signals:
            for name in signal.skills:
                counts[name]["accepted" if signal.accepted else signal.kind] += signal.kind in OUTCOMES
    return {name: SkillStats(c["uses"], c["accepted"], c["rejected"], c["ignored"]) for name, c in counts.items()}


def success_by_skill(entries: Iterable[Entry]) -> dict[str, float]:
    return {name: stats.expected_success for name, stats in skill_stats(entries).items()}


def trend(entries: Iterable[Entry]) -> str:
    """A sentence that compares the share of fixed comments in the newer half with that in the older half."""
    in_order = sorted((entry for entry in entries if not entry.follows_up), key=lambda entry: entry.merged_at)
    fixed = [signal.kind == "fixed" for entry in in_order for signal in entry.signals if signal.kind in OUTCOMES]
    if not fixed:
        return "No comment has an outcome yet. Records come from the branch decisis/ledger, as last fetched."
    share = f"Comments fixed: {sum(fixed)} of {len(fixed)}"
    if len(fixed) < _FEWEST_FOR_A_TREND:
        return f"{share}, too few for a trend."
    older, newer = (sum(half) / len(half) for half in (fixed[: len(fixed) // 2], fixed[len(fixed) // 2 :]))
    direction = "level" if abs(newer - older) < _CLEAR_DIFFERENCE else "rising" if newer > older else "falling"
    return f"{share}, {direction}: {older:.0%} of the older half, {newer:.0%} of the newer."
