"""Every model call of a learning run, single roles and whole reviews alike, paid from one budget."""

from collections.abc import Iterable
from dataclasses import replace
from typing import TypeVar

from pydantic import BaseModel

from decisis.config import Config, Role
from decisis.errors import DecisisError
from decisis.git.change import FileChange
from decisis.knowledge.prompts import Prompts
from decisis.learn.files import Shelf
from decisis.llm.catalog import DEAREST
from decisis.llm.question import Form
from decisis.llm.tools import Tool
from decisis.models import WHOLE, Report, Usage
from decisis.review.consult import Question, consult
from decisis.review.diff_text import diff_text, heading
from decisis.review.pipeline import review_change
from decisis.review.request import Ports, Subject
from decisis.text.paths import is_test_or_docs

A = TypeVar("A", bound=BaseModel)

_DIFF_CHARACTERS = 40_000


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
        report = await review_change(subject, replace(self._ports, repo=shelf, skills=shelf), config)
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


def diff_around(files: Iterable[FileChange], path: str) -> str:
    """As much as there is room for: the file in question, then source, then tests and docs."""
    parts: list[str] = []
    room = _DIFF_CHARACTERS
    for file in sorted(files, key=lambda file: (path not in (file.path, file.base_path), is_test_or_docs(file.path))):
        text = diff_text(file)
        if len(text) > room:
            text = f"{text[:room]}\n[cut]" if not parts else f"=== {heading(file)}, not shown"
        parts.append(text)
        room = max(room - len(text), 0)
    return "\n\n".join(parts[:200]) or "Nothing changed."
