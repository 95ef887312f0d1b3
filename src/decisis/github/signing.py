"""Has GitHub sign the bot's commits, by making each one again through the Git Data API.

The API only creates the commit. Git then moves the branch, because only a push can say "unless the branch has moved"
while it replaces a commit.
"""

import base64
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from decisis.errors import DecisisError
from decisis.git.commits import sealed
from decisis.git.history import Commit, History
from decisis.git.process import Git
from decisis.git.remote import Remote
from decisis.github.client import ForbiddenError, GitHubClient, NotFoundError


class CommitSigner:
    def __init__(self, client: GitHubClient, slug: str) -> None:
        self._client = client
        self._slug = slug

    def sign(self, commit: str, remote: Remote) -> str:
        """Returns a signed copy of a local commit whose parent is on GitHub, or else the commit itself.

        GitHub signs only for the token of Actions or an App. A token that may not write is no error here, because git
        may have other credentials, such as an SSH key.
        """
        local = History(remote.git).commit(commit)
        assert local
        try:
            copy = self._copy(local, remote.git)
        except (ForbiddenError, NotFoundError):
            return commit
        # A server may refuse to send a commit that is on no branch. Only a rule that demands signatures then objects.
        return copy if copy and remote.obtain(copy) else commit

    def _copy(self, commit: Commit, git: Git) -> str | None:
        """Takes two requests, and one more for each changed file that is not UTF-8 text."""
        try:
            entries = list(self._changed_entries(commit, git))
        except UnicodeDecodeError:  # JSON cannot hold a file name that is not UTF-8.
            return None
        if entries:
            base = {"base_tree": git.text("rev-parse", f"{commit.parents[0]}^{{tree}}")} if commit.parents else {}
            if self._create("trees", tree=entries, **base)["sha"] != commit.tree:
                raise DecisisError("GitHub stored other files than it was sent, so nothing was pushed. Run again.")
        # GitHub would not sign a commit that names its author or committer.
        message = sealed(commit.message, commit.tree)
        created = self._create("commits", message=message, tree=commit.tree, parents=list(commit.parents))
        return str(created["sha"]) if created["verification"]["verified"] else None

    def _changed_entries(self, commit: Commit, git: Git) -> Iterator[dict[str, str | None]]:
        options = ("-r", "-z", "--raw", "--root", "--no-commit-id", "--no-renames", "--no-abbrev")
        fields = git.run("diff-tree", *options, commit.sha).decode().split("\0")[:-1]
        for change, path in zip(fields[::2], fields[1::2], strict=True):
            old_mode, mode, _, blob, status = change.removeprefix(":").split()
            if status == "D":
                yield {"path": path, "mode": old_mode, "type": "blob", "sha": None}
            else:
                yield {"path": path, "mode": mode, "type": "blob", **self._content(git.run("cat-file", "blob", blob))}

    def _content(self, data: bytes) -> dict[str, str]:
        """Text goes into the tree's own request. Anything else is uploaded first."""
        with suppress(UnicodeDecodeError):
            if data and b"\0" not in data:
                return {"content": data.decode()}
        return {"sha": self._create("blobs", content=base64.b64encode(data).decode(), encoding="base64")["sha"]}

    def _create(self, kind: str, **fields: object) -> Any:
        """A repeat does no harm, since no branch points to the new object yet."""
        url = f"/repos/{self._slug}/git/{kind}"
        return self._client.retry(lambda: self._client.requestJsonAndCheck("POST", url, input=fields))[1]
