"""The git attributes of one commit. `git check-attr` would mix in the work tree's and the user's own."""

import re
from collections.abc import Sequence
from fnmatch import fnmatchcase

from decisis.domain.workspace import Workspace, read_or_empty

_LINE = re.compile(r'^[ \t]*(?:"([^"\n]+)"|([^\s#]\S*))[ \t]+(.*linguist-.*)', re.MULTILINE)

_Rule = tuple[list[str], list[str]]  # The parts of a pattern, and its attributes as written.


class LinguistAttributes:
    def __init__(self, workspace: Workspace, commit: str) -> None:
        self._workspace = workspace
        self._commit = commit
        self._rules: dict[str, list[_Rule]] = {}

    def value(self, path: str, name: str) -> bool | None:
        """None where nothing is said. The deepest file prevails, and in it the last line."""
        parts = path.split("/")
        for depth in reversed(range(len(parts))):
            for pattern, attributes in reversed(self._read("/".join([*parts[:depth], ".gitattributes"]))):
                said = [word for word in attributes if word.lstrip("-!").partition("=")[0] == name]
                if said and _matches(pattern, parts[depth:]):
                    return _setting(said[-1])
        return None

    def _read(self, file: str) -> list[_Rule]:
        if file not in self._rules:
            lines = _LINE.findall(read_or_empty(self._workspace, self._commit, file))
            self._rules[file] = [(_parts(quoted or bare), rest.split()) for quoted, bare, rest in lines]
        return self._rules[file]


def _setting(word: str) -> bool | None:
    """`!name` takes back what was said. `-name` and `name=false` deny it."""
    return None if word.startswith("!") else not (word.startswith("-") or word.endswith("=false"))


def _parts(pattern: str) -> list[str]:
    pattern = re.sub(r"\\(.)", r"[\1]", pattern.replace("[^", "[!").replace("[[:space:]]", " "))
    return pattern.removeprefix("/").split("/") if "/" in pattern else ["**", pattern]


def _matches(pattern: Sequence[str], parts: Sequence[str]) -> bool:
    """Unlike in .gitignore, a pattern that names a folder says nothing of the files in it."""
    if not pattern or not parts:
        return not pattern and not parts
    if pattern[0] == "**":
        return len(pattern) == 1 or any(_matches(pattern[1:], parts[skip:]) for skip in range(len(parts)))
    return fnmatchcase(parts[0], pattern[0]) and _matches(pattern[1:], parts[1:])
