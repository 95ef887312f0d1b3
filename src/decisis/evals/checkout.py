"""Finds a case's repository, and sets it up as it was when the change was made."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from decisis.environment import Environment
from decisis.errors import UsageError
from decisis.git.borrow import borrow, clone_bare, require_commit
from decisis.git.clone import find_clone, merge_base
from decisis.git.remote import Remote
from decisis.git.repository import Repository
from decisis.review.request import ReviewRequest


class Checkouts:
    """Looks for a case's repository in `repos`, then in the clone at `folder`, and otherwise clones it."""

    def __init__(self, env: Environment, folder: Path, repos: Path | None) -> None:
        self._env = env
        self._folder = folder
        self._repos = repos
        self._server = env.variables.get("GITHUB_SERVER_URL", "https://github.com").rstrip("/")
        self._locks: dict[str, threading.Lock] = {}

    @contextmanager
    def open(self, repo: str, base: str, head: str) -> Iterator[ReviewRequest]:
        """A request to review the change. It has none of the clone's refs, so a reviewer cannot find the later fix."""
        with borrow(self._clone(repo)) as git:
            origin = Remote(git, "origin", self._env.github_token, self._server)
            head = require_commit(origin, head)
            base = merge_base(git, require_commit(origin, base), head)
            yield ReviewRequest(Repository(git), base, head, trusted=base)

    def _clone(self, repo: str) -> Path:
        if self._repos and (self._repos / repo).exists():
            return self._repos / repo
        with suppress(UsageError):
            if case_repo(self._folder, self._env).lower() == repo.lower():
                return find_clone(self._folder).folder
        target = (self._repos or self._env.cache / "case-repos") / repo
        with self._locks.setdefault(repo, threading.Lock()):
            if not target.exists():
                clone_bare(f"{self._server}/{repo}.git", self._env.github_token, target.absolute())
        return target


def case_repo(folder: Path, env: Environment) -> str:
    """The `owner/name` that a case uses for the repository that holds `folder`."""
    from decisis.github.address import repository_slug

    root = find_clone(folder).folder.resolve()
    try:
        return repository_slug(folder, env)
    except UsageError:
        return f"local/{''.join(letter if letter.isalnum() else '-' for letter in root.name)}"
