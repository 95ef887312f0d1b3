"""Chooses the other past changes on which a lesson is tried."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from decisis.domain.concern import Lens
from decisis.domain.history import Commit
from decisis.domain.paths import is_test_or_docs
from decisis.domain.patterns import path_matcher
from decisis.learn.records import Edit, Entry, Range, Signal
from decisis.learn.repo import Repo

_RECENT = 3
_LOOKALIKES = 2
_ACCEPTED = 2
_ACCEPTED_FOR_AN_EXCEPTION = 6
_SEARCHED = 60
_LARGEST = 600  # Changed lines.


@dataclass(frozen=True, slots=True)
class Controls:
    repo: Repo
    entries: Iterable[Entry]
    in_scope: Callable[[str], bool]
    spent_on: set[str]  # Commits that the lesson came from.
    source_url: str

    def accepted(self, edit: Edit, lenses: tuple[Lens, ...], *, silences: bool) -> list[Signal]:
        """Concerns that the team accepted and that the edit could reach: first those that cite its skill."""
        newest_first = sorted(self.entries, key=lambda entry: entry.merged_at, reverse=True)
        names = {edit.name, *edit.absorbs}
        signals = [
            signal
            for entry in newest_first
            for signal in entry.signals
            if signal.accepted and signal.seen and set(signal.lenses) & set(lenses) and self.in_scope(signal.path)
        ]
        near = path_matcher(edit.paths)
        signals.sort(key=lambda signal: (names.isdisjoint(signal.skills), not near(signal.path)))
        chosen = signals[: _ACCEPTED_FOR_AN_EXCEPTION if silences else _ACCEPTED]
        return [signal for signal in chosen if signal.seen and self.repo.branches.obtain(signal.seen.head)]

    def lookalikes(self, pattern: str) -> list[Range]:
        commits = self.repo.history.touching(self.repo.tip, pattern, _SEARCHED) if pattern else []
        return self._take(commits, _LOOKALIKES)

    def recent(self) -> list[Range]:
        return self._take(self.repo.history.mainline(self.repo.tip, _SEARCHED), _RECENT)

    def _take(self, commits: Iterable[Commit], count: int) -> list[Range]:
        """Changes to source in the lesson's scope, small enough to be cheap. None is taken twice."""
        taken: list[Range] = []
        for commit in commits:
            if len(taken) < count and commit.parents and self._suits(commit) and not self._is_the_source(commit):
                taken.append(Range(base=commit.parents[0], head=commit.sha))
                self.spent_on.add(commit.sha)
        return taken

    def _suits(self, commit: Commit) -> bool:
        files = self.repo.workspace.change(commit.parents[0], commit.sha).files
        shelved = (".decisis/", f"{self.repo.config.skills_dir}/")
        paths = [file.path for file in files if not file.path.startswith(shelved)]
        return (
            sum(len(file.added) + len(file.removed) for file in files) <= _LARGEST
            and all(file.content in ("text", "binary") for file in files)
            and any(self.in_scope(path) and not is_test_or_docs(path) for path in paths)
        )

    def _is_the_source(self, commit: Commit) -> bool:
        """After a rebase merge, only the host knows which commits were the pull request's."""
        if not self.spent_on.isdisjoint((commit.sha, *commit.parents[1:])):
            return True
        host = self.repo.host
        return host is not None and any(p.url == self.source_url for p in host.merged_with(commit.sha))
