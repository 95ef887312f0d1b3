"""The Python code of one commit, parsed on demand.

Questions are answered True, False or None, which means that reading the code cannot tell.
"""

import sys
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from posixpath import basename, join

from decisis.analysis.python.code.layout import Layout
from decisis.analysis.python.code.module import Binding, Module
from decisis.analysis.python.code.syntax import Import
from decisis.errors import UnreadableError
from decisis.git.repository import Repository, read_or_empty
from decisis.text.paths import ancestors

_IMPLICIT = {"__name__", "__doc__", "__file__", "__path__", "__package__", "__spec__", "__loader__", "__dict__"}
_MAX_HOPS = 30

# Given a path, returns another snapshot that has the same file, so that the file is parsed only once.
SameFileIn = Callable[[str], "Snapshot | None"]


@dataclass(frozen=True, slots=True)
class Site:
    """A place that binds a name, or passes it on with a star import."""

    path: str
    name: str
    binding: Binding


def any_of(answers: Iterable[bool | None]) -> bool | None:
    result: bool | None = False
    for answer in answers:
        if answer:
            return True
        if answer is None:
            result = None
    return result


class Snapshot:
    def __init__(
        self, repo: Repository, commit: str, layout: Layout, same_file_in: SameFileIn = lambda _: None
    ) -> None:
        self.repo = repo
        self.commit = commit
        self.layout = layout
        self._same_file_in = same_file_in
        self._texts: dict[str, str] = {}
        self._names: dict[str, dict[str, Site]] = {}
        self.failures: dict[str, str] = {}  # Why a file that was asked for could not be parsed.
        self._modules: dict[str, Module | None] = {}
        self.exists = cache(self._exists)  # In a monorepo, each import of a namespace asks this of every project.

    def module(self, path: str | None) -> Module | None:
        if path is None or self.layout.files.get(path) != "file":
            return None
        if path not in self._modules:
            other = self._same_file_in(path)
            self._modules[path] = other.module(path) if other else self._parse(path)
        return self._modules[path]

    def text(self, path: str) -> str:
        """Empty for a file that cannot be read."""
        if module := self._modules.get(path):
            return module.text
        if path not in self._texts:
            self._texts[path] = read_or_empty(self.repo, self.commit, path)
        return self._texts[path]

    def _exists(self, stem: str) -> bool | None:
        layout = self.layout
        if layout.source(stem) or layout.entries(stem):
            return True
        for place in (stem, *ancestors(stem)):
            if path := layout.source(place):
                module = self.module(path)
                if module is None or module.alters_imports:
                    return None
            elif not layout.entries(place) and layout.may_be_built(place):
                return None
        return False

    def provides(self, stem: str, name: str) -> bool | None:
        """Whether `from <stem> import <name>` succeeds, assuming that the module's own imports do."""
        if not (exists := self.exists(stem)) or name == "*" or name in _IMPLICIT:
            return exists
        if bound := self._binds(stem, name, set()):
            return True
        is_folder = self.layout.source(stem) != f"{stem}.py"
        return any_of((bound, is_folder and self.exists(join(stem, name))))

    def resolves(self, wanted: Import, importer: str) -> bool | None:
        stems = self.layout.locate(wanted.module, importer)
        return any_of(self.provides(stem, wanted.name or "*") for stem in stems) if stems else None

    def source_of(self, wanted: Import, importer: str) -> str | None:
        return next(filter(None, map(self.layout.source, self.layout.locate(wanted.module, importer))), None)

    def first_missing(self, stem: str) -> str:
        """The outermost absent module on the way to an absent one."""
        return next((place for place in reversed(ancestors(stem)) if self.exists(place) is False), stem)

    def names(self, path: str) -> dict[str, Site]:
        """Every name that the file is known to bind, star imports included."""
        if path not in self._names:
            self._names[path] = self._sites(path)
        return self._names[path]

    def starred(self, path: str | None) -> set[str]:
        """The names that a star import of this file is known to give."""
        return self._starred(path, set())

    def trail(self, site: Site) -> list[Site]:
        """Follows a binding through the repository's re-exports, to its definition if that is here."""
        trail = [site]
        while (source := site.binding.source) and source.name and len(trail) < _MAX_HOPS:
            path = self.source_of(source, site.path)
            module = self.module(path)
            if path is None or module is None:
                break
            binding = module.bindings.get(source.name)
            step = Site(path, source.name, binding) if binding else self.names(path).get(source.name)
            if step is None or step in trail:
                break
            trail.append(site := step)
        return trail

    def _sites(self, path: str) -> dict[str, Site]:
        found: dict[str, Site] = {}
        module = self.module(path)
        if module is None:
            return found
        for star in module.stars:
            for name in self._starred(self.source_of(star, path), {path}):
                if name not in module.deleted:
                    source = Import(star.module, name, star.line, star.line)
                    found[name] = Site(path, name, Binding("import", star.line, source=source))
        return found | {name: Site(path, name, binding) for name, binding in module.bindings.items()}

    def _starred(self, path: str | None, seen: set[str]) -> set[str]:
        module = self.module(path)
        if path is None or module is None or path in seen or len(seen) > _MAX_HOPS:
            return set()
        if module.listed is not None and module.has_literal_all:
            return module.listed
        names = {name for name, binding in module.bindings.items() if binding.kind != "lazy"}
        inherited = {n for star in module.stars for n in self._starred(self.source_of(star, path), seen | {path})}
        if module.listed is not None:  # `__all__` is built at run time, usually from that of its star imports.
            return module.listed | inherited
        return {name for name in names | (inherited - module.deleted) if not name.startswith("_")}

    def _binds(self, stem: str, name: str, seen: set[str]) -> bool | None:
        path = self.layout.source(stem)
        if path is None:
            return False if self.layout.entries(stem) and not self.layout.may_be_built(stem) else None
        if path in seen:
            return False
        module = self.module(path)
        if module is None or len(seen) > 10 * _MAX_HOPS:
            return None
        seen.add(path)
        if (binding := module.bindings.get(name)) and not self._imports_own_submodule(stem, path, name, binding):
            return True
        if starred := name not in module.deleted and any_of(self._through_stars(path, module, name, seen)):
            return True
        return None if module.may_bind(name) or self.layout.is_compiled(stem) else starred

    def _through_stars(self, path: str, module: Module, name: str, seen: set[str]) -> Iterator[bool | None]:
        for star in module.stars:
            stems = self.layout.locate(star.module, path)
            if not stems:
                yield None
            for stem in stems:
                source = self.module(self.layout.source(stem))
                if source is None:
                    yield None
                elif name in (source.listed or ()):
                    yield any_of((self._binds(stem, name, seen), self.exists(join(stem, name))))
                elif not source.has_literal_all:
                    yield False if self._binds(stem, name, seen) is False else None
                elif source.listed is None and not name.startswith("_"):
                    # A package also binds those of its submodules that happen to be loaded.
                    yield any_of((self._binds(stem, name, seen), self.exists(join(stem, name)) and None))

    def _imports_own_submodule(self, stem: str, path: str, name: str, binding: Binding) -> bool:
        """`from . import x` in `__init__.py` is no evidence that `x` exists."""
        source = binding.source
        if source is None or source.name != name or basename(path) != "__init__.py":
            return False
        return stem in self.layout.locate(source.module, path)

    def _parse(self, path: str) -> Module | None:
        try:
            return Module(self.repo.read(self.commit, path))
        except UnreadableError as error:
            self.failures[path] = str(error)
        except SyntaxError as error:
            version = f"{sys.version_info.major}.{sys.version_info.minor}"
            where = f" (line {error.lineno})" if error.lineno else ""
            self.failures[path] = f"Python {version} cannot parse it: {error.msg}{where}."
        except ValueError as error:
            self.failures[path] = f"Python cannot parse it: {error}."
        except (RecursionError, MemoryError):
            self.failures[path] = "It is nested too deeply to parse."
        return None
