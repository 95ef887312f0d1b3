"""Finds definitions by name, and shows their code."""

import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass

from decisis.analysis.symbols.outline import Definition, outline
from decisis.analysis.symbols.references import MAX_FILES, within_budget
from decisis.analysis.symbols.source import ParsedFiles, any_word, clip
from decisis.git.repository import Match
from decisis.text.paths import is_test, path_label

_SHOWN = 3
_LINES = 200
_CHARACTERS = 12_000
_GUESSED_LINES = 40
_LIST_CHARACTERS = 2_000
_KEYWORDS = "def|class|func|function|fn|fun|sub|type|interface|enum|struct|trait|module|object|record|const|let|var|val"


@dataclass(frozen=True, slots=True)
class Located:
    path: str
    definition: Definition


def mentions_of(names: Collection[str], files: ParsedFiles) -> list[Match]:
    return [match for match in files.repo.grep(files.commit, any_word(names)) if not files.is_ignored(match.path)]


def likely_definitions(names: Collection[str], mentions: Iterable[Match]) -> list[Match]:
    """The mentions that look like a definition of one of these names, in any language. Tests come last."""
    after_keyword = rf"\b(?:{_KEYWORDS})[\s*]+(?:\([^)]*\)\s*|self\.)?"
    after_modifiers = r"^\s*(?!return |await |if |new )(?:[\w<>\[\],*&:?]+\s+){0,6}[*&]?(?:\w+::)?"
    opens_or_assigns = r"\s*(?:[(<].*[{(,]\s*$|\([^;]*\)\s*\{|(?::[^=]*)?=[^=])"
    name = any_word(names)
    shape = re.compile(f"{after_keyword}{name}|{after_modifiers}{name}{opens_or_assigns}")
    found = [match for match in mentions if shape.search(match.text[:300])]
    return sorted(found, key=lambda match: is_test(match.path))


def numbered(lines: list[str], rows: Iterable[int], last: int) -> Iterator[str]:
    """Yields these rows with their numbers, and a mark for each gap before line `last`."""
    numbers = list(rows)
    for row, following in zip(numbers, [*numbers[1:], last + 1], strict=False):
        yield f"{row}\t{clip(lines[min(row, len(lines)) - 1].rstrip(), 240)}"
        if following != row + 1:
            yield "…"


def outline_text(path: str, files: ParsedFiles, within: range) -> str:
    """Lists the functions and types that start in these lines. Empty for a language without a parser."""
    source = files.parse(path)
    rows = (
        f"{each.lines.start}-{each.lines[-1]} {each.qualified}"
        for each in (outline(source) if source else ())
        if each.role != "value" and not each.is_local and each.lines.start in within
    )
    return within_budget(rows, 6_000)


def read_definition(name: str, place: str, files: ParsedFiles) -> str:
    """Shows the definitions of `name` or `Owner.name`. `place` is a file or a folder, or empty for anywhere."""
    *owners, word = re.split(r"\.|::", name.strip().removesuffix("()"))
    if not re.fullmatch(r"#?[\w$-]{1,200}", word):
        return "Give one identifier, such as `total` or `Cart.total`."

    def is_there(path: str) -> bool:
        return not place or f"{path}/".startswith(f"{place.rstrip('/')}/")

    mentions = [match for match in mentions_of([word], files) if is_there(match.path)]
    likely = likely_definitions([word], mentions)
    found: list[Located] = []
    parsed = set()
    # A field or an unusual definition looks like any other mention, so the files that mention it are parsed too.
    for path in list(dict.fromkeys(match.path for match in [*likely, *mentions]))[:MAX_FILES]:
        if source := files.parse_once(path):
            parsed.add(path)
            found += (Located(path, each) for each in outline(source) if each.name == word)
    guessed = [match for match in likely if match.path not in parsed]
    if owners and (owned := [each for each in found if _belongs_to(each, owners[-1])]):
        return _show_parsed(owned, files)
    if found:
        note = [f"None is defined in `{owners[-1]}` itself. Others of that name:"] if owners else []
        others = ["Perhaps also defined at:", _places(guessed)] if guessed else []
        return "\n".join([*note, _show_parsed(found, files), *others])
    if guessed:
        guessed.sort(key=lambda match: bool(owners) and owners[-1] not in (files.text(match.path) or ""))
        return _show_guessed(guessed, files)
    missing = f"Found no definition of `{word}` in {place or 'the repository'}."
    return f"{missing} It is mentioned at:\n{_places(mentions)}" if mentions else missing


def _belongs_to(found: Located, owner: str) -> bool:
    if found.definition.owner:
        return found.definition.owner.rpartition(".")[2] == owner
    return owner in re.split(r"[/.]", found.path)


def _show_parsed(found: list[Located], files: ParsedFiles) -> str:
    found = sorted(found, key=lambda each: (is_test(each.path), each.definition.is_local))
    blocks: list[str] = []
    listed = []
    for each in found:
        lines = each.definition.lines
        heading = f"{path_label(each.path)}: {each.definition.qualified}, lines {lines.start}-{lines[-1]}"
        is_double = is_test(each.path) and not is_test(found[0].path)
        if is_double or len(blocks) == _SHOWN or sum(map(len, blocks)) > _CHARACTERS / 2:
            listed.append(heading)
            continue
        is_long_type = each.definition.role == "type" and len(lines) > _LINES
        rows = lines[: _GUESSED_LINES if is_long_type else _LINES]
        code = numbered((files.text(each.path) or "").split("\n"), rows, lines[-1])
        members = [outline_text(each.path, files, lines[1:])] if is_long_type else []
        blocks.append("\n".join([heading, clip("\n".join(code), _CHARACTERS), *members]))
    if listed:
        blocks.append(f"Also defined (give a path or an owner):\n{within_budget(listed, _LIST_CHARACTERS)}")
    return "\n\n".join(blocks)


def _show_guessed(matches: list[Match], files: ParsedFiles) -> str:
    blocks = ["Matched by text, so a definition may end before or after the lines shown."]
    for match in matches[:_SHOWN]:
        if text := files.text(match.path):
            lines = text.removesuffix("\n").split("\n")
            rows = range(match.line, min(match.line + _GUESSED_LINES, len(lines) + 1))
            blocks.append("\n".join([path_label(match.path), *numbered(lines, rows, len(lines))]))
    if rest := matches[_SHOWN:]:
        blocks.append(f"Perhaps also defined at:\n{_places(rest)}")
    return "\n\n".join(blocks)


def _places(matches: Iterable[Match]) -> str:
    rows = (f"{path_label(match.path)}:{match.line}: {clip(match.text.strip())}" for match in matches)
    return within_budget(rows, _LIST_CHARACTERS)
