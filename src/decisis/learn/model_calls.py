"""Makes the model calls of a learning run, single questions and whole reviews alike, from one budget."""

from collections.abc import Iterable
from dataclasses import replace
from typing import TypeVar

from pydantic import BaseModel

from decisis.config import Role
from decisis.errors import DecisisError
from decisis.git.change import FileChange
from decisis.git.tree import Tree
from decisis.knowledge.prompts import load_prompts
from decisis.learn.project import Project
from decisis.llm.budget import Budget
from decisis.llm.question import Question, WholeAnswer
from decisis.llm.tools import Tool
from decisis.models import WHOLE, Report, StopReason, Usage, total_cost
from decisis.review.diff_text import diff_text, heading
from decisis.review.pipeline import review
from decisis.review.request import ReviewRequest
from decisis.text.paths import is_test_or_docs

A = TypeVar("A", bound=BaseModel)

_MAX_DIFF_CHARACTERS = 40_000


class UnfinishedError(DecisisError):
    """A model call did not finish. The progress so far is kept, and a later run resumes from there."""


class OutOfBudgetError(UnfinishedError):
    def __init__(self) -> None:
        super().__init__("The learning budget is spent. Run again to go on, or raise `learn_budget_usd`.")


class NoAccessError(UnfinishedError):
    """The API key, the credit or the model's name is wrong, so every further call would fail too."""


class ModelCalls:
    def __init__(self, project: Project) -> None:
        self.redact = project.context.redact
        self._context = project.context
        self._prompts = load_prompts(Tree(project.repo, project.tip))
        self._budget = Budget(project.config.learn_budget_usd)

    @property
    def usage(self) -> Usage:
        return self._budget.usage

    def cost_since(self, earlier: Usage, *, plus: float | None) -> float | None:
        """Adds the dollars spent since `earlier` to a stored cost."""
        return total_cost([plus, self.usage.cost_usd, earlier.cost_usd and -earlier.cost_usd])

    async def ask(
        self, role: Role, name: str, material: str, answer: WholeAnswer[A], tools: tuple[Tool, ...] = ()
    ) -> A:
        """Asks one question with the prompt called `name`. Raises UnfinishedError."""
        question = Question(
            role=role,
            name=name,
            system=(self._prompts["learning"],),
            material=material,
            prompt=self._prompts[name],
            receiver=answer,
            tools=tools,
            budget=self._budget.part(self._budget.left),
        )
        result = await self._context.ask(question)
        if result.answered and answer.value:
            return answer.value
        if result.stop is StopReason.BUDGET:
            raise OutOfBudgetError
        kind = NoAccessError if result.stop is StopReason.NO_ACCESS else UnfinishedError
        raise kind(f"The {name} did not finish. {result.message}")

    async def review(self, request: ReviewRequest) -> Report:
        """Reviews a past change. Raises UnfinishedError if a role did not finish. Unreadable files do not matter."""
        review_budget = self._context.config.budget_usd
        is_short = self._budget.left < review_budget
        budget = self._budget.part(min(review_budget, max(self._budget.left, 0)))
        report = await review(replace(request, budget=budget), self._context)
        was_read = any(file.status == "reviewed" for file in report.files)
        if report.outcome in WHOLE or (was_read and not report.unfinished):
            return report
        if is_short and report.over_budget:
            raise OutOfBudgetError
        kind = NoAccessError if StopReason.NO_ACCESS in report.unfinished else UnfinishedError
        raise kind(f"A replay of {request.head[:7]} did not finish. {' '.join(report.reasons)}")


def diff_around(files: Iterable[FileChange], *paths: str, room: int = _MAX_DIFF_CHARACTERS) -> str:
    """As much of the diff as fits in a prompt: first the files at `paths`, then source files, then tests and docs."""

    def order(file: FileChange) -> tuple[bool, bool]:
        return {file.path, file.base_path}.isdisjoint(paths), is_test_or_docs(file.path)

    parts: list[str] = []
    for file in sorted(files, key=order):
        text = diff_text(file)
        if len(text) > room:
            text = f"{text[:room]}\n[cut]" if not parts else f"=== {heading(file)}, not shown"
        parts.append(text)
        room = max(room - len(text), 0)
    return "\n\n".join(parts[:50]) or "Nothing changed."
