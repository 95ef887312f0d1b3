"""Finds the lines that a model quoted. The line number that it gave (`hint`) only chooses between occurrences."""

import bisect
import itertools
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

from decisis.errors import DecisisError
from decisis.git.change import Change
from decisis.llm.tools import Toolbox
from decisis.models import Evidence, Side
from decisis.review.answers import Quote
from decisis.text.notebooks import LINE_BREAK, is_notebook
from decisis.text.paths import meant_path
from decisis.text.words import before_cut

_NEAR_LINES = 10
_EVIDENCE_ITEMS = 5
_EVIDENCE_CHARACTERS = 600


@dataclass(frozen=True, slots=True)
class Span:
    """The lines of one occurrence of a quote."""

    start: int
    end: int
    whole: bool  # The quote covers these lines, not just a part of them.

    def distance(self, line: int) -> int:
        return max(self.start - line, line - self.end, 0)

    def touches(self, lines: set[int]) -> bool:
        return not lines.isdisjoint(range(self.start, self.end + 1))


@dataclass(frozen=True, slots=True)
class Place:
    """Where a quote was found."""

    path: str
    side: Side
    span: Span
    ambiguous: bool
    file: Sequence[str]  # All lines of the file.

    @property
    def lines(self) -> Sequence[str]:
        return self.file[self.span.start - 1 : self.span.end]

    @property
    def code(self) -> str:
        return "\n".join(line.removesuffix("\r") for line in self.lines)


class Locator:
    """Finds quotes in the files as the model saw them: through its tools, with secrets masked."""

    def __init__(self, toolbox: Toolbox, change: Change, redact: Callable[[str], str]) -> None:
        self.change = change
        self._toolbox = toolbox
        self.redact = redact

    def place(self, path: str, quote: str, hint: int) -> Place | None:
        """Finds a quote at the head, or in the lines that the change removed."""
        path = meant_path(path)
        file = self.change.file(path)
        if file is None:
            return self._find(path, "head", quote, hint, set())
        kept = self._find(file.path, "head", quote, hint, file.added)
        if kept and kept.span.distance(hint) == 0:
            return kept
        gone = self._find(file.base_path, "base", quote, hint, file.removed)
        if gone and gone.span.touches(file.removed) and (not kept or gone.span.distance(hint) == 0):
            return kept if kept and kept.span.touches(file.added) else gone
        return kept

    def evidence(self, quotes: Iterable[Quote]) -> tuple[Evidence, ...]:
        """Returns the quotes that really are in the repository, with their true lines."""
        found = []
        for item in quotes:
            path = meant_path(item.path)
            place = self.place(path, item.quote, item.line) or self._find(path, "base", item.quote, item.line, set())
            if place:
                quote = place.code[:_EVIDENCE_CHARACTERS]
                found.append(Evidence(path=place.path, line=place.span.start, quote=quote, side=place.side))
        return tuple(dict.fromkeys(found))[:_EVIDENCE_ITEMS]

    def _find(self, path: str, side: Side, quote: str, hint: int, changed: set[int]) -> Place | None:
        try:
            lines = self.redact("\n".join(self._toolbox.lines(path, side))).split("\n")
        except DecisisError:
            return None
        quote, searched = self.redact(quote), lines
        if is_notebook(path):
            quote, *searched = (text.replace(LINE_BREAK, " ") for text in (quote, *lines))
        spans = find_quote(quote, searched) or [
            replace(span, whole=False) for span in find_quote(before_cut(quote), searched)
        ]
        return Place(path, side, *_choose(spans, hint, changed), lines) if spans else None


def find_quote(quote: str, lines: Sequence[str]) -> list[Span]:
    """Returns every occurrence of a quote, ignoring differences in whitespace."""
    wanted = " ".join(quote.split())
    rows = [(number, text) for number, line in enumerate(lines, 1) if (text := " ".join(line.split()))]
    starts = list(itertools.accumulate((len(text) + 1 for _, text in rows), initial=0))
    joined = " ".join(text for _, text in rows)
    spans: dict[Span, None] = {}
    at = joined.find(wanted) if wanted else -1
    while at >= 0:
        first, last = bisect.bisect(starts, at) - 1, bisect.bisect(starts, at + len(wanted) - 1) - 1
        whole = at == starts[first] and at + len(wanted) + 1 == starts[last + 1]
        spans[Span(rows[first][0], rows[last][0], whole)] = None
        at = joined.find(wanted, at + 1)
    return list(spans)


def _choose(spans: Sequence[Span], hint: int, changed: set[int]) -> tuple[Span, bool]:
    """Returns the occurrence that is meant, and whether that is only a guess."""
    nearest = sorted(spans, key=lambda span: (span.distance(hint), abs(span.start - hint)))
    if nearest[0].distance(hint) == 0:
        return nearest[0], False
    nearest = [span for span in nearest if span.whole] or nearest
    best, *others = nearest
    if not others or best.distance(hint) <= min(_NEAR_LINES, others[0].distance(hint) / 3):
        return best, False
    in_change = [span for span in nearest if span.touches(changed)]
    return (in_change or nearest)[0], len(in_change) != 1
