"""Splits a DECISIONS.md into its entries, whether they are headings, list items or table rows."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise

from markdown_it import MarkdownIt

from decisis.domain.knowledge import Decision

ID = re.compile(r"\b(ADR|DEC|DR|D|Decision)[-\u2010-\u2014 ]?#?(\d+)(?![^\W_]|\.\d)", re.IGNORECASE)
_SEPARATOR = r"[-:.|)\u2013\u2014\u00b7]"
_ENTRY = re.compile(rf"\W*(?:\d{{4}}-\d\d-\d\d\W+)?{ID.pattern}[*`~\]]*(?:\(\S*[.#]\S*\))?(.*)", re.IGNORECASE)
_MARKDOWN = MarkdownIt("commonmark").enable("table")
_NO_HEADING = 7  # Deeper than any heading, so that each one ends a list item or a row.


@dataclass(frozen=True, slots=True)
class _Mark:
    """A line at which an entry may start or end."""

    line: int
    level: int
    title: str
    id: str = ""
    row: str = ""  # A table row, as one `column: cell` line per cell.


def id_key(name: str) -> str:
    """The same for each spelling of an id, such as D-7, d007 and Decision 7."""
    found = ID.fullmatch(name)
    return f"{_prefix(found[1])}-{found[2].lstrip('0')}" if found else name


def first_heading(text: str) -> str:
    return next((mark.title for mark in _marks(text) if mark.level < _NO_HEADING), "")


def without_code(text: str) -> str:
    lines = text.split("\n")
    for token in _MARKDOWN.parse(text):
        if token.map and (token.type == "fence" or token.content.startswith("<!--")):
            start, end = token.map
            lines[start:end] = [""] * (end - start)
    return "\n".join(lines)


def split_log(path: str, text: str) -> list[Decision]:
    """An entry with no id is named like a link to it: `DECISIONS.md#use-postgres`."""
    marks = list(_marks(text))
    # An index, or a mention inside another entry, does not define what a heading defines.
    headed = {id_key(mark.id) for mark in marks if mark.id and mark.level < _NO_HEADING}
    marks = [mark for mark in marks if mark.level < _NO_HEADING or id_key(mark.id) not in headed]
    lines = text.split("\n")
    if named := [mark for mark in marks if mark.id]:
        first, level = named[0].line, min(mark.level for mark in named)
    else:
        counts = Counter(mark.level for mark in marks)
        first, level = 0, min((level for level in counts if counts[level] > 1), default=0)
    starts = [mark for mark in marks if mark.id or (mark.level == level and (mark.line >= first or level > 1))]

    entries = []
    for mark in starts:
        ends = (m.line for m in marks if m.line > mark.line and (m.id or m.level <= mark.level))
        body = mark.row or "\n".join(lines[mark.line : next(ends, None)]).strip()
        slug = "-".join(re.findall(r"\w+", mark.title.lower()))
        # Above the first id, a section that mentions ids is an index or a guide to the log.
        if mark.line >= first or not ID.search(body):
            entries.append(Decision(mark.id or f"{path}#{slug}", path, mark.title or mark.id, body))
    lead = "\n".join(lines[: starts[0].line if starts else None]).strip()
    # In a log with ids, plain prose at the top is its preamble, but a list is of decisions from before the ids.
    if re.search(r"(?m)^[-*+] " if named else r"(?m)^[^#\n]", without_code(lead)) and not (named and ID.search(lead)):
        entries.insert(0, Decision(path, path, first_heading(lead) or path, lead))
    return entries


def _prefix(word: str) -> str:
    return "D" if word.lower() == "decision" else word.upper()


def _mark(line: int, level: int, text: str) -> _Mark:
    found = _ENTRY.match(text)
    if not found:
        return _Mark(line, level, text)
    title = re.sub(rf"^(\s|{_SEPARATOR})+", "", found[3].replace("**", "")).strip()
    return _Mark(line, level, title, f"{_prefix(found[1])}-{found[2]}")


def _marks(text: str) -> Iterator[_Mark]:
    tokens = _MARKDOWN.parse(text)
    columns: list[str] = []
    cells: list[str] = []
    line = 0
    for before, token in pairwise(tokens):
        line = token.map[0] if token.map else line
        if before.type == "heading_open":
            yield _mark(line, int(before.tag[1]), " ".join(token.content.split()))
        elif before.type == "paragraph_open" and before.level in (0, 2):
            for offset, words in enumerate(token.content.split("\n")):
                # "D-001 still holds" is a sentence; an entry sets its id apart.
                found = _ENTRY.match(words)
                if found and (words[0] in "*[`~" or re.match(rf"\s*{_SEPARATOR}\s|\s+[A-Z(]", found[3])):
                    yield _mark(line + offset, _NO_HEADING, words)
        elif before.type in ("th_open", "td_open"):
            cells.append(token.content)
        elif token.type == "tr_close":
            if before.type == "th_close":
                columns = cells
            elif (mark := _mark(line, _NO_HEADING, cells[0])).id:
                yield _row(mark, dict(zip(columns, cells, strict=False)))
            cells = []


def _row(mark: _Mark, cells: dict[str, str]) -> _Mark:
    rest = list(cells.items())[1:]
    titles = [cell for column, cell in rest if re.search(r"(?i)title|decision|summary", column)]
    title = mark.title or next(iter(titles), "") or max((cell for _, cell in rest), key=len, default="")
    return replace(mark, title=title, row="\n".join(f"{name}: {cell}" for name, cell in cells.items() if cell))
