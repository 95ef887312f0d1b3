"""Acts on a comment: a command, or a reply in one of the bot's threads."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace

from decisis.context import Context
from decisis.errors import DecisisError
from decisis.git.remote import Remote
from decisis.github import markers
from decisis.github.api import GitHub
from decisis.github.commands import HELP, Command, parse_command
from decisis.github.models import PullRequest
from decisis.github.publish import close_thread
from decisis.github.reply import respond
from decisis.github.review import ReviewOptions, deliver, fetch_request, read_pull_state, review_pull
from decisis.github.state import Posted, PullState
from decisis.models import Comment, Report, Usage
from decisis.render import sanitise
from decisis.render.markdown import Links, reply_comment
from decisis.review import lifecycle

_FIXED_ANSWERS = {
    "help": HELP,
    "pause": "Paused: pushes to this pull request are not reviewed until `/decisis resume`.",
    "resume": "Resumed: the next push is reviewed. For a review now, comment `/decisis review`.",
}
_COMMIT = re.compile(r"(?=[a-f]*\d)[0-9a-f]{7,64}\b")


@dataclass(frozen=True, slots=True)
class CommandAnswer:
    """What a command has to say to the person who gave it."""

    text: str  # Markdown.
    usage: Usage = field(default_factory=Usage)
    failure: str = ""  # Plain text. If it is set, a rerun of the job tries the command again.


@dataclass(frozen=True, slots=True)
class Handled:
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
    # These two commands belong to features that build on this package, so the caller supplies them.
    fix: Callable[[PullState, str | None], CommandAnswer]  # It is given a concern's id, if one is meant.
    remember: Callable[[str], CommandAnswer]

    def handle(self, options: ReviewOptions) -> Report | Handled:
        """A report if the comment asked for a review, which is then made with these options."""
        command = parse_command(self.comment.body)
        if command and command.verb in ("review", "full review"):
            return self._unless_allowed() or self._review(command, options)
        state = self._read_state()
        unclosed = (each for each in state.posted if not each.concern.is_closed)
        thread = next((each for each in unclosed if each.comment.id == self.comment.reply_to), None)
        if state.has_answered(self.comment):
            return Handled("This comment has been answered already.")
        if command:
            return self._unless_allowed() or self._obey(command, state, thread)
        if thread:
            return self._unless_allowed() or self._reply(thread, state)
        return Handled("This reply is not in an open thread of decisis.")

    def _unless_allowed(self) -> Handled | None:
        """None for a person with write access, whose comment is then acknowledged."""
        try:
            if not self.github.can_write(self.comment.author):
                return Handled(f"{self.comment.author} has no write access, so the comment was left alone.")
        except DecisisError as error:
            raise DecisisError(f"The comment was refused, because its author's access is not known. {error}") from error
        self.github.acknowledge(self.comment)
        return None

    def _review(self, command: Command, options: ReviewOptions) -> Report:
        pull, named = self.pull, _COMMIT.match(command.text)
        # A fork's owner could otherwise slip in a commit between the maintainer's look and this run.
        maybe_unseen = pull.from_fork and pull.pushed_at is not None and pull.pushed_at > self.comment.at
        is_seen = pull.head.startswith(named[0]) if named else not maybe_unseen
        if is_seen:
            focus = command.text.removeprefix(named[0] if named else "").strip()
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

    def _obey(self, command: Command, state: PullState, thread: Posted | None) -> Handled:
        verb = command.verb if command.verb in (*_FIXED_ANSWERS, "fix", "remember") else "help"
        try:
            answer = self._carry_out(command, state, thread)
        except DecisisError as error:
            self._answer(verb, sanitise.inline(str(error)), is_final=False)
            raise
        self._answer(verb, answer.text, is_final=not answer.failure)
        return Handled(f"Answered `/decisis {verb}`.", answer.usage, answer.failure)

    def _carry_out(self, command: Command, state: PullState, thread: Posted | None) -> CommandAnswer:
        if command.verb == "fix":
            return self.fix(state, next(iter(command.text.split()), state.concern_of(thread).id if thread else None))
        if command.verb == "remember" and command.text:
            return self.remember(command.text)
        if command.verb == "remember":
            return CommandAnswer("Say what to remember: `/decisis remember <text>`.")
        return CommandAnswer(_FIXED_ANSWERS.get(command.verb, f"No such command. {HELP}"))

    def _reply(self, thread: Posted, state: PullState) -> Handled:
        request, context = fetch_request(self.pull, self.github, self.remote, self.context)
        if context.mode == "static":
            return Handled("A reply needs a model to answer it.")
        earlier = (c for c in state.comments if c.reply_to == thread.comment.id and c.id < self.comment.id)
        trusted = [c for c in earlier if c.is_own or (not c.by_bot and self.github.can_write(c.author))]
        response = context.run(respond(thread.concern, [*trusted, self.comment], request, context), request.repo.folder)
        failures = self._dismiss(thread, state, context) if response.withdraws else ()
        if response.text:
            links = Links(self.pull.repo_url)
            self._answer("reply", reply_comment(response.text, response.evidence, request.base, request.head, links))
        message = "The concern was withdrawn." if response.withdraws else "Nothing was withdrawn."
        return Handled(message, response.usage, " ".join(failures))

    def _dismiss(self, thread: Posted, before: PullState, context: Context) -> list[str]:
        """Closes a concern's threads, and updates each summary that lists it. Returns what went wrong with those."""
        concern = before.concern_of(thread)
        for each in before.threads_of(concern):
            if each.concern.is_open:
                close_thread(each, lifecycle.after(each.concern, "dismiss"), self.github)
        failures = []
        # The state is read again, because a review may have ended meanwhile and written a newer summary.
        for state in self._read_state().of_each_job():
            last = state.report
            if last and last.head == self.pull.head and any(c.id == concern.id for c in state.concerns):
                last = last if state.job.id else last.but(fail_on=context.config.fail_on)  # Version 1 has none.
                report = deliver(state.with_open_concerns(last), state, self.github, self.remote, context)
                failures += [why for why in report.reasons if report.outcome == "failed" and why not in last.reasons]
        return failures

    def _read_state(self) -> PullState:
        return read_pull_state(self.pull, self.github, self.context)

    def _answer(self, verb: str, text: str, *, is_final: bool = True) -> None:
        """Only a final answer's marker names the comment, so that a rerun tries the others again."""
        marker = markers.answer_marker(self.comment.id if is_final else 0, verb)
        self.github.answer(self.pull.number, self.comment, f"{marker}\n{self.context.redact(text)}")
