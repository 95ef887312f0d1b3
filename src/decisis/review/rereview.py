"""How a review takes up where an earlier one left off, and what it leaves for the next."""

import zlib
from collections.abc import Sequence

from decisis.domain.change import Change
from decisis.domain.concern import DISPROVED, Concern
from decisis.domain.config import Config
from decisis.domain.pulls import Note
from decisis.domain.report import FileStatus, Reading
from decisis.review.carry import Carried
from decisis.review.news import News
from decisis.review.outcome import Coverage, PartResult


def scope_notices(earlier: Reading | None, change: Change, news: News, retried: Sequence[Concern]) -> list[str]:
    """A notice on how much the reviewers read this time."""
    if earlier is None:
        return []
    if earlier.head == change.head:
        return ["The reviewers read only what the last run left unread."] if news else []
    if news:
        return [f"The reviewers read only what the patch has changed since {earlier.head[:7]}, or was left unread."]
    called = "only the verifier was asked, about earlier concerns" if retried else "no model was called"
    return [f"The patch is the same as at {earlier.head[:7]}, so {called}."]


def not_shown(files: Sequence[FileStatus], news: News) -> dict[str, str]:
    shown = {file.path for file in news.files}
    return {file.path: file.reason or "reviewed earlier" for file in files if file.path not in shown}


def notes_for_reviewers(carried: Sequence[Carried], news: News) -> list[Note]:
    """A concern whose code was edited is left out: if the edit did not help, a reviewer should say so."""
    standing = (each.concern for each in carried if each.stands and each.concern.source == "model")
    lines = (f"{c.path}:{c.start_line}: {c.title}" for c in standing if c.is_open or c.state == "dismissed")
    return [
        Note("already reported in earlier reviews; a different defect on the same lines is new", "\n".join(lines)),
        Note("what the author took back since the last review; these `-` rows cannot be quoted", news.undone_text),
    ]


def without_late_nits(concerns: Sequence[Concern], earlier: Reading | None, news: News) -> list[Concern]:
    """A nit on code that was reviewed before comes too late."""

    def is_late(concern: Concern) -> bool:
        is_new_nit = concern.severity == "nit" and concern.source == "model" and not concern.earlier
        is_kept = concern.verdict not in DISPROVED and not concern.omitted
        return is_new_nit and is_kept and concern.located and not news.shows(concern.path, concern.start_line)

    return [c.but(omitted="late") if earlier and is_late(c) else c for c in concerns]


def reread_paths(news: News, results: Sequence[PartResult]) -> set[str]:
    """The paths that every reviewer has read to the end in this run."""
    if all(result.is_whole for result in results):
        return news.paths
    unfinished = {path for result in results if not result.is_whole for path in result.paths}
    return {file.path for file in news.files} - unfinished


def next_reading(
    change: Change, coverage: Coverage, news: News, results: Sequence[PartResult], past: Reading | None, config: Config
) -> Reading | None:
    """A file counts as read only when every role finished with it."""
    unfinished = [result for result in results if not result.is_whole]
    if unfinished and news.undone:  # What a push took back can be found again only from the earlier reading.
        return past
    unread = {path for result in unfinished for path in result.paths}
    unread |= {file.path for file in coverage.files if file.status == "unreviewed"}
    return Reading(
        base=change.base,
        head=change.head,
        settings=config.digest,
        unread=tuple(sorted(unread)),
        left_out=left_out_digest(coverage.files),
    )


def left_out_digest(files: Sequence[FileStatus]) -> str:
    paths = sorted(file.path for file in files if file.status == "ignored")
    return f"{zlib.crc32(repr(paths).encode()):08x}" if paths else ""
