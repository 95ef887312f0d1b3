"""Phrases that the checks share."""

from collections.abc import Iterable


def listing(names: Iterable[str], limit: int | None = None) -> str:
    """Distinct names as Markdown: `a`, `b` and 2 more."""
    items = [f"`{name}`" for name in dict.fromkeys(names)]
    if limit is not None and len(items) > limit:
        items[limit:] = [f"{len(items) - limit} more"]
    return " and ".join(filter(None, (", ".join(items[:-1]), *items[-1:])))


def listing_is(names: Iterable[str], limit: int | None = None) -> str:
    """The start of a sentence: `a` is, or `a` and `b` are."""
    distinct = dict.fromkeys(names)
    return f"{listing(distinct, limit)} {'are' if len(distinct) > 1 else 'is'}"
