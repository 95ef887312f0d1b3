"""Reads a commit's files as a checkout would, following symbolic links, but never leaving the repository.

A real path is one in which every link has been resolved.
"""

import posixpath
from bisect import bisect_left
from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

from decisis.errors import UnreadableError
from decisis.git.change import EntryKind
from decisis.git.repository import Repository
from decisis.text.paths import ancestors

_MAX_LINKS = 40  # As on Linux.


@dataclass(frozen=True, slots=True)
class Listing:
    """What lies below a folder. The keys are paths that start with that folder, even where it is a link."""

    files: dict[str, str] = field(default_factory=dict)  # The real path of each file.
    lost: dict[str, str] = field(default_factory=dict)  # For a link or submodule that cannot be entered, the reason.


class Tree:
    """Follows links, and finds a path in any letter case.

    With `edits`, it shows the files as they would be afterwards. `edits` maps a real path to its new text, or to None
    for a deletion.
    """

    def __init__(self, repo: Repository, commit: str, edits: Mapping[str, str | None] | None = None) -> None:
        self.repo = repo
        self.commit = commit
        self.edits = edits or {}
        self.files = repo.files(commit)
        if self.edits:
            files: dict[str, EntryKind] = {**self.files, **dict.fromkeys(self.edits, "file")}
            self.files = {path: files[path] for path in sorted(files) if self.edits.get(path, "") is not None}
        self.visited: set[str] = set()  # The links followed so far, and the real paths arrived at.
        self._targets: dict[str, str] = {}
        self._notices: dict[str, None] = {}

    @property
    def notices(self) -> list[str]:
        return list(self._notices)

    def notice(self, path: str, problem: str) -> None:
        """Records a problem with a file, to be shown to the user once."""
        self._notices[f"{path} {' '.join(problem.split()).rstrip('.')}."] = None

    def find(self, path: str) -> str | None:
        """The commit's own spelling of a path, which may differ in letter case. No link is followed."""
        return path if path in self.files else self._spellings.get(path.lower())

    def exists(self, real: str) -> bool:
        return not real or real in self.files or bool(self._positions_below(real))

    def locate(self, path: str, *, to_write: bool = False) -> str:
        """The real path, which need not exist. Raises UnreadableError for a submodule or a broken link on the way.

        For a write, a link whose target is still missing is not broken.
        """
        return self._follow(path, (), may_dangle=to_write)

    def resolve(self, path: str) -> str | None:
        """Like `locate`, but returns None where that raises."""
        try:
            return self.locate(path)
        except UnreadableError:
            return None

    def entry(self, path: str) -> str | None:
        """The real path of the file or link of that name. Only the links among its folders are followed."""
        folder = self.resolve(posixpath.dirname(path))
        return None if folder is None else self.find(posixpath.join(folder, posixpath.basename(path)))

    def is_file(self, path: str) -> bool:
        """Whether a file or link has this name. A broken link counts, so that reading it can say what is wrong."""
        return self.entry(path) is not None

    def walk(self, folder: str) -> Listing:
        """Lists the files below a folder, following links. It enters no folder twice, and skips links to a parent."""
        listing, waiting, entered = Listing(), deque([(folder, folder)]), set()
        while waiting:
            seen_as, entry = waiting.popleft()
            try:
                real = self.locate(entry)
            except UnreadableError as error:
                listing.lost[seen_as] = str(error)
                continue
            if real in self.files:
                listing.files[seen_as] = real
            elif real not in entered and (seen_as == folder or real not in ancestors(entry)):
                entered.add(real)
                depth = real.count("/") + 1 if real else 0
                for path in self.below(real):
                    inner = f"{seen_as}/{path.split('/', depth)[-1]}"
                    if self.files[path] == "file":
                        listing.files[inner] = path
                    else:
                        waiting.append((inner, path))
        return listing

    def below(self, real: str) -> list[str]:
        """The entries below a real folder. No link is followed."""
        return [self._sorted_paths[position] for position in self._positions_below(real)]

    def under(self, folder: str) -> list[str]:
        """The paths that `walk` finds below a folder. Each link or submodule that it cannot enter gets a notice."""
        listing = self.walk(folder)
        for path, why in listing.lost.items():
            self.notice(path, f"was not read: {why}")
        return [path for path in listing.files if path != folder]

    def text(self, real: str) -> str:
        """The text at a real path, with its line ends unchanged. Raises UnreadableError."""
        edited = self.edits.get(real)
        return self.repo.read(self.commit, real) if edited is None else edited

    def read(self, path: str) -> str:
        """A file's text with LF line ends. If it cannot be read, this records a notice and returns an empty string."""
        try:
            return self.text(self.locate(path)).replace("\r\n", "\n").replace("\r", "\n")
        except UnreadableError as error:
            cause = str(error)
            self.notice(path, f"was not read: {cause.replace(path, 'it', 1) if cause.startswith(path) else cause}")
            return ""

    def _follow(self, path: str, links: tuple[str, ...], *, may_dangle: bool) -> str:
        """Resolves a path part by part. `links` are the links being resolved further up the call stack."""
        here = ""
        for part in path.split("/"):
            if (part == ".." and not here) or part.lower() == ".git" or path.startswith("/"):
                raise UnreadableError(f"{f'the link {links[-1]}' if links else path} leads out of the repository")
            if part == "..":
                here = posixpath.dirname(here)
            elif part not in ("", "."):
                here = f"{here}/{part}" if here else part
                here = self._enter(self.find(here) or here, links, may_dangle=may_dangle)
        self.visited.add(here)
        return here

    def _enter(self, entry: str, links: tuple[str, ...], *, may_dangle: bool) -> str:
        """The real path of one entry: its target if it is a link, and otherwise the entry itself."""
        kind = self.files.get(entry, "file")
        if kind == "file":
            return entry
        self.visited.add(entry)
        if kind == "submodule":
            raise UnreadableError(f"{entry} is a submodule, whose files are not in this repository")
        if entry not in self._targets:
            if entry in links or len(links) > _MAX_LINKS:
                raise UnreadableError(f"the link {entry} leads in a circle")
            target = posixpath.join(posixpath.dirname(entry), self.repo.read(self.commit, entry))
            self._targets[entry] = self._follow(target, (*links, entry), may_dangle=True)
        real = self._targets[entry]
        if not (may_dangle or self.exists(real)):
            raise UnreadableError(f"the link {entry} leads to {real}, which is not in the repository")
        return real

    def _positions_below(self, real: str) -> range:
        if not real:
            return range(len(self._sorted_paths))
        # "0" is the character after "/", so the paths below `a` sort between `a/` and `a0`.
        first, end = (bisect_left(self._sorted_paths, real.lower() + mark, key=str.lower) for mark in "/0")
        return range(first, end)

    @cached_property
    def _spellings(self) -> dict[str, str]:
        return {path.lower(): path for path in self.files}

    @cached_property
    def _sorted_paths(self) -> list[str]:
        return sorted(self.files, key=str.lower)
