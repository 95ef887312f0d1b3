"""Runs a repository's tests: the one place where decisis executes code under review."""

import contextlib
import ctypes
import os
import shutil
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path

from decisis.fix.workshop import SuiteRun

_PASSED_ON = ("PATH", "LANG", "LC_ALL", "TZ", "VIRTUAL_ENV")
_OUTPUT_BYTES = 12_000
# In namespaces of their own the tests see no other process, and all that they start ends with them.
_APART = ("unshare", "--user", "--map-current-user", "--pid", "--fork", "--kill-child", "--mount-proc")
# A namespace's first process ignores signals and inherits orphans, so a shell takes that place.
_FIRST = ("/bin/sh", "-c", '"$@"; exit $?', "sh")
# Stdin is a pipe from decisis. When that closes, however decisis has ended, the process group is killed.
_TETHERED = ("/bin/sh", "-c", 'exec 3<&0 </dev/null; ( (read _ <&3; kill -KILL 0) & ); exec "$@" 3<&-', "sh")
_CANNOT_START = (126, 127)
_PR_SET_DUMPABLE = 4


class Suite:
    def __init__(self, command: str, timeout_s: float, variables: Mapping[str, str]) -> None:
        self._command = command
        self._timeout_s = timeout_s
        self._env = {name: variables[name] for name in _PASSED_ON if name in variables}
        self._abandoned = threading.Event()

    @cached_property
    def is_apart(self) -> bool:
        return bool(shutil.which("unshare")) and not subprocess.run([*_APART, "true"], capture_output=True).returncode

    def run(self, work: Path, scratch: Path) -> SuiteRun:
        if self._abandoned.is_set():
            return SuiteRun(False, "[interrupted]")
        if sys.platform == "linux" and not self.is_apart:
            ctypes.CDLL(None).prctl(_PR_SET_DUMPABLE, 0)  # Only root can then read this process's environment.
        for name in ("home", "tmp"):
            (scratch / name).mkdir()
        env = {**self._env, "HOME": str(scratch / "home"), "TMPDIR": str(scratch / "tmp"), "CI": "true"}
        with (scratch / "output").open("w+b") as output:
            command = [*_TETHERED, *((*_APART, *_FIRST) if self.is_apart else ()), "/bin/sh", "-c", self._command]
            with subprocess.Popen(
                command,
                cwd=work,
                env=env,
                stdin=subprocess.PIPE,
                stdout=output,
                stderr=output,
                start_new_session=True,
            ) as process:
                ending = self._watch(process)
            output.seek(max(output.seek(0, os.SEEK_END) - _OUTPUT_BYTES, 0))
            text = output.read().decode(errors="replace").replace(f"{work}/", "")
        return SuiteRun(
            process.returncode == 0, f"{text.rstrip()}\n[{ending}]", process.returncode not in _CANNOT_START
        )

    def abandon(self) -> None:
        self._abandoned.set()

    def _watch(self, process: subprocess.Popen[bytes]) -> str:
        deadline = time.monotonic() + self._timeout_s
        try:
            while process.poll() is None:
                if time.monotonic() > deadline:
                    return f"stopped after {self._timeout_s:g} s, the limit `test_timeout_s`"
                if self._abandoned.wait(0.02):
                    return "interrupted"
            return f"exit status {process.returncode}"
        finally:
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)
