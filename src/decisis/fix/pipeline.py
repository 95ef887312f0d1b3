"""Fixing one concern: several attempts, each tested, and the smallest that the verifier accepts."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import cycle
from typing import Literal

from decisis.config import Config
from decisis.errors import UsageError
from decisis.fix.attempt import Attempt, Candidate
from decisis.fix.edits import rule_files
from decisis.fix.worktree import Worktrees
from decisis.git.change import Change
from decisis.llm.messages import ToolSpec
from decisis.llm.question import Answer, Ending, Form, block
from decisis.llm.tools import Tool, Toolbox
from decisis.models import Concern, Usage
from decisis.render import phrases
from decisis.review.consult import Question, consult
from decisis.review.diff_text import diff_text
from decisis.review.gather import dossier_on
from decisis.review.request import Ports, Subject
from decisis.runlog import Step
from decisis.text.globs import path_matcher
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


async def fix_concern(concern: Concern, subject: Subject, worktrees: Worktrees, ports: Ports, config: Config) -> Repair:
    stopping = asyncio.create_task(ports.stop.wait())
    stopping.add_done_callback(lambda _: worktrees.abandon())
    try:
        return await _Fixing(concern, subject, worktrees, ports, config).run()
    finally:
        stopping.cancel()
        worktrees.abandon()


class _Fixing:
    def __init__(self, concern: Concern, subject: Subject, worktrees: Worktrees, ports: Ports, config: Config) -> None:
        self._subject = subject
        self._worktrees = worktrees
        self._ports = ports
        self._config = config
        self._repair = Repair(concern)
        self._change = self._between(subject.base, subject.head)
        dossier = dossier_on(concern, self._change, ports.repo, subject.rules)
        instructions = {instruction.path for instruction in dossier.knowledge.instructions}
        self._rules = rule_files(ports.repo, subject.head, config) | instructions
        self._prompts = dossier.knowledge.prompts
        self._material = dossier.text

    async def run(self) -> Repair:
        repair, config = self._repair, self._config
        self._ports.progress(Step("tests", "working", "running them before any patch"))
        before = await asyncio.to_thread(self._worktrees.test, self._subject.head)
        ending = self._ports.redact(before.output)[-600:]
        if not before.started:
            raise UsageError(
                "`test_command` cannot start. It runs in a fresh work tree, which has no ignored files such as a "
                f"virtual environment, so it must find its programs through PATH. Its output ends: {ending}"
            )
        self._ports.progress(Step("tests", "done", "they pass" if before.passed else "they fail before any patch"))
        state = "They pass at the head." if before.passed else f"They fail at the head:\n\n{before.output}"
        tests = block("data", f"{config.test_command}\n\n{state}", kind="the test command")
        angles = zip(range(1, config.fix_attempts + 1), cycle(_ANGLES), strict=False)
        attempts = await asyncio.gather(*(self._attempt(n, angle, tests, before.passed) for n, angle in angles))
        # Of one fixer's patches, a later one has mended what was wrong with the earlier.
        passing = [attempt.candidates[-1] for attempt in attempts if attempt.candidates]
        await self._choose(sorted(dict.fromkeys(passing), key=lambda p: (p.needs_test_edits, p.size, not p.has_proof)))
        if not repair.patch and not before.passed:
            repair.reasons.append(f"`test_command` fails without a patch too. Its output ends: {ending}")
        return repair

    async def _attempt(self, number: int, angle: str, tests: str, head_passes: bool) -> Attempt:
        config = self._config
        head, path = self._subject.head, self._repair.concern.path
        attempt = Attempt(head, self._ports.repo, self._worktrees, config, head_passes, path, self._rules)
        material, prompt = "\n\n".join((self._material, tests)), f"{self._prompts['fixer']}\n\n{angle}"
        tools = self._tools(self._change)
        question = Question("fixer", f"fixer {number}", self._prompts["fixing"], material, prompt, attempt, tools)
        # Tests run one at a time, and the wait for them is not the model's doing.
        patience = config.timeout_s + config.fix_attempts * _TEST_RUNS_AN_ATTEMPT * config.test_timeout_s
        share = (1 - _INSPECTORS_SHARE) / config.fix_attempts
        ending = await self._ask(question, config.model_copy(update={"timeout_s": patience}), share)
        if not attempt.candidates:
            said = (attempt.problem if attempt.submissions else "", "" if attempt.is_spent else ending.reason)
            self._repair.reasons.append(f"Attempt {number}: {' '.join(filter(None, said))}")
        return attempt

    async def _choose(self, patches: Sequence[Candidate]) -> None:
        for patch in patches:
            change = self._between(self._subject.head, patch.commit)
            shown = block("data", "\n\n".join(map(diff_text, change.files)), kind="the patch")
            form = Form(SUBMIT_INSPECTION, Inspection, lambda answer: None)
            material = "\n\n".join((self._material, shown))
            prompt = self._prompts["inspector"] + (f"\n\n{_TESTS_EDITED}" if patch.needs_test_edits else "")
            question = Question("verifier", "inspector", self._prompts["fixing"], material, prompt, form)
            ending = await self._ask(
                replace(question, tools=self._tools(change)), self._config, _INSPECTORS_SHARE / len(patches)
            )
            if form.answer and form.answer.removes_defect:
                self._repair.patch, self._repair.note, self._repair.reasons = patch, form.answer.note, []
                return
            why = f"rejected it: {form.answer.note}" if form.answer else f"did not finish. {ending.reason}"
            self._repair.reasons.append(f"A patch passed the tests, but the verifier {why}")

    async def _ask(self, question: Question, config: Config, share: float) -> Ending:
        ending, usage = await consult(question, self._ports, config, config.budget_usd * share)
        self._repair.usage += usage
        return ending

    def _between(self, base: str, head: str) -> Change:
        is_ignored = path_matcher(self._config.ignore)
        return self._ports.repo.change(base, head, lambda path: not is_ignored(path))

    def _tools(self, change: Change) -> tuple[Tool, ...]:
        return Toolbox(self._ports.repo, change, path_matcher(self._config.ignore), {}).reading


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
