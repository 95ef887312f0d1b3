"""How a review takes up where an earlier one left off, and what it leaves for the next."""

from collections.abc import Sequence

from decisis.domain.change import Change
from decisis.domain.concern import OPEN, Concern
from decisis.domain.config import Config
from decisis.domain.pulls import Note
from decisis.domain.report import FileStatus, Reading
from decisis.review.carry import Carried
from decisis.review.news import News
from decisis.review.outcome import Coverage, PartResult


def scope_notices(earlier: Reading | None, change: Change, news: News) -> list[str]:
    """A notice on how much the reviewers read this time."""
    if earlier is None:
        return []
    if earlier.head == change.head:
        return ["The reviewers read only what the last run left unread."] if news else []
    if news:
        return [f"The reviewers read only what the patch has changed since {earlier.head[:7]}, or was left unread."]
    return [f"The patch is the same as at {earlier.head[:7]}, so no model was called."]


def not_shown(files: Sequence[FileStatus], news: News) -> dict[str, str]:
    shown = {file.path for file in news.files}
    return {file.path: file.reason or "reviewed earlier" for file in files if file.path not in shown}


def notes_for_reviewers(carried: Sequence[Carried], news: News) -> list[Note]:
    """A concern whose code was edited is left out: if the edit did not help, a reviewer should say so."""
    standing = [each.concern for each in carried if each.stands and each.concern.verdict != "fixed"]
    lines = (
        f"{concern.path}:{concern.start_line}: {concern.title}" for concern in standing if concern.source == "model"
    )
    return [
        Note("already reported in earlier reviews", "\n".join(lines)),
        Note("what the author took back since the last review; these `-` rows cannot be quoted", news.undone_text),
    ]


def to_retry(carried: Sequence[Carried], news: News) -> list[Concern]:
    """The open concerns that this push may have fixed, and those that no verifier has seen."""
    touched, retried = news.paths, []
    for each in carried:
        concern = each.concern
        is_open = concern.source == "model" and concern.verdict not in ("fixed", "dismissed")
        may_be_fixed = not each.stands or not touched.isdisjoint(concern.cited_paths)
        if is_open and (may_be_fixed or concern.verdict == "unverified"):
            retried.append(concern)
    return retried


def with_nothing_to_review(carried: Sequence[Carried], change: Change) -> list[Concern]:
    """A concern is fixed if its file has left the change. One that is only set aside has not been looked at."""
    still_open = (each.concern for each in carried if each.concern.verdict != "dismissed")
    return [c if change.file(c.path) else c.with_verdict("fixed") for c in still_open]


def without_late_nits(concerns: Sequence[Concern], earlier: Reading | None, news: News) -> list[Concern]:
    """A nit on code that was reviewed before comes too late."""

    def is_late(concern: Concern) -> bool:
        is_new_nit = concern.severity == "nit" and concern.source == "model" and not concern.earlier
        is_kept = concern.verdict in OPEN
        return is_new_nit and is_kept and not news.shows(concern.path, concern.start_line)

    return [c.with_verdict("late") if earlier and is_late(c) else c for c in concerns]


def reread_paths(news: News, results: Sequence[PartResult]) -> set[str]:
    hurried = {path for result in results if not result.is_whole for path in result.paths}
    return news.paths - hurried if any(result.is_whole for result in results) else set()


def next_reading(
    change: Change, coverage: Coverage, results: Sequence[PartResult], earlier: Reading | None, config: Config
) -> Reading | None:
    """A file counts as read only when every role finished with it."""
    if not any(result.is_whole for result in results):
        return earlier
    unread = {path for result in results if not result.is_whole for path in result.paths}
    unread |= {file.path for file in coverage.files if file.status == "unreviewed"}
    return Reading(base=change.base, head=change.head, settings=config.digest, unread=tuple(sorted(unread)))
