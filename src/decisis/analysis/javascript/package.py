"""A published package, as its package.json describes it."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from posixpath import dirname, join
from typing import Any

from decisis.analysis.javascript.modules import Modules, stem_of, target_of
from decisis.analysis.parsed_change import is_listed
from decisis.text.globs import path_matcher
from decisis.text.paths import is_test

_MAINS = ("main", "module", "types", "typings")
_OUTPUT = re.compile(r"^(dist|lib|build|out|esm|cjs)/((esm?|cjs|types|src)/)?")
_SAMPLE_FOLDER = re.compile(r"(^|/)(examples?|samples?|demos?|playgrounds?|benchmarks?|internal|scripts|tooling)/")
_INTERNAL = re.compile(r"(?i)(^|[@/_-])(internals?|private)([/_-]|$)")
_INTERNAL_USE = re.compile(r"(?i)^internal\b|\binternal (use|package)|\bused internally|not (meant|intended) (for|to)")
_UNSTABLE_VERSION = re.compile(r"0\.0\.0$|.*-(alpha|beta|canary|next|rc)\b")
_TOOLING = re.compile(
    r"(?i)^[._]|[.-](conf|config|setup|min|preset|workspace)\.|rc\.|^(gulp|grunt|jake|danger|make)file|^(karma|webpack"
    r"|rollup|jest|babel|eslint|prettier|build|bench|example|demo|release|publish|test|setup|(pre|post)?install)"
)


@dataclass(frozen=True)
class Package:
    path: str  # Of its package.json.
    manifest: dict[str, Any]
    modules: Modules

    @classmethod
    def read(cls, modules: Modules, path: str) -> "Package | None":
        """Returns None unless the package is published and has something that users can load."""
        try:
            manifest = json.loads(modules.sources.text(path) or "")
        except (ValueError, RecursionError):
            return None
        if not isinstance(manifest, dict) or manifest.get("private") or not isinstance(manifest.get("name"), str):
            return None
        if isinstance(published := manifest.get("publishConfig"), dict):  # pnpm and Yarn publish these fields instead.
            manifest |= {key: published[key] for key in (*_MAINS, "exports", "bin") if key in published}
        package = cls(path, manifest, modules)
        has_entry = manifest.keys() & {*_MAINS, "exports", "bin", "files"} or package.locate("index.js")
        return package if has_entry and "version" in manifest and not package._is_application() else None

    @property
    def name(self) -> str:
        return str(self.manifest["name"])

    @property
    def has_public_api(self) -> bool:
        """False for a package that serves only its workspace, or whose version promises nothing yet."""
        is_labelled = _INTERNAL.search(self.name) or _INTERNAL_USE.search(str(self.manifest.get("description")))
        if is_labelled or _SAMPLE_FOLDER.search(self.path) or is_test(self.path):
            return False
        # Node cannot load TypeScript from an installed package.
        is_unbuilt = all(re.search(r"(?<!\.d)\.tsx?$", target) for target in self.entries().get(".", [""]))
        is_for_workspace = is_unbuilt and "/" in self.path and not self.manifest.keys() & {"files", "publishConfig"}
        return not is_for_workspace and not _UNSTABLE_VERSION.match(str(self.manifest["version"]))

    @property
    def series(self) -> str:
        """The part of the version that a breaking release raises: `2` of 2.1.0, and `0.3` of 0.3.1."""
        found = re.match(r"0\.\d+|\d+", str(self.manifest["version"]))
        return found[0] if found else ""

    def entries(self) -> dict[str, list[str]]:
        """Maps each subpath, such as `.` and `./node`, to the files that serve it."""
        exports = self.manifest.get("exports")
        if exports is None:
            mains = [value for key in _MAINS if isinstance(value := self.manifest.get(key), str)]
            return {".": mains or ["index.js"]} | {f"./{stem_of(name)}": [name] for name in self._root_files(mains)}
        if not isinstance(exports, dict) or not any(key.startswith(".") for key in exports):
            exports = {".": exports}
        return {key: targets for key, value in exports.items() if (targets := list(_strings(value)))}

    def commands(self) -> set[str]:
        commands = self.manifest.get("bin")
        return set(commands) if isinstance(commands, dict) else {self.name.rpartition("/")[2]} if commands else set()

    def targets(self, subpath: str) -> list[str]:
        """The files that a subpath is meant to load; none if the package does not offer it."""
        entries = self.entries()
        if self.manifest.get("exports") is None:
            return entries["."] if subpath == "." else [subpath]
        for key, targets in sorted(entries.items(), key=lambda entry: ("*" in entry[0], -len(entry[0]))):
            match = re.fullmatch(re.escape(key).replace(r"\*", "(.+)", 1), subpath)
            if match or key == f"{subpath}.js":
                return [target.replace("*", match[1]) if match and match.groups() else target for target in targets]
        return []

    def locate(self, target: str) -> list[str]:
        """The committed files behind a target: itself, or the source that it is built from."""
        name = target.removeprefix("./")
        found = self.modules.resolve(target_of(self.path, name))
        if not found and _OUTPUT.match(name):
            return self.modules.resolve(target_of(self.path, stem_of(_OUTPUT.sub("src/", name))))
        return found

    def ships(self, name: str) -> bool:
        """Whether a file, given by its path within the package, goes into its archive."""
        if name == "package.json":
            return True
        listed = self.manifest.get("files")
        if not isinstance(listed, list):
            folder = dirname(self.path)
            return not is_listed(self.modules.sources, join(folder, ".npmignore"), join(folder, name))
        with suppress(ValueError):
            patterns = [re.sub(r"^(!?)\./", r"\1", pattern) for pattern in _strings(listed)]
            return path_matcher(patterns)(name) or name == str(self.manifest.get("main")).removeprefix("./")
        return True

    def line_of(self, word: str) -> int:
        lines = (self.modules.sources.text(self.path) or "").split("\n")
        return next((number for number, line in enumerate(lines, 1) if f'"{word}"' in line), 1)

    def _is_application(self) -> bool:
        """Whether this is a program and not a library.

        `npm init` gives both a `main`, so the test is whether the `start` script runs that file.
        """
        scripts, main = self.manifest.get("scripts"), str(self.manifest.get("main", "index.js")).removeprefix("./")
        if isinstance(engines := self.manifest.get("engines"), dict) and "vscode" in engines:
            return True
        start = scripts.get("start") if isinstance(scripts, dict) else None
        if not isinstance(start, str) or self.manifest.keys() & {"exports", "files", "bin", *_MAINS[1:]}:
            return False
        started = {stem_of(word.removeprefix("./")) for word in start.split()}
        return not self.locate(main) or not started.isdisjoint((".", stem_of(main)))

    def _root_files(self, mains: list[str]) -> Iterator[str]:
        """The root files that users can load as subpaths when there is no `exports`.

        Tooling, tests and the files that package.json names for another purpose are left out.
        """
        named = [*mains, *(text for key in ("bin", "browser", "scripts") for text in _strings(self.manifest.get(key)))]
        taken = {stem_of(word.removeprefix("./")) for text in named for word in text.split()} | {"index"}
        for name in self.modules.folders.get(dirname(self.path), ()):
            is_module = re.search(r"\.[cm]?js$", name) and not _TOOLING.search(name) and not is_test(name)
            if is_module and stem_of(name) not in taken and self.ships(name):
                yield name


def _strings(value: object) -> Iterator[str]:
    pending = [value]
    for item in pending:
        if isinstance(item, str):
            yield item
        elif isinstance(item, dict | list):
            pending += item.values() if isinstance(item, dict) else item
