"""Finds what there is to learn from: merged pull requests, and fixes that came without one."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice

from decisis.domain.history import Commit, History
from decisis.domain.pulls import BOT_BRANCHES, Merges, PullRequest
from decisis.learn.fixes import is_fix
from decisis.learn.records import Entry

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


def pushed(host: Merges, history: History, branch: str, before: str | None, after: str) -> list[Source]:
    """A rebase merge pushes many commits of one pull request, and a merge queue many pull requests."""
    pulls: dict[int, PullRequest] = {}
    direct = []
    for commit in history.mainline(after, _PUSHED_COMMITS if before else 1, since=before):
        found = [pull for pull in host.merged_with(commit.sha) if pull.base_branch == branch]
        pulls |= {pull.number: pull for pull in found}
        # GitHub can be slow to link a squashed commit to its pull request. The schedule will find that one.
        if not found and not re.search(r"\(#\d+\)$", commit.subject):
            direct.append(commit)
    return [*_of_pulls(pulls.values()), *_of_fixes(direct)][::-1]


def swept(host: Merges, history: History, branch: str, tip: str) -> list[Source]:
    return past(host, history, branch, tip, _SWEPT)


def past(host: Merges | None, history: History, branch: str, tip: str, limit: int) -> list[Source]:
    """The last `limit` merged pull requests that can teach, and the fixes among the last `limit` commits."""
    commits = history.log(tip, limit)
    if host is None:
        return _of_fixes(commits)
    fixes = [commit for commit in commits if is_fix(commit.message) and not host.merged_with(commit.sha)]
    return [*_of_pulls(islice(filter(teaches, host.recently_merged(branch)), limit)), *_of_fixes(fixes)]


def source_of(entry: Entry, host: Merges, history: History) -> Source | None:
    commit = history.commit(entry.landed_as) if entry.landed_as else None
    origins: list[PullRequest | Commit] = [commit, *host.merged_with(commit.sha)] if commit else []
    return next((source for source in map(Source, origins) if source.key == entry.key), None)


def _of_pulls(pulls: Iterable[PullRequest]) -> list[Source]:
    return [Source(pull) for pull in pulls if teaches(pull)]


def _of_fixes(commits: Iterable[Commit]) -> list[Source]:
    by_people = (c for c in commits if not c.author.endswith("[bot]") and c.author != "decisis")
    return [Source(commit) for commit in by_people if len(commit.parents) == 1 and is_fix(commit.message)]
