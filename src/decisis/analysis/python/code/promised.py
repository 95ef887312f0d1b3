"""Which importable names a project has promised to its users. The others are helpers, and may change freely."""

import ast
import re
from collections.abc import Iterable
from functools import cache
from posixpath import basename, dirname, join

from decisis.analysis.python.code.layout import stem_of
from decisis.analysis.python.code.snapshot import Site, Snapshot
from decisis.analysis.python.code.syntax import Definition
from decisis.git.repository import Match
from decisis.text.paths import ancestors

_DOCS_ENDINGS = (".md", ".mdx", ".rst")
_NOT_A_MANUAL = re.compile(r"(?i)change|history|news|release|contribut|internal|agents\.md|claude\.md|(^|/)\.")
# A docstring has these Sphinx directives only if it is written for a manual.
_FOR_A_MANUAL = re.compile(r"\.\. (versionadded|versionchanged|seealso)::")


class Promises:
    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self._manual_lines = cache(self._search_manual)

    def covers(self, trail: list[Site]) -> bool:
        """Whether users were told to import a name from the module where its trail starts.

        They are told by `__all__`, by a package's `__init__.py` or by the manual. A project that has none of these
        offers every name that does not start with an underscore.
        """
        site = trail[0]
        module = self._snapshot.module(site.path)
        if module is None:
            return False
        packages = self._packages(site.path)
        is_top = packages[-1:] == [site.path] or "." not in self._snapshot.layout.name(stem_of(site.path))
        if not is_top and not self._is_beside_its_export(site, packages) and self._is_left_out_of_manual(site.path):
            return False
        if site.name in (module.listed or ()) or site.binding.reexported or site.binding.kind == "lazy":
            return True
        is_passed_on = site.binding.source is not None and site.name not in module.used
        if basename(site.path) == "__init__.py" and is_passed_on:
            return True
        if module.listed is None:
            is_undeclared = not self._has_manual(site.path) and not any(map(self._offers_names, packages))
            if is_top or is_undeclared or self._is_beside_its_export(site, packages) or self._has_manual_entry(site):
                return True
        return self._is_in_manual(site, is_listed_out=module.listed is not None)

    def _packages(self, path: str) -> list[str]:
        """The `__init__.py` of each package around a file, the outermost last."""
        layout = self._snapshot.layout
        root = layout.root(stem_of(path))
        return [join(f, "__init__.py") for f in ancestors(path) if len(f) > len(root) and layout.is_package(f)]

    def _offers_names(self, package: str) -> bool:
        module = self._snapshot.module(package)
        sites = self._snapshot.names(package).values()
        return module is None or module.listed is not None or any(not site.name.startswith("_") for site in sites)

    def _is_beside_its_export(self, site: Site, packages: list[str]) -> bool:
        """Users import `shop.Cart` as `shop.cart.Cart` too, but seldom from deeper modules."""
        if not packages or dirname(packages[-1]) != dirname(site.path):
            return False
        exported = self._snapshot.names(packages[-1]).get(site.name)
        return exported is not None and site in self._snapshot.trail(exported)

    def _has_manual(self, path: str) -> bool:
        layout = self._snapshot.layout
        folders = (join(home, name) for home in ("", layout.home(stem_of(path)) or "") for name in ("doc", "docs"))
        return any(map(layout.entries, folders))

    def _is_left_out_of_manual(self, path: str) -> bool:
        """Whether a manual describes the package but never this module, whose exports then serve the project alone."""
        dotted = self._snapshot.layout.name(stem_of(path))
        lines = self._manual_lines(dotted.partition(".")[0]) if self._has_manual(path) else []
        return bool(lines) and not any(dotted in match.text for match in lines)

    def _has_manual_entry(self, site: Site) -> bool:
        module = self._snapshot.module(site.path)
        own = (n for n in (module.tree.body if module else ()) if isinstance(n, Definition) and n.name == site.name)
        parts = (part for node in own for part in (node, *node.body) if isinstance(part, Definition))
        return any(_FOR_A_MANUAL.search(ast.get_docstring(part) or "") for part in parts)

    def _is_in_manual(self, site: Site, *, is_listed_out: bool) -> bool:
        dotted = self._snapshot.layout.name(stem_of(site.path))
        module, name = re.escape(dotted), re.escape(site.name)
        lines = [match for match in self._manual_lines(dotted.partition(".")[0]) if dotted in match.text]
        if _any_match(rf"\b{module}(\.| import .*\b){name}\b", (match.text for match in lines)):
            return True
        # These directives document a whole module, and those below document one name of the current module.
        pages = {match.path for match in lines if re.search(rf"(module::|:::) +{module}\s*$", match.text)}
        texts = [self._snapshot.text(page) for page in pages]
        is_whole = not is_listed_out and site.binding.kind in ("class", "function")
        whole = rf"automodule:: +{module}\s+(:.*\s+)*?:members:\s*\n|::: +{module}\s"
        return _any_match(rf"\.\. [\w:]+:: +{name}\b", texts) or (is_whole and _any_match(whole, texts))

    def _search_manual(self, top: str) -> list[Match]:
        snapshot, pattern = self._snapshot, rf"\b{re.escape(top)}(\.\w| import )|:: +{re.escape(top)}\b"
        found = (match for end in _DOCS_ENDINGS for match in snapshot.repo.grep(snapshot.commit, pattern, ending=end))
        return [match for match in found if not _NOT_A_MANUAL.search(match.path)]


def _any_match(pattern: str, texts: Iterable[str]) -> bool:
    return any(re.search(pattern, text) for text in texts)
