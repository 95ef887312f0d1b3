"""Fixing one concern: several attempts, each tested, and the smallest that the verifier accepts."""

import asyncio
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import cycle
from typing import Literal

from decisis.context import Context
from decisis.errors import UsageError
from decisis.fix.attempt import Attempt, Candidate
from decisis.fix.edits import rule_files
from decisis.fix.worktree import Worktrees
from decisis.git.change import Change
from decisis.llm.budget import Budget
from decisis.llm.messages import ToolSpec
from decisis.llm.question import Answer, Question, WholeAnswer, block
from decisis.llm.tools import Tool, Toolbox
from decisis.models import Concern, Usage
from decisis.render import phrases
from decisis.review.diff_text import diff_text
from decisis.review.gather import gather_for_concern
from decisis.review.request import ReviewRequest
from decisis.text.words import counted

_INSPECTORS_SHARE = 0.25  # Of `budget_usd`.
_TEST_RUNS_AN_ATTEMPT = 9  # Three submissions, each tested whole, without its fix and without its tests.
_TESTS_EDITED = (
    "The existing tests fail with this fix, and pass only because the patch also edits tests. "
    "Reject it, unless those tests asserted the defect itself."
)
_ANGLES = (
    "Look first for the smallest edit at the lines that the concern names.",
    "Look first for the root cause, which may lie above or below the lines that the concern names.",
    "Look first at how the base, or sibling code, gets this right, and do as it does.",
)


class Inspection(Answer):
    note: str
    removes_defect: bool


SUBMIT_INSPECTION = ToolSpec("submit_inspection", "Submit your finding and finish.", Inspection, True)


@dataclass
class Repair:
    """The result. Without a `patch`, the reasons say what became of each attempt."""

    concern: Concern
    patch: Candidate | None = None
    note: str = ""  # The verifier's.
    reasons: list[str] = field(default_factory=list)
    usage: Usage = field(default_factory=Usage)

    @property
    def outcome(self) -> Literal["complete", "failed"]:
        return "complete" if self.patch else "failed"


async def fix_concern(concern: Concern, worktrees: Worktrees, request: ReviewRequest, context: Context) -> Repair:
    try:
        return await _Fixing(concern, worktrees, request, context).run()
    finally:
        worktrees.abandon()  # A fixer that ran out of time may have left its tests running.


class _Fixing:
    def __init__(self, concern: Concern, worktrees: Worktrees, request: ReviewRequest, context: Context) -> None:
        self._request = request
        self._worktrees = worktrees
        self._context = context
        self._config = context.config
        self._budget = Budget(context.config.budget_usd)
        self._repair = Repair(concern)
        self._change = self._between(request.base, request.head)
        knowledge, self._material = gather_for_concern(concern, self._change, request)
        instructions = {instruction.path for instruction in knowledge.instructions}
        self._rules = rule_files(request.repo, request.head, context.config) | instructions
        self._prompts = knowledge.prompts

    async def run(self) -> Repair:
        repair, config = self._repair, self._config
        self._context.log.step("tests", "working", "running them before any patch")
        before = await asyncio.to_thread(self._worktrees.test, self._request.head)
        ending = self._context.redact(before.output)[-600:]
        if not before.started:
            raise UsageError(
                "`test_command` cannot start. It runs in a fresh work tree, which has no ignored files such as a "
                f"virtual environment, so it must find its programs through PATH. Its output ends: {ending}"
            )
        self._context.log.step("tests", "done", "they pass" if before.passed else "they fail before any patch")
        state = "They pass at the head." if before.passed else f"They fail at the head:\n\n{before.output}"
        tests = block("data", f"{config.test_command}\n\n{state}", kind="the test command")
        angles = zip(range(1, config.fix_attempts + 1), cycle(_ANGLES), strict=False)
        attempts = await asyncio.gather(*(self._attempt(n, angle, tests, before.passed) for n, angle in angles))
        # Of one fixer's patches, a later one has mended what was wrong with the earlier.
        passing = [attempt.candidates[-1] for attempt in attempts if attempt.candidates]
        await self._choose(sorted(dict.fromkeys(passing), key=lambda p: (p.needs_test_edits, p.size, not p.has_proof)))
        if not repair.patch and not before.passed:
            repair.reasons.append(f"`test_command` fails without a patch too. Its output ends: {ending}")
        repair.usage = self._budget.usage
        return repair

    async def _attempt(self, number: int, angle: str, tests: str, head_passes: bool) -> Attempt:
        config = self._config
        head, path = self._request.head, self._repair.concern.path
        attempt = Attempt(head, self._request.repo, self._worktrees, config, head_passes, path, self._rules)
        # Tests run one at a time, and the wait for them is not the model's doing.
        seconds = config.timeout_s + config.fix_attempts * _TEST_RUNS_AN_ATTEMPT * config.test_timeout_s
        question = Question(
            role="fixer",
            name=f"fixer {number}",
            system=(self._prompts["fixing"],),
            material="\n\n".join((self._material, tests)),
            prompt=f"{self._prompts['fixer']}\n\n{angle}",
            receiver=attempt,
            tools=self._tools(self._change),
            budget=self._budget.part(config.budget_usd * (1 - _INSPECTORS_SHARE) / config.fix_attempts),
            deadline=time.monotonic() + seconds,
        )
        result = await self._context.ask(question)
        if not attempt.candidates:
            said = (attempt.problem if attempt.submissions else "", "" if attempt.is_spent else result.message)
            self._repair.reasons.append(f"Attempt {number}: {' '.join(filter(None, said))}")
        return attempt

    async def _choose(self, patches: Sequence[Candidate]) -> None:
        for patch in patches:
            change = self._between(self._request.head, patch.commit)
            shown = block("data", "\n\n".join(map(diff_text, change.files)), kind="the patch")
            answer = WholeAnswer(SUBMIT_INSPECTION, Inspection)
            question = Question(
                role="verifier",
                name="inspector",
                system=(self._prompts["fixing"],),
                material="\n\n".join((self._material, shown)),
                prompt=self._prompts["inspector"] + (f"\n\n{_TESTS_EDITED}" if patch.needs_test_edits else ""),
                receiver=answer,
                tools=self._tools(change),
                budget=self._budget.part(self._config.budget_usd * _INSPECTORS_SHARE / len(patches)),
            )
            result = await self._context.ask(question)
            if answer.value and answer.value.removes_defect:
                self._repair.patch, self._repair.note, self._repair.reasons = patch, answer.value.note, []
                return
            why = f"rejected it: {answer.value.note}" if answer.value else f"did not finish. {result.message}"
            self._repair.reasons.append(f"A patch passed the tests, but the verifier {why}")

    def _between(self, base: str, head: str) -> Change:
        return self._request.repo.change(base, head, lambda path: not self._config.is_ignored(path))

    def _tools(self, change: Change) -> tuple[Tool, ...]:
        return Toolbox(self._request.repo, change, self._config.is_ignored, {}).code_tools


def headline(repair: Repair) -> str:
    return repair.patch.summary if repair.patch else "No patch was good enough, so nothing was changed."


def proof(repair: Repair) -> list[str]:
    cost = f"Cost: {phrases.cost(repair.usage)}."
    if not (patch := repair.patch):
        return [*repair.reasons, cost]
    test = "It adds a test that fails without it." if patch.has_proof else "No test shows the defect without it."
    lines = [f"The fix changes {counted(patch.size, 'line')}, and the tests pass. {test}"]
    if patch.needs_test_edits:
        lines.append("It also edits existing tests, which fail with it otherwise. Check those.")
    return [*lines, f"Verifier: {repair.note}", cost]
