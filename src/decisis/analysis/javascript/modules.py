"""Resolves an import to files, through tsconfig.json's aliases too, and collects what those files export."""

import re
from dataclasses import dataclass, field
from functools import cache, cached_property
from posixpath import basename, dirname, join, normpath
from typing import Any

from decisis.analysis.javascript.file import Exports, exports_of
from decisis.analysis.symbols.source import ParsedFiles
from decisis.text.documents import parse_json_with_comments
from decisis.text.paths import ancestors

# The paths and lines through which a name is re-exported, ending at its own export.
Trail = tuple[tuple[str, int], ...]

_SCRIPT = re.compile(r"(\.d)?\.[cm]?[jt]sx?$")
_SUFFIXES = (".ts", ".tsx", ".js", ".jsx", ".mjs", ".cjs", ".mts", ".cts", ".d.ts", ".d.mts", ".d.cts", ".json")
_PLATFORMS = ("ios", "android", "native", "web", "node", "browser", "server", "client")
_OTHER = rf"({'|'.join(_PLATFORMS)})\.\w+|(?!(md|txt|s?css|html|snap|map)$)\w+"

_NAMES = ("tsconfig.json", "jsconfig.json")
_MAX_EXTENDS = 5


@dataclass
class AllExports:
    names: dict[str, Trail] = field(default_factory=dict)
    is_complete: bool = True
    is_commonjs: bool = False
    jsdoc_words: set[str] = field(default_factory=set)

    def lacks(self, name: str) -> bool:
        is_implied = name in self.jsdoc_words or (self.is_commonjs and name == "default")
        return self.is_complete and name not in self.names and not is_implied


class Modules:
    def __init__(self, sources: ParsedFiles) -> None:
        self.sources = sources
        self.files = sources.repo.files(sources.commit)
        self._aliases = Aliases(sources)
        self._exports: dict[str, Exports] = {}
        self.imported = cache(self._imported)
        self._all_exports = cache(self._collect)

    @cached_property
    def folders(self) -> dict[str, list[str]]:
        """The names of the files in each folder that has any."""
        folders: dict[str, list[str]] = {}
        for path in self.files:
            folder, _, name = path.rpartition("/")
            folders.setdefault(folder, []).append(name)
        return folders

    def target(self, importer: str, specifier: str) -> str | None:
        """The path that a relative or aliased specifier means. None for a package."""
        if re.match(r"\.\.?(/|$)", specifier):
            return target_of(importer, specifier)
        targets = self._aliases.expand(importer, specifier.partition("?")[0])
        return next(filter(self.resolve, targets), targets[0] if targets else None)

    def _imported(self, importer: str, specifier: str) -> list[str]:
        target = self.target(importer, specifier)
        return [] if target is None else self.resolve(target)

    def resolve(self, target: str) -> list[str]:
        """The files that any common toolchain could take for a path. Sources come before declarations."""
        stem = _SCRIPT.sub("", target)
        typed = [stem + suffix for suffix in _SUFFIXES if "ts" in suffix or suffix == ".jsx"] if stem != target else []
        for group in (
            [target, *typed, *(target + suffix for suffix in _SUFFIXES)],
            [join(target, "package.json")] if target else [],
            [join(target, f"index{suffix}") for suffix in _SUFFIXES],
        ):
            if found := [path for path in dict.fromkeys(group) if path in self.files]:
                return found
        others = [  # Such as `Button.vue` and `Button.ios.js`.
            join(folder, name)
            for folder, start in ((dirname(target), basename(target)), (target, "index"))
            for name in self.folders.get(folder, ())
            if re.fullmatch(rf"{re.escape(start)}\.({_OTHER})", name)
        ]
        return others or [folder for folder in ancestors(target) if folder in self.files]  # A link or a submodule.

    def variants(self, paths: list[str]) -> list[str]:
        """The files that a bundler may take in place of these, such as `Button.ios.js` for `Button.js`."""
        names = (
            f"{stem_of(path)}.{platform}{suffix}" for path in paths for platform in _PLATFORMS for suffix in _SUFFIXES
        )
        return [name for name in names if name in self.files]

    def exported(self, paths: list[str]) -> AllExports:
        """Everything that these files export, following `export *`."""
        return self._all_exports(tuple(paths))

    def _collect(self, paths: tuple[str, ...]) -> AllExports:
        found = AllExports(is_complete=bool(paths))
        pending: list[tuple[str, Trail]] = [(path, ()) for path in paths]
        visited = set(paths)
        for path, trail in pending:
            own = self._own(path)
            found.is_complete &= own.is_complete
            found.is_commonjs |= own.is_commonjs
            found.jsdoc_words |= own.jsdoc_words
            for name, line in own.names.items():
                if name != "default" or not trail:
                    found.names.setdefault(name, (*trail, (path, line)))
            for specifier, line in own.stars.items():
                targets = self.imported(path, specifier)
                found.is_complete &= bool(targets)
                pending += [(target, (*trail, (path, line))) for target in targets if target not in visited]
                visited.update(targets)
        return found

    def _own(self, path: str) -> Exports:
        if path not in self._exports:
            source = self.sources.parse(path) if _SCRIPT.search(path) else None
            self._exports[path] = exports_of(source) if source else Exports(is_complete=False)
        return self._exports[path]


def target_of(importer: str, specifier: str) -> str:
    target = normpath(join(dirname(importer), re.sub(r"[?#!].*", "", specifier)))
    return "" if target == "." else target


def stem_of(path: str) -> str:
    return _SCRIPT.sub("", path)


class Aliases:
    def __init__(self, sources: ParsedFiles) -> None:
        self._sources = sources
        self._files = sources.repo.files(sources.commit)
        self._paths = cache(self._read)
        self._settings = cache(self._read_settings)

    def expand(self, importer: str, specifier: str) -> list[str]:
        """The paths that a specifier may stand for, in order.

        The pattern `*` is skipped, as it matches packages too.
        """
        configs = (join(folder, name) for folder in ancestors(importer) for name in _NAMES)
        config = next(filter(self._files.__contains__, configs), None)
        for pattern, targets in self._paths(config) if config else ():
            match = re.fullmatch(re.escape(pattern).replace(r"\*", "(.+)", 1), specifier)
            if match and pattern != "*":
                return [normpath(target.replace("*", "".join(match.groups()))) for target in targets]
        return []

    def _read(self, config: str) -> list[tuple[str, list[str]]]:
        """Reads the `paths` of a config and of those that it extends. The most specific pattern comes first."""
        paths: Any = None
        home = root = None
        for _ in range(_MAX_EXTENDS):
            settings = self._settings(config)
            options = settings.get("compilerOptions")
            if isinstance(options, dict):
                if paths is None:
                    paths, home = options.get("paths"), dirname(config)
                if root is None and isinstance(options.get("baseUrl"), str):
                    root = join(dirname(config), options["baseUrl"])
            if not isinstance(parent := settings.get("extends"), str) or not parent.startswith("."):
                break
            config = normpath(join(dirname(config), f"{parent.removesuffix('.json')}.json"))
        found = [
            (pattern, [join(root or home or "", str(target)) for target in targets])
            for pattern, targets in (paths.items() if isinstance(paths, dict) else ())
            if isinstance(targets, list)
        ]
        return sorted(found, key=lambda entry: ("*" in entry[0], -entry[0].find("*")))

    def _read_settings(self, path: str) -> dict[str, Any]:
        try:
            settings = parse_json_with_comments(self._sources.text(path) or "")
        except ValueError:
            return {}
        return settings if isinstance(settings, dict) else {}
