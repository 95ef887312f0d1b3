"""Which spaces around a line of code mean nothing in its language."""

import re

from decisis.domain.change import split_lines

_WITH_BRACES = re.compile(r"\.(?:[ch]|cc|[ch]pp|cs|dart|go|java|kts?|proto|rs|swift|[cm]?[jt]sx?|jsonc?|s?css|less)$")
_PYTHON = re.compile(r"\.pyi?$")
_STRING = r'''"""(?:\\.|[^\\])*?"""|\'\'\'(?:\\.|[^\\])*?\'\'\'|"(?:\\.|[^"\\])*+"|'(?:\\.|[^'\\\n])*+\''''
# Comments are matched so that a quotation mark in one opens no string.
_BRACES_TOKEN = re.compile(rf"//[^\n]*|/\*.*?\*/|({_STRING}|`[^`]*+`)", re.DOTALL)
_PYTHON_TOKEN = re.compile(rf"#[^\n]*|({_STRING})", re.DOTALL)


def without_layout(path: str, text: str) -> list[str] | None:
    """The lines without the spaces that mean nothing. None for a kind of file in which any space may matter."""
    if _WITH_BRACES.search(path):
        tokens, strip = _BRACES_TOKEN, str.strip
    elif _PYTHON.search(path):
        tokens, strip = _PYTHON_TOKEN, str.rstrip
    else:
        return None
    in_strings: set[int] = set()
    line, counted_to = 0, 0
    for token in tokens.finditer(text):
        if token[1] and "\n" in token[1]:
            line, counted_to = line + text.count("\n", counted_to, token.start()), token.start()
            in_strings.update(range(line, line + token[1].count("\n") + 1))
    lines = (line.removesuffix("\r") for line in split_lines(text))
    # A space after a backslash ends a continued line.
    return [
        line if index in in_strings or line.rstrip().endswith("\\") else strip(line, " \t")
        for index, line in enumerate(lines)
    ]
