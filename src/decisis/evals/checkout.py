"""Finds a case's repository, and sets it up as it was when the change was made."""

import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from decisis.environment import Environment
from decisis.errors import UsageError
from decisis.evals.runner import Scene
from decisis.git.borrow import borrow, clone_bare, commit_with_folder, require_commit
from decisis.git.clone import find_clone, merge_base
from decisis.git.remote import Remote
from decisis.git.repository import Repository
from decisis.knowledge.index import SkillIndex
from decisis.knowledge.prompts import OVERRIDES
from decisis.review.request import Subject


def case_repo(folder: Path, env: Environment) -> str:
    """What a case calls the repository that holds `folder`."""
    from decisis.github.address import repository_slug

    root = find_clone(folder).folder.resolve()
    try:
        return repository_slug(folder, env)
    except UsageError:
        return f"local/{''.join(letter if letter.isalnum() else '-' for letter in root.name)}"


class Scenes:
    """The Stage. A repository is looked for in `repos`, then in the clone at hand, and else cloned into `repos`."""

    def __init__(self, env: Environment, folder: Path, repos: Path | None) -> None:
        self._env = env
        self._folder = folder
        self._repos = repos
        self._server = env.variables.get("GITHUB_SERVER_URL", "https://github.com").rstrip("/")
        self._locks: dict[str, threading.Lock] = {}

    @contextmanager
    def __call__(self, repo: str, base: str, head: str, prompts: Mapping[str, str]) -> Iterator[Scene]:
        with borrow(self._clone(repo)) as git:
            origin = Remote(git, "origin", self._env.github_token, self._server)
            head = require_commit(origin, head)
            base = merge_base(git, require_commit(origin, base), head)
            files = {f"{name}.md": f"---\n---\n{text}" for name, text in prompts.items()}
            rules = commit_with_folder(git, base, OVERRIDES, files)
            workspace = Repository(git)
            yield Scene(workspace, SkillIndex(workspace, git.folder / "skills"), Subject(base, head, rules))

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
