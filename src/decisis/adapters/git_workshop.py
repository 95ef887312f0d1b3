"""The Workshop, on git. Patches are made from objects alone, and each test run gets a throwaway repository."""

import os
import tempfile
import threading
from collections.abc import Mapping
from pathlib import Path

from decisis.adapters.git_borrow import Objects
from decisis.adapters.git_draft import Draft
from decisis.adapters.git_hunks import PLAIN_DIFF
from decisis.adapters.git_process import Git
from decisis.adapters.suite import Suite
from decisis.fix.workshop import SuiteRun

_PLAIN = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}  # No filter of the user's runs on the files.


class GitWorkshop:
    def __init__(self, git: Git, command: Suite) -> None:
        self._git = git
        self._command = command
        self._one_at_a_time = threading.Lock()  # Two runs of a suite may want the same port.
        self._runs: dict[str, SuiteRun] = {}  # By tree.

    def content(self, commit: str, path: str) -> bytes | None:
        entry = self._entry(commit, path)
        return self._git.blob(entry[2]) if entry else None

    def commit(self, parent: str, files: Mapping[str, bytes], message: str) -> str:
        with Draft(self._git, parent) as draft:
            for path, content in files.items():
                draft.put_bytes(path, content, (self._entry(parent, path) or ["100644"])[0])
            return draft.commit(message)

    def test(self, commit: str) -> SuiteRun:
        tree = self._git.text("rev-parse", f"{commit}^{{tree}}")
        with self._one_at_a_time:
            if tree not in self._runs:
                with tempfile.TemporaryDirectory(prefix="decisis-", ignore_cleanup_errors=True) as folder:
                    self._runs[tree] = self._command.run(self._check_out(commit, Path(folder)), Path(folder))
            return self._runs[tree]

    def abandon(self) -> None:
        self._command.abandon()

    def diff(self, base: str, head: str) -> bytes:
        return self._git.run("diff-tree", "-r", "-p", "-U3", *PLAIN_DIFF, base, head)

    def _entry(self, commit: str, path: str) -> list[str]:
        """Its mode, type and id; empty if there is no such path."""
        return self._git.text("ls-tree", commit, "--", path).partition("\t")[0].split()

    def _check_out(self, commit: str, folder: Path) -> Path:
        """The new repository has none of the clone's settings, so none of its credentials."""
        work = folder / "work"
        work.mkdir()
        git = Git(work, _PLAIN)
        Objects.of(self._git).lend_to(git, bare=False)
        git.run("checkout", "--quiet", "--detach", commit)
        return work
