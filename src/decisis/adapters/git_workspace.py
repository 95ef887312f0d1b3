"""The Workspace, on a git repository."""

import re
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache, partial

from decisis.adapters.git_diff import PLAIN_DIFF, is_binary, max_bytes, notebook_cells, read_change
from decisis.adapters.git_process import Git
from decisis.domain.change import Change, EntryKind
from decisis.domain.errors import UnreadableError
from decisis.domain.notebooks import is_notebook
from decisis.domain.paths import path_argument, path_text
from decisis.domain.workspace import Match

_KINDS: dict[str, EntryKind] = {"120000": "symlink", "160000": "submodule"}
_GREP_ROW = re.compile(rb"[0-9a-f]+:([^\0]+)\0(\d+)\0([^\n]*)\n")
_SEARCH_SECONDS = 30
_GLOBS = {"GIT_LITERAL_PATHSPECS": "0", "GIT_GLOB_PATHSPECS": "0", "GIT_NOGLOB_PATHSPECS": "0"}

_Listing = tuple[dict[str, EntryKind], dict[str, str]]  # By path, the kinds and the object ids.


class GitWorkspace:
    def __init__(self, git: Git) -> None:
        self.git = git
        self.folder = git.folder
        self._listings: dict[tuple[str, str], _Listing] = {}
        # The pipeline, the run's log and the posted review all ask for the same one.
        self._whole_change = lru_cache(1)(partial(read_change, git, only=None))

    def change(self, base: str, head: str, only: Callable[[str], bool] | None = None) -> Change:
        return read_change(self.git, base, head, only) if only else self._whole_change(base, head)

    def files(self, commit: str) -> Mapping[str, EntryKind]:
        return self._tree(commit)[0]

    def tree_id(self, commit: str, folder: str) -> str | None:
        return self.git.text("rev-parse", "--verify", "--quiet", f"{commit}:{folder}", ok=(0, 1)) or None

    def top_names(self, commit: str) -> list[str]:
        """Of the files and folders in the root."""
        return path_text(self.git.run("ls-tree", "-z", "--name-only", "--full-tree", commit)).split("\0")[:-1]

    def blob_ids(self, commit: str, folder: str) -> Mapping[str, str]:
        """Of one folder's files. Reading these then needs no listing of the whole tree."""
        return self._tree(commit, folder)[1]

    def preload(self, blob_ids: Sequence[str]) -> None:
        self.git.preload(blob_ids)

    def read(self, commit: str, path: str) -> str:
        listed = (listing for (at, _), listing in list(self._listings.items()) if at == commit and path in listing[0])
        kinds, ids = next(listed, None) or self._tree(commit)
        if path not in kinds:
            raise UnreadableError(f"{path} is not a file in commit {commit[:7]}.")
        if kinds[path] == "submodule":
            raise UnreadableError(f"{path} is a submodule at {ids[path]}; its files are not here.")
        content = self.git.blob(ids[path])
        if content is None:
            raise UnreadableError(f"This clone lacks the content of {path}.")
        if is_binary(content):
            raise UnreadableError(f"{path} is binary or UTF-16, and only UTF-8 text can be read.")
        if len(content) > max_bytes(path):
            raise UnreadableError(f"{path} is larger than {max_bytes(path):,} bytes.")
        if is_notebook(path) and kinds[path] == "file":
            cells = notebook_cells(content)
            if cells is None:
                raise UnreadableError(f"{path} is not valid JSON.")
            return "".join(f"{cells.get(number, '')}\n" for number in range(1, max(cells, default=0) + 1))
        return content.decode("utf-8-sig", errors="replace")

    def grep(self, commit: str, pattern: str, *, ignore_case: bool = False, ending: str = "") -> list[Match]:
        # --text, because with -I a checked-out .gitattributes could hide source files from the search.
        flags = ("-z", "-n", "-P", "--text", "--no-color", "--no-column", "--no-textconv", "--full-name")
        case = "--ignore-case" if ignore_case else "--no-ignore-case"
        search = ("grep", *flags, case, "-e", pattern, commit, "--", *([f"*{ending}"] if ending else []))
        rows = self.git.run(*search, ok=(0, 1), env=_GLOBS, timeout=_SEARCH_SECONDS)
        found: dict[str, dict[int, str]] = {}
        for name, line, text in _GREP_ROW.findall(rows):
            found.setdefault(path_text(name), {})[int(line)] = text.decode(errors="replace")
        return [match for path, lines in found.items() for match in self._shown(commit, path, lines)]

    def _shown(self, commit: str, path: str, lines: Mapping[int, str]) -> list[Match]:
        content = self.git.blob(self._tree(commit)[1][path]) or b""
        if is_binary(content):
            return []
        texts = (notebook_cells(content) or {}) if is_notebook(path) else lines
        return [Match(path, number, texts[number]) for number in lines if number in texts]

    def history(self, commit: str, path: str, start: int, end: int) -> str:
        layout = ("--date=short", "--format=commit %h, %ad%n%w(0,4,4)%B")
        log = self.git.run(
            "log",
            *PLAIN_DIFF,
            *layout,
            *("-n6", "-M", "-l2000", "--diff-algorithm=myers", "--abbrev=10"),
            *(["--no-patch"] if is_notebook(path) else []),  # Its patches would hold outputs.
            f"-L{start},{end}:{path_argument(path)}",
            commit,
            "--",
            timeout=_SEARCH_SECONDS,
        ).decode(errors="replace")
        if self.git.is_shallow:
            return f"This clone is shallow: the oldest commit shown may not be the origin of its lines.\n\n{log}"
        return log

    def messages(self, base: str, head: str) -> list[str]:
        log = self.git.text("log", "-z", "--no-merges", "--reverse", "-n30", "--format=%B", f"{base}..{head}", "--")
        return [message.strip() for message in log.split("\0") if message.strip()]

    def _tree(self, commit: str, folder: str = ".") -> _Listing:
        if (commit, folder) not in self._listings:
            kinds: dict[str, EntryKind] = {}
            ids: dict[str, str] = {}
            listing = self.git.run("ls-tree", "-r", "-z", "--full-tree", commit, "--", folder)
            for row in path_text(listing).split("\0")[:-1]:
                entry, path = row.split("\t", 1)
                mode, _, ids[path] = entry.split()
                kinds[path] = _KINDS.get(mode, "file")
            self._listings[commit, folder] = kinds, ids
        return self._listings[commit, folder]
