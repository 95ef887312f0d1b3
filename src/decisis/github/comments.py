"""Acts on a comment: a command, or a reply in one of the bot's threads."""

import re
from dataclasses import dataclass
from pathlib import Path

from decisis.errors import DecisisError
from decisis.fix.pull import fix_pull
from decisis.github import markers
from decisis.github.commands import HELP, Command, parse_command
from decisis.github.publish import close_thread
from decisis.github.reply import respond
from decisis.github.review import Call, Visit, review_pull
from decisis.github.state import Posted, PullState
from decisis.learn.remember import remember
from decisis.models import Comment, Report, Usage
from decisis.render import sanitise
from decisis.render.markdown import Links, reply_comment
from decisis.review import lifecycle

_ANSWERS = {
    "help": HELP,
    "pause": "Paused: pushes to this pull request are not reviewed until `/decisis resume`.",
    "resume": "Resumed: the next push is reviewed. For a review now, comment `/decisis review`.",
}
_COMMIT = re.compile(r"(?=[a-f]*\d)[0-9a-f]{7,64}\b")


@dataclass(frozen=True, slots=True)
class Talk:
    visit: Visit
    folder: Path
    remark: Comment

    def attend(self) -> Report:
        """The review that the comment asked for, or a `skipped` one that says what was done instead."""
        command = parse_command(self.remark.body)
        if command and command.verb in ("review", "full review"):
            return self._refusal() or self._review(command)
        record = self.visit.read_state()
        unclosed = (each for each in record.posted if not each.concern.is_closed)
        posted = next((each for each in unclosed if each.comment.id == self.remark.reply_to), None)
        if record.has_answered(self.remark):
            return self._done("This comment has been answered already.")
        if command:
            return self._refusal() or self._obey(command, record, posted)
        if posted:
            return self._refusal() or self._reply(posted, record)
        return self._done("This reply is not in an open thread of decisis.")

    def _refusal(self) -> Report | None:
        """None for a person with write access, whose comment is then acknowledged."""
        try:
            if not self.visit.github.can_write(self.remark.author):
                return self._done(f"{self.remark.author} has no write access, so the comment was left alone.")
        except DecisisError as error:
            raise DecisisError(f"The comment was refused, because its author's access is not known. {error}") from error
        self.visit.github.acknowledge(self.remark)
        return None

    def _review(self, command: Command) -> Report:
        pull, named = self.visit.pull, _COMMIT.match(command.text)
        # A fork's owner could otherwise slip in a commit between the maintainer's look and this run.
        maybe_unseen = pull.from_fork and pull.pushed_at is not None and pull.pushed_at > self.remark.at
        is_seen = pull.head.startswith(named[0]) if named else not maybe_unseen
        if not is_seen:
            report = self._done(
                f"Not reviewed: the head is now {pull.head[:7]}, which may not be the commit that you saw. "
                f"Look at it, then comment `/decisis {command.verb} {pull.head[:12]}`."
            )
        else:
            focus = command.text.removeprefix(named[0] if named else "").strip()
            report = review_pull(
                self.visit, Call(post=True, by_comment=True, full=command.verb == "full review", focus=focus)
            )
        if report.outcome == "skipped" and not self._is_answered():
            self._answer("review", sanitise.inline(" ".join(report.reasons)))
        return report

    def _obey(self, command: Command, record: PullState, posted: Posted | None) -> Report:
        if command.verb == "fix":
            return self._fix(record, next(iter(command.text.split()), record.concern_of(posted).id if posted else None))
        if command.verb == "remember":
            return self._remember(command.text)
        verb = command.verb if command.verb in _ANSWERS else "help"
        self._answer(verb, _ANSWERS.get(command.verb, f"No such command. {HELP}"))
        return self._done(f"Answered `/decisis {verb}`.")

    def _fix(self, record: PullState, concern: str | None) -> Report:
        try:
            offer = fix_pull(self.visit, record, concern)
        except DecisisError as error:
            self._answer("fix", sanitise.inline(str(error)), final=False)
            raise
        self._answer("fix", offer.text, final=not offer.failure)
        done = self._done("Answered `/decisis fix`.", offer.usage)
        return done.failing(offer.failure) if offer.failure else done

    def _remember(self, text: str) -> Report:
        visit = self.visit
        if not text:
            self._answer("remember", "Say what to remember: `/decisis remember <text>`.")
            return self._done("Nothing to remember was given.")
        result = remember(visit.run, self.folder, visit.github.slug, visit.pull, self.remark, text)
        said = [
            *(f"Proposed in {url}" for url in result.pull_requests),
            *map(sanitise.inline, (*result.reasons, *result.notices)),
        ]
        if result.outcome in ("failed", "partial"):  # Its marker names no comment, so that a rerun tries again.
            self._answer("remember", "\n\n".join(said), final=False)
            return Report(
                outcome=result.outcome, reasons=tuple(result.reasons), mode=visit.run.mode, usage=result.usage
            )
        self._answer("remember", "\n\n".join(said))
        return self._done("Answered `/decisis remember`.", result.usage)

    def _reply(self, posted: Posted, record: PullState) -> Report:
        visit, run, github = self.visit, self.visit.run, self.visit.github
        subject = visit.fetch()
        if run.mode == "static":
            return self._done("A reply needs a model to answer it.")
        earlier = (r for r in record.remarks if r.reply_to == posted.comment.id and r.id < self.remark.id)
        thread = [*(r for r in earlier if r.is_own or (not r.by_bot and github.can_write(r.author))), self.remark]
        response = run.with_model(visit.repo, lambda ports: respond(posted.concern, thread, subject, ports, run.config))
        troubles = self._withdraw(posted, record) if response.withdraws else ()
        if response.text:
            links = Links(visit.pull.repo_url)
            self._answer("reply", reply_comment(response.text, response.evidence, subject.base, subject.head, links))
        done = self._done(
            "The concern was withdrawn." if response.withdraws else "Nothing was withdrawn.", response.usage
        )
        return done.failing(" ".join(troubles)) if troubles else done

    def _withdraw(self, posted: Posted, before: PullState) -> list[str]:
        """What kept a summary or the check from following."""
        visit, concern = self.visit, before.concern_of(posted)
        for each in before.threads_of(concern):
            if each.concern.is_open:
                close_thread(each, lifecycle.after(each.concern, "dismiss"), visit.github)
        troubles = []
        # A review may have ended meanwhile, and its summary must not be overwritten with an older one.
        for record in visit.read_state().of_each_job():
            last = record.report
            if last and last.head == visit.pull.head and any(c.id == concern.id for c in record.concerns):
                fail_on = record.own_summaries[0].stored.fail_on if record.job.id else visit.run.config.fail_on
                config = visit.run.config.model_copy(update={"fail_on": fail_on})
                report = visit.deliver(record.standing(last), record, config)
                troubles += [why for why in report.reasons if report.outcome == "failed" and why not in last.reasons]
        return troubles

    def _is_answered(self) -> bool:
        return self.visit.read_state().has_answered(self.remark)

    def _answer(self, verb: str, text: str, *, final: bool = True) -> None:
        body = f"{markers.answer_marker(self.remark.id if final else 0, verb)}\n{self.visit.run.redact(text)}"
        self.visit.github.answer(self.visit.pull.number, self.remark, body)

    def _done(self, reason: str, usage: Usage | None = None) -> Report:
        return Report(outcome="skipped", reasons=(reason,), mode=self.visit.run.mode, usage=usage or Usage())
