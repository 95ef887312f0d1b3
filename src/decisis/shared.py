"""Fetches the repository that `extends` names, and keeps a copy of it in the cache."""

import hashlib
import re
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from decisis.environment import Environment
from decisis.errors import DecisisError
from decisis.git.clone import commit_of, remotes
from decisis.git.process import Git, GitError
from decisis.git.remote import Remote, cache_clone
from decisis.git.repository import Repository
from decisis.git.tree import Tree

_OTHER_HOST = re.compile(r"(?i)(?:\w+://)?(?:[^/@]+@)?(?!(?:www\.|ssh\.)?github\.com[:/])[\w.-]+\.[a-z]+[:/]")


@dataclass(frozen=True, slots=True)
class SharedRepo:
    slug: str  # owner/name
    commit: str
    folder: Path  # The copy in the cache.
    skills_dir: str = ""
    not_inherited: tuple[str, ...] = ()  # The settings in its config that hold only for itself.

    @contextmanager
    def open(self) -> Iterator[Tree]:
        with closing(Git(self.folder)) as git:
            yield Tree(Repository(git), self.commit)


def fetch_shared(name: str, clone: Git, env: Environment, max_age_s: float) -> tuple[SharedRepo | None, str]:
    """Fetches `owner/repo` or `owner/repo@ref`, unless it was fetched less than `max_age_s` ago.

    If that fails, it returns the last copy, if there is one, and a sentence for the user.
    """
    slug, _, ref = name.partition("@")
    unread = f"{name}, which `extends` names, could not be read"
    if not (server := _server(clone, env)):
        return None, f"{unread}: this repository is not on github.com. Set GITHUB_SERVER_URL to its server."
    url = f"{server}/{slug}"
    folder = env.cache / "shared" / hashlib.sha256(f"{url}@{ref}".encode()).hexdigest()[:16]
    stamp, commit = folder / "fetched", None
    try:
        git = cache_clone(folder)
        commit = commit_of(git, "refs/shared")
        is_recent = False
        with suppress(FileNotFoundError):
            is_recent = 0 <= time.time() - stamp.stat().st_mtime < max_age_s
        if not (commit and (commit == ref or is_recent)):
            Remote(git, url, env.variables.get("DECISIS_EXTENDS_TOKEN") or env.github_token, server).fetch_latest(
                ref or "HEAD", "refs/shared"
            )
            stamp.touch()
            commit = commit_of(git, "refs/shared")
        if not commit:
            raise DecisisError(f"{ref} is not a commit.")
        problem = ""
    except (DecisisError, OSError) as error:
        effect = "an earlier copy was used" if commit else "its settings, skills and decisions are missing"
        cause = (error.stderr if isinstance(error, GitError) else "") or str(error)
        remedy = "Check the name and the network. A private one needs a token in DECISIS_EXTENDS_TOKEN."
        problem = f"{unread}, so {effect}. {remedy} ({cause.strip().splitlines()[0][:200]})"
    return SharedRepo(slug, commit, folder) if commit else None, problem


def _server(clone: Git, env: Environment) -> str | None:
    """None if the team seems to work on another server. On github.com, the same name may be a stranger's."""
    if server := env.variables.get("GITHUB_SERVER_URL"):
        return server.rstrip("/")
    is_elsewhere = env.github_url != "https://api.github.com" or _OTHER_HOST.match(remotes(clone).get("origin", ""))
    return None if is_elsewhere else "https://github.com"
