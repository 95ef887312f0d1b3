"""Shortens very long changed lines, such as those of minified code, to the parts around their edits."""

import string
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby

from decisis.git.change import DiffLine, Hunk
from decisis.text.words import cut

_LONG_CHARACTERS = 1_000
_KEPT_CHARACTERS = 120  # On each side of an edit.
_PROBE_CHARACTERS = 64
_WORD_CHARACTERS = f"{string.ascii_letters}{string.digits}+/=_-."
_MOST_EDITS = 50  # Past these, the rest of a line counts as one edit.


def with_excerpts(hunk: Hunk) -> Hunk:
    """Gives long lines their excerpts. In each run of changed lines, removed and added ones are paired in order."""
    excerpts: dict[DiffLine, str] = {}
    for is_changed, run in groupby(hunk.lines, lambda line: line.is_changed):
        long = [line for line in run if is_changed and len(line.text) > _LONG_CHARACTERS]
        for old, new in zip((line for line in long if line.base), (line for line in long if line.head), strict=False):
            shared = list(_shared_runs(old.text, new.text))
            excerpts[old] = _shortened(old.text, [(start, length) for start, _, length in shared])
            excerpts[new] = _shortened(new.text, [(start, length) for _, start, length in shared])
    if not excerpts:
        return hunk
    return replace(hunk, lines=tuple(replace(line, excerpt=excerpts.get(line)) for line in hunk.lines))


def _shortened(text: str, runs: Sequence[tuple[int, int]]) -> str:
    """Cuts the middle out of each long unchanged run. A run is given by its start and its length."""
    pieces, at = [], 0
    for start, length in runs:
        if length > 3 * _KEPT_CHARACTERS:
            # No cut goes through a word, since part of a secret would not be masked.
            kept = text[start : start + _KEPT_CHARACTERS].rstrip(_WORD_CHARACTERS)
            end = (
                start + length - len(text[start + length - _KEPT_CHARACTERS : start + length].lstrip(_WORD_CHARACTERS))
            )
            pieces += [text[at:start], cut(text[start:end], len(kept)), " "]
            at = end
    return "".join([*pieces, text[at:]])


def _shared_runs(old: str, new: str) -> Iterator[tuple[int, int, int]]:
    """Yields each run of text that both lines share: its start in `old`, its start in `new`, and its length.

    difflib is not used because it takes minutes on a line of a megabyte.
    """
    tail = _common_prefix_length(old[::-1], new[::-1])
    old, new = old[: len(old) - tail], new[: len(new) - tail]
    i = j = 0
    for _ in range(_MOST_EDITS):
        length = _common_prefix_length(old[i:], new[j:])
        yield i, j, length
        i, j = i + length, j + length
        if not (skipped := _next_match(old[i:], new[j:])):
            break
        i, j = i + skipped[0], j + skipped[1]
    yield len(old), len(new), tail


def _common_prefix_length(old: str, new: str) -> int:
    low, high = 0, min(len(old), len(new))
    while low < high:
        middle = (low + high + 1) // 2
        low, high = (middle, high) if old[low:middle] == new[low:middle] else (low, middle - 1)
    return low


def _next_match(old: str, new: str) -> tuple[int, int] | None:
    """For two texts that begin differently, the offset in each at which they agree again."""
    skip = _PROBE_CHARACTERS
    while skip + _PROBE_CHARACTERS <= len(new):
        if (found := old.find(new[skip : skip + _PROBE_CHARACTERS])) >= 0:
            return found, skip
        skip *= 2
    return None
