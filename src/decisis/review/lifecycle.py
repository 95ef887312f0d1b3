"""A concern's whole life: its states, what moves it between them, and the evidence that each move needs.

The state says where a concern stands on its pull request. The verdict is only what the verifier last said of it.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Literal

from decisis.analysis.result import CheckResult
from decisis.models import DISPROVED, Concern, FileStatus, Severity, State, gravest, provisional_id, reaches
from decisis.review.carry import Earlier
from decisis.review.duplicates import absorb, fold_matches, pair_subjects

Event = Literal["report", "fix", "withdraw", "dismiss", "restore", "find again"]

# Any other event leaves the state as it is. So a dismissed concern that is found again stays dismissed.
TRANSITIONS: dict[tuple[State, Event], State] = {
    ("raised", "report"): "open",  # It is not disproved, repeats nothing, and is severe enough to show.
    ("open", "fix"): "fixed",  # The verifier quotes the fix, its check ran and is silent, or its file was deleted.
    ("open", "withdraw"): "withdrawn",  # The verifier disproves it or finds its twin, or its rule or file is set aside.
    ("open", "dismiss"): "dismissed",  # A maintainer resolves its thread, or wins the argument there.
    ("reopened", "fix"): "fixed",
    ("reopened", "withdraw"): "withdrawn",
    ("reopened", "dismiss"): "dismissed",
    ("dismissed", "fix"): "fixed",  # People also resolve a thread because they fixed it. The defect may come back.
    ("dismissed", "restore"): "reopened",  # Its thread is no longer resolved.
    ("fixed", "find again"): "reopened",  # Its check reports the subject, or the verifier says a new concern is it.
    ("withdrawn", "find again"): "reopened",
}


def after(concern: Concern, event: Event, head: str = "") -> Concern:
    """`head` is the commit at which a concern is fixed or withdrawn."""
    state = TRANSITIONS.get((concern.state, event))
    if state is None:
        return concern
    return concern.but(state=state, closed_at=head if state in ("fixed", "withdrawn") else "")


def after_push(earlier: Sequence[Earlier], has_delta: bool, verifies: bool, head: str) -> list[Earlier]:
    """The fix for a concern can be in any file, so whatever changes the patch puts every open one in doubt.

    Without a verifier to settle that doubt, only a concern whose own lines were rewritten may be fixed.
    """

    def pushed(each: Earlier) -> Concern:
        concern = each.concern
        if each.is_ignored:
            return after(concern, "withdraw", head)
        if concern.source == "check" or not each.was_pushed:
            return concern
        if each.is_deleted:
            return after(concern, "fix", head)
        in_doubt = not each.stands or (verifies and concern.is_open and (has_delta or each.grounds_changed))
        return concern.but(may_be_fixed=True) if in_doubt else concern

    return [replace(each, concern=pushed(each)) for each in earlier]


def after_checks(
    earlier: Sequence[Earlier], checked: CheckResult, files: Sequence[FileStatus], borrowed: Collection[str], head: str
) -> list[Concern]:
    """The earlier concerns, then the checks' new ones.

    Another job may have other rules or files, so a concern that is `borrowed` from it is never withdrawn here.
    """
    concerns = {each.concern.id: each.concern for each in earlier}
    silent = {key for key, concern in concerns.items() if concern.source == "check"}
    statuses = {file.path: file.status for file in files}
    pairing = pair_subjects(checked.concerns, earlier)
    for key, subjects in pairing.subjects.items():
        old, report = concerns[key], pairing.reports.get(key)
        # An open comment still names a subject that was fixed, so that one needs no second comment if it comes back.
        if (old.is_open and not old.is_from_rule) or not checked.has_finished(old):
            subjects = old.subjects or subjects
        if report:
            old = after(_with_account_of(report, old).but(title=report.title), "find again")
        concerns[key] = old.but(subjects=subjects, may_be_fixed=False)
        silent.remove(key)
    for key in silent:
        event = _meaning_of_silence(concerns[key], checked, statuses)
        if key in borrowed and event != "fix":
            del concerns[key]
        else:
            concerns[key] = after(concerns[key], event, head) if event else concerns[key].but(may_be_fixed=True)
    return fold_matches([*concerns.values(), *(new.but(id=provisional_id()) for new in pairing.new)])


def to_judge_again(concerns: Sequence[Concern], shown_from: Severity, is_full_review: bool) -> list[Concern]:
    """The earlier concerns that need a new verdict."""

    def is_due(concern: Concern) -> bool:
        if concern.is_open:
            return is_full_review or concern.may_be_fixed or concern.verdict == "unverified"
        return concern.state == "dismissed" and concern.may_be_fixed

    return [c for c in concerns if c.source == "model" and reaches(c.severity, shown_from) and is_due(c)]


def after_verdicts(concerns: Sequence[Concern], judged: Sequence[Concern], head: str) -> list[Concern]:
    """`judged` holds the reviewers' new concerns, and the earlier ones that the verifier has ruled on again."""
    rulings = {concern.id: concern for concern in judged if concern.earlier and concern.verdict != "unverified"}
    known = [_after_ruling(old, rulings[old.id], head) if old.id in rulings else old for old in concerns]
    return [*known, *(concern for concern in judged if not concern.earlier)]


def after_rereading(
    concerns: Sequence[Concern], reread: Collection[str], is_full_review: bool, head: str
) -> list[Concern]:
    """With `verify: false` nobody can quote a fix. All reviewers must have read the new lines, and raised nothing."""
    raised = [concern for concern in concerns if concern.state == "raised" and concern.source == "model"]

    def settled(old: Concern) -> Concern:
        was_read = old.path in reread and (old.located or is_full_review)
        if old.source == "check" or not old.may_be_fixed or not was_read:
            return old
        in_its_file = (new for new in raised if new.path == old.path)
        may_be_repeated = any(old.overlaps(new) or not (old.located and new.located) for new in in_its_file)
        return (old if may_be_repeated else after(old, "fix", head)).but(may_be_fixed=False)

    return list(map(settled, concerns))


def after_joining(
    concerns: Sequence[Concern], same: Iterable[tuple[str, str]], before_verdicts: Sequence[Concern], head: str
) -> list[Concern]:
    """`same` holds pairs of ids that are one defect. The senior one of two goes on for both."""
    by_id = {concern.id: concern for concern in concerns}
    age = {concern.id: index for index, concern in enumerate(concerns) if concern.earlier}
    # Those that may have a comment: a check or an earlier run vouched for them, or they are no longer open.
    established = {old.id for old in before_verdicts if old.verdict == "confirmed" or not old.is_open}
    joined: dict[str, str] = {}

    def current(key: str) -> Concern:
        return current(joined[key]) if key in joined else by_id[key]

    def seniority(concern: Concern) -> tuple[bool, int, bool, bool]:
        """First the established, then the older, then the confirmed, then one whose lines are known."""
        place = age.get(concern.id, len(concerns))
        return concern.id not in established, place, concern.verdict != "confirmed", not concern.located

    for copy, original in same:
        if copy not in by_id or original not in by_id:
            continue
        kept, twin = sorted((current(original), current(copy)), key=seniority)
        if kept.id != twin.id and _may_join(kept, twin, twin.id in established):
            kept = after(_with_account_of(twin, kept), "find again") if kept.is_closed else absorb(kept, twin)
            by_id[kept.id], by_id[twin.id] = kept, after(twin, "withdraw", head).but(omitted="duplicate")
            joined[twin.id] = kept.id
    return list(by_id.values())


def after_reporting(concern: Concern, shown_from: Severity) -> Concern:
    return after(concern, "report") if _stands(concern) and reaches(concern.severity, shown_from) else concern


def merge_stored(in_summary: Concern, in_thread: Concern, head: str) -> Concern:
    """The summary and a thread disagree when a write failed, or when a person or another job has acted since."""
    if in_thread.state == "dismissed":
        return after(in_summary, "dismiss") if in_summary.is_open or in_summary.state == "dismissed" else in_thread
    if in_summary.state == "dismissed":
        # No push was checked for a fix while it was dismissed, so it needs a new verdict.
        verdict = "unverified" if in_summary.source == "model" else in_summary.verdict
        return after(in_summary, "restore").but(verdict=verdict) if in_thread.is_open else in_thread
    if in_summary.is_open == in_thread.is_open:
        return in_summary
    still_open, closed = (in_summary, in_thread) if in_summary.is_open else (in_thread, in_summary)
    # The evidence that closed it holds for one commit only: a later push may have taken the fix back.
    is_closed = closed.closed_at == head and still_open.state != "reopened"
    return closed if is_closed else still_open.but(may_be_fixed=True)


def _meaning_of_silence(concern: Concern, checked: CheckResult, statuses: Mapping[str, str]) -> Event | None:
    cited = {statuses.get(path) for path in concern.cited_paths - checked.read}
    if not checked.has_finished(concern) or "unreviewed" in cited:
        return None
    is_retired = checked.lacks_rule_of(concern) and concern.path in statuses  # Else the file has left the change.
    return "withdraw" if is_retired or "ignored" in cited else "fix"


def _after_ruling(old: Concern, ruled: Concern, head: str) -> Concern:
    if ruled.verdict in DISPROVED:
        is_fix = old.may_be_fixed and ruled.verdict == "refuted" and old.verdict != "unsure"
        closed = after(ruled, "fix" if is_fix else "withdraw", head)
        return (closed if closed.closed_at else old).but(may_be_fixed=False)
    # Doubt is no evidence against what was once confirmed.
    return (old if (old.verdict, ruled.verdict) == ("confirmed", "unsure") else ruled).but(may_be_fixed=False)


def _with_account_of(new: Concern, old: Concern) -> Concern:
    """The old concern, as it has now been found. Its id and title stay, since they tie it to its thread."""
    kept = {name: getattr(old, name) for name in ("id", "title", "state", "earlier", "said_at")}
    return new.but(**kept, severity=gravest((old.severity, new.severity)) if old.is_open else new.severity)


def _stands(concern: Concern) -> bool:
    return (concern.is_open or concern.state == "raised") and concern.verdict not in DISPROVED and not concern.omitted


def _may_join(kept: Concern, twin: Concern, is_established: bool) -> bool:
    if not _stands(twin) or twin.source == "check" or (kept.state == "raised" and not _stands(kept)):
        return False
    if kept.source == "check" and kept.is_closed:  # Only its check can say that it is back.
        return False
    # A confirmed concern must not close because some other one is dismissed, or because a check falls silent.
    return not is_established or (kept.is_open and kept.source == "model")
