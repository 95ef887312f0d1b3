"""A commit's hand-written documents, reached as a checkout would reach them but never leaving it."""

from decisis.domain.errors import UnreadableError
from decisis.domain.workspace import Workspace

_MAX_LINKS = 8


class Tree:
    def __init__(self, workspace: Workspace, commit: str) -> None:
        self._workspace = workspace
        self._commit = commit
        self._notices: dict[str, None] = {}
        self.files = workspace.files(commit)
        self._spellings = {path.lower(): path for path in self.files}

    @property
    def notices(self) -> list[str]:
        return list(self._notices)

    def notice(self, path: str, problem: str) -> None:
        self._notices[f"{path} {' '.join(problem.split()).rstrip('.')}."] = None

    def find(self, path: str) -> str | None:
        """The commit's own spelling of a path, which may differ in letter case."""
        return path if path in self.files else self._spellings.get(path.lower())

    def resolve(self, path: str) -> str | None:
        """The path with its `..` and symlinks followed; None if that leaves the tree or never ends."""
        done: list[str] = []
        rest, links = path.split("/"), 0
        while rest:
            part = rest.pop(0)
            here = self.find("/".join([*done, part]))
            if part == "..":
                if not done:
                    return None
                done.pop()
            elif here and self.files[here] == "symlink":
                target, links = self._text(here), links + 1
                if not target or target.startswith("/") or links > _MAX_LINKS:
                    return None
                rest[:0] = target.split("/")
            elif part not in ("", "."):
                done.append(part)
        return self.find("/".join(done)) or "/".join(done)

    def under(self, folder: str) -> list[str]:
        """The files below a folder, which may be a symlink, as seen through that folder."""
        real = self.resolve(folder)
        if not real or real in self.files:
            return []
        return [folder + path[len(real) :] for path in self.files if path.startswith(f"{real}/")]

    def read(self, path: str) -> str:
        """The text with LF line ends; empty, with a notice, when it cannot be read."""
        real = self.resolve(path)
        if real is None or real not in self.files:
            self.notice(path, "was not read: it does not lead to a file in the repository")
            return ""
        return self._text(real)

    def _text(self, path: str) -> str:
        try:
            return self._workspace.read(self._commit, path).replace("\r\n", "\n").replace("\r", "\n")
        except UnreadableError as error:
            self.notice(path, f"was not read: {str(error).replace(path, 'it', 1)}")
            return ""
