"""`decisis eval repeats`: learns from the reviews before a date, and counts the later requests that it says first."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from datetime import datetime
from pathlib import Path

from decisis.context import Context
from decisis.errors import UsageError
from decisis.knowledge.entries import Range, Signal
from decisis.knowledge.ledger import Ledger
from decisis.learn.files import KnowledgeFiles
from decisis.learn.model_calls import ModelCalls, UnfinishedError
from decisis.learn.past_reviews import PastThread, read_past_reviews
from decisis.learn.pipeline import learn_topics, with_held_lessons
from decisis.learn.project import Project, open_project
from decisis.learn.replay import Replay, same_as
from decisis.learn.result import Learning, as_json
from decisis.learn.topics import fetched, ranked_topics, sort_into_topics
from decisis.models import LENSES, Concern
from decisis.render import phrases
from decisis.render.terminal import styled
from decisis.text.words import counted


@dataclass(frozen=True, slots=True)
class LaterComment:
    """Something that a maintainer asked for after the date, and whether a review would have said it first."""

    url: str
    topic: str
    is_repeat: bool  # It had been asked for before the date too.
    with_lessons: bool
    by_rule: bool  # A rule said it, which takes no tokens.
    without_lessons: bool


def repeats_command(context: Context, folder: Path, *, before: datetime, history: int, limit: int, form: str) -> int:
    with open_project(folder, context) as today:
        if not today.github or today.context.mode == "static":
            raise UsageError("This needs review comments and a model. Set GITHUB_TOKEN and ANTHROPIC_API_KEY.")
        past = read_past_reviews(today, history, replies_before=before)
        earlier = [thread for thread in past.threads if thread.comment.at < before]
        taught_on = {thread.pull.number for thread in earlier}
        later = [thread for thread in past.threads if thread.pull.number not in taught_on]
        tip = today.remote.git.text("rev-list", "-1", "--first-parent", f"--before={before.isoformat()}", today.tip)
        if not (earlier and later and tip):
            raise UsageError(
                f"Maintainers opened {counted(len(earlier), 'thread')} before {before:%Y-%m-%d} and {len(later)} "
                "after. Choose a date with some on both sides, or raise --history."
            )
        result = Learning(notices=list(past.notices))
        # The skills, instructions and code of today could give away what was asked for later.
        measuring = _measure(earlier, later, limit, replace(today, tip=tip), result)
        requests = today.context.run(measuring, today.repo.folder)
    _print(requests, result, form, context)
    return result.exit_code()


async def _measure(
    earlier: Sequence[PastThread], later: Sequence[PastThread], limit: int, project: Project, result: Learning
) -> list[LaterComment]:
    ledger, calls = Ledger(project.remote, project.sign, dry_run=True), ModelCalls(project)
    ledger.entries = {}
    requests: list[LaterComment] = []
    if await learn_topics(earlier, project, ledger, calls, result):
        reviews = _Reviews(calls, with_held_lessons(project.knowledge(), ledger.entries.values()), project.knowledge())
        known = {signal.url for entry in ledger.entries.values() for signal in entry.signals}
        try:
            await sort_into_topics(later, ledger, calls)
            asked = [
                (topic.title, topic.signals[0].url in known, signal)
                for topic in ranked_topics(ledger.entries.values())
                for signal in {signal.pull: signal for signal in topic.signals if signal.url not in known}.values()
            ]
            # The repeats come first, because only they can show what learning is worth.
            for title, is_repeat, signal in sorted(asked, key=lambda ask: (not ask[1], ask[2].at)):
                if len(requests) < limit and (found := fetched(signal, project)):
                    requests.append(LaterComment(signal.url, title, is_repeat, *await reviews.say(found)))
        except UnfinishedError as error:
            result.mark_partial(str(error))
    result.usage = calls.usage
    return requests


class _Reviews:
    """Reviews whole changes as a pull request's run would, each once with the lessons and once without."""

    def __init__(self, calls: ModelCalls, with_lessons: KnowledgeFiles, without: KnowledgeFiles) -> None:
        self._calls = calls
        self._knowledge = {True: with_lessons, False: without}
        self._done: dict[tuple[Range, bool], list[Concern]] = {}

    async def say(self, signal: Signal) -> tuple[bool, bool, bool]:
        """Returns whether the comment's point is raised with the lessons, by one of their rules, and without them."""
        without = await self._raising(signal, has_lessons=False)
        found = await self._raising(signal, has_lessons=True) if self._knowledge[True].written else without
        return bool(found), any(concern.is_from_rule for concern in found), bool(without)

    async def _raising(self, signal: Signal, *, has_lessons: bool) -> list[Concern]:
        assert signal.seen
        key = signal.seen, has_lessons
        if key not in self._done:
            self._done[key] = await Replay(self._calls, self._knowledge[has_lessons], LENSES).concerns(signal.seen)
        return await same_as(signal, self._done[key], self._calls)


def _print(requests: Sequence[LaterComment], result: Learning, form: str, context: Context) -> None:
    groups = {"repeats": [r for r in requests if r.is_repeat], "new": [r for r in requests if not r.is_repeat]}
    totals = {
        name: {"asked": len(group)}
        | {
            field: sum(getattr(each, field) for each in group)
            for field in ("with_lessons", "by_rule", "without_lessons")
        }
        for name, group in groups.items()
    }
    if form == "json":
        data = {**as_json(result), **totals, "requests": list(map(asdict, requests))}
        context.console.json(context.redact.strings(data))
    else:
        lines = [f"{'said first' if r.with_lessons else 'missed':<11}{r.topic}  {r.url}" for r in requests]
        lines += ["", f"Lessons learned: {sum(proposal.is_offered for proposal in result.proposals)}"]
        for label, total in zip(("Asked for again", "Asked for the first time"), totals.values(), strict=True):
            lines.append(
                f"{label}: {total['asked']}. Said first with the lessons: {total['with_lessons']} "
                f"({total['by_rule']} by a rule). Without them: {total['without_lessons']}."
            )
        context.console.show(styled(context.redact("\n".join([*lines, *result.reasons, phrases.cost(result.usage)]))))
    for notice in result.notices:
        context.console.say(notice, "yellow")
