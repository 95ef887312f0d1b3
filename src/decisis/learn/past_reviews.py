"""Collects what maintainers have asked for in the reviews of past pull requests, in few requests to GitHub."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import islice, takewhile

from decisis.git.remote import BOT_BRANCHES
from decisis.github.api import GitHub
from decisis.github.commands import is_command
from decisis.github.history import MergedPull
from decisis.knowledge.entries import Range, Signal
from decisis.learn.project import Project
from decisis.learn.signals import own_words
from decisis.models import Comment
from decisis.text.words import counted

_MOST_COMMENTS = 3_000
_ACCESS_LOOKUPS = 25
_NAMES_LISTED = 15
_TEXT_CHARACTERS = 2_000


@dataclass(frozen=True, slots=True)
class PastThread:
    """A thread that a maintainer opened on someone else's pull request."""

    pull: MergedPull
    comment: Comment
    text: str  # The maintainers' words: the comment, and then each reply under its author's name.

    @property
    def signal(self) -> Signal:
        """Its ranges start at the base branch's tip, until `topics.prepared` has fetched the commits."""
        anchor, pull = self.comment.anchor, self.pull
        assert anchor
        return Signal(
            kind="miss",
            url=self.comment.url,
            path=anchor.path,
            line=anchor.start,
            text=self.text,
            author=self.comment.author,
            at=self.comment.at.isoformat(),
            pull=pull.number,
            seen=Range(base=pull.base, head=self.comment.commit or pull.head),
            mended=Range(base=pull.base, head=pull.head),
        )


@dataclass(frozen=True, slots=True)
class PastReviews:
    threads: Sequence[PastThread] = ()  # The newest first.
    reviewed_by_decisis: Sequence[int] = ()  # The pull requests with a comment by decisis, the newest first.
    notices: Sequence[str] = ()


def read_past_reviews(project: Project, limit: int, *, replies_before: datetime | None = None) -> PastReviews:
    """Reads the reviews of the last `limit` merged pull requests by people."""
    if not (github := project.github):
        return PastReviews()
    by_people = (
        pull
        for pull in github.history.merged_pulls(project.branch)
        if not pull.by_bot and not pull.head_branch.startswith(BOT_BRANCHES)
    )
    pulls = {pull.number: pull for pull in islice(by_people, limit)}
    if not pulls:
        return PastReviews()
    start = min(pull.opened_at for pull in pulls.values())
    since_start = takewhile(lambda found: found[1].at >= start, github.history.inline_comments())
    listed = list(islice(since_start, _MOST_COMMENTS))
    comments = [(pulls[number], comment) for number, comment in listed if number in pulls]

    opening = [(pull, comment) for pull, comment in comments if _may_ask(comment, pull, project)]
    maintainers, notices = _maintainers(Counter(comment.author for _, comment in opening), pulls, github)
    if len(listed) == _MOST_COMMENTS:
        notices.append(f"Only the newest {_MOST_COMMENTS:,} review comments were read.")
    replies: dict[int | None, list[str]] = {}
    for _, reply in reversed(comments):
        is_in_time = replies_before is None or reply.at < replies_before
        if is_in_time and reply.author in maintainers and not reply.is_own and not is_command(reply.body):
            replies.setdefault(reply.reply_to, []).append(f"{reply.author} replied:\n{own_words(reply.body)}")
    threads = [
        PastThread(
            pull, comment, "\n\n".join([own_words(comment.body), *replies.get(comment.id, ())])[:_TEXT_CHARACTERS]
        )
        for pull, comment in opening
        if comment.author in maintainers
    ]
    reviewed = dict.fromkeys(pull.number for pull, comment in comments if comment.is_own)
    return PastReviews(threads, list(reviewed), notices)


def _may_ask(comment: Comment, pull: MergedPull, project: Project) -> bool:
    """An author's note on their own change asks for nothing, and neither does a reply."""
    if comment.reply_to or comment.by_bot or comment.is_own or comment.author == pull.author or not comment.anchor:
        return False
    is_ignored = project.config.is_ignored(comment.anchor.path)
    return bool(own_words(comment.body)) and not is_ignored and not is_command(comment.body)


def _maintainers(counts: Counter[str], pulls: Mapping[int, MergedPull], github: GitHub) -> tuple[set[str], list[str]]:
    """Returns who may teach, and notices on the commenters who were left out.

    Whoever merged a pull request had write access then, even if they have since left. For the others each answer costs
    a request, so only the most frequent commenters are looked up.
    """
    maintainers = {pull.merged_by for pull in pulls.values() if pull.merged_by}
    others = [login for login, _ in counts.most_common() if login not in maintainers]
    looked_up, rest = others[:_ACCESS_LOOKUPS], others[_ACCESS_LOOKUPS:]
    maintainers.update(filter(github.can_write, looked_up))
    strangers = [login for login in looked_up if login not in maintainers]

    def left_out(logins: Sequence[str], why: str) -> str:
        names = [f"{login} ({counts[login]})" for login in logins[:_NAMES_LISTED]]
        names += [f"{len(logins) - len(names)} more"] if len(logins) > len(names) else []
        return f"Left out {counted(sum(counts[login] for login in logins), 'comment')} by {why}: {', '.join(names)}."

    groups = (
        (strangers, "people who have no write access and merged nothing"),
        (rest, "rare commenters, whose access was not looked up"),
    )
    return maintainers, [left_out(logins, why) for logins, why in groups if logins]
