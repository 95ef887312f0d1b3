"""A repository's past: its commits, and where its lines came from."""

import codecs
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime

from decisis.git.clone import commit_of
from decisis.git.commits import BOT_EMAIL, Draft, is_sealed
from decisis.git.hunks import PLAIN_DIFF
from decisis.git.process import Git, GitError

_SEARCHED_COMMITS = 300
_LOG_FORMAT = "--format=%H%n%T%n%P%n%an%n%ce%n%cI%n%B"

# Each of these overrides a setting that would change the answer.
_BLAME = (
    *("-c", "diff.algorithm=myers", "-c", "diff.indentHeuristic=true"),
    *("blame", "--line-porcelain", "--no-textconv", "--no-ignore-revs-file"),
)
_BLAME_ENTRY = re.compile(rb"^([0-9a-f]{40,}) (\d+) (\d+).*\n(?:.*\n)*?(?:previous \w+ (.*)\n)?filename (.*)\n\t", re.M)
# Git detects a move only within the lines that it is asked about, and a single line is too short to count as one.
_MOVE_CONTEXT_LINES = 3
_BLAME_SECONDS = 60


@dataclass(frozen=True, slots=True)
class Commit:
    sha: str
    tree: str
    parents: tuple[str, ...]
    author: str
    committer_email: str
    date: datetime  # When it was committed.
    message: str

    @property
    def subject(self) -> str:
        return self.message.partition("\n")[0]

    @property
    def is_by_decisis(self) -> bool:
        """Whether the bot made this commit, and nobody has amended it."""
        return self.committer_email == BOT_EMAIL or is_sealed(self.message, self.tree)


class History:
    def __init__(self, git: Git) -> None:
        self._git = git

    def commit(self, sha: str) -> Commit | None:
        """Returns None if this clone lacks the commit. A unique prefix of its id is enough."""
        found = commit_of(self._git, sha)
        return self._log("-n1", found)[0] if found else None

    def log(self, tip: str, limit: int, *, since: str | None = None) -> list[Commit]:
        """The commits up to `tip`, newest first, without merges and without those that `since` already contains."""
        return self._log("--no-merges", f"-n{limit}", tip, *([f"^{since}"] if since else []))

    def mainline(self, tip: str, limit: int, *, since: str | None = None) -> list[Commit]:
        """Like `log`, but by first parents, so each merged change is one commit. An unknown `since` is ignored."""
        return self._log("--first-parent", "--ignore-missing", f"-n{limit}", tip, *([f"^{since}"] if since else []))

    def touching(self, tip: str, pattern: str, limit: int) -> list[Commit]:
        """The recent commits that added or removed a line matching an extended regular expression."""
        floor = self._git.text("rev-list", "--first-parent", f"--skip={_SEARCHED_COMMITS}", "-n1", tip, "--")
        try:
            bounds = (f"-n{limit}", tip, *([f"^{floor}"] if floor else []))
            return self._log("--no-merges", "--no-textconv", "--no-ext-diff", "--no-renames", f"-G{pattern}", *bounds)
        except (GitError, ValueError):  # A malformed pattern, or a clone that lacks old blobs.
            return []

    def merge_base(self, one: str, other: str) -> str | None:
        return self._git.text("merge-base", one, other, ok=(0, 1)) or None

    def with_fix(self, commit: str, before: str, after: str, paths: Sequence[str]) -> str | None:
        """Applies what changed in `paths` from `before` to `after` on top of `commit`.

        Returns the new commit, or None if the patch does not apply.
        """
        try:
            patch = self._git.run("diff-tree", "-p", "--full-index", *PLAIN_DIFF, before, after, "--", *paths)
            with Draft(self._git, commit) as draft:
                draft.run("apply", "--cached", "--3way", "--whitespace=nowarn", stdin=patch)
                return draft.commit("Follow up")
        except GitError:
            return None

    def _log(self, *args: str) -> list[Commit]:
        records = self._git.run("log", "-z", _LOG_FORMAT, *args, "--").decode(errors="replace").split("\0")
        rows = (record.split("\n", 6) for record in records if record)
        return [
            Commit(sha, tree, tuple(parents.split()), author, email, datetime.fromisoformat(date), message.strip())
            for sha, tree, parents, author, email, date, message in rows
        ]


@dataclass(frozen=True, slots=True)
class Origin:
    """A line as it stood in one commit."""

    commit: str
    path: str
    line: int
    parent_path: str | None = None  # The file's path in the commit's parent, if it was there.


class Blame:
    """Traces lines to their commits. Where git fails, as it can in a partial clone, the answer is empty."""

    def __init__(self, git: Git) -> None:
        self._git = git

    def origins(self, commit: str, path: str, lines: Collection[int], *, spacing: bool) -> dict[int, Origin]:
        """The commit that last changed each line. A change of whitespace counts only with `spacing`."""
        return self._blame(path, lines, 0, *(() if spacing else ("-w",)), commit)

    def sources(self, commit: str, path: str, lines: Collection[int]) -> dict[int, Origin]:
        """For each line that the commit moved or copied, where it came from in the commit's parent."""
        found = self._blame(path, lines, _MOVE_CONTEXT_LINES, "-w", "-M40", "-C40", f"{commit}^..{commit}")
        return {line: origin for line, origin in found.items() if origin.commit != commit}

    def paths(self, before: str, after: str) -> list[str]:
        """The paths that differ between two commits, found without reading any file."""
        listing = self._run("diff-tree", "-r", "-z", "--name-only", "--no-renames", before, after, "--")
        return listing.decode(errors="replace").split("\0")[:-1]

    def pull(self, tip: str, number: int) -> str | None:
        """The squash or merge commit by which a pull request reached `tip`."""
        log = self._run("log", "-z", "--format=%H %s", "--fixed-strings", f"--grep=#{number}", tip, "--")
        subject = re.compile(rf"(\w+) (?:Merge pull request #{number} .*|.*\(#{number}\))")
        found = [match[1] for row in log.decode(errors="replace").split("\0") if (match := subject.fullmatch(row))]
        return found[-1] if found else None

    def _blame(self, path: str, lines: Collection[int], context: int, *args: str) -> dict[int, Origin]:
        if not lines:
            return {}
        spans = (f"-L{max(1, line - context)},{line + context}" for line in lines)
        output = self._run(*_BLAME, *spans, *args, "--", path)
        return {
            int(asked): Origin(commit.decode(), _unquoted(name), int(line), _unquoted(previous) or None)
            for commit, line, asked, previous, name in _BLAME_ENTRY.findall(output)
            if int(asked) in lines
        }

    def _run(self, *args: str) -> bytes:
        try:
            return self._git.run(*args, timeout=_BLAME_SECONDS)
        except GitError:
            return b""


def _unquoted(name: bytes) -> str:
    if name.startswith(b'"'):
        name = codecs.decode(name[1:-1], "unicode_escape").encode("latin-1")
    return name.decode(errors="replace")
