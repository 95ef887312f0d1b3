"""The cells of a Jupyter notebook, at the lines where the file has them. Outputs and metadata are left out."""

import json
import re
from collections.abc import Iterator
from itertools import groupby

LINE_BREAK = "⏎"  # Between lines of code that share one line of the file.
_TOKEN = re.compile(r'("(?:[^"\\]++|\\.)*+")(\s*:)?|[{}]')
_CELLS = (["cells"], ["worksheets", "cells"])  # Formats 4 and 3.
_LINE = re.compile(r"[^\n]*\n|[^\n]+")


def is_notebook(path: str) -> bool:
    return path.lower().endswith(".ipynb")


def source_lines(text: str) -> list[tuple[int, str]] | None:
    """Each line of source, with the line of the file where it starts. None when the text is not JSON."""
    try:
        json.loads(text or "{}")
    except (ValueError, RecursionError):
        return None
    rows: list[tuple[int, str]] = []
    for number, piece, starts_cell in _pieces(text):
        if starts_cell or rows[-1][1].endswith("\n"):
            rows.append((number, piece))
        else:  # Jupyter joins a cell's strings as they are, so one without a line end runs on into the next.
            rows[-1] = rows[-1][0], rows[-1][1] + piece
    return [(number, code.removesuffix("\n").removesuffix("\r")) for number, code in rows]


def cell_lines(text: str) -> dict[int, str] | None:
    """By line of the file, the source that stands there. None when the text is not JSON."""
    rows = source_lines(text)
    if rows is None:
        return None
    return {number: LINE_BREAK.join(code for _, code in same) for number, same in groupby(rows, lambda row: row[0])}


def _pieces(text: str) -> Iterator[tuple[int, str, bool]]:
    """The cells' types and source, cut at line ends: its line in the file, the piece, and whether its key is new."""
    keys: list[str] = []
    line, counted_to, is_first = 1, 0, True
    for token in _TOKEN.finditer(text):
        if token[1] is None:
            keys = [*keys, ""] if token[0] == "{" else keys[:-1]
        elif token[2]:
            keys[-1], is_first = json.loads(token[1]), True
        elif keys[:-1] in _CELLS and keys[-1] in ("cell_type", "source", "input"):
            line, counted_to = line + text.count("\n", counted_to, token.start()), token.start()
            value = json.loads(token[1]).encode(errors="replace").decode()
            for piece in _LINE.findall(f"# %% [{value}]" if keys[-1] == "cell_type" else value):
                yield line, piece, is_first
                is_first = False
