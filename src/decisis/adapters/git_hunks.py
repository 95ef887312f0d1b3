"""The hunks between two texts. What only the format changed is said in a sentence, and is not shown as rows."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

from unidiff.patch import PatchSet

from decisis.adapters.git_process import Git
from decisis.adapters.git_scratch import scratch_git
from decisis.domain.change import DiffLine, FileChange, Hunk, split_lines
from decisis.domain.decoding import UTF_8, Decoded
from decisis.domain.whitespace import without_layout
from decisis.domain.words import counted

PLAIN_DIFF = (
    *("--no-color", "--no-ext-diff", "--no-textconv", "--text", "--src-prefix=a/", "--dst-prefix=b/"),
    f"-O{os.devnull}",
)
_GITHUB_HUNKS = ("-U3", "--inter-hunk-context=0", "--diff-algorithm=myers", "--indent-heuristic")
_REFORMATTED_LINES = 20
_NAMED_LINES = 20

_Rows = Sequence[tuple[int, str]]  # Lines, each with its number in the file.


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
