"""A change as definitions: which it touched, the code around each hunk, and who uses them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from decisis.analysis.symbols.callers import callers
from decisis.analysis.symbols.edits import Edit, edits_of
from decisis.analysis.symbols.enclosing import enclosing
from decisis.analysis.symbols.languages import language_of
from decisis.analysis.symbols.source import Sources
from decisis.analysis.symbols.uses import clip, within_budget
from decisis.git.change import Change, FileChange
from decisis.git.repository import Repository
from decisis.text.paths import is_test

MAX_FILES = 200
MAX_CHANGED = 8_000
MAX_ENCLOSING = 24_000
MAX_SIGNATURE = 300
LEAD = 60  # Characters kept before the first difference of two long signatures.
MAX_EDITS_A_FILE = 25


@dataclass(frozen=True)
class SymbolView:
    changed: str
    enclosing: str
    callers: str


def symbol_view(
    change: Change, files: Sequence[FileChange], repo: Repository, is_ignored: Callable[[str], bool]
) -> SymbolView:
    base, head = Sources(repo, change.base, is_ignored), Sources(repo, change.head, is_ignored)
    known = [file for file in files if file.hunks and language_of(file.path) and not is_ignored(file.path)]
    edits: list[Edit] = []
    changed: list[str] = []
    around: list[str] = []
    for file in sorted(known, key=lambda file: is_test(file.path))[:MAX_FILES]:
        old = None if file.status == "added" else base.parse_once(file.base_path)
        new = None if file.status == "deleted" else head.parse_once(file.path)
        if new:
            around += enclosing(file, new)
        comparable = (old or file.status == "added") and (new or file.status == "deleted")
        if comparable and (found := list(edits_of(file, old, new))):
            edits += found
            changed.append("\n".join([f"{file.path}:", *_summary(found)]))
    uses = callers(edits, head)
    return SymbolView(within_budget(changed, MAX_CHANGED), within_budget(around, MAX_ENCLOSING, "\n\n"), uses)


def _summary(edits: list[Edit]) -> Iterator[str]:
    detailed = [edit for edit in edits if edit.kind != "body changed"]
    yield from (f"  {edit.kind} {_describe(edit)}" for edit in detailed[:MAX_EDITS_A_FILE])
    if len(detailed) > MAX_EDITS_A_FILE:
        yield f"  and {len(detailed) - MAX_EDITS_A_FILE} more"
    if bodies := [edit.subject.qualified for edit in edits if edit.kind == "body changed"]:
        yield clip(f"  body changed: {', '.join(bodies)}", 1_000)


def _describe(edit: Edit) -> str:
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
