"""Tells edits that change what code does from edits that change how it looks."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from difflib import SequenceMatcher
from pathlib import PurePosixPath

Rows = dict[int, tuple[str, ...]]  # The tokens of each line that has any.
INDENT = "\t"  # Where indentation has meaning, a statement starts with a token of one of these a level.

_NOT_SOURCE = re.compile(
    r"(?i:(^|/)(docs?|documentation|changelog[^/]*|\.changeset|\.github|\.circleci|examples?|benchmarks?"
    r"|tests?|__tests__|__snapshots__|testdata|fixtures|e2e|vendor|node_modules)/|^(changes|news|spec|testing)/"
    r"|(^|/)(test_[^/]*|tests?\.\w+|conftest\.py|go\.sum|\.git[^/]*|[^/]*-lock\.(json|yaml))$"
    r"|[._-](tests?|spec)(-d)?\.\w+$|\.(mdx?|rst|adoc|lock|snap|svg|po)$|(?<!cmakelists)\.txt$)"
    r"|[a-z]Tests?\.\w+$|(^|/)(README|CHANGE|NEWS|HISTORY|LICEN[CS]E|NOTICE|AUTHORS|CONTRIBUT|CODEOWNERS)[A-Z]*$"
)
_PYTHON = {".py", ".pyi", ".pyx"}
_INDENTED = {*_PYTHON, ".yml", ".yaml"}
_HASHED = {*_INDENTED, "", ".rb", ".sh", ".bash", ".pl", ".r", ".ex", ".exs", ".toml", ".cfg", ".ini", ".tf", ".nix"}
_SHELL = {"", ".sh", ".bash"}
_CODE = (
    r"""(?P<string>(?:\b[rRuU])?(?P<triple>"{3}|'{3})(?:\\.|[^\\])*?(?P=triple)"""
    r"""|"(?:\\.|[^"\\\n])*+"|'(?:\\.|[^'\\\n])*+'|`(?:\\.|[^`\\])*+`)|\w+|\S"""
)
_HASH_TOKEN = re.compile(rf"(?P<idle>(?<![$\w{{])#(?!!)[^\n]*|\\\r?\n)|{_CODE}", re.S)
_SLASH_TOKEN = re.compile(rf"(?P<idle>(?<![:\\])//(?!go:)[^\n]*|/\*.*?\*/|;(?=\s*(?:\n|//|}}|\Z)))|{_CODE}", re.S)
_BEFORE_VALUE = {"=", "return", "import", "if", "elif", "while", "assert", "with"}


@dataclass(frozen=True, slots=True)
class Edit:
    old: Rows
    new: Rows
    around: tuple[int, ...] = ()  # The old lines of code just above and below.

    @property
    def swaps(self) -> set[tuple[str, str]] | None:
        """The tokens that stand in for others, or None if more changed than that."""
        old, new = _flat(self.old), _flat(self.new)
        return {(a, b) for a, b in zip(old, new, strict=True) if a != b} if len(old) == len(new) else None

    @property
    def is_cosmetic(self) -> bool:
        return self.swaps == set()

    def twins(self) -> dict[int, int]:
        """For each new line, the old line that held most of its tokens."""
        old, new = ([line for line, row in side.items() for _ in row] for side in (self.old, self.new))
        blocks = [(0, 0, len(new))]
        if self.swaps is None:
            blocks = [*SequenceMatcher(None, _flat(self.old), _flat(self.new)).get_matching_blocks()]
        shared = Counter((new[b + i], old[a + i]) for a, b, size in blocks for i in range(size))
        return dict(pair for pair, _ in reversed(shared.most_common()))


class Comparison:
    """Two versions of a file, without comments, docstrings, layout and quote style."""

    def __init__(self, path: str, old: str, new: str) -> None:
        self._old, self._new = tokens(path, old), tokens(path, new)
        self._kept: dict[int, int] = {}
        self.edits = [Edit(self._old, self._new)]
        if self.edits[0].is_cosmetic:
            return
        self.edits = []
        before, after = list(self._old), list(self._new)
        for tag, a, b, c, d in SequenceMatcher(None, [*self._old.values()], [*self._new.values()]).get_opcodes():
            if tag == "equal":
                self._kept.update(zip(after[c:d], before[a:b], strict=True))
            else:
                gone, come = {n: self._old[n] for n in before[a:b]}, {n: self._new[n] for n in after[c:d]}
                self.edits.append(Edit(gone, come, (*before[:a][-1:], *before[b : b + 1])))

    @property
    def only_rearranges(self) -> bool:
        """Whether the same lines stand in another order or at another indentation."""
        old, new = (
            Counter(tuple(token for token in row if token[0] != INDENT) for row in side.values())
            for side in (self._old, self._new)
        )
        return old == new

    def unchanged(self, lines: set[int], *, renames: bool, forgiving: bool) -> dict[int, int]:
        """The old number of each of these lines whose meaning was kept; if `forgiving`, of each that has a likeness."""
        twins = dict(self._kept)
        for edit in self.edits:
            if not lines.isdisjoint(edit.new) and (forgiving or edit.is_cosmetic or self._is_rename(edit, renames)):
                twins |= edit.twins()
        return {line: twins[line] for line in lines if line in twins}

    def _is_rename(self, edit: Edit, announced: bool) -> bool:
        """One name for another can be the very bug, so it must be announced, or have changed in several places."""
        swaps = edit.swaps
        if not swaps or not all(name.isidentifier() for swap in swaps for name in swap):
            return False
        old, new = Counter(_flat(self._old)), Counter(_flat(self._new))
        return announced or all(old[a] == new[b] > 1 and not new[a] and not old[b] for a, b in swaps)


def _flat(rows: Rows) -> list[str]:
    return [token for row in rows.values() for token in row]


def is_source(path: str) -> bool:
    return not _NOT_SOURCE.search(path)


def tokens(path: str, text: str) -> Rows:
    found = list(_scan(PurePosixPath(path).suffix.lower(), text))
    idle = set(_wrapping(found))
    rows: dict[int, list[str]] = {}
    for index, (token, line) in enumerate(found):
        if index not in idle:
            rows.setdefault(line, []).append(token)
    return {line: tuple(row) for line, row in rows.items()}


def _scan(suffix: str, text: str) -> Iterator[tuple[str, int]]:
    line, end, depth, indents = 1, 0, 0, [0]
    for match in (_HASH_TOKEN if suffix in _HASHED else _SLASH_TOKEN).finditer(text):
        gap, token = text[end : match.start()], match[0]
        opens = not depth and (not end or "\n" in gap)
        first = line + gap.count("\n")
        line, end = first + token.count("\n"), match.end()
        if match["idle"] or (opens and match["triple"] and suffix in _PYTHON):
            continue
        if opens and suffix in _INDENTED:
            width = len(gap.rpartition("\n")[2])
            indents = [*(indent for indent in indents if indent < width), width]
            yield INDENT * len(indents), first
        if match["string"]:
            quoted = token if suffix in _SHELL else re.sub(r"""\\?['"]""", '"', token)
            yield from ((f'"{part.rstrip()}', first + offset) for offset, part in enumerate(quoted.split("\n")))
        else:
            depth = max(0, depth + (token in "([{") - (token in ")]}"))
            yield token, first


def _wrapping(found: list[tuple[str, int]]) -> Iterator[int]:
    """What formatters add when they wrap a line: trailing commas, and parentheses around a whole value."""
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
