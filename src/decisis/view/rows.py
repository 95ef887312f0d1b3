"""The rows of code that the page shows: a file's logged diff, its changed words, and the lines of its concerns."""

import re
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from itertools import groupby
from typing import Any, Literal, Self

from decisis.git.change import split_lines
from decisis.models import Concern, Side
from decisis.runlog import ROW_CHARACTERS
from decisis.text.words import cut

_WORD = re.compile(r" \[\d+ more characters\]|\w+|\s+|.")  # The mark of a cut stays in one piece.
_MOST_WORDS = 200  # difflib is quadratic, so a longer difference is marked as a whole.
_PARTNERS_TRIED = 5
_LEAST_LIKENESS = 0.6
_UNMARKED_CUT = 400  # The first release cut each row at this length, and left no mark.


@dataclass
class Row:
    kind: Literal["add", "del", "same"]
    base: int | None
    head: int | None
    parts: list[str]  # Its text. Every second part is a changed one.
    marked_by: list[str] = field(default_factory=list)  # The addresses of the concerns that are about this row.
    followed_by: list[str] = field(default_factory=list)  # Those of the concerns that are shown below it.

    def number(self, side: Side) -> int:
        """Its line number, or zero if it is not on that side."""
        return (self.head if side == "head" else self.base) or 0


@dataclass
class FileRows:
    path: str
    base_path: str
    status: str = ""  # Empty if the log has no diff of this file.
    added: int = 0
    removed: int = 0
    notes: list[str] = field(default_factory=list)
    rows: list[Row] = field(default_factory=list)
    unplaced: list[str] = field(default_factory=list)  # The addresses of the concerns whose lines are not known.

    @classmethod
    def from_log(cls, logged: dict[str, Any]) -> Self:
        """Reads a file of a `diff` event. The first release logged only `path`, `status` and `hunks`."""
        rows: list[Row] = []
        for base, head, text in (row for hunk in logged["hunks"] or () for row in hunk):
            may_be_cut = "rows_left_out" not in logged and len(text) == _UNMARKED_CUT
            shown = f"{text} [the log ends here]" if may_be_cut else text.removesuffix("\r")
            rows.append(Row("add" if base is None else "del" if head is None else "same", base, head, [shown]))
        notes = list(logged.get("notes", ()))
        if logged["hunks"] is None:
            notes.append("The diff is too long for the log. `git diff` shows it.")
        elif left_out := logged.get("rows_left_out"):
            notes.append(f"The diff is too long for the log: {left_out:,} rows are left out. `git diff` shows them.")
        return cls(
            logged["path"],
            logged.get("base_path", logged["path"]),
            logged["status"],
            logged.get("added", sum(row.kind == "add" for row in rows)),
            logged.get("removed", sum(row.kind == "del" for row in rows)),
            notes,
            rows,
        )

    def place(self, concern: Concern, address: str) -> None:
        """Marks a concern's rows. Those that the diff lacks are taken from the concern's own copy of its code."""
        side: Side = "base" if concern.base_lines or self.status == "deleted" else "head"
        known = {row.number(side) for row in self.rows}
        for row in quoted_rows(concern, side):
            if row.number(side) not in known:
                self._insert(row, side)
        first, last = concern.quoted_lines
        own = [row for row in self.rows if concern.located and first <= row.number(side) <= last]
        for row in own:
            row.marked_by.append(address)
        (own[-1].followed_by if own else self.unplaced).append(address)

    def mark_changed_words(self) -> None:
        for _, run in groupby(self.rows, lambda row: row.kind == "same"):
            _mark_changed_words(list(run))

    def _insert(self, new: Row, side: Side) -> None:
        earlier = [index for index, row in enumerate(self.rows) if 0 < row.number(side) < new.number(side)]
        self.rows.insert(earlier[-1] + 1 if earlier else 0, new)


def quoted_rows(concern: Concern, side: Side = "head") -> list[Row]:
    """The code that a concern quotes. `side` says where it stands, unless the concern itself does."""
    lines = split_lines(concern.code) if concern.located else []
    texts = enumerate((cut(line.removesuffix("\r"), ROW_CHARACTERS) for line in lines), concern.quoted_lines[0])
    if concern.base_lines or side == "base":
        return [Row("del", number, None, [text]) for number, text in texts]
    return [Row("same", None, number, [text]) for number, text in texts]


def _mark_changed_words(run: list[Row]) -> None:
    """Pairs each removed row with the next added row that is like it, and splits both at their differences."""
    added = [(row, _WORD.findall(row.parts[0])) for row in run if row.kind == "add"]
    for old in (row for row in run if row.kind == "del"):
        old_words = _WORD.findall(old.parts[0])
        for index, (new, new_words) in enumerate(added[:_PARTNERS_TRIED]):
            if _are_alike(old_words, new_words):
                old.parts, new.parts = _split_at_differences(old_words, new_words)
                del added[: index + 1]
                break


def _are_alike(old: list[str], new: list[str]) -> bool:
    visible = [[word for word in words if not word.isspace()] for words in (old, new)]
    return SequenceMatcher(None, visible[0], visible[1]).quick_ratio() >= _LEAST_LIKENESS


def _split_at_differences(old: list[str], new: list[str]) -> tuple[list[str], list[str]]:
    """Returns the parts of both lines. They start with a shared part, and then changed and shared ones take turns."""
    start = _shared_start(old, new)
    tail = _shared_start(old[start:][::-1], new[start:][::-1])
    old_end, new_end = len(old) - tail, len(new) - tail
    shared = [(0, 0, start)]  # Each shared run: its start in `old`, its start in `new`, and its length.
    if max(old_end, new_end) - start <= _MOST_WORDS:
        blocks = SequenceMatcher(None, old[start:old_end], new[start:new_end], autojunk=False).get_matching_blocks()
        shared += [(start + i, start + j, length) for i, j, length in blocks if length]
    shared.append((old_end, new_end, tail))
    return _parts(old, [(i, n) for i, _, n in shared]), _parts(new, [(j, n) for _, j, n in shared])


def _shared_start(old: list[str], new: list[str]) -> int:
    differences = (index for index, (one, other) in enumerate(zip(old, new, strict=False)) if one != other)
    return next(differences, min(len(old), len(new)))


def _parts(words: list[str], shared: list[tuple[int, int]]) -> list[str]:
    parts, at = [], 0
    for start, length in shared:
        parts += ["".join(words[at:start]), "".join(words[start : start + length])]
        at = start + length
    return parts[1:]
