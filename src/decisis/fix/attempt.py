"""Takes one fixer's patches: applies each, tests it, and says what failed."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from pydantic import Field, ValidationError

from decisis.config import Config
from decisis.fix.edits import BadEditError, Edit, apply_edits
from decisis.fix.worktree import Worktrees
from decisis.git.repository import Repository
from decisis.llm.messages import ToolSpec
from decisis.llm.question import Answer, explain
from decisis.text.paths import is_test

_SUBMISSIONS = 3  # A role's conversation ends after as many refused answers.
_AGAIN = "Submit the whole patch again. It is applied to the head, not on top of the last one."


class Patch(Answer):
    edits: list[Edit] = Field(description="The fix. Empty if you have none.")
    tests: list[Edit] = Field(default=[], description="A test that fails without the fix and passes with it.")
    summary: str = Field(description="One line, as for a commit.")


@dataclass(frozen=True, slots=True)
class Candidate:
    """A patch with which the tests pass."""

    commit: str
    summary: str
    size: int  # The lines that it changes, without its tests.
    has_proof: bool  # Its test fails without the fix, where the other tests pass.
    needs_test_edits: bool  # The tests, as they were, fail with the fix. It may have weakened them.


@dataclass
class Attempt:
    head: str
    repo: Repository
    worktrees: Worktrees
    config: Config
    head_passes: bool
    concern_path: str
    rules: Collection[str]
    candidates: list[Candidate] = field(default_factory=list)
    submissions: int = 0
    problem: str = "No patch was submitted."

    tool = ToolSpec("submit_patch", "Submit a patch. It is tested, and a failure comes back to you.", Patch, True)

    summary = "answered"

    @property
    def is_spent(self) -> bool:
        return self.submissions >= _SUBMISSIONS

    def receive(self, answer: Mapping[str, Any]) -> str | None:
        self.submissions += 1
        try:
            return self._try(Patch.model_validate(answer))
        except ValidationError as error:
            self.problem = f"The patch is malformed: {explain(error)}."
        except BadEditError as error:
            self.problem = str(error)
        return f"{self.problem} {_AGAIN}"

    def _try(self, patch: Patch) -> str | None:
        summary = " ".join(patch.summary.split())[:120]
        if not patch.edits:
            self.problem = f"The fixer offered no patch: {summary}"
            return None
        fix, whole = self._commit(patch.edits), self._commit([*patch.edits, *patch.tests])
        size = sum(len(file.added) + len(file.removed) for file in self.repo.change(self.head, fix).files)
        if not size:
            raise BadEditError("The edits change nothing.")
        tests_alone = self._part(patch.tests) if patch.tests and self.head_passes else None
        if not (run := self.worktrees.test(whole)).passed:
            self.problem = "The tests fail with its last patch."
            return f"The tests fail with this patch. {_AGAIN}\n\n{run.output}"
        has_proof = bool(tests_alone and not self.worktrees.test(tests_alone).passed)
        code = self._part([edit for edit in patch.edits if edit.path == self.concern_path or not is_test(edit.path)])
        needs_test_edits = not (code and self.worktrees.test(code).passed)
        self.candidates.append(Candidate(whole, summary, size, has_proof, needs_test_edits))
        if tests_alone and not has_proof:
            return f"The tests pass, but so they do with your test alone: it does not show the defect. {_AGAIN}"
        return None

    def _part(self, edits: Sequence[Edit]) -> str | None:
        """None if these edits do not fit without the others."""
        with suppress(BadEditError):
            return self._commit(edits)
        return None

    def _commit(self, edits: Sequence[Edit]) -> str:
        tree = self.repo.files(self.head)
        files = apply_edits(edits, tree, partial(self.worktrees.content, self.head), self.config, self.rules)
        return self.worktrees.commit(self.head, files, "Fix a concern from the review")
