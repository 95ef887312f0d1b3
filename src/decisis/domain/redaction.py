"""Keeps secrets out of prompts and out of everything that decisis prints or posts."""

import re
from collections.abc import Iterable, Iterator
from typing import Any, TypeVar

from pydantic import BaseModel

MASK = "[redacted]"
_SHORTEST = 8  # Masking a shorter value would garble ordinary words.
_ISSUED = re.compile(
    r"\b(sk-ant-[\w-]{16,}|sk-(?:proj-)?[A-Za-z0-9]{32,}|gh[pousr]_\w{30,}|github_pat_\w{30,}|glpat-[\w-]{20,}"
    r"|(?:AKIA|ASIA)[A-Z0-9]{16}|xox[abprs]-[\w-]{16,}|AIza[\w-]{35}|[rs]k_live_\w{16,}"
    r"|ya29\.[\w.-]{20,}[\w-]|(?:ABSK|bedrock-api-key-)[A-Za-z0-9+/=]{60,}|eyJ[\w-]{10,500}\.eyJ[\w-]{10,}(?:\.[\w-]+)?)"
)
# The look-ahead only spares trying each name at every position.
_NAME = r"(?=[apst])(?:(?:api|access|secret|private)[_-]?key|secret|token|passw(?:or)?d)"
_ASSIGNED = re.compile(
    rf"""{_NAME}["']?(?:[ \t]*:[ \t]*\w{{1,20}}(?=[ \t]*=))?[ \t]*(?::=|[:=])[ \t]*"""
    r"""(?:["']([^"'\s]{16,200})["']|([\w+/=.-]{16,200})(?=[ \t]*(?:#.*)?\r?$))""",
    re.IGNORECASE | re.MULTILINE,
)
_URL_PASSWORD = re.compile(r"://[^\s:/@]{0,100}:(?=[^\s@]{0,100}?\d)([^\s:/@${}<>]{8,100})@")
# A file's path, a URL, a template or a regular expression; unquoted, also a name in the code.
_NOT_SECRET = re.compile(r"\.[a-z]{2,5}$|://|\{|\\|\[\w-\w")
_IDENTIFIER = re.compile(r"[A-Za-z_]+(?:\d+[A-Za-z_]*){0,2}(?:\.\w+)*")
_PRIVATE_KEY = re.compile(r"(?<=PRIVATE KEY-----)(?:[^A-Za-z]{1,24}[A-Za-z0-9+/=]{20,})+")
_KEY_ROW = re.compile(r"[A-Za-z0-9+/=]{20,}")

M = TypeVar("M", bound=BaseModel)


def _assigned(text: str) -> Iterator[str]:
    """Long values with letters and digits, given to a name that says they are secret."""
    for quoted, bare in _ASSIGNED.findall(text):
        value = quoted or bare
        mixed = sum(map(str.isdigit, value)) > 1 and any(map(str.isalpha, value))
        if mixed and not _NOT_SECRET.search(value) and not _IDENTIFIER.fullmatch(bare):
            yield value


class Redactor:
    """Masks the values it was given and those it recognises. It keeps the line count of a text.

    A value recognised once is remembered, so it is also masked where a later text repeats it bare.
    """

    def __init__(self, secrets: Iterable[str] = ()) -> None:
        self._known = {secret for secret in secrets if len(secret) >= _SHORTEST}

    def remember(self, secret: str) -> str:
        """For one that is issued during the run. Returns it unchanged."""
        if len(secret) >= _SHORTEST:
            self._known.add(secret)
        return secret

    def __call__(self, text: str) -> str:
        rows = (row for key in _PRIVATE_KEY.findall(text) for row in _KEY_ROW.findall(key))
        self._known |= {*_ISSUED.findall(text), *_URL_PASSWORD.findall(text), *_assigned(text), *rows}
        for secret in sorted(self._known, key=len, reverse=True):
            text = text.replace(secret, MASK)
        return text

    def model(self, value: M) -> M:
        return type(value).model_validate(self.strings(value.model_dump()))

    def strings(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {key: self.strings(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [self.strings(item) for item in value]
        return self(value) if isinstance(value, str) else value
