"""Chooses the line of the diff at which a Python check shows its concern."""

import re
from collections.abc import Iterable, Sequence

from decisis.analysis.concerns import Location
from decisis.analysis.python.code.change import PythonChange
from decisis.analysis.python.code.snapshot import Site
from decisis.git.change import FileChange, split_lines
from decisis.models import Evidence, Side


def quote(code: PythonChange, side: Side, path: str, line: int) -> Evidence:
    snapshot = code.head if side == "head" else code.base
    module = snapshot.module(path)
    lines = module.lines if module else split_lines(snapshot.text(path))
    line = max(1, min(line, len(lines)))  # Python also ends lines at a lone CR; git does not.
    return Evidence(path=path, line=line, quote=lines[line - 1].rstrip("\r") if lines else "", side=side)


def at_head(code: PythonChange, path: str, line: int) -> Location:
    found = quote(code, "head", path, line)
    return Location(path, found.line, found.quote)


def at_change_within(code: PythonChange, path: str, lines: range) -> Location:
    """Picks the first of these head lines that was added, or else the first next to a removal, or else the first."""
    added = code.after[path].added if path in code.after else set()
    return at_head(code, path, min(added.intersection(lines) or code.touched(path).intersection(lines) or lines))


def at_lost_name(code: PythonChange, trails: Sequence[list[Site]]) -> Location | None:
    """The changed line that took one of these names away."""
    path = trails[0][0].path
    head_path = code.head_path(path)
    file = code.before.get(path)
    if head_path in code.after and file and (file.status == "deleted" or file.path != head_path):
        return None if code.is_ignored(head_path) else _first_change(code, code.after[head_path])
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


def at_lost_module(code: PythonChange, base_paths: Iterable[str]) -> Location | None:
    """The start of the first of these deleted or renamed files, preferring one with a diff."""
    files = [file for path in base_paths if (file := _visible_change(code, path))]
    file = min(files, key=lambda file: not file.hunks, default=None)
    return _first_change(code, file) if file else None


def _visible_change(code: PythonChange, base_path: str) -> FileChange | None:
    file = code.before.get(base_path)
    return None if file is None or code.is_ignored(file.path) or code.is_ignored(base_path) else file


def _first_change(code: PythonChange, file: FileChange) -> Location:
    if file.removed and not file.added:
        return _at_removed(code, file, min(file.removed))
    if file.status == "deleted":
        return _at_removed(code, file, 1)
    return at_head(code, file.path, min(file.added, default=1))


def _at_removed(code: PythonChange, file: FileChange, base_line: int) -> Location:
    line, _ = file.shown_at(base_line, base_line)
    return Location(file.path, line, quote(code, "base", file.base_path, base_line).quote, base_line)
