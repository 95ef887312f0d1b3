"""Shortens text for a model, and says so."""

import re

_MARK = re.compile(r" \[\d+ more characters\]")


def cut(text: str, limit: int) -> str:
    return text if len(text) <= limit else f"{text[:limit]} [{len(text) - limit} more characters]"


def before_cut(quote: str) -> str:
    """Of a quote that was copied from shortened text, the start that the file really has."""
    return _MARK.split(quote, maxsplit=1)[0]
