"""Runs rules under a time limit."""

import contextlib
import json
import re
import subprocess
import sys
import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from decisis.analysis.rules.format import Rule
from decisis.errors import DecisisError

RULE_SECONDS = 5.0
TOTAL_SECONDS = 60.0
# RULE_SECONDS applies to each batch of this size, so that a large change does not time a rule out.
_BATCH_CHARACTERS = 1_000_000


class RuleError(DecisisError):
    """The rule is invalid, or too slow."""


@dataclass(frozen=True, slots=True)
class Hit:
    start: int
    end: int
    text: str
    message: str
    fixed: str | None  # The whole lines of the match, with the rule's fix applied.


class Engine:
    def __init__(self) -> None:
        self._worker: subprocess.Popen[bytes] | None = None
        self._seconds_left = TOTAL_SECONDS

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._stop()

    def find(self, rule: Rule, sources: Sequence[str]) -> list[list[Hit]]:
        """Returns the matches in each source. Raises RuleError."""
        hits: list[list[Hit]] = []
        batch, size = [], 0
        for number, source in enumerate(sources, 1):
            batch.append(source)
            size += len(source)
            if size > _BATCH_CHARACTERS or number == len(sources):
                hits += self._ask(rule, batch)
                batch, size = [], 0
        return hits

    def _ask(self, rule: Rule, sources: list[str]) -> list[list[Hit]]:
        if self._seconds_left <= 0:
            raise RuleError(f"the rules had used up their {TOTAL_SECONDS:g} s")
        if self._worker is None:
            # -P keeps the working directory, which may be the repository under review, off the import path.
            command = [sys.executable, "-P", str(Path(__file__).with_name("worker.py"))]
            pipe = subprocess.PIPE
            self._worker = subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL)
        worker, began, line = self._worker, time.monotonic(), b""
        assert worker.stdin and worker.stdout
        timer = threading.Timer(RULE_SECONDS, worker.kill)
        timer.start()
        try:
            with contextlib.suppress(BrokenPipeError):
                worker.stdin.write(json.dumps({"rule": rule.model_dump(), "sources": sources}).encode() + b"\n")
                worker.stdin.flush()
                line = worker.stdout.readline()
        finally:
            timer.cancel()
            self._seconds_left -= time.monotonic() - began
        if not line.endswith(b"\n"):
            self._stop()
            raise RuleError(f"it took longer than {RULE_SECONDS:g} s, or crashed")
        answer = json.loads(line)
        if "error" in answer:
            cause = re.sub(r"cannot get matcher|Caused by:|(?<!\S)\d+: ", "", answer["error"])
            raise RuleError(" ".join(cause.split())[:300].rstrip("."))
        return [[Hit(**hit) for hit in hits] for hits in answer["hits"]]

    def _stop(self) -> None:
        if self._worker is not None:
            self._worker.kill()
            self._worker.communicate()
            self._worker = None
