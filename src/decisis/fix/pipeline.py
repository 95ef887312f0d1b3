"""Fixes one concern: several fixers write patches, each is tested, and the smallest that the verifier accepts wins."""

import asyncio
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import cycle, islice
from typing import Literal

from decisis.context import Context
from decisis.errors import INTERRUPTED, UsageError
from decisis.fix.attempt import Attempt, Candidate
from decisis.fix.edits import rule_files
from decisis.fix.worktree import Suite, SuiteRun, Worktrees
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

_INSPECTION_SHARE = 0.25  # The verifier's inspections get this share of `budget_usd`, and the fixers the rest.
_TEST_RUNS_PER_ATTEMPT = 9  # Each of three submissions is tested whole, without its fix, and without its tests.
_TESTS_EDITED = (
    "The existing tests fail with this fix, and pass only because the patch also edits tests. "
    "Reject it, unless those tests asserted the defect itself."
)
_APPROACHES = (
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
    """The result of fixing. If there is no `patch`, `reasons` says what became of each attempt."""

    concern: Concern
    patch: Candidate | None = None
    note: str = ""  # What the verifier said of the chosen patch.
    reasons: list[str] = field(default_factory=list)
    usage: Usage = field(default_factory=Usage)

    @property
    def outcome(self) -> Literal["complete", "failed"]:
        return "complete" if self.patch else "failed"


def require_fixing(context: Context) -> None:
    """Raises UsageError unless both a test command and a model are configured."""
    if not context.config.test_command.strip():
        raise UsageError(
            "Fixing is off, because it runs the code under review. To turn it on, set `test_command` in the base "
            "branch's .decisis/config.yml."
        )
    if context.mode == "static":
        raise UsageError("Fixing needs a model. Set ANTHROPIC_API_KEY.")


def choose_concern(concerns: Sequence[Concern], concern_id: str | None) -> Concern | None:
    """The concern with this id. Without an id, the first confirmed one, so pass the most severe first."""
    if concern_id is None:
        return next((concern for concern in concerns if concern.verdict == "confirmed"), None)
    if found := next((concern for concern in concerns if concern.id == concern_id), None):
        return found
    raise UsageError(f"No open concern has that id. There are: {', '.join(c.id for c in concerns) or 'none'}.")


def attempt_repair(concern: Concern, request: ReviewRequest, context: Context) -> tuple[Repair, bytes]:
    """Tries to fix the concern. Also returns the chosen patch as a diff, which is empty if there is none."""
    config = context.config
    suite = Suite(config.test_command, config.test_timeout_s, context.env.variables, context.stop)
    worktrees = Worktrees(request.repo.git, suite)
    context.keep_paths(request.repo, request.base, request.head)
    context.console.say(f"Fixing {concern.id}: {concern.title}")
    if not suite.is_isolated:
        context.console.say("This system cannot hide other processes from the tests. See docs/fixing.md.", "yellow")
    repair = context.run(_fix(concern, worktrees, request, context), request.repo.folder)
    if context.stop.is_set():
        repair.patch, repair.reasons = None, [INTERRUPTED]
    return repair, worktrees.diff(request.head, repair.patch.commit) if repair.patch else b""


def headline(repair: Repair) -> str:
    return repair.patch.summary if repair.patch else "No patch was good enough, so nothing was changed."


def details(repair: Repair) -> list[str]:
    """The sentences that follow the headline: how the patch was checked or why there is none, and the cost."""
    cost = f"Cost: {phrases.cost(repair.usage)}."
    if not (patch := repair.patch):
        return [*repair.reasons, cost]
    test = "It adds a test that fails without it." if patch.has_test else "No test shows the defect without it."
    lines = [f"The fix changes {counted(patch.size, 'line')}, and the tests pass. {test}"]
    if patch.needs_test_edits:
        lines.append("It also edits existing tests, which fail with it otherwise. Check those.")
    return [*lines, f"Verifier: {repair.note}", cost]


async def _fix(concern: Concern, worktrees: Worktrees, request: ReviewRequest, context: Context) -> Repair:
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
        knowledge, self._material = gather_for_concern(concern, self._change, request, context.config)
        instructions = {instruction.path for instruction in knowledge.instructions}
        self._rules = rule_files(request.repo, request.head, context.config) | instructions
        self._prompts = knowledge.prompts

    async def run(self) -> Repair:
        before, output_end = await self._test_head()
        approaches = enumerate(islice(cycle(_APPROACHES), self._config.fix_attempts), 1)
        attempts = await asyncio.gather(*(self._attempt(number, approach, before) for number, approach in approaches))
        await self._choose(_best_first(attempts))
        repair = self._repair
        if not repair.patch and not before.passed:
            repair.reasons.append(f"`test_command` fails without a patch too. Its output ends: {output_end}")
        repair.usage = self._budget.usage
        return repair

    async def _test_head(self) -> tuple[SuiteRun, str]:
        """Runs the tests without a patch. Also returns the masked end of their output, for messages."""
        self._context.log.step("tests", "working", "running them before any patch")
        run = await asyncio.to_thread(self._worktrees.test, self._request.head)
        output_end = self._context.redact(run.output)[-600:]
        if not run.started:
            raise UsageError(
                "`test_command` cannot start. It runs in a fresh work tree, which has no ignored files such as a "
                f"virtual environment, so it must find its programs through PATH. Its output ends: {output_end}"
            )
        self._context.log.step("tests", "done", "they pass" if run.passed else "they fail before any patch")
        return run, output_end

    async def _attempt(self, number: int, approach: str, before: SuiteRun) -> Attempt:
        config = self._config
        state = "They pass at the head." if before.passed else f"They fail at the head:\n\n{before.output}"
        tests = block("data", f"{config.test_command}\n\n{state}", kind="the test command")
        head, path = self._request.head, self._repair.concern.path
        attempt = Attempt(head, self._request.repo, self._worktrees, config, before.passed, path, self._rules)
        # The deadline allows for every attempt's tests, because they run one at a time and this fixer must wait.
        seconds = config.timeout_s + config.fix_attempts * _TEST_RUNS_PER_ATTEMPT * config.test_timeout_s
        question = Question(
            role="fixer",
            name=f"fixer {number}",
            system=(self._prompts["fixing"],),
            material="\n\n".join((self._material, tests)),
            prompt=f"{self._prompts['fixer']}\n\n{approach}",
            receiver=attempt,
            tools=self._tools(self._change),
            budget=self._budget.part(config.budget_usd * (1 - _INSPECTION_SHARE) / config.fix_attempts),
            deadline=time.monotonic() + seconds,
        )
        result = await self._context.ask(question)
        if not attempt.candidates:
            causes = (
                attempt.problem if attempt.submissions else "",
                "" if attempt.is_out_of_submissions else result.message,
            )
            self._repair.reasons.append(f"Attempt {number}: {' '.join(filter(None, causes))}")
        return attempt

    async def _choose(self, patches: Sequence[Candidate]) -> None:
        """Shows the patches to the verifier in turn, and keeps the first that it accepts."""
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
                budget=self._budget.part(self._config.budget_usd * _INSPECTION_SHARE / len(patches)),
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


def _best_first(attempts: Sequence[Attempt]) -> list[Candidate]:
    """Takes each fixer's last passing patch, since it improves on that fixer's earlier ones."""
    patches = dict.fromkeys(attempt.candidates[-1] for attempt in attempts if attempt.candidates)
    return sorted(patches, key=lambda patch: (patch.needs_test_edits, patch.size, not patch.has_test))
