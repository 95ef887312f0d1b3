"""Path patterns. There is one syntax everywhere: that of gitignore, plus `{a,b}` for alternatives."""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import takewhile

import bracex
from pathspec import GitIgnoreSpec
from pathspec.patterns.gitignore.spec import GitIgnoreSpecPattern

MAX_EXPANSION = 1_000  # The most patterns that braces may add to one list.
# An escaped character, a set of characters such as `[a,b]`, or any other character.
_SYMBOL = re.compile(r"\\.|\[[^\]\s*/]*\]|.", re.DOTALL)


def path_matcher(patterns: Iterable[str]) -> Callable[[str], bool]:
    """A pattern such as `*.py` matches at any depth, and `/*.py` in the top folder only.

    Raises ValueError for a malformed pattern, where git would silently let it match nothing.
    """
    return _matcher(tuple(patterns))


@lru_cache(maxsize=256)
def ignore_file_matcher(text: str, *, braces: bool = False) -> Callable[[str], bool]:
    """Matches what a file such as .gitignore lists, skipping its malformed lines. Git takes braces literally."""
    patterns = []
    for line in (text if braces else re.sub(r"(?<!\\)\{", r"\\{", text)).split("\n"):
        with suppress(ValueError):
            path_matcher([line.strip()])
            patterns.append(line.strip())
    with suppress(ValueError):
        return path_matcher(patterns)
    return path_matcher(())  # The file's braces expand to too many patterns in all, so nothing matches.


def split_outside_braces(text: str, separators: str) -> list[str]:
    """Splits at any of these characters, but keeps `*.{js,ts}` whole. Empty items are dropped."""
    items, depth = [""], 0
    for symbol in _SYMBOL.findall(text):
        depth += (symbol == "{") - (symbol == "}")
        if symbol in separators and depth <= 0:
            items.append("")
        else:
            items[-1] += symbol
    return [_without_padding(item.strip()) for item in items if item.strip()]


def split_patterns(text: str) -> list[str]:
    """Splits a setting at line ends and commas. Raises ValueError where spaces seem to be meant as separators."""
    lines = [line for line in map(str.strip, text.splitlines()) if not line.startswith("#")]
    found = [item for line in lines for item in split_outside_braces(line, ",")]
    if doubtful := next((item for item in found if re.search(r"/\s|\s\*|\*\S*\s", item)), None):
        raise ValueError(f"`{doubtful}` could be one pattern or several; write a list")
    return found


def from_root(folder: str, patterns: Iterable[str]) -> tuple[str, ...]:
    """Rewrites patterns that stand in `folder`, as in a .gitignore there, so that they match paths from the root.

    One that starts with the folder's own path may be meant from the root, and is read both ways.
    """
    start = "/" + re.sub(r"[][*?{}\\]", r"\\\g<0>", folder)
    rewritten = []
    for choice in (choice for pattern in patterns for choice in _expand(pattern)):
        sign, path = _split_sign(choice)
        rewritten.append(f"{sign}{start}/{path.lstrip('/') if _is_anchored(path) else f'**/{path}'}")
        if _is_inside(folder, path):
            rewritten.append(f"{sign}{start}{path.lstrip('/').removeprefix(folder)}")
    return tuple(rewritten)


def from_folder(folder: str, patterns: Iterable[str]) -> tuple[str, ...] | None:
    """The reverse of `from_root`. Returns None if a pattern can match outside the folder."""
    rewritten = []
    for choice in (choice for pattern in patterns for choice in _expand(pattern)):
        sign, path = _split_sign(choice)
        if _is_inside(folder, path):
            rest = path.lstrip("/").removeprefix(folder).lstrip("/") or "**"
            rewritten.append(sign + (rest if _is_anchored(rest) or rest == "**" else f"/{rest}"))
        elif not sign:
            return None
        elif path.startswith("**/") or not _is_anchored(path):
            rewritten.append(choice)
    return tuple(rewritten)


def _split_sign(pattern: str) -> tuple[str, str]:
    return ("!", pattern[1:]) if pattern.startswith("!") else ("", pattern)


def _is_anchored(pattern: str) -> bool:
    return "/" in pattern.rstrip("/")


def _is_inside(folder: str, pattern: str) -> bool:
    return f"{pattern.lstrip('/')}/".startswith(f"{folder}/")


def pattern_key(pattern: str) -> str:
    """A key to index the pattern by. Every path that the pattern matches has this key among its `path_keys`."""
    first, *others = [list(_keys(choice)) for choice in _expand(pattern)]
    return next(key for key in first if all(key in keys for keys in others))


def path_keys(path: str) -> set[str]:
    """The keys under which to look for the patterns that may match this path. See `pattern_key`."""
    parts = path.split("/")
    starts = (f"/{'/'.join(parts[:count])}" for count in range(1, len(parts) + 1))
    return {"*", *starts, *parts, *(f".{part.rpartition('.')[2]}" for part in parts if "." in part)}


def _keys(pattern: str) -> Iterator[str]:
    """The possible index keys of a pattern without braces, the most selective first."""
    if not pattern.startswith("!"):
        parts = pattern.strip("/").split("/")
        start = list(takewhile(_is_literal, parts)) if "/" in pattern.rstrip("/") else []
        yield from (f"/{'/'.join(start[:count])}" for count in range(len(start), 0, -1))
        yield from filter(_is_literal, reversed(parts))
        yield from re.findall(r"\.\w+$", parts[-1])
    yield "*"


def _is_literal(part: str) -> bool:
    return not re.search(r"[*?\[\\]", part)


@lru_cache(maxsize=16_384)
def _matcher(patterns: tuple[str, ...]) -> Callable[[str], bool]:
    parsed: list[GitIgnoreSpecPattern] = []
    for pattern in patterns:
        parsed += (_parse(choice, pattern) for choice in _expand(pattern))
        if len(parsed) > len(patterns) + MAX_EXPANSION:
            raise ValueError(f"the braces in these patterns give more than {MAX_EXPANSION:,} choices")
    spec = GitIgnoreSpec(parsed)
    # In pathspec's regular expressions a wildcard does not match a line break in a file's name. In git it does.
    return lambda path: spec.match_file(path.replace("\n", "\r"))


def _expand(pattern: str) -> list[str]:
    """The gitignore patterns that this one stands for."""
    choices = [pattern]
    if "{" in pattern:
        try:
            choices = bracex.expand(_without_padding(pattern), keep_escapes=True, limit=MAX_EXPANSION) or [""]
        except (bracex.ExpansionLimitException, RecursionError) as error:
            raise ValueError(f"the braces in `{pattern[:80]}` give more than {MAX_EXPANSION:,} choices") from error
    # People write `./docs` for `/docs`, though git lets it match nothing.
    return [re.sub(r"^(!?)\./(?=.)", r"\1/", choice) for choice in choices]


def _without_padding(pattern: str) -> str:
    """Reads `{js, ts}` as `{js,ts}`."""
    return re.sub(r"(?<=[{,])\s+|\s+(?=[,}])", "", pattern) if "{" in pattern and "," in pattern else pattern


def _parse(choice: str, pattern: str) -> GitIgnoreSpecPattern:
    """Parses one of a pattern's choices. An error quotes the pattern as it was written."""
    if re.search(r"(?<![{\\])\{[^{}]*$", choice):
        raise ValueError(f"`{pattern}` has a brace that is not closed")
    if re.search(r"(?<!\\)\\\w|[\w*]\\\*", choice):
        raise ValueError(f"`{pattern}` has a backslash; write `/` between folders")
    with suppress(ValueError, re.error):
        parsed = GitIgnoreSpecPattern(choice)
        if parsed.include is not None:
            return parsed
    raise ValueError(f"`{pattern}` is not a valid gitignore pattern")
