"""Opens the repository that learns, on GitHub or from git alone."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from decisis.adapters.git_blame import GitBlame
from decisis.adapters.git_branches import GitBranches
from decisis.adapters.git_clone import find_clone, resolve
from decisis.adapters.git_fetch import Remote
from decisis.adapters.git_history import GitHistory
from decisis.adapters.git_workspace import GitWorkspace
from decisis.adapters.github_client import GitHubError
from decisis.adapters.github_merges import GitHubMerges
from decisis.app.hosting import github_client, open_remote, repository_slug
from decisis.app.run import Run
from decisis.domain.errors import DecisisError, UsageError
from decisis.learn.repo import Repo


@dataclass(frozen=True, slots=True)
class GitRepo(Repo):
    workspace: GitWorkspace


def open_repo(run: Run, folder: Path) -> AbstractContextManager[GitRepo]:
    """On GitHub where that can be reached. Else the clone is its own remote, and the bot's branches are local."""
    git = find_clone(folder)
    if slug := _slug_on_github(run, folder):
        return repo_on_github(run, folder, slug)
    return _repo(run, Remote(git, ".", None, ""), lambda _: resolve(git, "HEAD"))


@contextmanager
def repo_on_github(run: Run, folder: Path, slug: str) -> Iterator[GitRepo]:
    """Also configures the run from the default branch."""
    host = GitHubMerges(github_client(run.env), slug)
    repository = host.repository()
    remote = open_remote(run.env, folder, slug, repository.clone_url)
    with _repo(run, remote, lambda branches: branches.tip(repository.default_branch)) as repo:
        yield replace(repo, host=host, branch=repository.default_branch, url=repository.url)


def _slug_on_github(run: Run, folder: Path) -> str | None:
    if not run.env.github_token:
        return None
    try:
        slug = repository_slug(folder, run.env)
        GitHubMerges(github_client(run.env), slug).repository()
    except UsageError:
        return None
    except GitHubError as error:
        if error.status == 404:
            return None
        raise
    return slug


@contextmanager
def _repo(run: Run, remote: Remote, find_tip: Callable[[GitBranches], str | None]) -> Iterator[GitRepo]:
    with closing(remote.git) as git:
        branches, workspace = GitBranches(remote), GitWorkspace(git)
        if not (tip := find_tip(branches)):
            raise DecisisError("The default branch is not on the remote. Check the clone's `origin`.")
        run.configure(workspace, tip)
        if git.is_shallow and remote.location != "." and run.config.learn != "off":
            remote.fetch(tip, depth="--unshallow")  # Blame needs the history.
        yield GitRepo(workspace, GitHistory(git), GitBlame(git), branches, None, run.config, "HEAD", tip)
