"""The one pipeline: gather, check, three reviewers in parallel, merge, verify, rank."""

import time
from collections.abc import Callable, Sequence
from dataclasses import replace

import decisis.review.coverage as outcome
import decisis.review.delta as rereview
from decisis.analysis.run import run_checks
from decisis.config import Config
from decisis.git.change import Change
from decisis.git.repository import Repository
from decisis.knowledge.ranking import find_skills
from decisis.llm.budget import Purse
from decisis.llm.client import Throttle
from decisis.models import Concern, FileStatus, Mode, Report, Usage
from decisis.review import lifecycle
from decisis.review.carry import Earlier, carry_over
from decisis.review.delta import Delta, find_delta
from decisis.review.duplicates import copies
from decisis.review.findings import on_the_change
from decisis.review.gather import gather_evidence, gather_knowledge, learn_secrets
from decisis.review.panel import Brief, Workload, review_parts
from decisis.review.rank import rank_concerns
from decisis.review.request import Past, Ports, Subject
from decisis.review.suggest import with_safe_suggestion
from decisis.review.triage import split_ignored_moves, to_review, triage
from decisis.runlog import Step
from decisis.text.globs import path_matcher
from decisis.text.words import counted


async def review_change(subject: Subject, ports: Ports, config: Config) -> Report:
    began, repo, past = time.monotonic(), ports.repo, subject.past
    is_ignored = path_matcher(config.ignore)

    # Which files are to be read, and where the concerns of earlier runs now stand.
    ports.progress(Step("checks", "working", "reading the change"))
    change = split_ignored_moves(repo.change(subject.base, subject.head), is_ignored, repo)
    files = triage(change, is_ignored, repo, subject.rules)
    wanted = to_review(change, files)
    learn_secrets(change, wanted, repo, ports.redact)
    delta = _delta(change, files, subject, repo, is_ignored) if ports.model else Delta(wanted)
    carried = _carried(past, change, files, ports, is_ignored)
    earlier = lifecycle.after_push(carried, bool(delta), config.verify, change.head)
    mode: Mode = "model" if ports.model else "static"
    report = Report(outcome="complete", mode=mode, base=change.base, head=change.head, settings=config.digest)
    skipped = outcome.nothing_to_review(files)
    if skipped and not earlier:
        return _conclude(report, skipped, (), past, ports, config)

    # What takes no model.
    skills, notices = find_skills(ports.skills, subject.rules, config.skills_dir, wanted, subject.success)
    aside = {file.path for file in files if file.status == "ignored"}
    checked = run_checks(change, repo, lambda path: path in aside or is_ignored(path), skills)
    checked = replace(checked, has_broken_skills=bool(notices))
    concerns = lifecycle.after_checks(earlier, checked, files, past.others, change.head)
    ports.progress(Step("checks", "done", counted(len(checked.concerns), "concern")))
    findings, unplaced = on_the_change(subject.findings, wanted, repo.files(change.head))
    subject = replace(subject, findings=tuple(findings))
    report = report.model_copy(update={"findings": subject.findings, "reading": past.reading})
    report = report.with_notices(*notices, *checked.notices, *unplaced)
    if ports.model is None:
        unread = past.reading.unread if past.reading and past.reading.head == change.head else ()
        coverage = skipped or outcome.static_coverage(files, checked, unread)
        return _conclude(report, coverage, concerns, past, ports, config)

    # The reviewers, on what is new since the last review. The verifier, on their concerns and those in doubt.
    retried = lifecycle.to_judge_again(concerns, config.shown_from, past.reading is None) if config.verify else []
    report = report.with_notices(*rereview.scope_notices(past.reading, change, delta, retried))
    results: list[outcome.ChunkResult] = []
    if delta or retried:
        subject = subject if delta else replace(subject, lenses=())
        knowledge = gather_knowledge(repo, subject.rules, [*delta.files, *delta.undone] or wanted, skills)
        evidence = gather_evidence(change, repo, checked, subject.findings)
        notes = (*subject.notes, *evidence, *rereview.notes_for_reviewers(earlier, delta))
        began += ports.load_model()
        model, purse = Throttle(ports.model, config.concurrency), Purse(config.budget_usd)
        known = [concern for concern in concerns if not is_ignored(concern.path)]
        brief = Brief(subject, change, knowledge, model, ports, config, began, purse, known)
        flagged = {concern.path for concern in checked.concerns}
        results = await review_parts(brief, Workload(delta, notes, rereview.not_shown(files, delta), flagged, retried))
        report = report.with_notices(*knowledge.notices)

    # One list of concerns from all the parts and the earlier runs.
    before = concerns
    concerns = lifecycle.after_verdicts(before, [c for result in results for c in result.concerns], change.head)
    if not config.verify:
        reread = rereview.reread_paths(delta, results)
        concerns = lifecycle.after_rereading(concerns, reread, past.reading is None, change.head)
    same = [*copies(concerns).items(), *(pair for result in results for pair in result.same.items())]
    concerns = lifecycle.after_joining(concerns, same, before, change.head)
    concerns = rereview.without_late_nits(concerns, past.reading, delta)
    coverage = outcome.coverage(files, results)
    given = {name for result in results for name in result.skills}
    work = {
        "skills": tuple(skill.name for skill in skills if skill.name in given),
        "usage": sum((result.usage for result in results), Usage()),
        "reading": rereview.next_reading(change, coverage, delta, results, past.reading, config),
    }
    coverage = skipped if skipped and coverage.outcome == "complete" else coverage
    return _conclude(report.model_copy(update=work), coverage, concerns, past, ports, config)


def _carried(
    past: Past, change: Change, files: Sequence[FileStatus], ports: Ports, is_ignored: Callable[[str], bool]
) -> list[Earlier]:
    """This job's concerns, and those of other jobs that it could judge too. Only a model can judge a model's."""

    def can_judge(concern: Concern) -> bool:
        return (ports.model is not None or concern.source == "check") and not any(map(is_ignored, concern.cited_paths))

    unshown = [file.path for file in files if file.status != "reviewed" and not is_ignored(file.path)]
    concerns = [concern for concern in past.concerns if concern.id not in past.others or can_judge(concern)]
    carried = carry_over(concerns, change, unshown, is_ignored, ports.repo, ports.redact)
    return [each for each in carried if not (each.is_ignored and each.concern.id in past.others)]


def _delta(
    change: Change,
    files: Sequence[FileStatus],
    subject: Subject,
    repo: Repository,
    is_ignored: Callable[[str], bool],
) -> Delta:
    wanted, reading = to_review(change, files), subject.past.reading
    if reading is None:
        return Delta(wanted)
    if (reading.base, reading.head) != (change.base, change.head):
        files = triage(repo.change(reading.base, reading.head), is_ignored, repo, subject.rules)
    # The base may have brought files back into review that were left out when that patch was read.
    if rereview.left_out_digest(files) != reading.left_out:
        return Delta(wanted)
    return find_delta(change, wanted, reading, repo, {file.path for file in files if file.status == "reviewed"})


def _conclude(
    report: Report, coverage: outcome.Coverage, concerns: Sequence[Concern], past: Past, ports: Ports, config: Config
) -> Report:
    concerns = [with_safe_suggestion(concern, ports.repo, report.head) for concern in concerns]
    has_closed = any(concern.source == "model" and concern.closed_at == report.head for concern in concerns)
    if has_closed and report.reading and report.reading.head != report.head:
        # Against that older reading, a push that takes the fix back would look like no change at all.
        report = report.model_copy(update={"reading": None})
    ranking = rank_concerns(concerns, config.shown_from, report.head, (concern.id for concern in past.concerns))
    return ports.redact.model(report.model_copy(update=vars(coverage) | vars(ranking)))
