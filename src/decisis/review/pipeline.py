"""The one pipeline: gather, check, three reviewers in parallel, merge, verify, rank."""

import time
from collections.abc import Sequence
from dataclasses import replace

from decisis.agent.throttle import Throttle
from decisis.checks.run import run_checks
from decisis.context.diff import part_ignored_moves
from decisis.context.findings import on_the_change
from decisis.context.triage import triage
from decisis.domain.change import Change, FileChange
from decisis.domain.concern import Concern
from decisis.domain.config import Config
from decisis.domain.patterns import path_matcher
from decisis.domain.progress import Step
from decisis.domain.report import FileStatus, Mode, Report
from decisis.domain.usage import Usage
from decisis.domain.words import counted
from decisis.review import outcome, sequel
from decisis.review.carry import carry_over
from decisis.review.gather import gather_evidence, gather_knowledge
from decisis.review.merge import join_parts
from decisis.review.news import News, find_news
from decisis.review.panel import Brief
from decisis.review.rank import rank_concerns
from decisis.review.repeats import credit_people, reconcile
from decisis.review.sittings import Docket, hold_sittings
from decisis.review.subject import Ports, Subject
from decisis.skills.select import find_skills


async def review_change(subject: Subject, ports: Ports, config: Config) -> Report:
    began, workspace, past = time.monotonic(), ports.workspace, subject.past
    is_ignored = path_matcher(config.ignore)
    ports.progress(Step("checks", "working", "reading the change"))
    change = part_ignored_moves(workspace.change(subject.base, subject.head), is_ignored, workspace)
    files = triage(change, is_ignored, workspace, subject.rules)
    wanted = _wanted(change, files)
    carried = [c for c in carry_over(past.concerns, change, workspace, ports.redact) if not is_ignored(c.concern.path)]
    mode: Mode = "model" if ports.model else "static"
    report = Report(outcome="complete", mode=mode, base=change.base, head=change.head, settings=config.digest)

    def reviewable(other: Change) -> list[FileChange]:
        return _wanted(other, triage(other, is_ignored, workspace, subject.rules))

    def concluded(account: outcome.Account, concerns: Sequence[Concern], **more: object) -> Report:
        ranking = rank_concerns(credit_people(concerns, past.remarks), config.shown_from, change.head)
        return ports.redact.model(report.model_copy(update=vars(account) | vars(ranking) | more))

    if skipped := outcome.nothing_to_review(files):
        return concluded(skipped, sequel.with_nothing_to_review(carried, change))
    skills, notices = find_skills(ports.skills, subject.rules, config.skills_dir, wanted, subject.success)
    aside = {file.path for file in files if file.status == "ignored"}
    checked = run_checks(change, workspace, lambda path: path in aside or is_ignored(path), skills)
    ports.progress(Step("checks", "done", counted(len(checked.concerns), "concern")))
    findings = tuple(on_the_change(subject.findings, wanted))
    report = report.model_copy(update={"findings": findings}).with_notices(*notices, *checked.notices)
    if ports.model is None:
        concerns = reconcile(checked.concerns, carried, checked.unreadable)
        return concluded(outcome.static_account(files, checked), concerns, reading=past.reading)

    news = find_news(change, wanted, past.reading, workspace, reviewable) if past.reading else News(wanted)
    report = report.with_notices(*sequel.scope(past.reading, change, news))
    sittings = [outcome.Sitting(frozenset(), checked.concerns)]
    if news:
        knowledge = gather_knowledge(workspace, subject.rules, [*news.files, *news.undone], skills)
        notes = (*subject.notes, *gather_evidence(change, workspace, checked, findings), *sequel.notes(carried, news))
        retried = sequel.to_retry(carried, news) if config.verify else []
        model = Throttle(ports.model, config.concurrency)
        brief = Brief(replace(subject, findings=findings), change, knowledge, model, ports, config, began)
        sittings = await hold_sittings(brief, Docket(news, notes, sequel.not_shown(files, news), checked, retried))
        report = report.with_notices(*knowledge.notices)

    judged = sequel.without_late_nits(join_parts([sitting.concerns for sitting in sittings]), past.reading, news)
    account = outcome.account_for(files, sittings)
    given = {name for sitting in sittings for name in sitting.skills}
    return concluded(
        account,
        reconcile(judged, carried, checked.unreadable, () if config.verify else sequel.reread(news, sittings)),
        skills=tuple(skill.name for skill in skills if skill.name in given),
        usage=sum((sitting.usage for sitting in sittings), Usage()),
        reading=sequel.reading(change, account, sittings, past.reading, config),
    )


def _wanted(change: Change, statuses: Sequence[FileStatus]) -> list[FileChange]:
    return [file for file, status in zip(change.files, statuses, strict=True) if status.status == "reviewed"]
