"""Decides which changed files the reviewers are shown, and writes them out."""

from collections.abc import Callable, Sequence

from decisis.domain.change import Change, DiffLine, FileChange, Hunk, split_lines
from decisis.domain.patterns import path_matcher
from decisis.domain.report import FileStatus
from decisis.domain.workspace import Workspace

_LOCK_FILES = (
    "*.lock",
    "*.lockfile",
    "*-lock.json",
    "*-lock.yaml",
    "npm-shrinkwrap.json",
    "go.sum",
    "pylock.toml",
)
_is_lock_file = path_matcher(_LOCK_FILES)
_is_minified = path_matcher(("*.min.js", "*.min.css", "*.js.map", "*.css.map"))
is_test_or_docs = path_matcher(
    (
        "test/",
        "tests/",
        "testdata/",
        "docs/",
        "test_*",
        "*_test.*",
        "*.test.*",
        "*.spec.*",
        "*.md",
        "*.rst",
        "*.json",
    )
)
_UNREADABLE = {
    "utf-16": "UTF-16 cannot be read; save it as UTF-8, or add it to `ignore`",
    "oversize": "too large to read; add it to `ignore` if it needs no review",
    "missing": "this clone lacks its content; fetch it",
}


def part_ignored_moves(change: Change, is_ignored: Callable[[str], bool], workspace: Workspace) -> Change:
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


def triage(change: Change, is_ignored: Callable[[str], bool]) -> list[FileStatus]:
    """A status for every changed file. `reviewed` here means that it should be."""
    return [_status(file, is_ignored) for file in change.files]


def _status(file: FileChange, is_ignored: Callable[[str], bool]) -> FileStatus:
    for applies, reason in (
        (is_ignored(file.path), "matches `ignore`"),
        (file.content == "binary", "binary"),
        (file.content == "submodule", "submodule pointer"),
        (_is_lock_file(file.path), "lock file"),
        (_is_minified(file.path), "minified"),
    ):
        if applies:
            return FileStatus(path=file.path, status="ignored", reason=reason)
    if file.content in _UNREADABLE:
        return FileStatus(path=file.path, status="unreviewed", reason=_UNREADABLE[file.content])
    return FileStatus(path=file.path, status="reviewed")


def fit(files: Sequence[FileChange], room: int, size: Callable[[str], int]) -> list[FileChange]:
    """The files whose diffs fit into `room`, source before tests and docs."""
    kept = []
    for file in sorted(files, key=lambda file: is_test_or_docs(file.path)):
        if (needed := size(diff_text(file))) <= room:
            kept.append(file)
            room -= needed
    return kept


def heading(file: FileChange) -> str:
    facts = [f"renamed from {file.base_path}" if file.status == "renamed" else file.status]
    if file.content == "symlink":
        facts.append("a symbolic link")
    if file.mode_change:
        facts.append(f"mode {file.mode_change}")
    return f"{file.path} ({', '.join(facts)}, +{len(file.added)} -{len(file.removed)})"


def diff_text(file: FileChange) -> str:
    rows = [f"=== {heading(file)}"]
    for hunk in file.hunks:
        rows += [f"@@ {hunk.heading}".rstrip(), *map(_row, hunk.lines)]
    return "\n".join(rows)


def _row(line: DiffLine) -> str:
    sign = "+" if line.base is None else "-" if line.head is None else " "
    text = line.text.removesuffix("\r").removeprefix("\ufeff")
    return f"{sign}{line.head or line.base}\t{text}"
