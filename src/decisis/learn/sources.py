"""Finds what there is to learn from: merged pull requests, and fixes that came without one."""

from collections.abc import Iterable
from dataclasses import dataclass

from decisis.domain.history import Commit, History
from decisis.domain.pulls import BOT_BRANCHES, Merges, PullRequest
from decisis.learn.escapes import is_fix

_PUSHED_COMMITS = 100
_SWEPT_PULLS = 20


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
        if not found:
            direct.append(commit)
    return [*_of_pulls(pulls.values()), *_of_fixes(direct)][::-1]


def swept(host: Merges, branch: str) -> list[Source]:
    return _of_pulls(host.recently_merged(branch, _SWEPT_PULLS))


def past(host: Merges | None, history: History, branch: str, tip: str, limit: int) -> list[Source]:
    """The last `limit` merged pull requests, and the fixes among the last `limit` commits."""
    commits = history.log(tip, limit)
    if host is None:
        return _of_fixes(commits)
    fixes = [commit for commit in commits if is_fix(commit.message) and not host.merged_with(commit.sha)]
    return [*_of_pulls(host.recently_merged(branch, limit)), *_of_fixes(fixes)]


def _of_pulls(pulls: Iterable[PullRequest]) -> list[Source]:
    return [Source(pull) for pull in pulls if teaches(pull)]


def _of_fixes(commits: Iterable[Commit]) -> list[Source]:
    by_people = (c for c in commits if not c.author.endswith("[bot]") and c.author != "decisis")
    return [Source(commit) for commit in by_people if len(commit.parents) == 1 and is_fix(commit.message)]
