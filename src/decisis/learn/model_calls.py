"""Every model call of a learning run, single roles and whole reviews alike, paid from one budget."""

from dataclasses import replace
from typing import TypeVar

from pydantic import BaseModel

from decisis.agent.form import Form
from decisis.agent.tools import Tool
from decisis.context.prompts import Prompts
from decisis.domain.config import Config, Role
from decisis.domain.errors import DecisisError
from decisis.domain.report import WHOLE, Report
from decisis.domain.usage import DEAREST, Usage
from decisis.learn.shelf import Shelf
from decisis.review.consult import Question, consult
from decisis.review.pipeline import review_change
from decisis.review.subject import Ports, Subject

A = TypeVar("A", bound=BaseModel)


class UnfinishedError(DecisisError):
    """A model's answer is lacking. What was done so far is kept, and a later run goes on from there."""


class OutOfBudgetError(UnfinishedError):
    def __init__(self) -> None:
        super().__init__("The learning budget is spent. Run again to go on, or raise `learn_budget_usd`.")


class ModelCalls:
    def __init__(self, ports: Ports, config: Config, prompts: Prompts) -> None:
        self._ports = ports
        self._config = config
        self._prompts = prompts
        self._left = config.learn_budget_usd
        self.usage = Usage()

    async def ask(self, role: Role, prompt: str, material: str, form: Form[A], tools: tuple[Tool, ...] = ()) -> A:
        question = Question(role, prompt, self._prompts["learning"], material, self._prompts[prompt], form, tools)
        ending, usage = await consult(question, self._ports, self._config, self._left)
        self._pay(usage)
        if ending.answered and form.answer:
            return form.answer
        if ending.over_budget and "budget_usd" in ending.reason:
            raise OutOfBudgetError
        raise UnfinishedError(f"The {prompt} did not finish. {ending.reason}")

    async def review(self, subject: Subject, shelf: Shelf, path: str = "") -> Report:
        """Raises unless every role finished and `path` was read. Other files may have been too large."""
        config = self._config
        short = self._left < config.budget_usd
        if short:
            config = config.model_copy(update={"budget_usd": max(self._left, 0)})
        report = await review_change(subject, replace(self._ports, workspace=shelf, skills=shelf), config)
        self._pay(report.usage)
        unread = {file.path: file.reason for file in report.files if file.status == "unreviewed"}
        only_others = path and path not in unread and len(report.reasons) == len(set(unread.values())) and not short
        if report.outcome in WHOLE or only_others:
            return report
        if short and report.over_budget:
            raise OutOfBudgetError
        raise UnfinishedError(f"A replay of {subject.head[:7]} did not finish. {' '.join(report.reasons)}")

    def _pay(self, usage: Usage) -> None:
        self.usage += usage
        self._left -= DEAREST.cost(usage) if usage.cost_usd is None else usage.cost_usd
