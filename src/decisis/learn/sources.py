"""Finds what there is to learn from: merged pull requests, and fixes that came without one."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice

from decisis.git.history import Commit, History
from decisis.git.remote import BOT_BRANCHES
from decisis.github.api import GitHub
from decisis.github.models import PullRequest
from decisis.knowledge.entries import Entry
from decisis.learn.fix_messages import is_fix

_PUSHED_COMMITS = 100
_SWEPT = 20


@dataclass(frozen=True, slots=True)
class Source:
    origin: PullRequest | Commit

    @property
    def key(self) -> str:
        return f"pr-{self.origin.number}" if isinstance(self.origin, PullRequest) else f"commit-{self.origin.sha[:12]}"


def teaches(pull: PullRequest) -> bool:
    """With a person's token the bot's own pull requests look like that person's, so the branch tells."""
    return not pull.by_bot and not pull.head_branch.startswith(BOT_BRANCHES)


def pushed(github: GitHub, history: History, branch: str, before: str | None, after: str) -> list[Source]:
    """A rebase merge pushes many commits of one pull request, and a merge queue many pull requests."""
    pulls: dict[int, PullRequest] = {}
    direct = []
    for commit in history.mainline(after, _PUSHED_COMMITS if before else 1, since=before):
        found = [pull for pull in github.merged_with(commit.sha) if pull.base_branch == branch]
        pulls |= {pull.number: pull for pull in found}
        # GitHub can be slow to link a squashed commit to its pull request. The schedule will find that one.
        if not found and not re.search(r"\(#\d+\)$", commit.subject):
            direct.append(commit)
    return [*_of_pulls(pulls.values()), *_of_fixes(direct)][::-1]


def swept(github: GitHub, history: History, branch: str, tip: str) -> list[Source]:
    return past(github, history, branch, tip, _SWEPT)


def past(github: GitHub | None, history: History, branch: str, tip: str, limit: int) -> list[Source]:
    """The last `limit` merged pull requests that can teach, and the fixes among the last `limit` commits."""
    commits = history.log(tip, limit)
    if github is None:
        return _of_fixes(commits)
    fixes = [commit for commit in commits if is_fix(commit.message) and not github.merged_with(commit.sha)]
    return [*_of_pulls(islice(filter(teaches, github.recently_merged(branch)), limit)), *_of_fixes(fixes)]


def source_of(entry: Entry, github: GitHub, history: History) -> Source | None:
    commit = history.commit(entry.landed_as) if entry.landed_as else None
    origins: list[PullRequest | Commit] = [commit, *github.merged_with(commit.sha)] if commit else []
    return next((source for source in map(Source, origins) if source.key == entry.key), None)


def _of_pulls(pulls: Iterable[PullRequest]) -> list[Source]:
    return [Source(pull) for pull in pulls if teaches(pull)]


def _of_fixes(commits: Iterable[Commit]) -> list[Source]:
    by_people = (c for c in commits if not c.author.endswith("[bot]") and c.author != "decisis")
    return [Source(commit) for commit in by_people if len(commit.parents) == 1 and is_fix(commit.message)]
