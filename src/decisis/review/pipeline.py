"""The one pipeline: gather, check, three reviewers in parallel, merge, verify, rank."""

import time
from collections.abc import Callable, Sequence
from dataclasses import replace

from decisis.agent.purse import Purse
from decisis.agent.throttle import Throttle
from decisis.checks.run import run_checks
from decisis.context.diff import split_ignored_moves
from decisis.context.findings import on_the_change
from decisis.context.triage import to_review, triage
from decisis.domain.change import Change, FileChange
from decisis.domain.concern import Concern
from decisis.domain.config import Config
from decisis.domain.patterns import path_matcher
from decisis.domain.progress import Step
from decisis.domain.report import Mode, Report
from decisis.domain.usage import Usage
from decisis.domain.words import counted
from decisis.domain.workspace import Workspace
from decisis.review import outcome, rereview
from decisis.review.carry import carry_over
from decisis.review.gather import gather_evidence, gather_knowledge
from decisis.review.merge import join_parts
from decisis.review.news import News, find_news
from decisis.review.panel import Brief
from decisis.review.rank import rank_concerns
from decisis.review.repeats import credit_people, reconcile
from decisis.review.schedule import Workload, review_parts
from decisis.review.subject import Past, Ports, Subject
from decisis.skills.select import find_skills


async def review_change(subject: Subject, ports: Ports, config: Config) -> Report:
    began, workspace, past = time.monotonic(), ports.workspace, subject.past
    is_ignored = path_matcher(config.ignore)

    # Which files are to be read, and where the concerns of earlier runs now stand.
    ports.progress(Step("checks", "working", "reading the change"))
    change = split_ignored_moves(workspace.change(subject.base, subject.head), is_ignored, workspace)
    files = triage(change, is_ignored, workspace, subject.rules)
    wanted = to_review(change, files)
    carried = [c for c in carry_over(past.concerns, change, workspace, ports.redact) if not is_ignored(c.concern.path)]
    mode: Mode = "model" if ports.model else "static"
    report = Report(outcome="complete", mode=mode, base=change.base, head=change.head, settings=config.digest)
    if skipped := outcome.nothing_to_review(files):
        return _conclude(report, skipped, rereview.with_nothing_to_review(carried, change), past, ports, config)

    # What takes no model.
    skills, notices = find_skills(ports.skills, subject.rules, config.skills_dir, wanted, subject.success)
    aside = {file.path for file in files if file.status == "ignored"}
    checked = run_checks(change, workspace, lambda path: path in aside or is_ignored(path), skills)
    ports.progress(Step("checks", "done", counted(len(checked.concerns), "concern")))
    subject = replace(subject, findings=tuple(on_the_change(subject.findings, wanted)))
    report = report.model_copy(update={"findings": subject.findings, "reading": past.reading})
    report = report.with_notices(*notices, *checked.notices)
    if ports.model is None:
        concerns = reconcile(checked.concerns, carried, checked.unreadable)
        return _conclude(report, outcome.static_coverage(files, checked), concerns, past, ports, config)

    # The reviewers and the verifier, on what is new since the last review.
    news = _news(change, wanted, subject, workspace, is_ignored)
    report = report.with_notices(*rereview.scope_notices(past.reading, change, news))
    results = [outcome.PartResult(frozenset(), checked.concerns)]
    if news:
        knowledge = gather_knowledge(workspace, subject.rules, [*news.files, *news.undone], skills)
        evidence = gather_evidence(change, workspace, checked, subject.findings)
        notes = (*subject.notes, *evidence, *rereview.notes_for_reviewers(carried, news))
        retried = rereview.to_retry(carried, news) if config.verify else []
        began += ports.load_model()
        model = Throttle(ports.model, config.concurrency)
        brief = Brief(subject, change, knowledge, model, ports, config, began, Purse(config.budget_usd))
        results = await review_parts(brief, Workload(news, notes, rereview.not_shown(files, news), checked, retried))
        report = report.with_notices(*knowledge.notices)

    # One list of concerns from all the parts and the earlier runs.
    judged = rereview.without_late_nits(join_parts([result.concerns for result in results]), past.reading, news)
    reread = () if config.verify else rereview.reread_paths(news, results)
    concerns = reconcile(judged, carried, checked.unreadable, reread)
    coverage = outcome.coverage(files, results)
    given = {name for result in results for name in result.skills}
    work = {
        "skills": tuple(skill.name for skill in skills if skill.name in given),
        "usage": sum((result.usage for result in results), Usage()),
        "reading": rereview.next_reading(change, coverage, results, past.reading, config),
    }
    return _conclude(report.model_copy(update=work), coverage, concerns, past, ports, config)


def _news(
    change: Change,
    wanted: Sequence[FileChange],
    subject: Subject,
    workspace: Workspace,
    is_ignored: Callable[[str], bool],
) -> News:
    def reviewable(earlier: Change) -> list[FileChange]:
        return to_review(earlier, triage(earlier, is_ignored, workspace, subject.rules))

    reading = subject.past.reading
    return find_news(change, wanted, reading, workspace, reviewable) if reading else News(wanted)


def _conclude(
    report: Report, coverage: outcome.Coverage, concerns: Sequence[Concern], past: Past, ports: Ports, config: Config
) -> Report:
    ranking = rank_concerns(credit_people(concerns, past.remarks), config.shown_from, report.head)
    return ports.redact.model(report.model_copy(update=vars(coverage) | vars(ranking)))
