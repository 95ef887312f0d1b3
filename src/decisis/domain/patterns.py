"""Path patterns in gitignore syntax."""

import re
from collections.abc import Callable, Iterable

from pathspec import GitIgnoreSpec


def path_matcher(patterns: Iterable[str]) -> Callable[[str], bool]:
    """Raises ValueError for a pattern that is malformed, which git would silently let match nothing."""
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
    return GitIgnoreSpec(parsed).match_file
