"""Finds the calls and reads that a change may have broken: those that it wrote, and those of what it edited."""

import ast
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache, cached_property
from posixpath import basename

from decisis.analysis.python.code.change import PythonChange
from decisis.analysis.python.code.public import is_sample
from decisis.analysis.python.code.resolver import Object, Value
from decisis.analysis.python.code.scopes import Scope, Use, imported, uses
from decisis.analysis.python.code.syntax import Import, last_name, parse

_MAX_FILES = 400
_CONSTRUCTING = {"__init__", "cls"}

_IMPORT = re.compile(r"^[ \t]*((?:from[ \t]+[\w.]+[ \t]+)?import\b[ \t]*(?:\([^)]*\)|(?:.*\\\r?\n)*.*))", re.MULTILINE)
_CHAIN, _CHAIN_CHARACTERS = re.compile(r"[\w.]+"), 200
_MAX_LEVELS = 3  # How many levels of aliases and subclasses are followed. Each costs one search of the repository.

Origin = tuple[str, str]  # A file, and a top-level name in it.


class AffectedUses:
    def __init__(self, code: PythonChange) -> None:
        self._code = code
        self.search = UserSearch(code)

    @cached_property
    def suspects(self) -> list[Use]:
        found: list[Use] = []
        for path in list(self._words)[: len(self._code.after) + _MAX_FILES]:
            module, scope = self._code.head.module(path), self._code.new.scope(path)
            if module and scope and self._code.is_comparable(path):
                found += uses(scope, sorted(self._code.touched(path).union(module.lines_with(self._words[path]))))
        return found

    @property
    def notices(self) -> tuple[str, ...]:
        rest = len(self._words) - len(self._code.after) - _MAX_FILES
        return (f"{rest} more Python files use what this change edits, and were not checked.",) if rest > 0 else ()

    def earlier(self, path: str, name: str) -> list[Use]:
        """The base's calls and reads of this name in a head file."""
        file = self._code.after.get(path)
        path = file.base_path if file else path
        module, scope = self._code.base.module(path), self._code.old.scope(path)
        found = uses(scope, module.lines_with([name])) if module and scope else ()
        return [use for use in found if last_name(use.node) == name]

    def overrides(self, owner: Object, name: str) -> Iterator[Value]:
        """What the name means on each subclass that the receiver could be."""
        if not owner.may_be_subclass:
            return
        new, origin = self._code.new, (owner.cls.path, owner.cls.names[0])
        for path in sorted({owner.cls.path, *self.search.of([origin])[origin].derived})[:_MAX_FILES]:
            scope = new.scope(path)
            for cls in scope.classes() if scope else ():
                if owner.cls in new.lineage(cls)[1:]:
                    derived = Object(cls, owner.is_instance)
                    yield new.member(derived, name) if name else derived

    def counterpart(self, cls: Scope) -> Value:
        """A head class as it was at the base."""
        file = self._code.after.get(cls.path)
        scope = self._code.old.scope(file.base_path if file else cls.path)
        found = self._code.old.named(cls.names[0], scope) if scope else None
        for name in cls.names[1:]:
            found = self._code.old.member(found, name)
        return found

    @cached_property
    def _words(self) -> dict[str, set[str]]:
        """For each file, changed ones first, the words that mark a line as worth checking."""
        code = self._code
        found: dict[str, set[str]] = {path: set() for path in code.after}
        for origin, users in self.search.of(code.edited).items():
            members = code.edited[origin]
            for path, names in users.names.items():
                words = members - {""}
                if "" in members:
                    words |= names | _CONSTRUCTING
                path = (code.head_path(path) or "") if path in code.before else path
                if path in found or any(word in code.head.text(path) for word in words):
                    found.setdefault(path, set()).update(words)
        return {p: words for p, words in found.items() if not code.is_ignored(p) and not is_sample(code.head.layout, p)}


@dataclass(slots=True)
class Users:
    """The files that use one definition."""

    # For each file, the names of the definition and of its subclasses and aliases.
    names: dict[str, set[str]] = field(default_factory=dict)
    derived: set[str] = field(default_factory=set)  # Files that subclass or rename it.


class UserSearch:
    """Finds the files that use a definition, without parsing those that only share its name."""

    def __init__(self, code: PythonChange) -> None:
        self._code = code
        self._found: dict[Origin, Users] = {}
        # These are cached because a large change repeats the same question for thousands of definitions.
        self._origins = cache(self._trace)
        self._derived_names = cache(self._find_derived_names)
        self._meanings = cache(self._find_meanings)
        self._statements = cache(self._find_statements)
        self._parse_import = cache(_parse_import)

    def of(self, origins: Iterable[Origin]) -> dict[Origin, Users]:
        """Finds the users of each definition. Pass many at once, so that they share searches of the repository."""
        origins = list(origins)
        self._found |= (fresh := {origin: Users() for origin in origins if origin not in self._found})
        pending = [(users, at) for origin, users in fresh.items() for at in self._enter(users, *origin)]
        for _ in range(_MAX_LEVELS):
            mentions = self._code.mentions({"*", *(name for _, (_, name) in pending)} if pending else ())
            pending = [
                (users, derived)
                for users, (home, name) in pending
                for path in dict.fromkeys(match.path for match in (*mentions[name], *mentions["*"]))
                if path != home and (home, name) in self._meanings(path, name)
                for derived in self._enter(users, path, name)
                if derived != (path, name) and not basename(path).startswith("test_")
            ]
        return {origin: self._found[origin] for origin in origins}

    def _enter(self, users: Users, path: str, name: str) -> Iterator[Origin]:
        """Records the name with its subclasses and aliases in this file, and yields those that others might import."""
        known = users.names.setdefault(path, set())
        if name in known:
            return
        known.add(name)
        yield path, name
        for derived in self._derived_names(path, name):
            users.derived.add(path)
            yield from self._enter(users, path, derived)

    def _find_derived_names(self, path: str, name: str) -> list[str]:
        text = self._code.head.text(path)
        subclasses = re.findall(rf"class (\w+)[^(:\n]*\([^)]*\b{name}\b", text)
        aliases = re.findall(rf"{name}[ \t]+as[ \t]+(\w+)", text) if f"{name} as " in text else []
        aliases += re.findall(rf"\n(\w+) = [\w.]*\b{name}\b(?:\.\w+)?[ \t\r]*(?=[\n#])", text)
        return subclasses + aliases

    def _find_meanings(self, path: str, name: str) -> set[Origin]:
        """The definitions elsewhere that the name may stand for in this file."""
        meanings: set[Origin] = set()
        text = self._code.head.text(path)
        if name not in text:
            return meanings
        chains = set(_chains(name, text))
        wanted = {name, "*", *(chain.partition(".")[0] for chain in chains)}
        statements = (statement for statement, words in self._statements(path) if not wanted.isdisjoint(words))
        for bound, source in (pair for statement in statements for pair in self._parse_import(statement)):
            modules = [source.module] if source.name in (name, "*") else []
            dotted = f"{source.module}{'' if source.module.endswith('.') else '.'}{source.name or ''}".strip()
            prefix = dotted if source.name else source.module
            modules += [prefix + chain.removeprefix(bound) for chain in chains if chain.partition(".")[0] == bound]
            for snapshot in (self._code.head, self._code.base):
                sources = (snapshot.source_of(Import(module), path) for module in modules)
                meanings.update(*(self._origins(found, name) for found in sources if found))
        return meanings

    def _find_statements(self, path: str) -> list[tuple[str, set[str]]]:
        """The file's import statements, each with its words."""
        return [(found, set(re.findall(r"\w+|\*", found))) for found in _IMPORT.findall(self._code.head.text(path))]

    def _trace(self, path: str, name: str) -> set[Origin]:
        sites = ((side, side.names(path).get(name)) for side in (self._code.base, self._code.head))
        return {(step.path, step.name) for side, site in sites if site for step in side.trail(site)}


def _chains(name: str, text: str) -> Iterator[str]:
    """`a.b` for each `a.b.name`."""
    for found in re.finditer(rf"\.{name}\b", text):
        before = text[max(0, found.start() - _CHAIN_CHARACTERS) : found.start()]
        if backwards := _CHAIN.match(before[::-1]):
            yield backwards[0][::-1]


def _parse_import(statement: str) -> list[tuple[str, Import]]:
    try:
        node = parse(statement).body[0]
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return []
    return [imported(node, alias) for alias in node.names] if isinstance(node, ast.Import | ast.ImportFrom) else []
