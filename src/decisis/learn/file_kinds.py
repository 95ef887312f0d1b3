"""Which files are source code, and what is left of one without its comments and layout."""

import re
from collections.abc import Iterator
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
