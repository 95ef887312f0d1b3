"""The one pipeline: gather, check, three reviewers in parallel, merge, verify, rank."""

from collections.abc import Sequence

from decisis.checks.result import CheckResult
from decisis.checks.run import run_checks
from decisis.context.diff import part_ignored_moves, triage
from decisis.domain.change import Change
from decisis.domain.concern import Concern
from decisis.domain.config import Config
from decisis.domain.model import Model
from decisis.domain.patterns import path_matcher
from decisis.domain.progress import Step
from decisis.domain.pulls import Note
from decisis.domain.report import FileStatus, Mode, Report
from decisis.domain.words import counted
from decisis.review import outcome
from decisis.review.gather import gather_knowledge
from decisis.review.merge import group_concerns, other_accounts
from decisis.review.panel import Panel, affordable
from decisis.review.rank import rank_concerns
from decisis.review.subject import Ports, Subject


async def review_change(subject: Subject, ports: Ports, config: Config) -> Report:
    is_ignored = path_matcher(config.ignore)
    ports.progress(Step("checks", "working", "reading the change"))
    change = part_ignored_moves(ports.workspace.change(subject.base, subject.head), is_ignored, ports.workspace)
    files = triage(change, is_ignored)
    mode: Mode = "model" if ports.model else "static"
    report = Report(outcome="complete", mode=mode, base=change.base, head=change.head, settings=config.digest)
    if skipped := outcome.nothing_to_review(files):
        return ports.redact.model(_concluded(report, skipped, (), config))
    checked = run_checks(change, ports.workspace, is_ignored)
    ports.progress(Step("checks", "done", counted(len(checked.concerns), "concern")))
    if ports.model:
        report = await _review_with(ports.model, report, subject, change, files, checked, ports, config)
    else:
        report = _concluded(report, outcome.static_account(files, checked), checked.concerns, config)
    return ports.redact.model(report)


async def _review_with(
    model: Model,
    report: Report,
    subject: Subject,
    change: Change,
    files: Sequence[FileStatus],
    checked: CheckResult,
    ports: Ports,
    config: Config,
) -> Report:
    wanted = [file for file, status in zip(change.files, files, strict=True) if status.status == "reviewed"]
    shown, cut_by_budget = affordable(wanted, config)
    cause = outcome.OVER_BUDGET if cut_by_budget else outcome.OVER_SIZE
    files = outcome.unreviewed(files, cause, but=frozenset(file.path for file in shown))
    if not shown:
        return _concluded(report, outcome.account_for(files, {}), checked.concerns, config)
    knowledge = gather_knowledge(ports.workspace, subject, shown, config)
    commits = Note("commit messages", "\n\n".join(ports.workspace.messages(change.base, change.head)))
    left_out = {file.path: file.reason for file in files if file.reason}

    panel = Panel(model, ports, config, change, knowledge)
    runner = panel.convene(shown, left_out, (*subject.notes, commits), checked.concerns)
    raised, discarded = await panel.review(runner, subject.lenses)
    groups = group_concerns([*checked.concerns, *raised], verified=config.verify)
    judged = await panel.verify(runner, groups)

    report = report.model_copy(update={"skills": panel.skills, "usage": panel.usage})
    account = outcome.account_for(files, panel.endings)
    return _concluded(report, account, [*judged, *discarded, *other_accounts(groups)], config).with_notices(
        *knowledge.notices
    )


def _concluded(report: Report, account: outcome.Account, concerns: Sequence[Concern], config: Config) -> Report:
    return report.model_copy(update=vars(account) | vars(rank_concerns(concerns, config.shown_from)))
