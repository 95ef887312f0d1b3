"""Formats a changed file as the numbered diff that a model reads, and tells when it is too large for that."""

import re
from collections.abc import Iterable

from decisis.git.change import TOO_LARGE_TO_SHOW, DiffLine, FileChange
from decisis.text.notebooks import LINE_BREAK, is_notebook
from decisis.text.paths import path_label
from decisis.text.words import cut

_CONTEXT_CHARACTERS = 1_000
_REMOVED_CHARACTERS = 20_000
_LONG_LINE_CHARACTERS = 500
_LONG_LINES_BYTES = 100_000  # A line cannot be split between chunks, so this is less than one chunk holds.
_FILE_BYTES = 750_000  # This is about as much as the default budget pays for.
_REMEDY = "if it needs no review, add it to `ignore` or mark it `linguist-generated` on the base branch"
TOO_LONG_LINES = f"its lines are too long to read, as in minified code or data; break them up or, {_REMEDY}"
TOO_LARGE_DIFF = f"its diff is too large to read; split the change or, {_REMEDY}"
_ENCODED_DATA = re.compile(r"(?<![\w+/=-])[\w+/=-]{2000,}", re.ASCII)


def diff_text(file: FileChange) -> str:
    rows = [f"=== {heading(file)}", *([" ".join(file.notes)] if file.notes else [])]
    body = [row for hunk in file.hunks for row in (f"@@ {hunk.heading}".rstrip(), *map(row_text, hunk.lines))]
    if file.status == "deleted" and (_bytes(body) > _FILE_BYTES or _bytes(_long(body)) > _LONG_LINES_BYTES):
        body = [TOO_LARGE_TO_SHOW]
    elif any(line.excerpt not in (None, line.text) for line in file.lines):
        rows.append("In a long line that was edited, the characters that are cut are the same before and after.")
    return "\n".join([*rows, *body])


def heading(file: FileChange) -> str:
    facts = [f"renamed from {file.base_path}" if file.status == "renamed" else file.status]
    if file.content == "symlink":
        facts.append("a symbolic link")
    elif file.content == "submodule":
        facts.append("a pointer to a commit of a submodule")
    elif is_notebook(file.path):
        facts.append(f"a notebook, shown as the source of its cells, where {LINE_BREAK} is a line break")
    if file.mode_change:
        facts.append(f"mode {file.mode_change}")
    return path_label(f"{file.path} ({', '.join(facts)}, +{len(file.added)} -{len(file.removed)})")


def why_too_large(file: FileChange) -> str | None:
    """Returns the cause and the remedy if a file is too large to send under any budget."""
    rows = [] if file.status == "deleted" else list(map(row_text, file.lines))
    if _bytes(row for row in _long(rows) if row.startswith("+")) > _LONG_LINES_BYTES:
        return TOO_LONG_LINES
    return TOO_LARGE_DIFF if _bytes(rows) > _FILE_BYTES else None


def row_text(line: DiffLine) -> str:
    sign = "+" if line.base is None else "-" if line.head is None else " "
    text = (line.excerpt or line.text).removesuffix("\r")
    if sign == " ":
        text = cut(text, _CONTEXT_CHARACTERS)
    else:  # An added line is shown in full, except for long runs of encoded data.
        text = _ENCODED_DATA.sub(lambda run: cut(run[0], 60), text)
        text = cut(text, _REMOVED_CHARACTERS) if sign == "-" else text
    return f"{sign}{line.head or line.base}\t{text}"


def _long(rows: Iterable[str]) -> list[str]:
    return [row for row in rows if len(row) > _LONG_LINE_CHARACTERS]


def _bytes(rows: Iterable[str]) -> int:
    return sum(len(row.encode(errors="replace")) for row in rows)
