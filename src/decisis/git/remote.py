"""Fetches from a remote and pushes to it, without touching the clone's branches or its work tree."""

import base64
import contextlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from urllib.parse import urlsplit

from tenacity import Retrying, retry_if_exception, stop_after_attempt, wait_exponential

from decisis.errors import DecisisError, RefusedPushError
from decisis.git.clone import commit_of
from decisis.git.commits import Draft
from decisis.git.failures import is_broken_connection, push_error
from decisis.git.process import Git, GitError
from decisis.git.repository import Repository
from decisis.text.paths import ancestors

BOT_BRANCHES = "decisis/"

_DEPTH = 50  # A shallow clone fetches this many commits, so that the history tool has something to show.

_ATTEMPTS = 3
_BACKOFF = wait_exponential(multiplier=0.5)

_PLAIN_PUSH = ("--porcelain", "--no-verify", "--no-signed", "--no-follow-tags")


@dataclass(frozen=True)
class Remote:
    git: Git
    location: str  # A remote's name, or a URL.
    token: str | None
    server: str  # The token is sent to this host only.

    def __post_init__(self) -> None:
        # In a partial clone, any command that reads a file may have to fetch it.
        if (credentials := self.credentials()) and self.git.is_partial:
            self.git.credentials = credentials

    @cached_property
    def repo(self) -> Repository:
        """The clone that is fetched into."""
        return Repository(self.git)

    def run(self, verb: str, *args: str, options: tuple[str, ...] = ()) -> str:
        """Runs a command that only reads from the remote, and repeats it if the connection breaks."""
        return _retrying(is_broken_connection)(self._run_once, verb, *args, options=options)

    def tip(self, branch: str) -> str | None:
        """The commit at which the remote's branch is now, without fetching it."""
        # Without --heads, the server would also list the refs of every pull request.
        return self.commit_at(f"refs/heads/{branch}", "--heads")

    def commit_at(self, ref: str, *options: str) -> str | None:
        rows = (row.split("\t") for row in self.run("ls-remote", ref, options=options).splitlines())
        return next((commit for commit, name in rows if name == ref), None)

    def fetch(self, *names: str, depth: str | None = None) -> None:
        """Fetches commits or refs. `depth` applies only to a shallow clone, since it would cut a full one's history."""
        options = ("--quiet", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules", "--refmap=")
        shallow = (depth or f"--depth={_DEPTH}",) if self.git.is_shallow else ()
        self.run("fetch", *names, options=(*options, *shallow))

    def fetch_branch(self, branch: str) -> str | None:
        """Fetches the branch's latest commit and returns its id, or None if the remote has no such branch."""
        try:
            commit = self.tip(branch)
        except GitError as error:
            raise DecisisError(f"The remote's branches cannot be read. Check the network and token. {error}") from error
        if commit and not self.obtain(commit, f"refs/heads/{branch}"):
            raise DecisisError(f"The branch {branch} could not be fetched. Check the network, and run again.")
        return commit

    def fetch_latest(self, ref: str, into: str) -> None:
        """Fetches a ref's commit without its history. Any failure is retried, since another run may hold a lock."""
        fetch = ("fetch", "--quiet", "--no-tags", "--depth=1", "--", self.location, f"+{ref}:{into}")
        _retrying(_may_pass)(self.git.run, *fetch, env=self.credentials(), timeout=60)

    def obtain(self, commit: str, ref: str | None = None) -> bool:
        """Fetches a commit that the clone lacks, by `ref` if one is given. Returns False if the commit is gone."""
        for name in filter(None, (ref, commit)):
            if commit_of(self.git, commit):
                return True
            with contextlib.suppress(GitError):
                self.fetch(name)
        return commit_of(self.git, commit) is not None

    def commit(self, parent: str | None, files: Mapping[str, str | None], message: str) -> str:
        """Makes a commit as the bot, on no branch yet. A text of None deletes the file."""
        with Draft(self.git, parent) as draft:
            for path, text in files.items():
                draft.put(path, text)
            return draft.commit(message)

    def push(self, commit: str, branch: str, expected: str | None) -> bool:
        """Pushes only if the branch is still at `expected`, and otherwise returns False. Raises RefusedPushError."""
        return _retrying(_may_pass)(self._push_once, commit, branch, expected)

    def check_push(self, commit: str, branch: str) -> None:
        """Raises what a push to a new branch would, but pushes nothing. The server's rules are not consulted."""
        self._require_free_name(branch)
        _retrying(_may_pass)(self._push_once, commit, branch, None, "--dry-run")

    def _push_once(self, commit: str, branch: str, expected: str | None, *options: str) -> bool:
        ref = f"refs/heads/{branch}"
        lease = f"--force-with-lease={ref}:{expected or ''}"
        try:
            self._run_once("push", f"{commit}:{ref}", options=(*_PLAIN_PUSH, lease, *options))
        except GitError as error:
            # If the branch has moved, either the push arrived and only its reply was lost, or another writer won.
            if (now := self.fetch_branch(branch)) != expected:
                return now == commit
            if expected is None:
                self._require_free_name(branch)
            raise push_error(error, branch) from error
        return True

    def _require_free_name(self, branch: str) -> None:
        """Git keeps branches like files, so `a` and `a/b` cannot both exist."""
        above = [f"refs/heads/{folder}" for folder in ancestors(branch) if folder]
        listed = self.run("ls-remote", *above, f"refs/heads/{branch}/*", options=("--heads",))
        for row in listed.splitlines():
            other = row.partition("\trefs/heads/")[2]
            if branch.startswith(f"{other}/") or other.startswith(f"{branch}/"):
                raise RefusedPushError(
                    f"The branch {branch} cannot be created, because a branch named `{other}` exists and git cannot "
                    f"hold both. Rename or delete `{other}`."
                )

    def _run_once(self, verb: str, *args: str, options: tuple[str, ...]) -> str:
        return self.git.text(verb, *options, "--", self.location, *args, env=self.credentials())

    def credentials(self) -> dict[str, str]:
        """The variables that give git the token. As an argument, it would show in the list of processes."""
        server = urlsplit(self.server)
        if not self.token or server.scheme not in ("http", "https"):
            return {}
        key = f"http.{server.scheme}://{server.netloc}/.extraheader"
        header = f"Authorization: basic {basic_credential(self.token)}"
        first = int(self.git.env.get("GIT_CONFIG_COUNT") or 0)
        env = {"GIT_CONFIG_COUNT": str(first + 2)}
        # The empty value clears any header that actions/checkout left in the config.
        for index, value in enumerate(("", header), first):
            env |= {f"GIT_CONFIG_KEY_{index}": key, f"GIT_CONFIG_VALUE_{index}": value}
        return env


def _retrying(is_temporary: Callable[[BaseException], bool]) -> Retrying:
    return Retrying(
        retry=retry_if_exception(is_temporary), stop=stop_after_attempt(_ATTEMPTS), wait=_BACKOFF, reraise=True
    )


def _may_pass(error: BaseException) -> bool:
    return isinstance(error, DecisisError) and not isinstance(error, RefusedPushError)


def basic_credential(token: str) -> str:
    return base64.b64encode(f"x-access-token:{token}".encode()).decode()


def cache_clone(folder: Path) -> Git:
    """Opens or creates a bare repository in the cache, for reviewing a pull request without a local clone."""
    folder.mkdir(parents=True, exist_ok=True)
    git = Git(folder)
    git.run("init", "--quiet", "--bare")
    return git
