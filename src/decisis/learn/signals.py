"""Reads a merge for the signals that code can tell. No comment by a person without write access gets past here."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from decisis.errors import DecisisError
from decisis.git.change import FileChange
from decisis.git.history import Commit
from decisis.github import markers
from decisis.github.api import GitHub
from decisis.github.commands import is_command
from decisis.github.models import PullRequest
from decisis.knowledge.entries import Entry, Range, Signal
from decisis.learn.escapes import escaped_signal
from decisis.learn.fix_messages import is_fix
from decisis.learn.project import Project
from decisis.learn.sources import Source
from decisis.models import Comment, Concern

_NEAR = 3  # Lines.
_TEXT_CHARACTERS = 2_000
_PULL_COMMITS = 250


@dataclass(frozen=True, slots=True)
class Thread:
    """A comment and its sequel. `signal` is what the lines alone suggest; the judge may say otherwise."""

    signal: Signal
    is_own: bool
    replies: tuple[str, ...]
    later: tuple[FileChange, ...]  # What the pull request changed after the comment.
    touched: bool  # That includes the commented lines.
    disliked: bool = False


@dataclass(frozen=True, slots=True)
class Collected:
    entry: Entry  # With the signals that need no judging.
    threads: tuple[Thread, ...] = ()

    @property
    def signals(self) -> list[Signal]:
        """What can be said without a model."""
        return [*(thread.signal for thread in self.threads if thread.is_own or thread.touched), *self.entry.signals]


def collect(source: Source, project: Project) -> Collected:
    origin = source.origin
    if isinstance(origin, Commit):
        change = Range(base=origin.parents[0], head=origin.sha)
        url = project.commit_url(origin.sha)
        escaped = _escaped(project, origin.message, change, origin.sha, url)
        when = origin.date.isoformat()
        return Collected(
            Entry(key=source.key, title=origin.subject, url=url, merged_at=when, landed_as=origin.sha, signals=escaped)
        )
    assert project.github
    return _Pull(origin, project, project.github).collect(source.key)


def own_words(comment: str) -> str:
    """Without quotations and hidden comments, which may be anyone's words."""
    return re.sub(r"(?ms)^[ \t]*>[^\n]*\n?|<!--.*?(?:-->|\Z)", "", comment.replace("\r\n", "\n")).strip()


def change_at(pull: PullRequest, commit: str, project: Project) -> Range:
    """The pull request's change when `commit` was its head."""
    base = _obtain(pull, project)
    if not project.remote.obtain(commit):
        raise DecisisError(f"The commit {commit[:7]} could not be fetched.")
    return Range(base=project.history.merge_base(base, commit) or base, head=commit)


def _obtain(pull: PullRequest, project: Project) -> str:
    """Fetches its commits, and returns its base."""
    if not (project.remote.obtain(pull.head, f"refs/pull/{pull.number}/head") and project.remote.obtain(pull.base)):
        raise DecisisError(f"The commits of pull request {pull.number} could not be fetched. Run again.")
    merge = project.history.commit(pull.merge_commit) if pull.merge_commit else None
    if merge and merge.parents and project.history.merge_base(pull.base, pull.head) == pull.head:
        return merge.parents[0]  # The base that was reported already holds the merge.
    return pull.base


def _escaped(project: Project, message: str, change: Range, fix: str, url: str) -> tuple[Signal, ...]:
    tools = (project.repo, project.history, project.blame)
    signal = escaped_signal(message, change, *tools) if is_fix(message) else None
    return (signal.but(url=url, text=message[:_TEXT_CHARACTERS], fix=fix),) if signal else ()


class _Pull:
    def __init__(self, pull: PullRequest, project: Project, github: GitHub) -> None:
        self._pull = pull
        self._project = project
        self._github = github
        self._base = _obtain(pull, project)
        self._final = self._range(pull.head)
        self._later: dict[str, tuple[FileChange, ...]] = {}

    def collect(self, key: str) -> Collected:
        pull, comments = self._pull, self._github.comments(self._pull.number)
        own = [comment for comment in comments if comment.is_own]
        summaries = [(r, stored.report) for r in own if (stored := markers.read_summary(r.body))]
        posted = [(r, found.concern) for r in own if (found := markers.read_concern(r.body))]
        threads = [self._own(r, concern, r.commit, comments) for r, concern in posted if not concern.omitted]
        inline = {concern.id for _, concern in posted}
        listed = {c.id: (r, c, report.head) for r, report in summaries for c in report.concerns if c.id not in inline}
        threads += [self._own(*each, ()) for each in listed.values()]
        threads += self._theirs(comments)
        escaped = _escaped(
            self._project, f"{pull.title}\n\n{pull.body}", self._final, pull.merge_commit or pull.head, pull.url
        )
        if escaped and not self._github.can_write(
            pull.author
        ):  # Its author can rewrite that text even after the merge.
            escaped = tuple(signal.but(text="") for signal in escaped)
        entry = Entry(
            key=key,
            title=pull.title,
            url=pull.url,
            merged_at=pull.merged_at or "",
            landed_as=pull.merge_commit or "",
            skills_given=tuple(dict.fromkeys(name for _, report in summaries for name in report.skills)),
            signals=escaped,
        )
        return Collected(entry, tuple(threads))

    def _own(self, comment: Comment, concern: Concern, commit: str | None, comments: Sequence[Comment]) -> Thread:
        thumbs = self._github.thumbs(comment) if comment.has_thumbs and comment.anchor else []
        votes = [up for login, up in thumbs if self._github.can_write(login)]
        seen, later = self._since(commit)
        if concern.state in ("dismissed", "withdrawn"):  # The bot withdrew it, so no edit is to its credit.
            later = ()
        replies = self._replies(comment, comments)
        touched = _touches(later, concern.path, concern.start_line, concern.end_line)
        text = markers.visible_text(comment.body) if comment.anchor else f"{concern.title}\n\n{concern.body}"
        disliked = False in votes
        signal = Signal(
            kind="fixed" if touched else "rejected" if replies or disliked else "ignored",
            url=comment.url,
            path=concern.path,
            line=concern.start_line,
            text=text[:_TEXT_CHARACTERS],
            reason="" if touched else "\n".join(replies)[:_TEXT_CHARACTERS],
            seen=seen,
            concern=concern.id,
            lenses=concern.lenses,
            skills=concern.skills,
            liked=any(votes),
        )
        return Thread(signal, True, replies, later, touched, disliked)

    def _theirs(self, comments: Sequence[Comment]) -> Iterator[Thread]:
        for comment in comments:
            if comment.reply_to is None and (text := self._words_of_a_writer(comment)):
                seen, later = self._since(comment.commit or self._head_at(comment, comments))
                anchor = comment.anchor
                where = {"path": anchor.path, "line": anchor.start} if anchor else {}
                touched = bool(anchor and _touches(later, anchor.path, anchor.start, anchor.end))
                signal = Signal(kind="miss", url=comment.url, text=text, seen=seen, mended=self._final)
                if later:
                    yield Thread(signal.but(**where), False, self._replies(comment, comments), later, touched)

    def _replies(self, root: Comment, comments: Sequence[Comment]) -> tuple[str, ...]:
        return tuple(text for r in comments if r.reply_to == root.id and (text := self._words_of_a_writer(r)))

    def _words_of_a_writer(self, comment: Comment) -> str:
        """A command is no feedback, and a `remember` has had its effect."""
        text = own_words(comment.body)
        if comment.is_own or comment.by_bot or is_command(text) or not self._github.can_write(comment.author):
            return ""
        return text[:_TEXT_CHARACTERS]

    def _head_at(self, comment: Comment, comments: Sequence[Comment]) -> str | None:
        """After a force-push, the head of that time is known only from an earlier review."""
        commits = self._project.history.log(self._final.head, _PULL_COMMITS, since=self._final.base)
        heads = [*((c.date, c.sha) for c in commits), *((r.at, r.commit) for r in comments if r.commit)]
        earlier = [head for head in heads if head[0] <= comment.at]
        return max(earlier, key=lambda head: head[0])[1] if earlier else None

    def _range(self, head: str) -> Range:
        return Range(base=self._project.history.merge_base(self._base, head) or self._base, head=head)

    def _since(self, commit: str | None) -> tuple[Range | None, tuple[FileChange, ...]]:
        """The change at a commit, and what became of it. What a rebase brought in to other files is left out."""
        if not commit or not self._project.remote.obtain(commit):
            return None, ()
        seen, repo = self._range(commit), self._project.repo
        if commit not in self._later:
            own = {file.path for r in (seen, self._final) for file in repo.change(r.base, r.head).files}
            files = repo.change(commit, self._final.head).files
            self._later[commit] = tuple(file for file in files if file.path in own or file.base_path in own)
        return seen, self._later[commit]


def _touches(later: Sequence[FileChange], path: str, start: int, end: int) -> bool:
    for hunk in (hunk for file in later if file.base_path == path for hunk in file.hunks):
        at = hunk.span("base").start
        for line in hunk.lines:
            at = line.base or at
            if line.is_changed and start - _NEAR <= at <= end + _NEAR:
                return True
    return False
