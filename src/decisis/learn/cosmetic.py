"""Tells edits that change what code does from edits that change how it looks."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from difflib import SequenceMatcher
from pathlib import PurePosixPath

from decisis.domain.change import split_lines

_NOT_SOURCE = re.compile(
    r"(?i:(^|/)(docs?|documentation|changes|changelog[^/]*|news|\.changeset|\.github|\.circleci|examples?"
    r"|tests?|testing|__tests__|__snapshots__|spec|testdata|fixtures|e2e|benchmarks?|vendor|node_modules)/"
    r"|(^|/)(test_[^/]*|tests?\.\w+|conftest\.py|go\.sum|\.git[^/]*|[^/]*-lock\.\w+)$"
    r"|[._-](tests?|spec)(-d)?\.\w+$|\.(mdx?|rst|adoc|lock|snap|svg|po)$|(?<!cmakelists)\.txt$)"
    r"|[a-z]Tests?\.\w+$|(^|/)(README|CHANGE|NEWS|HISTORY|LICEN[CS]E|NOTICE|AUTHORS|CONTRIBUT|CODEOWNERS)[A-Z]*$"
)
_PYTHON = {".py", ".pyi", ".pyx"}
_INDENTED = {*_PYTHON, ".yml", ".yaml"}
_HASHED = {*_INDENTED, "", ".rb", ".sh", ".bash", ".pl", ".r", ".ex", ".exs", ".toml", ".cfg", ".ini", ".tf", ".nix"}
_CODE = (
    r"""(?P<string>"{3}(?:\\.|[^\\])*?"{3}|'{3}(?:\\.|[^\\])*?'{3}"""
    r"""|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|`(?:\\.|[^`\\])*`)|\w+|\S"""
)
_HASH_TOKEN = re.compile(rf"(?P<comment>(?<![$\w{{])#(?!!)[^\n]*|\\$)|{_CODE}", re.S | re.M)
_SLASH_TOKEN = re.compile(rf"(?P<comment>(?<![:\\])//(?!go:)[^\n]*|/\*.*?\*/)|{_CODE}", re.S)
_LEVEL = "\t"


@dataclass(frozen=True, slots=True)
class Edit:
    """Lines that differ between two versions of a file, and their tokens, each with its line."""

    old_lines: range
    new_lines: range
    old: list[tuple[str, int]]
    new: list[tuple[str, int]]

    @property
    def pairs(self) -> set[tuple[str, str]] | None:
        """The tokens that stand in for others, or None if more changed than that."""
        if len(self.old) != len(self.new):
            return None
        return {(old, new) for (old, _), (new, _) in zip(self.old, self.new, strict=True) if old != new}

    @property
    def is_cosmetic(self) -> bool:
        return self.pairs == set()

    @property
    def is_indentation(self) -> bool:
        old, new = ([token for token, _ in side if token[0] != _LEVEL] for side in (self.old, self.new))
        return old == new

    def old_line(self, line: int) -> int | None:
        """The old line that held most of a new line's tokens."""
        matcher = SequenceMatcher(None, [token for token, _ in self.old], [token for token, _ in self.new])
        if self.pairs is None:
            twins = [(a + i, b + i) for a, b, size in matcher.get_matching_blocks() for i in range(size)]
        else:
            twins = [(i, i) for i in range(len(self.new))]
        votes = Counter(self.old[a][1] for a, b in twins if self.new[b][1] == line)
        return votes.most_common(1)[0][0] if votes else None


class Comparison:
    """Two versions of a file, without comments, docstrings, layout and quote style."""

    def __init__(self, path: str, old: str, new: str) -> None:
        self.old, self.new = _tokens(path, old), _tokens(path, new)
        self.edits = []
        (old_numbers, old_rows), (new_numbers, new_rows) = _rows(self.old), _rows(self.new)
        for tag, a, b, c, d in SequenceMatcher(None, old_rows, new_rows).get_opcodes():
            if tag != "equal":
                gone, come = _span(old_numbers, a, b), _span(new_numbers, c, d)
                self.edits.append(Edit(gone, come, _within(self.old, gone), _within(self.new, come)))

    def is_rename(self, edit: Edit, *, announced: bool) -> bool:
        """One name for another can be the very bug, so it must have changed everywhere, or be announced."""
        if not edit.pairs or not all(name.isidentifier() for pair in edit.pairs for name in pair):
            return False
        old, new = (Counter(token for lines in side.values() for token in lines) for side in (self.old, self.new))
        return all(not old[b] and (announced or (not new[a] and old[a] == new[b] > 1)) for a, b in edit.pairs)


def is_source(path: str) -> bool:
    return not _NOT_SOURCE.search(path)


def occurrences(line: str, text: str) -> int:
    return sum(other.split() == line.split() for other in split_lines(text))


def _rows(tokens: dict[int, list[str]]) -> tuple[list[int], list[tuple[str, ...]]]:
    return list(tokens), [tuple(row) for row in tokens.values()]


def _span(numbers: list[int], start: int, stop: int) -> range:
    if start < stop:
        return range(numbers[start], numbers[stop - 1] + 1)
    after = numbers[start - 1] + 1 if start else 1
    return range(after, after)


def _within(tokens: dict[int, list[str]], lines: range) -> list[tuple[str, int]]:
    return [(token, line) for line in lines for token in tokens.get(line, ())]


def _tokens(path: str, text: str) -> dict[int, list[str]]:
    rows: dict[int, list[str]] = {}
    for token, line in _scan(PurePosixPath(path).suffix.lower(), text):
        rows.setdefault(line, []).append(token)
    return rows


def _scan(suffix: str, text: str) -> Iterator[tuple[str, int]]:
    line, end, depth, indents = 1, 0, 0, [0]
    for match in (_HASH_TOKEN if suffix in _HASHED else _SLASH_TOKEN).finditer(text):
        gap, token = text[end : match.start()], match[0]
        opens = not depth and (not end or "\n" in gap) and text[end - 1 : end] != "\\"
        first = line + gap.count("\n")
        line, end = first + token.count("\n"), match.end()
        if match["comment"] or token == ";" or (token == "," and re.match(r"\s*[)\]}]", text[end : end + 200])):
            continue
        if opens and suffix in _PYTHON and token[:3] in ('"""', "'''"):
            continue
        if opens and suffix in _INDENTED:
            width = len(gap.rpartition("\n")[2])
            indents = [*(indent for indent in indents if indent < width), width]
            yield _LEVEL * len(indents), first
        if match["string"]:
            parts = re.sub(r"""\\?['"]""", '"', token).split("\n")
            yield from ((f'"{part.rstrip()}', first + offset) for offset, part in enumerate(parts))
        else:
            depth = max(0, depth + (token in "([{") - (token in ")]}"))
            yield token, first
