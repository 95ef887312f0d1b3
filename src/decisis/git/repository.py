"""Reads a repository's commits as git objects. Nothing here looks at a work tree. Safe to call from threads."""

import os
import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, lru_cache, partial
from posixpath import join

from decisis.errors import UnreadableError
from decisis.git.change import Change, EntryKind
from decisis.git.diff import max_bytes, notebook_cells, read_change
from decisis.git.hunks import PLAIN_DIFF
from decisis.git.process import Git, scratch_git
from decisis.text.decoding import Decoded, decode, has_binary_name, looks_binary
from decisis.text.notebooks import is_notebook
from decisis.text.paths import ancestors, path_argument, path_text

_KINDS: dict[str, EntryKind] = {"120000": "symlink", "160000": "submodule"}
# This uses --text because, with -I, a checked-out .gitattributes could hide source files from the search.
_GREP = ("grep", "-z", "-P", "--text", "--no-color", "--no-column", "--no-textconv", "--full-name")
_GREP_ROW = re.compile(rb"([^\0]+)\0(\d+)\0[^\n]*\n")
_SEARCH_SECONDS = 30
_GLOBS = {"GIT_LITERAL_PATHSPECS": "0", "GIT_GLOB_PATHSPECS": "0", "GIT_NOGLOB_PATHSPECS": "0"}

_Entries = tuple[dict[str, EntryKind], dict[str, str]]  # Each path's kind, and each path's object id.


@dataclass(frozen=True, slots=True)
class Match:
    path: str
    line: int
    text: str


class Repository:
    def __init__(self, git: Git) -> None:
        self.git = git
        self.folder = git.folder
        self._listed: dict[tuple[str, str], _Entries] = {}
        # The pipeline, the run's log and the posted review all ask for the same change.
        self._whole_change = lru_cache(1)(partial(read_change, git, only=None))
        self._other_encodings = cache(self._find_other_encodings)

    def change(self, base: str, head: str, only: Callable[[str], bool] | None = None) -> Change:
        """What differs between two commits. The paths that `only` rejects are left out without being read."""
        return read_change(self.git, base, head, only) if only else self._whole_change(base, head)

    def files(self, commit: str) -> Mapping[str, EntryKind]:
        return self._entries(commit)[0]

    def top_names(self, commit: str) -> list[str]:
        """The names of the files and folders in the repository's root."""
        return path_text(self.git.run("ls-tree", "-z", "--name-only", "--full-tree", commit)).split("\0")[:-1]

    def blob_ids(self, commit: str, folder: str) -> Mapping[str, str]:
        """The object id of each file below a folder. Reading these files then needs no listing of the whole tree."""
        return self._entries(commit, folder)[1]

    def preload(self, blob_ids: Sequence[str]) -> None:
        """Reads many files at once, so that later reads of them are quick."""
        self.git.preload(blob_ids)

    def read(self, commit: str, path: str) -> str:
        """A file's text without its BOM, a symlink's target, or a notebook's cells. Raises UnreadableError."""
        text = self.decoded(commit, path).text
        if not is_notebook(path) or self.files(commit)[path] != "file":
            return text
        cells = notebook_cells(text)
        if cells is None:
            raise UnreadableError(f"{path} is not valid JSON.")
        return "".join(f"{cells.get(number, '')}\n" for number in range(1, max(cells, default=0) + 1))

    def decoded(self, commit: str, path: str) -> Decoded:
        """A whole file's text, with its encoding. Raises UnreadableError."""
        kinds, ids = self._entries_with(commit, path)
        if path not in kinds:
            raise UnreadableError(f"{path} is not a file in commit {commit[:7]}.")
        if kinds[path] == "submodule":
            raise UnreadableError(f"{path} is a submodule at {ids[path]}; its files are not here.")
        content = self.git.blob(ids[path])
        if content is None:
            raise UnreadableError(f"This clone lacks the content of {path}.")
        if len(content) > max_bytes(path):
            raise UnreadableError(f"{path} is larger than {max_bytes(path):,} bytes.")
        decoded = decode(content)
        if looks_binary(decoded.text):
            raise UnreadableError(f"{path} is binary.")
        return decoded

    def attributes(self, commit: str, paths: Sequence[str], names: Sequence[str]) -> Mapping[str, Mapping[str, str]]:
        """For each path, what the commit's .gitattributes say of the named attributes: `set`, `unset` or a value."""
        kinds, ids = self._entries(commit)
        above = {join(folder, ".gitattributes") for path in paths for folder in ancestors(path)}
        files = {path: self.git.blob(ids[path]) or b"" for path in above if kinds.get(path) == "file"}
        return _check_attributes(files, paths, names) if files else {path: {} for path in paths}

    def grep(self, commit: str, pattern: str, *, ignore_case: bool = False, ending: str = "") -> list[Match]:
        """The lines of text files that match a Perl-style regular expression. `ending` is a suffix such as `.py`."""
        search = (*_GREP, "-n", "--ignore-case" if ignore_case else "--no-ignore-case", "-e", pattern)
        self.git.fetch_files(commit, *_pathspec(ending))
        rows = self.git.run(*search, commit, "--", *_pathspec(ending), ok=(0, 1), env=_GLOBS, timeout=_SEARCH_SECONDS)
        found = {path_text(name.partition(b":")[2]): lines for name, lines in _lines_by_file(rows).items()}
        # Git searches bytes, so files that are not UTF-8 are searched again as UTF-8 copies.
        if others := self._other_encodings(commit, ending):
            with scratch_git(list(others.values())) as git:
                copies = _lines_by_file(git.run(*search, "--no-index", ok=(0, 1), timeout=_SEARCH_SECONDS))
            found |= {path: copies.get(b"%d" % number, []) for number, path in enumerate(others)}
        return [match for path in sorted(found) if found[path] for match in self._matches(commit, path, found[path])]

    def history(self, commit: str, path: str, start: int, end: int) -> str:
        """The latest commits that touched a range of lines, with their patches."""
        # Patches are left out for a notebook, where they would hold outputs, and for UTF-16, which git garbles.
        has_patches = not is_notebook(path) and not self.decoded(commit, path).is_wide
        layout = ("--date=short", "--format=commit %h, %ad%n%w(0,4,4)%B")
        log = self.git.run(
            "log",
            *PLAIN_DIFF,
            *layout,
            *("-n6", "-M", "-l2000", "--diff-algorithm=myers", "--abbrev=10"),
            *([] if has_patches else ["--no-patch"]),
            f"-L{start},{end}:{path_argument(path)}",
            commit,
            "--",
            timeout=_SEARCH_SECONDS,
        ).decode(errors="replace")
        if self.git.is_shallow:
            return f"This clone is shallow: the oldest commit shown may not be the origin of its lines.\n\n{log}"
        return log

    def ancestor(self, prefix: str, head: str) -> str | None:
        """The full id of the commit that starts with these hex digits, if it is `head` or comes before it."""
        commits = self.git.run("rev-list", head, "--", timeout=_SEARCH_SECONDS).decode().split()
        found = [commit for commit in commits if commit.startswith(prefix.lower())]
        return found[0] if len(found) == 1 else None

    def messages(self, base: str, head: str) -> list[str]:
        """The messages of the latest commits from `base` to `head`, oldest first and without merges."""
        log = self.git.text("log", "-z", "--no-merges", "--reverse", "-n30", "--format=%B", f"{base}..{head}", "--")
        return [message.strip() for message in log.split("\0") if message.strip()]

    def _find_other_encodings(self, commit: str, ending: str) -> dict[str, bytes]:
        """Finds the text files that are not UTF-8, and returns their content converted to UTF-8."""
        not_ascii = (*_GREP, "-l", "-e", r"[\x80-\xff]", commit, "--", *_pathspec(ending))
        names = self.git.run(*not_ascii, ok=(0, 1), env=_GLOBS | {"LC_ALL": "C"}, timeout=_SEARCH_SECONDS)
        others = {}
        for path in (path_text(name.partition(b":")[2]) for name in names.split(b"\0")[:-1]):
            with suppress(UnreadableError):
                if not has_binary_name(path) and (decoded := self.decoded(commit, path)).codec != "utf_8":
                    others[path] = decoded.text.encode()
        return others

    def _matches(self, commit: str, path: str, numbers: Sequence[int]) -> list[Match]:
        """Adds the text to the line numbers that git found. Hits in binary files and notebook outputs are dropped."""
        text = decode(self.git.blob(self._entries(commit)[1][path]) or b"").text
        if looks_binary(text):
            return []
        if is_notebook(path):
            cells = notebook_cells(text) or {}
            return [Match(path, number, cells[number]) for number in numbers if number in cells]
        lines = text.split("\n", numbers[-1])
        return [Match(path, number, lines[number - 1]) for number in numbers if number <= len(lines)]

    def _entries_with(self, commit: str, path: str) -> _Entries:
        """Reuses any earlier listing that holds the path, because listing a whole large tree is slow."""
        for (listed_commit, _), (kinds, ids) in list(self._listed.items()):
            if listed_commit == commit and path in kinds:
                return kinds, ids
        return self._entries(commit)

    def _entries(self, commit: str, folder: str = ".") -> _Entries:
        if (commit, folder) not in self._listed:
            kinds: dict[str, EntryKind] = {}
            ids: dict[str, str] = {}
            listing = self.git.run("ls-tree", "-r", "-z", "--full-tree", commit, "--", folder)
            for row in path_text(listing).split("\0")[:-1]:
                entry, path = row.split("\t", 1)
                mode, _, ids[path] = entry.split()
                kinds[path] = _KINDS.get(mode, "file")
            self._listed[commit, folder] = kinds, ids
        return self._listed[commit, folder]


def read_or_empty(repo: Repository, commit: str, path: str) -> str:
    """A file's text, or an empty string if the file is absent, binary or too large."""
    try:
        return repo.read(commit, path)
    except UnreadableError:
        return ""


def _pathspec(ending: str) -> list[str]:
    return [f"*{ending}"] if ending else []


def _lines_by_file(rows: bytes) -> dict[bytes, list[int]]:
    found: dict[bytes, list[int]] = {}
    for name, line in _GREP_ROW.findall(rows):
        found.setdefault(name, []).append(int(line))
    return found


def _check_attributes(
    files: Mapping[str, bytes], paths: Sequence[str], names: Sequence[str]
) -> dict[str, dict[str, str]]:
    """Evaluates these .gitattributes files in an empty repository, where .git/info/attributes cannot interfere."""
    with scratch_git(list(files.values())) as git:
        git.run("init", "--quiet", "--template=")
        numbers = "".join(f"{number}\n" for number in range(len(files))).encode()
        ids = git.run("hash-object", "-w", "--no-filters", "--stdin-paths", stdin=numbers).split()
        entries = (b"100644 %s\t%s\0" % (oid, _path_bytes(path)) for oid, path in zip(ids, files, strict=True))
        git.run("update-index", "-z", "--index-info", stdin=b"".join(entries))
        asked = b"".join(_path_bytes(path) + b"\0" for path in paths)
        answer = git.run("check-attr", "--cached", "-z", "--stdin", *names, stdin=asked)
    values = iter(answer.decode(errors="replace").split("\0")[2::3])
    return {path: {name: value for name in names if (value := next(values)) != "unspecified"} for path in paths}


def _path_bytes(path: str) -> bytes:
    return os.fsencode(path_argument(path))
