"""Opens a past commit apart from its clone, in a temporary repository that shares only the clone's objects.

Also gets the clone or the commit where it is missing.
"""

import contextlib
import shutil
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from decisis.errors import DecisisError
from decisis.git.clone import commit_of
from decisis.git.process import Git, GitError
from decisis.git.remote import Remote

_CLONE_SECONDS = 3_600


@dataclass(frozen=True, slots=True)
class ObjectStore:
    """Where a clone keeps its objects."""

    hash_format: str
    folder: str
    shallow: Path  # Exists only in a shallow clone.

    @classmethod
    def of(cls, clone: Git) -> "ObjectStore":
        options = ("--show-object-format", "--path-format=absolute", "--git-path", "objects", "--git-path", "shallow")
        hash_format, folder, shallow = clone.text("rev-parse", *options).splitlines()
        return cls(hash_format, folder, Path(shallow))

    def lend_to(self, git: Git, *, bare: bool) -> None:
        """Turns the empty folder of `git` into a repository that reads these objects."""
        git.run("init", "--quiet", *(["--bare"] if bare else []), "--template=", f"--object-format={self.hash_format}")
        git_dir = git.folder if bare else git.folder / ".git"
        (git_dir / "objects" / "info" / "alternates").write_text(self.folder, "utf-8")
        if self.shallow.exists():
            shutil.copy(self.shallow, git_dir)


@contextlib.contextmanager
def borrow(clone: Path) -> Iterator[Git]:
    """A temporary repository with the clone's objects and remotes, but none of its refs, files or other settings.

    What a partial clone lacks is fetched into the temporary repository, so the clone itself is never written to.
    """
    lender = Git(clone.resolve(), {"GIT_CEILING_DIRECTORIES": str(clone.resolve().parent)})
    try:
        objects = ObjectStore.of(lender)
    except GitError as error:
        raise DecisisError(f"{clone} cannot be read as a git repository. {error}") from error
    remotes = lender.text("config", "--get-regexp", r"^remote\..*\.(url|promisor|partialclonefilter)$", ok=(0, 1))
    with tempfile.TemporaryDirectory(prefix="decisis-") as folder, contextlib.closing(Git(Path(folder))) as git:
        objects.lend_to(git, bare=True)
        for row in remotes.splitlines():
            git.run("config", "--", *row.split(" ", 1))
        yield git


def require_commit(remote: Remote, sha: str) -> str:
    """The commit's full id. It is fetched if it is missing, as the head of a squashed pull request often is."""
    if not commit_of(remote.git, sha):
        with contextlib.suppress(GitError):
            remote.fetch(sha)
    if commit := commit_of(remote.git, sha):
        return commit
    raise DecisisError(f"The clone lacks commit {sha[:12]}, and its origin did not supply it. Fetch it.")


def clone_bare(url: str, token: str | None, target: Path) -> None:
    """Clones `url` to `target`. The clone appears whole or not at all, even if several runs want it at once."""
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".decisis-", dir=target.parent) as folder:
        git = Git(Path(folder))
        env = Remote(git, url, token, url).credentials()
        try:
            git.run("clone", "--quiet", "--bare", "--", url, "clone", env=env, timeout=_CLONE_SECONDS)
            (git.folder / "clone").rename(target)
        except (GitError, OSError) as error:
            if not target.exists():
                raise DecisisError(f"{url} could not be cloned. Put a clone at {target}. {error}") from error
