"""`decisis eval mine`: writes cases from a repository's past.

Defects come from bugs that were fixed later and from the ledger. Controls are changes with no known defect.
"""

import math
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from datetime import timedelta
from itertools import islice
from pathlib import Path

from decisis.context import Context
from decisis.errors import UsageError
from decisis.evals.cases import Case, Defect
from decisis.evals.checkout import case_repo
from decisis.git.clone import find_clone, resolve
from decisis.git.history import Blame, Commit, History
from decisis.git.repository import Repository
from decisis.knowledge.entries import Entry, Range, Signal
from decisis.knowledge.ledger import local_entries
from decisis.learn.cosmetic import is_source
from decisis.learn.escapes import escaped_signal
from decisis.learn.fix_messages import is_fix
from decisis.models import Lens
from decisis.render.sanitise import log_safe_json
from decisis.text.words import counted

_MIN_CONTROL_AGE = timedelta(days=60)
_MAX_BUG_AGE = timedelta(days=365)  # When blame leads further back, it has mostly found a move or a reformatting.
_CONTROL_LINES = range(5, 601)  # A control adds this many lines to source files.
_MAX_CONTROL_PATHS = 30
_DEFECT_CASES_PER_CONTROL = 3
_SUMMARY_CHARACTERS = 1_000
_LENS_WORDS: dict[Lens, str] = {
    "performance": r"\b(perf\b|performance|slow|quadratic|latency|memory leak|speed)",
    "contract": r"\b(backwards?[ -]?compat|compatib|breaking change|deprecat|public api)",
}


def mine_command(context: Context, folder: Path, limit: int, output: Path | None) -> None:
    if output and (output.exists() or not output.parent.is_dir()):
        raise UsageError(f"The cases cannot be written to {output}. Name a new file in a folder that exists.")
    say = context.console.say
    with closing(find_clone(folder)) as git:
        entries, notices = local_entries(git)
        if git.is_shallow:
            notices.append("This clone is shallow, so old bugs cannot be traced. Run `git fetch --unshallow`.")
        miner = Miner(
            repo_name=case_repo(folder, context.env),
            tip=resolve(git, "HEAD"),
            repo=Repository(git),
            history=History(git),
            blame=Blame(git),
            say=lambda step: say(step, "dim"),
        )
        cases = miner.cases(limit, entries)
    lines = [log_safe_json(context.redact.strings(case.model_dump())) for case in cases]
    if output and lines:
        output.write_text("".join(f"{line}\n" for line in lines), "utf-8")
    elif lines:
        context.console.write("\n".join(lines))
    for notice in notices:
        say(notice, "yellow")
    controls = sum(not case.expected for case in cases)
    advice = "Read them, and delete those that are wrong." if cases else "Look further back with --history."
    say(f"Found {counted(len(cases) - controls, 'defect case')} and {counted(controls, 'control')}. {advice}")


@dataclass(frozen=True, slots=True)
class Miner:
    repo_name: str
    tip: str
    repo: Repository
    history: History
    blame: Blame
    say: Callable[[str], None]

    def cases(self, limit: int, entries: Iterable[Entry]) -> list[Case]:
        """One case for each usable change among the last `limit` commits and in the whole ledger."""
        commits = self.history.log(self.tip, limit)
        recorded = [(entry, signal) for entry in entries for signal in entry.signals if signal.seen]
        known = {signal.fix for _, signal in recorded}
        escaped = self._escaped_bugs(
            [commit for commit in commits if commit.sha not in known and is_fix(commit.message)]
        )
        defects: dict[Range, list[Defect]] = defaultdict(list)
        for signal in (*(signal for _, signal in recorded), *escaped):
            if signal.seen and signal.path and (signal.kind in ("escaped", "miss") or signal.accepted):
                defects[signal.seen].append(_defect(signal))
        controls = self._controls(commits, recorded, defects.keys())
        cases = (*map(self._case, defects, defects.values()), *(self._case(change, ()) for change in controls))
        return list({case.id: case for case in cases}.values())

    def _controls(
        self, commits: Sequence[Commit], recorded: Sequence[tuple[Entry, Signal]], defective: Collection[Range]
    ) -> list[Range]:
        """The changes on which the team rejected a comment, and some old commits that nobody had to correct."""
        # A change is a control only if no defect is known in any commit at which it was reviewed or merged.
        flawed = {change.head for change in defective}
        faulty_pulls = [entry for entry, signal in recorded if signal.seen in defective and signal.kind != "escaped"]
        flawed |= {entry.landed_as for entry in faulty_pulls}
        rejected = [
            signal.seen
            for entry, signal in recorded
            if signal.kind == "rejected" and signal.seen and flawed.isdisjoint((entry.landed_as, signal.seen.head))
        ]
        wanted = math.ceil(len(defective) / _DEFECT_CASES_PER_CONTROL)
        return [*rejected, *islice(self._unchanged_since(commits, flawed), wanted)]

    def _escaped_bugs(self, fixes: Sequence[Commit]) -> Iterator[Signal]:
        """Traces each fix back to the change that introduced its bug."""
        for number, fix in enumerate(fixes, 1):
            self.say(f"tracing {fix.sha[:7]} ({number} of {len(fixes)})")
            if not fix.parents:
                continue
            change = Range(base=fix.parents[0], head=fix.sha)
            signal = escaped_signal(fix.message, change, self.repo, self.history, self.blame)
            culprit = self.history.commit(signal.introduced_by) if signal else None
            if signal and culprit and fix.date - culprit.date <= _MAX_BUG_AGE:
                yield signal

    def _unchanged_since(self, commits: Sequence[Commit], flawed: set[str]) -> Iterator[Range]:
        for commit in commits:
            is_old = commits[0].date - commit.date >= _MIN_CONTROL_AGE
            if is_old and commit.parents and commit.sha not in flawed and self._is_untouched(commit):
                yield Range(base=commit.parents[0], head=commit.sha)

    def _is_untouched(self, commit: Commit) -> bool:
        """Whether the commit has a control's size, and every source line that it added is still there."""
        if len(self.blame.paths(commit.parents[0], commit.sha)) > _MAX_CONTROL_PATHS:
            return False
        files = [file for file in self.repo.change(commit.parents[0], commit.sha, is_source).files if file.added]
        if sum(len(file.added) for file in files) not in _CONTROL_LINES:
            return False
        since = self.repo.change(commit.sha, self.tip, {file.path for file in files}.__contains__)
        later = {file.base_path: file.removed for file in since.files}
        return not any(file.added & later.get(file.path, set()) for file in files)

    def _case(self, change: Range, defects: Sequence[Defect]) -> Case:
        commit = self.history.commit(change.head)
        return Case(
            id=f"{self.repo_name.partition('/')[2][:60]}-{change.head[:10]}",
            repo=self.repo_name,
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
