"""Learning, from end to end: collect signals, record outcomes, propose, prove by replay, deliver."""

from collections.abc import Sequence
from dataclasses import dataclass

from decisis.context import Context
from decisis.errors import DecisisError
from decisis.github.client import RateLimitError
from decisis.knowledge.ledger import Ledger
from decisis.learn.deliver import Delivery
from decisis.learn.lessons import Study, retirements
from decisis.learn.model_calls import ModelCalls, NoAccessError, OutOfBudgetError, UnfinishedError
from decisis.learn.project import Project
from decisis.learn.result import Learning
from decisis.learn.signals import Collected, collect
from decisis.learn.sources import Source, source_of
from decisis.llm.catalog import DEAREST
from decisis.models import Usage
from decisis.text.words import counted

_ATTEMPTS = 3
# What one role's loop took in the measured reviews, were its prefix cached. A proof takes about twenty.
_ROLE = Usage(cache_write_tokens=45_000, cache_read_tokens=50_000, output_tokens=6_000)
_ROLES_A_PROOF = 20
_SHARE_WITH_A_LESSON = 1 / 3


@dataclass(frozen=True, slots=True)
class Options:
    dry_run: bool = False
    starter: bool = False  # One pull request for all sources.
    catch_up: bool = False  # Also take up what earlier runs left unfinished.
    insist: bool = False  # Try again what has failed several times.
    is_shard: bool = False  # Only fill the ledger. A run over the whole history delivers.


async def learn(sources: Sequence[Source], project: Project, options: Options) -> Learning:
    context = project.context
    result = Learning(mode=context.mode)
    if context.mode == "static":
        result.signals = [signal for c in _collect(sources, project, result) for signal in c.signals]
        return result
    ledger = Ledger(project.remote, dry_run=options.dry_run)
    result.notices += (*ledger.damaged.values(), *project.knowledge().notices)
    delivery = Delivery(project, ledger)
    delivery.settle()

    if options.catch_up:
        sources = list({source.key: source for source in (*_left_over(ledger, project), *sources)}.values())
    collected = _collect(_unlearned(sources, ledger, options, result), project, result)
    if options.starter:
        context.console.say(_estimate(collected, project))
    calls = ModelCalls(project)
    await _study(collected, Study(project, ledger, calls, hold=options.starter), context, result)
    result.usage = calls.usage
    if options.is_shard:
        result.notices.append("A shard opens nothing. When all have ended, run the same command without --shard.")
    if context.stop.is_set() or options.is_shard:
        return result

    retired = list(retirements(project.knowledge(), ledger.entries))
    ledger.update(lambda entries: [entry for entry in retired if entry.key not in entries], "Propose retirements")
    result.proposals += [proposal for entry in retired for proposal in entry.proposals]
    if not options.dry_run:
        unfinished = (entry for source in sources if (entry := ledger.entries.get(source.key)) and not entry.finished)
        goes_on = result.over_budget or any(entry.attempts < _ATTEMPTS for entry in unfinished)
        if options.starter and goes_on:
            result.notices.append("The starter pull request is opened when a run reaches the end of this history.")
        _deliver(delivery, options.starter and not goes_on, result)
    return result


def _left_over(ledger: Ledger, project: Project) -> list[Source]:
    entries = [entry for entry in ledger.entries.values() if not entry.finished and entry.attempts < _ATTEMPTS]
    assert project.github
    return [source for entry in entries if (source := source_of(entry, project.github, project.history))]


def _unlearned(sources: Sequence[Source], ledger: Ledger, options: Options, result: Learning) -> list[Source]:
    left = []
    for source in sources:
        entry = ledger.entries.get(source.key)
        if entry and entry.finished:
            if options.insist or entry.state == "held":
                result.add(entry)
        elif source.key in ledger.damaged:
            result.fall_short(f"Nothing was learned from {source.key}, because its ledger entry cannot be read.")
        elif entry and entry.attempts >= _ATTEMPTS and not options.insist:
            result.notices.append(f"{source.key} was left after {entry.attempts} attempts. `learn --pr` tries again.")
        else:
            left.append(source)
    return left


def _collect(sources: Sequence[Source], project: Project, result: Learning) -> list[Collected]:
    collected = []
    for number, source in enumerate(sources, 1):
        project.context.console.say(f"reading {source.key} ({number} of {len(sources)})")
        try:
            found = collect(source, project)
        except RateLimitError as error:  # No later source could be read either.
            result.fall_short(f"Reading stopped at {source.key}. {error}")
            break
        except DecisisError as error:
            result.fall_short(f"{source.key} could not be read. {error}")
            continue
        if found.entry.signals or source.key.startswith("pr-"):
            collected.append(found)
    return collected


async def _study(collected: Sequence[Collected], study: Study, context: Context, result: Learning) -> None:
    for number, found in enumerate(collected, 1):
        key = found.entry.key
        context.console.say(f"studying {key} ({number} of {len(collected)})")
        try:
            result.add(await study.run(found))
        except UnfinishedError as error:
            result.add(study.ledger.entries.get(key, found.entry))
            result.fall_short(str(error), budget=isinstance(error, OutOfBudgetError))
            if context.stop.is_set() or isinstance(error, OutOfBudgetError | NoAccessError):
                return


def _deliver(delivery: Delivery, release: bool, result: Learning) -> None:
    delivery.deliver(release_held=release)
    result.pull_requests += delivery.opened
    result.notices += delivery.notices
    if delivery.failures:
        result.outcome, result.over_budget = "failed", False
        result.reasons += delivery.failures


def _estimate(collected: Sequence[Collected], project: Project) -> str:
    config = project.config
    judged = sum(bool(found.threads) for found in collected)
    teaching = sum(any(signal.teaches for signal in found.signals) for found in collected)
    roles = judged / 2 + teaching * (1 + _SHARE_WITH_A_LESSON * _ROLES_A_PROOF)
    dollars = roles * (project.context.client.price(config.model) or DEAREST).cost(_ROLE)
    return (
        f"{counted(teaching, 'change')} of {len(collected)} may hold a lesson. Estimated cost: ${dollars:.2f}. "
        f"This run stops at ${config.learn_budget_usd:.2f} (`learn_budget_usd`), and the next goes on from there."
    )
