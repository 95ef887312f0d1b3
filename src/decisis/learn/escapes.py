"""Traces a fix to the change that brought the bug."""

import re
from collections import defaultdict
from dataclasses import dataclass
from functools import cache

from decisis.domain.blame import Blame, Origin
from decisis.domain.change import split_lines
from decisis.domain.errors import UnreadableError
from decisis.domain.history import History
from decisis.domain.workspace import Workspace
from decisis.learn.cosmetic import Comparison, is_source, occurrences
from decisis.learn.fixes import culprits, is_fix

__all__ = ["Escape", "is_fix", "trace"]

_MAX_FILES = 30
_MAX_LINES = 600
_MAX_STEPS = 8


@dataclass(frozen=True)
class Escape:
    introduced_by: str  # Never a merge commit, and never one without a parent.
    path: str  # Where the bug stood in that commit.
    line: int


def trace(message: str, before: str, after: str, workspace: Workspace, history: History, blame: Blame) -> Escape | None:
    """The change that brought the bug which `before` has and `after` lacks, if one can be told."""
    paths = blame.paths(before, after)
    if not 0 < sum(map(is_source, paths)) <= _MAX_FILES:
        return None
    past = _Past(before, workspace, history, blame)
    removed: dict[str, set[int]] = defaultdict(set)
    near: dict[str, set[int]] = defaultdict(set)
    spacing = True
    for file in workspace.change(before, after).files:
        if not is_source(file.path) or not file.hunks:
            continue
        versions = past.compare(before, file.base_path, after, file.path)
        for edit in versions.edits:
            if not edit.is_cosmetic:
                spacing &= edit.is_indentation
                removed[file.base_path] |= {line for _, line in edit.old}
                above = [line for line in versions.old if line < edit.old_lines.start][-1:]
                below = [line for line in versions.old if line >= edit.old_lines.stop][:1]
                near[file.base_path] |= {*above, *below}
    lines = removed if any(removed.values()) else near
    if not near or sum(map(len, lines.values())) > _MAX_LINES:
        return None
    origins = [origin for path in lines for origin in past.origins(before, path, lines[path], spacing)]
    named = past.named(message)
    if named and not any(origin.commit in named for origin in origins):
        return past.place(named, set(lines))
    dated = [
        (commit.date, origin)
        for origin in origins
        if (commit := past.commit(origin.commit)) and len(commit.parents) == 1 and (not named or commit.sha in named)
    ]
    if not dated:
        return None
    origin = max(dated, key=lambda pair: pair[0])[1]
    return Escape(origin.commit, origin.path, origin.line)


class _Past:
    """The history of one commit, seen without its cosmetic changes."""

    def __init__(self, tip: str, workspace: Workspace, history: History, blame: Blame) -> None:
        self._tip, self._workspace, self._history, self._blame = tip, workspace, history, blame
        self.commit = cache(history.commit)
        self.compare = cache(self._compare)
        self._ignored = set(re.findall(r"(?m)^\s*([0-9a-f]{40,})", self._read(tip, ".git-blame-ignore-revs")))

    def named(self, message: str) -> list[str]:
        for culprit in culprits(message):
            sha = self._blame.pull(self._tip, culprit) if isinstance(culprit, int) else culprit
            commit = self.commit(sha) if sha else None
            if commit and commit.parents and self._history.merge_base(commit.sha, self._tip) == commit.sha:
                return [each.sha for each in self._history.log(commit.sha, 100, since=commit.parents[0])]
        return []

    def place(self, commits: list[str], paths: set[str]) -> Escape | None:
        places = [
            Escape(sha, file.path, min(file.added, default=file.head_line_near(min(file.removed, default=1))))
            for sha in commits
            if (commit := self.commit(sha)) and commit.parents
            for file in self._workspace.change(commit.parents[0], sha).files
            if is_source(file.path) and file.hunks
        ]
        return min(places, key=lambda place: place.path not in paths, default=None)

    def origins(self, commit: str, path: str, lines: set[int], spacing: bool, steps: int = _MAX_STEPS) -> list[Origin]:
        groups: dict[tuple[str, str], list[Origin]] = defaultdict(list)
        for origin in self._blame.origins(commit, path, sorted(lines), spacing=spacing).values():
            groups[origin.commit, origin.path].append(origin)
        found = []
        for group in groups.values():
            earlier = self._earlier(group) if steps else {}
            found += [origin for origin in group if origin.line not in earlier]
            for sha, name in sorted({(origin.commit, origin.path) for origin in earlier.values()}):
                there = {origin.line for origin in earlier.values() if origin.path == name}
                found += self.origins(sha, name, there, spacing, steps - 1)
        return found

    def _earlier(self, group: list[Origin]) -> dict[int, Origin]:
        """Where in its parent a commit found those of its lines that it only restyled, renamed or moved."""
        commit, path, parent_path = self.commit(group[0].commit), group[0].path, group[0].parent_path
        if not commit or not commit.parents:
            return {}
        parent, lines, earlier = commit.parents[0], {origin.line for origin in group}, {}
        if parent_path:
            versions = self.compare(parent, parent_path, commit.sha, path)
            announced = bool(re.search(r"(?i)\brenam", commit.subject))
            for edit in versions.edits:
                here = lines.intersection(edit.new_lines)
                if here and (
                    commit.sha in self._ignored or edit.is_cosmetic or versions.is_rename(edit, announced=announced)
                ):
                    earlier |= {line: Origin(parent, parent_path, old) for line in here if (old := edit.old_line(line))}
        for line, source in self._blame.sources(commit.sha, path, lines - set(earlier)).items():
            old = self._read(parent, source.path)
            text = split_lines(old)[source.line - 1]
            same = source.path == parent_path
            left = occurrences(text, self._read(commit.sha, path if same else source.path))
            if left - same < occurrences(text, old):
                earlier[line] = source
        return earlier

    def _compare(self, before: str, old_path: str, after: str, path: str) -> Comparison:
        return Comparison(path, self._read(before, old_path), self._read(after, path))

    def _read(self, commit: str, path: str) -> str:
        try:
            return self._workspace.read(commit, path)
        except UnreadableError:
            return ""
