"""One fixer's attempt: applies each patch that it submits, tests the patch, and tells the fixer what failed."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from pydantic import Field, ValidationError

from decisis.config import Config
from decisis.fix.edits import FileEdit, RefusedEditError, apply_edits
from decisis.fix.worktree import Worktrees
from decisis.git.repository import Repository
from decisis.llm.messages import ToolSpec
from decisis.llm.question import Answer, explain
from decisis.text.paths import is_test

_MAX_SUBMISSIONS = 3  # A conversation ends after this many refused answers.
_SUBMIT_AGAIN = "Submit the whole patch again. It is applied to the head, not on top of the last one."


class Patch(Answer):
    edits: list[FileEdit] = Field(description="The fix. Empty if you have none.")
    tests: list[FileEdit] = Field(default=[], description="A test that fails without the fix and passes with it.")
    summary: str = Field(description="One line, as for a commit.")


@dataclass(frozen=True, slots=True)
class Candidate:
    """A patch with which the tests pass."""

    commit: str
    summary: str
    size: int  # How many lines it changes, not counting its tests.
    has_test: bool  # It adds a test that fails without the fix, in a suite that otherwise passes.
    needs_test_edits: bool  # The existing tests fail with the fix, so the patch may have weakened them.


@dataclass
class Attempt:
    """The `Receiver` of a fixer's answers. It collects the patches that pass in `candidates`."""

    head: str
    repo: Repository
    worktrees: Worktrees
    config: Config
    head_passes: bool  # Whether the tests pass without any patch.
    concern_path: str
    rules: Collection[str]  # Further files that may not be edited.
    candidates: list[Candidate] = field(default_factory=list)
    submissions: int = 0
    problem: str = "No patch was submitted."

    tool = ToolSpec("submit_patch", "Submit a patch. It is tested, and a failure comes back to you.", Patch, True)

    summary = "answered"

    @property
    def is_out_of_submissions(self) -> bool:
        return self.submissions >= _MAX_SUBMISSIONS

    def receive(self, answer: Mapping[str, Any]) -> str | None:
        self.submissions += 1
        try:
            return self._try(Patch.model_validate(answer))
        except ValidationError as error:
            self.problem = f"The patch is malformed: {explain(error)}."
        except RefusedEditError as error:
            self.problem = str(error)
        return f"{self.problem} {_SUBMIT_AGAIN}"

    def _try(self, patch: Patch) -> str | None:
        """Tests a patch. Returns what the fixer should improve, or None if it is done."""
        summary = " ".join(patch.summary.split())[:120]
        if not patch.edits:
            self.problem = f"The fixer offered no patch: {summary}"
            return None
        fix, whole = self._commit(patch.edits), self._commit([*patch.edits, *patch.tests])
        size = sum(len(file.added) + len(file.removed) for file in self.repo.change(self.head, fix).files)
        if not size:
            raise RefusedEditError("The edits change nothing.")
        tests_alone = self._commit_part(patch.tests) if patch.tests and self.head_passes else None
        if not (run := self.worktrees.test(whole)).passed:
            self.problem = "The tests fail with its last patch."
            return f"The tests fail with this patch. {_SUBMIT_AGAIN}\n\n{run.output}"
        has_test = bool(tests_alone and not self.worktrees.test(tests_alone).passed)
        self.candidates.append(Candidate(whole, summary, size, has_test, self._needs_test_edits(patch)))
        if tests_alone and not has_test:
            return f"The tests pass, but so they do with your test alone: it does not show the defect. {_SUBMIT_AGAIN}"
        return None

    def _needs_test_edits(self, patch: Patch) -> bool:
        code_edits = [edit for edit in patch.edits if edit.path == self.concern_path or not is_test(edit.path)]
        code_alone = self._commit_part(code_edits)
        return not (code_alone and self.worktrees.test(code_alone).passed)

    def _commit_part(self, edits: Sequence[FileEdit]) -> str | None:
        """Commits some of a patch's edits. Returns None if they do not apply without the others."""
        with suppress(RefusedEditError):
            return self._commit(edits)
        return None

    def _commit(self, edits: Sequence[FileEdit]) -> str:
        tree = self.repo.files(self.head)
        files = apply_edits(edits, tree, partial(self.worktrees.content, self.head), self.config, self.rules)
        return self.worktrees.commit(self.head, files, "Fix a concern from the review")
