"""The History of a git repository."""

from datetime import datetime

from decisis.adapters.git_clone import commit_of
from decisis.adapters.git_process import Git
from decisis.domain.history import Commit

_FORMAT = "--format=%H%n%P%n%an%n%ce%n%cI%n%B"


class GitHistory:
    def __init__(self, git: Git) -> None:
        self._git = git

    def commit(self, sha: str) -> Commit | None:
        found = commit_of(self._git, sha)
        return self._log("-n1", found)[0] if found else None

    def log(self, tip: str, limit: int, *, since: str | None = None) -> list[Commit]:
        return self._log("--no-merges", f"-n{limit}", tip, *([f"^{since}"] if since else []))

    def merge_base(self, one: str, other: str) -> str | None:
        return self._git.text("merge-base", one, other, ok=(0, 1)) or None

    def _log(self, *args: str) -> list[Commit]:
        commits = []
        for record in filter(
            None, self._git.run("log", "-z", _FORMAT, *args, "--").decode(errors="replace").split("\0")
        ):
            sha, parents, author, email, date, message = record.split("\n", 5)
            commits.append(
                Commit(sha, tuple(parents.split()), author, email, datetime.fromisoformat(date), message.strip())
            )
        return commits
