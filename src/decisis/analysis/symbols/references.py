"""Finds where a name is used outside comments and strings. It matches by name, not by type."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from decisis.analysis.symbols.outline import containing, outline
from decisis.analysis.symbols.source import (
    Language,
    ParsedFile,
    ParsedFiles,
    any_word,
    clip,
    descendants,
    language_of,
    line_of,
)
from decisis.git.repository import Match, Repository
from decisis.text.paths import is_test

Kind = Literal["definition", "call", "other", "import"]

MAX_FILES = 80
_SECTIONS = {  # Each section's heading and its size limit in characters.
    "definition": ("Definitions", 2_000),
    "call": ("Calls", 6_000),
    "import": ("Imports", 1_500),
    "other": ("Other uses", 3_500),
    "text": ("Text matches in files that were not parsed", 2_000),
}

if TYPE_CHECKING:
    from ast_grep_py import SgNode


@dataclass(frozen=True, slots=True)
class Reference:
    name: str
    kind: Kind
    path: str
    line: int
    code: str
    within: str = ""  # The name of the enclosing definition. A definition has its own name here.
    is_member: bool = False  # Written after a dot, or as a key.

    def __str__(self) -> str:
        place = f" (in {clip(self.within)})" if self.within else ""
        return f"{self.path}:{self.line}{place}: {clip(self.code.strip())}"


def uses_in(source: ParsedFile, names: Collection[str]) -> Iterator[Reference]:
    definitions = outline(source)
    defined = {(each.name, each.line): each for each in definitions}
    for node in descendants(source.root, source.language.names, f"^({'|'.join(map(re.escape, names))})$"):
        name, line = node.text(), line_of(node)
        if definition := defined.pop((name, line), None):
            yield Reference(name, "definition", source.path, line, source.line(line), definition.qualified)
            continue
        within = next((each.qualified for each in reversed(containing(definitions, line))), "")
        before, after = node.prev(), node.next()
        is_dotted = before is not None and before.kind() in (".", "?.", "optional_chain")
        is_key = "property" in node.kind() or (after is not None and after.kind() == "=" and before is None)
        is_key = is_key or source.line(line).lstrip().startswith(f"{name}:")
        kind = _kind(node, is_dotted, source.language)
        yield Reference(name, kind, source.path, line, source.line(line), within, is_dotted or is_key)


def _kind(node: SgNode, is_dotted: bool, language: Language) -> Kind:
    kinds = [ancestor.kind() for ancestor in node.ancestors()]
    if any(kind in language.imports for kind in kinds[:4]):
        return "import"
    return "call" if any(kind in language.calls for kind in kinds[is_dotted : is_dotted + 1]) else "other"


def within_budget(blocks: Iterable[str], limit: int, separator: str = "\n") -> str:
    """Joins the blocks that fit in `limit` characters, and says how many were left out."""
    kept, left_out, room = [], 0, limit - 50
    for block in blocks:
        if len(block) + len(separator) <= room:
            kept.append(block)
            room -= len(block) + len(separator)
        else:
            left_out += 1
    return separator.join([*kept, f"({left_out} more left out for length)"] if left_out else kept)


def find_references(name: str, commit: str, repo: Repository, is_ignored: Callable[[str], bool]) -> str:
    *owners, word = re.split(r"\.|::", name.strip().removesuffix("()"))
    if not re.fullmatch(r"#?[\w$-]{1,200}", word):
        return "Give one identifier, such as `total` or `Cart.total`."
    owner = owners[-1] if owners else ""
    matches: dict[str, list[Match]] = {}
    for match in repo.grep(commit, any_word([word])):
        matches.setdefault(match.path, []).append(match)
    sources = ParsedFiles(repo, commit, is_ignored)
    paths = [path for path in matches if not is_ignored(path)]
    without_owner = {path for path in paths if owner and owner not in (sources.text(path) or "")}
    paths.sort(key=lambda path: (not language_of(path), is_test(path), path in without_owner, path))
    sections: dict[str, list[Reference]] = {kind: [] for kind in _SECTIONS}
    for index, path in enumerate(paths):
        if source := sources.parse_once(path) if index < MAX_FILES else None:
            for use in uses_in(source, [word]):
                sections[use.kind].append(use)
        else:
            sections["text"] += (Reference(word, "other", path, match.line, match.text) for match in matches[path])
    if owner:
        own = [use for use in sections["definition"] if f".{use.within}".endswith(f".{owner}.{word}")]
        sections["definition"].sort(key=lambda use: use not in own)
        for kind in ("call", "import", "other") if own else ():
            sections[kind] = [use for use in sections[kind] if use.is_member]
    blocks = [
        f"{heading} ({len(rows)}):\n{within_budget(rows, limit)}"
        for kind, (heading, limit) in _SECTIONS.items()
        if (rows := list(dict.fromkeys(map(str, sections[kind]))))
    ]
    if not blocks:
        return f"No code defines or uses `{word}`. Comments and strings of parsed files were not searched."
    return "\n\n".join([f"`{word}`, matched by name and not by type:", *blocks])
