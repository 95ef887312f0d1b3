"""Makes the Anthropic SDK load only the modules that are used.

Each of its packages imports everything beneath it, some 3,800 modules in all, and a review needs a third of them.
"""

import ast
import os
import sys
import threading
from collections.abc import Sequence
from functools import cache, partial
from importlib import import_module, metadata
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from types import ModuleType

# The SDK does not promise that its modules load in any order, so a release that the tests have not seen loads whole.
_TESTED_RELEASE = "2.25."


def load_sdk_on_demand() -> None:
    """Has no effect on an SDK that is already imported."""
    is_tested = metadata.version("anthropic").startswith(_TESTED_RELEASE)
    # Only a whole import sets up the SDK's logging, and is safe when threads that each run a review make it at once.
    needs_whole = "ANTHROPIC_LOG" in os.environ or threading.current_thread() is not threading.main_thread()
    if is_tested and not needs_whole and _Finder not in sys.meta_path:
        sys.meta_path.insert(0, _Finder)


class _Finder:
    @staticmethod
    def find_spec(name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path, target) if name.partition(".")[0] == "anthropic" else None
        if spec and spec.origin and spec.submodule_search_locations:
            spec.loader = _DeferredPackage(name, spec.origin)
        return spec


class _DeferredPackage(SourceFileLoader):
    """Runs `__init__.py` only for a name that is neither a submodule nor passed on from another module."""

    _has_run = False

    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__getattr__"] = partial(self._attribute, module)

    def _attribute(self, module: ModuleType, name: str) -> object:
        if PathFinder.find_spec(name, module.__path__):
            return import_module(f".{name}", self.name)
        if source := _passed_on(self.path).get(name):
            vars(module)[name] = getattr(import_module(source[0], self.name), source[1])
        elif not self._has_run:
            self._has_run = True
            super().exec_module(module)
        if name not in vars(module):
            raise AttributeError(f"module {self.name!r} has no attribute {name!r}")
        return vars(module)[name]


@cache
def _passed_on(file: str) -> dict[str, tuple[str, str]]:
    """For each name that a file imports, the module and the name there."""
    return {
        alias.asname or alias.name: ("." * node.level + node.module, alias.name)
        for node in ast.parse(Path(file).read_bytes()).body
        if isinstance(node, ast.ImportFrom) and node.module
        for alias in node.names
    }
