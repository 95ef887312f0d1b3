"""What static checks make of a change."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from decisis.domain.concern import Concern


@dataclass(frozen=True)
class CheckResult:
    concerns: tuple[Concern, ...] = ()
    read: frozenset[str] = frozenset()  # Changed paths that a check covers and could read.
    unreadable: Mapping[str, str] = field(default_factory=dict)  # Those it could not parse, with the reason.
    hints: tuple[str, ...] = ()  # Too unsure to post. The reviewers are asked to look.
    notices: tuple[str, ...] = ()

    def __add__(self, other: "CheckResult") -> "CheckResult":
        unreadable = {**self.unreadable, **other.unreadable}
        return CheckResult(
            self.concerns + other.concerns,
            (self.read | other.read) - unreadable.keys(),
            unreadable,
            self.hints + other.hints,
            self.notices + other.notices,
        )
