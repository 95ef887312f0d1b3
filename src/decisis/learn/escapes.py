"""Traces a bug fix back to the change that introduced the bug."""

import math
import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cache

from decisis.git.change import FileChange, split_lines
from decisis.git.history import Blame, Commit, History, Origin
from decisis.git.repository import Repository, read_or_empty
from decisis.knowledge.entries import Range, Signal
from decisis.learn.cosmetic import TokenDiff, is_source
from decisis.learn.fix_messages import culprits

_MAX_PATHS = 300
_MAX_SOURCES = 30
_MAX_LINES = 2000
_MAX_COMMITS = 100
_MAX_STEPS = 8  # Blame looks past at most this many cosmetic commits.
_NEIGHBOUR_VOTE = 0.25
_IMPORT_VOTE = 0.25
_IMPORT_KEYWORDS = {"import", "from", "use", "using", "include", "require"}


@dataclass(frozen=True)
class Escape:
    introduced_by: str  # This commit has exactly one parent.
    path: str  # The path and the line are as of that commit.
    line: int


def escaped_signal(message: str, fix: Range, repo: Repository, history: History, blame: Blame) -> Signal | None:
    """The signal for the bug that `fix` removes, if it can be traced to the change that introduced it."""
    escape = trace(message, fix.base, fix.head, repo, history, blame)
    culprit = history.commit(escape.introduced_by) if escape else None
    if not escape or not culprit:
        return None
    return Signal(
        kind="escaped",
        path=escape.path,
        line=escape.line,
        text=message,
        seen=Range(base=culprit.parents[0], head=culprit.sha) if culprit.parents else None,
        mended=fix,
        fix=fix.head,
        introduced_by=culprit.sha,
    )


def trace(message: str, before: str, after: str, repo: Repository, history: History, blame: Blame) -> Escape | None:
    """Finds the change that introduced the bug which `before` has and `after` lacks.

    The lines that the fix changed vote for the commits that wrote them. A commit that the message blames comes first.
    """
    paths = blame.paths(before, after)
    if len(paths) > _MAX_PATHS or not 0 < sum(map(is_source, paths)) <= _MAX_SOURCES:
        return None
    files = _source_files(repo, before, after)
    if sum(len(file.added) + len(file.removed) for file in files) > _MAX_LINES:
        return None
    tracer = _LineTracer(before, repo, history, blame)
    compared = {file.base_path: tracer.compare(before, file.base_path, after, file.path) for file in files}
    fixed_files = {path: each for path, each in compared.items() if not all(edit.is_cosmetic for edit in each.edits)}
    if not fixed_files:
        return None
    weights: dict[Origin, float] = defaultdict(float)
    for path, diff in fixed_files.items():
        lines = _suspect_lines(diff)
        for line, origin in tracer.origins(before, path, lines, position_matters=diff.only_rearranges).items():
            weights[origin] += lines[line]
    for named, certain in _named_commits(message, before, history, blame):
        if blamed := {origin: weight for origin, weight in weights.items() if origin.commit in named}:
            return _likeliest(blamed, before, tracer)
        places = [place for commit in named.values() for place in _largest_hunks(commit, repo, blame)]
        if places := [place for place in places if place.path in fixed_files] or (places if certain else []):
            return places[0]
    return _likeliest(weights, before, tracer)


def _source_files(repo: Repository, before: str, after: str) -> list[FileChange]:
    return [file for file in repo.change(before, after).files if file.hunks and is_source(file.path)]


def _suspect_lines(diff: TokenDiff) -> dict[int, float]:
    """Each edit has one vote, shared by the lines that it removed. A pure addition gives less, to its neighbours."""
    weights: dict[int, float] = defaultdict(float)
    for edit in diff.edits:
        if not edit.is_cosmetic:
            vote = 1 if edit.old else _NEIGHBOUR_VOTE
            if all(_IMPORT_KEYWORDS.intersection(row[:2]) for row in (edit.old or edit.new).values()):
                vote *= _IMPORT_VOTE
            for line in (lines := edit.old or edit.around):
                weights[line] += vote / len(lines)
    return weights


def _likeliest(weights: dict[Origin, float], before: str, tracer: "_LineTracer") -> Escape | None:
    """Most bugs are found young, so a commit's votes count for less as it ages."""
    tip = tracer.commit(before)
    scores: dict[str, float] = defaultdict(float)
    for origin, weight in weights.items():
        if tip and (commit := tracer.commit(origin.commit)):
            days = abs((tip.date - commit.date).total_seconds()) / 86400
            scores[commit.sha] += weight / math.sqrt(days + 7)
    commit = tracer.commit(max(scores, key=scores.__getitem__)) if scores else None
    if not commit or len(commit.parents) != 1:  # It is a merge, a root, or the edge of a shallow clone.
        return None
    origin = max((origin for origin in weights if origin.commit == commit.sha), key=weights.__getitem__)
    return Escape(origin.commit, origin.path, origin.line)


def _named_commits(
    message: str, before: str, history: History, blame: Blame
) -> Iterator[tuple[dict[str, Commit], bool]]:
    """For each earlier change that the message blames: its commits, and whether the blame is certain."""
    for culprit in culprits(message)[:5]:
        sha = blame.pull(before, culprit.name) if isinstance(culprit.name, int) else culprit.name
        commit = history.commit(sha) if sha else None
        if commit and commit.parents and history.merge_base(commit.sha, before) == commit.sha:
            commits = history.log(commit.sha, _MAX_COMMITS, since=commit.parents[0])
            yield {each.sha: each for each in commits}, culprit.certain


def _largest_hunks(commit: Commit, repo: Repository, blame: Blame) -> Iterator[Escape]:
    """Where the commit's largest hunk starts, in each source file that it did not delete."""
    if not commit.parents or len(blame.paths(commit.parents[0], commit.sha)) > _MAX_PATHS:
        return
    for file in sorted(_source_files(repo, commit.parents[0], commit.sha), key=lambda file: -len(file.lines)):
        if file.status == "deleted":
            continue
        hunk = max(file.hunks, key=lambda hunk: len(hunk.lines))
        first = next(line for line in hunk.lines if line.is_changed)
        yield Escape(commit.sha, file.path, first.head or file.head_line_near(first.base or 1))


class _LineTracer:
    """A `git blame` that looks past commits which only reformatted, renamed or moved a line."""

    def __init__(self, tip: str, repo: Repository, history: History, blame: Blame) -> None:
        self._repo, self._blame = repo, blame
        self.commit = cache(history.commit)
        self._ignored = set(
            re.findall(r"(?m)^\s*([0-9a-f]{40,})", read_or_empty(self._repo, tip, ".git-blame-ignore-revs"))
        )

    def compare(self, before: str, old_path: str, after: str, path: str) -> TokenDiff:
        return TokenDiff(path, read_or_empty(self._repo, before, old_path), read_or_empty(self._repo, after, path))

    def origins(
        self, commit: str, path: str, lines: Collection[int], *, position_matters: bool, steps: int = _MAX_STEPS
    ) -> dict[int, Origin]:
        """Where each line was written. With `position_matters`, moving or indenting a line counts as writing it."""
        found = self._blame.origins(commit, path, lines, spacing=position_matters)
        groups: dict[tuple[str, str, str | None], set[int]] = defaultdict(set)
        for origin in found.values():
            groups[origin.commit, origin.path, origin.parent_path].add(origin.line)
        older: dict[Origin, Origin] = {}
        for (sha, name, parent_path), numbers in groups.items():
            step = self.commit(sha)
            if not steps or not step or not step.parents:
                continue
            earlier = self._restyled(step, name, parent_path, numbers) if parent_path else {}
            if not position_matters:
                earlier |= self._moved(step, name, parent_path, numbers - set(earlier))
            for source in {origin.path for origin in earlier.values()}:
                old_lines = {line: origin.line for line, origin in earlier.items() if origin.path == source}
                deeper = self.origins(
                    step.parents[0], source, set(old_lines.values()), position_matters=position_matters, steps=steps - 1
                )
                older |= {
                    Origin(sha, name, line, parent_path): deeper[old_line]
                    for line, old_line in old_lines.items()
                    if old_line in deeper
                }
        return {line: older.get(origin, origin) for line, origin in found.items()}

    def _restyled(self, commit: Commit, path: str, parent_path: str, lines: set[int]) -> dict[int, Origin]:
        old_lines = self.compare(commit.parents[0], parent_path, commit.sha, path).unchanged(
            lines, announces_rename="renam" in commit.subject.lower(), include_edited=commit.sha in self._ignored
        )
        return {line: Origin(commit.parents[0], parent_path, old_line) for line, old_line in old_lines.items()}

    def _moved(self, commit: Commit, path: str, parent_path: str | None, lines: set[int]) -> dict[int, Origin]:
        """The lines that the commit moved. A copied line is left out, since the copy itself may be the bug."""
        moved = {}
        for line, source in self._blame.sources(commit.sha, path, lines).items():
            within = source.path == parent_path
            old, new = (
                ["".join(row.split()) for row in split_lines(read_or_empty(self._repo, *version))]
                for version in ((commit.parents[0], source.path), (commit.sha, path if within else source.path))
            )
            if source.line <= len(old) and new.count(text := old[source.line - 1]) - within < old.count(text):
                moved[line] = source
        return moved
