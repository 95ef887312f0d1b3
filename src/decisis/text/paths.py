"""Converts paths to and from text, and recognises those of tests and docs.

To git a path is any bytes. Those that are not UTF-8 are spelled like `\\xe9`.
"""

import os
import re
from posixpath import dirname

_ESCAPE = re.compile(rb"\\x([0-9a-f]{2})")
_CONTROL = re.compile(r"[\x00-\x1f\x7f]")
_ESCAPED_CONTROL = re.compile(r"\\x([01][0-9a-f]|7f)")
_TEST = re.compile(
    r"(^|/)(tests?|__tests__|__mocks__|spec|e2e|testdata|(__)?fixtures(__)?|[\w-]+[-_]tests)/"
    r"|(^|/)(test_[^/]*|tests?\.\w+|conftest\.py)$|[._-](tests?|spec|tst)(-d)?\.\w+$"
)
_DOCS = re.compile(r"(^|/)docs/|\.(md|rst|json)$")


def path_text(raw: bytes) -> str:
    """Spells git's bytes as text. A backslash that would read as an escape is escaped, so no two paths collide."""
    return _ESCAPE.sub(rb"\\x5cx\1", raw).decode(errors="backslashreplace")


def path_argument(path: str) -> str:
    """The reverse of `path_text`, for a command line."""
    return os.fsdecode(_ESCAPE.sub(lambda found: bytes.fromhex(found[1].decode()), path.encode()))


def is_escaped(path: str) -> bool:
    return bool(_ESCAPE.search(path.encode(errors="replace")))


def path_label(path: str) -> str:
    """Escapes control characters, so that a name with a line break cannot pass for further rows of a listing."""
    return _CONTROL.sub(lambda found: f"\\x{ord(found[0]):02x}", path)


def meant_path(written: str) -> str:
    """The path that a model means, whether it wrote the path or its label."""
    return _ESCAPED_CONTROL.sub(lambda found: chr(int(found[1], 16)), written.removeprefix("./"))


def ancestors(path: str) -> list[str]:
    """The enclosing folders, nearest first. The last is the repository's root, the empty string."""
    folders = []
    while path.strip("/"):
        path = dirname(path)
        folders.append(path)
    return folders


def is_test(path: str) -> bool:
    return bool(_TEST.search(path))


def is_test_or_docs(path: str) -> bool:
    return is_test(path) or bool(_DOCS.search(path))
