"""Keeps a sweeping change from giving a concern for every file."""

from collections.abc import Iterable
from typing import TypeVar

API_CONCERNS = 5  # Of one kind of API change.

T = TypeVar("T")


def at_most(limit: int, groups: Iterable[list[T]]) -> list[list[T]]:
    """The last of the groups that are kept takes in the others."""
    groups = list(groups)
    rest = [item for group in groups[limit - 1 :] for item in group]
    return [group for group in (*groups[: limit - 1], rest) if group]
