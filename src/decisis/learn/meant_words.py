"""Finds the words that `/decisis remember` means: those after it, or the comment that "this" points at."""

import re
from collections.abc import Sequence

from decisis.github.api import GitHub
from decisis.github.commands import is_command, parse_command
from decisis.github.models import PullRequest
from decisis.learn.signals import own_words
from decisis.models import Comment
from decisis.text.words import words

# GitHub fills a suggestion block with the pull request's code, so its text is not the maintainer's.
_SUGGESTION = re.compile(r"(?ms)^ *(`{3,})suggestion.*?(?:^ *\1|\Z)")
_POINTER = re.compile(
    r"(?i)\W*(?:please\W+)?(?:(?:this|that|it|(?:the )?above)(?: (?:one|rule|point|comment))?"
    r"|[\^\u2191\u261d\U0001f446])"
    r"(?:\W+(?:please|too|thanks|for (?:the future|next time)|from now on))*\W*"
)
_INTRODUCTION = re.compile(r"(?i)\Athis(?: rule)?\s*:\s*")
_WORDS_OF_A_POINT = 3  # Fewer distinctive words than this are a remark, such as "Good catch" or "Done, thanks".


class RefusedError(Exception):
    """The words cannot be remembered. The message tells the maintainer why."""


def meant_words(text: str, comment: Comment, pull: PullRequest, github: GitHub) -> tuple[str, Comment]:
    """Returns the words, and the comment that holds them. Raises RefusedError."""
    text = _said(text)
    if not _POINTER.fullmatch(text):
        return _INTRODUCTION.sub("", text), comment
    command = parse_command(comment.body)
    before = _said(command.before) if command else ""
    if len(words(before)) > _WORDS_OF_A_POINT:
        return before, comment
    listed = sorted(github.comments(pull.number), key=lambda other: other.at, reverse=True)
    by_people = [c for c in listed if c.at <= comment.at and not (c.is_own or c.by_bot or is_command(c.body))]
    quoted = " ".join(" ".join(re.findall(r"(?m)^[ \t]*>(.*)", comment.body)).split())
    if quoted:
        meant = next((other for other in by_people if quoted in " ".join(own_words(other.body).split())), None)
    else:
        meant = _point_above(comment, by_people, pull)
    if not meant:
        raise RefusedError(
            "I found no colleague's comment that this points at. Say the rule: `/decisis remember <text>`."
        )
    if not github.can_write(meant.author):
        raise RefusedError(
            f"That comment is by {meant.author}, who has no write access, so it is not remembered. "
            "Say the rule in your own words: `/decisis remember <text>`."
        )
    return _said(quoted or meant.body), meant


def _point_above(comment: Comment, newest_first: Sequence[Comment], pull: PullRequest) -> Comment | None:
    """The nearest comment above that makes a point. In a thread, the author's answers to a reviewer are passed over."""
    thread = comment.reply_to or comment.id if comment.anchor else None
    above = [c for c in newest_first if (c.reply_to or c.id if c.anchor else None) == thread and _said(c.body)]
    if thread:
        above = [other for other in above if other.author != pull.author] or above
    points = (other for other in above if len(words(_said(other.body))) >= _WORDS_OF_A_POINT)
    return next(points, above[-1] if above else None)


def _said(body: str) -> str:
    return _SUGGESTION.sub("", own_words(body)).strip()
