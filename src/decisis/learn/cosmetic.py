"""Tells changes to what code does from cosmetic ones: comments, layout, quote style, and files that are not source."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from difflib import SequenceMatcher
from pathlib import PurePosixPath

Rows = dict[int, tuple[str, ...]]  # This maps a line number to its tokens. Lines without tokens are left out.
_INDENT = "\t"  # Where indentation has meaning, each statement starts with a token that has one tab per level.

_NOT_SOURCE = re.compile(
    r"(?i:(^|/)(docs?|documentation|changelog[^/]*|\.changeset|\.github|\.circleci|examples?|benchmarks?"
    r"|tests?|__tests__|__snapshots__|testdata|fixtures|e2e|vendor|node_modules)/|^(changes|news|spec|testing)/"
    r"|(^|/)(test_[^/]*|tests?\.\w+|conftest\.py|go\.sum|\.git[^/]*|[^/]*-lock\.(json|yaml))$"
    r"|[._-](tests?|spec)(-d)?\.\w+$|\.(mdx?|rst|adoc|lock|snap|svg|po)$|(?<!cmakelists)\.txt$)"
    r"|[a-z]Tests?\.\w+$|(^|/)(README|CHANGE|NEWS|HISTORY|LICEN[CS]E|NOTICE|AUTHORS|CONTRIBUT|CODEOWNERS)[A-Z]*$"
)
_PYTHON = {".py", ".pyi", ".pyx"}
_INDENTED = {*_PYTHON, ".yml", ".yaml"}
# In these files a comment starts with `#`.
_HASHED = {*_INDENTED, "", ".rb", ".sh", ".bash", ".pl", ".r", ".ex", ".exs", ".toml", ".cfg", ".ini", ".tf", ".nix"}
_SHELL = {"", ".sh", ".bash"}
_CODE = (
    r"""(?P<string>(?:\b[rRuU])?(?P<triple>"{3}|'{3})(?:\\.|[^\\])*?(?P=triple)"""
    r"""|"(?:\\.|[^"\\\n])*+"|'(?:\\.|[^'\\\n])*+'|`(?:\\.|[^`\\])*+`)|\w+|\S"""
)
_HASH_TOKEN = re.compile(rf"(?P<ignored>(?<![$\w{{])#(?!!)[^\n]*|\\\r?\n)|{_CODE}", re.S)
_SLASH_TOKEN = re.compile(rf"(?P<ignored>(?<![:\\])//(?!go:)[^\n]*|/\*.*?\*/|;(?=\s*(?:\n|//|}}|\Z)))|{_CODE}", re.S)
_BEFORE_VALUE = {"=", "return", "import", "if", "elif", "while", "assert", "with"}


def is_source(path: str) -> bool:
    return not _NOT_SOURCE.search(path)


@dataclass(frozen=True, slots=True)
class TokenEdit:
    """A run of old lines, and the new lines that replace them."""

    old: Rows
    new: Rows
    around: tuple[int, ...] = ()  # The old lines of code just above and below.

    @property
    def swaps(self) -> set[tuple[str, str]] | None:
        """The (old, new) pairs of tokens that differ, or None if the number of tokens changed."""
        old, new = _flat(self.old), _flat(self.new)
        return {(a, b) for a, b in zip(old, new, strict=True) if a != b} if len(old) == len(new) else None

    @property
    def is_cosmetic(self) -> bool:
        return self.swaps == set()

    def old_lines(self) -> dict[int, int]:
        """For each new line, the old line that held most of its tokens."""
        old, new = ([line for line, row in side.items() for _ in row] for side in (self.old, self.new))
        blocks = [(0, 0, len(new))]
        if self.swaps is None:
            blocks = [*SequenceMatcher(None, _flat(self.old), _flat(self.new)).get_matching_blocks()]
        shared = Counter((new[b + i], old[a + i]) for a, b, size in blocks for i in range(size))
        return dict(pair for pair, _ in reversed(shared.most_common()))


class TokenDiff:
    """Compares two versions of a file, ignoring comments, docstrings, layout and quote style."""

    def __init__(self, path: str, old: str, new: str) -> None:
        self._old, self._new = _tokenize(path, old), _tokenize(path, new)
        self._kept: dict[int, int] = {}
        self.edits = [TokenEdit(self._old, self._new)]
        if self.edits[0].is_cosmetic:
            return
        self.edits = []
        before, after = list(self._old), list(self._new)
        for tag, a, b, c, d in SequenceMatcher(None, [*self._old.values()], [*self._new.values()]).get_opcodes():
            if tag == "equal":
                self._kept.update(zip(after[c:d], before[a:b], strict=True))
            else:
                removed, added = {n: self._old[n] for n in before[a:b]}, {n: self._new[n] for n in after[c:d]}
                self.edits.append(TokenEdit(removed, added, (*before[:a][-1:], *before[b : b + 1])))

    @property
    def only_rearranges(self) -> bool:
        """Whether the same lines stand in another order or at another indentation."""
        old, new = (
            Counter(tuple(token for token in row if token[0] != _INDENT) for row in side.values())
            for side in (self._old, self._new)
        )
        return old == new

    def unchanged(self, lines: set[int], *, announces_rename: bool, include_edited: bool) -> dict[int, int]:
        """Maps each of these new lines to its old line, if its meaning was kept.

        With `include_edited`, an edited line is mapped too, to the old line that is most like it.
        """
        line_map = dict(self._kept)
        for edit in self.edits:
            if not lines.isdisjoint(edit.new) and (
                include_edited or edit.is_cosmetic or self._is_rename(edit, announces_rename)
            ):
                line_map |= edit.old_lines()
        return {line: line_map[line] for line in lines if line in line_map}

    def _is_rename(self, edit: TokenEdit, announced: bool) -> bool:
        """A swapped name can itself be the bug, so a rename must be announced or be made throughout the file."""
        swaps = edit.swaps
        if not swaps or not all(name.isidentifier() for swap in swaps for name in swap):
            return False
        old, new = Counter(_flat(self._old)), Counter(_flat(self._new))
        return announced or all(old[a] == new[b] > 1 and not new[a] and not old[b] for a, b in swaps)


def _flat(rows: Rows) -> list[str]:
    return [token for row in rows.values() for token in row]


def _tokenize(path: str, text: str) -> Rows:
    found = list(_scan(PurePosixPath(path).suffix.lower(), text))
    ignored = set(_wrapping(found))
    rows: dict[int, list[str]] = {}
    for index, (token, line) in enumerate(found):
        if index not in ignored:
            rows.setdefault(line, []).append(token)
    return {line: tuple(row) for line, row in rows.items()}


def _scan(suffix: str, text: str) -> Iterator[tuple[str, int]]:
    """Yields each token with its line number."""
    line, end, depth, indents = 1, 0, 0, [0]
    for match in (_HASH_TOKEN if suffix in _HASHED else _SLASH_TOKEN).finditer(text):
        gap, token = text[end : match.start()], match[0]
        opens = not depth and (not end or "\n" in gap)
        first = line + gap.count("\n")
        line, end = first + token.count("\n"), match.end()
        if match["ignored"] or (opens and match["triple"] and suffix in _PYTHON):
            continue
        if opens and suffix in _INDENTED:
            width = len(gap.rpartition("\n")[2])
            indents = [*(indent for indent in indents if indent < width), width]
            yield _INDENT * len(indents), first
        if match["string"]:
            quoted = token if suffix in _SHELL else re.sub(r"""\\?['"]""", '"', token)
            yield from ((f'"{part.rstrip()}', first + offset) for offset, part in enumerate(quoted.split("\n")))
        else:
            depth = max(0, depth + (token in "([{") - (token in ")]}"))
            yield token, first


def _wrapping(found: list[tuple[str, int]]) -> Iterator[int]:
    """The indexes of tokens that formatters add to wrap a line: trailing commas, and parentheses around a value."""
    padded = [*found, ("", 0)]
    opened: list[int] = []
    commas: dict[int, int] = {}
    for index, (token, line) in enumerate(found):
        if token in "([{":
            opened.append(index)
        elif token == "," and opened:
            commas[opened[-1]] = commas.get(opened[-1], 0) + 1
        elif token in ")]}" and opened:
            start = opened.pop()
            lead, (following, following_line) = padded[start - 1][0], padded[index + 1]
            single = token == ")" and commas.get(start) == 1 and (lead in "=(,%" or lead in ("in", "return"))
            if padded[index - 1][0] == "," and not single:  # That comma makes a tuple.
                yield index - 1
            if token == ")" and lead in _BEFORE_VALUE and (following == ":" or following_line != line):
                yield from (start, index)
