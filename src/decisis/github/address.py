"""Finds a repository on GitHub, and a clone of it to work in."""

import contextlib
import re
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from decisis.environment import Environment
from decisis.errors import UsageError
from decisis.git.clone import find_clone, remotes
from decisis.git.process import Git
from decisis.git.remote import Remote, cache_clone
from decisis.github.api import GitHub
from decisis.github.client import GitHubClient

_NAME = r"(?!\.\.?(?:/|$))[\w.-]+"
_PULL_URL = re.compile(rf"https?://[^/]+/({_NAME}/{_NAME})/pull/([1-9]\d{{0,8}})(?:[/?#].*)?", re.ASCII)
# This matches a remote's domain, but not an SSH alias such as `github-work` or `github.com-work`.
_DOMAIN = re.compile(r"(?:\w+://)?(?:[^/@]+@)?([\w.-]+\.[A-Za-z]+)[:/]")
_SLUG_AT_END = re.compile(rf"(?:^|[:/])({_NAME}/{_NAME}?)(?:\.git)?/?$", re.ASCII)


@dataclass(frozen=True, slots=True)
class Address:
    slug: str  # owner/name
    number: int


def parse_address(reference: str, folder: Path, env: Environment) -> Address:
    """Reads a pull request's URL, or its number in the repository that `folder` belongs to."""
    if url := _PULL_URL.fullmatch(reference):
        _require_known_api(urlsplit(reference).hostname or "", env)
        return Address(url[1], int(url[2]))
    if not re.fullmatch(r"#?[1-9]\d{0,8}", reference, re.ASCII):
        raise UsageError(f"`{reference}` is not a pull request. Give its number or its URL.")
    return Address(repository_slug(folder, env), int(reference.removeprefix("#")))


def repository_slug(folder: Path, env: Environment) -> str:
    """Returns owner/name from GITHUB_REPOSITORY, or else from the remote `upstream` or `origin`."""
    if slug := _slug(env.variables.get("GITHUB_REPOSITORY", "")):
        return slug
    urls = remotes(find_clone(folder))
    url = urls.get("upstream") or urls.get("origin") or ""
    if slug := _slug(url):
        if host := _DOMAIN.match(url):
            _require_known_api(host[1].lower(), env)
        return slug
    raise UsageError("This clone has no `origin` on GitHub. Add one, or set GITHUB_REPOSITORY to owner/name.")


def connect(env: Environment, slug: str) -> GitHub:
    """Returns the repository `slug` on the configured server, without making a request."""
    return GitHub(GitHubClient(env.github_token, env.github_url, env.variables.get("GITHUB_GRAPHQL_URL")), slug)


def open_remote(env: Environment, folder: Path, slug: str, clone_url: str) -> Remote:
    """Returns the clone in `folder` if it is a clone of `slug`, and otherwise one in the cache."""
    with contextlib.suppress(UsageError):
        git = find_clone(folder)
        if name := _remote_for(git, slug, env):
            return Remote(git, name, env.github_token, clone_url)
    git = cache_clone(env.cache / "repos" / (urlsplit(env.github_url).hostname or "") / slug.lower())
    return Remote(git, clone_url, env.github_token, clone_url)


def _require_known_api(host: str, env: Environment) -> None:
    """Refuses another host unless its API is configured, because its token would be sent to github.com."""
    if host not in ("github.com", "www.github.com", "ssh.github.com") and "GITHUB_API_URL" not in env.variables:
        raise UsageError(f"{host} is not github.com. Set GITHUB_API_URL to that server's API.")


def _slug(url: str) -> str | None:
    found = _SLUG_AT_END.search(url)
    return found[1] if found else None


def _remote_for(git: Git, slug: str, env: Environment) -> str | None:
    """Returns the name of the remote that points to `slug`, if the clone has one."""
    urls = remotes(git)
    named = next((name for name, url in urls.items() if (_slug(url) or "").lower() == slug.lower()), None)
    # In a CI job, `origin` is the job's repository even if its URL is that of a mirror.
    return named or ("origin" if "origin" in urls and env.variables.get("GITHUB_REPOSITORY") == slug else None)
