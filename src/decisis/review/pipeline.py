"""The one pipeline: gather, check, three reviewers in parallel, merge, verify, rank."""

from collections.abc import Sequence

from decisis.checks.run import run_checks
from decisis.context.diff import part_ignored_moves
from decisis.context.findings import on_the_change
from decisis.context.triage import triage
from decisis.domain.concern import Concern
from decisis.domain.config import Config
from decisis.domain.patterns import path_matcher
from decisis.domain.progress import Step
from decisis.domain.report import Mode, Report
from decisis.domain.words import counted
from decisis.review import outcome
from decisis.review.gather import gather_evidence, gather_knowledge
from decisis.review.merge import apart_from, group_concerns, other_accounts
from decisis.review.panel import Panel, affordable
from decisis.review.rank import rank_concerns
from decisis.review.subject import Ports, Subject
from decisis.skills.select import find_skills


async def review_change(subject: Subject, ports: Ports, config: Config) -> Report:
    is_ignored = path_matcher(config.ignore)
    ports.progress(Step("checks", "working", "reading the change"))
    change = part_ignored_moves(ports.workspace.change(subject.base, subject.head), is_ignored, ports.workspace)
    files = triage(change, is_ignored, ports.workspace, subject.rules)
    mode: Mode = "model" if ports.model else "static"
    report = Report(outcome="complete", mode=mode, base=change.base, head=change.head, settings=config.digest)
    if skipped := outcome.nothing_to_review(files):
        return ports.redact.model(_concluded(report, skipped, (), config))
    wanted = [file for file, status in zip(change.files, files, strict=True) if status.status == "reviewed"]
    skills, notices = find_skills(ports.skills, subject.rules, config.skills_dir, wanted, subject.success)
    checked = run_checks(change, ports.workspace, is_ignored, skills)
    ports.progress(Step("checks", "done", counted(len(checked.concerns), "concern")))
    findings = tuple(on_the_change(subject.findings, wanted))
    report = report.model_copy(update={"findings": findings}).with_notices(*notices, *checked.notices)
    if ports.model is None:
        return ports.redact.model(_concluded(report, outcome.static_account(files, checked), checked.concerns, config))

    shown, cut_by_budget = affordable(wanted, config)
    cause = outcome.OVER_BUDGET if cut_by_budget else outcome.OVER_SIZE
    files = outcome.unreviewed(files, cause, but=frozenset(file.path for file in shown))
    if not shown:
        return ports.redact.model(_concluded(report, outcome.account_for(files, {}), checked.concerns, config))
    knowledge = gather_knowledge(ports.workspace, subject.rules, shown, skills)
    notes = (*subject.notes, *gather_evidence(change, ports.workspace, checked, findings))

    panel = Panel(ports.model, ports, config, change, knowledge)
    runner = panel.convene(shown, {file.path: file.reason for file in files if file.reason}, notes)
    raised, discarded = await panel.review(runner, subject.lenses)
    raised, repeated = apart_from(raised, findings)
    groups = group_concerns([*checked.concerns, *raised], verified=config.verify)
    judged = await panel.verify(runner, groups)

    report = report.model_copy(update={"skills": panel.skills, "usage": panel.usage}).with_notices(*knowledge.notices)
    concerns = [*judged, *discarded, *repeated, *other_accounts(groups)]
    return ports.redact.model(_concluded(report, outcome.account_for(files, panel.endings), concerns, config))


def _concluded(report: Report, account: outcome.Account, concerns: Sequence[Concern], config: Config) -> Report:
    return report.model_copy(update=vars(account) | vars(rank_concerns(concerns, config.shown_from)))
