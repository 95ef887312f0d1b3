"""The one pipeline: gather, check, three reviewers in parallel, merge, verify, rank."""

import time
from collections.abc import Callable, Sequence
from dataclasses import replace

from decisis.agent.purse import Purse
from decisis.agent.throttle import Throttle
from decisis.checks.run import run_checks
from decisis.context.diff import learn_secrets, split_ignored_moves
from decisis.context.findings import on_the_change
from decisis.context.triage import to_review, triage
from decisis.domain.change import Change
from decisis.domain.concern import Concern
from decisis.domain.config import Config
from decisis.domain.patterns import path_matcher
from decisis.domain.progress import Step
from decisis.domain.report import FileStatus, Mode, Report
from decisis.domain.usage import Usage
from decisis.domain.words import counted
from decisis.domain.workspace import Workspace
from decisis.review import lifecycle, outcome, rereview
from decisis.review.carry import Carried, carry_over
from decisis.review.duplicates import copies
from decisis.review.gather import gather_evidence, gather_knowledge
from decisis.review.news import News, find_news
from decisis.review.panel import Brief
from decisis.review.rank import rank_concerns
from decisis.review.schedule import Workload, review_parts
from decisis.review.subject import Past, Ports, Subject
from decisis.review.suggest import with_safe_suggestion
from decisis.skills.select import find_skills


async def review_change(subject: Subject, ports: Ports, config: Config) -> Report:
    began, workspace, past = time.monotonic(), ports.workspace, subject.past
    is_ignored = path_matcher(config.ignore)

    # Which files are to be read, and where the concerns of earlier runs now stand.
    ports.progress(Step("checks", "working", "reading the change"))
    change = split_ignored_moves(workspace.change(subject.base, subject.head), is_ignored, workspace)
    files = triage(change, is_ignored, workspace, subject.rules)
    wanted = to_review(change, files)
    learn_secrets(change, wanted, workspace, ports.redact)
    news = _news(change, files, subject, workspace, is_ignored) if ports.model else News(wanted)
    carried = _carried(past, change, files, ports, is_ignored)
    earlier = lifecycle.after_push(carried, bool(news), config.verify, change.head)
    mode: Mode = "model" if ports.model else "static"
    report = Report(outcome="complete", mode=mode, base=change.base, head=change.head, settings=config.digest)
    skipped = outcome.nothing_to_review(files)
    if skipped and not earlier:
        return _conclude(report, skipped, (), past, ports, config)

    # What takes no model.
    skills, notices = find_skills(ports.skills, subject.rules, config.skills_dir, wanted, subject.success)
    aside = {file.path for file in files if file.status == "ignored"}
    checked = run_checks(change, workspace, lambda path: path in aside or is_ignored(path), skills)
    checked = replace(checked, has_broken_skills=bool(notices))
    concerns = lifecycle.after_checks(earlier, checked, files, past.others, change.head)
    ports.progress(Step("checks", "done", counted(len(checked.concerns), "concern")))
    findings, unplaced = on_the_change(subject.findings, wanted, workspace.files(change.head))
    subject = replace(subject, findings=tuple(findings))
    report = report.model_copy(update={"findings": subject.findings, "reading": past.reading})
    report = report.with_notices(*notices, *checked.notices, *unplaced)
    if ports.model is None:
        unread = past.reading.unread if past.reading and past.reading.head == change.head else ()
        coverage = skipped or outcome.static_coverage(files, checked, unread)
        return _conclude(report, coverage, concerns, past, ports, config)

    # The reviewers, on what is new since the last review. The verifier, on their concerns and those in doubt.
    retried = lifecycle.to_judge_again(concerns, config.shown_from, past.reading is None) if config.verify else []
    report = report.with_notices(*rereview.scope_notices(past.reading, change, news, retried))
    results: list[outcome.PartResult] = []
    if news or retried:
        subject = subject if news else replace(subject, lenses=())
        knowledge = gather_knowledge(workspace, subject.rules, [*news.files, *news.undone] or wanted, skills)
        evidence = gather_evidence(change, workspace, checked, subject.findings)
        notes = (*subject.notes, *evidence, *rereview.notes_for_reviewers(earlier, news))
        began += ports.load_model()
        model, purse = Throttle(ports.model, config.concurrency), Purse(config.budget_usd)
        known = [concern for concern in concerns if not is_ignored(concern.path)]
        brief = Brief(subject, change, knowledge, model, ports, config, began, purse, known)
        flagged = {concern.path for concern in checked.concerns}
        results = await review_parts(brief, Workload(news, notes, rereview.not_shown(files, news), flagged, retried))
        report = report.with_notices(*knowledge.notices)

    # One list of concerns from all the parts and the earlier runs.
    before = concerns
    concerns = lifecycle.after_verdicts(before, [c for result in results for c in result.concerns], change.head)
    if not config.verify:
        reread = rereview.reread_paths(news, results)
        concerns = lifecycle.after_rereading(concerns, reread, past.reading is None, change.head)
    same = [*copies(concerns).items(), *(pair for result in results for pair in result.same.items())]
    concerns = lifecycle.after_joining(concerns, same, before, change.head)
    concerns = rereview.without_late_nits(concerns, past.reading, news)
    coverage = outcome.coverage(files, results)
    given = {name for result in results for name in result.skills}
    work = {
        "skills": tuple(skill.name for skill in skills if skill.name in given),
        "usage": sum((result.usage for result in results), Usage()),
        "reading": rereview.next_reading(change, coverage, news, results, past.reading, config),
    }
    coverage = skipped if skipped and coverage.outcome == "complete" else coverage
    return _conclude(report.model_copy(update=work), coverage, concerns, past, ports, config)


def _carried(
    past: Past, change: Change, files: Sequence[FileStatus], ports: Ports, is_ignored: Callable[[str], bool]
) -> list[Carried]:
    """This job's concerns, and those of other jobs that it could judge too. Only a model can judge a model's."""

    def can_judge(concern: Concern) -> bool:
        return (ports.model is not None or concern.source == "check") and not any(map(is_ignored, concern.cited_paths))

    unshown = [file.path for file in files if file.status != "reviewed" and not is_ignored(file.path)]
    concerns = [concern for concern in past.concerns if concern.id not in past.others or can_judge(concern)]
    carried = carry_over(concerns, change, unshown, is_ignored, ports.workspace, ports.redact)
    return [each for each in carried if not (each.is_ignored and each.concern.id in past.others)]


def _news(
    change: Change,
    files: Sequence[FileStatus],
    subject: Subject,
    workspace: Workspace,
    is_ignored: Callable[[str], bool],
) -> News:
    wanted, reading = to_review(change, files), subject.past.reading
    if reading is None:
        return News(wanted)
    if (reading.base, reading.head) != (change.base, change.head):
        files = triage(workspace.change(reading.base, reading.head), is_ignored, workspace, subject.rules)
    # The base may have brought files back into review that were left out when that patch was read.
    if rereview.left_out_digest(files) != reading.left_out:
        return News(wanted)
    return find_news(change, wanted, reading, workspace, {file.path for file in files if file.status == "reviewed"})


def _conclude(
    report: Report, coverage: outcome.Coverage, concerns: Sequence[Concern], past: Past, ports: Ports, config: Config
) -> Report:
    concerns = [with_safe_suggestion(concern, ports.workspace, report.head) for concern in concerns]
    has_closed = any(concern.source == "model" and concern.closed_at == report.head for concern in concerns)
    if has_closed and report.reading and report.reading.head != report.head:
        # Against that older reading, a push that takes the fix back would look like no change at all.
        report = report.model_copy(update={"reading": None})
    ranking = rank_concerns(concerns, config.shown_from, report.head, (concern.id for concern in past.concerns))
    return ports.redact.model(report.model_copy(update=vars(coverage) | vars(ranking)))
