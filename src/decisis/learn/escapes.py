"""Traces a fix to the change that brought the bug."""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from decisis.domain.blame import Blame, Origin
from decisis.domain.change import FileChange
from decisis.domain.history import Commit, History
from decisis.domain.workspace import Workspace
from decisis.learn.cosmetic import Comparison
from decisis.learn.file_kinds import is_source
from decisis.learn.fixes import culprits
from decisis.learn.lineage import Lineage
from decisis.learn.records import Range, Signal

_MAX_PATHS = 300
_MAX_SOURCES = 30
_MAX_LINES = 2000
_MAX_COMMITS = 100
_NEIGHBOUR = 0.25
_IMPORT = 0.25
_IMPORTS = {"import", "from", "use", "using", "include", "require"}


@dataclass(frozen=True)
class Escape:
    introduced_by: str  # Has exactly one parent.
    path: str  # Where the bug stood in that commit.
    line: int


def escaped_signal(message: str, fix: Range, workspace: Workspace, history: History, blame: Blame) -> Signal | None:
    """The bug that a fix mends, as a signal about the change that brought it."""
    escape = trace(message, fix.base, fix.head, workspace, history, blame)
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


def trace(message: str, before: str, after: str, workspace: Workspace, history: History, blame: Blame) -> Escape | None:
    """The change that brought the bug which `before` has and `after` lacks, if one can be told."""
    paths = blame.paths(before, after)
    if len(paths) > _MAX_PATHS or not 0 < sum(map(is_source, paths)) <= _MAX_SOURCES:
        return None
    files = _sources(workspace, before, after)
    if sum(len(file.added) + len(file.removed) for file in files) > _MAX_LINES:
        return None
    lineage = Lineage(before, workspace, history, blame)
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
        places = [place for commit in named.values() for place in _places(commit, workspace, blame)]
        if places := [place for place in places if place.path in repairs] or (places if certain else []):
            return places[0]
    return _likeliest(weights, before, lineage)


def _sources(workspace: Workspace, before: str, after: str) -> list[FileChange]:
    return [file for file in workspace.change(before, after).files if file.hunks and is_source(file.path)]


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


def _places(commit: Commit, workspace: Workspace, blame: Blame) -> Iterator[Escape]:
    """Where the commit's largest hunk starts, in each source file that it left standing."""
    if not commit.parents or len(blame.paths(commit.parents[0], commit.sha)) > _MAX_PATHS:
        return
    for file in sorted(_sources(workspace, commit.parents[0], commit.sha), key=lambda file: -len(file.lines)):
        if file.status == "deleted":
            continue
        hunk = max(file.hunks, key=lambda hunk: len(hunk.lines))
        first = next(line for line in hunk.lines if line.is_changed)
        yield Escape(commit.sha, file.path, first.head or file.head_line_near(first.base or 1))
