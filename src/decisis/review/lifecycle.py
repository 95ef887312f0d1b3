"""The states of a concern, the events that change them, and the evidence that each event needs.

A concern's state says where it stands on the pull request. Its verdict is only what the verifier last said of it. The
`after_*` functions are listed in the order in which a review applies them.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Literal

from decisis.analysis.result import CheckResult
from decisis.config import Config
from decisis.models import DISPROVED, Concern, FileStatus, State, is_at_least, most_severe, provisional_id
from decisis.review.carry import EarlierConcern
from decisis.review.duplicates import ReportMatches, limit_rule_matches, match_reports, merge_duplicate

Event = Literal["report", "fix", "withdraw", "dismiss", "restore", "find again"]

# Any other event leaves the state as it is. So a dismissed concern that is found again stays dismissed.
TRANSITIONS: dict[tuple[State, Event], State] = {
    ("raised", "report"): "open",  # It is not disproved, and repeats nothing.
    ("open", "fix"): "fixed",  # The verifier quotes the fix, its check ran and is silent, or its file was deleted.
    ("open", "withdraw"): "withdrawn",  # It is disproved or a duplicate, or its rule is gone or its file ignored.
    ("open", "dismiss"): "dismissed",  # A maintainer says so, resolves its thread, or disputes it with success.
    ("reopened", "fix"): "fixed",
    ("reopened", "withdraw"): "withdrawn",
    ("reopened", "dismiss"): "dismissed",
    ("dismissed", "fix"): "fixed",  # People also resolve threads that they have fixed.
    ("dismissed", "restore"): "reopened",  # A maintainer says so, or its thread is no longer resolved.
    ("fixed", "find again"): "reopened",  # Its check reports it again, or the verifier matches a new concern to it.
    ("withdrawn", "find again"): "reopened",
}


def after(concern: Concern, event: Event, head: str = "") -> Concern:
    """Applies an event to a concern. `head` is recorded as the commit at which it was fixed or withdrawn."""
    state = TRANSITIONS.get((concern.state, event))
    if state is None:
        return concern
    return concern.but(state=state, closed_at=head if state in ("fixed", "withdrawn") else "")


def reopened(concern: Concern) -> Concern:
    """Opens a concern because a maintainer has said or shown that it stands. A question stays a question."""
    concern = after(after(concern, "restore"), "find again")
    verdict = "unsure" if concern.verdict == "unsure" else "confirmed"
    return concern.but(verdict=verdict, omitted=None, may_be_fixed=False)


def after_push(earlier: Sequence[EarlierConcern], has_delta: bool, config: Config, head: str) -> list[EarlierConcern]:
    """Closes the concerns whose file is deleted or ignored, and flags those that the push may have fixed.

    A fix can be in any file, so any change to the patch flags every open concern for the verifier. A minor one,
    or any with `verify: false`, is flagged only if its own lines were rewritten.
    """

    def pushed(each: EarlierConcern) -> Concern:
        concern = each.concern
        if each.is_ignored:
            return after(concern, "withdraw", head)
        if concern.source == "check" or not each.was_pushed:
            return concern
        if each.is_deleted:
            return after(concern, "fix", head)
        is_watched = config.verify and concern.is_open and is_at_least(concern.severity, config.shown_from)
        may_be_fixed = not each.code_remains or (is_watched and (has_delta or each.context_changed))
        return concern.but(may_be_fixed=True) if may_be_fixed else concern

    return [replace(each, concern=pushed(each)) for each in earlier]


def after_checks(
    earlier: Sequence[EarlierConcern],
    checks: CheckResult,
    files: Sequence[FileStatus],
    other_jobs_ids: Collection[str],
    head: str,
    *,
    has_delta: bool,
) -> list[Concern]:
    """Updates the earlier concerns of static checks from today's results, and appends the checks' new concerns."""
    statuses = {file.path: file.status for file in files}
    matches = match_reports(checks.concerns, earlier)
    concerns = []
    for old in (each.concern for each in earlier):
        if old.source != "check":
            concerns.append(old)
        elif old.id in matches.subjects:
            concerns.append(_still_reported(old, matches, checks, has_delta))
        else:
            event = _event_for_unreported(old, checks, statuses)
            # Another job may have other rules or files, so only a fix says anything about that job's concern.
            if event == "fix" or old.id not in other_jobs_ids:
                concerns.append(after(old, event, head) if event else old.but(may_be_fixed=True))
    return limit_rule_matches([*concerns, *(new.but(id=provisional_id()) for new in matches.new)])


def to_judge(concerns: Sequence[Concern], is_full_review: bool) -> list[Concern]:
    """Returns those of the earlier concerns and the checks' reports that need a verdict."""

    def is_due(concern: Concern) -> bool:
        if concern.source == "check":  # Only its check says whether it is fixed.
            return concern.verdict == "unverified" and _is_valid(concern) and not concern.may_be_fixed
        if concern.is_open:
            return is_full_review or concern.may_be_fixed or concern.verdict == "unverified"
        return concern.state == "dismissed" and concern.may_be_fixed

    return list(filter(is_due, concerns))


def after_verdicts(concerns: Sequence[Concern], judged: Sequence[Concern], head: str) -> list[Concern]:
    """Applies the verifier's verdicts on the known concerns, and appends the reviewers' new ones."""
    by_id = {concern.id: concern for concern in judged if concern.verdict != "unverified"}
    known = {old.id: _after_verdict(old, by_id[old.id], head) if old.id in by_id else old for old in concerns}
    return [*known.values(), *(concern for concern in judged if concern.id not in known)]


def after_rereading(
    concerns: Sequence[Concern], reread: Collection[str], is_full_review: bool, head: str
) -> list[Concern]:
    """Closes concerns under `verify: false`, where no verifier can quote a fix.

    A concern counts as fixed if its lines were rewritten, every reviewer has `reread` its file, and none of them raised
    a concern in the same place.
    """
    raised = [concern for concern in concerns if concern.state == "raised" and concern.source == "model"]

    def settled(old: Concern) -> Concern:
        was_read = old.path in reread and (old.located or is_full_review)
        if old.source == "check" or not old.may_be_fixed or not was_read:
            return old
        in_its_file = (new for new in raised if new.path == old.path)
        may_be_repeated = any(old.overlaps(new) or not (old.located and new.located) for new in in_its_file)
        return (old if may_be_repeated else after(old, "fix", head)).but(may_be_fixed=False)

    return list(map(settled, concerns))


def after_deduplication(
    concerns: Sequence[Concern], duplicates: Iterable[tuple[str, str]], before_verdicts: Sequence[Concern], head: str
) -> list[Concern]:
    """Merges each pair of ids in `duplicates` into one concern, and marks the other as a duplicate."""
    by_id = {concern.id: concern for concern in concerns}
    position = {concern.id: index for index, concern in enumerate(concerns) if concern.earlier}
    # These were confirmed, or no longer open, before the verifier ran. So they may have a comment already.
    established = {old.id for old in before_verdicts if old.verdict == "confirmed" or not old.is_open}
    merged_into: dict[str, str] = {}

    def survivor(key: str) -> Concern:
        return survivor(merged_into[key]) if key in merged_into else by_id[key]

    def priority(concern: Concern) -> tuple[int, ...]:
        """Sorts the one to keep first: established, then older, then a check's, then confirmed, then located."""
        age, is_confirmed = position.get(concern.id, len(concerns)), concern.verdict == "confirmed"
        return concern.id not in established, age, concern.source != "check", not is_confirmed, not concern.located

    for copy, original in duplicates:
        if copy not in by_id or original not in by_id:
            continue
        kept, duplicate = sorted((survivor(original), survivor(copy)), key=priority)
        if kept.id == duplicate.id or not _may_merge(kept, duplicate, duplicate.id in established):
            continue
        if kept.is_closed:
            by_id[kept.id] = after(_updated(kept, duplicate), "find again")
        else:
            by_id[kept.id] = merge_duplicate(kept, duplicate)
        by_id[duplicate.id] = after(duplicate, "withdraw", head).but(omitted="duplicate")
        merged_into[duplicate.id] = kept.id
    return list(by_id.values())


def after_reporting(concern: Concern) -> Concern:
    return after(concern, "report") if _is_valid(concern) else concern


def merge_stored(in_summary: Concern, in_thread: Concern, head: str) -> Concern:
    """Reconciles the two stored copies of a concern.

    They differ if one of the writes failed, or if a person or another job has acted on the thread since.
    """
    if in_thread.state == "dismissed":
        return after(in_summary, "dismiss") if in_summary.is_open or in_summary.state == "dismissed" else in_thread
    if in_summary.state == "dismissed":
        # No push was checked for a fix while it was dismissed, so it needs a new verdict.
        verdict = "unverified" if in_summary.source == "model" else in_summary.verdict
        return after(in_summary, "restore").but(verdict=verdict) if in_thread.is_open else in_thread
    if in_summary.is_open == in_thread.is_open:
        return in_summary
    still_open, closed = (in_summary, in_thread) if in_summary.is_open else (in_thread, in_summary)
    # The evidence that closed it holds for one commit only, since a later push may undo the fix.
    is_closed = closed.closed_at == head and still_open.state != "reopened"
    return closed if is_closed else still_open.but(may_be_fixed=True)


def _still_reported(old: Concern, matches: ReportMatches, checks: CheckResult, has_delta: bool) -> Concern:
    subjects = matches.subjects[old.id]
    # An open comment goes on naming a subject that was fixed. Keeping it avoids a second comment if it comes back.
    if (old.is_open and not old.is_from_rule) or not checks.has_finished(old):
        subjects = old.subjects or subjects
    if report := matches.reports.get(old.id):
        # The verifier's word outlasts the check's. But if it went easier on the report, a new push may undo its reason.
        was_milder = old.verdict != "confirmed" or not is_at_least(old.severity, report.severity)
        holds = old.rank and not (was_milder and has_delta and old.state != "dismissed")
        if not (holds and old.is_closed and old.verdict in DISPROVED):
            weighed = old.model_dump(include={"severity", "verdict", "verdict_note", "rank"}) if holds else {}
            old = after(_updated(old, report).but(title=report.title, **weighed), "find again")
    return old.but(subjects=subjects, may_be_fixed=False)


def _event_for_unreported(concern: Concern, checks: CheckResult, statuses: Mapping[str, str]) -> Event | None:
    """Decides what it means that a check no longer reports a concern. Returns None if the check could not tell."""
    unread_statuses = {statuses.get(path) for path in concern.cited_paths - checks.read}
    if not checks.has_finished(concern) or "unreviewed" in unread_statuses:
        return None
    # If the file has left the change, the concern is fixed whether or not its rule still exists.
    is_rule_gone = checks.lacks_rule_of(concern) and concern.path in statuses
    return "withdraw" if is_rule_gone or "ignored" in unread_statuses else "fix"


def _after_verdict(old: Concern, judged: Concern, head: str) -> Concern:
    if judged.verdict in DISPROVED and old.source == "check":
        # It is stored as withdrawn even if it was never open, because its check will report it at every push.
        return after(after(judged, "report"), "withdraw", head)
    if judged.verdict in DISPROVED:
        # If the code has not changed, or the defect was never certain, the concern was wrong rather than fixed.
        is_fix = old.may_be_fixed and judged.verdict == "refuted" and old.verdict != "unsure"
        closed = after(judged, "fix" if is_fix else "withdraw", head)
        return (closed if closed.closed_at else old).but(may_be_fixed=False)
    if old.verdict != "confirmed":
        return judged.but(may_be_fixed=False)
    # A second look without a disproof neither undoes the confirmation nor lowers the severity, which the check needs.
    kept = old if judged.verdict == "unsure" else judged.but(severity=most_severe((old.severity, judged.severity)))
    return kept.but(rank=old.rank or judged.rank, may_be_fixed=False)


def _updated(old: Concern, new: Concern) -> Concern:
    """Gives an old concern the text and place of a new one. Its id and title stay, since they tie it to its thread."""
    severity = most_severe((old.severity, new.severity)) if old.is_open else new.severity
    return new.but(
        id=old.id, title=old.title, state=old.state, earlier=old.earlier, said_at=old.said_at, severity=severity
    )


def _is_valid(concern: Concern) -> bool:
    return (concern.is_open or concern.state == "raised") and concern.verdict not in DISPROVED and not concern.omitted


def _may_merge(kept: Concern, duplicate: Concern, is_established: bool) -> bool:
    """Tells whether `duplicate` may be merged into `kept`. `is_established` refers to the duplicate."""
    if not _is_valid(duplicate) or duplicate.source == "check" or (kept.state == "raised" and not _is_valid(kept)):
        return False
    if kept.source == "check" and kept.is_closed:  # Only its own check can reopen it.
        return False
    # An established concern must not end up closed because `kept` is dismissed, or its check stops reporting it.
    return not is_established or (kept.is_open and kept.source == "model")
