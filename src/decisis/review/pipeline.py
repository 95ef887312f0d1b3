"""The review pipeline, which local runs, pull requests, replays and evals all use. Start reading at `review`."""

from collections.abc import Callable, Coroutine, Sequence
from dataclasses import replace
from typing import Any

from decisis.analysis.result import CheckResult
from decisis.analysis.run import run_checks
from decisis.context import Context
from decisis.git.repository import read_or_empty
from decisis.git.tree import Tree
from decisis.knowledge.load import Knowledge
from decisis.knowledge.skills import misplaced_skills
from decisis.knowledge.unused import unused_files
from decisis.models import DISPROVED, SECRETS, Concern, Report
from decisis.review import lifecycle
from decisis.review.chunks import ChunkResult
from decisis.review.delta import Delta
from decisis.review.duplicates import find_copies
from decisis.review.gather import gather_knowledge
from decisis.review.lessons import with_lesson_severities, with_new_lessons
from decisis.review.report import build_report, skipped_report
from decisis.review.request import ReviewRequest
from decisis.review.schedule import review_chunks
from decisis.review.scope import Scope, checks_within_paths, find_scope
from decisis.text.words import counted

Pipeline = Callable[[ReviewRequest, Context], Coroutine[Any, Any, Report]]


async def review(request: ReviewRequest, context: Context) -> Report:
    """Runs the static checks, the reviewers and the verifier on a change. Posts and prints nothing."""
    context.log.step("checks", "working", "reading the change")
    scope = find_scope(request, context)
    if not scope.has_files and not scope.earlier:
        return context.redact.model(skipped_report(scope, context))
    knowledge = gather_knowledge(scope, request, context)
    if context.mode == "model":
        scope = with_new_lessons(scope, knowledge, request, context.config)
    if scope.read_again:  # Other instruction files may apply to those.
        knowledge = gather_knowledge(scope, request, context)
    checks = _run_checks(scope, knowledge, request, context)
    if context.mode == "model" and context.config.verify:
        checks = _awaiting_the_verifier(checks, knowledge)
    concerns = lifecycle.after_checks(
        scope.earlier, checks, scope.statuses, request.other_jobs_ids, request.head, has_delta=bool(scope.delta)
    )
    # A model's failure comes back as an unfinished result, so what the other roles found still counts.
    results = await review_chunks(scope, knowledge, checks, concerns, request, context)
    concerns = _merge_results(concerns, results, scope, knowledge, request, context)
    return context.redact.model(build_report(scope, knowledge, checks, results, concerns, request, context))


def run_review(request: ReviewRequest, context: Context, pipeline: Pipeline = review) -> Report:
    """Runs `review` for a person: shows progress, logs the diff, and adds notices about the set-up."""
    repo, skills_dir = request.repo, context.config.skills_dir
    context.require_key()
    context.keep_paths(repo, request.base, request.head)
    report = context.run(pipeline(request, context), repo.folder)
    if context.log.folder:
        context.log.record_diff(repo.change(report.base, report.head), report)
    trusted = Tree(repo, request.trusted)
    notices = [*misplaced_skills(trusted, skills_dir), *unused_files(trusted, skills_dir)]
    if report.mode == "static":
        turn_it_on = "For the three reviewers, drop --no-model or `model: none`, and set ANTHROPIC_API_KEY."
        advice = context.env.key_advice if context.config.wants_model else turn_it_on
        notices.append(f"This review is static: no model read the change. {advice}")
    return report.with_notices(*map(context.redact, notices))


def _run_checks(scope: Scope, knowledge: Knowledge, request: ReviewRequest, context: Context) -> CheckResult:
    def is_skipped(path: str) -> bool:
        return path in scope.left_out or context.config.is_ignored(path)

    seconds = context.config.timeout_s / (4 if context.mode == "model" else 1)  # The models need most of the time.
    checks = run_checks(scope.change, request.repo, is_skipped, knowledge.skills.values(), seconds)
    # A tool may later show a key's row without its header, so the redactor learns the whole file now.
    for path in {path for c in checks.concerns if c.check.startswith(SECRETS) for path in c.cited_paths}:
        context.redact(read_or_empty(request.repo, request.head, path))
    checks = checks_within_paths(checks, scope, request)
    context.log.step("checks", "done", counted(len(checks.concerns), "concern"))
    return replace(checks, has_broken_skills=bool(knowledge.skill_problems or context.config.shared_problems))


def _awaiting_the_verifier(checks: CheckResult, knowledge: Knowledge) -> CheckResult:
    """A built-in check cannot tell a mistake from an intended change, so its reports are only claims.

    The team's own rules stand as they are. So does a credential, whose value no model is shown.
    """

    def stands(concern: Concern) -> bool:
        is_teams = any(knowledge.skills[name].file for name in concern.skills if name in knowledge.skills)
        return is_teams or concern.check.startswith(SECRETS)

    return replace(checks, concerns=tuple(c if stands(c) else c.but(verdict="unverified") for c in checks.concerns))


def _merge_results(
    before: list[Concern],
    results: Sequence[ChunkResult],
    scope: Scope,
    knowledge: Knowledge,
    request: ReviewRequest,
    context: Context,
) -> list[Concern]:
    """Merges the chunks' results into the concerns from the checks and earlier runs, so each defect is listed once."""
    if context.mode == "static":
        return before
    head, is_full_review = request.head, request.last_reviewed is None
    concerns = lifecycle.after_verdicts(before, [concern for result in results for concern in result.concerns], head)
    if not context.config.verify:
        concerns = lifecycle.after_rereading(concerns, _paths_read_to_the_end(scope, results), is_full_review, head)
    duplicates = [*find_copies(concerns).items(), *(pair for result in results for pair in result.duplicates.items())]
    concerns = lifecycle.after_deduplication(concerns, duplicates, before, head)
    concerns = with_lesson_severities(concerns, before, knowledge.skills)
    return concerns if is_full_review else _omit_late_nits(concerns, scope.delta)


def _paths_read_to_the_end(scope: Scope, results: Sequence[ChunkResult]) -> set[str]:
    if all(result.is_complete for result in results):
        return scope.delta.paths
    unfinished = {path for result in results if not result.is_complete for path in result.paths}
    return {file.path for file in scope.delta.files} - unfinished


def _omit_late_nits(concerns: Sequence[Concern], delta: Delta) -> list[Concern]:
    """Marks new nits as omitted if they are on code that an earlier review has already read."""

    def is_late(concern: Concern) -> bool:
        is_new_nit = concern.severity == "nit" and concern.source == "model" and not concern.earlier
        is_kept = concern.verdict not in DISPROVED and not concern.omitted
        return is_new_nit and is_kept and concern.located and not delta.shows(concern.path, concern.start_line)

    return [c.but(omitted="late") if is_late(c) else c for c in concerns]
