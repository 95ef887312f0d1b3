"""Chooses the line of the diff at which a Python check shows its concern."""

import re
from collections.abc import Iterable, Sequence

from decisis.analysis.concerns import Anchor
from decisis.analysis.python.code.change import Comparison
from decisis.analysis.python.code.snapshot import Site
from decisis.git.change import FileChange, split_lines
from decisis.models import Evidence, Side


def quote(code: Comparison, side: Side, path: str, line: int) -> Evidence:
    snapshot = code.head if side == "head" else code.base
    module = snapshot.module(path)
    lines = module.lines if module else split_lines(snapshot.text(path))
    line = max(1, min(line, len(lines)))  # Python also ends lines at a lone CR; git does not.
    return Evidence(path=path, line=line, quote=lines[line - 1].rstrip("\r") if lines else "", side=side)


def at_head(code: Comparison, path: str, line: int) -> Anchor:
    found = quote(code, "head", path, line)
    return Anchor(path, found.line, found.quote)


def at_change_within(code: Comparison, path: str, lines: range) -> Anchor:
    """The first of these head lines that was added, else the first beside a removal, else the first."""
    added = code.after[path].added if path in code.after else set()
    return at_head(code, path, min(added.intersection(lines) or code.touched(path).intersection(lines) or lines))


def at_lost_name(code: Comparison, trails: Sequence[list[Site]]) -> Anchor | None:
    """The changed line that took one of these names away."""
    path = trails[0][0].path
    successor = code.successor(path)
    file = code.before.get(path)
    if successor in code.after and file and (file.status == "deleted" or file.path != successor):
        return None if code.is_ignored(successor) else _first_change(code, code.after[successor])
    sites = [site for trail in trails for site in trail]
    changed = [(site, file) for site in sites if (file := _visible_change(code, site.path))]
    for site, file in changed:
        if site.binding.line in file.removed:
            return _at_removed(code, file, site.binding.line)
    for site, file in changed:
        for line in file.lines:
            if line.is_changed and site.name in re.findall(r"\w+", line.text):
                return at_head(code, file.path, line.head) if line.head else _at_removed(code, file, line.base or 1)
    return _first_change(code, changed[0][1]) if changed else None


def at_lost_module(code: Comparison, base_paths: Iterable[str]) -> Anchor | None:
    """The start of the first of these deleted or renamed files, preferring one with a diff."""
    files = [file for path in base_paths if (file := _visible_change(code, path))]
    file = min(files, key=lambda file: not file.hunks, default=None)
    return _first_change(code, file) if file else None


def _visible_change(code: Comparison, base_path: str) -> FileChange | None:
    file = code.before.get(base_path)
    return None if file is None or code.is_ignored(file.path) or code.is_ignored(base_path) else file


def _first_change(code: Comparison, file: FileChange) -> Anchor:
    if file.removed and not file.added:
        return _at_removed(code, file, min(file.removed))
    if file.status == "deleted":
        return _at_removed(code, file, 1)
    return at_head(code, file.path, min(file.added, default=1))


def _at_removed(code: Comparison, file: FileChange, base_line: int) -> Anchor:
    line, _ = file.shown_at(base_line, base_line)
    return Anchor(file.path, line, quote(code, "base", file.base_path, base_line).quote, base_line)
