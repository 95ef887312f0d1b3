"""The definitions around a file's hunks."""

from collections.abc import Iterator

from decisis.analysis.symbols.outline import Definition, containing, outline
from decisis.analysis.symbols.source import Source
from decisis.analysis.symbols.uses import clip
from decisis.git.change import FileChange

WHOLE_LINES = 80
NEAR_LINES = 20
SIGNATURE_LINES = 25
MAX_ROWS = 160


def enclosing(file: FileChange, source: Source) -> Iterator[str]:
    definitions = outline(source)
    in_diff = {line.head for line in file.lines if line.head}
    spots: dict[Definition, list[int]] = {}
    for first, last in _changed_places(file):
        chain = [each for each in containing(definitions, first) if last in each.lines]
        if source.line(last).strip() and (chosen := _choose(chain, in_diff)):
            spots.setdefault(chosen, []).append(last)
    shown: set[int] = set()
    for definition in sorted(spots, key=lambda each: each.lines.start):
        rows = _rows(definition, spots[definition])
        if not (shown | in_diff).issuperset(rows):
            shown.update(rows)
            yield "\n".join([f"{file.path}: {definition.qualified}", *_numbered(source, rows, definition.lines[-1])])


def _changed_places(file: FileChange) -> Iterator[tuple[int, int]]:
    """Head lines that a definition must span: an added line, or the line before a removal and the one after it."""
    for hunk in file.hunks:
        previous, is_removing = 0, False
        for line in hunk.lines:
            if line.head and line.base is None:
                yield line.head, line.head
            elif line.head and is_removing and previous:
                yield previous, line.head if line.text.strip() else previous
            previous, is_removing = line.head or previous, line.head is None
        if is_removing and previous:
            yield previous, previous


def _choose(chain: list[Definition], in_diff: set[int]) -> Definition | None:
    """The outermost function that can be shown whole, or failing that the innermost definition."""
    functions = [each for each in chain if each.role == "function"]
    if not functions:
        return next((each for each in reversed(chain) if each.role != "value"), chain[0] if chain else None)
    unseen = [each for each in functions if not in_diff.issuperset(each.lines)]
    return next((each for each in unseen if len(each.lines) <= WHOLE_LINES), unseen[-1] if unseen else None)


def _rows(definition: Definition, spots: list[int]) -> list[int]:
    lines = definition.lines
    if len(lines) <= WHOLE_LINES:
        return list(lines)
    signature = range(lines.start, min(definition.body_line + 1, lines.start + SIGNATURE_LINES))
    reach = NEAR_LINES if definition.role == "function" else 0
    near = {line for spot in spots for line in range(spot - reach, spot + reach + 1)}
    return [line for line in lines if line in signature or line in near][:MAX_ROWS]


def _numbered(source: Source, rows: list[int], last: int) -> Iterator[str]:
    for row, following in zip(rows, [*rows[1:], last + 1], strict=True):
        yield f"{row}\t{clip(source.line(row), 240)}"
        if following != row + 1:
            yield "…"
