"""The static checks of a change: no model, no tokens."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from decisis.domain.change import Change
from decisis.domain.concern import Concern
from decisis.domain.workspace import Workspace


@dataclass(frozen=True)
class CheckResult:
    concerns: tuple[Concern, ...]
    read: frozenset[str]  # Changed paths that a check covers and could read.
    unreadable: Mapping[str, str]  # Changed paths that a check covers but could not parse, with the reason.


def run_checks(change: Change, workspace: Workspace, is_ignored: Callable[[str], bool]) -> CheckResult:
    return CheckResult((), frozenset(), {})
