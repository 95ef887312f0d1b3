"""Decides whether a suggested replacement can be committed with one click."""

from collections.abc import Sequence

from decisis.analysis.python.code.syntax import parse
from decisis.errors import UnreadableError
from decisis.git.repository import Repository
from decisis.models import Concern
from decisis.review.answers import RaisedConcern
from decisis.review.locate import Place
from decisis.text.masking import MASK
from decisis.text.notebooks import is_notebook

_LONGEST = 15
# Lines that a click would rewrite wrongly: other line ends, lost characters, masked secrets, cut text.
_UNSAFE = ("\r", "\ufffd", MASK, " more characters]")


def prepare_suggestion(raised: RaisedConcern, place: Place) -> tuple[str | None, bool]:
    """The replacement to show, if any, and whether it applies cleanly to the lines of `place`."""
    proposed = (raised.suggestion or "").replace("\r\n", "\n").strip("\n").rstrip()
    if not proposed and not raised.delete_lines:
        return None, False
    lines = proposed.split("\n") if proposed else []
    quoted = raised.quote.replace("\r\n", "\n").strip("\n").split("\n")
    fitted = _reindent(lines, quoted, place.lines) if lines else []
    if lines in (quoted, place.code.split("\n")) or fitted == place.code.split("\n"):
        return None, False
    if fitted is None:
        return proposed, False
    before, after = place.file[: place.span.start - 1], place.file[place.span.end :]
    applies = (
        place.side == "head"
        and place.span.whole
        and not place.ambiguous
        and not is_notebook(place.path)  # Its lines are JSON strings, which the model did not see as such.
        and not (before and not after and before[-1].endswith("\r"))  # A last line may have no line end to tell by.
        and len(fitted) <= _LONGEST
        and not any(mark in line for line in (*place.lines, *fitted) for mark in _UNSAFE)
        and not _repeats_neighbours(fitted, place.lines, before, after)
        and (_parses(place.path, [*before, *fitted, *after]) or not _parses(place.path, place.file))
    )
    return "\n".join(fitted), applies


def with_safe_suggestion(concern: Concern, repo: Repository, head: str) -> Concern:
    """A suggestion is written as plain UTF-8, which would corrupt another encoding or drop a byte order mark."""
    if not concern.committable:
        return concern
    try:
        file = repo.decoded(head, concern.path)
        is_safe = file.codec == "utf_8" and not (file.has_bom and concern.start_line == 1)
    except UnreadableError:
        is_safe = False
    return concern.but(committable=is_safe)


def _indent(line: str) -> str:
    return line[: len(line) - len(line.lstrip())]


def _indents(lines: Sequence[str]) -> list[str]:
    return [_indent(line) for line in lines if line.strip()]


def _reindent(new: list[str], quoted: list[str], old: Sequence[str]) -> list[str] | None:
    """`new` with the file's indentation, or None where that would be a guess."""
    has, said, wants = _indents(new), _indents(quoted), _indents(old)
    kinds = set("".join(wants))

    def alike(indents: list[str]) -> bool:
        return not kinds or set("".join(indents)) <= kinds

    if has[0] == wants[0] and alike(has):
        return new
    # With the right kind of indentation at another depth, the model may have meant the move.
    lost = not has[0] or not alike(has[:1]) or has[0] == said[0]
    if lost and len(set(has)) == 1 and len(set(wants)) == 1:
        return [wants[0] + line.lstrip() if line.strip() else "" for line in new]
    shifted = len(said) > 1 and [wants[0] + indent for indent in said] == wants
    if shifted and not has[0] and alike(has):
        return [wants[0] + line if line.strip() else "" for line in new]
    return None


def _repeats_neighbours(new: list[str], old: Sequence[str], before: Sequence[str], after: Sequence[str]) -> bool:
    """Whether the replacement starts with lines that stand above the quote, or ends with ones below it."""

    def bare(lines: Sequence[str]) -> list[str]:
        return [line.strip() for line in lines if line.strip()]

    fresh, replaced, above, below = bare(new), bare(old), bare(before[-40:]), bare(after[:40])
    return any(
        replaced[:n] != fresh[:n] == above[-n:] or replaced[-n:] != fresh[-n:] == below[:n]
        for n in range(1, len(fresh) + 1)
    )


def _parses(path: str, lines: Sequence[str]) -> bool:
    if not path.endswith(".py"):
        return True
    try:
        parse("\n".join(lines))
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return False
    return True
