"""Asks a role a question: the tool loop, within limits of money, turns and time.

A conversation's history only ever grows at its end, because the API refuses thinking whose earlier turns changed.
"""

import asyncio
import contextlib
import json
import threading
import time
from dataclasses import replace
from datetime import UTC, datetime

from pydantic import ValidationError
from tenacity import AsyncRetrying, RetryCallState, retry_if_exception_type, wait_exponential_jitter

from decisis.config import Config, Price
from decisis.errors import INTERRUPTED, DecisisError
from decisis.llm.budget import ANSWER_TOKENS, SMALLEST_TURN_TOKENS, estimate_tokens
from decisis.llm.catalog import DEAREST, fallback_for
from decisis.llm.client import Client
from decisis.llm.messages import (
    AccessError,
    BusyError,
    Feedback,
    ModelError,
    PromptTooLongError,
    Reply,
    Request,
    ToolCall,
    ToolResult,
    TransientModelError,
)
from decisis.llm.question import Question, Result, explain
from decisis.models import StopReason, Usage
from decisis.runlog import RunLog
from decisis.text.masking import Redactor

_TURN_TOKENS = 32_000
_CONTEXT_TOKENS = 400_000
_TOOL_SPEC_TOKENS = 2_500
_TURN_RESULT_CHARACTERS = 120_000
_ATTEMPTS = 6  # The attempts at one request. Those that find the API busy do not count, and go on until the deadline.
_MOST_FAILED_ANSWERS = 2  # Turns in which a role should have answered, but did not or had its answer rejected.
_CUT_OFF_WEIGHT = 4  # The retry of a reply that was cut off gets this many times the role's share of the budget.
_CACHE_WAIT_SECONDS = 10
_STOP_POLL_SECONDS = 0.05
_WITHHELD = "No room for this result."
_BACKOFF = wait_exponential_jitter(multiplier=0.5, max=15, jitter=0.25)
_LIMITS = {
    StopReason.BUDGET: "The budget was spent. Raise `budget_usd`.",
    StopReason.TURNS: "The turn limit was reached. Raise `max_turns`.",
    StopReason.TIME: "The time limit was near. Raise `timeout_s`.",
    StopReason.CONTEXT: "The model's context was full. Split the change, or extend `ignore`.",
}


class _GaveUpError(Exception):
    def __init__(self, stop: StopReason, message: str) -> None:
        self.result = Result(stop, message)


class Conversation:
    """One role's tool loop for one question. Use it through `Context.ask`."""

    def __init__(self, question: Question, client: Client, config: Config, redact: Redactor, log: RunLog) -> None:
        self._question = question
        self._client = client
        self._config = config
        self._redact = redact
        self._log = log
        self._name = f"{question.name} {question.label}".strip()
        self._first_request = opening = _build_first_request(question, config, redact)
        self._model = opening.model  # It changes if that model declines to answer.
        self._notice = ""
        self._turns: list[Reply | Feedback] = []
        self._tokens = estimate_tokens("".join((*opening.system, opening.material, opening.task))) + _TOOL_SPEC_TOKENS
        self._billed_tokens = 0  # The conversation's true size, as the API counted it at the last request.
        self._deadline = question.deadline or time.monotonic() + config.timeout_s
        self._conclude_at = self._deadline - (self._deadline - time.monotonic()) / 4
        self._limit: StopReason | None = None  # Set once the role was told to answer now.
        self._failed_answers = 0
        self._failures = 0  # The failed attempts at the current request.
        self._last_failure = ""  # Why the last attempt failed, until the API starts to answer again.
        self._short_of_money = False
        self._cut_off_at = 0  # The token limit that cut off the last reply. Its retry needs at least as many.
        shared_start = hash(replace(opening, task=""))
        self._writes_cache = shared_start not in client.cached
        self._is_cached = client.cached.setdefault(shared_start, asyncio.Event())

    async def run(self, stop: threading.Event) -> Result:
        """Returns a model's failure as a result. What the role had submitted stays with the receiver."""
        self._show_progress("reading")
        work = asyncio.create_task(self._run_until_deadline())
        while not (work.done() or stop.is_set()):
            await asyncio.wait([work], timeout=_STOP_POLL_SECONDS)
        work.cancel()
        try:
            result = await work
        except asyncio.CancelledError:
            result = Result(StopReason.INTERRUPTED, INTERRUPTED)
        if result.finished:
            self._log.step(self._name, "done", self._question.receiver.summary)
        else:
            self._log.step(self._name, "failed", "did not finish")
        return replace(result, notice=self._notice if result.answered else "")

    async def _run_until_deadline(self) -> Result:
        try:
            async with asyncio.timeout(self._deadline - time.monotonic()):
                # Requests that start together all miss the cache, so the first one goes ahead to write it.
                if not self._writes_cache:
                    with contextlib.suppress(TimeoutError):
                        await asyncio.wait_for(self._is_cached.wait(), _CACHE_WAIT_SECONDS)
                return await self._loop()
        except TimeoutError:
            if self._last_failure:
                return Result(StopReason.API_ERROR, self._last_failure)
            return Result(StopReason.TIME, "The time limit was reached. Raise `timeout_s`.")
        except _GaveUpError as error:
            return error.result
        except ModelError as error:
            return Result(StopReason.NO_ACCESS if isinstance(error, AccessError) else StopReason.API_ERROR, str(error))
        finally:
            self._is_cached.set()

    async def _loop(self) -> Result:
        turn = 0
        while self._failed_answers <= _MOST_FAILED_ANSWERS:
            turn += 1
            for note in self._log.take_notes(self._name):
                self._append(Feedback(note=self._redact(f"A note from the person who runs this review: {note}")))
            if not self._limit and (limit := self._limit_that_is_near(turn)):
                self._ask_to_conclude(limit)
            reply = await self._usable_reply()
            self._record_reply(reply)
            feedback = await self._respond(reply)
            self._record_results(reply, feedback)
            if feedback is None:
                stop = self._limit or StopReason.FINISHED
                return Result(stop, _LIMITS.get(stop, ""), answered=True)
            if reply.calls or reply.text:  # The API refuses an empty turn.
                self._turns.append(reply)
            self._append(feedback)
        if self._limit:
            return Result(self._limit, _LIMITS[self._limit])
        return Result(StopReason.MALFORMED, "The model gave no well-formed answer. Run again, or set another `model`.")

    def _limit_that_is_near(self, turn: int) -> StopReason | None:
        if turn >= self._config.max_turns:
            return StopReason.TURNS
        if self._affordable_output() < ANSWER_TOKENS // 2:
            return StopReason.BUDGET
        if time.monotonic() > self._conclude_at:
            return StopReason.TIME
        return StopReason.CONTEXT if self._tokens > _CONTEXT_TOKENS else None

    def _ask_to_conclude(self, limit: StopReason) -> None:
        self._limit = limit
        submit = self._question.receiver.tool.name
        self._append(Feedback(note=f"A limit is near. Call {submit} now, with what you have."))

    def _append(self, feedback: Feedback) -> None:
        self._turns.append(feedback)
        self._tokens += estimate_tokens("".join((*(result.text for result in feedback.results), feedback.note)))

    # Getting one reply

    async def _usable_reply(self) -> Reply:
        """Returns a reply that ended properly. One that did not is requested once more, with more tokens."""
        for max_tokens, weight in ((_TURN_TOKENS, 1), (2 * _TURN_TOKENS, _CUT_OFF_WEIGHT)):
            reply = await self._request(max_tokens, weight)
            if reply.stop_reason == "refusal":
                reply = await self._reply_of_fallback(reply, max_tokens, weight)
            if reply.stop_reason in ("tool_use", "end_turn"):
                self._tokens = self._billed_tokens or self._tokens
                return reply
        if self._short_of_money and reply.stop_reason == "max_tokens":
            raise _GaveUpError(StopReason.BUDGET, _LIMITS[StopReason.BUDGET])
        raise _GaveUpError(
            StopReason.MALFORMED,
            f"The model's answer was cut off or invalid twice (stop reason {reply.stop_reason}). "
            "Run again, with a lower `effort` or a smaller change if it repeats.",
        )

    async def _reply_of_fallback(self, declined: Reply, max_tokens: int, weight: int) -> Reply:
        """Repeats a declined request once on another model, which then keeps the rest of the conversation."""
        category, first = declined.refusal or "no category", self._first_request.model
        fallback = fallback_for(first)
        # No fallback helps with this category, because every model declines to reveal its reasoning.
        if fallback and self._model == first and category != "reasoning_extraction":
            self._model = fallback
            self._notice = f"{first} declined a request ({category}), so {fallback} answered it."
            self._show_progress(f"declined, so asking {fallback}")
            with contextlib.suppress(AccessError):  # The account may not have that model.
                if (reply := await self._request(max_tokens, weight)).stop_reason != "refusal":
                    return reply
        raise _GaveUpError(
            StopReason.REFUSED,
            f"The model declined to answer (refusal: {category}). "
            "Set another `model`, or leave out the files that cause it with `ignore`.",
        )

    async def _request(self, max_tokens: int, weight: int) -> Reply:
        retrying = AsyncRetrying(
            retry=retry_if_exception_type(TransientModelError), wait=self._pause, stop=self._stops_trying, reraise=True
        )
        self._failures = 0
        while True:
            try:
                return await retrying(self._request_once, max_tokens, weight)
            except PromptTooLongError:
                if not self._shrink_history():
                    raise

    def _pause(self, state: RetryCallState) -> float:
        """Counts a failed attempt, and returns the seconds to wait before the next."""
        error = state.outcome.exception() if state.outcome else None
        asked = error.retry_after if isinstance(error, TransientModelError) else None
        self._failures += not isinstance(error, BusyError)
        self._last_failure = str(error)
        self._show_progress("waiting to retry")
        # If the API keeps asking for an immediate retry, the usual backoff takes over.
        if asked is None or (asked == 0 and state.attempt_number >= _ATTEMPTS):
            return _BACKOFF(state)
        return asked

    def _stops_trying(self, state: RetryCallState) -> bool:
        return self._failures >= _ATTEMPTS or time.monotonic() + state.upcoming_sleep > self._deadline

    def _shrink_history(self) -> bool:
        """Replaces the latest tool results by a placeholder and drops all later turns. False if none are left."""
        for index, turn in reversed(list(enumerate(self._turns))):
            if isinstance(turn, Feedback) and any(result.text != _WITHHELD for result in turn.results):
                self._turns[index:] = [Feedback(tuple(ToolResult(r.call_id, _WITHHELD, True) for r in turn.results))]
                self._ask_to_conclude(StopReason.CONTEXT)
                return True
        return False

    async def _request_once(self, max_tokens: int, weight: int) -> Reply:
        if not self._limit and self._affordable_output(weight) < max(SMALLEST_TURN_TOKENS, self._cut_off_at):
            self._ask_to_conclude(StopReason.BUDGET)
        wanted = min(max_tokens, max(self._affordable_output(weight), 0))
        async with self._question.budget.reserve(self._price, self._tokens, wanted) as granted:
            if granted < SMALLEST_TURN_TOKENS:
                raise _GaveUpError(StopReason.BUDGET, _LIMITS[StopReason.BUDGET])
            self._short_of_money = granted < min(max_tokens, _TURN_TOKENS)
            request = replace(self._first_request, model=self._model, turns=tuple(self._turns), max_tokens=granted)
            reply = await self._client.reply(request, lambda usage: self._on_start(usage, granted), self._on_end)
        self._cut_off_at = granted if reply.stop_reason == "max_tokens" else 0
        return reply

    def _on_start(self, prompt: Usage, max_tokens: int) -> None:
        self._is_cached.set()
        self._last_failure = ""
        if prompt.prompt_tokens > self._tokens / 2:  # Some gateways give a true count only at the end.
            self._question.budget.correct(self._price, prompt, max_tokens)

    def _on_end(self, usage: Usage) -> None:
        budget = self._question.budget
        budget.settle(self._client.price(self._model), usage)
        self._log.record(self._name, "usage", usage=budget.usage.model_dump())
        self._billed_tokens = usage.prompt_tokens + usage.output_tokens

    @property
    def _price(self) -> Price:
        return self._client.price(self._model) or DEAREST

    def _affordable_output(self, weight: int = 1) -> int:
        is_last = self._limit is not None
        return self._question.budget.affordable_output(self._price, self._tokens, is_last=is_last, weight=weight)

    # Acting on a reply

    async def _respond(self, reply: Reply) -> Feedback | None:
        """Runs a reply's tool calls. Returns what to send back, or None if the answer was accepted."""
        receiver = self._question.receiver
        if not reply.calls:
            problem = await asyncio.to_thread(self._receive_text, reply.text)
            self._failed_answers += 1
            return Feedback(note=problem) if problem else None
        answers = [call for call in reply.calls if call.name == receiver.tool.name]
        problems = {call.id: await asyncio.to_thread(receiver.receive, call.input) for call in answers}
        if answers and not any(problems.values()):
            return None
        if answers or self._limit:
            self._failed_answers += 1
        others = [call for call in reply.calls if call.id not in problems]
        self._show_progress(", ".join(map(_describe, others)) or "mending its answer")
        results = await asyncio.gather(*(asyncio.to_thread(self._run_tool, call) for call in others))
        results += [ToolResult(key, problem or "Recorded.", bool(problem)) for key, problem in problems.items()]
        return Feedback(tuple(replace(r, text=self._redact(r.text)) for r in _within_turn_limit(results)))

    def _receive_text(self, text: str) -> str | None:
        """A model sometimes writes its answer as JSON text, in place of calling the tool."""
        try:
            answer = json.loads(text)
        except ValueError:
            answer = None
        if isinstance(answer, dict):
            problem = self._question.receiver.receive(answer)
            return problem and self._redact(problem)
        return f"Nothing has been submitted. Call {self._question.receiver.tool.name} with your answer."

    def _run_tool(self, call: ToolCall) -> ToolResult:
        tools = {tool.spec.name: tool for tool in self._question.tools}
        submit = self._question.receiver.tool.name
        if self._limit:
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

    # The run's log

    def _record_reply(self, reply: Reply) -> None:
        if reply.text:
            self._log.record(self._name, "said", text=reply.text)
        for call in reply.calls:
            self._log.record(self._name, "call", id=call.id, name=call.name, input=self._redact.prose(dict(call.input)))

    def _record_results(self, reply: Reply, feedback: Feedback | None) -> None:
        for result in feedback.results if feedback else (ToolResult(call.id, "Accepted.") for call in reply.calls):
            self._log.record(self._name, "result", id=result.call_id, text=result.text, is_error=result.is_error)

    def _show_progress(self, detail: str) -> None:
        self._log.step(self._name, "working", detail)


def _build_first_request(question: Question, config: Config, redact: Redactor) -> Request:
    first, *others = question.system
    first += (
        f"\n\nToday is {datetime.now(UTC).date().isoformat()}. Write all prose for people in this language: "
        f"{config.language}. Code, quotes, paths and field names stay as they are."
    )
    task = [f'<role name="{question.name}">\n{question.prompt}\n</role>', *filter(None, question.details)]
    return Request(
        model=config.model_for(question.role),
        effort=config.effort_for(question.role),
        tools=question.shown_tools or (*(tool.spec for tool in question.tools), question.receiver.tool),
        system=tuple(map(redact, (first, *others))),
        material=redact(question.material),
        task=redact("\n\n".join(task)),
    )


def _describe(call: ToolCall) -> str:
    subject = call.input.get("path") or call.input.get("pattern") or call.input.get("name") or ""
    return f"{call.name} {subject}".strip()


def _within_turn_limit(results: list[ToolResult]) -> list[ToolResult]:
    kept, size = [], 0
    for result in results:
        size += len(result.text)
        over = size > _TURN_RESULT_CHARACTERS and not result.is_error
        kept.append(ToolResult(result.call_id, "Too much for one turn. Ask for it again.", True) if over else result)
    return kept
