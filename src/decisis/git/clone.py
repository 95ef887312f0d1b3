"""A clone on disk: its refs, its remotes and its uncommitted work."""

import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import NamedTuple

from decisis.errors import DecisisError, UsageError
from decisis.git.commits import BOT_IDENTITY
from decisis.git.process import Git, GitError
from decisis.git.repository import Repository
from decisis.git.tree import Tree
from decisis.text.paths import path_label, path_text

_DEFAULT_BRANCHES = ("origin/HEAD", "origin/main", "origin/master", "main", "master", "trunk", "develop")
_NO_DATE = "2000-01-01T00:00:00Z"  # For a commit that has no HEAD to take its date from.


def find_clone(folder: Path) -> Git:
    """The repository that holds `folder`, opened at its root."""
    if not folder.is_dir():
        raise UsageError(f"{folder} is not a folder. Pass a git repository with -C.")
    try:
        up = Git(folder).text("rev-parse", "--show-cdup")
    except GitError as error:
        if "safe.directory" in str(error):
            raise UsageError(str(error)) from error
        raise UsageError(f"{folder.resolve()} is not a git repository. Run decisis in one, or pass -C DIR.") from error
    return Git(folder.resolve() / up)


def commit_of(git: Git, ref: str) -> str | None:
    """The id of the commit that `ref` names, or None if the clone has no such commit."""
    if ref in git.known_commits:
        return ref
    found = git.text("rev-parse", "--verify", "--quiet", "--end-of-options", f"{ref}^{{commit}}", ok=(0, 1, 128))
    if not found.isalnum():
        return None
    git.known_commits.add(found)
    return found


def resolve(git: Git, ref: str) -> str:
    """Like `commit_of`, but raises UsageError for an unknown ref."""
    if commit := commit_of(git, ref):
        return commit
    if ref == "HEAD":
        raise UsageError("This repository has no commit yet, so there is nothing to compare with. Commit first.")
    raise UsageError(f"`{ref}` is not a branch, tag or commit in this repository. Check the name, or fetch it.")


def default_branch(git: Git) -> str:
    resolve(git, "HEAD")
    if name := next((name for name in _DEFAULT_BRANCHES if commit_of(git, name)), None):
        return name
    raise UsageError("The default branch could not be found in this clone. Name it with --base.")


def trusted_commit(git: Git) -> str | None:
    """Where the rules for uncommitted work come from: the default branch, else HEAD. None before the first commit."""
    return next(filter(None, (commit_of(git, name) for name in (*_DEFAULT_BRANCHES, "HEAD"))), None)


def merge_base(git: Git, base: str, head: str) -> str:
    if found := git.text("merge-base", base, head, ok=(0, 1)):
        return found
    if git.is_shallow:
        raise DecisisError(
            "This clone is too shallow to hold the merge base. Run `git fetch --unshallow`, then try again."
        )
    raise UsageError(f"{base[:7]} and {head[:7]} share no history, so there is no merge base. Check --base.")


def remotes(git: Git) -> dict[str, str]:
    """The URL of each remote, by its name."""
    rows = git.text("config", "--get-regexp", r"^remote\..*\.url$", ok=(0, 1)).splitlines()
    return {key.removeprefix("remote.").removesuffix(".url"): url for key, _, url in (r.partition(" ") for r in rows)}


class LocalChange(NamedTuple):
    repo: Repository
    merge_base: str
    head: str
    trusted: str


@contextmanager
def local_change(folder: Path, base: str | None, head: str | None) -> Iterator[LocalChange]:
    """Without `head` the change ends at the work tree. Without `base` it starts from the default branch."""
    with ExitStack() as stack:
        git = stack.enter_context(closing(find_clone(folder)))
        base_tip = resolve(git, base or default_branch(git))
        tip = resolve(git, head or "HEAD")
        fork = merge_base(git, base_tip, tip)
        if not head:
            git, tip = stack.enter_context(_work_tree_commit(git))
        yield LocalChange(Repository(git), fork, tip, base_tip)


@contextmanager
def staged_change(folder: Path, base: str | None) -> Iterator[LocalChange]:
    """What `git commit` would commit. With `base`, the commits since the merge base come with it."""
    with closing(find_clone(folder)) as clone:
        if clone.text("rev-parse", "--is-inside-work-tree") != "true":
            raise UsageError("Nothing can be staged outside a work tree. Run decisis in one, or pass -C DIR.")
        with _scratch_copy(clone, _named_index(clone)) as copy:
            _refuse_conflicts(copy)
            git, tip = _commit_index(clone, copy, merging=commit_of(clone, "MERGE_HEAD"))
            if base:
                resolve(clone, "HEAD")
                trusted = resolve(clone, base)
                start = merge_base(git, trusted, tip)
            else:
                start = commit_of(clone, "HEAD") or _commit(copy, copy.text("mktree"), (), _NO_DATE)
                trusted = trusted_commit(clone) or start
            yield LocalChange(Repository(git), start, tip, trusted)


@contextmanager
def work_tree(folder: Path) -> Iterator[Tree]:
    """The files as they are on disk, for the commands that check them before they are committed."""
    with closing(find_clone(folder)) as clone, _work_tree_commit(clone) as (git, commit):
        yield Tree(Repository(git), commit)


def _named_index(git: Git) -> Path | None:
    """The index in GIT_INDEX_FILE, where `git commit -a` and `git commit PATH` name a temporary one for their hooks.

    One in another repository's git folder does not count: a hook of that repository has run decisis with -C.
    """
    if not (name := os.environ.get("GIT_INDEX_FILE")):
        return None
    index = git.folder / name
    own_folder = os.fsdecode(git.run("rev-parse", "--absolute-git-dir").removesuffix(b"\n"))
    is_foreign = not index.parent.is_dir() or (
        (index.parent / "HEAD").exists() and not index.parent.samefile(own_folder)
    )
    return None if is_foreign else index


def _refuse_conflicts(git: Git) -> None:
    rows = path_text(git.run("ls-files", "-z", "--unmerged")).split("\0")[:-1]
    if paths := list(dict.fromkeys(path_label(row.partition("\t")[2]) for row in rows)):
        named = ", ".join(paths[:5]) + (f" and {len(paths) - 5} more" if paths[5:] else "")
        raise UsageError(f"Git cannot commit yet: there are conflicts in {named}. Resolve them, then `git add` them.")


@contextmanager
def _work_tree_commit(git: Git) -> Iterator[tuple[Git, str]]:
    """The work tree as a commit on top of HEAD, and a Git that can read it. The clone itself is not written to."""
    if git.text("rev-parse", "--is-bare-repository") == "true":
        yield git, resolve(git, "HEAD")
        return
    with _scratch_copy(git, None) as copy:
        copy.run("add", "--update")
        # A name that ends in a slash is a nested repository, on which `add --all` could fail.
        new = copy.run("ls-files", "-z", "--others", "--exclude-standard").split(b"\0")
        files = b"".join(name + b"\0" for name in new if name and not name.endswith(b"/"))
        copy.run("update-index", "--add", "--replace", "-z", "--stdin", stdin=files)
        yield _commit_index(git, copy)


@contextmanager
def _scratch_copy(git: Git, other_index: Path | None) -> Iterator[Git]:
    """A Git for the same work tree that writes to a copy of the index and to a temporary folder of objects."""
    paths = git.run("rev-parse", "--path-format=absolute", "--git-path", "objects", "--git-path", "index")
    objects, index = map(os.fsdecode, paths.split(b"\n")[:2])
    with tempfile.TemporaryDirectory(prefix="decisis-") as folder:
        scratch = Path(folder)
        (scratch / "info").mkdir()
        (scratch / "info" / "alternates").write_bytes(os.fsencode(objects))
        if (source := git.folder / (other_index or index)).exists():
            shutil.copy2(source, scratch / "index")  # Its timestamps spare git from hashing every file.
        env = {"GIT_OBJECT_DIRECTORY": folder, "GIT_INDEX_FILE": str(scratch / "index"), **BOT_IDENTITY}
        with closing(Git(git.folder, env)) as copy:
            yield copy


def _commit_index(git: Git, copy: Git, merging: str | None = None) -> tuple[Git, str]:
    """Commits the copy's index with HEAD's date, so that the same files give the same id and a review can be reused."""
    head, tree = commit_of(git, "HEAD"), copy.text("write-tree")
    old_tree, _, date = (git.text("log", "-1", "--format=%T %cI", head, "--") if head else "").partition(" ")
    if head and tree == old_tree and not merging:
        return git, head
    return copy, _commit(copy, tree, filter(None, (head, merging)), date or _NO_DATE)


def _commit(copy: Git, tree: str, parents: Iterable[str], date: str) -> str:
    dates = dict.fromkeys(("GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"), date)
    options = [part for parent in parents for part in ("-p", parent)]
    return copy.text("commit-tree", "--no-gpg-sign", *options, "-m", "Uncommitted work", tree, env=dates)
