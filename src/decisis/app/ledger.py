"""Reads the ledger for those who only consult it."""

from decisis.adapters.git_branches import GitBranches
from decisis.adapters.git_clone import commit_of
from decisis.adapters.git_fetch import Remote
from decisis.adapters.git_process import Git
from decisis.adapters.git_workspace import GitWorkspace
from decisis.domain.errors import DecisisError
from decisis.learn.ledger import LEDGER_BRANCH, read_entries
from decisis.learn.records import Entry


def local_entries(git: Git) -> tuple[list[Entry], list[str]]:
    """As last fetched, and a notice for each damaged file."""
    refs = (f"refs/remotes/origin/{LEDGER_BRANCH}", f"refs/heads/{LEDGER_BRANCH}")
    return _read(git, next(filter(None, (commit_of(git, ref) for ref in refs)), None))


def remote_entries(remote: Remote) -> tuple[list[Entry], list[str]]:
    try:
        return _read(remote.git, GitBranches(remote).tip(LEDGER_BRANCH))
    except DecisisError:  # The record only orders skills, which no review should fail for.
        return local_entries(remote.git)


def _read(git: Git, commit: str | None) -> tuple[list[Entry], list[str]]:
    entries, damaged = read_entries(GitWorkspace(git), commit)
    return list(entries.values()), list(damaged.values())
