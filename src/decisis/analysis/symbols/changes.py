"""Finds the definitions that a change touched, and lists the code that uses them."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from posixpath import commonpath, dirname
from typing import Literal

from decisis.analysis.symbols.outline import Definition, containing, outline
from decisis.analysis.symbols.references import Reference, uses_in, within_budget
from decisis.analysis.symbols.source import ParsedFile, ParsedFiles, any_word, language_of
from decisis.errors import DecisisError
from decisis.git.change import FileChange
from decisis.text.paths import is_test
from decisis.text.words import counted

Kind = Literal["removed", "renamed", "re-signed", "body changed", "added"]

MAX_CHARACTERS = 4_000
MAX_NAMES = 60
MAX_FILES_A_NAME = 12
MAX_PARSED_CHARACTERS = 2_000_000
COMMON_FILES = 150
COMMON_DEFINITIONS = 4
# How many uses are shown for each kind of change, in the order in which the kinds are listed.
_SHOWN = {"removed": 8, "renamed": 8, "re-signed": 8, "body changed": 3}
COMMON_NAME = re.compile(
    r"(?i)..?|__\w+__|[gs]et|add|run|new|main|init|name|type|value|data|key|keys|items|path|string|error|len|length"
    r"|close|read|write|update|append|push|map|join|exports|default"
)
_PREFACE = "Uses at the head, matched by name: some may be of another definition with the same name."


@dataclass(frozen=True, slots=True)
class DefinitionChange:
    kind: Kind
    path: str
    old: Sequence[Definition]  # There are several when overloads share a name.
    new: Sequence[Definition]

    @property
    def subject(self) -> Definition:
        return (self.old or self.new)[-1]


def changed_definitions(
    file: FileChange, base: ParsedFile | None, head: ParsedFile | None
) -> Iterator[DefinitionChange]:
    old, new = _by_name(base), _by_name(head)
    touched = _touched(old, base, file.removed) | _touched(new, head, file.added)
    gone, added = _only_in(old, new), _only_in(new, old)
    successors = {_shape(new[name][-1], head): name for name in added}
    for name in gone:
        shape = _shape(old[name][-1], base)
        if shape and (successor := successors.pop(shape, None)):
            added.remove(successor)
            yield DefinitionChange("renamed", file.path, old[name], new[successor])
        else:
            yield DefinitionChange("removed", file.path, old[name], ())
    for name in filter(old.__contains__, new):
        if [each.signature for each in old[name]] != [each.signature for each in new[name]]:
            yield DefinitionChange("re-signed", file.path, old[name], new[name])
        elif name in touched:
            yield DefinitionChange("body changed", file.path, old[name], new[name])
    yield from (DefinitionChange("added", file.path, (), new[name]) for name in added)


def _by_name(source: ParsedFile | None) -> dict[str, list[Definition]]:
    named: dict[str, list[Definition]] = {}
    for definition in outline(source) if source else ():
        if not definition.is_local:
            named.setdefault(definition.qualified, []).append(definition)
    return named


def _only_in(these: dict[str, list[Definition]], others: dict[str, list[Definition]]) -> list[str]:
    """The names that only `these` has, except for members that were added or removed along with their class."""
    names = these.keys() - others.keys()
    return [name for name in these if name in names and these[name][0].owner not in names]


def _touched(named: dict[str, list[Definition]], source: ParsedFile | None, lines: set[int]) -> set[str]:
    definitions = [definition for group in named.values() for definition in group]
    code = (line for line in lines if source and not is_blank_or_comment(source.line(line)))
    chains = (containing(definitions, line) for line in code)
    return {min(chain, key=lambda each: len(each.lines)).qualified for chain in chains if chain}


def is_blank_or_comment(line: str) -> bool:
    return line.strip() in ("", "*", "*/", "#") or line.lstrip().startswith(("# ", "//", "/*", "* "))


def _shape(definition: Definition, source: ParsedFile | None) -> tuple[str, ...]:
    """The definition's text without its name, to recognise a rename.

    Empty for a one-line value, which is too short to be told from another.
    """
    if source is None or (definition.role == "value" and len(definition.lines) == 1):
        return ()
    return definition.owner, *(source.line(line).replace(definition.name, "").strip() for line in definition.lines)


def callers(edits: Sequence[DefinitionChange], head: ParsedFiles) -> str:
    ranked = [edit for kind in _SHOWN for edit in edits if edit.kind == kind]
    wanted = [edit for edit in ranked if _has_callers(edit) and not COMMON_NAME.fullmatch(_called(edit)[0])][:MAX_NAMES]
    if not wanted:
        return ""
    try:
        holders = _mentions_by_file({_called(edit)[0] for edit in wanted}, head)
    except DecisisError as error:
        return f"The search for uses failed: {error}"
    candidates = [(edit, _candidates(edit, holders)) for edit in wanted]
    candidates = [(edit, paths) for edit, paths in candidates if len(paths) <= COMMON_FILES]
    uses: dict[str, list[Reference]] = {}
    parsed = 0
    for path in dict.fromkeys(path for _, paths in candidates for path in paths[:MAX_FILES_A_NAME]):
        if parsed < MAX_PARSED_CHARACTERS and (source := head.parse_once(path)):
            parsed += len(source.text)
            uses[path] = list(uses_in(source, holders[path]))
    blocks = [block for edit, paths in candidates if (block := _block(edit, paths, uses))]
    return within_budget([_PREFACE, *dict.fromkeys(blocks)], MAX_CHARACTERS, "\n\n") if blocks else ""


def _has_callers(edit: DefinitionChange) -> bool:
    if edit.kind == "body changed":
        return edit.subject.role != "type" and not is_test(edit.path)
    return not is_test(edit.path) or edit.subject.role != "value"


def _called(edit: DefinitionChange) -> tuple[str, bool]:
    """The name that callers write, and whether it is a member. A constructor is called by its class's name."""
    language, subject = language_of(edit.path), edit.subject
    if language and subject.name == language.constructor and subject.owner:
        return subject.owner.rpartition(".")[2], False
    return subject.name, bool(subject.owner)


def _mentions_by_file(names: set[str], head: ParsedFiles) -> dict[str, set[str]]:
    """Maps each file that mentions any of these names to the names that it mentions."""
    pattern = re.compile(any_word(names))
    holders: dict[str, set[str]] = {}
    for match in head.repo.grep(head.commit, pattern.pattern):
        holders.setdefault(match.path, set()).update(pattern.findall(match.text))
    return {path: found for path, found in holders.items() if found and not head.is_ignored(path)}


def _candidates(edit: DefinitionChange, holders: dict[str, set[str]]) -> list[str]:
    name, own = _called(edit)[0], language_of(edit.path)
    paths = (path for path, names in holders.items() if name in names)
    related = [path for path in paths if own and (other := language_of(path)) and other.family == own.family]
    if name.startswith("#"):
        related = [path for path in related if path == edit.path]
    elif own and own.family == "go" and not name[0].isupper():
        related = [path for path in related if dirname(path) == dirname(edit.path)]
    return sorted(related, key=lambda path: (is_test(path), -len(commonpath([path, edit.path])), path))


def _block(edit: DefinitionChange, paths: list[str], uses: dict[str, list[Reference]]) -> str:
    name, is_member = _called(edit)
    found = [use for path in paths for use in uses.get(path, ()) if use.name == name]
    namesakes = [use for use in found if use.kind == "definition" and ("." in use.within) == is_member]
    others = {use.path: use for use in namesakes if use.path != edit.path or use.within != edit.subject.qualified}
    if len({(use.path, use.within) for use in namesakes}) > COMMON_DEFINITIONS:
        return ""
    is_gone = edit.kind in ("removed", "renamed")
    kept = {
        (use.path, use.line): use
        for use in found
        if use.kind != "definition"
        and (use.is_member if is_member else use.path == edit.path or use.path not in others)
        and (use.kind != "import" or is_gone or f"{name} as " in use.code)
    }
    rows = _varied([use for use in kept.values() if _is_real_use(use, edit)])
    unread = sum(path not in uses for path in paths)
    heading = f"{edit.subject.qualified} ({edit.kind}, {edit.path})"
    if not rows:
        return f"{heading}: no use found" if is_gone and not (kept or unread or namesakes or is_test(edit.path)) else ""
    in_source = [use for use in rows if not is_test(use.path)]
    shown = (in_source or rows[:1] if edit.kind == "body changed" else rows)[: _SHOWN[edit.kind]]
    notes = [f"also defined: {use.within} at {use.path}:{use.line}" for use in others.values() if use.path != edit.path]
    if len(rows) > len(shown):
        notes.append(f"and {len(rows) - len(shown)} more")
    if unread:
        notes.append(f"the name is in {counted(unread, 'more file')}")
    return "\n".join([f"{heading}:", *map(str, shown), *([f"({'; '.join(notes)})"] if notes else [])])


def _is_real_use(use: Reference, edit: DefinitionChange) -> bool:
    """A one-word field such as `msg` has namesakes everywhere, so only uses in its own file are trusted."""
    subject = edit.subject
    is_plain_field = subject.role == "value" and subject.owner and re.fullmatch(r"[A-Za-z][a-z]*", subject.name)
    return not is_plain_field or use.path == edit.path


def _varied(uses: list[Reference]) -> list[Reference]:
    """Sorts source before tests and calls before other uses, and spreads the first rows over different callers."""
    seen: Counter[tuple[str, str]] = Counter()
    ranks = {}
    for use in uses:
        seen[use.path, use.within] += 1
        ranks[use] = is_test(use.path), use.kind != "call", seen[use.path, use.within]
    return sorted(uses, key=ranks.__getitem__)
