"""Opens the repository that a learning run reads and writes, with GitHub or with git alone."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from decisis.config import Config
from decisis.context import Context
from decisis.errors import DecisisError, UsageError
from decisis.git.clone import find_clone, resolve
from decisis.git.history import Blame, History
from decisis.git.remote import Remote
from decisis.git.repository import Repository
from decisis.github.address import connect, open_remote, repository_slug
from decisis.github.api import GitHub
from decisis.github.client import GitHubError
from decisis.learn.files import KnowledgeFiles


@dataclass(frozen=True, slots=True)
class Project:
    """A repository at the tip of its default branch."""

    remote: Remote
    github: GitHub | None  # Without GitHub, the clone serves as its own remote.
    context: Context  # Its config is read from the default branch.
    branch: str
    tip: str
    url: str = ""

    @property
    def config(self) -> Config:
        return self.context.config

    @property
    def repo(self) -> Repository:
        return self.remote.repo

    @property
    def history(self) -> History:
        return History(self.remote.git)

    @property
    def blame(self) -> Blame:
        return Blame(self.remote.git)

    def knowledge(self, commit: str | None = None) -> KnowledgeFiles:
        return KnowledgeFiles(self.repo, commit or self.tip, self.config)

    def sign(self, commit: str) -> str:
        """A copy of the bot's commit that GitHub has signed or, where it signs none, the commit itself."""
        return self.github.commit_signer.sign(commit, self.remote) if self.github else commit

    def commit_url(self, commit: str) -> str:
        return f"{self.url}/commit/{commit}" if self.url else commit


def open_project(folder: Path, context: Context) -> AbstractContextManager[Project]:
    """Uses GitHub if the clone is from there and a token is set. Otherwise the bot's branches stay local."""
    find_clone(folder)
    github = _github_of(folder, context)
    return project_on_github(github, folder, context) if github else _local_project(folder, context)


@contextmanager
def project_on_github(github: GitHub, folder: Path, context: Context) -> Iterator[Project]:
    found = github.repository()
    remote = open_remote(context.env, folder, github.slug, found.clone_url)
    with closing(remote.git):
        if not (tip := remote.fetch_branch(found.default_branch)):
            raise DecisisError("The default branch is not on the remote. Check the clone's `origin`.")
        context = _configured(context, remote.repo, tip)
        if remote.git.is_shallow and context.config.learn != "off":
            remote.fetch(tip, depth="--unshallow")  # Blame needs the history.
        yield Project(remote, github, context, found.default_branch, tip, found.url)


@contextmanager
def _local_project(folder: Path, context: Context) -> Iterator[Project]:
    with closing(find_clone(folder)) as git:
        remote, tip = Remote(git, ".", None, ""), resolve(git, "HEAD")
        yield Project(remote, None, _configured(context, remote.repo, tip), "HEAD", tip)


def _configured(context: Context, repo: Repository, tip: str) -> Context:
    """Without the shared lessons, learning would propose them again."""
    context = context.configured(repo, tip)
    if context.config.shared_problems and context.config.learn != "off":
        raise DecisisError(" ".join(["Nothing was learned.", *context.config.shared_problems]))
    return context


def _github_of(folder: Path, context: Context) -> GitHub | None:
    if not context.env.github_token:
        return None
    try:
        github = connect(context.env, repository_slug(folder, context.env))
        github.repository()
    except UsageError:
        return None
    except GitHubError as error:
        if error.status == 404:
            return None
        raise
    return github
