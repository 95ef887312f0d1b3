"""The model's work on one part of a change: three reviewers in parallel, then the verifier."""

import asyncio
import time
from collections.abc import Collection, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace

from decisis.analysis.symbols.view import symbol_view
from decisis.config import Config, Role
from decisis.git.change import Change, FileChange, changed_paths
from decisis.knowledge.ranking import change_words, in_scope, select_skills
from decisis.llm.budget import Allowance, Purse, estimate_tokens
from decisis.llm.conversation import Runner
from decisis.llm.messages import Model, Prefix
from decisis.llm.question import Ending, Session, Sheet, Task
from decisis.llm.tools import Toolbox
from decisis.models import DISPROVED, LENSES, Concern, Lens, Note, Skill, Usage, reaches
from decisis.review import briefing
from decisis.review.answers import SUBMIT_CONCERNS, SUBMIT_VERDICTS
from decisis.review.chunks import split_into_chunks
from decisis.review.coverage import INTERRUPTED, OVER_BUDGET, OVER_TIME, ChunkResult
from decisis.review.delta import Delta
from decisis.review.duplicates import without_copies
from decisis.review.gather import Knowledge
from decisis.review.locate import Locator
from decisis.review.request import Ports, Subject
from decisis.review.reviewers import ConcernSheet
from decisis.review.verify import VerdictSheet
from decisis.runlog import Step
from decisis.text.globs import path_matcher
from decisis.text.words import counted

# Of the money and of the time. The verifier also gets whatever the reviewers leave.
_VERIFIER_SHARE = 0.25
_ROLE_TOKENS = 6_000  # The tools, a role's prompt and its skills.

CHUNK_TOKENS = 50_000
_SMALLEST_PART_TOKENS = 2_000


@dataclass(frozen=True, slots=True)
class Brief:
    """What the panels of one review have in common."""

    subject: Subject
    change: Change
    knowledge: Knowledge
    model: Model
    ports: Ports
    config: Config
    began: float  # On the monotonic clock.
    purse: Purse
    # What a new concern might repeat: earlier ones and the checks'. Each panel adds its own for the later verifiers.
    known: list[Concern] = field(default_factory=list)

    @property
    def reviewers_share(self) -> float:
        return 1 - _VERIFIER_SHARE if self.config.verify else 1

    @property
    def reviewers_deadline(self) -> float:
        return self.began + self.config.timeout_s * self.reviewers_share

    @property
    def lenses(self) -> Sequence[Lens]:
        return LENSES[:1] if self.subject.generalist else self.subject.lenses

    def money_share(self, role: Role) -> float:
        if role == "verifier":
            return _VERIFIER_SHARE
        return self.reviewers_share / (1 if self.subject.generalist else len(LENSES))

    def allowance(self, role: Role) -> Allowance:
        config = self.config
        return Allowance(config.budget_usd * self.money_share(role), config.model_for(role), config.prices, self.purse)


class Panel:
    """Keeps the account of what its roles spent and how each of them ended."""

    def __init__(self, brief: Brief, label: str, system: Sequence[str], text: str, skills: Sequence[Skill]) -> None:
        ports = brief.ports
        self._brief = brief
        self._label = label
        self._skills = skills
        self._toolbox = Toolbox(ports.repo, brief.change, path_matcher(brief.config.ignore), brief.knowledge.skills)
        self._locator = Locator(self._toolbox, brief.change, ports.redact)
        tools = (*(tool.spec for tool in self._toolbox.tools), SUBMIT_CONCERNS, SUBMIT_VERDICTS)
        prefix = Prefix(tools, tuple(map(ports.redact, system)), ports.redact(text))
        self._runner = Runner(Session(brief.model, prefix, ports.redact, ports.progress, ports.journal), ports.stop)
        self._tokens = estimate_tokens("".join((*system, text))) + _ROLE_TOKENS
        roles: Sequence[Role] = (*brief.lenses, "verifier") if brief.config.verify else brief.lenses
        self._allowances = {role: brief.allowance(role) for role in roles}
        self._given: set[str] = set()
        self.endings: dict[Role, Ending] = {}
        self.same: dict[str, str] = {}  # By a concern's id, the one that the verifier says it duplicates.

    @property
    def usage(self) -> Usage:
        return sum((allowance.usage for allowance in self._allowances.values()), Usage())

    @property
    def skills(self) -> set[str]:
        return self._given | self._toolbox.loaded_skills

    async def admit(self, parts_left: int) -> float | None:
        """Waits for its turn at the money, and returns the most it may spend. None if that buys no bare answers."""
        brief, purse = self._brief, self._brief.purse
        first: Sequence[Role] = brief.lenses or ("verifier",)
        reviewers = [(self._allowances[role], 1 / brief.money_share(role)) for role in first]
        need = max((each.need(self._tokens).times(seats) for each, seats in reviewers), key=lambda need: need.worst)
        await purse.admit({each: need.times(brief.money_share(role)) for role, each in self._allowances.items()})
        if any(each.bare_answer(self._tokens) * seats > purse.left for each, seats in reviewers):
            return None
        return min(purse.left, max(need.worst, purse.left / parts_left))

    async def review(self, dollars: float, retried: Sequence[Concern]) -> list[Concern]:
        """The reviewers' concerns and the earlier ones that are `retried`, with their verdicts."""
        sheets = await asyncio.gather(*(self._run_reviewer(lens, dollars) for lens in self._brief.lenses))
        raised = without_copies([concern for sheet in sheets for concern in sheet.concerns])
        config = self._brief.config
        doubted = [concern for concern in raised if config.verify and reaches(concern.severity, config.shown_from)]
        left = dollars - sum(each.spent for each in self._allowances.values())
        judged = await self._verify(doubted, retried, left) if doubted or retried else []
        return [*(concern for concern in raised if concern not in doubted), *judged]

    def close(self) -> None:
        for allowance in self._allowances.values():
            self._brief.purse.dismiss(allowance)

    async def _run_reviewer(self, lens: Lens, dollars: float) -> ConcernSheet:
        knowledge, generalist = self._brief.knowledge, self._brief.subject.generalist
        selections = [select_skills(self._skills, each) for each in (LENSES if generalist else (lens,))]
        given = list(dict.fromkeys(skill for selection in selections for skill in selection.given))
        self._given.update(skill.name for skill in given)
        skills = briefing.skills_text(given, [skill for selection in selections for skill in selection.listed])
        sheet = ConcernSheet(lens, self._locator, knowledge.skills, {d.id for d in knowledge.decisions})
        name = "general" if generalist else lens
        await self._run(lens, name, (skills,), sheet, dollars * self._brief.money_share(lens))
        self._conclude(lens, name, counted(len(sheet.concerns), "concern"))
        return sheet

    async def _verify(self, raised: Sequence[Concern], retried: Sequence[Concern], dollars: float) -> list[Concern]:
        brief, doubted = self._brief, [*raised, *retried]
        sheet = VerdictSheet(doubted, brief.known, brief.subject.past.remarks, brief.subject.findings, self._locator)
        brief.known.extend(raised)
        cited = dict.fromkeys(name for concern in doubted for name in concern.skills if name in brief.knowledge.skills)
        skills = briefing.skills_text([brief.knowledge.skills[name] for name in cited])
        await self._run("verifier", "verifier", (skills, sheet.listing()), sheet, dollars)
        concerns, has_answered = sheet.concerns, self.endings["verifier"].answered
        self._conclude("verifier", "verifier", f"{sum(c.verdict == 'confirmed' for c in concerns)} confirmed")
        self.same = sheet.same
        # A verifier that broke off might have taken a verdict back, so it closes nothing.
        return [c for c in concerns if has_answered or not (c.earlier and c.verdict in DISPROVED)]

    async def _run(self, role: Role, name: str, parts: Sequence[str], sheet: Sheet, dollars: float) -> None:
        brief, config, verifies = self._brief, self._brief.config, role == "verifier"
        self._allowances[role].dollars = dollars
        brief.ports.progress(Step(self._lane(name), "working", "reading"))
        task = Task(
            role=self._lane(name),
            text=briefing.role_text(name, brief.knowledge.prompts[name], *parts),
            model=config.model_for(role),
            effort=config.effort_for(role),
            tools=self._toolbox.reading if verifies else self._toolbox.tools,
            sheet=sheet,
            allowance=self._allowances[role],
            max_turns=config.max_turns,
            deadline=brief.began + config.timeout_s if verifies else brief.reviewers_deadline,
        )
        self.endings[role] = await self._runner.run(task)
        brief.purse.dismiss(task.allowance)

    def _conclude(self, role: Role, name: str, result: str) -> None:
        lane, finished = self._lane(name), self.endings[role].state == "finished"
        self._brief.ports.progress(Step(lane, "done", result) if finished else Step(lane, "failed", "did not finish"))

    def _lane(self, name: str) -> str:
        return f"{name} {self._label}".strip()


@dataclass(frozen=True, slots=True)
class Workload:
    """What is to be read and judged."""

    delta: Delta
    notes: Sequence[Note]
    left_out: Mapping[str, str]  # By path, why a changed file is not shown.
    flagged: Collection[str]  # The paths in which a check found something.
    retried: Sequence[Concern]  # Of earlier runs, for the verifier.


async def review_parts(brief: Brief, work: Workload) -> list[ChunkResult]:
    """Parts start in order, so that what a limit cuts is the least risky."""
    config, knowledge = brief.config, brief.knowledge
    affordable = min(brief.allowance(lens).opening_tokens() for lens in LENSES)
    room = max(min(CHUNK_TOKENS, affordable), _SMALLEST_PART_TOKENS)
    parts = split_into_chunks(work.delta.files, room, work.flagged) or [[]]
    home = {file.path: number for number, part in reversed(list(enumerate(parts))) for file in part}
    system = (
        briefing.system_text(knowledge.prompts["shared"], brief.ports.today, config.language),
        briefing.rules_text(knowledge.instructions, knowledge.decisions, change_words(work.delta.files)),
    )
    seats = asyncio.Semaphore(max(config.concurrency // len(LENSES), 1))
    preparing, admitting = asyncio.Lock(), asyncio.Lock()  # Like the seats, they go to whoever asked first.

    async def review(number: int, part: Sequence[FileChange]) -> ChunkResult:
        retried = [concern for concern in work.retried if home.get(concern.path, 0) == number]
        result = ChunkResult(frozenset(file.path for file in part))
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
        return ChunkResult(result.paths, concerns, panel.same, panel.endings, panel.usage, panel.skills)

    return await asyncio.gather(*(review(number, part) for number, part in enumerate(parts)))


def _obstacle(brief: Brief) -> str | None:
    if brief.ports.stop.is_set():
        return INTERRUPTED
    return OVER_TIME if time.monotonic() >= brief.reviewers_deadline else None


def _panel_for(brief: Brief, work: Workload, part: Sequence[FileChange], label: str, system: Sequence[str]) -> Panel:
    change, subject = brief.change, brief.subject
    symbols = symbol_view(change, part, brief.ports.repo, path_matcher(brief.config.ignore))
    elsewhere = {file.path for file in work.delta.files} - {file.path for file in part}
    left_out = {**work.left_out, **dict.fromkeys(elsewhere, "in another part")}
    is_rereview = subject.past.reading is not None
    preface = briefing.preface(label, subject.focus, is_rereview=is_rereview)
    text = briefing.change_text(change, part, left_out, work.notes, symbols, preface)
    skills = in_scope(brief.knowledge.skills.values(), changed_paths(part or work.delta.undone))
    return Panel(brief, label, system, text, skills)
