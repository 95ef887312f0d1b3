"""Writes out the changed files that the reviewers are shown."""

import re
from collections.abc import Callable

from decisis.domain.change import Change, DiffLine, FileChange, Hunk, split_lines
from decisis.domain.excerpts import cut
from decisis.domain.notebooks import LINE_BREAK, is_notebook
from decisis.domain.paths import path_label
from decisis.domain.workspace import Workspace

_CONTEXT_CHARACTERS = 1_000
_ENCODED_DATA = re.compile(r"(?<![\w+/=-])[\w+/=-]{2000,}", re.ASCII)


def split_ignored_moves(change: Change, is_ignored: Callable[[str], bool], workspace: Workspace) -> Change:
    """A file that moves to where it is ignored is still gone from where it was."""
    files = []
    for file in change.files:
        if file.content == "text" and is_ignored(file.path) and not is_ignored(file.base_path):
            old = enumerate(split_lines(workspace.read(change.base, file.base_path)), 1)
            hunk = Hunk("", tuple(DiffLine(text, number, None) for number, text in old))
            files.append(FileChange(file.base_path, file.base_path, "deleted", "text", (hunk,)))
            files.append(FileChange(file.path, file.path, "added", "text"))
        else:
            files.append(file)
    return Change(change.base, change.head, tuple(files))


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


def diff_text(file: FileChange) -> str:
    rows = [f"=== {heading(file)}"]
    for hunk in file.hunks:
        rows += [f"@@ {hunk.heading}".rstrip(), *map(_row, hunk.lines)]
    return "\n".join(rows)


def _row(line: DiffLine) -> str:
    sign = "+" if line.base is None else "-" if line.head is None else " "
    text = line.text.removesuffix("\r").removeprefix("\ufeff")
    # Of a changed line, only what nobody can read is left out.
    text = cut(text, _CONTEXT_CHARACTERS) if sign == " " else _ENCODED_DATA.sub(lambda run: cut(run[0], 60), text)
    return f"{sign}{line.head or line.base}\t{text}"
