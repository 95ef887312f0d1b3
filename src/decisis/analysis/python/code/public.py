"""Which modules and names a project offers to its users."""

import re
import sys
from posixpath import basename, dirname, join

from decisis.analysis.python.code.layout import Layout, stem_of
from decisis.analysis.python.code.module import Module
from decisis.analysis.python.code.project import PythonProject
from decisis.analysis.python.code.snapshot import Site, Snapshot
from decisis.analysis.python.code.syntax import words
from decisis.text.paths import ancestors

_TEST_FILE = re.compile(r"test_.*\.py|.*_tests?\.py")
_NEVER_PUBLIC = re.compile(
    r"_.*|tests|test_.*|.*_tests?|conftest|docs|examples|scripts|migrations|benchmarks"
    r"|internals?|experimental|vendor|vendored|third_party"
)
# These names are private only outside a package. Inside one they can be API, as `django.test` is.
_NOT_SHIPPED = re.compile(
    r"\..*|setup|test|testing|testdata|fixtures|e2e|doc|docs_src|example|samples?|demos?|tutorials?|script"
    r"|tools|bin|ci|bench|benchmark|asv_bench|build|templates?"
)
# In the root of a repository without packaging files, these suggest an application rather than a library.
_APPLICATION_FILE = re.compile(
    r"requirements.*|Pipfile|pyproject\.toml|Dockerfile|Procfile|(docker-)?compose\.ya?ml|(main|app|run|[aw]sgi)\.py"
)
_SAMPLE_FOLDERS = {"fixtures", "testdata", "test_data", "data", "resources", "templates", "snapshots"}


def is_sample(layout: Layout, path: str) -> bool:
    """Whether the file may be input to a program rather than part of one."""
    return not _SAMPLE_FOLDERS.isdisjoint(path.split("/")[:-1]) and not is_public_module(layout, path)


def is_public_module(layout: Layout, path: str) -> bool:
    stem = stem_of(path)
    root = layout.root(stem)
    parts = layout.name(stem).split(".")
    if not all(part.isidentifier() and not _NEVER_PUBLIC.fullmatch(part) for part in parts):
        return False
    if _is_auxiliary(join(root, parts[0])) or any(_holds_tests(layout, f) for f in (stem, *ancestors(stem))):
        return False
    return _is_shipped(layout, stem, root, parts[0])


def public_names(snapshot: Snapshot, path: str, successor: Module | None = None) -> dict[str, list[Site]]:
    """Each name that is offered and not deprecated, with its trail.

    A name that the `__getattr__` of the module's successor handles was evidently meant to be offered.
    """
    module = snapshot.module(path)
    if module is None or is_deprecated_module(snapshot, path):
        return {}
    getattr_hook = successor.getattr_hook if successor else None
    handled = words(getattr_hook) if getattr_hook else set()
    trails = {name: snapshot.trail(site) for name, site in snapshot.names(path).items()}
    return {
        name: trail
        for name, trail in trails.items()
        if (_is_offered(snapshot, module, trail) or (name in handled and _is_bare_import(module, trail[0])))
        and not any(site.binding.deprecated or is_deprecated_module(snapshot, site.path) for site in trail)
    }


def is_forwarder(snapshot: Snapshot, path: str) -> bool:
    """Whether a module exists to keep an import path alive for code that lives elsewhere."""
    module = snapshot.module(path)
    if module is None or is_deprecated_module(snapshot, path):
        return False
    sites = snapshot.names(path).values()
    return all(site.binding.source for site in sites) and any(
        _is_bare_import(module, site) and not trail[-1].binding.source and not trail[-1].binding.deprecated
        for site in sites
        for trail in [snapshot.trail(site)]
    )


def is_deprecated_module(snapshot: Snapshot, path: str) -> bool:
    modules = map(snapshot.module, (path, *(join(folder, "__init__.py") for folder in ancestors(path))))
    return any(module and module.deprecated for module in modules)


def _is_offered(snapshot: Snapshot, module: Module, trail: list[Site]) -> bool:
    site, origin = trail[0], trail[-1]
    if site.name in (module.listed or ()):
        return True
    if site.name.startswith("_") or origin.binding.kind == "internal":
        return False
    if site.binding.source is None:
        return site.binding.kind != "variable" or module.listed is None
    if site.binding.reexported:
        return True
    if basename(site.path) != "__init__.py" or not site.binding.source.name:
        return False
    if module.listed is not None and module.has_literal_all and site.name in module.used:
        return False
    if origin.binding.source is None:
        return True
    holder = snapshot.module(origin.path)
    is_own = bool(snapshot.layout.locate(origin.binding.source.module, origin.path))
    return is_own or origin.binding.reexported or (holder is not None and origin.name in (holder.listed or ()))


def _is_bare_import(module: Module, site: Site) -> bool:
    source = site.binding.source
    if source is None or not source.name or source.module.partition(".")[0] in sys.stdlib_module_names:
        return False
    return not site.name.startswith("_") and site.name not in module.used


def _is_auxiliary(folder: str) -> bool:
    return any(_NEVER_PUBLIC.fullmatch(part) or _NOT_SHIPPED.fullmatch(part) for part in folder.split("/"))


def _holds_tests(layout: Layout, folder: str) -> bool:
    return basename(folder) in ("test", "testing") and any(map(_TEST_FILE.fullmatch, layout.entries(folder)))


def _is_named(project: PythonProject, top: str) -> bool:
    """Whether the project is called after this package, as `python-shop` is, or lists it."""
    return any(top.lower() in name for name in project.modules) or project.configures_setuptools


def _is_shipped(layout: Layout, stem: str, root: str, top: str) -> bool:
    home = layout.home(stem)
    project = layout.project(home)
    in_package = any(layout.is_package(f) for f in (stem, *ancestors(stem)) if len(f) > len(root))
    if home is None or project is None:
        is_application = any(map(_APPLICATION_FILE.fullmatch, layout.entries("")))
        return in_package and not is_application and all(map(_is_auxiliary, layout.project_folders))
    if not project.is_distributed or not (project.is_built or _is_named(project, top) or root != home):
        return False
    if dirname(stem) == root and not in_package:
        return top.lower() in project.modules
    if root != home:
        is_source = root == join(home, "src") or layout.is_declared_root(root)
        return is_source or (in_package and project.mentions(top))
    source = join(home, "src")
    has_source_folder = not layout.is_package(source) and any(
        layout.is_package(join(source, name)) for name in layout.entries(source)
    )
    if layout.is_package(join(root, top)):
        return not has_source_folder or project.mentions(top)
    return project.mentions(top) if in_package else top.lower() in project.modules
