"""Path patterns in gitignore syntax."""

import re
from collections.abc import Callable, Iterable
from functools import lru_cache
from itertools import takewhile

from pathspec import GitIgnoreSpec


def path_matcher(patterns: Iterable[str]) -> Callable[[str], bool]:
    """Raises ValueError for a pattern that is malformed, which git would silently let match nothing."""
    return _matcher(tuple(patterns))


def pattern_key(pattern: str) -> str:
    """Something that is among the `path_keys` of every path that the pattern matches."""
    parts = pattern.strip("/").split("/")
    literal = list(takewhile(_is_literal, parts))
    if literal and "/" in pattern.rstrip("/") and not pattern.startswith("!"):
        return f"/{'/'.join(literal)}"
    ending = re.search(r"\.\w+$", parts[-1])
    return "*" if pattern.startswith("!") else next(filter(_is_literal, parts[::-1]), ending[0] if ending else "*")


def path_keys(path: str) -> set[str]:
    parts = path.split("/")
    starts = (f"/{'/'.join(parts[:count])}" for count in range(1, len(parts) + 1))
    return {"*", *starts, *parts, *(f".{part.rpartition('.')[2]}" for part in parts if "." in part)}


def _is_literal(part: str) -> bool:
    return not re.search(r"[*?\[\\]", part)


@lru_cache(maxsize=16_384)
def _matcher(patterns: tuple[str, ...]) -> Callable[[str], bool]:
    parsed = []
    for pattern in patterns:
        if re.search(r"(?<![{\\])\{[^{}]*(,|$)", pattern):
            raise ValueError(f"`{pattern}` has braces, which gitignore patterns lack; give each choice by itself")
        try:
            found = list(GitIgnoreSpec.from_lines([pattern]).patterns)
        except (ValueError, re.error):
            found = []
        if not found or found[0].include is None:
            raise ValueError(f"`{pattern}` is not a valid gitignore pattern")
        parsed += found
    spec = GitIgnoreSpec(parsed)
    # To pathspec's regular expressions a line break in a name is no ordinary character; to git it is.
    return lambda path: spec.match_file(path.replace("\n", "\r"))
