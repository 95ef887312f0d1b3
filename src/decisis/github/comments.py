"""Acts on a person's comment: carries out a command, or has the model answer a reply in one of the bot's threads."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

from pydantic import Field

from decisis.context import Context
from decisis.errors import DecisisError
from decisis.git.remote import Remote
from decisis.github import markers
from decisis.github.api import GitHub
from decisis.github.commands import HELP, Command, parse_command
from decisis.github.models import PullRequest
from decisis.github.publish import close_thread
from decisis.github.review import ReviewOptions, fetch_request, publish_if_current, read_pull_state, review_pull
from decisis.github.state import BotThread, PullState
from decisis.llm.budget import Budget
from decisis.llm.messages import ToolSpec
from decisis.llm.question import Answer, Question, WholeAnswer, json_block
from decisis.llm.tools import Toolbox
from decisis.models import Comment, Concern, Evidence, Report, Usage
from decisis.render import sanitise
from decisis.render.markdown import Links, reply_comment
from decisis.review import lifecycle
from decisis.review.answers import Quote
from decisis.review.gather import gather_for_concern
from decisis.review.locate import Locator
from decisis.review.request import ReviewRequest

_FIXED_ANSWERS = {
    "help": HELP,
    "pause": "Paused: pushes to this pull request are not reviewed until `/decisis resume`.",
    "resume": "Resumed: the next push is reviewed. For a review now, comment `/decisis review`.",
}
_COMMIT = re.compile(r"(?=[a-f]*\d)[0-9a-f]{7,64}\b")

_MESSAGE_CHARACTERS = 4_000
_MESSAGES = 20
_BUDGET_SHARE = 0.25  # A reply may cost as much as one reviewer.


@dataclass(frozen=True, slots=True)
class CommandAnswer:
    """What a command has to say to the person who gave it."""

    text: str  # Markdown.
    usage: Usage = field(default_factory=Usage)
    failure: str = ""  # Plain text. If it is set, a rerun of the job tries the command again.


@dataclass(frozen=True, slots=True)
class CommentResult:
    """What was done about a comment that led to no review."""

    message: str  # For the job's log and summary.
    usage: Usage = field(default_factory=Usage)
    failure: str = ""


class ThreadReply(Answer):
    text: str = Field(description="Your answer to the last message. Empty if it needs none.")
    evidence: list[Quote] = Field(default=[], description="The lines that the answer rests on.")
    withdraw: bool = Field(description="True if the concern should no longer stand.")


@dataclass(frozen=True, slots=True)
class _ModelReply:
    text: str
    evidence: tuple[Evidence, ...]
    withdraws: bool
    usage: Usage


@dataclass(frozen=True, slots=True)
class CommentHandler:
    comment: Comment
    pull: PullRequest
    github: GitHub
    remote: Remote
    context: Context
    # These two commands belong to features that build on this package, so the caller supplies them.
    fix: Callable[[PullState, str | None], CommandAnswer]  # It is given a concern's id, if one is meant.
    remember: Callable[[str], CommandAnswer]

    def handle(self, options: ReviewOptions) -> Report | CommentResult:
        """Returns a report if the comment asked for a review, which is then run with `options`."""
        command = parse_command(self.comment.body)
        if command and command.verb in ("review", "full review"):
            return self._check_access() or self._review(command, options)
        state = self._read_state()
        not_closed = (each for each in state.threads if not each.concern.is_closed)
        thread = next((each for each in not_closed if each.comment.id == self.comment.reply_to), None)
        if state.has_answered(self.comment):
            return CommentResult("This comment has been answered already.")
        if command:
            return self._check_access() or self._answer_command(command, state, thread)
        if thread:
            return self._check_access() or self._reply(thread, state)
        return CommentResult("This reply is not in an open thread of decisis.")

    def _check_access(self) -> CommentResult | None:
        """Returns a refusal if the author has no write access. Otherwise acknowledges the comment."""
        try:
            if not self.github.can_write(self.comment.author):
                return CommentResult(f"{self.comment.author} has no write access, so the comment was left alone.")
        except DecisisError as error:
            raise DecisisError(f"The comment was refused, because its author's access is not known. {error}") from error
        self.github.acknowledge(self.comment)
        return None

    def _review(self, command: Command, options: ReviewOptions) -> Report:
        pull, named_commit = self.pull, _COMMIT.match(command.text)
        # A fork's owner could otherwise slip in a commit between the maintainer's look and this run.
        maybe_unseen = pull.from_fork and pull.pushed_at is not None and pull.pushed_at > self.comment.at
        is_seen = pull.head.startswith(named_commit[0]) if named_commit else not maybe_unseen
        if is_seen:
            focus = command.text.removeprefix(named_commit[0] if named_commit else "").strip()
            options = replace(options, by_comment=True, full=command.verb == "full review", focus=focus)
            report = review_pull(pull, self.github, self.remote, self.context, options)
        else:
            report = self.context.report(
                "skipped",
                f"Not reviewed: the head is now {pull.head[:7]}, which may not be the commit that you saw. "
                f"Look at it, then comment `/decisis {command.verb} {pull.head[:12]}`.",
            )
        if report.outcome == "skipped" and not self._read_state().has_answered(self.comment):
            self._answer("review", sanitise.inline(" ".join(report.reasons)))
        return report

    def _answer_command(self, command: Command, state: PullState, thread: BotThread | None) -> CommentResult:
        verb = command.verb if command.verb in (*_FIXED_ANSWERS, "fix", "remember") else "help"
        try:
            answer = self._run_command(command, state, thread)
        except DecisisError as error:
            self._answer(verb, sanitise.inline(str(error)), is_final=False)
            raise
        self._answer(verb, answer.text, is_final=not answer.failure)
        return CommentResult(f"Answered `/decisis {verb}`.", answer.usage, answer.failure)

    def _run_command(self, command: Command, state: PullState, thread: BotThread | None) -> CommandAnswer:
        if command.verb == "fix":
            if words := command.text.split():
                return self.fix(state, words[0])
            return self.fix(state, state.concern_of(thread).id if thread else None)
        if command.verb == "remember" and command.text:
            return self.remember(command.text)
        if command.verb == "remember":
            return CommandAnswer("Say what to remember: `/decisis remember <text>`.")
        return CommandAnswer(_FIXED_ANSWERS.get(command.verb, f"No such command. {HELP}"))

    def _reply(self, thread: BotThread, state: PullState) -> CommentResult:
        request, context = fetch_request(self.pull, self.github, self.remote, self.context)
        if context.mode == "static":
            return CommentResult("A reply needs a model to answer it.")
        earlier = (c for c in state.comments if c.reply_to == thread.comment.id and c.id < self.comment.id)
        trusted = [c for c in earlier if c.is_own or (not c.by_bot and self.github.can_write(c.author))]
        response = context.run(
            _ask_model(thread.concern, [*trusted, self.comment], request, context), request.repo.folder
        )
        failures = self._dismiss(thread, state, context) if response.withdraws else ()
        if response.text:
            links = Links(self.pull.repo_url)
            self._answer("reply", reply_comment(response.text, response.evidence, request.base, request.head, links))
        message = "The concern was withdrawn." if response.withdraws else "Nothing was withdrawn."
        return CommentResult(message, response.usage, " ".join(failures))

    def _dismiss(self, thread: BotThread, before: PullState, context: Context) -> list[str]:
        """Closes a concern's threads, and updates each summary that lists it. Returns what failed to update."""
        concern = before.concern_of(thread)
        for each in before.threads_of(concern):
            if each.concern.is_open:
                close_thread(each, lifecycle.after(each.concern, "dismiss"), self.github)
        failures = []
        # The state is read again, because a review may have ended meanwhile and written a newer summary.
        for state in self._read_state().of_each_job():
            last = state.report
            if last and last.head == self.pull.head and any(c.id == concern.id for c in state.concerns):
                last = last if state.job.id else last.but(fail_on=context.config.fail_on)  # Not in version 1.
                updated = state.with_open_concerns(last)
                report = publish_if_current(updated, state, self.github, self.remote, context)
                failures += [why for why in report.reasons if report.outcome == "failed" and why not in last.reasons]
        return failures

    def _read_state(self) -> PullState:
        return read_pull_state(self.pull, self.github, self.context)

    def _answer(self, verb: str, text: str, *, is_final: bool = True) -> None:
        """Posts an answer. Only a final one marks the comment as answered, so a rerun retries after a failure."""
        marker = markers.answer_marker(self.comment.id if is_final else 0, verb)
        self.github.answer(self.pull.number, self.comment, f"{marker}\n{self.context.redact(text)}")


async def _ask_model(
    concern: Concern, thread: Sequence[Comment], request: ReviewRequest, context: Context
) -> _ModelReply:
    """Answers the last comment of `thread`, which holds only replies by the bot and by people with write access."""
    is_ignored = context.config.is_ignored
    change = request.repo.change(request.base, request.head, lambda path: not is_ignored(path))
    knowledge, about_the_concern = gather_for_concern(concern, change, request)
    toolbox = Toolbox(request.repo, change, is_ignored, {})
    locator = Locator(toolbox, change, context.redact)
    is_first_attempt = True

    def check(answer: ThreadReply) -> str | None:
        nonlocal is_first_attempt
        if answer.withdraw and not answer.text.strip():
            return "Say why you withdraw it."
        misquotes = is_first_attempt and any(not locator.evidence([quote]) for quote in answer.evidence)
        is_first_attempt = False
        return "A quote is not in its file. Read the code, and submit again." if misquotes else None

    messages = [
        {"from": "you" if comment.is_own else "a maintainer", "text": _text_of(comment)}
        for comment in thread[-_MESSAGES:]
    ]
    submit = ToolSpec("submit_reply", "Submit your answer and finish.", ThreadReply, strict=True)
    answer, budget = WholeAnswer(submit, ThreadReply, check), Budget(context.config.budget_usd * _BUDGET_SHARE)
    question = Question(
        role="verifier",
        name="responder",
        system=(knowledge.prompts["shared"],),
        material="\n\n".join((about_the_concern, json_block(messages, kind="the thread"))),
        prompt=knowledge.prompts["responder"],
        receiver=answer,
        tools=toolbox.code_tools,
        budget=budget,
    )
    result = await context.ask(question)
    if not result.answered or not (reply := answer.value):
        raise DecisisError(f"The reply could not be answered. {result.message}")
    return _ModelReply(
        context.redact(reply.text.strip()), locator.evidence(reply.evidence), reply.withdraw, budget.usage
    )


def _text_of(comment: Comment) -> str:
    return (markers.visible_text(comment.body) if comment.is_own else comment.body)[:_MESSAGE_CHARACTERS]
