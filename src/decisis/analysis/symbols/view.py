"""Describes a change for the reviewers: the definitions it touched, the code around each hunk, and the callers."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from decisis.analysis.symbols.changes import DefinitionChange, callers, changed_definitions
from decisis.analysis.symbols.outline import Definition, containing, outline
from decisis.analysis.symbols.references import within_budget
from decisis.analysis.symbols.source import ParsedFile, ParsedFiles, clip, language_of
from decisis.git.change import Change, FileChange
from decisis.git.repository import Repository
from decisis.text.paths import is_test

MAX_FILES = 200
MAX_CHANGED = 8_000
MAX_ENCLOSING = 24_000
MAX_SIGNATURE = 300
LEAD = 60  # Characters kept before the first difference of two long signatures.
MAX_EDITS_A_FILE = 25

WHOLE_LINES = 80
NEAR_LINES = 20
SIGNATURE_LINES = 25
MAX_ROWS = 160


@dataclass(frozen=True)
class SymbolView:
    changed: str
    enclosing: str
    callers: str


def symbol_view(
    change: Change, files: Sequence[FileChange], repo: Repository, is_ignored: Callable[[str], bool]
) -> SymbolView:
    base, head = ParsedFiles(repo, change.base, is_ignored), ParsedFiles(repo, change.head, is_ignored)
    known = [file for file in files if file.hunks and language_of(file.path) and not is_ignored(file.path)]
    edits: list[DefinitionChange] = []
    changed: list[str] = []
    around: list[str] = []
    for file in sorted(known, key=lambda file: is_test(file.path))[:MAX_FILES]:
        old = None if file.status == "added" else base.parse_once(file.base_path)
        new = None if file.status == "deleted" else head.parse_once(file.path)
        if new:
            around += enclosing(file, new)
        comparable = (old or file.status == "added") and (new or file.status == "deleted")
        if comparable and (found := list(changed_definitions(file, old, new))):
            edits += found
            changed.append("\n".join([f"{file.path}:", *_summary(found)]))
    uses = callers(edits, head)
    return SymbolView(within_budget(changed, MAX_CHANGED), within_budget(around, MAX_ENCLOSING, "\n\n"), uses)


def _summary(edits: list[DefinitionChange]) -> Iterator[str]:
    detailed = [edit for edit in edits if edit.kind != "body changed"]
    yield from (f"  {edit.kind} {_describe(edit)}" for edit in detailed[:MAX_EDITS_A_FILE])
    if len(detailed) > MAX_EDITS_A_FILE:
        yield f"  and {len(detailed) - MAX_EDITS_A_FILE} more"
    if bodies := [edit.subject.qualified for edit in edits if edit.kind == "body changed"]:
        yield clip(f"  body changed: {', '.join(bodies)}", 1_000)


def _describe(edit: DefinitionChange) -> str:
    name = edit.subject.qualified
    if edit.kind == "renamed":
        return f"{name} to {edit.new[-1].qualified}"
    if edit.kind != "re-signed":
        signature = clip(edit.subject.signature, MAX_SIGNATURE)
        return name if signature == edit.subject.name or is_test(edit.path) else f"{name}: {signature}"
    olds, delta = ([each.signature for each in side] for side in (edit.old, edit.new))
    old = next((each for each in reversed(olds) if each not in delta), olds[-1])
    new = next((each for each in reversed(delta) if each not in olds), delta[-1])
    same = next((index for index, (a, b) in enumerate(zip(old, new, strict=False)) if a != b), min(len(old), len(new)))
    if max(len(old), len(new)) > MAX_SIGNATURE and same > LEAD:
        old, new = f"…{old[same - LEAD :]}", f"…{new[same - LEAD :]}"
    overloads = f" (signatures: {len(olds)} before, {len(delta)} now)" if len(olds + delta) > 2 else ""
    return f"{name}{overloads}\n    was: {clip(old, MAX_SIGNATURE)}\n    now: {clip(new, MAX_SIGNATURE)}"


def enclosing(file: FileChange, source: ParsedFile) -> Iterator[str]:
    definitions = outline(source)
    in_diff = {line.head for line in file.lines if line.head}
    edited_lines: dict[Definition, list[int]] = {}
    for first, last in _changed_places(file):
        chain = [each for each in containing(definitions, first) if last in each.lines]
        if source.line(last).strip() and (chosen := _choose(chain, in_diff)):
            edited_lines.setdefault(chosen, []).append(last)
    shown: set[int] = set()
    for definition in sorted(edited_lines, key=lambda each: each.lines.start):
        rows = _rows(definition, edited_lines[definition])
        if not (shown | in_diff).issuperset(rows):
            shown.update(rows)
            yield "\n".join([f"{file.path}: {definition.qualified}", *_numbered(source, rows, definition.lines[-1])])


def _changed_places(file: FileChange) -> Iterator[tuple[int, int]]:
    """Yields a pair of head lines for each edit: an added line twice, or the lines on either side of a removal."""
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


def _rows(definition: Definition, edited_lines: list[int]) -> list[int]:
    lines = definition.lines
    if len(lines) <= WHOLE_LINES:
        return list(lines)
    signature = range(lines.start, min(definition.body_line + 1, lines.start + SIGNATURE_LINES))
    reach = NEAR_LINES if definition.role == "function" else 0
    near = {line for edited in edited_lines for line in range(edited - reach, edited + reach + 1)}
    return [line for line in lines if line in signature or line in near][:MAX_ROWS]


def _numbered(source: ParsedFile, rows: list[int], last: int) -> Iterator[str]:
    for row, following in zip(rows, [*rows[1:], last + 1], strict=True):
        yield f"{row}\t{clip(source.line(row), 240)}"
        if following != row + 1:
            yield "…"
