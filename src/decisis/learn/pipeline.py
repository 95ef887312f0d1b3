"""The learning pipeline: collect signals -> judge comments -> propose edits -> prove by replay -> bot pull request.

`learn` runs it over a list of merged changes, and `_ChangeLearner` takes each one through the three middle steps.
"""

import contextlib
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace

from decisis.errors import DecisisError, UsageError
from decisis.github.client import RateLimitError
from decisis.github.models import PullRequest
from decisis.knowledge.entries import Entry, Proposal
from decisis.knowledge.ledger import Ledger
from decisis.learn.deliver import Delivery
from decisis.learn.dismissals import inferred_exceptions, late_answers
from decisis.learn.edits import apply_edit
from decisis.learn.files import InvalidLessonError, KnowledgeFiles
from decisis.learn.judge import judge
from decisis.learn.merged_changes import MergedChange, from_entry, ledger_key
from decisis.learn.model_calls import ModelCalls, NoAccessError, OutOfBudgetError, UnfinishedError
from decisis.learn.past_reviews import PastReviews, PastThread
from decisis.learn.project import Project
from decisis.learn.proof import Proof
from decisis.learn.propose import propose, propose_retirements
from decisis.learn.result import Learning
from decisis.learn.signals import CollectedSignals, Discussion, collect
from decisis.learn.topics import TOPICS_A_RUN, fetch_again, prepared, ranked_topics, sort_into_topics

_MAX_ATTEMPTS = 3


@dataclass(frozen=True, slots=True, kw_only=True)
class LearnOptions:
    dry_run: bool = False
    one_pull_request: bool = False  # Hold all lessons back, and offer them together at the end.
    resume_unfinished: bool = False  # Also take up the changes that earlier runs left unfinished.
    force: bool = False  # Retry a change that has used up its attempts, and report one that is already finished.
    past: PastReviews = field(default_factory=PastReviews)  # Its topics are learned before the changes.
    is_shard: bool = False  # Only fill the ledger. A later run over the whole history opens the pull request.


async def learn(changes: Sequence[MergedChange], project: Project, options: LearnOptions) -> Learning:
    context = project.context
    result = Learning(mode=context.mode)
    if context.mode == "static":
        result.signals = [thread.signal for thread in options.past.threads if thread.comment.commit != thread.pull.head]
        result.signals += [signal for found in _collect_signals(changes, project, result) for signal in found.signals]
        return result

    calls = ModelCalls(project)
    try:
        await _learn_and_deliver(changes, project, calls, options, result)
    except UsageError:
        raise
    except DecisisError as error:  # It is caught here, so that the result still shows what was found and paid.
        result.mark_failed(str(error))
    result.usage = calls.usage
    return result


async def _learn_and_deliver(
    changes: Sequence[MergedChange], project: Project, calls: ModelCalls, options: LearnOptions, result: Learning
) -> None:
    ledger = Ledger(project.remote, project.sign, dry_run=options.dry_run)
    result.notices += (*ledger.damaged.values(), *project.knowledge().notices)
    delivery = Delivery(project, ledger)
    delivery.sync_with_github()
    if options.resume_unfinished:
        changes = _with_unfinished(changes, ledger, project)

    if await learn_topics(options.past.threads, project, ledger, calls, result):
        collected = _collect_signals(_not_yet_learned(changes, ledger, options, result), project, result)
        if await _learn_from_each(collected, project, ledger, calls, result, hold=options.one_pull_request):
            await _learn_from_dismissals(changes, project, ledger, calls, result, hold=options.one_pull_request)
    if options.is_shard:
        result.notices.append("A shard opens nothing. When all have ended, run the same command without --shard.")
    if project.context.stop.is_set() or options.is_shard or result.is_rate_limited:
        return

    _queue_retirements(project, ledger, result)
    if not options.dry_run:
        _deliver(delivery, options, result)
    if options.resume_unfinished:
        result.ledger = list(ledger.entries.values())


async def learn_topics(
    threads: Sequence[PastThread], project: Project, ledger: Ledger, calls: ModelCalls, result: Learning
) -> bool:
    """Sorts past review comments into topics, and learns the best ones. Returns False if the run cannot go on."""
    if not threads:
        return True
    try:
        await sort_into_topics(threads, ledger, calls)
    except UnfinishedError as error:
        if not _may_go_on(error, project, result):
            return False
    topics = ranked_topics(ledger.entries.values())
    merges = (entry for entry in ledger.entries.values() if entry.finished and not entry.is_topic)
    learned = {signal.url for entry in merges for signal in entry.signals}
    for held in (topic for topic in topics if topic.state == "held"):
        result.add(held)
    waiting = [CollectedSignals(topic) for topic in topics if _can_resume(topic) and _has_news(topic, learned)]
    if rest := len(waiting[TOPICS_A_RUN:]):
        result.notices.append(f"The best {TOPICS_A_RUN} topics were taken. Run again for the next of {rest} more.")
    return await _learn_from_each(waiting[:TOPICS_A_RUN], project, ledger, calls, result, hold=True)


def _has_news(topic: Entry, learned: Collection[str]) -> bool:
    """False if its only comment was learned from when its pull request was merged."""
    return len(topic.signals) > 1 or topic.signals[0].url not in learned


async def _learn_from_dismissals(
    changes: Sequence[MergedChange],
    project: Project,
    ledger: Ledger,
    calls: ModelCalls,
    result: Learning,
    *,
    hold: bool,
) -> None:
    """Learns from the reasons that came after a merge, and then from the dismissals that still have none."""
    if result.is_rate_limited:
        return
    pulls = (change for change in changes if isinstance(change, PullRequest))
    answers = [found for pull in pulls if (found := late_answers(pull, ledger.entries, project))]
    answers = [found for found in answers if _can_resume(ledger.entries.get(found.entry.key, found.entry))]
    if await _learn_from_each(answers, project, ledger, calls, result, hold=hold):
        inferred = filter(_can_resume, inferred_exceptions(list(ledger.entries.values()), project.knowledge()))
        replayable = [e for e in inferred if (seen := e.signals[0].seen) and project.remote.obtain(seen.head)]
        await _learn_from_each(list(map(CollectedSignals, replayable)), project, ledger, calls, result, hold=hold)


def _with_unfinished(changes: Sequence[MergedChange], ledger: Ledger, project: Project) -> list[MergedChange]:
    assert project.github
    entries = filter(_can_resume, ledger.entries.values())
    unfinished = [change for entry in entries if (change := from_entry(entry, project.github, project.history))]
    return list({ledger_key(change): change for change in (*unfinished, *changes)}.values())


def _can_resume(entry: Entry) -> bool:
    return not entry.finished and entry.attempts < _MAX_ATTEMPTS


def _not_yet_learned(
    changes: Sequence[MergedChange], ledger: Ledger, options: LearnOptions, result: Learning
) -> list[MergedChange]:
    remaining = []
    for change in changes:
        key = ledger_key(change)
        entry = ledger.entries.get(key)
        if entry and entry.finished:
            if options.force or entry.state == "held":
                result.add(entry)
        elif key in ledger.damaged:
            result.mark_partial(f"Nothing was learned from {key}, because its ledger entry cannot be read.")
        elif entry and entry.attempts >= _MAX_ATTEMPTS and not options.force:
            result.notices.append(f"{key} was left after {entry.attempts} attempts. `learn --pr` tries again.")
        else:
            remaining.append(change)
    return remaining


def _collect_signals(changes: Sequence[MergedChange], project: Project, result: Learning) -> list[CollectedSignals]:
    collected = []
    for number, change in enumerate(changes, 1):
        key = ledger_key(change)
        project.context.console.say(f"reading {key} ({number} of {len(changes)})")
        try:
            found = collect(change, project)
        except RateLimitError as error:  # The remaining changes would hit the same limit.
            result.mark_partial(f"Reading stopped at {key}. {error}")
            result.is_rate_limited = True
            break
        except DecisisError as error:
            result.mark_partial(f"{key} could not be read. {error}")
            continue
        # Every pull request gets a ledger entry, because the skills' use counts come from them.
        if found.discussions or found.entry.is_pull:
            collected.append(found)
    return collected


async def _learn_from_each(
    collected: Sequence[CollectedSignals],
    project: Project,
    ledger: Ledger,
    calls: ModelCalls,
    result: Learning,
    *,
    hold: bool,
) -> bool:
    """Returns False if it had to stop for a reason that would stop any further work too."""
    if any(found.discussions or found.entry.is_topic for found in collected):
        ledger.require_writable()
    for number, found in enumerate(collected, 1):
        key = found.entry.key
        project.context.console.say(f"studying {key} ({number} of {len(collected)})")
        try:
            result.add(await _ChangeLearner(found, project, ledger, calls, hold=hold).run())
        except UnfinishedError as error:
            result.add(ledger.entries.get(key, found.entry))
            if not _may_go_on(error, project, result):
                return False
    return True


def _may_go_on(error: UnfinishedError, project: Project, result: Learning) -> bool:
    """Records a failure in the result, and tells whether other work could still succeed."""
    result.mark_partial(str(error), budget=isinstance(error, OutOfBudgetError))
    return not (project.context.stop.is_set() or isinstance(error, OutOfBudgetError | NoAccessError))


class _ChangeLearner:
    """Takes a merged change or a topic from signals to proved proposals. Each step is saved, for a later run."""

    def __init__(
        self, collected: CollectedSignals, project: Project, ledger: Ledger, calls: ModelCalls, *, hold: bool
    ) -> None:
        self._collected = collected
        self._project = project
        self._ledger = ledger
        self._calls = calls
        self._hold = hold  # Whether proved lessons are held back for one pull request at the end of the run.
        stored = ledger.entries.get(collected.entry.key)
        entry = stored if stored and stored.state != "collected" else collected.entry
        is_told = entry.is_pull and not hold  # A run over history comments on no pull request.
        told = stored.told if stored else "" if is_told else None
        self._entry = entry.but(attempts=stored.attempts if stored else 0, told=told)
        self._usage_at_start = self._usage_at_last_save = calls.usage

    async def run(self) -> Entry:
        """Raises UnfinishedError after saving the progress so far."""
        try:
            if self._entry.state == "collected":
                await self._judge_comments()
            elif self._entry.is_topic:
                fetch_again(self._entry, self._project)
            knowledge = self._knowledge()
            if self._entry.state == "judged":
                await self._propose_edits(knowledge)
            await self._prove_edits(knowledge)
        except UnfinishedError as error:
            self._save(self._entry.but(attempts=self._entry.attempts + self._counts_as_attempt(error)))
            raise
        return self._entry

    async def _judge_comments(self) -> None:
        if self._entry.is_topic:
            signals = prepared(self._entry, self._project)
        else:
            signals = tuple(await judge(self._new_discussions(), self._calls, self._project))
        entry = self._entry.but(signals=signals).after("judge")
        may_hold_a_lesson = any(signal.teaches for signal in entry.signals)
        self._save(entry if may_hold_a_lesson else entry.after("propose"))

    def _new_discussions(self) -> list[Discussion]:
        """Leaves out a fix that is in the ledger already. A comment that is in a topic counts, but teaches nothing."""
        others = self._other_entries()
        fixes = {signal.fix for entry in others for signal in entry.signals if signal.fix}
        comments = {signal.url for entry in others if entry.is_topic and entry.finished for signal in entry.signals}
        new = (each for each in self._collected.discussions if each.signal.fix not in fixes)
        return [replace(each, signal=each.signal.but(held_out=each.signal.url in comments)) for each in new]

    async def _propose_edits(self, knowledge: KnowledgeFiles) -> None:
        proposals = await propose(self._entry, self._other_entries(), knowledge, self._project, self._calls)
        self._save(self._entry.but(proposals=tuple(proposals)).after("propose"))

    async def _prove_edits(self, knowledge: KnowledgeFiles) -> None:
        """Each edit is proved on top of the earlier ones that passed."""
        for index in range(len(self._entry.proposals)):
            if self._entry.finished:
                return
            if self._entry.proposals[index].status == "unproven":
                await self._prove(index, knowledge)
                self._save(self._entry)
            knowledge = _with_offered(knowledge, self._entry.proposals[index : index + 1])

    async def _prove(self, index: int, knowledge: KnowledgeFiles) -> None:
        entry, proposal = self._entry, self._entry.proposals[index]
        self._project.context.console.say(f"proving {proposal.edit.name}")
        try:
            if apply_edit(knowledge, proposal.edit) is knowledge:
                self._set_proposal(index, proposal.but(status="duplicate"))
                return
            proof = Proof(proposal, entry.signals[proposal.signal or 0], knowledge, self._project, self._calls)
        except InvalidLessonError:  # The edit built on a lesson that failed, or the skills have changed since.
            self._set_proposal(index, proposal.but(status="stale"))
            return
        async for updated in proof.run(entry, self._other_entries()):
            self._set_proposal(index, updated)

    def _set_proposal(self, index: int, proposal: Proposal) -> None:
        proposals = list(self._entry.proposals)
        proposals[index] = proposal
        self._entry = self._entry.but(proposals=tuple(proposals))

    def _counts_as_attempt(self, error: UnfinishedError) -> bool:
        """A failure counts only if it cost tokens, and not if other changes had already used part of the budget."""
        has_spent = self._calls.usage.output_tokens > self._usage_at_start.output_tokens
        was_short_of_budget = isinstance(error, OutOfBudgetError) and self._usage_at_start.requests > 0
        return has_spent and not was_short_of_budget

    def _save(self, entry: Entry) -> None:
        """Writes the entry to the ledger with its cost so far. A finished entry with lessons is queued for delivery."""
        entry = entry.but(cost_usd=self._calls.cost_since(self._usage_at_last_save, plus=entry.cost_usd))
        if entry.finished and entry.offered:
            order = max((other.order for other in self._other_entries()), default=0) + 1
            entry = entry.after("hold" if self._hold else "queue").but(order=order)
        self._entry = self._ledger.put(self._project.context.redact.model(entry))
        self._usage_at_last_save = self._calls.usage

    def _other_entries(self) -> list[Entry]:
        return [entry for entry in self._ledger.entries.values() if entry.key != self._entry.key]

    def _knowledge(self) -> KnowledgeFiles:
        """Lessons that are held for the same pull request count as written, so that a later one can amend them."""
        return with_held_lessons(self._project.knowledge(), self._other_entries() if self._hold else ())


def with_held_lessons(knowledge: KnowledgeFiles, entries: Iterable[Entry]) -> KnowledgeFiles:
    held = sorted((entry for entry in entries if entry.state == "held"), key=lambda entry: entry.order)
    return _with_offered(knowledge, (proposal for entry in held for proposal in entry.proposals))


def _with_offered(knowledge: KnowledgeFiles, proposals: Iterable[Proposal]) -> KnowledgeFiles:
    for proposal in proposals:
        if proposal.is_offered:
            with contextlib.suppress(InvalidLessonError):
                knowledge = apply_edit(knowledge, proposal.edit)
    return knowledge


def _queue_retirements(project: Project, ledger: Ledger, result: Learning) -> None:
    retired = list(propose_retirements(project.knowledge(), ledger.entries))
    ledger.update(lambda entries: [entry for entry in retired if entry.key not in entries], "Propose retirements")
    result.proposals += [proposal for entry in retired for proposal in entry.proposals]


def _deliver(delivery: Delivery, options: LearnOptions, result: Learning) -> None:
    delivery.deliver(release_held=options.one_pull_request)
    result.pull_requests += delivery.opened
    result.notices += delivery.notices
    if delivery.failures:
        result.mark_failed(*delivery.failures)
