"""The syntax trees of a commit's files."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import takewhile
from typing import TYPE_CHECKING

from decisis.analysis.symbols.languages import Language, language_of
from decisis.errors import UnreadableError
from decisis.git.repository import Repository

if TYPE_CHECKING:
    from ast_grep_py import SgNode

MAX_CHARACTERS = 400_000
KEPT_TREES = 12  # A tree is many times the size of its text.
MAX_WORDS = 600  # Git refuses a much longer pattern.
MINIFIED_WIDTH = 300  # Characters a line, on average.


@dataclass(frozen=True, eq=False)
class Source:
    path: str
    language: Language
    text: str
    lines: list[str]
    root: SgNode

    @cached_property
    def is_well_formed(self) -> bool:
        return self.root.find(kind="ERROR") is None

    def line(self, number: int) -> str:
        return self.lines[min(number, len(self.lines)) - 1].rstrip("\r")

    def comment_at(self, number: int) -> str:
        """A line, with the comment lines and decorators directly above it."""
        above = reversed(self.lines[: number - 1])
        comments = takewhile(lambda line: line.lstrip().startswith(("//", "/*", "*", "@")), above)
        return "\n".join([self.line(number), *comments])


class Sources:
    def __init__(self, repo: Repository, commit: str, is_ignored: Callable[[str], bool]) -> None:
        self.repo = repo
        self.commit = commit
        self.is_ignored = is_ignored
        self.parse = lru_cache(KEPT_TREES)(self.parse_once)

    def text(self, path: str) -> str | None:
        if self.is_ignored(path) or self.repo.files(self.commit).get(path) != "file":
            return None
        try:
            return self.repo.read(self.commit, path)
        except UnreadableError:
            return None

    def parse_once(self, path: str) -> Source | None:
        """Unlike `parse`, it keeps no tree. None for a file that is unreadable, minified or huge."""
        language = language_of(path)
        text = self.text(path) if language else None
        if language is None or text is None or len(text) > MAX_CHARACTERS:
            return None
        lines = text.split("\n")
        if len(text) > MINIFIED_WIDTH * (len(lines) + 5) or ".min." in path:
            return None
        from ast_grep_py import SgRoot

        root = SgRoot(text, language.grammar).root()
        if language.repairs and root.find(kind="ERROR"):
            repaired = text
            for pattern, replacement in language.repairs:
                repaired = re.sub(pattern, replacement, repaired)
            root = SgRoot(repaired, language.grammar).root()
        return Source(path, language, text, lines, root)


def descendants(node: SgNode, kinds: Iterable[str], regex: str | None = None) -> list[SgNode]:
    """In the order of the text, `node` included."""
    if regex is None:
        return node.find_all(any=[{"kind": kind} for kind in kinds])
    return node.find_all(any=[{"kind": kind} for kind in kinds], regex=regex)


def line_of(node: SgNode) -> int:
    return node.range().start.line + 1


def lines_of(node: SgNode) -> range:
    return range(line_of(node), node.range().end.line + 2)


def field_text(node: SgNode, name: str) -> str:
    child = node.field(name)
    return child.text() if child else ""


def any_word(words: Iterable[str]) -> str:
    """A pattern for `GitWorkspace.grep` and for `re`."""
    escaped = ("".join(c if c.isalnum() or not c.isascii() else f"\\x{ord(c):02x}" for c in word) for word in words)
    return rf"(?<![\w$])(?:{'|'.join(sorted(escaped)[:MAX_WORDS])})(?![\w$])"
