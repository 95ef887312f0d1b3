"""The hunks between two texts. What only the format changed is said in a sentence, and is not shown as rows."""

import os
import string
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from posixpath import splitext

from unidiff.patch import PatchSet

from decisis.git.change import DiffLine, FileChange, Hunk, split_lines
from decisis.git.process import Git, scratch_git
from decisis.text.decoding import UTF_8, Decoded
from decisis.text.words import counted, cut

PLAIN_DIFF = (
    *("--no-color", "--no-ext-diff", "--no-textconv", "--text", "--src-prefix=a/", "--dst-prefix=b/"),
    f"-O{os.devnull}",
)
_GITHUB_HUNKS = ("-U3", "--inter-hunk-context=0", "--diff-algorithm=myers", "--indent-heuristic")
_REFORMATTED_LINES = 20
_NAMED_LINES = 20

_Rows = Sequence[tuple[int, str]]  # Lines, each with its number in the file.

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

_LONG_CHARACTERS = 1_000
_KEPT_CHARACTERS = 120  # On each side of an edit.
_PROBE_CHARACTERS = 64
_WORD = f"{string.ascii_letters}{string.digits}+/=_-."
_MOST_EDITS = 50  # Past these, the rest of a line counts as one edit.


def parse_hunks(patch: str) -> tuple[Hunk, ...]:
    """The hunks of one file's patch, given without its file header."""
    return tuple(
        Hunk(
            hunk.section_header,
            tuple(
                DiffLine(line.value.removesuffix("\n"), line.source_line_no, line.target_line_no)
                for line in hunk
                if line.source_line_no or line.target_line_no
            ),
        )
        for file in PatchSet(f"--- a/f\n+++ b/f\n{patch}")
        for hunk in file
    )


def diff_blobs(git: Git, old_id: str, new_id: str, old: Decoded, new: Decoded) -> tuple[Hunk, ...]:
    """The hunks that GitHub shows, which compare bytes."""
    return _filled(_diff(git, old_id, new_id, "--"), _rows(old.text), _rows(new.text))


def diff_rows(old: _Rows, new: _Rows, keys: Sequence[Sequence[str]] = ()) -> tuple[Hunk, ...]:
    """With `keys`, a list for each side, lines are compared by their keys."""
    keys = keys or [[text for _, text in rows] for rows in (old, new)]
    if keys[0] == keys[1]:
        return ()
    if not old or not new:
        lines = (*(DiffLine(text, n, None) for n, text in old), *(DiffLine(text, None, n) for n, text in new))
        return (Hunk("", lines),)
    with scratch_git(["".join(f"{key}\n" for key in side).encode() for side in keys]) as git:
        return _filled(_diff(git, "--no-index", "0", "1"), old, new)


def diff_texts(old: str, new: str, keys: Sequence[Sequence[str]] = ()) -> tuple[Hunk, ...]:
    """Line ends make no difference."""
    return diff_rows(_rows(old), _rows(new), keys)


def with_real_edits(file: FileChange, old: Decoded, new: Decoded) -> FileChange:
    """Gives a file the hunks for the reviewers, and notes on what those do not show."""
    hunks = file.git_hunks
    ends = _line_ends(old.text), _line_ends(new.text)
    if not hunks or old.encoding != new.encoding or ends[0] != ends[1] or "mixed" in ends:
        by_text = diff_texts(old.text, new.text)
        # Bytes that both sides share can be decoded in two ways, and then git's hunks are the shorter.
        hunks = by_text if not hunks or _changed(by_text) < _changed(hunks) else hunks
    file = replace(file, hunks=_without_reformatting(file.path, old.text, new.text, hunks))
    return replace(file, notes=tuple(_notes(file, old, new)))


def _diff(git: Git, *sides: str) -> tuple[Hunk, ...]:
    patch = git.run("diff", *PLAIN_DIFF, *_GITHUB_HUNKS, *sides, ok=(0, 1))  # --no-index exits with 1.
    return parse_hunks(patch[patch.index(b"\n@@ ") + 1 :].decode(errors="replace"))


def _rows(text: str) -> _Rows:
    return [(number, line.removesuffix("\r")) for number, line in enumerate(split_lines(text), 1)]


def _filled(hunks: Sequence[Hunk], old: _Rows, new: _Rows) -> tuple[Hunk, ...]:
    """Git's hunks, with the numbers and the text of the rows that their lines stand for."""

    def filled(line: DiffLine) -> DiffLine:
        base, before = old[line.base - 1] if line.base else (None, "")
        head, after = new[line.head - 1] if line.head else (None, before)
        return DiffLine(after, base, head)

    return tuple(Hunk(hunk.heading, tuple(map(filled, hunk.lines))) for hunk in hunks)


def _changed(hunks: Sequence[Hunk]) -> int:
    return sum(line.is_changed for hunk in hunks for line in hunk.lines)


def _without_reformatting(path: str, old: str, new: str, hunks: tuple[Hunk, ...]) -> tuple[Hunk, ...]:
    """Only where much of the file was reformatted. A block that moved into an `if` is better seen whole."""
    lines = [line for hunk in hunks for line in hunk.lines]
    removed = Counter(line.text.strip() for line in lines if line.head is None)
    added = Counter(line.text.strip() for line in lines if line.base is None)
    least = max(_REFORMATTED_LINES, new.count("\n") // 3)
    if (removed & added).total() < least:
        return hunks
    before, after = without_layout(path, old), without_layout(path, new)
    if before is None or after is None:
        return hunks
    by_code = diff_texts(old, new, (before, after))
    return by_code if _changed(hunks) - _changed(by_code) >= 2 * least else hunks


def _line_ends(text: str) -> str | None:
    crlf, every = text.count("\r\n"), text.count("\n")
    return None if not every else "LF" if not crlf else "CRLF" if crlf == every else "mixed"


def _odd_line_ends(text: str) -> str | None:
    """One stray CR can break a script, so a few lines that end unlike the rest are named."""
    numbers: dict[str, list[str]] = {"CRLF": [], "LF": []}
    for number, line in enumerate(text.split("\n")[:-1], 1):
        numbers["CRLF" if line.endswith("\r") else "LF"].append(str(number))
    rarer = min(numbers, key=lambda end: len(numbers[end]))
    return (
        f"Only these lines end in {rarer}: {', '.join(numbers[rarer])}."
        if len(numbers[rarer]) <= _NAMED_LINES
        else None
    )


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
    kept = list(zip(before, after, strict=True))
    was, now = _line_ends(old.text), _line_ends(new.text)
    if was and now and was != now:
        yield f"The line ends changed from {was} to {now}."
    elif was == "mixed" and (count := sum(a.endswith("\r") != b.endswith("\r") for a, b in kept)):
        yield f"The line ends are mixed, and changed between CRLF and LF on {counted(count, 'line')}."
    elif not was and now not in (None, "LF"):
        yield f"The line ends are {now}."
    if now == "mixed" and (odd := _odd_line_ends(new.text)):
        yield odd
    is_ended = new.text.endswith("\n")
    if old.text and new.text and old.text.endswith("\n") != is_ended:
        yield f"The file {'now ends' if is_ended else 'no longer ends'} with a line end."
    if count := sum(a.removesuffix("\r") != b.removesuffix("\r") and a.strip() == b.strip() for a, b in kept):
        yield f"On {counted(count, 'line')} only indentation or trailing spaces changed, which is not marked."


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


def with_excerpts(hunk: Hunk) -> Hunk:
    """In each run of changed rows, the long removed lines are paired with the long added ones, in order."""
    excerpts: dict[DiffLine, str] = {}
    for is_changed, run in groupby(hunk.lines, lambda line: line.is_changed):
        long = [line for line in run if is_changed and len(line.text) > _LONG_CHARACTERS]
        for old, new in zip((line for line in long if line.base), (line for line in long if line.head), strict=False):
            shared = list(_shared_runs(old.text, new.text))
            excerpts[old] = _without(old.text, [(start, length) for start, _, length in shared])
            excerpts[new] = _without(new.text, [(start, length) for _, start, length in shared])
    if not excerpts:
        return hunk
    return replace(hunk, lines=tuple(replace(line, excerpt=excerpts.get(line)) for line in hunk.lines))


def _without(text: str, runs: Sequence[tuple[int, int]]) -> str:
    """The text with the middle of each long run cut out."""
    pieces, at = [], 0
    for start, length in runs:
        if length > 3 * _KEPT_CHARACTERS:
            # No cut goes through a word, since part of a secret would not be masked.
            kept = text[start : start + _KEPT_CHARACTERS].rstrip(_WORD)
            end = start + length - len(text[start + length - _KEPT_CHARACTERS : start + length].lstrip(_WORD))
            pieces += [text[at:start], cut(text[start:end], len(kept)), " "]
            at = end
    return "".join([*pieces, text[at:]])


def _shared_runs(old: str, new: str) -> Iterator[tuple[int, int, int]]:
    """Where each starts in `old` and in `new`, and its length. difflib takes minutes on a line of a megabyte."""
    tail = _shared_start(old[::-1], new[::-1])
    old, new = old[: len(old) - tail], new[: len(new) - tail]
    i = j = 0
    for _ in range(_MOST_EDITS):
        length = _shared_start(old[i:], new[j:])
        yield i, j, length
        i, j = i + length, j + length
        if not (skipped := _next_match(old[i:], new[j:])):
            break
        i, j = i + skipped[0], j + skipped[1]
    yield len(old), len(new), tail


def _shared_start(old: str, new: str) -> int:
    low, high = 0, min(len(old), len(new))
    while low < high:
        middle = (low + high + 1) // 2
        low, high = (middle, high) if old[low:middle] == new[low:middle] else (low, middle - 1)
    return low


def _next_match(old: str, new: str) -> tuple[int, int] | None:
    """Where two texts that begin with an edit agree again."""
    skip = _PROBE_CHARACTERS
    while skip + _PROBE_CHARACTERS <= len(new):
        if (found := old.find(new[skip : skip + _PROBE_CHARACTERS])) >= 0:
            return found, skip
        skip *= 2
    return None
