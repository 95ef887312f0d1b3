"""Decides which changed files are reviewed. Nothing that the head says can set aside a file that the base has."""

import re
from collections.abc import Callable, Sequence
from fnmatch import fnmatchcase

from decisis.context.attributes import LinguistAttributes
from decisis.domain.change import Change, FileChange
from decisis.domain.errors import UnreadableError
from decisis.domain.notebooks import is_notebook
from decisis.domain.report import FileStatus
from decisis.domain.workspace import Workspace

_NAMES = {
    "lock file": "*.lock *.lockfile *.lock.json *.lock.hcl package-lock.json pnpm-lock.yaml npm-shrinkwrap.json "
    "go.sum go.work.sum pylock.toml pylock.*.toml Package.resolved",
    "minified": "*.min.js *.min.mjs *.min.css *.js.map *.mjs.map *.css.map",
    "generated": "*.gen.* *.generated.* *_generated.go zz_generated.* *.pb.go *.pb.gw.go *.pb.cc *.pb.h *_pb.js "
    "*_pb.d.ts *_pb2.py *_pb2.pyi *_pb2_grpc.py *.g.dart *.freezed.dart *.Designer.cs .pnp.cjs",
}
_GENERATED_FOLDER = re.compile(r"(?:^|/)(?:__generated__|generated)/")
_VENDORED_FOLDER = re.compile(
    r"(?:^|/)(?:_?vendor|_?vendored|third[_-]party|node_modules|bower_components|Pods|\.yarn/(?:releases|sdks))/"
)
_OPENING_COMMENTS = re.compile(r"(?:\s*(?:/\*.*?\*/|<!--.*?-->|(?:#|//|--|;|<\?)[^\n]*))*+", re.DOTALL)
_GENERATED_HEADER = re.compile(
    r"(?<![\w`])@generated\b|<auto-?generated|generated\b.*(?:\n.*)?\bdo not (?:edit|modify)\b"
    r"|\bdo not (?:edit|modify)\b.*(?:\n.*)?generated\b",
    re.IGNORECASE,
)
_HEADER_CHARACTERS = 2_000
_MINIFIED_LINE = 500  # The mean length of a line.
_NO_TEXT = {"binary": "binary", "submodule": "submodule pointer", "lfs": "Git LFS pointer"}
_UNREADABLE = {
    "utf-16": "UTF-16 cannot be read; save it as UTF-8, or add it to `ignore`",
    "oversize": "too large to read; add it to `ignore` if it needs no review",
    "missing": "this clone lacks its content; fetch it",
    "turned-binary": "it was text and is now binary; check it by hand",
    "broken-notebook": "this notebook is not valid JSON, so its code cannot be told from its outputs",
}


def triage(change: Change, is_ignored: Callable[[str], bool], workspace: Workspace, rules: str) -> list[FileStatus]:
    """A status for every changed file, by the attributes of the commit `rules`. `reviewed` means that it should be."""
    attributes = LinguistAttributes(workspace, rules)

    def machine_made(file: FileChange) -> str | None:
        """Both sides must agree, so neither a move nor a new header takes a file out of review."""
        sides = [(change.head, file.path)] if file.status != "deleted" else []
        sides += [(change.base, file.base_path)] if file.status != "added" else []
        reasons = (_origin(workspace, commit, path, attributes) for commit, path in sides)
        reason = next(reasons)
        return reason if reason and all(reasons) else None

    def status(file: FileChange) -> FileStatus:
        if is_ignored(file.path):
            return FileStatus(path=file.path, status="ignored", reason="matches `ignore`")
        if reason := _NO_TEXT.get(file.content) or machine_made(file) or _only_outputs(file):
            return FileStatus(path=file.path, status="ignored", reason=reason)
        if file.content in _UNREADABLE:
            return FileStatus(path=file.path, status="unreviewed", reason=_UNREADABLE[file.content])
        return FileStatus(path=file.path, status="reviewed")

    return [status(file) for file in change.files]


def to_review(change: Change, statuses: Sequence[FileStatus]) -> list[FileChange]:
    return [file for file, status in zip(change.files, statuses, strict=True) if status.status == "reviewed"]


def _only_outputs(file: FileChange) -> str | None:
    edited = file.status == "modified" and file.content == "text" and not file.mode_change
    return "only outputs or metadata changed" if edited and is_notebook(file.path) and not file.hunks else None


def _origin(workspace: Workspace, commit: str, path: str, attributes: LinguistAttributes) -> str | None:
    """Why a file is not the team's own writing, if it is not."""
    generated, vendored = (attributes.value(path, f"linguist-{kind}") for kind in ("generated", "vendored"))
    if generated or vendored:
        return f"{'generated' if generated else 'vendored'}, by .gitattributes"
    if vendored is None and _VENDORED_FOLDER.search(path):
        return "vendored"
    if generated is False:
        return None
    name = path.rpartition("/")[2]
    for reason, patterns in _NAMES.items():
        if any(fnmatchcase(name, pattern) for pattern in patterns.split()):
            return reason
    if _GENERATED_FOLDER.search(path):
        return "generated"
    try:
        return _by_content(name, workspace.read(commit, path))
    except UnreadableError:
        return None


def _by_content(name: str, text: str) -> str | None:
    comments = _OPENING_COMMENTS.match(text[:_HEADER_CHARACTERS])
    if comments and _GENERATED_HEADER.search(comments[0]):
        return "generated, by its header"
    if name.endswith((".js", ".mjs", ".cjs", ".css")) and len(text) > _MINIFIED_LINE * (text.count("\n") + 10):
        return "minified"
    return None
