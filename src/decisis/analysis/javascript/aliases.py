"""The import aliases that a tsconfig.json or jsconfig.json declares under `paths`."""

import re
from functools import cache
from posixpath import dirname, join, normpath
from typing import Any

from decisis.analysis.symbols.source import Sources
from decisis.text.documents import parse_json_with_comments
from decisis.text.paths import ancestors

_NAMES = ("tsconfig.json", "jsconfig.json")
_MAX_EXTENDS = 5


class Aliases:
    def __init__(self, sources: Sources) -> None:
        self._sources = sources
        self._files = sources.repo.files(sources.commit)
        self._paths = cache(self._read)
        self._settings = cache(self._read_settings)

    def expand(self, importer: str, specifier: str) -> list[str]:
        """The paths that a specifier may stand for, in order. A bare `*` is no alias: it also matches packages."""
        configs = (join(folder, name) for folder in ancestors(importer) for name in _NAMES)
        config = next(filter(self._files.__contains__, configs), None)
        for pattern, targets in self._paths(config) if config else ():
            match = re.fullmatch(re.escape(pattern).replace(r"\*", "(.+)", 1), specifier)
            if match and pattern != "*":
                return [normpath(target.replace("*", "".join(match.groups()))) for target in targets]
        return []

    def _read(self, config: str) -> list[tuple[str, list[str]]]:
        """The most specific pattern first."""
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
