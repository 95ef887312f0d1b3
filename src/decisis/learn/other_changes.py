"""Chooses the past changes on which a lesson must do no harm."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from decisis.git.history import Commit
from decisis.knowledge.entries import Edit, Entry, Range, Signal
from decisis.learn.project import Project
from decisis.models import Lens
from decisis.text.globs import path_matcher
from decisis.text.paths import is_test_or_docs

_OTHER_CHANGES = 2
_ACCEPTED_CONCERNS = 2
_ACCEPTED_CONCERNS_FOR_AN_EXCEPTION = 6
_COMMITS_SEARCHED = 60
_MAX_CHANGED_LINES = 600


@dataclass(frozen=True, slots=True)
class OtherChanges:
    """Chooses the past concerns and changes on which a lesson must do no harm."""

    project: Project
    entries: Iterable[Entry]
    in_scope: Callable[[str], bool]
    used_commits: set[str]  # These are the lesson's own commits, and those that were already chosen.
    source_url: str

    def accepted(self, edit: Edit, lenses: tuple[Lens, ...], *, silences: bool) -> list[Signal]:
        """Concerns that the team accepted and that the edit could affect. Those that cite its skill come first."""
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
        chosen = signals[: _ACCEPTED_CONCERNS_FOR_AN_EXCEPTION if silences else _ACCEPTED_CONCERNS]
        return [signal for signal in chosen if signal.seen and self.project.remote.obtain(signal.seen.head)]

    def merged(self, pattern: str) -> list[Range]:
        """Changes that match the lesson's pattern, where it is most likely to err, or else recent ones."""
        history, tip = self.project.history, self.project.tip
        lookalikes = history.touching(tip, pattern, _COMMITS_SEARCHED) if pattern else []
        commits = [*lookalikes, *history.mainline(tip, _COMMITS_SEARCHED)]
        in_source = self._take(commits, lambda path: self.in_scope(path) and not is_test_or_docs(path))
        return in_source or self._take(commits, self.in_scope)  # The lesson may be about tests or docs alone.

    def _take(self, commits: Iterable[Commit], is_wanted: Callable[[str], bool]) -> list[Range]:
        """Picks changes to such files that are cheap to review. None is picked twice."""
        taken: list[Range] = []
        for commit in commits:
            if len(taken) == _OTHER_CHANGES:
                break
            if commit.parents and self._is_suitable(commit, is_wanted) and not self._is_the_source(commit):
                taken.append(Range(base=commit.parents[0], head=commit.sha))
                self.used_commits.add(commit.sha)
        return taken

    def _is_suitable(self, commit: Commit, is_wanted: Callable[[str], bool]) -> bool:
        files = self.project.repo.change(commit.parents[0], commit.sha).files
        knowledge_folders = (".decisis/", f"{self.project.config.skills_dir}/")
        paths = [file.path for file in files if not file.path.startswith(knowledge_folders)]
        return (
            sum(len(file.added) + len(file.removed) for file in files) <= _MAX_CHANGED_LINES
            and all(file.content in ("text", "binary") for file in files)
            and any(map(is_wanted, paths))
        )

    def _is_the_source(self, commit: Commit) -> bool:
        """Whether the lesson came from this commit. After a rebase merge, only GitHub can tell."""
        if not self.used_commits.isdisjoint((commit.sha, *commit.parents[1:])):
            return True
        github = self.project.github if self.source_url else None
        return github is not None and any(p.url == self.source_url for p in github.merged_with(commit.sha))
