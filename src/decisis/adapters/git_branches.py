"""The Branches of a remote. Every push names the commit it expects, so two writers cannot lose an update."""

import contextlib
from collections.abc import Mapping

from decisis.adapters.git_clone import commit_of
from decisis.adapters.git_draft import Draft
from decisis.adapters.git_fetch import Remote
from decisis.adapters.git_process import GitError
from decisis.domain.errors import DecisisError, RefusedPushError

_PLAIN_PUSH = ("--quiet", "--no-verify", "--no-signed", "--no-follow-tags")


class GitBranches:
    def __init__(self, remote: Remote) -> None:
        self._remote = remote

    def tip(self, branch: str) -> str | None:
        try:
            commit = self._remote.tip(branch)
        except GitError as error:
            raise DecisisError(f"The remote's branches cannot be read. Check the network and token. {error}") from error
        if commit and not self.obtain(commit, f"refs/heads/{branch}"):
            raise DecisisError(f"The branch {branch} could not be fetched. Check the network, and run again.")
        return commit

    def obtain(self, commit: str, ref: str | None = None) -> bool:
        for name in filter(None, (ref, commit)):
            if commit_of(self._remote.git, commit):
                return True
            with contextlib.suppress(GitError):
                self._remote.fetch(name)
        return commit_of(self._remote.git, commit) is not None

    def commit(self, parent: str | None, files: Mapping[str, str | None], message: str) -> str:
        with Draft(self._remote.git, parent) as draft:
            for path, text in files.items():
                draft.put(path, text)
            return draft.commit(message)

    def push(self, commit: str, branch: str, expected: str | None) -> bool:
        ref = f"refs/heads/{branch}"
        lease = f"--force-with-lease={ref}:{expected or ''}"
        try:
            self._remote.run("push", f"{commit}:{ref}", options=(*_PLAIN_PUSH, lease))
        except GitError as error:
            # Where the branch is now tells a lost answer and a lost race from a refusal.
            if (now := self.tip(branch)) != expected:
                return now == commit
            raise RefusedPushError(
                f"The push to {branch} was refused. Give the token `contents: write`, and let it write to "
                f"that branch. {error}"
            ) from error
        return True
