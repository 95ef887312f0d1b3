"""Decides which changed files are reviewed. A file is left out only on evidence that the base holds."""

from collections.abc import Callable, Mapping, Sequence

from decisis.context.diff import why_too_large
from decisis.context.origins import has_stamp, is_lock_file, is_vendored
from decisis.domain.binaries import has_binary_name, same_extension
from decisis.domain.change import Change, FileChange, changed_paths
from decisis.domain.notebooks import is_notebook
from decisis.domain.report import FileStatus
from decisis.domain.workspace import Workspace, read_or_empty

_LINGUIST = {"linguist-generated": "generated, by .gitattributes", "linguist-vendored": "vendored, by .gitattributes"}
_DENIED = ("unset", "false")
_UNREADABLE = {
    "oversize": "too large to read; add it to `ignore` if it needs no review",
    "missing": "this clone lacks its content; fetch it",
    "looks-binary": "it is now binary, which neither its name nor the base accounts for; save it as UTF-8, or mark it "
    "`binary` in .gitattributes on the base branch",
    "lfs": "its content is in Git LFS, which the base's .gitattributes does not provide for; check it by hand",
    "broken-notebook": "this notebook is not valid JSON, so its code cannot be told from its outputs",
}


def triage(change: Change, is_ignored: Callable[[str], bool], workspace: Workspace, rules: str) -> list[FileStatus]:
    """A status for every changed file, by the trusted commit `rules`. `reviewed` means that it should be."""
    attributes = workspace.attributes(rules, changed_paths(change.files), (*_LINGUIST, "diff", "filter"))

    def by_place(path: str) -> str | None:
        if said := [reason for name, reason in _LINGUIST.items() if name in attributes[path]]:
            return said[0]
        if is_lock_file(path):
            return "lock file"
        return "vendored" if is_vendored(workspace, rules, path) else None

    def machine_made(file: FileChange) -> str | None:
        paths = changed_paths([file])
        if any(attributes[path].get(name) in _DENIED for path in paths for name in _LINGUIST):
            return None
        # Both paths must agree, so that a move takes no file out of review.
        reasons = list(map(by_place, paths))
        if all(reasons):
            return reasons[0]
        return "generated, by its header" if _was_and_is_stamped(file, change, workspace, rules) else None

    def status(file: FileChange) -> FileStatus:
        if is_ignored(file.path):
            return FileStatus(path=file.path, status="ignored", reason="matches `ignore`")
        if reason := _without_text(file, attributes[file.base_path]) or machine_made(file):
            return FileStatus(path=file.path, status="ignored", reason=reason)
        if reason := _UNREADABLE.get(file.content) or why_too_large(file):
            return FileStatus(path=file.path, status="unreviewed", reason=reason)
        return FileStatus(path=file.path, status="reviewed")

    return [status(file) for file in change.files]


def to_review(change: Change, statuses: Sequence[FileStatus]) -> list[FileChange]:
    return [file for file, status in zip(change.files, statuses, strict=True) if status.status == "reviewed"]


def _without_text(file: FileChange, attributes: Mapping[str, str]) -> str | None:
    """Why there is nothing to read, if so."""
    same_kind = same_extension(file.path, file.base_path)
    if file.content == "submodule":
        return "submodule pointer"
    # The attribute `binary` is short for `-diff` and others.
    if file.content == "binary" or (file.content == "looks-binary" and same_kind and attributes.get("diff") == "unset"):
        return "binary"
    if file.content == "lfs":
        is_foreseen = same_kind and (file.status != "added" or attributes.get("filter") == "lfs")
        return "Git LFS pointer" if is_foreseen or has_binary_name(file.path) else None
    edited = file.status == "modified" and file.content == "text" and not file.mode_change
    return "only outputs or metadata changed" if edited and is_notebook(file.path) and not file.hunks else None


def _was_and_is_stamped(file: FileChange, change: Change, workspace: Workspace, rules: str) -> bool:
    """A stamp speaks for the path that had it at the base: a file that is moved and edited does not take it along."""
    if file.status == "added" or (file.status == "renamed" and file.hunks):
        return False
    sides = {(commit, file.base_path) for commit in (change.base, rules)}
    sides |= set() if file.status == "deleted" else {(change.head, file.path)}
    return all(has_stamp(path, read_or_empty(workspace, commit, path)) for commit, path in sides)
