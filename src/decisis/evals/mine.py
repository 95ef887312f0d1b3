"""Writes cases from a repository's own past: bugs that escaped, what the ledger holds, and changes that stood."""

import math
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import timedelta
from itertools import islice

from decisis.evals.cases import Case, Defect
from decisis.git.history import Blame, Commit, History
from decisis.git.repository import Repository
from decisis.knowledge.entries import Entry, Range, Signal
from decisis.learn.cosmetic import is_source
from decisis.learn.escapes import escaped_signal
from decisis.learn.fix_messages import is_fix
from decisis.models import Lens

_STOOD = timedelta(days=60)
_SURFACED = timedelta(days=365)  # Older lines have mostly been blamed on a move or a reformatting.
_CONTROL_LINES = range(5, 601)  # Added to source files.
_CONTROL_PATHS = 30
_DEFECT_CASES_A_CONTROL = 3
_SUMMARY_CHARACTERS = 1_000
_LENS_WORDS: dict[Lens, str] = {
    "performance": r"\b(perf\b|performance|slow|quadratic|latency|memory leak|speed)",
    "contract": r"\b(backwards?[ -]?compat|compatib|breaking change|deprecat|public api)",
}


@dataclass(frozen=True, slots=True)
class Miner:
    repo: str
    tip: str
    workspace: Repository
    history: History
    blame: Blame
    say: Callable[[str], None]

    def cases(self, limit: int, entries: Iterable[Entry]) -> list[Case]:
        """One for each change, from the last `limit` commits and the whole ledger."""
        commits = self.history.log(self.tip, limit)
        recorded = [(entry, signal) for entry in entries for signal in entry.signals if signal.seen]
        known = {signal.fix for _, signal in recorded}
        escaped = self._escaped([commit for commit in commits if commit.sha not in known and is_fix(commit.message)])
        defects: dict[Range, list[Defect]] = defaultdict(list)
        for signal in (*(signal for _, signal in recorded), *escaped):
            if signal.seen and signal.path and (signal.kind in ("escaped", "miss") or signal.accepted):
                defects[signal.seen].append(_defect(signal))
        # A change is a control only if nothing says that it was wrong, at any of its heads.
        flawed = {change.head for change in defects}
        faulted = [entry for entry, signal in recorded if signal.seen in defects and signal.kind != "escaped"]
        flawed |= {entry.landed_as for entry in faulted}
        rejected = [
            signal.seen
            for entry, signal in recorded
            if signal.kind == "rejected" and signal.seen and flawed.isdisjoint((entry.landed_as, signal.seen.head))
        ]
        wanted = math.ceil(len(defects) / _DEFECT_CASES_A_CONTROL)
        controls = [*rejected, *islice(self._stood(commits, flawed), wanted)]
        cases = (*map(self._case, defects, defects.values()), *(self._case(change, ()) for change in controls))
        return list({case.id: case for case in cases}.values())

    def _escaped(self, fixes: Sequence[Commit]) -> Iterator[Signal]:
        for number, fix in enumerate(fixes, 1):
            self.say(f"tracing {fix.sha[:7]} ({number} of {len(fixes)})")
            if not fix.parents:
                continue
            change = Range(base=fix.parents[0], head=fix.sha)
            signal = escaped_signal(fix.message, change, self.workspace, self.history, self.blame)
            culprit = self.history.commit(signal.introduced_by) if signal else None
            if signal and culprit and fix.date - culprit.date <= _SURFACED:
                yield signal

    def _stood(self, commits: Sequence[Commit], flawed: set[str]) -> Iterator[Range]:
        for commit in commits:
            is_old = commits[0].date - commit.date >= _STOOD
            if is_old and commit.parents and commit.sha not in flawed and self._is_untouched(commit):
                yield Range(base=commit.parents[0], head=commit.sha)

    def _is_untouched(self, commit: Commit) -> bool:
        """Whether every source line that it added is still there."""
        if len(self.blame.paths(commit.parents[0], commit.sha)) > _CONTROL_PATHS:
            return False
        files = [file for file in self.workspace.change(commit.parents[0], commit.sha, is_source).files if file.added]
        if sum(len(file.added) for file in files) not in _CONTROL_LINES:
            return False
        since = self.workspace.change(commit.sha, self.tip, {file.path for file in files}.__contains__)
        later = {file.base_path: file.removed for file in since.files}
        return not any(file.added & later.get(file.path, set()) for file in files)

    def _case(self, change: Range, defects: Sequence[Defect]) -> Case:
        commit = self.history.commit(change.head)
        return Case(
            id=f"{self.repo.partition('/')[2][:60]}-{change.head[:10]}",
            repo=self.repo,
            base=change.base,
            head=change.head,
            title=commit.subject if commit else "",
            expected=tuple({(d.path, d.start_line, d.summary.partition("\n")[0]): d for d in defects}.values()),
        )


def _defect(signal: Signal) -> Defect:
    summary = "\n\n".join(filter(None, (signal.reason, signal.text)))[:_SUMMARY_CHARACTERS]
    guessed = (lens for lens, words in _LENS_WORDS.items() if re.search(words, summary, re.IGNORECASE))
    lenses: tuple[Lens, ...] = (*signal.lenses, *guessed, "correctness")
    return Defect(
        path=signal.path,
        start_line=max(signal.line, 1),
        end_line=max(signal.line, 1),
        lens=lenses[0],
        summary=summary,
        fix=signal.fix or (signal.mended.head if signal.mended else None),
    )
