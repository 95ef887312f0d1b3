"""Globs as people write them in rule files."""

import re
from collections.abc import Iterable, Sequence

from pathspec import PathSpec

_MAX_PATTERNS = 1_000
_BRACES = re.compile(r"\{([^{}]*)\}")


def split_globs(value: object) -> list[str]:
    """The globs in a list, a comma-separated string, or a list that was not valid YAML."""
    if isinstance(value, list):
        return [glob for item in value if isinstance(item, str) for glob in split_globs(item)]
    text = value.strip() if isinstance(value, str) else ""
    if text.startswith("[") and text.endswith("]"):
        text = text[1:-1]
    items, depth = [""], 0
    for character in text:
        depth += (character == "{") - (character == "}")
        if character in ",\n" and depth <= 0:
            items.append("")
        else:
            items[-1] += character
    return [glob for item in items if (glob := item.strip().removeprefix("- ").strip(" \"'"))]


def matches_any(globs: Sequence[str], paths: Iterable[str], *, anchored: bool) -> bool:
    """Anchored, `*.py` means the top folder only; otherwise any depth. Raises ValueError for a bad glob."""
    lines = ["**"] if all(glob.startswith("!") for glob in globs) else []
    for glob in _expand_braces(globs):
        sign, pattern = ("!", glob[1:]) if glob.startswith("!") else ("", glob)
        if anchored or pattern.startswith("./"):
            pattern = "/" + pattern.removeprefix("./").lstrip("/")
        lines.append(sign + pattern)
    try:
        spec = PathSpec.from_lines("gitignore", lines, backend="simple")
    except re.error as error:
        raise ValueError(f"a glob is malformed ({error.msg})") from error
    return any(map(spec.match_file, paths))


def _expand_braces(globs: Sequence[str]) -> list[str]:
    done: list[str] = []
    rest = list(globs)
    while rest:
        glob = rest.pop(0)
        if braces := _BRACES.search(glob):
            before, after = glob[: braces.start()], glob[braces.end() :]
            rest[:0] = [before + choice.strip() + after for choice in braces[1].split(",")]
        else:
            done.append(glob)
        if len(done) + len(rest) > _MAX_PATTERNS:
            raise ValueError(f"its globs expand to more than {_MAX_PATTERNS:,} patterns")
    return done
