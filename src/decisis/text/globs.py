"""Path patterns in gitignore syntax."""

import re
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from itertools import takewhile

from pathspec import GitIgnoreSpec, PathSpec

_MAX_PATTERNS = 1_000
_BRACES = re.compile(r"\{([^{}]*)\}")


def path_matcher(patterns: Iterable[str]) -> Callable[[str], bool]:
    """Raises ValueError for a pattern that is malformed, which git would silently let match nothing."""
    return _matcher(tuple(patterns))


def split_patterns(text: str) -> list[str]:
    """The patterns of one string, parted by lines or commas. Raises ValueError where spaces seem to part them."""
    lines = [line for line in map(str.strip, text.splitlines()) if not line.startswith("#")]
    found = [item.strip() for line in lines for item in re.split(r",(?![^{\[]*[}\]])", line) if item.strip()]
    if doubtful := next((item for item in found if re.search(r"/\s|\s\*|\*\S*\s", item)), None):
        raise ValueError(f"`{doubtful}` could be one pattern or several; write a list")
    return found


def pattern_key(pattern: str) -> str:
    """Something that is among the `path_keys` of every path that the pattern matches."""
    pattern = _from_root(pattern)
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


def _from_root(pattern: str) -> str:
    """To git, `./docs` matches nothing."""
    return re.sub(r"^(!?)\./(?=.)", r"\1/", pattern)


def _is_literal(part: str) -> bool:
    return not re.search(r"[*?\[\\]", part)


@lru_cache(maxsize=16_384)
def _matcher(patterns: tuple[str, ...]) -> Callable[[str], bool]:
    parsed = []
    for pattern in patterns:
        if re.search(r"(?<![{\\])\{[^{}]*(,|$)", pattern):
            raise ValueError(f"`{pattern}` has braces, which gitignore patterns lack; give each choice by itself")
        if re.search(r"(?<!\\)\\\w|[\w*]\\\*", pattern):
            raise ValueError(f"`{pattern}` has a backslash; write `/` between folders")
        try:
            found = list(GitIgnoreSpec.from_lines([_from_root(pattern)]).patterns)
        except (ValueError, re.error):
            found = []
        if not found or found[0].include is None:
            raise ValueError(f"`{pattern}` is not a valid gitignore pattern")
        parsed += found
    spec = GitIgnoreSpec(parsed)
    # To pathspec's regular expressions a line break in a name is no ordinary character; to git it is.
    return lambda path: spec.match_file(path.replace("\n", "\r"))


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
