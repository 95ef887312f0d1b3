"""Follows lines back to the commits that gave them their meaning."""

import re
from collections import defaultdict
from collections.abc import Collection
from functools import cache

from decisis.domain.blame import Blame, Origin
from decisis.domain.change import split_lines
from decisis.domain.history import Commit, History
from decisis.domain.workspace import Workspace, read_or_empty
from decisis.learn.cosmetic import Comparison

_MAX_STEPS = 8


class Lineage:
    def __init__(self, tip: str, workspace: Workspace, history: History, blame: Blame) -> None:
        self._workspace, self._blame = workspace, blame
        self.commit = cache(history.commit)
        self._ignored = set(
            re.findall(r"(?m)^\s*([0-9a-f]{40,})", read_or_empty(self._workspace, tip, ".git-blame-ignore-revs"))
        )

    def compare(self, before: str, old_path: str, after: str, path: str) -> Comparison:
        return Comparison(
            path, read_or_empty(self._workspace, before, old_path), read_or_empty(self._workspace, after, path)
        )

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
                ["".join(row.split()) for row in split_lines(read_or_empty(self._workspace, *version))]
                for version in ((commit.parents[0], source.path), (commit.sha, path if within else source.path))
            )
            if source.line <= len(old) and new.count(text := old[source.line - 1]) - within < old.count(text):
                moved[line] = source
        return moved
