"""The log of a run: kept in memory for the live page, and in a file of JSON lines for later."""

import contextlib
import json
import os
import threading
import time
import uuid
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from itertools import groupby
from pathlib import Path
from typing import Any

from decisis.errors import UsageError
from decisis.git.change import Change, DiffLine, FileChange, Hunk
from decisis.git.excerpts import with_excerpts
from decisis.models import Concern, Report, Step, StepState
from decisis.render import phrases
from decisis.text.masking import Redactor
from decisis.text.words import cut

VERSION = 1
KEPT_RUNS = 50
ROW_CHARACTERS = 2_000
_DIFF_ROWS = 5_000
_ROWS_AROUND_CONCERN = 10

Event = dict[str, Any]


class RunLog:
    """Records a run's events. Threads may share it, and a failure to write it never fails the run."""

    def __init__(self, redact: Redactor, folder: Path | None) -> None:
        self.folder = folder  # Where it is saved, if anywhere.
        self._watcher: Callable[[Step], None] = lambda step: None
        self._redact = redact
        self._began = time.monotonic()
        self._changed = threading.Condition()
        self._inbox: defaultdict[str, list[str]] = defaultdict(list)
        self.file: Path | None = None
        self.events: list[Event] = []
        self.record("", "start", version=VERSION, at=datetime.now(UTC).isoformat(timespec="seconds"))

    def save(self) -> None:
        """Starts writing the log to a file, beginning with the events so far. Deletes the oldest logs and pages."""
        with self._changed, contextlib.suppress(OSError):
            if self.folder and self.file is None:
                self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
                for old in past_runs(self.folder)[KEPT_RUNS - 1 :]:
                    old.unlink(missing_ok=True)
                    old.with_suffix(".html").unlink(missing_ok=True)
                self.file = self.folder / f"{datetime.now(UTC):%Y%m%d-%H%M%S-%f}-{uuid.uuid4().hex[:4]}.jsonl"
                self._write(self.events)

    @contextlib.contextmanager
    def watched_by(self, watcher: Callable[[Step], None]) -> Iterator[None]:
        before, self._watcher = self._watcher, watcher
        try:
            yield
        finally:
            self._watcher = before

    def step(self, role: str, state: StepState, detail: str) -> None:
        self.record(role, "step", state=state, detail=detail)
        self._watcher(Step(role, state, detail))

    def record_diff(self, change: Change, report: Report) -> None:
        self.record("", "diff", files=_diff_facts(change, report, self._redact))

    def record_report(self, report: Report) -> None:
        self.save()
        headline, footer = phrases.headline(report), " · ".join(phrases.footer(report))
        self.record("", "report", report=report.model_dump(mode="json"), headline=headline, footer=footer)

    def record(self, role: str, kind: str, **facts: object) -> None:
        event = {"t": round(time.monotonic() - self._began, 2), "role": role, "kind": kind, **facts}
        with self._changed:
            self.events.append(self._redact.strings(event))
            with contextlib.suppress(OSError):
                self._write(self.events[-1:])
            self._changed.notify_all()

    def wait_for_more(self, seen: int, seconds: float) -> None:
        """Waits until there are more than `seen` events, or the time is up."""
        with self._changed:
            self._changed.wait_for(lambda: len(self.events) > seen, seconds)

    def leave_note(self, role: str, text: str) -> None:
        """Queues a note from the live page, which the role receives before its next turn."""
        with self._changed:
            self._inbox[role].append(text)
            self.record(role, "note", text=text)

    def take_notes(self, role: str) -> list[str]:
        with self._changed:
            if notes := self._inbox.pop(role, []):
                self.record(role, "notes read")
            return notes

    def _write(self, events: list[Event]) -> None:
        if self.file:
            with self.file.open("a", encoding="ascii") as file:
                file.writelines(f"{json.dumps(event)}\n" for event in events)


def past_runs(folder: Path) -> list[Path]:
    """Returns the saved logs, the newest first."""
    return sorted(folder.glob("*.jsonl"), reverse=True)


def read_run(file: os.PathLike[str]) -> list[Event]:
    """Reads a saved log. A last line that a killed run left unfinished is skipped."""
    try:
        *lines, last = Path(file).read_text("utf-8-sig").split("\n")
        events = [json.loads(line) for line in lines if line.strip()]
        with contextlib.suppress(ValueError):
            events.append(json.loads(last))
    except (OSError, ValueError, RecursionError) as error:
        raise UsageError(f"{file} cannot be read as the log of a run: {error}.") from error
    if not events or not all(isinstance(e, dict) and "kind" in e for e in events) or events[0]["kind"] != "start":
        raise UsageError(f"{file} is not the log of a run. `decisis view --list` shows those that there are.")
    if events[0].get("version") != VERSION:
        raise UsageError(f"{file} was written by a later decisis. Upgrade to open it.")
    return events


def _diff_facts(change: Change, report: Report, redact: Redactor) -> list[dict[str, object]]:
    """Describes the changed files, the one with the worst concern first. Ignored files come only with a concern.

    Past a limit, a file keeps only the rows around its concerns.
    """
    concerns: dict[str, list[Concern]] = {}
    for concern in (*report.concerns, *report.questions, *report.minor):
        if file := change.file(concern.path):
            concerns.setdefault(file.path, []).append(concern)
    by_path = {file.path: file for file in change.files}
    others = (file.path for file in report.files if file.status != "ignored" and file.path in by_path)
    facts: list[dict[str, object]] = []
    room = _DIFF_ROWS
    for file in (by_path[path] for path in dict.fromkeys((*concerns, *others))):
        size = sum(1 + min(len(line.text), ROW_CHARACTERS) // 200 for line in file.lines)  # A long row counts as many.
        fits = size <= room
        room -= size if fits else 0
        facts.append(_file_facts(file, concerns.get(file.path, []), redact, is_whole=fits))
    return facts


def _file_facts(
    file: FileChange, concerns: Sequence[Concern], redact: Redactor, *, is_whole: bool
) -> dict[str, object]:
    hunks: list[list[DiffLine]] = []
    for hunk in file.hunks if is_whole or concerns else ():
        lines = _masked(hunk, redact)
        hunks += [lines] if is_whole else _around_concerns(lines, concerns, file)
    return {
        "path": file.path,
        "base_path": file.base_path,
        "status": file.status,
        "notes": [*file.notes, *([f"The mode changes from {file.mode_change}."] if file.mode_change else [])],
        "added": len(file.added),
        "removed": len(file.removed),
        "rows_left_out": len(file.lines) - sum(map(len, hunks)),
        "hunks": [
            [(line.base, line.head, cut(line.excerpt or line.text, ROW_CHARACTERS)) for line in h] for h in hunks
        ],
    }


def _masked(hunk: Hunk, redact: Redactor) -> list[DiffLine]:
    """Masks a hunk as one text, and before shortening its rows, because part of a secret would not be recognised."""
    texts = redact("\n".join(line.text for line in hunk.lines)).split("\n")
    lines = tuple(DiffLine(text, line.base, line.head) for line, text in zip(hunk.lines, texts, strict=False))
    return list(with_excerpts(replace(hunk, lines=lines)).lines)


def _around_concerns(lines: Sequence[DiffLine], concerns: Sequence[Concern], file: FileChange) -> list[list[DiffLine]]:
    """Returns the stretches of a hunk that are near a concern."""
    near: set[int] = set()
    for concern in concerns:
        first, last = concern.quoted_lines
        is_removed = concern.base_lines or file.status == "deleted"
        for index, line in enumerate(lines):
            if first <= (line.number("base" if is_removed else "head") or 0) <= last:
                near.update(range(index - _ROWS_AROUND_CONCERN, index + _ROWS_AROUND_CONCERN + 1))
    stretches = groupby(enumerate(lines), lambda pair: pair[0] in near)
    return [[line for _, line in stretch] for is_near, stretch in stretches if is_near]
