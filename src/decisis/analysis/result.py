"""The result of running static checks on a change."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from decisis.models import SECRETS, Concern


@dataclass(frozen=True)
class CheckResult:
    concerns: tuple[Concern, ...] = ()
    read: frozenset[str] = frozenset()  # Changed paths that a check covers and could read.
    unreadable: Mapping[str, str] = field(default_factory=dict)  # Paths that could not be parsed, with the reason.
    hints: tuple[str, ...] = ()  # Findings too uncertain to post. The reviewers are asked to check them.
    notices: tuple[str, ...] = ()
    unfinished: frozenset[str] = frozenset()  # Checks that did not run to their end. `go/` stands for all of Go's.
    rules: frozenset[str] = frozenset()  # The check names of the rules that are in force.
    has_broken_skills: bool = False  # If so, a missing rule may have failed to load, rather than been removed.

    def lacks_rule_of(self, concern: Concern) -> bool:
        # A concern from version 1 of the markers has only the start of its check's name.
        names = {*self.rules, *(f"{rule.rpartition('/')[0]}/" for rule in self.rules)}
        return concern.is_from_rule and concern.check not in names

    def has_finished(self, concern: Concern) -> bool:
        """Whether the check that once reported this concern would have seen it, were it still there."""
        stopped = any(concern.check.startswith(name) or name.startswith(concern.check) for name in self.unfinished)
        stopped |= self.has_broken_skills and self.lacks_rule_of(concern)
        needs_no_parser = concern.check.startswith(SECRETS)
        return not stopped and (needs_no_parser or concern.cited_paths.isdisjoint(self.unreadable))

    def __add__(self, other: "CheckResult") -> "CheckResult":
        unreadable = {**self.unreadable, **other.unreadable}
        return CheckResult(
            self.concerns + other.concerns,
            (self.read | other.read) - unreadable.keys(),
            unreadable,
            self.hints + other.hints,
            self.notices + other.notices,
            self.unfinished | other.unfinished,
            self.rules | other.rules,
        )
