"""Reads the cells of a Jupyter notebook, with their line numbers in the file. Outputs and metadata are left out."""

import json
import json.scanner
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import groupby
from typing import Any

LINE_BREAK = "⏎"  # Shown between lines of code that share one line of the file.
_LINE = re.compile(r"[^\n]*\n|[^\n]+")


@dataclass(slots=True)
class _JsonString:
    offset: int
    value: str


class _OffsetDecoder(json.JSONDecoder):
    """Decodes each string value as a `_JsonString`, which knows where it stands in the text.

    Jupyter writes notebooks with this same module, so they may hold `NaN` and lone surrogates, which other parsers
    refuse. A full syntax tree would also take a gigabyte for 50 MB of outputs.
    """

    parse_string: Callable[..., tuple[Any, int]]
    parse_array: Callable[..., tuple[Any, int]]

    def __init__(self) -> None:
        super().__init__()
        self._read_string, self._read_array = self.parse_string, self.parse_array
        self.parse_string, self.parse_array = self._string, self._array
        # The default scanner, which is written in C, does not call these two.
        self.scan_once = json.scanner.py_make_scanner(self)  # type: ignore[attr-defined]

    def _string(self, text: str, start: int, strict: bool) -> tuple[Any, int]:
        value, end = self._read_string(text, start, strict)
        return _JsonString(start, value), end

    def _array(self, place: tuple[str, int], scan: object) -> tuple[Any, int]:
        text, start = place
        # Outputs are most of a notebook and need no offsets, so the much faster default scanner reads them.
        if text.endswith(('"outputs": [', '"outputs":['), 0, start):
            return [], json.JSONDecoder().raw_decode(text, start - 1)[1]
        return self._read_array(place, scan)


def is_notebook(path: str) -> bool:
    return path.lower().endswith(".ipynb")


def source_lines(text: str) -> list[tuple[int, str]] | None:
    """Each line of source, with the line of the file where it starts. None when the text is not JSON."""
    try:
        notebook = _OffsetDecoder().decode(text or "{}")
    except (ValueError, RecursionError):
        return None
    rows: list[tuple[int, str]] = []
    number, counted_to = 1, 0
    for strings in sorted(filter(None, _cell_fields(notebook)), key=lambda strings: strings[0].offset):
        is_line_open = False
        for string in strings:
            number, counted_to = number + text.count("\n", counted_to, string.offset), string.offset
            for piece in _LINE.findall(string.value.encode(errors="replace").decode()):
                if is_line_open:  # Jupyter joins a cell's strings as they are, without adding line ends.
                    rows[-1] = rows[-1][0], rows[-1][1] + piece
                else:
                    rows.append((number, piece))
                is_line_open = not piece.endswith("\n")
    return [(number, code.removesuffix("\n").removesuffix("\r")) for number, code in rows]


def cell_lines(text: str) -> dict[int, str] | None:
    """Maps each line of the file to the source that stands there. None when the text is not JSON."""
    rows = source_lines(text)
    if rows is None:
        return None
    return {number: LINE_BREAK.join(code for _, code in same) for number, same in groupby(rows, lambda row: row[0])}


def _cell_fields(notebook: object) -> Iterator[list[_JsonString]]:
    """For each cell, a heading that names its type, and the strings of its source."""
    # Format 3 keeps its cells in worksheets, and calls the source of a code cell `input`.
    for sheet in (notebook, *_items(notebook, "worksheets", dict)):
        for cell in _items(sheet, "cells", dict):
            yield [_JsonString(kind.offset, f"# %% [{kind.value}]") for kind in _items(cell, "cell_type", _JsonString)]
            yield _items(cell, "source", _JsonString)
            yield _items(cell, "input", _JsonString)


def _items(mapping: object, key: str, kind: type) -> list[Any]:
    """The values of this kind under a key, which may hold one value or a list."""
    value = mapping.get(key) if isinstance(mapping, dict) else None
    return [item for item in (value if isinstance(value, list) else [value]) if isinstance(item, kind)]
