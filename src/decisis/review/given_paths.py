"""Turns the paths that a person typed into paths from the repository's root."""

import os
from collections.abc import Sequence
from pathlib import Path

from decisis.errors import UsageError
from decisis.git.change import changed_paths
from decisis.review.request import ReviewRequest
from decisis.text.paths import ancestors, path_label, path_text


def resolve_paths(typed: Sequence[str], folder: Path, request: ReviewRequest) -> tuple[frozenset[str], list[str]]:
    """Returns the files and folders that are meant, and a notice for each typed path that has no change.

    A relative path starts at `folder`, and is never a pattern. Raises UsageError for one that names nothing.
    """
    repo = request.repo
    known = _with_folders([*repo.files(request.base), *repo.files(request.head)])
    changed = _with_folders(changed_paths(repo.change(request.base, request.head).files))
    paths, notices = set(), []
    for text in dict.fromkeys(typed):
        label = path_label(path_text(os.fsencode(text)))
        if not text or "\0" in text:
            raise UsageError(f"`{label}` is not a path. Name a file or a folder.")
        meant = _from_root(folder / text, repo.folder.resolve())
        if not meant:
            raise UsageError(f"`{label}` is outside the repository. Paths start at the current folder, or at -C.")
        if meant.isdisjoint(known):
            if not os.path.lexists(folder / text):
                raise UsageError(
                    f"`{label}` names no file or folder. Paths start at the current folder, or at -C, and are not "
                    "patterns. For a branch or a commit, use --base or --head."
                )
            notices.append(f"`{label}` is on disk but not in this change: git may ignore it, or it is not added yet.")
        elif meant.isdisjoint(changed):
            notices.append(f"`{label}` has no change to review.")
        paths |= meant
    return frozenset(paths), notices


def _from_root(path: Path, root: Path) -> set[str]:
    """A symbolic link stands for itself and for its target. What lies outside the root is left out."""
    places = {Path(os.path.realpath(path)), Path(os.path.normpath(Path(os.path.realpath(path.parent), path.name)))}
    inside = (place.relative_to(root) for place in places if place.is_relative_to(root))
    return {path_text(os.fsencode("/".join(place.parts))) for place in inside}


def _with_folders(files: Sequence[str]) -> set[str]:
    return {*files, *(folder for file in files for folder in ancestors(file))}
