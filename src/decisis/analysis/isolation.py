"""Runs a check in a process of its own, so that it can be stopped, and so that a crash in a parser ends only the check.

The process is forked, which takes milliseconds where a new interpreter would have to import and read everything again.
"""

import math
import os
import signal
import sys
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from multiprocessing.connection import Connection, Pipe
from typing import NoReturn

from decisis.analysis.result import CheckResult
from decisis.errors import DecisisError
from decisis.git.process import Git

_CLEAN_UP_SECONDS = 0.5


@dataclass(frozen=True, slots=True)
class Failure:
    cause: str


Work = Callable[[], CheckResult]


@contextmanager
def started(work: Work, git: Git, seconds: float | None) -> Iterator[Callable[[], CheckResult | Failure]]:
    """Starts a check, and gives a function that waits for its result. Leaving the block stops the check.

    Without a time limit, or on a system that cannot fork, the check runs in this process.
    """
    if seconds is None or not hasattr(os, "fork"):
        yield partial(_attempt, work)
        return
    deadline = time.monotonic() + seconds
    receiver, sender = Pipe(duplex=False)
    with receiver:
        with sender:
            child = _fork()
            if child == 0:
                _work_and_exit(work, git, sender, seconds)
        if child is None:
            yield partial(_attempt, work)
            return
        try:
            yield partial(_receive, receiver, deadline)
        finally:
            os.kill(child, signal.SIGTERM)  # This lets it end the programs that it runs, and delete its files.
            receiver.poll(_CLEAN_UP_SECONDS)
            os.kill(child, signal.SIGKILL)  # Native code does not hear SIGTERM.
            os.waitpid(child, 0)


def _fork() -> int | None:
    """Returns None if the system has no room for another process."""
    # Python warns of locks that other threads hold. A check takes only that of `Git`, which the child replaces.
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        try:
            return os.fork()
        except OSError:
            return None


def _work_and_exit(work: Work, git: Git, sender: Connection, seconds: float) -> NoReturn:
    try:
        signal.signal(signal.SIGTERM, lambda *_: sys.exit())
        signal.signal(signal.SIGALRM, signal.SIG_DFL)
        signal.alarm(min(math.ceil(seconds), 86_400) + 5)  # In case the parent is killed, and cannot stop it.
        os.dup2(os.open(os.devnull, os.O_WRONLY), 2)  # A parser's panic may print the code that it was reading.
        git.after_fork()
        try:
            result = _attempt(work)
        finally:
            git.close()
        sender.send(result)
    finally:
        os._exit(0)


def _attempt(work: Work) -> CheckResult | Failure:
    try:
        return work()
    except (KeyboardInterrupt, SystemExit):
        raise
    except DecisisError as error:
        return Failure(str(error).rstrip("."))
    except BaseException as error:  # noqa: BLE001  A panic in native code is no Exception.
        # The error's message is left out, because it may quote a part of a secret.
        return Failure(f"it crashed with {type(error).__name__}, which is a fault in decisis")


def _receive(receiver: Connection, deadline: float) -> CheckResult | Failure:
    while not receiver.poll(min(max(deadline - time.monotonic(), 0), 60)):
        if time.monotonic() >= deadline:
            return Failure("its time was up; raise `timeout_s`")
    try:
        result: CheckResult | Failure = receiver.recv()
    except (EOFError, OSError):
        return Failure("its process crashed, or ran out of memory")
    return result
