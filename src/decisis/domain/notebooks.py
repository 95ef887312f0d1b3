"""The cells of a Jupyter notebook, at the lines where the file has them. Outputs and metadata are left out."""

import json
import re
from collections import defaultdict

LINE_BREAK = "⏎"  # Between lines of code that share one line of the file.
_TOKEN = re.compile(r'("(?:[^"\\]++|\\.)*+")(\s*:)?|[{}]')
_CELLS = (["cells"], ["worksheets", "cells"])  # Formats 4 and 3.


def is_notebook(path: str) -> bool:
    return path.lower().endswith(".ipynb")


def cell_lines(text: str) -> dict[int, str] | None:
    """By line of the file, the source that stands there. None when the text is not JSON."""
    try:
        json.loads(text or "{}")
    except (ValueError, RecursionError):
        return None
    found: dict[int, str] = defaultdict(str)
    keys: list[str] = []
    line, counted_to = 1, 0
    for token in _TOKEN.finditer(text):
        if token[1] is None:
            keys = [*keys, ""] if token[0] == "{" else keys[:-1]
        elif token[2]:
            keys[-1] = json.loads(token[1])
        elif keys[:-1] in _CELLS and keys[-1] in ("cell_type", "source", "input"):
            line, counted_to = line + text.count("\n", counted_to, token.start()), token.start()
            value = json.loads(token[1]).encode(errors="replace").decode()
            if keys[-1] == "cell_type":
                value = f"\n# %% [{value}]\n" if found[line] else f"# %% [{value}]\n"
            found[line] += value.replace("\r\n", "\n")
    return {number: code.removesuffix("\n").replace("\n", LINE_BREAK) for number, code in found.items()}
