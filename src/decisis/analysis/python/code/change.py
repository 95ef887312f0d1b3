"""The Python code before and after a change, and which of its names were lost or edited."""

import ast
import re
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from itertools import pairwise
from posixpath import basename

from decisis.analysis.python.code.layout import Layout, affects_layout, stem_of
from decisis.analysis.python.code.module import Module
from decisis.analysis.python.code.promised import Promises
from decisis.analysis.python.code.resolver import Resolver
from decisis.analysis.python.code.scopes import Binder, Scope
from decisis.analysis.python.code.signature import Signature, is_record, record_signature
from decisis.analysis.python.code.snapshot import Site, Snapshot
from decisis.analysis.python.code.syntax import Function, Import, last_name
from decisis.git.change import Change, FileChange, changed_paths
from decisis.git.repository import Match, Repository
from decisis.text.paths import ancestors

# A line of an import statement, which may be a bare list of names within brackets.
_IMPORT_LINE = re.compile(r"\s*from\s|.*\bimport\b|[\w\s,)\\]*(?:#|$)")
_AS_IN_IMPORT = r"(?=[\w.[:^ascii:]]*[ \t]*(?:[,);#\\\r]|as\b|import\b|$))"
_STAR = r"\bimport\s*\*"
_SINGLE_SOURCE = re.compile(r"\s*(?:from\s+(\w+)[^;]*|import\s+(\w+)[^,;]*)$")
_WORDS_PER_SEARCH = 300

_CONSTRUCTORS = ("__init__", "__new__", "__call__")
_CALL_ASSIGNED = re.compile(r"\s*(?!__)\w+ = (?=[\w.]+\()")


class PythonChange:
    def __init__(self, change: Change, repo: Repository, is_ignored: Callable[[str], bool]) -> None:
        changed = set(changed_paths(change.files))
        self.head = Snapshot(repo, change.head, Layout(repo, change.head))
        layout = Layout(repo, change.base) if any(map(affects_layout, change.files)) else self.head.layout
        self.base = Snapshot(repo, change.base, layout, lambda path: None if path in changed else self.head)
        self.old, self.new = Resolver(self.base), Resolver(self.head)
        self.promises = Promises(self.base)
        self._mentions: dict[str, list[Match]] = {}
        self.is_ignored = is_ignored
        self._repo = repo
        self.before: dict[str, FileChange] = {
            file.base_path: file for file in change.files if file.status != "added" and file.base_path.endswith(".py")
        }
        self.after: dict[str, FileChange] = {
            file.path: file for file in change.files if file.status != "deleted" and file.path.endswith(".py")
        }

    def head_stems(self, base_path: str) -> list[str]:
        """The stems of the head modules that are imported by the same name as this base module."""
        stem = stem_of(base_path)
        name = self.base.layout.name(stem)
        return list(dict.fromkeys([stem, *self._same_named(name, base_path)]))

    def head_path(self, base_path: str) -> str | None:
        return next(filter(None, map(self.head.layout.source, self.head_stems(base_path))), None)

    def is_comparable(self, path: str) -> bool:
        """False for a head file whose base cannot be parsed, so that nothing in it is known to be new."""
        file = self.after.get(path)
        return not file or file.base_path not in self._reshaped or self.base.module(file.base_path) is not None

    def touched(self, path: str) -> set[int]:
        """The head lines that were added, or that stand where others were removed."""
        lines = self.after[path].lines if path in self.after else []
        neighbours = (b.head or a.head for a, b in pairwise(lines) if None in (a.head, b.head))
        return {line.head for line in lines if line.head and line.base is None}.union(filter(None, neighbours))

    def new_home(self, trail: list[Site]) -> str | None:
        """The head file that now defines the name at the end of this trail."""
        origin = trail[-1]
        kept = self.head_path(origin.path) if len(trail) > 1 else None
        for path in filter(None, [kept, *self._arrivals.get(origin.name, ())]):
            module = self.head.module(path)
            binding = module.bindings.get(origin.name) if module else None
            if binding and binding.kind == origin.binding.kind and not self.is_ignored(path):
                return path
        return None

    @cached_property
    def shrunk(self) -> dict[str, set[str]]:
        """Maps each base file that lost something to the words that an import must contain to be broken by that."""
        return {path: lost for path in self._reshaped if (lost := self._lost_words(path))}

    @cached_property
    def lost_words(self) -> set[str]:
        return {word for lost in self.shrunk.values() for word in lost}

    def affected(self) -> list[str]:
        """Base files that may have lost names: those that shrank, and their star importers."""
        reached = set(self.shrunk)
        stars = self._base_stars() if reached else []
        fresh = reached
        while fresh:
            names = {basename(stem_of(path)) for path in fresh}
            fresh = {
                match.path
                for match in stars
                if match.path not in reached
                and (". import" in match.text or names.intersection(re.findall(r"\w+", match.text)))
                and self._stars_any(match.path, fresh)
            }
            reached |= fresh
        return sorted(reached)

    def importers(self) -> list[str]:
        """Head files that changed, or whose imports mention something that was lost."""
        matches = (match for found in self.mentions(self.lost_words).values() for match in found)
        return sorted({*self.after, *(match.path for match in matches if self._may_import_ours(match))})

    @cached_property
    def edited(self) -> dict[tuple[str, str], set[str]]:
        """Maps a base file and a top-level name to the members whose uses may break. "" means any use of the name."""
        found: dict[tuple[str, str], set[str]] = {}
        for path in self._reshaped:
            old, new = self.old.scope(path), self.new.scope(head_path := self.head_path(path))
            for name, member in edited_names(old, new) if old and (new or not head_path) else ():
                if not self._is_own_import(path, name):
                    found.setdefault((path, name), set()).add(member)
        return found

    def mentions(self, words: Iterable[str]) -> dict[str, list[Match]]:
        """The head's Python lines that may import each word or read it as an attribute. For "*", star imports.

        A search reads the whole repository, so the first also covers what will surely be asked for later.
        """
        words = set(words)
        if words - self._mentions.keys():
            fresh = sorted({"*", *words, *self.lost_words, *(name for _, name in self.edited)} - self._mentions.keys())
            for start in range(0, len(fresh), _WORDS_PER_SEARCH):
                self._search(fresh[start : start + _WORDS_PER_SEARCH])
        return {word: self._mentions[word] for word in words}

    def _search(self, words: list[str]) -> None:
        found: dict[str, list[Match]] = {word: [] for word in words}
        choice = "|".join(word for word in words if word != "*") or "(?!)"
        # Each alternative starts with a literal, which lets the engine skip most of the text.
        # To git, `\b` is no boundary beside a letter outside ASCII.
        pattern = rf"\.(?:{choice})(?!\w)|(?<!\w)(?:{choice})(?!\w){_AS_IN_IMPORT}" + f"|{_STAR}" * ("*" in found)
        for match in self._repo.grep(self.head.commit, pattern, ending=".py"):
            held = set(re.findall(r"\w+" if _IMPORT_LINE.match(match.text) else r"\.(\w+)", match.text))
            held |= {"*"} if re.search(_STAR, match.text) else set()
            for word in held & found.keys():
                found[word].append(match)
        self._mentions |= found

    @cached_property
    def _reshaped(self) -> list[str]:
        """The changed base files that must be parsed. Those with edits only inside function bodies are left out."""
        return [
            path
            for path, file in self.before.items()
            if file.status != "modified" or not edits_only_bodies(file, self.head.module(path))
        ]

    def _base_stars(self) -> list[Match]:
        modules = ((path, self.base.module(path)) for path in self.before if re.search(_STAR, self.base.text(path)))
        changed = [Match(path, s.line, str(s)) for path, module in modules if module for s in module.stars]
        return changed + [match for match in self.mentions(["*"])["*"] if match.path not in self.after]

    def _is_own_import(self, path: str, name: str) -> bool:
        """Whether a module imported the name for its own use rather than for others'."""
        module = self.base.module(path)
        binding = module.bindings.get(name) if module else None
        if module is None or binding is None or binding.source is None or basename(path) == "__init__.py":
            return False
        return not self.base.layout.locate(binding.source.module, path) and len(module.lines_with([name])) > 1

    def _may_import_ours(self, match: Match) -> bool:
        if not _IMPORT_LINE.match(match.text):
            return False
        single = _SINGLE_SOURCE.match(match.text)
        return single is None or bool(self.base.layout.locate(single[1] or single[2], match.path))

    def _same_named(self, name: str, base_path: str) -> Iterable[str]:
        file = self.before.get(base_path)
        if file and file.status == "renamed" and self.head.layout.name(stem_of(file.path)) == name:
            yield stem_of(file.path)
        if all(part.isidentifier() for part in name.split(".")):
            yield from self.head.layout.locate(name, base_path)

    def _stars_any(self, path: str, sources: set[str]) -> bool:
        module = self.base.module(path)
        return module is not None and any(self.base.source_of(star, path) in sources for star in module.stars)

    def _lost_words(self, path: str) -> set[str]:
        stem = stem_of(path)
        now = self.head.layout.source(stem)
        if now is None and not self.head.layout.entries(stem):
            gone = (place for place in (stem, *ancestors(stem)) if not self.head.layout.entries(place))
            lost = set(map(basename, gone))
        else:
            lost = self.base.names(path).keys() - (self.head.names(now).keys() if now else set())
            lost |= self.base.starred(path) - self.head.starred(now)
        return {word for word in lost if word.isidentifier()}

    @cached_property
    def _arrivals(self) -> dict[str, list[str]]:
        """For each name, the changed files that define it now and did not before."""
        arrivals: dict[str, list[str]] = {}
        for path in (path for path in self.after if path not in self.before or path in self._reshaped):
            old, new = self.base.module(path), self.head.module(path)
            had = {name for name, binding in old.bindings.items() if not binding.source} if old else set()
            for name, binding in new.bindings.items() if new else ():
                if not binding.source and name not in had:
                    arrivals.setdefault(name, []).append(path)
        return arrivals


def edited_names(old: Scope, new: Scope | None) -> Iterator[tuple[str, str]]:
    """Yields the edited top-level names, each with an edited member, or with "" if any use of the name may break."""
    for name, binders in old.bindings.items():
        now = new.bindings.get(name, []) if new else []
        if name.isidentifier() and list(map(_shape, binders)) != list(map(_shape, now)):
            yield name, ""
        if new and now and isinstance(binders[-1], ast.ClassDef) and isinstance(now[-1], ast.ClassDef):
            before, after = old.child(binders[-1]), new.child(now[-1])
            members = {member for member, _ in edited_names(before, after)}
            members |= (after.bindings.keys() - before.bindings.keys()) & set(_CONSTRUCTORS)
            yield from ((name, "" if member in _CONSTRUCTORS else member) for member in members)


def edits_only_bodies(file: FileChange, module: Module | None) -> bool:
    """Whether all edits are inside function bodies, or to assignments of a call such as `LIMIT = int(...)`."""
    if module is None or module.getattr_hook or not file.hunks:
        return False
    members = (
        member for node in module.tree.body for member in (node.body if isinstance(node, ast.ClassDef) else [node])
    )
    bodies = [(node.body[0], node.end_lineno or 0) for node in members if isinstance(node, Function)]
    for hunk in file.hunks:
        position = 0  # The last head line so far.
        removed: list[str] = []
        added: list[str] = []
        for line in hunk.lines:
            position = line.head or position
            indent = len(line.text) - len(line.text.lstrip())
            is_inside = (
                first.lineno - (line.head is None) <= position <= end and indent >= first.col_offset
                for first, end in bodies
            )
            if line.is_changed and line.text.strip() and not any(is_inside):
                if not (assignment := _CALL_ASSIGNED.match(line.text)):
                    return False
                (added if line.head else removed).append(assignment[0])
        if removed != added:
            return False
    return True


def _shape(binder: Binder) -> object:
    if isinstance(binder, Function):
        return Signature.of(binder), list(map(last_name, binder.decorator_list))
    if isinstance(binder, ast.ClassDef):
        return list(map(ast.dump, binder.bases)), is_record(binder) and record_signature([binder])
    if isinstance(binder, ast.Name | ast.Attribute):
        return ast.dump(binder)
    return binder if isinstance(binder, Import) else None
