"""The log of a run: kept in memory for the live page, and in a file of JSON lines for later."""

import contextlib
import json
import os
import threading
import time
import uuid
from collections import defaultdict
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from decisis.errors import UsageError
from decisis.git.change import Change, Hunk
from decisis.models import Report, Step, StepState
from decisis.render import phrases
from decisis.text.masking import Redactor

VERSION = 1
KEPT_RUNS = 50
_DIFF_ROWS = 5_000
_ROW_CHARACTERS = 400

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
        self._file: Path | None = None
        self.events: list[Event] = []
        self.record("", "start", version=VERSION, at=datetime.now(UTC).isoformat(timespec="seconds"))

    def save(self) -> None:
        """Starts writing the log to a file, beginning with the events so far. Deletes the oldest logs."""
        with self._changed, contextlib.suppress(OSError):
            if self.folder and self._file is None:
                self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
                for old in past_runs(self.folder)[KEPT_RUNS - 1 :]:
                    old.unlink(missing_ok=True)
                self._file = self.folder / f"{datetime.now(UTC):%Y%m%d-%H%M%S-%f}-{uuid.uuid4().hex[:4]}.jsonl"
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

    def after(self, seen: int, wait_s: float) -> list[Event]:
        """Returns the events after the first `seen`, and waits up to `wait_s` seconds if there are none."""
        with self._changed:
            self._changed.wait_for(lambda: len(self.events) > seen, wait_s)
            return self.events[seen:]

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
        if self._file:
            with self._file.open("a", encoding="ascii") as file:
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
    """Describes the reviewed files, those with a concern first. Past a limit, a file comes without its rows."""
    noted = {concern.path for concern in (*report.concerns, *report.questions)}
    read = {file.path for file in report.files if file.status == "reviewed"}
    facts: list[dict[str, object]] = []
    room = _DIFF_ROWS
    for file in sorted((file for file in change.files if file.path in read), key=lambda file: file.path not in noted):
        fits = len(file.lines) <= room
        room -= len(file.lines) if fits else 0
        hunks = [_rows(hunk, redact) for hunk in file.hunks] if fits else None
        facts.append({"path": file.path, "status": file.status, "hunks": hunks})
    return facts


def _rows(hunk: Hunk, redact: Redactor) -> list[tuple[int | None, int | None, str]]:
    """Masks a hunk as one text, and before cutting its rows, because part of a secret would not be recognised."""
    texts = redact("\n".join(row.text for row in hunk.lines)).split("\n")
    return [(row.base, row.head, text[:_ROW_CHARACTERS]) for row, text in zip(hunk.lines, texts, strict=False)]
