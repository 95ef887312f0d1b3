"""Keeps secrets out of prompts and out of everything that decisis prints or posts."""

import re
from collections.abc import Iterable
from typing import Any, TypeVar

from pydantic import BaseModel

MASK = "[redacted]"
_SHORTEST = 8  # Masking a shorter value would garble ordinary words.
_ISSUED = re.compile(
    r"\b(sk-ant-[\w-]{16,}|sk-(?:proj-)?[A-Za-z0-9]{32,}|gh[pousr]_\w{30,}|github_pat_\w{30,}|glpat-[\w-]{20,}"
    r"|(?:AKIA|ASIA)[A-Z0-9]{16}|xox[abprs]-[\w-]{16,}|AIza[\w-]{35}|[rs]k_live_\w{16,})"
)
# A long literal with letters and digits, given to a name that says it is a secret.
_ASSIGNED = re.compile(
    r"""(?:(?:api|access|secret|private)[_-]?key|secret|token|passw(?:or)?d)["']?[ \t]*(?::=|[:=])[ \t]*"""
    r"""["'](?=[^"'\s]{0,200}?\d[^"'\s]{0,200}?\d)(?=[^"'\s]{0,200}?[a-z])([\w+/=.-]{16,200})["']""",
    re.IGNORECASE,
)
_PRIVATE_KEY = re.compile(r"(?<=PRIVATE KEY-----)(?:[^A-Za-z]{1,24}[A-Za-z0-9+/=]{20,})+")
_KEY_ROW = re.compile(r"[A-Za-z0-9+/=]{20,}")

M = TypeVar("M", bound=BaseModel)


class Redactor:
    """Masks the values it was given and those it recognises. It keeps the line count of a text.

    A value recognised once is remembered, so it is also masked where a later text repeats it bare.
    """

    def __init__(self, secrets: Iterable[str] = ()) -> None:
        self._known = frozenset(secret for secret in secrets if len(secret) >= _SHORTEST)

    def __call__(self, text: str) -> str:
        rows = (row for key in _PRIVATE_KEY.findall(text) for row in _KEY_ROW.findall(key))
        self._known |= {*_ISSUED.findall(text), *_ASSIGNED.findall(text), *rows}
        for secret in sorted(self._known, key=len, reverse=True):
            text = text.replace(secret, MASK)
        return text

    def model(self, value: M) -> M:
        return type(value).model_validate(self._strings(value.model_dump()))

    def _strings(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {key: self._strings(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [self._strings(item) for item in value]
        return self(value) if isinstance(value, str) else value
