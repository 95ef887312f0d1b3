"""Describes a change for the reviewers: the definitions that it edits, those that it relies on, and the callers."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

from decisis.analysis.symbols.changes import DefinitionChange, callers, changed_definitions
from decisis.analysis.symbols.definitions import numbered
from decisis.analysis.symbols.outline import Definition, containing, outline
from decisis.analysis.symbols.references import within_budget
from decisis.analysis.symbols.relied_on import NameUse, new_uses, relied_on
from decisis.analysis.symbols.source import ParsedFile, ParsedFiles, clip, language_of
from decisis.git.change import Change, FileChange
from decisis.git.repository import Repository
from decisis.text.paths import is_test

MAX_FILES = 200
MAX_CHANGED = 4_000
MAX_ENCLOSING = 12_000
MAX_RELIED_ON = 5_000
MAX_SIGNATURE = 300
LEAD = 60  # Characters kept before the first difference of two long signatures.
MAX_EDITS_A_FILE = 25

WHOLE_LINES = 80
NEAR_LINES = 20
SIGNATURE_LINES = 25
MAX_ROWS = 160
REPEATED_LINES = 8


@dataclass(frozen=True)
class SymbolView:
    changed: str
    enclosing: str
    relied_on: str
    callers: str


def symbol_view(
    change: Change, files: Sequence[FileChange], repo: Repository, is_ignored: Callable[[str], bool]
) -> SymbolView:
    base, head = ParsedFiles(repo, change.base, is_ignored), ParsedFiles(repo, change.head, is_ignored)
    known = [file for file in files if file.hunks and language_of(file.path) and not is_ignored(file.path)]
    edits: list[DefinitionChange] = []
    changed: list[str] = []
    around: list[str] = []
    uses: list[NameUse] = []
    shown = {file.path: {line.head for line in file.lines if line.head} for file in known}
    only_tests = all(is_test(file.path) for file in files)
    # The most edited source file is likely to hold the central definition, so it gets room first.
    for file in sorted(known, key=lambda file: (is_test(file.path), -len(file.added) - len(file.removed)))[:MAX_FILES]:
        is_central = only_tests or not is_test(file.path)
        old = None if file.status == "added" else base.parse_once(file.base_path)
        new = None if file.status == "deleted" else head.parse_once(file.path)
        if new and is_central:
            around += enclosing(file, new, shown[file.path])
            uses += new_uses(file, new)
        comparable = (old or file.status == "added") and (new or file.status == "deleted")
        if comparable and (found := list(changed_definitions(file, old, new))):
            edits += found
            if notable := [edit for edit in found if is_central or edit.kind not in ("added", "body changed")]:
                changed.append("\n".join([f"{file.path}:", *_summary(notable)]))
    return SymbolView(
        changed=within_budget(changed, MAX_CHANGED),
        enclosing=within_budget(around, MAX_ENCLOSING, "\n\n"),
        relied_on=within_budget(relied_on(uses, head, shown), MAX_RELIED_ON, "\n\n"),
        callers=callers(edits, head),
    )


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


def enclosing(file: FileChange, source: ParsedFile, shown: set[int]) -> Iterator[str]:
    """Yields the edited definitions, the most edited first, and adds their lines to `shown`."""
    definitions = outline(source)
    in_diff = {line.head for line in file.lines if line.head}
    edited_lines: dict[Definition, list[int]] = {}
    for first, last in _changed_places(file):
        chain = [each for each in containing(definitions, first) if last in each.lines]
        if source.line(last).strip() and (chosen := _choose(chain, in_diff)):
            edited_lines.setdefault(chosen, []).append(last)
    for definition in sorted(edited_lines, key=lambda each: (each.role != "function", -len(edited_lines[each]))):
        rows = _rows(definition, edited_lines[definition])
        if not shown.issuperset(rows):
            shown.update(rows)
            code = numbered(source.lines, _without_long_runs(rows, file.added), definition.lines[-1])
            yield "\n".join([f"{file.path}: {definition.qualified}", *code])


def _without_long_runs(rows: list[int], added: set[int]) -> list[int]:
    """Leaves out the middle of each long run of added lines, which the diff has in one piece."""
    kept = []
    for is_added, group in groupby(rows, key=added.__contains__):
        run = list(group)
        kept += [run[0], run[-1]] if is_added and len(run) > REPEATED_LINES else run
    return kept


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
    if len(lines) <= (WHOLE_LINES if definition.role == "function" else NEAR_LINES):
        return list(lines)
    signature = range(lines.start, min(definition.body_line + 1, lines.start + SIGNATURE_LINES))
    reach = NEAR_LINES if definition.role == "function" else 0
    near = {line for edited in edited_lines for line in range(edited - reach, edited + reach + 1)}
    return [line for line in lines if line in signature or line in near][:MAX_ROWS]
