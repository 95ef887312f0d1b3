"""Blame, on a git repository."""

import codecs
import re
from collections.abc import Collection

from decisis.adapters.git_process import Git, GitError
from decisis.domain.blame import Origin

# Each of these overrides a setting that would change the answer.
_BLAME = (
    *("-c", "diff.algorithm=myers", "-c", "diff.indentHeuristic=true"),
    *("blame", "--line-porcelain", "--no-textconv", "--no-ignore-revs-file"),
)
_ENTRY = re.compile(rb"^([0-9a-f]{40,}) (\d+) (\d+).*\n(?:.*\n)*?(?:previous \w+ (.*)\n)?filename (.*)\n\t", re.M)
_MOVED_WITH = 3  # Git judges a move by the lines it is asked about, and one line is too short to count.
_SECONDS = 60


class GitBlame:
    def __init__(self, git: Git) -> None:
        self._git = git

    def origins(self, commit: str, path: str, lines: Collection[int], *, spacing: bool) -> dict[int, Origin]:
        return self._blame(path, lines, 0, *(() if spacing else ("-w",)), commit)

    def sources(self, commit: str, path: str, lines: Collection[int]) -> dict[int, Origin]:
        found = self._blame(path, lines, _MOVED_WITH, "-w", "-M40", "-C40", f"{commit}^..{commit}")
        return {line: origin for line, origin in found.items() if origin.commit != commit}

    def paths(self, before: str, after: str) -> list[str]:
        listing = self._run("diff-tree", "-r", "-z", "--name-only", "--no-renames", before, after, "--")
        return listing.decode(errors="replace").split("\0")[:-1]

    def pull(self, tip: str, number: int) -> str | None:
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
            for commit, line, asked, previous, name in _ENTRY.findall(output)
            if int(asked) in lines
        }

    def _run(self, *args: str) -> bytes:
        try:
            return self._git.run(*args, timeout=_SECONDS)
        except GitError:
            return b""


def _unquoted(name: bytes) -> str:
    if name.startswith(b'"'):
        name = codecs.decode(name[1:-1], "unicode_escape").encode("latin-1")
    return name.decode(errors="replace")
