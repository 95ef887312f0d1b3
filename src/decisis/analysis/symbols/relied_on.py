"""Shows the repository's own definitions that a change's added lines newly use. An unclear name is left out."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from posixpath import basename, dirname, splitext
from re import findall

from decisis.analysis.symbols.changes import COMMON_NAME, MAX_PARSED_CHARACTERS
from decisis.analysis.symbols.definitions import Located, likely_definitions, mentions_of, numbered
from decisis.analysis.symbols.outline import containing, outline
from decisis.analysis.symbols.source import ParsedFile, ParsedFiles, descendants, language_of, line_of
from decisis.errors import DecisisError
from decisis.git.change import FileChange
from decisis.text.paths import is_test

MAX_NAMES = 150
MAX_LINES = {"function": 45, "type": 15, "value": 10}


@dataclass(frozen=True, slots=True)
class NameUse:
    path: str
    name: str
    receiver: str  # What stands before the dot. Empty for a bare name.
    owner: str  # The class in whose code it stands.
    is_call: bool
    imported: frozenset[str]  # The words of the import that brings in the name or its receiver.


def new_uses(file: FileChange, source: ParsedFile) -> Iterator[NameUse]:
    """The names on the added lines that the same hunk's removed lines did not have."""
    language, definitions = source.language, outline(source)
    imports = [frozenset(findall(r"[\w$]+", node.text())) for node in descendants(source.root, language.imports)]
    old_names: dict[int, set[str]] = {}
    for hunk in file.hunks:
        removed = set(findall(r"[\w$#]+", " ".join(line.text for line in hunk.lines if line.head is None)))
        old_names |= {line.head: removed for line in hunk.lines if line.head and line.base is None}
    for node in descendants(source.root, language.names):
        line, name = line_of(node), node.text()
        if line not in old_names or name in old_names[line]:
            continue
        kinds = [ancestor.kind() for ancestor in node.ancestors()]
        dot, after = node.prev(), node.next()
        if any(kind in language.imports for kind in kinds) or (after and after.kind() == "=" and not dot):
            continue
        before = dot.prev() if dot and dot.kind() in (".", "?.", "optional_chain") else None
        receiver = before.text() if before else ""
        owner = next((each.owner for each in containing(definitions, line) if each.owner), "")
        is_call = kinds[bool(receiver)] in language.calls
        imported = next((words for words in imports if (receiver or name) in words), frozenset[str]())
        yield NameUse(source.path, name, receiver, owner, is_call, imported)


def relied_on(uses: Sequence[NameUse], head: ParsedFiles, shown: Mapping[str, set[int]]) -> Iterator[str]:
    """Yields each used definition's code, called ones first. `shown` holds the lines that the reviewer already has."""
    ordered = sorted(dict.fromkeys(uses), key=lambda use: not use.is_call)
    names = list(dict.fromkeys(use.name for use in ordered if len(use.name) > 2))[:MAX_NAMES]
    try:
        defined = _definitions(names, {use.path for use in uses}, head) if names else {}
    except DecisisError:
        return  # The search took too long. The reviewer can still read a definition with its tools.
    for found in dict.fromkeys(_resolve(use, defined.get(use.name, [])) for use in ordered):
        if found and found.definition.line not in shown.get(found.path, ()):
            lines = found.definition.lines
            rows = lines[: MAX_LINES[found.definition.role]]
            code = numbered((head.text(found.path) or "").split("\n"), rows, lines[-1])
            yield "\n".join([f"{found.path}: {found.definition.qualified}", *code])


def _definitions(names: list[str], changed: set[str], head: ParsedFiles) -> dict[str, list[Located]]:
    folders = set(map(dirname, changed))
    others = {match.path for match in likely_definitions(names, mentions_of(names, head)) if not is_test(match.path)}
    defined: dict[str, list[Located]] = {name: [] for name in names}
    parsed = 0
    for path in sorted(changed | others, key=lambda path: (path not in changed, dirname(path) not in folders, path)):
        if parsed < MAX_PARSED_CHARACTERS and (source := head.parse_once(path)):
            parsed += len(source.text)
            for each in outline(source):
                if each.name in defined and not each.is_local:
                    defined[each.name].append(Located(path, each))
    return defined


def _resolve(use: NameUse, namesakes: list[Located]) -> Located | None:
    family = _family(use.path)
    namesakes = [each for each in namesakes if _family(each.path) == family]
    top = [each for each in namesakes if not each.definition.owner]
    imported = [each for each in top if _module(each.path) in use.imported]
    if not use.receiver:
        own = [each for each in top if each.path == use.path]
        package = [each for each in top if family == "go" and dirname(each.path) == dirname(use.path)]
        re_exported = [each for each in top if use.imported & set(dirname(each.path).split("/"))]
        return _only(own or package or imported or re_exported)
    if use.imported and (in_module := [each for each in top if _module(each.path) == use.receiver]):
        return _only(in_module)
    members = [each for each in namesakes if each.definition.owner]
    is_own = use.receiver in ("self", "cls", "this")
    owner = use.owner if is_own else use.receiver
    if owned := [each for each in members if each.definition.owner == owner]:
        return _only([each for each in owned if each.path == use.path] or owned)
    # The receiver's type is unknown, so only a method whose name has several words is taken to be the one meant.
    is_distinctive = len(findall(r"[A-Z]?[a-z]+", use.name)) > 1 and not COMMON_NAME.fullmatch(use.name)
    if use.is_call and (is_own or is_distinctive) and not use.imported:
        return _only([each for each in members if each.definition.role == "function"])
    return None


def _only(found: list[Located]) -> Located | None:
    """The one definition, or None if there are several. Of overloads, the last has the code."""
    return found[-1] if len({(each.path, each.definition.qualified) for each in found}) == 1 else None


def _family(path: str) -> str:
    language = language_of(path)
    return language.family if language else ""


def _module(path: str) -> str:
    """The name by which a file is imported."""
    stem = splitext(basename(path))[0]
    return basename(dirname(path)) if stem in ("__init__", "index") or path.endswith(".go") else stem
