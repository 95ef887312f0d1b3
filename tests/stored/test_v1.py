"""What the first release stored. These samples are never rewritten: every later release must open them whole."""

import json
from pathlib import Path

from decisis.github import markers
from decisis.knowledge.ledger import read_entries
from decisis.models import Report
from decisis.runlog import read_run

SAMPLES = Path(__file__).with_name("v1")


def holds_all(read, stored):
    if isinstance(stored, dict):
        return all(key in read and holds_all(read[key], value) for key, value in stored.items())
    if isinstance(stored, list):
        return len(read) == len(stored) and all(map(holds_all, read, stored))
    return read == stored


def test_comment_markers():
    summary, concern, answer = (SAMPLES / "markers.txt").read_text().splitlines()

    report, posted = markers.read_summary(summary).report, markers.read_concern(concern).concern

    assert (report.outcome, report.reading.head, report.concerns[0].id) == ("complete", report.head, posted.id)
    assert (posted.code, posted.verdict, posted.state) == ("    return total(items) / count", "confirmed", "open")
    assert markers.read_answer(answer)[1] == "pause"


def test_a_ledger_entry(repo):
    text = (SAMPLES / "pr-1.json").read_text()

    entries, damaged = read_entries(repo.open(), repo.commit({"entries/pr-1.json": text}))

    assert not damaged and holds_all(entries["pr-1"].model_dump(mode="json"), json.loads(text))


def test_a_runs_log():
    stored = read_run(SAMPLES / "run.jsonl")[-1]["report"]

    assert holds_all(Report.model_validate(stored).model_dump(mode="json"), stored)
