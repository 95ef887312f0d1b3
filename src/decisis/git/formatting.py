"""Separates a file's real edits from changes of encoding, line ends and indentation, which become short notes."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from posixpath import splitext

from decisis.git.change import FileChange, Hunk, split_lines
from decisis.git.hunks import diff_texts
from decisis.text.decoding import UTF_8, Decoded
from decisis.text.words import counted

_REFORMATTED_LINES = 20
_NAMED_LINES = 20

# The file extensions of each ast-grep grammar.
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
_STRING_KINDS = ("string", "template_literal", "text")  # The kind of a string's node holds one of these words.


def with_real_edits(file: FileChange, old: Decoded, new: Decoded) -> FileChange:
    """Fills in the hunks that the reviewers see, and notes on the changes that those hunks leave out."""
    hunks = file.git_hunks
    ends = _line_ends(old.text), _line_ends(new.text)
    if not hunks or old.encoding != new.encoding or ends[0] != ends[1] or "mixed" in ends:
        by_text = diff_texts(old.text, new.text)
        # If the sides were decoded differently, equal bytes can differ as text. Then git's hunks are shorter.
        hunks = by_text if not hunks or _count_changed(by_text) < _count_changed(hunks) else hunks
    file = replace(file, hunks=_without_reformatting(file.path, old.text, new.text, hunks))
    return replace(file, notes=tuple(_notes(file, old, new)))


def _count_changed(hunks: Sequence[Hunk]) -> int:
    return sum(line.is_changed for hunk in hunks for line in hunk.lines)


def _without_reformatting(path: str, old: str, new: str, hunks: tuple[Hunk, ...]) -> tuple[Hunk, ...]:
    """Drops changes of whitespace if much of the file was reformatted. One re-indented block is better seen whole."""
    lines = [line for hunk in hunks for line in hunk.lines]
    removed = Counter(line.text.strip() for line in lines if line.head is None)
    added = Counter(line.text.strip() for line in lines if line.base is None)
    least = max(_REFORMATTED_LINES, new.count("\n") // 3)
    if (removed & added).total() < least:
        return hunks
    before, after = _without_layout(path, old), _without_layout(path, new)
    if before is None or after is None:
        return hunks
    by_code = diff_texts(old, new, (before, after))
    return by_code if _count_changed(hunks) - _count_changed(by_code) >= 2 * least else hunks


def _without_layout(path: str, text: str) -> list[str] | None:
    """The lines without their insignificant spaces. Returns None for a file in which any space may matter."""
    grammar = _GRAMMAR_OF.get(splitext(path)[1])
    in_strings = _lines_in_strings(text, grammar) if grammar else None
    if in_strings is None:
        return None
    strip = str.rstrip if grammar == "python" else str.strip
    lines = (line.removesuffix("\r") for line in split_lines(text))
    # A space after a backslash matters, because it stops the line from being continued.
    return [
        line if index in in_strings or line.rstrip().endswith("\\") else strip(line, " \t")
        for index, line in enumerate(lines)
    ]


def _lines_in_strings(text: str, grammar: str) -> set[int] | None:
    """The indexes of the lines that belong to multi-line strings. Returns None if the text does not parse."""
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


def _notes(file: FileChange, old: Decoded, new: Decoded) -> Iterator[str]:
    if not new.text and not new.has_bom:
        return
    if old.encoding != new.encoding and old.text:
        yield f"The encoding changed from {old.encoding} to {new.encoding}."
    elif new.encoding != UTF_8:
        yield f"The encoding is {new.encoding}."
    removed, added = file.removed, file.added
    before = (line for number, line in enumerate(split_lines(old.text), 1) if number not in removed)
    after = (line for number, line in enumerate(split_lines(new.text), 1) if number not in added)
    kept = list(zip(before, after, strict=True))  # Both versions of each line that the hunks show as unchanged.
    yield from _line_end_notes(old.text, new.text, kept)
    if count := sum(a.removesuffix("\r") != b.removesuffix("\r") and a.strip() == b.strip() for a, b in kept):
        yield f"On {counted(count, 'line')} only indentation or trailing spaces changed, which is not marked."


def _line_end_notes(old: str, new: str, kept: Sequence[tuple[str, str]]) -> Iterator[str]:
    was, now = _line_ends(old), _line_ends(new)
    if was and now and was != now:
        yield f"The line ends changed from {was} to {now}."
    elif was == "mixed" and (count := sum(a.endswith("\r") != b.endswith("\r") for a, b in kept)):
        yield f"The line ends are mixed, and changed between CRLF and LF on {counted(count, 'line')}."
    elif not was and now not in (None, "LF"):
        yield f"The line ends are {now}."
    if now == "mixed" and (stray := _stray_line_ends_note(new)):
        yield stray
    is_ended = new.endswith("\n")
    if old and new and old.endswith("\n") != is_ended:
        yield f"The file {'now ends' if is_ended else 'no longer ends'} with a line end."


def _line_ends(text: str) -> str | None:
    crlf, every = text.count("\r\n"), text.count("\n")
    if not every:
        return None
    if not crlf:
        return "LF"
    return "CRLF" if crlf == every else "mixed"


def _stray_line_ends_note(text: str) -> str | None:
    """One stray CR can break a script, so a few lines that end unlike the rest are named."""
    numbers: dict[str, list[str]] = {"CRLF": [], "LF": []}
    for number, line in enumerate(text.split("\n")[:-1], 1):
        numbers["CRLF" if line.endswith("\r") else "LF"].append(str(number))
    rarer = min(numbers, key=lambda end: len(numbers[end]))
    if len(numbers[rarer]) > _NAMED_LINES:
        return None
    return f"Only these lines end in {rarer}: {', '.join(numbers[rarer])}."
