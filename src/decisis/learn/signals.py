"""Collects the signals of a merged change without a model: its comments, what followed them, and any bug it fixed.

Comments by people without write access are dropped here, so they never reach a model or a skill.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from decisis.errors import DecisisError
from decisis.git.change import FileChange, split_lines
from decisis.git.history import Commit
from decisis.git.repository import Repository, read_or_empty
from decisis.github import markers
from decisis.github.api import GitHub
from decisis.github.commands import SHORTEST_ID, parse_command
from decisis.github.models import PullRequest, Thread
from decisis.knowledge.entries import Entry, Range, Signal
from decisis.learn.escapes import escaped_signal
from decisis.learn.fix_messages import is_fix
from decisis.learn.later_edits import own_edits, touches
from decisis.learn.merged_changes import MergedChange, ledger_key
from decisis.learn.project import Project
from decisis.models import Comment, Concern, total_cost
from decisis.review import lifecycle
from decisis.text.words import cut

_CODE_LINES = 10  # The judge sees this many lines on either side of a comment.
_TEXT_CHARACTERS = 2_000
_PULL_COMMITS = 250


@dataclass(frozen=True, slots=True)
class Discussion:
    """A review comment and what happened after it, or a fix and the earlier change that it was traced to."""

    signal: Signal  # This is a first guess from the changed lines, which the judge may overrule.
    is_own: bool  # Whether decisis wrote the comment.
    replies: tuple[str, ...]
    later: tuple[FileChange, ...]  # What the pull request changed after the comment.
    lines_changed: bool  # Whether those changes touch the commented lines.
    disliked: bool = False  # Whether a maintainer gave it a thumbs-down, or dismissed it without a word.


@dataclass(frozen=True, slots=True)
class CollectedSignals:
    entry: Entry  # It has no signals yet.
    discussions: tuple[Discussion, ...] = ()

    @property
    def signals(self) -> list[Signal]:
        """The signals as far as they can be told without a model."""
        return [discussion.signal for discussion in self.discussions if discussion.is_own or discussion.lines_changed]


def collect(change: MergedChange, project: Project) -> CollectedSignals:
    if isinstance(change, Commit):
        return _read_commit(change, project)
    assert project.github
    return _PullReader(change, project, project.github).read()


def _read_commit(commit: Commit, project: Project) -> CollectedSignals:
    url = project.commit_url(commit.sha)
    change = Range(base=commit.parents[0], head=commit.sha)
    entry = Entry(
        key=ledger_key(commit),
        title=commit.subject,
        url=url,
        merged_at=commit.date.isoformat(),
        landed_as=commit.sha,
    )
    return CollectedSignals(entry, _escaped_bug(project, commit.message, change, commit.sha, url))


class _PullReader:
    def __init__(self, pull: PullRequest, project: Project, github: GitHub) -> None:
        self._pull = pull
        self._project = project
        self._github = github
        self._base = _fetch_pull(pull, project)
        self._final = self._range(pull.head)
        self._later_by_commit: dict[str, tuple[FileChange, ...]] = {}

    def read(self) -> CollectedSignals:
        pull = self._pull
        comments = self._github.comments(pull.number)
        own = [comment for comment in comments if comment.is_own]
        summaries = [(comment, stored) for comment in own if (stored := markers.read_summary(comment.body))]
        discussions = (
            *self._bot_discussions(comments, summaries),
            *self._maintainer_discussions(comments),
            *self._escaped(),
        )
        spent = (stored.spent_usd for _, stored in summaries)
        entry = Entry(
            key=ledger_key(pull),
            title=pull.title,
            url=pull.url,
            merged_at=pull.merged_at or "",
            landed_as=pull.merge_commit or "",
            skills_given=tuple(dict.fromkeys(name for _, stored in summaries for name in stored.report.skills)),
            reviewed=bool(summaries),
            review_cost_usd=total_cost([*spent, *(markers.cost_of_answer(comment.body) for comment in own)]),
        )
        return CollectedSignals(entry, discussions)

    def _escaped(self) -> tuple[Discussion, ...]:
        pull = self._pull
        message = f"{pull.title}\n\n{pull.body}"
        found = _escaped_bug(self._project, message, self._final, pull.merge_commit or pull.head, pull.url)
        # An author without write access can edit the description even after the merge, so it is not trusted.
        if found and not self._github.can_write(pull.author):
            return tuple(replace(each, signal=each.signal.but(text="")) for each in found)
        return found

    def _bot_discussions(
        self, comments: Sequence[Comment], summaries: Sequence[tuple[Comment, markers.StoredSummary]]
    ) -> Iterator[Discussion]:
        """One for each concern that decisis posted inline, then one for each that it only listed in a summary."""
        own = (comment for comment in comments if comment.is_own)
        inline = [(comment, stored) for comment in own if (stored := markers.read_concern(comment.body))]
        threads = self._github.threads(self._pull.number) if inline else {}
        for comment, stored in inline:
            if not stored.concern.omitted:
                concern = self._as_last_ruled(stored, threads.get(comment.id))
                yield self._bot_discussion(comment, concern, comment.commit, comments)
        inline_ids = {stored.concern.id for _, stored in inline}
        only_listed = {
            concern.id: (comment, concern, concern.commit or stored.report.head)
            for comment, stored in summaries
            for concern in (*stored.report.concerns, *(each for each in stored.unlisted if each.state == "dismissed"))
            if concern.id not in inline_ids
        }
        for comment, concern, head in only_listed.values():
            yield self._bot_discussion(comment, concern, head, comments)

    def _as_last_ruled(self, stored: markers.StoredConcern, thread: Thread | None) -> Concern:
        """No review may have run since a maintainer resolved the thread, or unresolved it."""
        resolver = thread and thread.resolved_by
        if resolver and stored.concern.is_open and self._github.can_write(resolver):
            return lifecycle.after(stored.concern, "dismiss")
        return lifecycle.after(stored.concern, "restore") if stored.resolved and not resolver else stored.concern

    def _bot_discussion(
        self, comment: Comment, concern: Concern, commit: str | None, comments: Sequence[Comment]
    ) -> Discussion:
        thumbs = self._github.thumbs(comment) if comment.has_thumbs and comment.anchor else []
        votes = [up for login, up in thumbs if self._github.can_write(login)]
        seen, later = self._changes_since(commit)
        replies = (*self._replies(comment, comments), *self._said_by_id(concern, comment, comments))
        is_dismissed = concern.state == "dismissed"
        # No later edit is a fix of a concern that was argued away. But people also resolve what they have fixed.
        if concern.state == "withdrawn" or (is_dismissed and replies):
            later = ()
        lines_changed = touches(later, concern.path, concern.start_line, concern.end_line)
        text = markers.visible_text(comment.body) if comment.anchor else f"{concern.title}\n\n{concern.body}"
        # If there are replies, they say whether it was dismissed as wrong, or only put off.
        disliked = False in votes or (is_dismissed and not replies and not any(votes))
        signal = Signal(
            kind="fixed" if lines_changed else "rejected" if replies or disliked else "ignored",
            url=comment.url,
            path=concern.path,
            line=concern.start_line,
            text=text[:_TEXT_CHARACTERS],
            reason="" if lines_changed else "\n".join(replies)[:_TEXT_CHARACTERS],
            seen=seen,
            concern=concern.id,
            lenses=concern.lenses,
            skills=concern.skills,
            title=concern.title,
            severity=concern.severity,
            check=concern.check,
            replies="\n\n".join(replies)[:_TEXT_CHARACTERS],
            liked=any(votes),
        )
        return Discussion(signal, True, replies, later, lines_changed, disliked)

    def _maintainer_discussions(self, comments: Sequence[Comment]) -> Iterator[Discussion]:
        """A maintainer's comment that was followed by a change, or discussed, may point at what decisis missed."""
        for comment in comments:
            if (
                comment.reply_to is None
                and not parse_command(comment.body)
                and (text := self._maintainer_text(comment))
            ):
                seen, later = self._changes_since(comment.commit or self._head_at(comment, comments))
                anchor = comment.anchor
                where = {"path": anchor.path, "line": anchor.start} if anchor else {}
                lines_changed = bool(anchor and touches(later, anchor.path, anchor.start, anchor.end))
                signal = Signal(kind="miss", url=comment.url, text=text, seen=seen, mended=self._final)
                signal = signal.but(**where, author=comment.author, at=comment.at.isoformat())
                # Without a later change, it may still state a rule whose fix was put off in the thread.
                was_discussed = seen and any(other.reply_to == comment.id for other in comments)
                if later or (was_discussed and comment.author != self._pull.author):
                    yield Discussion(signal, False, self._replies(comment, comments), later, lines_changed)

    def _replies(self, root: Comment, comments: Sequence[Comment]) -> tuple[str, ...]:
        return tuple(text for each in comments if each.reply_to == root.id and (text := self._maintainer_text(each)))

    def _said_by_id(self, concern: Concern, root: Comment, comments: Sequence[Comment]) -> Iterator[str]:
        """What maintainers told the bot about a concern outside its thread."""
        for comment in comments:
            is_about_it = parse_command(comment.body) and concern.id[:SHORTEST_ID] in comment.body.lower()
            if is_about_it and comment.reply_to != root.id and (text := self._maintainer_text(comment)):
                yield text

    def _maintainer_text(self, comment: Comment) -> str:
        """The comment's words, if they are by a person with write access. Of a command, only a reason is kept."""
        text = own_words(comment.body)
        if command := parse_command(text):
            text = command.reason
        if not text or comment.is_own or comment.by_bot or not self._github.can_write(comment.author):
            return ""
        return text[:_TEXT_CHARACTERS]

    def _head_at(self, comment: Comment, comments: Sequence[Comment]) -> str | None:
        """The head when the comment was written. After a force-push, only an earlier review still names it."""
        commits = self._project.history.log(self._final.head, _PULL_COMMITS, since=self._final.base)
        heads = [(commit.date, commit.sha) for commit in commits]
        heads += [(other.at, other.commit) for other in comments if other.commit]
        earlier = [head for head in heads if head[0] <= comment.at]
        return max(earlier, key=lambda head: head[0])[1] if earlier else None

    def _range(self, head: str) -> Range:
        return Range(base=self._project.history.merge_base(self._base, head) or self._base, head=head)

    def _changes_since(self, commit: str | None) -> tuple[Range | None, tuple[FileChange, ...]]:
        """The pull request's change at `commit`, and the author's edits since."""
        if not commit or not self._project.remote.obtain(commit):
            return None, ()
        seen = self._range(commit)
        if commit not in self._later_by_commit:
            self._later_by_commit[commit] = own_edits(self._project.repo, seen, self._final)
        return seen, self._later_by_commit[commit]


def own_words(comment: str) -> str:
    """The comment without quotations and hidden HTML comments, which may hold anyone's words."""
    return re.sub(r"(?ms)^[ \t]*>[^\n]*\n?|<!--.*?(?:-->|\Z)", "", comment.replace("\r\n", "\n")).strip()


def change_at(pull: PullRequest, commit: str, project: Project) -> Range:
    """The pull request's change when `commit` was its head."""
    base = _fetch_pull(pull, project)
    if not project.remote.obtain(commit):
        raise DecisisError(f"The commit {commit[:7]} could not be fetched.")
    return Range(base=project.history.merge_base(base, commit) or base, head=commit)


def _fetch_pull(pull: PullRequest, project: Project) -> str:
    """Fetches the pull request's commits, and returns its base commit."""
    if not (project.remote.obtain(pull.head, f"refs/pull/{pull.number}/head") and project.remote.obtain(pull.base)):
        raise DecisisError(f"The commits of pull request {pull.number} could not be fetched. Run again.")
    merge = project.history.commit(pull.merge_commit) if pull.merge_commit else None
    if merge and merge.parents and project.history.merge_base(pull.base, pull.head) == pull.head:
        return merge.parents[0]  # The base that GitHub reports already contains the pull request.
    return pull.base


def code_around(signal: Signal, repo: Repository) -> str:
    """The numbered lines around a signal, as they were when it was commented on."""
    lines = split_lines(read_or_empty(repo, signal.seen.head, signal.path)) if signal.seen and signal.path else []
    numbers = range(max(signal.line - _CODE_LINES, 1), min(signal.line + _CODE_LINES, len(lines)) + 1)
    return "\n".join(f"{number}\t{cut(lines[number - 1], 200)}" for number in numbers)


def _escaped_bug(project: Project, message: str, change: Range, fix: str, url: str) -> tuple[Discussion, ...]:
    """A suspicion for the judge, if the change calls itself a fix and can be traced to an earlier change."""
    signal = escaped_signal(message, change, project.repo, project.history, project.blame) if is_fix(message) else None
    if signal is None:
        return ()
    signal = signal.but(url=url, text=message[:_TEXT_CHARACTERS], fix=fix)
    return (Discussion(signal, False, (), project.repo.change(change.base, change.head).files, lines_changed=True),)
