"""Traces a fix to the change that brought the bug."""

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
from decisis.learn.cosmetic import Comparison, is_source
from decisis.learn.fix_messages import culprits

_MAX_PATHS = 300
_MAX_SOURCES = 30
_MAX_LINES = 2000
_MAX_COMMITS = 100
_NEIGHBOUR = 0.25
_IMPORT = 0.25
_IMPORTS = {"import", "from", "use", "using", "include", "require"}

_MAX_STEPS = 8


@dataclass(frozen=True)
class Escape:
    introduced_by: str  # Has exactly one parent.
    path: str  # Where the bug stood in that commit.
    line: int


class Lineage:
    def __init__(self, tip: str, repo: Repository, history: History, blame: Blame) -> None:
        self._repo, self._blame = repo, blame
        self.commit = cache(history.commit)
        self._ignored = set(
            re.findall(r"(?m)^\s*([0-9a-f]{40,})", read_or_empty(self._repo, tip, ".git-blame-ignore-revs"))
        )

    def compare(self, before: str, old_path: str, after: str, path: str) -> Comparison:
        return Comparison(path, read_or_empty(self._repo, before, old_path), read_or_empty(self._repo, after, path))

    def origins(
        self, commit: str, path: str, lines: Collection[int], *, placing: bool, steps: int = _MAX_STEPS
    ) -> dict[int, Origin]:
        """Looks past reformatting and renames, and past moving and indenting too unless `placing` is what matters."""
        found = self._blame.origins(commit, path, lines, spacing=placing)
        groups: dict[tuple[str, str, str | None], set[int]] = defaultdict(set)
        for origin in found.values():
            groups[origin.commit, origin.path, origin.parent_path].add(origin.line)
        older: dict[Origin, Origin] = {}
        for (sha, name, parent_path), there in groups.items():
            step = self.commit(sha)
            if not steps or not step or not step.parents:
                continue
            earlier = self._restyled(step, name, parent_path, there) if parent_path else {}
            if not placing:
                earlier |= self._moved(step, name, parent_path, there - set(earlier))
            for source in {origin.path for origin in earlier.values()}:
                twins = {line: origin.line for line, origin in earlier.items() if origin.path == source}
                deeper = self.origins(step.parents[0], source, set(twins.values()), placing=placing, steps=steps - 1)
                older |= {
                    Origin(sha, name, line, parent_path): deeper[twin] for line, twin in twins.items() if twin in deeper
                }
        return {line: older.get(origin, origin) for line, origin in found.items()}

    def _restyled(self, commit: Commit, path: str, parent_path: str, lines: set[int]) -> dict[int, Origin]:
        twins = self.compare(commit.parents[0], parent_path, commit.sha, path).unchanged(
            lines, renames="renam" in commit.subject.lower(), forgiving=commit.sha in self._ignored
        )
        return {line: Origin(commit.parents[0], parent_path, twin) for line, twin in twins.items()}

    def _moved(self, commit: Commit, path: str, parent_path: str | None, lines: set[int]) -> dict[int, Origin]:
        """A copy is not a move: whoever copies code answers for it in its new place."""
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


def escaped_signal(message: str, fix: Range, repo: Repository, history: History, blame: Blame) -> Signal | None:
    """The bug that a fix mends, as a signal about the change that brought it."""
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
    """The change that brought the bug which `before` has and `after` lacks, if one can be told."""
    paths = blame.paths(before, after)
    if len(paths) > _MAX_PATHS or not 0 < sum(map(is_source, paths)) <= _MAX_SOURCES:
        return None
    files = _sources(repo, before, after)
    if sum(len(file.added) + len(file.removed) for file in files) > _MAX_LINES:
        return None
    lineage = Lineage(before, repo, history, blame)
    compared = {file.base_path: lineage.compare(before, file.base_path, after, file.path) for file in files}
    repairs = {path: each for path, each in compared.items() if not all(edit.is_cosmetic for edit in each.edits)}
    if not repairs:
        return None
    weights: dict[Origin, float] = defaultdict(float)
    for path, repair in repairs.items():
        lines = _suspects(repair)
        for line, origin in lineage.origins(before, path, lines, placing=repair.only_rearranges).items():
            weights[origin] += lines[line]
    for named, certain in _named(message, before, history, blame):
        if blamed := {origin: weight for origin, weight in weights.items() if origin.commit in named}:
            return _likeliest(blamed, before, lineage)
        places = [place for commit in named.values() for place in _places(commit, repo, blame)]
        if places := [place for place in places if place.path in repairs] or (places if certain else []):
            return places[0]
    return _likeliest(weights, before, lineage)


def _sources(repo: Repository, before: str, after: str) -> list[FileChange]:
    return [file for file in repo.change(before, after).files if file.hunks and is_source(file.path)]


def _suspects(repair: Comparison) -> dict[int, float]:
    """Each edit has one vote, shared by the lines it took away. An addition has less to give its neighbours."""
    weights: dict[int, float] = defaultdict(float)
    for edit in repair.edits:
        if not edit.is_cosmetic:
            vote = 1 if edit.old else _NEIGHBOUR
            if all(_IMPORTS.intersection(row[:2]) for row in (edit.old or edit.new).values()):
                vote *= _IMPORT
            for line in (lines := edit.old or edit.around):
                weights[line] += vote / len(lines)
    return weights


def _likeliest(weights: dict[Origin, float], before: str, lineage: Lineage) -> Escape | None:
    """Most bugs are found young, so a commit's votes count for less as it ages."""
    tip = lineage.commit(before)
    scores: dict[str, float] = defaultdict(float)
    for origin, weight in weights.items():
        if tip and (commit := lineage.commit(origin.commit)):
            days = abs((tip.date - commit.date).total_seconds()) / 86400
            scores[commit.sha] += weight / math.sqrt(days + 7)
    commit = lineage.commit(max(scores, key=scores.__getitem__)) if scores else None
    if not commit or len(commit.parents) != 1:  # A merge, a root, or the edge of a shallow clone.
        return None
    origin = max((origin for origin in weights if origin.commit == commit.sha), key=weights.__getitem__)
    return Escape(origin.commit, origin.path, origin.line)


def _named(message: str, before: str, history: History, blame: Blame) -> Iterator[tuple[dict[str, Commit], bool]]:
    """The commits of each earlier change that the message holds responsible, and whether it is certain."""
    for culprit in culprits(message)[:5]:
        sha = blame.pull(before, culprit.name) if isinstance(culprit.name, int) else culprit.name
        commit = history.commit(sha) if sha else None
        if commit and commit.parents and history.merge_base(commit.sha, before) == commit.sha:
            commits = history.log(commit.sha, _MAX_COMMITS, since=commit.parents[0])
            yield {each.sha: each for each in commits}, culprit.certain


def _places(commit: Commit, repo: Repository, blame: Blame) -> Iterator[Escape]:
    """Where the commit's largest hunk starts, in each source file that it left standing."""
    if not commit.parents or len(blame.paths(commit.parents[0], commit.sha)) > _MAX_PATHS:
        return
    for file in sorted(_sources(repo, commit.parents[0], commit.sha), key=lambda file: -len(file.lines)):
        if file.status == "deleted":
            continue
        hunk = max(file.hunks, key=lambda hunk: len(hunk.lines))
        first = next(line for line in hunk.lines if line.is_changed)
        yield Escape(commit.sha, file.path, first.head or file.head_line_near(first.base or 1))
