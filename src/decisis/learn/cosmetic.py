"""Tells edits that change what code does from edits that change how it looks."""

from collections import Counter
from dataclasses import dataclass
from difflib import SequenceMatcher

from decisis.learn.file_kinds import INDENT, Rows, tokens


@dataclass(frozen=True, slots=True)
class Edit:
    old: Rows
    new: Rows
    around: tuple[int, ...] = ()  # The old lines of code just above and below.

    @property
    def swaps(self) -> set[tuple[str, str]] | None:
        """The tokens that stand in for others, or None if more changed than that."""
        old, new = _flat(self.old), _flat(self.new)
        return {(a, b) for a, b in zip(old, new, strict=True) if a != b} if len(old) == len(new) else None

    @property
    def is_cosmetic(self) -> bool:
        return self.swaps == set()

    def twins(self) -> dict[int, int]:
        """For each new line, the old line that held most of its tokens."""
        old, new = ([line for line, row in side.items() for _ in row] for side in (self.old, self.new))
        blocks = [(0, 0, len(new))]
        if self.swaps is None:
            blocks = [*SequenceMatcher(None, _flat(self.old), _flat(self.new)).get_matching_blocks()]
        shared = Counter((new[b + i], old[a + i]) for a, b, size in blocks for i in range(size))
        return dict(pair for pair, _ in reversed(shared.most_common()))


class Comparison:
    """Two versions of a file, without comments, docstrings, layout and quote style."""

    def __init__(self, path: str, old: str, new: str) -> None:
        self._old, self._new = tokens(path, old), tokens(path, new)
        self._kept: dict[int, int] = {}
        self.edits = [Edit(self._old, self._new)]
        if self.edits[0].is_cosmetic:
            return
        self.edits = []
        before, after = list(self._old), list(self._new)
        for tag, a, b, c, d in SequenceMatcher(None, [*self._old.values()], [*self._new.values()]).get_opcodes():
            if tag == "equal":
                self._kept.update(zip(after[c:d], before[a:b], strict=True))
            else:
                gone, come = {n: self._old[n] for n in before[a:b]}, {n: self._new[n] for n in after[c:d]}
                self.edits.append(Edit(gone, come, (*before[:a][-1:], *before[b : b + 1])))

    @property
    def only_rearranges(self) -> bool:
        """Whether the same lines stand in another order or at another indentation."""
        old, new = (
            Counter(tuple(token for token in row if token[0] != INDENT) for row in side.values())
            for side in (self._old, self._new)
        )
        return old == new

    def unchanged(self, lines: set[int], *, renames: bool, forgiving: bool) -> dict[int, int]:
        """The old number of each of these lines whose meaning was kept; if `forgiving`, of each that has a likeness."""
        twins = dict(self._kept)
        for edit in self.edits:
            if not lines.isdisjoint(edit.new) and (forgiving or edit.is_cosmetic or self._is_rename(edit, renames)):
                twins |= edit.twins()
        return {line: twins[line] for line in lines if line in twins}

    def _is_rename(self, edit: Edit, announced: bool) -> bool:
        """One name for another can be the very bug, so it must be announced, or have changed in several places."""
        swaps = edit.swaps
        if not swaps or not all(name.isidentifier() for swap in swaps for name in swap):
            return False
        old, new = Counter(_flat(self._old)), Counter(_flat(self._new))
        return announced or all(old[a] == new[b] > 1 and not new[a] and not old[b] for a, b in swaps)


def _flat(rows: Rows) -> list[str]:
    return [token for row in rows.values() for token in row]
