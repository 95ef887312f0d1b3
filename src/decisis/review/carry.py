"""Finds the concerns of earlier runs in today's code."""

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

_REWRITTEN_WITHIN = 50  # How far from a removed line its rewritten form is looked for.

Lines = Callable[[str, str], Sequence[str]]  # Of a file, by commit and path.


@dataclass(frozen=True, slots=True)
class Earlier:
    concern: Concern  # With its lines at the new head. One that is fixed or withdrawn stays where it was.
    stands: bool  # The code that it quoted is still there.
    was_pushed: bool = False  # The head is no longer the one that it was last seen at.
    is_deleted: bool = False  # Its file is, and the code has not moved to another.
    is_ignored: bool = False  # Its file now is. The concern then stays where it was.
    grounds_changed: bool = False  # The push touched its evidence, or a file that reviewers are not shown.


def carry_over(
    concerns: Sequence[Concern],
    change: Change,
    unshown: Collection[str],
    is_ignored: Callable[[str], bool],
    repo: Repository,
    redact: Redactor,
) -> list[Earlier]:
    paths = {*changed_paths(change.files), *(path for concern in concerns for path in concern.cited_paths)}

    @cache
    def since(commit: str) -> dict[str, FileChange] | None:
        """By earlier path. None when that commit is unknown, or no longer to be had."""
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

    def carry(concern: Concern) -> Earlier:
        is_in_place = concern.is_closed or concern.commit == change.head
        carried = Earlier(concern, True) if is_in_place else after_edits(concern, since(concern.commit))
        # A concern without lines may name a file that the reviewers never saw, so `ignore` says nothing new of it.
        return (
            Earlier(concern, False, is_ignored=True)
            if concern.located and is_ignored(carried.concern.path)
            else carried
        )

    def after_edits(concern: Concern, edits: Mapping[str, FileChange] | None) -> Earlier:
        carried = _follow(concern, edits, change, lines)
        grounds = {*unshown, *(concern.cited_paths - {concern.path})}
        own_file = lines(change.head, carried.concern.path)
        quotes = (item.quote for item in concern.evidence if item.side == "head" and item.path == concern.path)
        has_changed = not grounds.isdisjoint(edits or ()) or not all(find_quote(quote, own_file) for quote in quotes)
        return replace(carried, was_pushed=True, grounds_changed=has_changed)

    return list(map(carry, concerns))


def _follow(concern: Concern, edits: Mapping[str, FileChange] | None, change: Change, lines: Lines) -> Earlier:
    """`edits` are by earlier path, and None if the concern's commit is no longer to be had."""
    renamed = {path: edit.path for path, edit in (edits or {}).items()}
    subjects = tuple((renamed.get(path, path), name) for path, name in concern.subjects)
    edit = (edits or {}).get(concern.path)
    concern = concern.but(commit=change.head, path=renamed.get(concern.path, concern.path), subjects=subjects)
    if concern.base_lines:
        return _on_removed_lines(concern, change, lines)
    if edits and edit and edit.status == "deleted":
        return _in_another_file(concern, edits.values(), lambda path: lines(change.head, path))
    if (edits is not None and edit is None) or not concern.located:
        return Earlier(concern, edit is None)
    return _at_the_head(concern, edit, lines(change.head, concern.path))


def _in_another_file(concern: Concern, edits: Iterable[FileChange], lines: Callable[[str], Sequence[str]]) -> Earlier:
    """Its file was deleted, but the push may have pasted the code elsewhere."""
    for edit in edits if concern.source == "model" else ():
        added = edit.added
        if added and (span := next((s for s in find_quote(concern.code, lines(edit.path)) if s.touches(added)), None)):
            return Earlier(concern.but(path=edit.path, start_line=span.start, end_line=span.end), True)
    return Earlier(concern, False, is_deleted=True)


def _at_the_head(concern: Concern, edit: FileChange | None, lines: Sequence[str]) -> Earlier:
    spans, line = find_quote(concern.code, lines), concern.start_line
    if edit:  # An old twin of the code, elsewhere in the file, is not the code.
        line, added = _followed(edit, line), edit.added
        spans = [span for span in spans if span.distance(line) == 0 or span.touches(added)]
    if span := min(spans, key=lambda span: span.distance(line), default=None):
        return Earlier(concern.but(start_line=span.start, end_line=span.end), True)
    start = max(min(line, len(lines)), 1)
    end = max(min(start + concern.end_line - concern.start_line, len(lines)), start)
    code = "\n".join(text.removesuffix("\r") for text in lines[start - 1 : end])
    place = {"start_line": start, "end_line": end, "code": code, "suggestion": None, "committable": False}
    return Earlier(concern.but(**place), False)


def _on_removed_lines(concern: Concern, change: Change, lines: Lines) -> Earlier:
    file = change.file(concern.path)
    if file is None or concern.base_lines is None:
        return Earlier(concern, False)
    was, removed = concern.base_lines[0], file.removed
    spans = [span for span in find_quote(concern.code, lines(change.base, file.base_path)) if span.touches(removed)]
    if not (span := min(spans, key=lambda span: span.distance(was), default=None)):
        return Earlier(concern, False)
    start, end = file.shown_at(span.start, span.end)
    place = {"start_line": start, "end_line": end, "base_lines": (span.start, span.end)}
    return Earlier(concern.but(**place), True)


def _followed(edit: FileChange, line: int) -> int:
    """Where a line went, or what took its place."""
    if line in edit.removed:
        code = next(row.text for row in edit.lines if row.base == line)
        near = edit.head_line_near(line)
        added = {row.head: row.text for row in edit.lines if row.head and row.base is None}
        rewrites = {text: number for number, text in added.items() if 0 <= number - near < _REWRITTEN_WITHIN}
        closest = get_close_matches(code, rewrites, n=1)
        return rewrites[closest[0]] if closest else near
    kept = [(row.base, row.head) for row in edit.lines if row.base and row.head and row.base <= line]
    base, head = kept[-1] if kept else (0, 0)
    return line + head - base
