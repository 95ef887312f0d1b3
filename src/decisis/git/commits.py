"""Builds a commit in a temporary index, without touching a work tree or a branch."""

import hashlib
import tempfile
from pathlib import Path
from typing import Self

from decisis.git.process import Git

BOT_EMAIL = "decisis@decisis.invalid"
_SEAL = "\n\nDecisis-Seal: "

BOT_IDENTITY = {
    f"GIT_{who}_{what}": value
    for who in ("AUTHOR", "COMMITTER")
    for what, value in (("NAME", "decisis"), ("EMAIL", BOT_EMAIL))
}


def sealed(message: str, tree: str) -> str:
    """Adds a digest of the message and the files, which stops matching when someone amends the commit.

    It marks a commit as the bot's where BOT_EMAIL cannot: GitHub is the committer of all that it signs.
    """
    digest = hashlib.sha256(f"{tree} {message}".encode()).hexdigest()
    return f"{message}{_SEAL}{digest[:16]}"


def is_sealed(message: str, tree: str) -> bool:
    return message == sealed(message.rpartition(_SEAL)[0], tree)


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
        if text is None:
            self.put_bytes(path, b"", "0")  # Mode 0 removes the path.
        else:
            is_executable = self._parent and self.run("ls-tree", self._parent, "--", path).startswith("100755")
            self.put_bytes(path, text.encode(), "100755" if is_executable else "100644")

    def put_bytes(self, path: str, content: bytes, mode: str) -> None:
        blob = self.run("hash-object", "-w", "--no-filters", "--stdin", stdin=content)
        self.run("update-index", "-z", "--index-info", stdin=f"{mode} {blob}\t{path}\0".encode())

    def commit(self, message: str) -> str:
        parents = ("-p", self._parent) if self._parent else ()
        tree = self.run("write-tree", "--missing-ok")
        return self.run("commit-tree", "--no-gpg-sign", *parents, tree, stdin=f"{message}\n".encode())
