"""The model's part of a review: three reviewers in parallel, then the verifier."""

import asyncio
import time
from collections.abc import Sequence

from decisis.agent.allowance import Allowance, estimate_tokens
from decisis.agent.runner import Runner
from decisis.agent.task import Ending, Session, Sheet, Task
from decisis.agent.tools import Toolbox
from decisis.context import briefing
from decisis.context.diff import fit
from decisis.domain.change import Change, FileChange
from decisis.domain.concern import LENSES, Concern, Lens, reaches
from decisis.domain.config import Config, Role
from decisis.domain.model import Model, Prefix
from decisis.domain.patterns import path_matcher
from decisis.domain.progress import Step
from decisis.domain.pulls import Note
from decisis.domain.usage import Usage
from decisis.domain.words import counted
from decisis.review.answers import SUBMIT_CONCERNS, SUBMIT_VERDICTS
from decisis.review.concern_sheet import ConcernSheet
from decisis.review.gather import Knowledge
from decisis.review.locate import Locator
from decisis.review.merge import Accounts, combine
from decisis.review.subject import Ports
from decisis.review.verdict_sheet import VerdictSheet
from decisis.skills.select import change_words, select_skills
from decisis.symbols.view import symbol_view

MAX_DIFF_TOKENS = 200_000
# Of the money and of the time. The verifier also gets whatever the reviewers leave.
_VERIFIER_SHARE = 0.25
# A verifier judges from the code and from the skills that a concern cites; it does not go looking for more.
_VERIFIER_TOOLS = ("read", "grep", "find_references", "glob", "history")


def _reviewers_share(config: Config) -> float:
    return 1 - _VERIFIER_SHARE if config.verify else 1


def _reviewer_allowance(config: Config, lens: Lens) -> Allowance:
    dollars = config.budget_usd * _reviewers_share(config) / len(LENSES)
    return Allowance(dollars, config.model_for(lens), config.prices)


def affordable(files: Sequence[FileChange], config: Config) -> tuple[list[FileChange], bool]:
    """The files that the reviewers can be shown, and whether more money would have bought all of them."""
    room = min(_reviewer_allowance(config, lens).opening_tokens() for lens in LENSES)
    shown = fit(files, min(room, MAX_DIFF_TOKENS), estimate_tokens)
    return shown, room < MAX_DIFF_TOKENS


class Panel:
    """Keeps the account of what its roles spent and how each of them ended."""

    def __init__(self, model: Model, ports: Ports, config: Config, change: Change, knowledge: Knowledge) -> None:
        self._model = model
        self._ports = ports
        self._config = config
        self._change = change
        self._knowledge = knowledge
        self._began = time.monotonic()
        self._toolbox = Toolbox(ports.workspace, change, path_matcher(config.ignore), knowledge.skills)
        self._locator = Locator(self._toolbox, change, ports.redact)
        self._allowances: list[Allowance] = []
        self._given: set[str] = set()
        self.endings: dict[Role, Ending] = {}

    @property
    def usage(self) -> Usage:
        return sum((allowance.usage for allowance in self._allowances), Usage())

    @property
    def skills(self) -> tuple[str, ...]:
        used = self._given | self._toolbox.loaded_skills
        return tuple(name for name in self._knowledge.skills if name in used)

    def convene(self, shown: Sequence[FileChange], left_out: dict[str, str], notes: Sequence[Note]) -> Runner:
        """Writes the prefix that every role shares."""
        ports, knowledge = self._ports, self._knowledge
        symbols = symbol_view(self._change, shown, ports.workspace, path_matcher(self._config.ignore))
        system = (
            briefing.system_text(knowledge.prompts["shared"], ports.today, self._config.language),
            briefing.rules_text(knowledge.instructions, knowledge.decisions, change_words(shown)),
        )
        prefix = Prefix(
            tools=(*(tool.spec for tool in self._toolbox.tools), SUBMIT_CONCERNS, SUBMIT_VERDICTS),
            system=tuple(map(ports.redact, system)),
            change=ports.redact(briefing.change_text(self._change, shown, left_out, notes, symbols)),
        )
        return Runner(Session(self._model, prefix, ports.redact, ports.progress), ports.stop)

    async def review(self, runner: Runner, lenses: Sequence[Lens]) -> tuple[list[Concern], list[Concern]]:
        """The located concerns of all reviewers, and those whose quotes could not be found."""
        sheets = await asyncio.gather(*(self._review(runner, lens) for lens in lenses))
        return [c for sheet in sheets for c in sheet.concerns], [c for sheet in sheets for c in sheet.discarded]

    async def verify(self, runner: Runner, groups: Sequence[Accounts]) -> list[Concern]:
        """One concern for each group. No tokens go to what a check proved or what would not be shown."""
        config = self._config
        doubted, settled = [], []
        for accounts in groups:
            concern = combine(accounts)
            if config.verify and concern.source == "model" and reaches(concern.severity, config.shown_from):
                doubted.append(accounts)
            else:
                settled.append(concern)
        if not doubted:
            return settled
        sheet = VerdictSheet(doubted, self._locator)
        cited = dict.fromkeys(name for accounts in doubted for name in combine(accounts).skills)
        skills = briefing.skills_text([self._knowledge.skills[name] for name in cited])
        left = config.budget_usd - sum(allowance.spent for allowance in self._allowances)
        allowance = Allowance(left, config.model_for("verifier"), config.prices)
        await self._run(runner, "verifier", (skills, sheet.docket()), sheet, allowance)
        concerns = sheet.concerns
        self._report("verifier", f"{sum(c.verdict == 'confirmed' for c in concerns)} confirmed")
        return settled + concerns

    async def _review(self, runner: Runner, lens: Lens) -> ConcernSheet:
        knowledge = self._knowledge
        selection = select_skills(list(knowledge.skills.values()), lens)
        self._given.update(skill.name for skill in selection.given)
        sheet = ConcernSheet(lens, self._locator, knowledge.skills, {d.id for d in knowledge.decisions})
        skills = briefing.skills_text(selection.given, selection.listed)
        await self._run(runner, lens, (skills,), sheet, _reviewer_allowance(self._config, lens))
        self._report(lens, counted(len(sheet.concerns), "concern"))
        return sheet

    async def _run(self, runner: Runner, role: Role, parts: Sequence[str], sheet: Sheet, money: Allowance) -> None:
        config, verifies = self._config, role == "verifier"
        self._allowances.append(money)
        self._ports.progress(Step(role, "working", "reading"))
        task = Task(
            role=role,
            text=briefing.role_text(role, self._knowledge.prompts[role], *parts),
            model=config.model_for(role),
            effort=config.effort_for(role),
            tools=tuple(tool for tool in self._toolbox.tools if not verifies or tool.spec.name in _VERIFIER_TOOLS),
            sheet=sheet,
            allowance=money,
            max_turns=config.max_turns,
            deadline=self._began + config.timeout_s * (1 if verifies else _reviewers_share(config)),
        )
        self.endings[role] = await runner.run(task)

    def _report(self, role: Role, result: str) -> None:
        finished = self.endings[role].state == "finished"
        self._ports.progress(Step(role, "done", result) if finished else Step(role, "failed", "did not finish"))
