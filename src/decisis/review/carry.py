"""Finds the concerns of earlier runs in today's code."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches
from functools import cache

from decisis.domain.change import Change, FileChange, changed_paths, split_lines
from decisis.domain.concern import Concern
from decisis.domain.errors import DecisisError
from decisis.domain.redaction import Redactor
from decisis.domain.workspace import Workspace
from decisis.review.locate import find_quote

_REWRITTEN_WITHIN = 50  # How far from a removed line its rewritten form is looked for.


@dataclass(frozen=True, slots=True)
class Carried:
    concern: Concern  # With its lines at the new head. One that is fixed or withdrawn stays where it was.
    stands: bool  # The code that it quoted is still there.
    was_pushed: bool = False  # The head is no longer the one that it was last seen at.
    is_deleted: bool = False  # Its file is.
    grounds_changed: bool = False  # Its evidence is gone, or the push changed a file that reviewers are not shown.

    def holding(self, concern: Concern) -> "Carried":
        return replace(self, concern=concern)


def carry_over(
    concerns: Sequence[Concern], change: Change, unshown: Collection[str], workspace: Workspace, redact: Redactor
) -> list[Carried]:
    paths = {*changed_paths(change.files), *(path for concern in concerns for path in concern.cited_paths)}

    @cache
    def since(commit: str) -> dict[str, FileChange] | None:
        """By earlier path. None when that commit is unknown, or no longer to be had."""
        if not commit:
            return None
        try:
            return {file.base_path: file for file in workspace.change(commit, change.head, paths.__contains__).files}
        except DecisisError:
            return None

    @cache
    def lines(commit: str, path: str) -> list[str]:
        try:
            return split_lines(redact(workspace.read(commit, path)))
        except DecisisError:
            return []

    def has_lost_evidence(concern: Concern, edits: Collection[str]) -> bool:
        quoted = (item for item in concern.evidence if item.side == "head" and item.path in edits)
        return any(not find_quote(item.quote, lines(change.head, item.path)) for item in quoted)

    def carry(concern: Concern) -> Carried:
        if concern.state in ("fixed", "withdrawn") or concern.commit == change.head:
            return Carried(concern, True)
        found = since(concern.commit)
        edits = found or {}
        edit = edits.get(concern.path)
        subjects = tuple((edits[path].path if path in edits else path, name) for path, name in concern.subjects)
        concern = concern.but(commit=change.head, path=edit.path if edit else concern.path, subjects=subjects)
        if concern.base_lines:
            carried = _on_removed_lines(concern, change, lines)
        elif edit and edit.status == "deleted":
            carried = Carried(concern, False, is_deleted=True)
        elif (found is not None and edit is None) or not concern.located:
            carried = Carried(concern, edit is None)
        else:
            carried = _at_the_head(concern, edit, lines(change.head, concern.path))
        grounds_changed = has_lost_evidence(concern, edits) or any(path in edits for path in unshown)
        return replace(carried, was_pushed=True, grounds_changed=grounds_changed)

    return list(map(carry, concerns))


def _at_the_head(concern: Concern, edit: FileChange | None, lines: Sequence[str]) -> Carried:
    spans, line = find_quote(concern.code, lines), concern.start_line
    if edit:  # An old twin of the code, elsewhere in the file, is not the code.
        line, added = _followed(edit, line), edit.added
        spans = [span for span in spans if span.distance(line) == 0 or span.touches(added)]
    if span := min(spans, key=lambda span: span.distance(line), default=None):
        return Carried(concern.model_copy(update={"start_line": span.start, "end_line": span.end}), True)
    start = max(min(line, len(lines)), 1)
    end = max(min(start + concern.end_line - concern.start_line, len(lines)), start)
    code = "\n".join(text.removesuffix("\r") for text in lines[start - 1 : end])
    place = {"start_line": start, "end_line": end, "code": code, "suggestion": None, "committable": False}
    return Carried(concern.model_copy(update=place), False)


def _on_removed_lines(concern: Concern, change: Change, lines: Callable[[str, str], Sequence[str]]) -> Carried:
    file = change.file(concern.path)
    if file is None or concern.base_lines is None:
        return Carried(concern, False)
    was, removed = concern.base_lines[0], file.removed
    spans = [span for span in find_quote(concern.code, lines(change.base, file.base_path)) if span.touches(removed)]
    if not (span := min(spans, key=lambda span: span.distance(was), default=None)):
        return Carried(concern, False)
    start, end = file.shown_at(span.start, span.end)
    place = {"start_line": start, "end_line": end, "base_lines": (span.start, span.end)}
    return Carried(concern.model_copy(update=place), True)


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
