"""Computes the hunks between two texts with git, and parses the hunks of a patch."""

import os
from collections.abc import Sequence

from unidiff.patch import PatchSet

from decisis.git.change import DiffLine, Hunk, split_lines
from decisis.git.process import Git, scratch_git
from decisis.text.decoding import Decoded

# These options override every setting that would change the form of a patch.
PLAIN_DIFF = (
    *("--no-color", "--no-ext-diff", "--no-textconv", "--text", "--src-prefix=a/", "--dst-prefix=b/"),
    f"-O{os.devnull}",
)
_GITHUB_HUNKS = ("-U3", "--inter-hunk-context=0", "--diff-algorithm=myers", "--indent-heuristic")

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
    """The hunks as GitHub shows them, from a comparison of the bytes."""
    return _with_row_text(_diff(git, old_id, new_id, "--"), _rows(old.text), _rows(new.text))


def diff_rows(old: _Rows, new: _Rows, keys: Sequence[Sequence[str]] = ()) -> tuple[Hunk, ...]:
    """Diffs numbered lines. If `keys` holds a list for each side, those are compared in place of the lines' text."""
    keys = keys or [[text for _, text in rows] for rows in (old, new)]
    if keys[0] == keys[1]:
        return ()
    if not old or not new:
        lines = (*(DiffLine(text, n, None) for n, text in old), *(DiffLine(text, None, n) for n, text in new))
        return (Hunk("", lines),)
    with scratch_git(["".join(f"{key}\n" for key in side).encode() for side in keys]) as git:
        return _with_row_text(_diff(git, "--no-index", "0", "1"), old, new)


def diff_texts(old: str, new: str, keys: Sequence[Sequence[str]] = ()) -> tuple[Hunk, ...]:
    """Diffs two texts, treating CRLF and LF as equal."""
    return diff_rows(_rows(old), _rows(new), keys)


def _diff(git: Git, *sides: str) -> tuple[Hunk, ...]:
    patch = git.run("diff", *PLAIN_DIFF, *_GITHUB_HUNKS, *sides, ok=(0, 1))  # --no-index exits with 1.
    return parse_hunks(patch[patch.index(b"\n@@ ") + 1 :].decode(errors="replace"))


def _rows(text: str) -> _Rows:
    return [(number, line.removesuffix("\r")) for number, line in enumerate(split_lines(text), 1)]


def _with_row_text(hunks: Sequence[Hunk], old: _Rows, new: _Rows) -> tuple[Hunk, ...]:
    """Replaces the numbers and text in git's hunks by those of the rows that were compared."""

    def with_text(line: DiffLine) -> DiffLine:
        base, before = old[line.base - 1] if line.base else (None, "")
        head, after = new[line.head - 1] if line.head else (None, before)
        return DiffLine(after, base, head)

    return tuple(Hunk(hunk.heading, tuple(map(with_text, hunk.lines))) for hunk in hunks)
