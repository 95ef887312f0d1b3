"""Finds the changes to learn from: merged pull requests, and bug fixes that were pushed without one."""

import re
from collections.abc import Iterable, Sequence
from itertools import islice

from decisis.git.history import Commit, History
from decisis.git.remote import BOT_BRANCHES
from decisis.github.api import GitHub
from decisis.github.models import PullRequest
from decisis.knowledge.entries import Entry
from decisis.learn.fix_messages import is_fix

MergedChange = PullRequest | Commit

_MAX_PUSHED_COMMITS = 100
_MAX_REVIEWED = 3


def from_push(github: GitHub, history: History, branch: str, before: str | None, after: str) -> list[MergedChange]:
    """One push can hold many commits of one pull request (a rebase merge), or many pull requests (a merge queue)."""
    pulls: dict[int, PullRequest] = {}
    direct = []
    for commit in history.mainline(after, _MAX_PUSHED_COMMITS if before else 1, since=before):
        found = [pull for pull in github.merged_with(commit.sha) if pull.base_branch == branch]
        pulls |= {pull.number: pull for pull in found}
        # GitHub can be slow to link a squashed commit to its pull request. The next scheduled run finds it.
        if not found and not re.search(r"\(#\d+\)$", commit.subject):
            direct.append(commit)
    changes: list[MergedChange] = [*filter(is_by_a_person, pulls.values()), *_bug_fixes(direct)]
    return changes[::-1]


def from_recent_merges(github: GitHub, history: History, branch: str, tip: str, limit: int) -> list[MergedChange]:
    """The last `limit` merged pull requests by people, and the direct fixes among the last `limit` commits."""
    commits = history.log(tip, limit)
    direct = [commit for commit in commits if is_fix(commit.message) and not github.merged_with(commit.sha)]
    pulls = islice(filter(is_by_a_person, github.recently_merged(branch)), limit)
    return [*pulls, *_bug_fixes(direct)]


def from_history(
    github: GitHub | None, history: History, reviewed: Sequence[int], tip: str, limit: int
) -> list[MergedChange]:
    """What a run over history takes one by one: the pull requests that decisis has `reviewed`, and then the bug fixes.

    Each of those pull requests costs several requests, and the daily run has usually seen them, so a few are enough.
    """
    pulls = [github.get(number) for number in reviewed[:_MAX_REVIEWED]] if github else []
    return [*pulls, *_bug_fixes(history.log(tip, limit))]


def from_entry(entry: Entry, github: GitHub, history: History) -> MergedChange | None:
    """The change that a ledger entry was made from, if it can still be found."""
    commit = history.commit(entry.landed_as) if entry.landed_as else None
    candidates: list[MergedChange] = [commit, *github.merged_with(commit.sha)] if commit else []
    return next((change for change in candidates if ledger_key(change) == entry.key), None)


def ledger_key(change: MergedChange) -> str:
    return f"pr-{change.number}" if isinstance(change, PullRequest) else f"commit-{change.sha[:12]}"


def is_by_a_person(pull: PullRequest) -> bool:
    """When decisis runs with a person's token, only the branch name shows that a pull request is its own."""
    return not pull.by_bot and not pull.head_branch.startswith(BOT_BRANCHES)


def _bug_fixes(commits: Iterable[Commit]) -> list[Commit]:
    by_people = (commit for commit in commits if not commit.author.endswith("[bot]") and commit.author != "decisis")
    return [commit for commit in by_people if len(commit.parents) == 1 and is_fix(commit.message)]
