"""Builds a commit in a temporary index, without touching a work tree or a branch."""

import tempfile
from pathlib import Path
from typing import Self

from decisis.git.process import Git

BOT_EMAIL = "decisis@decisis.invalid"  # Marks the commits that the bot may replace.

BOT_IDENTITY = {
    f"GIT_{who}_{what}": value
    for who in ("AUTHOR", "COMMITTER")
    for what, value in (("NAME", "decisis"), ("EMAIL", BOT_EMAIL))
}


class Draft:
    """A commit in the making, which starts with the files of `parent`. Use it in a `with` block."""

    def __init__(self, git: Git, parent: str | None) -> None:
        self._git = git
        self._parent = parent

    def __enter__(self) -> Self:
        self._folder = tempfile.TemporaryDirectory(prefix="decisis-")
        self._env = {"GIT_INDEX_FILE": str(Path(self._folder.name, "index")), **BOT_IDENTITY}
        self.run("read-tree", self._parent or "--empty")
        return self

    def __exit__(self, *_: object) -> None:
        self._folder.cleanup()

    def run(self, *args: str, stdin: bytes = b"") -> str:
        return self._git.run(*args, env=self._env, stdin=stdin).decode().strip()

    def put(self, path: str, text: str | None) -> None:
        """Sets a file's text. None deletes the file."""
        self.put_bytes(path, (text or "").encode(), "0" if text is None else "100644")  # Mode 0 removes the path.

    def put_bytes(self, path: str, content: bytes, mode: str) -> None:
        blob = self.run("hash-object", "-w", "--no-filters", "--stdin", stdin=content)
        self.run("update-index", "-z", "--index-info", stdin=f"{mode} {blob}\t{path}\0".encode())

    def commit(self, message: str) -> str:
        parents = ("-p", self._parent) if self._parent else ()
        tree = self.run("write-tree", "--missing-ok")
        return self.run("commit-tree", "--no-gpg-sign", *parents, tree, stdin=f"{message}\n".encode())
