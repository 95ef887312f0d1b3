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

_MOST_LINES = 15
# Committing a suggestion would damage a line that holds one of these: a carriage return, an undecodable character, a
# masked secret, or the mark of a cut.
_UNSAFE = ("\r", "\ufffd", MASK, " more characters]")


def prepare_suggestion(raised: RaisedConcern, place: Place) -> tuple[str | None, bool]:
    """Returns the replacement to show, if any, and whether it applies cleanly to the lines of `place`."""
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
        # The last line may lack the CRLF that the others have.
        and not (before and not after and before[-1].endswith("\r"))
        and len(fitted) <= _MOST_LINES
        and not any(mark in line for line in (*place.lines, *fitted) for mark in _UNSAFE)
        and not _repeats_neighbours(fitted, place.lines, before, after)
        and (_parses(place.path, [*before, *fitted, *after]) or not _parses(place.path, place.file))
    )
    return "\n".join(fitted), applies


def with_safe_suggestion(concern: Concern, repo: Repository, head: str) -> Concern:
    """Makes a suggestion uncommittable if GitHub, which writes plain UTF-8, would damage the file's encoding."""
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
    """Gives the suggested lines the indentation of the file's `old` lines. Returns None if that would be a guess."""
    in_new, in_quote, in_file = _indents(new), _indents(quoted), _indents(old)
    characters = set("".join(in_file))

    def uses_same_characters(indents: list[str]) -> bool:
        return not characters or set("".join(indents)) <= characters

    if in_new[0] == in_file[0] and uses_same_characters(in_new):
        return new
    # A different depth alone may be intended. The model lost the indentation only in these cases.
    is_lost = not in_new[0] or not uses_same_characters(in_new[:1]) or in_new[0] == in_quote[0]
    if is_lost and len(set(in_new)) == 1 and len(set(in_file)) == 1:
        return [in_file[0] + line.lstrip() if line.strip() else "" for line in new]
    was_dedented = len(in_quote) > 1 and [in_file[0] + indent for indent in in_quote] == in_file
    if was_dedented and not in_new[0] and uses_same_characters(in_new):
        return [in_file[0] + line if line.strip() else "" for line in new]
    return None


def _repeats_neighbours(new: list[str], old: Sequence[str], before: Sequence[str], after: Sequence[str]) -> bool:
    """Tells whether the replacement starts with the lines above the quote, or ends with those below it."""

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
