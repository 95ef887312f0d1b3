"""The last step of a review: says how much was really read, ranks the concerns, and gives the new ones their ids."""

import hashlib
import itertools
from collections import Counter
from collections.abc import Collection, Iterable, Sequence

from decisis.analysis.result import CheckResult
from decisis.config import ROLES, Role
from decisis.context import Context
from decisis.git.tree import Tree
from decisis.knowledge.load import Knowledge
from decisis.models import (
    NOT_ASKED,
    NOT_CHECKED,
    NOT_COVERED,
    SEVERITIES,
    Concern,
    FileStatus,
    LastReviewed,
    Overview,
    Report,
    Severity,
    StopReason,
    Usage,
    is_at_least,
)
from decisis.review.chunks import ChunkResult
from decisis.review.delta import left_out_digest
from decisis.review.diff_text import TOO_LARGE_DIFF, TOO_LONG_LINES
from decisis.review.lessons import lesson_digests, with_team_rules
from decisis.review.lifecycle import after_reporting
from decisis.review.request import ReviewRequest
from decisis.review.scope import Scope
from decisis.review.suggest import with_safe_suggestion
from decisis.text.words import counted

_NO_REVIEWER = "no reviewer finished"
_WHY_UNREAD = {
    StopReason.BUDGET: "did not fit into the budget; raise `budget_usd`",
    StopReason.TIME: "not reached within the time limit; raise `timeout_s`",
    StopReason.INTERRUPTED: "the run was interrupted",
    StopReason.NO_ACCESS: _NO_REVIEWER,
}


def build_report(
    scope: Scope,
    knowledge: Knowledge,
    checks: CheckResult,
    results: Sequence[ChunkResult],
    concerns: Sequence[Concern],
    request: ReviewRequest,
    context: Context,
) -> Report:
    last, is_static = request.last_reviewed, context.mode == "static"
    statuses = _static_statuses(scope, checks, last) if is_static else scope.statuses
    report = _with_coverage(_empty_report(scope, context), statuses, results)
    if not scope.has_files and report.outcome == "complete":
        report = skipped_report(scope, context)
    else:
        report = _with_shared_problems(report, context)
    given = {name for result in results for name in result.skills}
    report = report.but(
        overview=_overview(results) if scope.delta else request.earlier_overview,
        findings=tuple(scope.findings),
        has_failed_check=bool(checks.unfinished),
        skills=tuple(name for name in knowledge.skills if name in given),
        usage=sum((result.usage for result in results), Usage()),
        reading=_next_starting_point(report, scope, knowledge, results, concerns, last),
    )
    report = report.with_notices(*knowledge.skill_problems, *checks.notices, *scope.notices)
    if last and not is_static:
        report = report.with_notices(*_rereview_notices(last, scope, model_was_asked=bool(results)))
    if results:
        role_notices = (result.notice for chunk in results for result in chunk.results.values() if result.notice)
        report = report.with_notices(*knowledge.notices, *dict.fromkeys(role_notices))
    concerns = [with_safe_suggestion(concern, request.repo, request.head) for concern in concerns]
    trusted = Tree(request.repo, request.trusted)
    concerns = [with_team_rules(concern, knowledge.skills, trusted, context.config) for concern in concerns]
    return _with_ranked_concerns(report, concerns, context.config.shown_from, (c.id for c in request.earlier_concerns))


def _overview(results: Sequence[ChunkResult]) -> Overview | None:
    """The first chunk holds the riskiest files, so its reviewer knows best what the change is about."""
    return next((result.overview for result in results if result.overview), None)


def skipped_report(scope: Scope, context: Context) -> Report:
    reason = "Every changed file is ignored." if scope.statuses else "There are no changes to review."
    if any(file.reason == NOT_ASKED for file in scope.statuses):
        reason = "The given paths have no change to review."
    report = _empty_report(scope, context).with_notices(*context.config.shared_problems)
    return report.but(outcome="skipped", reasons=(reason,), files=tuple(scope.statuses))


def _empty_report(scope: Scope, context: Context) -> Report:
    return context.report("complete", head=scope.change.head).but(
        base=scope.change.base, settings=context.config.digest
    )


# Coverage. A report without concerns reads as an all-clear, so whatever was left undone is named.


def _static_statuses(scope: Scope, checks: CheckResult, last: LastReviewed | None) -> list[FileStatus]:
    """Returns the statuses for a review without a model, where only the files that a check read are reviewed."""
    # If a model left part of this very commit unread, passing the checks must not make that part look reviewed.
    left_unread = last.unread if last and last.head == scope.change.head else ()
    invalid = {concern.path for concern in checks.concerns if concern.check == "python/syntax"}

    def status(file: FileStatus) -> FileStatus:
        if file.status == "reviewed" and file.path in left_unread:
            return FileStatus(path=file.path, status="unreviewed", reason="the last review by a model did not finish")
        if file.reason in (TOO_LONG_LINES, TOO_LARGE_DIFF):  # These limits apply only to a model.
            file = FileStatus(path=file.path, status="reviewed")
        if file.status != "reviewed" or file.path in checks.read:
            return file
        if file.path in checks.unreadable and file.path in invalid:  # The fault is the file's, not the parser's.
            return FileStatus(path=file.path, status="unreviewed", reason=checks.unreadable[file.path])
        return FileStatus(
            path=file.path, status="ignored", reason=NOT_CHECKED if file.path in checks.unreadable else NOT_COVERED
        )

    return list(map(status, scope.statuses))


def _with_coverage(report: Report, statuses: Sequence[FileStatus], results: Sequence[ChunkResult]) -> Report:
    """Sets the files' final statuses and, if anything was left undone, the outcome and its reasons."""
    unread = {path: why for chunk in results if (why := _why_unread(chunk)) for path in chunk.paths}
    files = tuple(f.but(status="unreviewed", reason=unread[f.path]) if f.path in unread else f for f in statuses)
    reasons = (*_reasons_of_roles(results), *_reasons_of_files(files), *_reasons_of_the_push(results))
    if not reasons:
        return report.but(files=files)
    stops = {result.stop for chunk in results for result in chunk.results.values() if not result.finished}
    stops |= {chunk.not_started for chunk in results if chunk.not_started}
    has_unreadable = any(file.status == "unreviewed" for file in statuses)
    over_budget = all(stop.is_over_budget for stop in stops) and not has_unreadable
    reviewers = [result for chunk in results for result in chunk.reviewer_results]
    all_failed = reviewers and not any(r.answered or r.stop is StopReason.INTERRUPTED for r in reviewers)
    outcome = "failed" if all_failed and not over_budget else "partial"
    return report.but(
        outcome=outcome, reasons=reasons, files=files, over_budget=over_budget, unfinished=frozenset(stops)
    )


def _with_shared_problems(report: Report, context: Context) -> Report:
    if not (problems := context.config.shared_problems):
        return report
    outcome = "failed" if report.outcome == "failed" else "partial"
    return report.but(outcome=outcome, reasons=(*problems, *report.reasons), over_budget=False)


def _why_unread(chunk: ChunkResult) -> str | None:
    """Says why a chunk counts as unread, or returns None if at least one reviewer answered."""
    if chunk.not_started:
        return _WHY_UNREAD[chunk.not_started]
    if any(result.answered for result in chunk.reviewer_results):
        return None
    is_over_budget = all(result.stop.is_over_budget for result in chunk.reviewer_results)
    return _WHY_UNREAD[StopReason.BUDGET] if is_over_budget else _NO_REVIEWER


def _reasons_of_roles(results: Sequence[ChunkResult]) -> list[str]:
    """Returns one message for each cause, however many roles and chunks it stopped."""
    unfinished = [(role, result) for chunk in results for role, result in chunk.results.items() if not result.finished]
    by_cause: dict[str, dict[Role, None]] = {}
    for role, result in sorted(unfinished, key=lambda pair: ROLES.index(pair[0])):
        by_cause.setdefault(result.message, {})[role] = None
    return [f"The {_role_names(roles)} did not finish. {cause}" for cause, roles in by_cause.items()]


def _role_names(roles: Collection[Role]) -> str:
    lenses = [role for role in roles if role != "verifier"]
    named = []
    if len(lenses) > 1:
        named.append(f"{', '.join(lenses[:-1])} and {lenses[-1]} reviewers")
    elif lenses:
        named.append(f"{lenses[0]} reviewer")
    if "verifier" in roles:
        named.append("verifier")
    return " and the ".join(named)


def _reasons_of_files(files: Sequence[FileStatus]) -> list[str]:
    """Counts the unread files by cause. If no reviewer finished, the roles' own reasons already say why."""
    counts = Counter(file.reason for file in files if file.status == "unreviewed" and file.reason != _NO_REVIEWER)
    return [f"{counted(count, 'file')} went unreviewed: {cause}." for cause, count in counts.items()]


def _reasons_of_the_push(results: Sequence[ChunkResult]) -> list[str]:
    """Reports a skipped chunk that has no files, only undone edits or concerns to judge again."""
    missed = (chunk.not_started for chunk in results if chunk.not_started and not chunk.paths)
    return [f"The effect of the last push went unreviewed: {_WHY_UNREAD[stop]}." for stop in missed]


def _rereview_notices(last: LastReviewed, scope: Scope, *, model_was_asked: bool) -> list[str]:
    if scope.read_again:
        again = f"The reviewers read {counted(scope.read_again, 'file')} again, for new or changed skills or decisions."
        return [f"{again} Of the rest, they read only what is new since {last.head[:7]}."]
    if last.head == scope.change.head:
        return ["The reviewers read only what the last run left unread."] if scope.delta else []
    if scope.delta:
        return [f"The reviewers read only what the patch has changed since {last.head[:7]}, or was left unread."]
    called = "only the verifier was asked, about earlier concerns" if model_was_asked else "no model was called"
    return [f"The patch is the same as at {last.head[:7]}, so {called}."]


def _next_starting_point(
    report: Report,
    scope: Scope,
    knowledge: Knowledge,
    results: Sequence[ChunkResult],
    concerns: Sequence[Concern],
    last: LastReviewed | None,
) -> LastReviewed | None:
    """Returns what the next review may take as read. A file counts only if every role finished with it."""
    unfinished = [result for result in results if not result.is_complete]
    # The old starting point is kept if no model ran, or if undone edits may not have been read: only a comparison with
    # the old patch can find those again.
    if report.mode == "static" or (unfinished and scope.delta.undone):
        # The exception is a run that closed a concern. A push that undoes the fix would look like no change from the
        # old patch, so the next review starts afresh.
        has_closed = any(concern.source == "model" and concern.closed_at == report.head for concern in concerns)
        return None if has_closed and last and last.head != report.head else last
    unread = {path for result in unfinished for path in result.paths}
    unread |= {file.path for file in report.files if file.status == "unreviewed"}
    return LastReviewed(
        base=report.base,
        head=report.head,
        settings=report.settings,
        unread=tuple(sorted(unread)),
        left_out=left_out_digest(report.files),
        lessons=lesson_digests(knowledge),
    )


# Ranking


def _with_ranked_concerns(
    report: Report, concerns: Sequence[Concern], shown_from: Severity, used_ids: Iterable[str]
) -> Report:
    """Sorts concerns into reported ones, questions and dropped ones. Those closed at an earlier commit are left out."""
    groups: dict[str, list[Concern]] = {"concerns": [], "questions": [], "dropped": []}
    for concern in sorted(map(after_reporting, concerns), key=_order):
        if concern.is_open and is_at_least(concern.severity, shown_from):
            groups["questions" if concern.verdict == "unsure" else "concerns"].append(concern)
        elif concern.closed_at == report.head or not concern.is_closed:
            groups["dropped"].append(concern)
    taken = set(used_ids)
    return report.but(
        **{name: tuple(_with_lasting_id(c, taken, report.head) for c in group) for name, group in groups.items()}
    )


def _order(concern: Concern) -> tuple[int, int, int, str, int, str]:
    return (
        SEVERITIES.index(concern.severity),
        concern.rank,
        -len(concern.lenses),
        concern.path,
        concern.start_line,
        concern.title,
    )


def _with_lasting_id(concern: Concern, taken: set[str], head: str) -> Concern:
    """Gives a new concern an id from its file and quoted code, which survives new wording and moved lines."""
    if concern.earlier:
        return concern.but(commit=concern.commit or head)  # A concern that was found again has no commit yet.
    key = hashlib.sha256(f"{concern.path}\0{' '.join(concern.code.split())}".encode(errors="replace")).hexdigest()[:12]
    names = itertools.chain([key], (f"{key}-{number}" for number in itertools.count(2)))
    free = next(name for name in names if name not in taken)
    taken.add(free)
    return concern.but(id=free, commit=head)
