"""Turns patches into commits, and tests each in a throwaway work tree. Only here does decisis run reviewed code."""

import contextlib
import ctypes
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from decisis.git.borrow import ObjectStore
from decisis.git.commits import Draft
from decisis.git.hunks import PLAIN_DIFF
from decisis.git.process import Git

_INHERITED_VARIABLES = ("PATH", "LANG", "LC_ALL", "TZ", "VIRTUAL_ENV")
_OUTPUT_BYTES = 12_000
# In namespaces of their own the tests see no other process, and all that they start ends with them.
_ISOLATE = ("unshare", "--user", "--map-current-user", "--pid", "--fork", "--kill-child", "--mount-proc")
# A namespace's first process ignores signals and inherits orphans, so a shell takes that place.
_INIT_SHELL = ("/bin/sh", "-c", '"$@"; exit $?', "sh")
# Stdin is a pipe from decisis. When that closes, however decisis has ended, the process group is killed.
_DIE_WITH_PARENT = ("/bin/sh", "-c", 'exec 3<&0 </dev/null; ( (read _ <&3; kill -KILL 0) & ); exec "$@" 3<&-', "sh")
_CANNOT_START = (126, 127)  # The shell's exit codes for a program that is not executable, or not found.
_PR_SET_DUMPABLE = 4
# Without the user's git config, none of the user's filters runs on the checked-out files.
_NO_USER_CONFIG = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}


@dataclass(frozen=True, slots=True)
class SuiteRun:
    passed: bool
    output: str  # The last part of the output, followed by a line on how the run ended.
    started: bool = True  # False if the shell could not find or execute a program.


class Suite:
    """Runs the repository's test command with a time limit, and without decisis's credentials."""

    def __init__(self, command: str, timeout_s: float, variables: Mapping[str, str], stop: threading.Event) -> None:
        self._command = command
        self._timeout_s = timeout_s
        self._env = {name: variables[name] for name in _INHERITED_VARIABLES if name in variables}
        self._stop = stop
        self._abandoned = threading.Event()

    @cached_property
    def is_isolated(self) -> bool:
        """Whether this system can run the tests in Linux namespaces of their own."""
        return bool(shutil.which("unshare")) and not subprocess.run([*_ISOLATE, "true"], capture_output=True).returncode

    def run(self, work: Path, scratch: Path) -> SuiteRun:
        """Runs the tests in `work`. Their home folder, temporary folder and output go into `scratch`."""
        if self._stop.is_set() or self._abandoned.is_set():
            return SuiteRun(False, "[interrupted]")
        if sys.platform == "linux" and not self.is_isolated:
            ctypes.CDLL(None).prctl(_PR_SET_DUMPABLE, 0)  # Only root can then read this process's environment.
        for name in ("home", "tmp"):
            (scratch / name).mkdir()
        env = {**self._env, "HOME": str(scratch / "home"), "TMPDIR": str(scratch / "tmp"), "CI": "true"}
        with (scratch / "output").open("w+b") as output:
            isolation = (*_ISOLATE, *_INIT_SHELL) if self.is_isolated else ()
            command = [*_DIE_WITH_PARENT, *isolation, "/bin/sh", "-c", self._command]
            with subprocess.Popen(
                command,
                cwd=work,
                env=env,
                stdin=subprocess.PIPE,
                stdout=output,
                stderr=output,
                start_new_session=True,
            ) as process:
                how_it_ended = self._watch(process)
            output.seek(max(output.seek(0, os.SEEK_END) - _OUTPUT_BYTES, 0))
            text = output.read().decode(errors="replace").replace(f"{work}/", "")
        return SuiteRun(
            passed=process.returncode == 0,
            output=f"{text.rstrip()}\n[{how_it_ended}]",
            started=process.returncode not in _CANNOT_START,
        )

    def abandon(self) -> None:
        self._abandoned.set()

    def _watch(self, process: subprocess.Popen[bytes]) -> str:
        """Waits for the tests, kills whatever they left running, and says how they ended."""
        deadline = time.monotonic() + self._timeout_s
        try:
            while process.poll() is None:
                if time.monotonic() > deadline:
                    return f"stopped after {self._timeout_s:g} s, the limit `test_timeout_s`"
                if self._stop.is_set() or self._abandoned.wait(0.02):
                    return "interrupted"
            return f"exit status {process.returncode}"
        finally:
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)


class Worktrees:
    def __init__(self, git: Git, suite: Suite) -> None:
        self._git = git
        self._suite = suite
        self._one_at_a_time = threading.Lock()  # Two runs of a suite may want the same port.
        self._runs: dict[str, SuiteRun] = {}  # By tree id, so that the same files are tested only once.

    def content(self, commit: str, path: str) -> bytes | None:
        """A regular file's exact bytes, or None if the commit has no such path."""
        entry = self._entry(commit, path)
        return self._git.blob(entry[2]) if entry else None

    def commit(self, parent: str, files: Mapping[str, bytes], message: str) -> str:
        """Commits these files on top of `parent`. Existing files keep their modes, and no branch moves."""
        with Draft(self._git, parent) as draft:
            for path, content in files.items():
                draft.put_bytes(path, content, (self._entry(parent, path) or ["100644"])[0])
            return draft.commit(message)

    def test(self, commit: str) -> SuiteRun:
        """Runs the test command in a new work tree, from which no file is read back."""
        tree = self._git.text("rev-parse", f"{commit}^{{tree}}")
        with self._one_at_a_time:
            if tree not in self._runs:
                with tempfile.TemporaryDirectory(prefix="decisis-", ignore_cleanup_errors=True) as folder:
                    self._runs[tree] = self._suite.run(self._check_out(commit, Path(folder)), Path(folder))
            return self._runs[tree]

    def abandon(self) -> None:
        """Ends the tests that are running, and refuses further ones."""
        self._suite.abandon()

    def diff(self, base: str, head: str) -> bytes:
        return self._git.run("diff-tree", "-r", "-p", "-U3", *PLAIN_DIFF, base, head)

    def _entry(self, commit: str, path: str) -> list[str]:
        """The path's mode, type and object id, or an empty list if the commit has no such path."""
        return self._git.text("ls-tree", commit, "--", path).partition("\t")[0].split()

    def _check_out(self, commit: str, folder: Path) -> Path:
        """Checks the commit out into a new repository, which has none of the clone's settings or credentials."""
        work = folder / "work"
        work.mkdir()
        git = Git(work, _NO_USER_CONFIG)
        self._git.fetch_files(commit)
        ObjectStore.of(self._git).lend_to(git, bare=False)
        git.run("checkout", "--quiet", "--detach", commit)
        return work
