"""Where names are used, outside comments and strings. Matching is by name, not by type."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from decisis.analysis.symbols.languages import Language
from decisis.analysis.symbols.outline import containing, outline
from decisis.analysis.symbols.source import Source, descendants, line_of

if TYPE_CHECKING:
    from ast_grep_py import SgNode

MAX_CODE = 160
Kind = Literal["definition", "call", "other", "import"]


@dataclass(frozen=True, slots=True)
class Use:
    name: str
    kind: Kind
    path: str
    line: int
    code: str
    within: str = ""  # The enclosing definition; for a definition, itself.
    is_member: bool = False  # Written after a dot, or as a key.

    def __str__(self) -> str:
        place = f" (in {clip(self.within)})" if self.within else ""
        return f"{self.path}:{self.line}{place}: {clip(self.code.strip())}"


def uses_in(source: Source, names: Collection[str]) -> Iterator[Use]:
    definitions = outline(source)
    defined = {(each.name, each.line): each for each in definitions}
    for node in descendants(source.root, source.language.names, f"^({'|'.join(map(re.escape, names))})$"):
        name, line = node.text(), line_of(node)
        if definition := defined.pop((name, line), None):
            yield Use(name, "definition", source.path, line, source.line(line), definition.qualified)
            continue
        within = next((each.qualified for each in reversed(containing(definitions, line))), "")
        before, after = node.prev(), node.next()
        is_dotted = before is not None and before.kind() in (".", "?.", "optional_chain")
        is_key = "property" in node.kind() or (after is not None and after.kind() == "=" and before is None)
        is_key = is_key or source.line(line).lstrip().startswith(f"{name}:")
        kind = _kind(node, is_dotted, source.language)
        yield Use(name, kind, source.path, line, source.line(line), within, is_dotted or is_key)


def _kind(node: SgNode, is_dotted: bool, language: Language) -> Kind:
    kinds = [ancestor.kind() for ancestor in node.ancestors()]
    if any(kind in language.imports for kind in kinds[:4]):
        return "import"
    return "call" if any(kind in language.calls for kind in kinds[is_dotted : is_dotted + 1]) else "other"


def clip(text: str, limit: int = MAX_CODE) -> str:
    return text if len(text) <= limit else f"{text[: limit - 1]}…"


def within_budget(blocks: Iterable[str], limit: int, separator: str = "\n") -> str:
    """The blocks that fit, and a count of the others."""
    kept, left_out, room = [], 0, limit - 50
    for block in blocks:
        if len(block) + len(separator) <= room:
            kept.append(block)
            room -= len(block) + len(separator)
        else:
            left_out += 1
    return separator.join([*kept, f"({left_out} more left out for length)"] if left_out else kept)
