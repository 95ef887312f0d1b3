"""Acts on a person's comment: carries out a command, or has the model answer a question or a reply."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace

from decisis.context import Context
from decisis.errors import DecisisError
from decisis.git.remote import Remote
from decisis.github import markers
from decisis.github.api import GitHub
from decisis.github.commands import HELP, Command, is_command, parse_command
from decisis.github.models import PullRequest
from decisis.github.responder import Exchange, respond
from decisis.github.review import ReviewOptions, fetch_request, read_pull_state, review_pull
from decisis.github.rulings import apply_ruling, at_the_head
from decisis.github.state import PullState
from decisis.models import Comment, Concern, Report, Usage
from decisis.render import sanitise
from decisis.render.markdown import Links, reply_comment
from decisis.review import lifecycle

_FIXED_ANSWERS = {
    "help": HELP,
    "pause": "Paused: pushes to this pull request are not reviewed until `/decisis resume`.",
    "resume": "Resumed: the next push is reviewed. For a review now, comment `/decisis review`.",
}
_COMMIT = re.compile(r"(?=[a-f]*\d)[0-9a-f]{7,64}\b", re.IGNORECASE)
_LISTED_CONCERNS = 20


@dataclass(frozen=True, slots=True)
class CommandAnswer:
    """What a command has to say to the person who gave it."""

    text: str  # Markdown.
    usage: Usage = field(default_factory=Usage)
    failure: str = ""  # Plain text. If it is set, a rerun of the job tries the command again.
    ruling: markers.Ruling | None = None  # What it did to a concern.


@dataclass(frozen=True, slots=True)
class CommentResult:
    """What was done about a comment that led to no review."""

    message: str  # For the job's log and summary.
    usage: Usage = field(default_factory=Usage)
    failure: str = ""


@dataclass(frozen=True, slots=True)
class CommentHandler:
    comment: Comment
    pull: PullRequest
    github: GitHub
    remote: Remote
    context: Context
    # These belong to features that build on this package, so the caller supplies them.
    fix: Callable[[PullState, str | None], CommandAnswer]  # It is given a concern's id, if one is meant.
    remember: Callable[[str], CommandAnswer]
    forget: Callable[[Command], CommandAnswer]
    learn_from_reason: Callable[[str], CommandAnswer]  # It is given a concern's id, and may have nothing to say.

    def handle(self, options: ReviewOptions) -> Report | CommentResult:
        """Returns a report if the comment asked for a review, which is then run with `options`."""
        command = parse_command(self.comment.body)
        if command and command.verb in ("review", "full review"):
            return self._check_access() or self._review(command, options)
        state = self._read_state()
        if state.has_answered(self.comment):
            return CommentResult("This comment has been answered already.")
        if not (command or state.concern_in_thread_of(self.comment)):
            return CommentResult("This reply is not in a thread of decisis.")
        return self._check_access() or self._answer_comment(command, state)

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
        pull, commit = self.pull, self._named_commit(command.text)
        # A fork's owner could otherwise slip in a commit between the maintainer's look and this run.
        maybe_unseen = pull.from_fork and pull.pushed_at is not None and pull.pushed_at > self.comment.at
        is_seen = pull.head.startswith(commit.lower()) if commit else not maybe_unseen
        if is_seen:
            focus = command.text.removeprefix(commit).strip()
            options = replace(options, by_comment=True, full=command.verb == "full review", focus=focus)
            report = review_pull(pull, self.github, self.remote, self.context, options)
        else:
            report = self.context.report(
                "skipped",
                f"Not reviewed: the head is now {pull.head[:7]}, which may not be the commit that you saw. "
                f"Look at it, then comment `/decisis {command.verb} {pull.head[:12]}`.",
            )
        if report.outcome == "skipped" and not self._read_state().has_answered(self.comment):
            self._post("review", CommandAnswer(sanitise.inline(" ".join(report.reasons))))
        return report

    def _named_commit(self, text: str) -> str:
        """Returns the commit id that `text` starts with, if any. A number, such as a date, is usually a focus."""
        word = found[0] if (found := _COMMIT.match(text)) else ""
        may_be_commit = self.pull.head.startswith(word) or (self.pull.from_fork and word == text)
        return "" if word.isdecimal() and not may_be_commit else word

    def _answer_comment(self, command: Command | None, state: PullState) -> CommentResult:
        """Answers a command or, if there is none, a reply in one of the bot's threads."""
        verb = command.verb if command else "reply"
        try:
            answer = learned = self._after_the_merge(command, state)
            if not learned.text:
                answer = self._run_command(command, state) if command else self._respond(state, is_addressed=False)
                answer = replace(answer, usage=answer.usage + learned.usage)
        except DecisisError as error:
            self._post(verb, CommandAnswer(sanitise.inline(str(error)), failure=str(error)))
            raise
        if not answer.text:
            return CommentResult("The comment got no answer: it needs none, or there is no model.", answer.usage)
        if command and verb not in ("ask", "remember") and is_command(command.text):
            answer = replace(answer, text=f"{answer.text}\n\nOnly the first command of a comment is carried out.")
        self._post(verb, answer)
        what = "the comment" if verb in ("ask", "reply") else f"`/decisis {verb}`"
        return CommentResult(f"Answered {what}.", answer.usage, answer.failure)

    def _after_the_merge(self, command: Command | None, state: PullState) -> CommandAnswer:
        """On a merged pull request, a comment about a concern may be the reason that decisis asked for."""
        may_be_a_reason = command is None or (command.verb in ("ask", "dismiss") and command.reason)
        concern = state.concern_mentioned_in(self.comment) or state.concern_in_thread_of(self.comment)
        if self.pull.merged_at and may_be_a_reason and concern:
            return self.learn_from_reason(concern.id)
        return CommandAnswer("")

    def _run_command(self, command: Command, state: PullState) -> CommandAnswer:
        match command.verb:
            case "ask" if command.misspelled_verb:
                return CommandAnswer(f"No such command. Did you mean `/decisis {command.misspelled_verb}`?")
            case "ask":
                return self._respond(state, is_addressed=True)
            case "dismiss" | "reopen":
                concern = self._concern_meant(command, state)
                return self._rule(command.verb, concern, state) if concern else self._which_concern(command, state)
            case "fix":
                concern = self._concern_meant(command, state)
                return self.fix(state, concern.id if concern else command.first_word or None)
            case "forget":
                return self.forget(command)
            case "remember" if command.text:
                return self.remember(command.text)
            case "remember":
                return CommandAnswer("Say what to remember: `/decisis remember <text>`.")
        return CommandAnswer(_FIXED_ANSWERS[command.verb])

    def _concern_meant(self, command: Command, state: PullState) -> Concern | None:
        """Returns the concern that a command names, or else that of its thread. A mistyped id means none."""
        if named := state.concern_named(command.first_word):
            return named
        return None if command.names_an_id else state.concern_in_thread_of(self.comment)

    def _which_concern(self, command: Command, state: PullState) -> CommandAnswer:
        wants_open = command.verb == "dismiss"
        candidates = [concern for concern in state.all_concerns if concern.is_open == wants_open][:_LISTED_CONCERNS]
        if not candidates:
            return CommandAnswer(f"There is no {'open' if wants_open else 'closed'} concern to {command.verb}.")
        rows = (f"- {sanitise.code_span(concern.id)} {sanitise.inline(concern.title)}" for concern in candidates)
        return CommandAnswer(f"Name the concern, as in `/decisis {command.verb} <id>`:\n\n" + "\n".join(rows))

    def _rule(self, verb: str, concern: Concern, state: PullState) -> CommandAnswer:
        """Dismisses or reopens a concern on the maintainer's word alone."""
        name = f"{sanitise.code_span(concern.id)} ({sanitise.inline(concern.title)})"
        if verb == "dismiss" and concern.is_closed:
            return CommandAnswer(f"{name} is closed already.")
        request, context = fetch_request(self.pull, self.github, self.remote, self.context)
        if verb == "dismiss":
            ruled, text = lifecycle.after(concern, "dismiss"), f"Dismissed {name}. It will not be raised again here."
        else:
            ruled, text = lifecycle.reopened(at_the_head(concern, request, self.remote, context)), f"{name} is open."
        remark = apply_ruling(ruled, state, request, self.github, self.remote, context)
        return CommandAnswer(f"{text} {remark}".strip(), ruling=markers.Ruling(verb, concern.id))

    def _respond(self, state: PullState, *, is_addressed: bool) -> CommandAnswer:
        """Has the model answer. It may withdraw or confirm the concern that the comment is about."""
        request, context = fetch_request(self.pull, self.github, self.remote, self.context)
        if context.mode == "static":
            return CommandAnswer(f"There is no model here to answer a question. {HELP}" if is_addressed else "")
        concern = state.concern_mentioned_in(self.comment) or state.concern_in_thread_of(self.comment)
        concern = concern and at_the_head(concern, request, self.remote, context)
        messages = [*state.said_before(self.comment, concern), self.comment]
        exchange = Exchange(self.pull, messages, self.github.can_write, concern, state.all_concerns)
        response = context.run(respond(exchange, request, context), request.repo.folder)
        if response.failure:
            return CommandAnswer(sanitise.inline(response.failure), response.usage, response.failure)
        if not response.text:
            is_asked = is_addressed and "?" in self.comment.body
            return CommandAnswer("I found nothing to answer that with." if is_asked else "", response.usage)

        text = reply_comment(response.text, response.evidence, request.base, request.head, Links(self.pull.repo_url))
        if concern and response.withdraws and concern.is_open:
            ruled, verb = lifecycle.after(concern, "dismiss"), "withdraw"
        elif concern and response.confirms and (not concern.is_open or concern.verdict == "unsure"):
            ruled, verb = lifecycle.reopened(concern).but(verdict="confirmed"), "reopen"
        else:
            return CommandAnswer(text, response.usage)
        try:
            remark = apply_ruling(ruled, state, request, self.github, self.remote, context)
        except DecisisError as error:
            return CommandAnswer(f"{text}\n\n{sanitise.inline(str(error))}", response.usage, str(error))
        return CommandAnswer(f"{text}\n\n{remark}".strip(), response.usage, ruling=markers.Ruling(verb, ruled.id))

    def _read_state(self) -> PullState:
        return read_pull_state(self.pull, self.github, self.context)

    def _post(self, verb: str, answer: CommandAnswer) -> None:
        """Posts an answer. After a failure the comment is not marked as answered, so that a rerun tries it again."""
        dollars = 0 if verb == "remember" else answer.usage.cost_usd  # The ledger has the cost of learning.
        marker = markers.answer_marker(0 if answer.failure else self.comment.id, verb, answer.ruling, dollars)
        self.github.answer(self.pull.number, self.comment, f"{marker}\n{self.context.redact(answer.text)}")
