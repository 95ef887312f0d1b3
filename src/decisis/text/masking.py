"""Keeps secrets out of prompts and out of everything that decisis prints or posts."""

import re
import threading
from collections.abc import Collection, Iterable, Iterator
from typing import Any, TypeVar
from urllib.parse import quote

from pydantic import BaseModel

from decisis.text.credentials import find_credentials
from decisis.text.paths import path_label

MASK = "[redacted]"
_SHORTEST_SECRET = 8  # Masking a shorter value would garble ordinary words.
# The look-ahead is only for speed: it spares trying each name at every position.
_NAME = r"(?=[apst])(?:(?:api|access|secret|private)[_-]?key|secret|token|passw(?:or)?d)"
_ASSIGNED = re.compile(
    rf"""{_NAME}["']?(?:[ \t]*:[ \t]*\w{{1,20}}(?=[ \t]*=))?[ \t]*(?::=|[:=])[ \t]*"""
    r"""(?:["']([^"'\s]{16,200})["']|([\w+/=.-]{16,200})(?=[ \t]*(?:#.*)?\r?$))""",
    re.IGNORECASE | re.MULTILINE,
)
_URL_PASSWORD = re.compile(r"://[^\s:/@]{0,100}:(?=[^\s@]{0,100}?\d)([^\s:/@${}<>]{8,100})@")
# A value is no secret if it is a path, a URL, a template or a regular expression, or an identifier without quotes.
_NOT_SECRET = re.compile(r"\.[a-z]{2,5}$|://|\{|\\|\[\w-\w")
_IDENTIFIER = re.compile(r"[A-Za-z_]+(?:\d+[A-Za-z_]*){0,2}(?:\.\w+)*")

# A JSON field that is in neither set below counts as prose or code, so a new one is masked until it is listed.
# These fields hold one of a few fixed words, and are never masked.
_CHOICE_FIELDS = {
    *("action", "delivery", "kind", "lens", "lenses", "matched_by", "mode", "outcome", "role", "severity", "side"),
    *("met", "omitted", "stage", "state", "status", "verdict"),
}
# These fields name a file, a commit, a skill, a concern or a page. Only credentials are masked in them.
_NAME_FIELDS = {
    *("issue", "file", "folder", "ignore", "path", "paths", "subjects", "unread"),
    *("base", "branch", "closed_at", "commit", "fix", "head", "introduced_by", "landed_as", "repo", "settings"),
    *("absorbs", "decisions", "name", "skills", "skills_given"),
    *("check", "concern", "id", "job", "key", "tool"),
    *("pull_request", "pull_requests", "said_at", "source", "url"),
}

M = TypeVar("M", bound=BaseModel)


class Redactor:
    """Masks credentials everywhere, and values that look like secrets in prose and code. It keeps the line count.

    A value recognised once is remembered, so it is also masked where a later text repeats it bare. Anyone can write
    such a value into a change, so it never alters a name: a path, a commit, an id or a link.
    """

    def __init__(self, secrets: Iterable[str] = ()) -> None:
        self._credentials = frozenset(secret for secret in secrets if len(secret) >= _SHORTEST_SECRET)
        self._recognised: frozenset[str] = frozenset()
        self._names: list[Collection[str]] = []
        self._names_by_secret: dict[str, frozenset[str]] = {}
        self._lock = threading.Lock()

    def remember(self, secret: str) -> str:
        """Adds a credential that was issued during the run, and returns it unchanged."""
        if len(secret) >= _SHORTEST_SECRET:
            with self._lock:
                self._credentials |= {secret}
        return secret

    def keep_whole(self, *names: Collection[str]) -> None:
        """From now on these names stay whole inside a text too, such as the paths in a prompt."""
        with self._lock:
            self._names += (group for group in names if not any(group is known for known in self._names))
            self._names_by_secret = {}

    def __call__(self, text: str) -> str:
        known = (part for credential in find_credentials(text) for part in credential.parts)
        if found := {*known, *_URL_PASSWORD.findall(text), *_assigned_secrets(text)}:
            with self._lock:
                self._recognised |= found
        for secret in sorted(self._credentials | self._recognised, key=len, reverse=True):
            if secret in text:
                text = self._masked(text, secret)
        return text

    def model(self, value: M) -> M:
        """A copy of a pydantic model with its strings masked. Fields that are excluded from dumps stay as they are."""
        kind = type(value)
        masked = kind.model_validate(self.strings(value.model_dump()))
        return value.model_copy(update={name: item for name, item in masked if not kind.model_fields[name].exclude})

    def strings(self, value: Any, field: str = "") -> Any:
        """JSON-like data, with each string masked as its field demands."""
        if isinstance(value, dict):
            return {key: self.strings(item, key) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [self.strings(item, field) for item in value]
        if not isinstance(value, str) or field in _CHOICE_FIELDS:
            return value
        if field not in _NAME_FIELDS:
            return self(value)
        for secret in sorted(self._credentials, key=len, reverse=True):
            value = value.replace(secret, MASK)
        return value

    def prose(self, value: Any) -> Any:
        """Masks every string in JSON-like data. This is for a model's output, whose field names cannot be trusted."""
        if isinstance(value, dict):
            return {key: self.prose(item) for key, item in value.items()}
        if isinstance(value, list):
            return list(map(self.prose, value))
        return self(value) if isinstance(value, str) else value

    def _masked(self, text: str, secret: str) -> str:
        names = [] if secret in self._credentials else [name for name in self._names_holding(secret) if name in text]
        if secret in names:  # A value that is also a name is masked only where it is assigned as a secret.
            text = _ASSIGNED.sub(lambda found: found[0].replace(secret, MASK), text)
        longest_first = "|".join(map(re.escape, (*sorted(names, key=len, reverse=True), secret)))
        return re.sub(longest_first, lambda found: found[0] if found[0] in names else MASK, text)

    def _names_holding(self, secret: str) -> frozenset[str]:
        """The protected names that contain the secret, also as they are escaped in a listing or a URL."""
        with self._lock:
            if secret not in self._names_by_secret:
                names = (name for group in self._names for name in group if secret in name)
                self._names_by_secret[secret] = frozenset(
                    spell(name) for name in names for spell in (str, path_label, quote)
                )
            return self._names_by_secret[secret]


def _assigned_secrets(text: str) -> Iterator[str]:
    """Finds long values of letters and digits that are assigned to a name such as `token` or `password`."""
    for quoted, bare in _ASSIGNED.findall(text):
        value = quoted or bare
        mixed = sum(map(str.isdigit, value)) > 1 and any(map(str.isalpha, value))
        if mixed and not _NOT_SECRET.search(value) and not _IDENTIFIER.fullmatch(bare):
            yield value
