"""Brings a pull request's commits into a clone, without touching its branches or its work tree."""

import base64
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from decisis.adapters.git_clone import commit_of, merge_base
from decisis.adapters.git_process import Git, GitError
from decisis.domain.errors import DecisisError
from decisis.domain.pulls import PullRequest

_DEPTH = 50  # What a shallow clone gets, so that the history tool has something to show.


@dataclass(frozen=True, slots=True)
class Remote:
    git: Git
    location: str  # A remote's name, or a URL.
    token: str | None
    server: str  # The only place where the token may go.

    def run(self, verb: str, *args: str, options: tuple[str, ...] = ()) -> str:
        return self.git.text(verb, *options, "--", self.location, *args, env=self.credentials())

    def tip(self, branch: str) -> str | None:
        # Without the option, the server lists the refs of every pull request there has been.
        return self.commit_at(f"refs/heads/{branch}", "--heads")

    def commit_at(self, ref: str, *options: str) -> str | None:
        rows = (row.split("\t") for row in self.run("ls-remote", ref, options=options).splitlines())
        return next((commit for commit, name in rows if name == ref), None)

    def fetch(self, *names: str, depth: str | None = None) -> None:
        """In a full clone a depth would cut the user's history, so it applies only to a shallow one."""
        options = ("--quiet", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules", "--refmap=")
        shallow = (depth or f"--depth={_DEPTH}",) if self.git.is_shallow else ()
        self.run("fetch", *names, options=(*options, *shallow))

    def credentials(self) -> dict[str, str]:
        """In the environment, not in the arguments. The empty value drops a header that checkout left."""
        server = urlsplit(self.server)
        if not self.token or server.scheme not in ("http", "https"):
            return {}
        key = f"http.{server.scheme}://{server.netloc}/.extraheader"
        header = f"Authorization: basic {basic_credential(self.token)}"
        first = int(self.git.env.get("GIT_CONFIG_COUNT") or 0)
        env = {"GIT_CONFIG_COUNT": str(first + 2)}
        for index, value in enumerate(("", header), first):
            env |= {f"GIT_CONFIG_KEY_{index}": key, f"GIT_CONFIG_VALUE_{index}": value}
        return env


def basic_credential(token: str) -> str:
    return base64.b64encode(f"x-access-token:{token}".encode()).decode()


def cache_clone(folder: Path) -> Git:
    """A bare repository of decisis's own, for a pull request that has no clone at hand."""
    folder.mkdir(parents=True, exist_ok=True)
    git = Git(folder)
    git.run("init", "--quiet", "--bare")
    return git


def pull_tip(remote: Remote, number: int) -> str | None:
    try:
        return remote.commit_at(f"refs/pull/{number}/head")
    except GitError:
        return None


def fetch_pull(remote: Remote, pull: PullRequest, ask_merge_base: Callable[[str, str], str]) -> tuple[str, str]:
    """The merge base, and the commit whose rules apply."""
    git = remote.git
    try:
        tip = (remote.tip(pull.base_branch) if pull.is_open else None) or pull.base
    except GitError:
        tip = pull.base  # A clone that already has the commits needs no access to the remote.
    try:
        head = commit_of(git, pull.head)
        if git.is_shallow or not (head and commit_of(git, tip)):
            remote.fetch(head or f"refs/pull/{pull.number}/head", tip)
        if not commit_of(git, pull.head):  # Its ref has moved on since the pull request was read.
            remote.fetch(pull.head)
        if not git.is_shallow:
            return merge_base(git, tip, pull.head), tip
        # A cut history can hide the true merge base, or show an older one.
        try:
            base = ask_merge_base(tip, pull.head)
        except DecisisError:
            remote.fetch(pull.head, tip, depth="--unshallow")
            return merge_base(git, tip, pull.head), tip
        if not commit_of(git, base):
            remote.fetch(base)
        return base, tip
    except GitError as error:
        raise DecisisError(
            f"The commits of pull request {pull.number} could not be fetched. "
            f"Check the network, and that the token has `contents: read`. {error}"
        ) from error
