"""Finds the concerns of earlier runs in the code at the new head, through edits, renames and moves.

This only updates their places and notes what happened to their code. lifecycle.py decides what follows from that.
"""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches
from functools import cache

from decisis.errors import DecisisError
from decisis.git.change import Change, FileChange, changed_paths, split_lines
from decisis.git.repository import Repository
from decisis.models import Concern
from decisis.review.locate import find_quote
from decisis.text.masking import Redactor

_REWRITE_DISTANCE = 50  # A removed line's rewritten form is looked for within this many lines after it.

ReadLines = Callable[[str, str], Sequence[str]]  # Returns a file's lines, given a commit and a path.


@dataclass(frozen=True, slots=True)
class EarlierConcern:
    """A concern of an earlier run, and what has happened to its code since."""

    concern: Concern  # Its lines refer to the new head, unless it is fixed, withdrawn or ignored.
    code_remains: bool  # The code that it quoted is still there.
    was_pushed: bool = False  # The head has moved since the concern was last located.
    is_deleted: bool = False  # Its file was deleted, and the code did not move to another file.
    is_ignored: bool = False  # Its file now matches `ignore`.
    context_changed: bool = False  # The push touched its evidence, or a file that the reviewers are not shown.


def carry_over(
    concerns: Sequence[Concern],
    change: Change,
    not_shown: Collection[str],
    is_ignored: Callable[[str], bool],
    repo: Repository,
    redact: Redactor,
) -> list[EarlierConcern]:
    """Locates each concern at the head. `not_shown` holds the changed paths that the reviewers do not see."""
    paths = {*changed_paths(change.files), *(path for concern in concerns for path in concern.cited_paths)}

    @cache
    def edits_since(commit: str) -> dict[str, FileChange] | None:
        """Returns the diffs from a commit to the head by their old paths, or None if the commit is unavailable."""
        if not commit:
            return None
        try:
            return {file.base_path: file for file in repo.change(commit, change.head, paths.__contains__).files}
        except DecisisError:
            return None

    @cache
    def lines(commit: str, path: str) -> list[str]:
        try:
            return split_lines(redact(repo.read(commit, path)))
        except DecisisError:
            return []

    def carry(concern: Concern) -> EarlierConcern:
        if concern.is_closed or concern.commit == change.head:
            carried = EarlierConcern(concern, code_remains=True)
        else:
            edits = edits_since(concern.commit)
            carried = _relocate(concern, edits, change, lines)
            changed = _has_context_changed(concern, edits or (), not_shown, lines(change.head, carried.concern.path))
            carried = replace(carried, was_pushed=True, context_changed=changed)
        # A concern without lines may have named an ignored file from the start, so `ignore` does not withdraw it.
        if concern.located and is_ignored(carried.concern.path):
            return EarlierConcern(concern, code_remains=False, is_ignored=True)
        return carried

    return list(map(carry, concerns))


def _has_context_changed(
    concern: Concern, edited_paths: Collection[str], not_shown: Collection[str], own_file: Sequence[str]
) -> bool:
    other_paths = {*not_shown, *(concern.cited_paths - {concern.path})}
    quotes = (item.quote for item in concern.evidence if item.side == "head" and item.path == concern.path)
    return not other_paths.isdisjoint(edited_paths) or not all(find_quote(quote, own_file) for quote in quotes)


def _relocate(
    concern: Concern, edits: Mapping[str, FileChange] | None, change: Change, lines: ReadLines
) -> EarlierConcern:
    """Moves a concern to its place at the head. `edits` is None if the concern's commit is unavailable."""
    renamed = {path: edit.path for path, edit in (edits or {}).items()}
    subjects = tuple((renamed.get(path, path), name) for path, name in concern.subjects)
    edit = (edits or {}).get(concern.path)
    concern = concern.but(commit=change.head, path=renamed.get(concern.path, concern.path), subjects=subjects)
    if concern.base_lines:
        return _on_removed_lines(concern, change, lines)
    if edits and edit and edit.status == "deleted":
        return _in_another_file(concern, edits.values(), lambda path: lines(change.head, path))
    if (edits is not None and edit is None) or not concern.located:
        return EarlierConcern(concern, code_remains=edit is None)
    return _in_edited_file(concern, edit, lines(change.head, concern.path))


def _in_another_file(
    concern: Concern, edits: Iterable[FileChange], lines: Callable[[str], Sequence[str]]
) -> EarlierConcern:
    """Looks for the code of a deleted file among the lines that the push added elsewhere."""
    for edit in edits if concern.source == "model" else ():
        added = edit.added
        if added and (span := next((s for s in find_quote(concern.code, lines(edit.path)) if s.touches(added)), None)):
            return EarlierConcern(
                concern.but(path=edit.path, start_line=span.start, end_line=span.end), code_remains=True
            )
    return EarlierConcern(concern, code_remains=False, is_deleted=True)


def _in_edited_file(concern: Concern, edit: FileChange | None, lines: Sequence[str]) -> EarlierConcern:
    """Finds the quoted code in its file. If it is gone, the concern moves to the lines that replaced it."""
    spans, line = find_quote(concern.code, lines), concern.start_line
    if edit:  # Identical code that was already elsewhere in the file must not be taken for the concern's.
        line, added = _new_line_number(edit, line), edit.added
        spans = [span for span in spans if span.distance(line) == 0 or span.touches(added)]
    if span := min(spans, key=lambda span: span.distance(line), default=None):
        return EarlierConcern(concern.but(start_line=span.start, end_line=span.end), code_remains=True)
    start = max(min(line, len(lines)), 1)
    end = max(min(start + concern.end_line - concern.start_line, len(lines)), start)
    code = "\n".join(text.removesuffix("\r") for text in lines[start - 1 : end])
    moved = concern.but(start_line=start, end_line=end, code=code, suggestion=None, committable=False)
    return EarlierConcern(moved, code_remains=False)


def _on_removed_lines(concern: Concern, change: Change, lines: ReadLines) -> EarlierConcern:
    """Locates a concern about lines that the pull request removes, if it still removes them."""
    file = change.file(concern.path)
    if file is None or concern.base_lines is None:
        return EarlierConcern(concern, code_remains=False)
    old_line, removed = concern.base_lines[0], file.removed
    spans = [span for span in find_quote(concern.code, lines(change.base, file.base_path)) if span.touches(removed)]
    if not (span := min(spans, key=lambda span: span.distance(old_line), default=None)):
        return EarlierConcern(concern, code_remains=False)
    start, end = file.shown_at(span.start, span.end)
    moved = concern.but(start_line=start, end_line=end, base_lines=(span.start, span.end))
    return EarlierConcern(moved, code_remains=True)


def _new_line_number(edit: FileChange, line: int) -> int:
    """Returns a line's number after an edit or, if it was removed, that of its likeliest replacement."""
    if line in edit.removed:
        code = next(row.text for row in edit.lines if row.base == line)
        near = edit.head_line_near(line)
        added = {row.head: row.text for row in edit.lines if row.head and row.base is None}
        rewrites = {text: number for number, text in added.items() if 0 <= number - near < _REWRITE_DISTANCE}
        closest = get_close_matches(code, rewrites, n=1)
        return rewrites[closest[0]] if closest else near
    kept = [(row.base, row.head) for row in edit.lines if row.base and row.head and row.base <= line]
    base, head = kept[-1] if kept else (0, 0)
    return line + head - base
