"""One role's tool loop. Its history only grows at the end, as the API's thinking check demands."""

import asyncio
import contextlib
import json
import time
from dataclasses import replace

from pydantic import ValidationError
from tenacity import AsyncRetrying, RetryCallState, retry_if_exception_type, wait_exponential_jitter

from decisis.errors import DecisisError
from decisis.llm.budget import ANSWER_TOKENS, SMALLEST_TURN_TOKENS, estimate_tokens
from decisis.llm.messages import (
    Feedback,
    ModelError,
    PromptTooLongError,
    Reply,
    Request,
    ToolCall,
    ToolResult,
    TransientModelError,
)
from decisis.llm.question import Ending, Session, Task, explain
from decisis.models import Usage
from decisis.runlog import Step

_TURN_TOKENS = 32_000
_CONTEXT_TOKENS = 400_000
_TOOL_SPEC_TOKENS = 2_500
_TURN_RESULT_CHARACTERS = 120_000
_ATTEMPTS = 6
_MISSTEPS = 2
_CUT_OFF_WEIGHT = 4  # A turn that was cut off may draw on the shares of other roles.
_WITHHELD = "No room for this result."
_BACKOFF = wait_exponential_jitter(multiplier=0.5, max=8, jitter=0.25)

_NO_MONEY = Ending("hurried", "The budget was spent. Raise `budget_usd`.", over_budget=True)
_NO_TURNS = Ending("hurried", "The turn limit was reached. Raise `max_turns`.", over_budget=True)
_NO_TIME = Ending("hurried", "The time limit was near. Raise `timeout_s`.")
_NO_ROOM = Ending("hurried", "The model's context was full. Split the change, or extend `ignore`.")

_CACHE_WAIT_SECONDS = 10


class _BudgetSpentError(Exception):
    pass


class Conversation:
    def __init__(self, session: Session, task: Task, cached: asyncio.Event) -> None:
        self._session = session
        self._task = task
        self._cached = cached
        self._text = session.redact(task.text)
        self._turns: list[Reply | Feedback] = []
        opening = "".join((*session.prefix.system, session.prefix.change, self._text))
        self._tokens = estimate_tokens(opening) + _TOOL_SPEC_TOKENS
        self._conclude_at = task.deadline - (task.deadline - time.monotonic()) / 4
        self._bound: Ending | None = None  # Set once the role was told to conclude.
        self._missteps = 0
        self._billed_tokens = 0
        self._short_of_money = False
        self._cut_off_at = 0  # A turn that is tried again needs at least the room it had.

    async def run(self) -> Ending:
        turn = 0
        while self._missteps <= _MISSTEPS:
            turn += 1
            for note in self._session.journal.take_notes(self._task.role):
                self._append(
                    Feedback(note=self._session.redact(f"A note from the person who runs this review: {note}"))
                )
            self._bound = self._bound or self._near_bound(turn)
            try:
                reply = await self._usable_reply()
            except _BudgetSpentError:
                return replace(_NO_MONEY, state="failed")
            self._record_reply(reply)
            feedback = await self._respond(reply)
            self._record_results(reply, feedback)
            if feedback is None:
                return self._bound or Ending("finished")
            if reply.calls or reply.text:  # The API refuses an empty turn.
                self._turns.append(reply)
            self._append(feedback)
        if self._bound:
            return replace(self._bound, state="failed")
        return Ending("failed", "The model gave no well-formed answer. Run again, or set another `model`.")

    def began(self, usage: Usage) -> None:
        self._task.allowance.prompted(usage)
        self._cached.set()

    def billed(self, usage: Usage) -> None:
        self._task.allowance.charge(usage)
        self._session.journal.record(self._task.role, "usage", usage=self._task.allowance.usage.model_dump())
        self._billed_tokens = usage.prompt_tokens + usage.output_tokens

    def _near_bound(self, turn: int) -> Ending | None:
        if turn >= self._task.max_turns:
            return self._conclude(_NO_TURNS)
        if self._room() < ANSWER_TOKENS // 2:
            return self._conclude(_NO_MONEY)
        if time.monotonic() > self._conclude_at:
            return self._conclude(_NO_TIME)
        if self._tokens > _CONTEXT_TOKENS:
            return self._conclude(_NO_ROOM)
        return None

    def _conclude(self, bound: Ending) -> Ending:
        self._append(Feedback(note=f"A limit is near. Call {self._task.sheet.tool.name} now, with what you have."))
        return bound

    def _room(self, weight: int = 1) -> int:
        return self._task.allowance.output_tokens(self._tokens, is_last=self._bound is not None, weight=weight)

    def _append(self, feedback: Feedback) -> None:
        self._turns.append(feedback)
        self._tokens += estimate_tokens("".join((*(result.text for result in feedback.results), feedback.note)))

    async def _usable_reply(self) -> Reply:
        """A reply that ended properly. One that did not is discarded and asked for once more."""
        for limit, weight in ((_TURN_TOKENS, 1), (2 * _TURN_TOKENS, _CUT_OFF_WEIGHT)):
            reply = await self._request(limit, weight)
            if reply.stop_reason in ("tool_use", "end_turn"):
                self._tokens = self._billed_tokens or self._tokens
                return reply
            if reply.stop_reason == "refusal":
                raise ModelError(
                    f"The model declined to answer (refusal: {reply.refusal or 'no category'}). "
                    "Set another `model`, or leave out the files that cause it with `ignore`."
                )
        if self._short_of_money and reply.stop_reason == "max_tokens":
            raise _BudgetSpentError
        raise ModelError(
            f"The model's answer was cut off or invalid twice (stop reason {reply.stop_reason}). "
            "Run again, with a lower `effort` or a smaller change if it repeats."
        )

    def _make_room(self) -> bool:
        """Withholds the latest tool results and drops all after them. The history before them stays valid."""
        for index, turn in reversed(list(enumerate(self._turns))):
            if isinstance(turn, Feedback) and any(result.text != _WITHHELD for result in turn.results):
                self._turns[index:] = [Feedback(tuple(ToolResult(r.call_id, _WITHHELD, True) for r in turn.results))]
                self._bound = self._conclude(_NO_ROOM)
                return True
        return False

    async def _request(self, limit: int, weight: int) -> Reply:
        retrying = AsyncRetrying(
            retry=retry_if_exception_type(TransientModelError), wait=self._pause, stop=self._give_up, reraise=True
        )
        while True:
            try:
                return await retrying(self._request_once, limit, weight)
            except PromptTooLongError:
                if not self._make_room():
                    raise

    async def _request_once(self, limit: int, weight: int) -> Reply:
        task = self._task
        if not self._bound and self._room(weight) < max(SMALLEST_TURN_TOKENS, self._cut_off_at):
            self._bound = self._conclude(_NO_MONEY)
        async with task.allowance.request(self._tokens, min(limit, max(self._room(weight), 0))) as granted:
            if granted < SMALLEST_TURN_TOKENS:
                raise _BudgetSpentError
            self._short_of_money = granted < min(limit, _TURN_TOKENS)
            request = Request(task.model, task.effort, self._session.prefix, self._text, tuple(self._turns), granted)
            reply = await self._session.model.reply(request, self)
        self._cut_off_at = granted if reply.stop_reason == "max_tokens" else 0
        return reply

    def _pause(self, state: RetryCallState) -> float:
        error = state.outcome.exception() if state.outcome else None
        asked = error.retry_after if isinstance(error, TransientModelError) else None
        self._report("waiting to retry")
        return _BACKOFF(state) if asked is None else asked

    def _give_up(self, state: RetryCallState) -> bool:
        return state.attempt_number >= _ATTEMPTS or time.monotonic() + state.upcoming_sleep > self._task.deadline

    async def _respond(self, reply: Reply) -> Feedback | None:
        """What to send back, or None when the answer was accepted."""
        sheet = self._task.sheet
        if not reply.calls:
            problem = await asyncio.to_thread(self._receive_text, reply.text)
            self._missteps += 1
            return Feedback(note=problem) if problem else None
        answers = [call for call in reply.calls if call.name == sheet.tool.name]
        problems = {call.id: await asyncio.to_thread(sheet.receive, call.input) for call in answers}
        if answers and not any(problems.values()):
            return None
        if answers or self._bound:
            self._missteps += 1
        others = [call for call in reply.calls if call.id not in problems]
        self._report(", ".join(_summary(call) for call in others) or "mending its answer")
        results = await asyncio.gather(*(asyncio.to_thread(self._run_tool, call) for call in others))
        results += [ToolResult(key, problem or "Recorded.", bool(problem)) for key, problem in problems.items()]
        return Feedback(tuple(replace(r, text=self._session.redact(r.text)) for r in _within_turn_limit(results)))

    def _receive_text(self, text: str) -> str | None:
        try:
            answer = json.loads(text)
        except ValueError:
            answer = None
        if isinstance(answer, dict):
            problem = self._task.sheet.receive(answer)
            return problem and self._session.redact(problem)
        return f"Nothing has been submitted. Call {self._task.sheet.tool.name} with your answer."

    def _run_tool(self, call: ToolCall) -> ToolResult:
        tools = {tool.spec.name: tool for tool in self._task.tools}
        submit = self._task.sheet.tool.name
        if self._bound:
            return ToolResult(call.id, f"No more reading is possible. Call {submit}.", True)
        if call.name not in tools:
            return ToolResult(call.id, f"Your role may not use {call.name}, only {', '.join([*tools, submit])}.", True)
        try:
            tool = tools[call.name]
            return ToolResult(call.id, tool.run(tool.spec.input.model_validate(call.input)))
        except ValidationError as error:
            return ToolResult(call.id, f"Wrong arguments. {explain(error)}", True)
        except (DecisisError, ValueError) as error:  # ValueError: a NUL in an argument meant for git.
            return ToolResult(call.id, str(error), True)

    def _record_reply(self, reply: Reply) -> None:
        journal, role = self._session.journal, self._task.role
        if reply.text:
            journal.record(role, "said", text=reply.text)
        for call in reply.calls:
            journal.record(role, "call", id=call.id, name=call.name, input=self._session.redact.prose(dict(call.input)))

    def _record_results(self, reply: Reply, feedback: Feedback | None) -> None:
        for result in feedback.results if feedback else (ToolResult(call.id, "Accepted.") for call in reply.calls):
            facts = {"id": result.call_id, "text": result.text, "is_error": result.is_error}
            self._session.journal.record(self._task.role, "result", **facts)

    def _report(self, detail: str) -> None:
        self._session.progress(Step(self._task.role, "working", detail))


def _summary(call: ToolCall) -> str:
    subject = call.input.get("path") or call.input.get("pattern") or call.input.get("name") or ""
    return f"{call.name} {subject}".strip()


def _within_turn_limit(results: list[ToolResult]) -> list[ToolResult]:
    kept, size = [], 0
    for result in results:
        size += len(result.text)
        over = size > _TURN_RESULT_CHARACTERS and not result.is_error
        kept.append(ToolResult(result.call_id, "Too much for one turn. Ask for it again.", True) if over else result)
    return kept


class Runner:
    def __init__(self, session: Session, stop: asyncio.Event) -> None:
        self._session = session
        self._stop = stop
        self._cached: dict[tuple[str, str], asyncio.Event] = {}

    async def run(self, task: Task) -> Ending:
        """Never raises for a model's failure: what the role submitted until then stays on its sheet."""
        ending = Ending("stopped", "The run was interrupted.")
        if not self._stop.is_set():
            work = asyncio.create_task(self._converse(task))
            stopped = asyncio.create_task(self._stop.wait())
            await asyncio.wait((work, stopped), return_when=asyncio.FIRST_COMPLETED)
            stopped.cancel()
            work.cancel()
            with contextlib.suppress(asyncio.CancelledError):
                ending = await work
        return ending

    async def _converse(self, task: Task) -> Ending:
        # Requests that start together all miss the cache, so the first one goes ahead to write it.
        key = (task.model, task.effort)
        leads = key not in self._cached
        cached = self._cached.setdefault(key, asyncio.Event())
        try:
            async with asyncio.timeout(task.deadline - time.monotonic()):
                if not leads:
                    with contextlib.suppress(TimeoutError):
                        await asyncio.wait_for(cached.wait(), _CACHE_WAIT_SECONDS)
                return await Conversation(self._session, task, cached).run()
        except TimeoutError:
            return Ending("failed", "The time limit was reached. Raise `timeout_s`.")
        except ModelError as error:
            return Ending("failed", str(error))
        finally:
            cached.set()
