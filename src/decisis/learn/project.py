"""The repository that learns: its git objects, its code host, its config and its default branch."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from decisis.config import Config
from decisis.errors import DecisisError, UsageError
from decisis.git.clone import find_clone, resolve
from decisis.git.history import Blame, History
from decisis.git.remote import Branches, Remote
from decisis.git.repository import Repository
from decisis.github.address import connect, open_remote, repository_slug
from decisis.github.api import GitHub
from decisis.github.client import GitHubError
from decisis.learn.files import Shelf
from decisis.run import Run


@dataclass(frozen=True, slots=True)
class Project:
    repo: Repository
    history: History
    blame: Blame
    branches: Branches
    github: GitHub | None  # None when there is only git.
    config: Config
    branch: str  # The default branch.
    tip: str
    url: str = ""

    def shelf(self, tip: str | None = None) -> Shelf:
        return Shelf(self.repo, tip or self.tip, self.config.skills_dir)

    def commit_url(self, commit: str) -> str:
        return f"{self.url}/commit/{commit}" if self.url else commit


@dataclass(frozen=True, slots=True)
class GitProject(Project):
    repo: Repository


def open_project(run: Run, folder: Path) -> AbstractContextManager[GitProject]:
    """On GitHub where that can be reached. Else the clone is its own remote, and the bot's branches are local."""
    git = find_clone(folder)
    if slug := _slug_on_github(run, folder):
        return project_on_github(run, folder, slug)
    return _project(run, Remote(git, ".", None, ""), lambda _: resolve(git, "HEAD"))


@contextmanager
def project_on_github(run: Run, folder: Path, slug: str) -> Iterator[GitProject]:
    """Also configures the run from the default branch."""
    github = connect(run.env, slug)
    repository = github.repository()
    remote = open_remote(run.env, folder, slug, repository.clone_url)
    with _project(run, remote, lambda branches: branches.tip(repository.default_branch)) as project:
        yield replace(project, github=github, branch=repository.default_branch, url=repository.url)


def _slug_on_github(run: Run, folder: Path) -> str | None:
    if not run.env.github_token:
        return None
    try:
        slug = repository_slug(folder, run.env)
        connect(run.env, slug).repository()
    except UsageError:
        return None
    except GitHubError as error:
        if error.status == 404:
            return None
        raise
    return slug


@contextmanager
def _project(run: Run, remote: Remote, find_tip: Callable[[Branches], str | None]) -> Iterator[GitProject]:
    with closing(remote.git) as git:
        branches, repo = Branches(remote), Repository(git)
        if not (tip := find_tip(branches)):
            raise DecisisError("The default branch is not on the remote. Check the clone's `origin`.")
        run.configure(repo, tip)
        if git.is_shallow and remote.location != "." and run.config.learn != "off":
            remote.fetch(tip, depth="--unshallow")  # GitBlame needs the history.
        yield GitProject(repo, History(git), Blame(git), branches, None, run.config, "HEAD", tip)
