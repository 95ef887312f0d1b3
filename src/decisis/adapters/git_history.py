"""The History of a git repository."""

from collections.abc import Sequence
from datetime import datetime

from decisis.adapters.git_clone import commit_of
from decisis.adapters.git_draft import Draft
from decisis.adapters.git_hunks import PLAIN_DIFF
from decisis.adapters.git_process import Git, GitError
from decisis.domain.history import Commit

_SEARCHED = 300  # Commits.
_FORMAT = "--format=%H%n%P%n%an%n%ce%n%cI%n%B"


class GitHistory:
    def __init__(self, git: Git) -> None:
        self._git = git

    def commit(self, sha: str) -> Commit | None:
        found = commit_of(self._git, sha)
        return self._log("-n1", found)[0] if found else None

    def log(self, tip: str, limit: int, *, since: str | None = None) -> list[Commit]:
        return self._log("--no-merges", f"-n{limit}", tip, *([f"^{since}"] if since else []))

    def mainline(self, tip: str, limit: int, *, since: str | None = None) -> list[Commit]:
        return self._log("--first-parent", "--ignore-missing", f"-n{limit}", tip, *([f"^{since}"] if since else []))

    def touching(self, tip: str, pattern: str, limit: int) -> list[Commit]:
        floor = self._git.text("rev-list", "--first-parent", f"--skip={_SEARCHED}", "-n1", tip, "--")
        try:
            bounds = (f"-n{limit}", tip, *([f"^{floor}"] if floor else []))
            return self._log("--no-merges", "--no-textconv", "--no-ext-diff", "--no-renames", f"-G{pattern}", *bounds)
        except (GitError, ValueError):  # A malformed pattern, or a clone that lacks old blobs.
            return []

    def merge_base(self, one: str, other: str) -> str | None:
        return self._git.text("merge-base", one, other, ok=(0, 1)) or None

    def with_fix(self, commit: str, before: str, after: str, paths: Sequence[str]) -> str | None:
        try:
            patch = self._git.run("diff-tree", "-p", "--full-index", *PLAIN_DIFF, before, after, "--", *paths)
            with Draft(self._git, commit) as draft:
                draft.run("apply", "--cached", "--3way", "--whitespace=nowarn", stdin=patch)
                return draft.commit("Follow up")
        except GitError:
            return None

    def _log(self, *args: str) -> list[Commit]:
        records = self._git.run("log", "-z", _FORMAT, *args, "--").decode(errors="replace").split("\0")
        return [
            Commit(sha, tuple(parents.split()), author, email, datetime.fromisoformat(date), message.strip())
            for sha, parents, author, email, date, message in (record.split("\n", 5) for record in records if record)
        ]
