"""Which spaces around a line of code mean nothing in its language."""

from posixpath import splitext

from decisis.domain.change import split_lines

# By ast-grep's name for a grammar, its extensions.
_GRAMMARS = {
    "c": "c",
    "cpp": "cc cpp h hpp",
    "csharp": "cs",
    "css": "css",
    "go": "go",
    "java": "java",
    "javascript": "cjs js jsx mjs",
    "json": "json jsonc",
    "kotlin": "kt kts",
    "python": "py pyi",
    "rust": "rs",
    "swift": "swift",
    "tsx": "tsx",
    "typescript": "cts mts ts",
}
_GRAMMAR_OF = {f".{extension}": name for name, extensions in _GRAMMARS.items() for extension in extensions.split()}
_STRING_KINDS = ("string", "template_literal", "text")  # Parts of the names that the grammars have for strings.


def without_layout(path: str, text: str) -> list[str] | None:
    """The lines without the spaces that mean nothing. None for a file in which any space may matter."""
    grammar = _GRAMMAR_OF.get(splitext(path)[1])
    in_strings = _lines_in_strings(text, grammar) if grammar else None
    if in_strings is None:
        return None
    strip = str.rstrip if grammar == "python" else str.strip
    lines = (line.removesuffix("\r") for line in split_lines(text))
    # A space after a backslash ends a continued line.
    return [
        line if index in in_strings or line.rstrip().endswith("\\") else strip(line, " \t")
        for index, line in enumerate(lines)
    ]


def _lines_in_strings(text: str, grammar: str) -> set[int] | None:
    """Those of the strings that span lines, counted from 0. None if the parser lost its way."""
    from ast_grep_py import SgRoot

    lines: set[int] = set()
    waiting = [SgRoot(text, grammar).root()]
    if waiting[0].find(kind="ERROR"):
        return None
    while waiting:
        node = waiting.pop()
        first, last = node.range().start.line, node.range().end.line
        if first < last and any(word in node.kind() for word in _STRING_KINDS):
            lines.update(range(first, last + 1))
        elif first < last:
            waiting += node.children()
    return lines
