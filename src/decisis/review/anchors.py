"""Where in a diff GitHub will accept a comment."""

from collections.abc import Sequence

from decisis.domain.change import Hunk, Side
from decisis.domain.concern import Concern
from decisis.domain.paths import is_escaped
from decisis.domain.pulls import Anchor


def find_anchor(concern: Concern, hunks: Sequence[Hunk]) -> Anchor | None:
    """The concern's lines, narrowed to the one hunk that holds most of them."""
    if concern.ambiguous or is_escaped(concern.path):  # JSON cannot name a path that is not UTF-8.
        return None
    side: Side = "base" if concern.base_lines else "head"
    first, last = concern.quoted_lines
    inside = [[n for n in _commentable(hunk, side) if first <= n <= last] for hunk in hunks]
    best = max(inside, key=len, default=[])
    return Anchor(concern.path, side, best[0], best[-1]) if best else None


def _commentable(hunk: Hunk, side: Side) -> Sequence[int]:
    """On the left, only removed lines take a comment."""
    if side == "head":
        return hunk.span("head")
    return [line.base for line in hunk.lines if line.base and line.head is None]
