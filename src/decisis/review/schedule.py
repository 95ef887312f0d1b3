"""Has a panel read each part of a change, several at once, within one budget and one time limit."""

import asyncio
import time
from collections.abc import Collection, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, replace

from decisis.context import briefing
from decisis.domain.change import FileChange, changed_paths
from decisis.domain.concern import LENSES, Concern
from decisis.domain.patterns import path_matcher
from decisis.domain.pulls import Note
from decisis.review.news import News
from decisis.review.outcome import INTERRUPTED, OVER_BUDGET, OVER_TIME, PartResult
from decisis.review.panel import Brief, Panel
from decisis.review.parts import split_into_parts
from decisis.skills.select import change_words, in_scope
from decisis.symbols.view import symbol_view

PART_TOKENS = 50_000
_SMALLEST_PART_TOKENS = 2_000


@dataclass(frozen=True, slots=True)
class Workload:
    """What is to be read and judged."""

    news: News
    notes: Sequence[Note]
    left_out: Mapping[str, str]  # By path, why a changed file is not shown.
    flagged: Collection[str]  # The paths in which a check found something.
    retried: Sequence[Concern]  # Of earlier runs, for the verifier.


async def review_parts(brief: Brief, work: Workload) -> list[PartResult]:
    """Parts start in order, so that what a limit cuts is the least risky."""
    config, knowledge = brief.config, brief.knowledge
    affordable = min(brief.allowance(lens).opening_tokens() for lens in LENSES)
    room = max(min(PART_TOKENS, affordable), _SMALLEST_PART_TOKENS)
    parts = split_into_parts(work.news.files, room, work.flagged) or [[]]
    home = {file.path: number for number, part in reversed(list(enumerate(parts))) for file in part}
    system = (
        briefing.system_text(knowledge.prompts["shared"], brief.ports.today, config.language),
        briefing.rules_text(knowledge.instructions, knowledge.decisions, change_words(work.news.files)),
    )
    seats = asyncio.Semaphore(max(config.concurrency // len(LENSES), 1))
    preparing, admitting = asyncio.Lock(), asyncio.Lock()  # Like the seats, they go to whoever asked first.

    async def review(number: int, part: Sequence[FileChange]) -> PartResult:
        retried = [concern for concern in work.retried if home.get(concern.path, 0) == number]
        result = PartResult(frozenset(file.path for file in part))
        label = f"{number + 1}/{len(parts)}" if len(parts) > 1 else ""
        async with seats:
            async with preparing:
                if obstacle := _obstacle(brief):
                    return replace(result, cut=obstacle)
                panel = await asyncio.to_thread(_panel_for, brief, work, part, label, system)
            with closing(panel):
                async with admitting:
                    dollars = await panel.admit(parts_left=len(parts) - number)
                if (obstacle := _obstacle(brief)) or dollars is None:
                    return replace(result, cut=obstacle or OVER_BUDGET)
                concerns = await panel.review(dollars, retried)
        return PartResult(result.paths, concerns, panel.same, panel.endings, panel.usage, panel.skills)

    return await asyncio.gather(*(review(number, part) for number, part in enumerate(parts)))


def _obstacle(brief: Brief) -> str | None:
    if brief.ports.stop.is_set():
        return INTERRUPTED
    return OVER_TIME if time.monotonic() >= brief.reviewers_deadline else None


def _panel_for(brief: Brief, work: Workload, part: Sequence[FileChange], label: str, system: Sequence[str]) -> Panel:
    change, subject = brief.change, brief.subject
    symbols = symbol_view(change, part, brief.ports.workspace, path_matcher(brief.config.ignore))
    elsewhere = {file.path for file in work.news.files} - {file.path for file in part}
    left_out = {**work.left_out, **dict.fromkeys(elsewhere, "in another part")}
    is_rereview = subject.past.reading is not None
    preface = briefing.preface(label, subject.focus, is_rereview=is_rereview)
    text = briefing.change_text(change, part, left_out, work.notes, symbols, preface)
    skills = in_scope(brief.knowledge.skills.values(), changed_paths(part or work.news.undone))
    return Panel(brief, label, system, text, skills)
