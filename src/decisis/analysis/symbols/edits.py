"""What a change did to the definitions of a file."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from decisis.analysis.symbols.outline import Definition, containing, outline
from decisis.analysis.symbols.source import Source
from decisis.git.change import FileChange

Kind = Literal["removed", "renamed", "re-signed", "body changed", "added"]


@dataclass(frozen=True, slots=True)
class Edit:
    kind: Kind
    path: str
    old: Sequence[Definition]  # Overloads share a name.
    new: Sequence[Definition]

    @property
    def subject(self) -> Definition:
        return (self.old or self.new)[-1]


def edits_of(file: FileChange, base: Source | None, head: Source | None) -> Iterator[Edit]:
    old, new = _by_name(base), _by_name(head)
    touched = _touched(old, base, file.removed) | _touched(new, head, file.added)
    gone, come = _only_in(old, new), _only_in(new, old)
    successors = {_shape(new[name][-1], head): name for name in come}
    for name in gone:
        shape = _shape(old[name][-1], base)
        if shape and (successor := successors.pop(shape, None)):
            come.remove(successor)
            yield Edit("renamed", file.path, old[name], new[successor])
        else:
            yield Edit("removed", file.path, old[name], ())
    for name in filter(old.__contains__, new):
        if [each.signature for each in old[name]] != [each.signature for each in new[name]]:
            yield Edit("re-signed", file.path, old[name], new[name])
        elif name in touched:
            yield Edit("body changed", file.path, old[name], new[name])
    yield from (Edit("added", file.path, (), new[name]) for name in come)


def _by_name(source: Source | None) -> dict[str, list[Definition]]:
    named: dict[str, list[Definition]] = {}
    for definition in outline(source) if source else ():
        if not definition.is_local:
            named.setdefault(definition.qualified, []).append(definition)
    return named


def _only_in(these: dict[str, list[Definition]], others: dict[str, list[Definition]]) -> list[str]:
    """Without the members that came or went with their owner."""
    names = these.keys() - others.keys()
    return [name for name in these if name in names and these[name][0].owner not in names]


def _touched(named: dict[str, list[Definition]], source: Source | None, lines: set[int]) -> set[str]:
    definitions = [definition for group in named.values() for definition in group]
    code = (line for line in lines if source and not is_idle(source.line(line)))
    chains = (containing(definitions, line) for line in code)
    return {min(chain, key=lambda each: len(each.lines)).qualified for chain in chains if chain}


def is_idle(line: str) -> bool:
    return line.strip() in ("", "*", "*/", "#") or line.lstrip().startswith(("# ", "//", "/*", "* "))


def _shape(definition: Definition, source: Source | None) -> tuple[str, ...]:
    """What a renamed definition keeps. A one-line value has too little to be told from another."""
    if source is None or (definition.role == "value" and len(definition.lines) == 1):
        return ()
    return definition.owner, *(source.line(line).replace(definition.name, "").strip() for line in definition.lines)
