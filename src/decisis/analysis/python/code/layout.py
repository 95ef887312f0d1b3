"""Where modules lie in one commit.

A module is identified by its stem, the path without `.py` or `/__init__.py`, so that a file and the
package that replaces it are the same module.
"""

import re
import sys
from collections import defaultdict
from functools import cache, cached_property
from posixpath import basename, dirname, join

from decisis.analysis.python.code.project import PROJECT_FILES, PythonProject, identifiers, read_project
from decisis.git.change import FileChange
from decisis.git.repository import Repository, read_or_empty
from decisis.text.globs import ignore_file_matcher, path_matcher
from decisis.text.paths import ancestors, is_test

_SOURCE_FOLDERS = {"src", "lib", "python", "source", "packages", "libs"}
_is_requirement_list = path_matcher(["*requirements*.txt"])
_BINARY = re.compile(r"\.(pyx|so|pyd)$")
_NATIVE = re.compile(r"\.(pyx|c|cc|cpp|rs|cu|f90)$")
_TEMPLATE = re.compile(r"\.(pyi|pyc|pyw|py\.\w+|pyx\.\w+|proto|thrift|ui|qrc|i)$")
_GENERATED_NAME = re.compile(r"^_*version_*$|_pb2(_grpc)?$")


def stem_of(path: str) -> str:
    return dirname(path) if basename(path) == "__init__.py" else path.removesuffix(".py")


def affects_layout(file: FileChange) -> bool:
    """Whether this change to a file can alter where modules lie."""
    name = basename(file.path)
    is_read = name in (*PROJECT_FILES, ".gitignore") or _is_requirement_list(name)
    return is_read or file.status != "modified" or file.mode_change is not None or file.content != "text"


class Layout:
    def __init__(self, repo: Repository, commit: str) -> None:
        self._repo = repo
        self._commit = commit
        self.files = repo.files(commit)
        self.unparsed: dict[str, str] = {}  # Packaging files that could not be parsed, with the cause.
        self._projects: dict[str, PythonProject | None] = {}
        self._roots: dict[str, str] = {}
        self._is_container = cache(self._holds_packages)
        self.may_be_built = cache(self._may_be_built)
        self._ignore_matchers = cache(ignore_file_matcher)
        self._tops = cache(self._find_tops)
        self._shared_tops = cache(self._find_shared_tops)

    def source(self, stem: str) -> str | None:
        return next((path for path in (join(stem, "__init__.py"), f"{stem}.py") if path in self.files), None)

    def is_package(self, folder: str) -> bool:
        return bool(folder) and f"{folder}/__init__.py" in self.files

    def entries(self, folder: str) -> set[str]:
        return self._folders.get(folder, set())

    def name(self, stem: str) -> str:
        return stem.removeprefix(self.root(stem)).strip("/").replace("/", ".")

    def root(self, stem: str) -> str:
        """The folder that must be on `sys.path` for this module to have its usual name."""
        if stem not in self._roots:
            home = self.home(stem) or ""
            above = [folder for folder in ancestors(stem) if len(folder) > len(home)]
            declared = (folder for folder in above if self.is_declared_root(folder))
            top = next((folder for folder in reversed(above) if self.is_package(folder)), stem)
            evident = (folder for folder in above if len(folder) < len(top) and self._is_container(folder))
            self._roots[stem] = next(declared, None) or next(evident, home)
        return self._roots[stem]

    def home(self, stem: str) -> str | None:
        """The folder of the nearest enclosing project."""
        return next((folder for folder in ancestors(stem) if self.project(folder)), None)

    def project(self, folder: str | None) -> PythonProject | None:
        if folder is None:
            return None
        if folder not in self._projects:
            names = ("pyproject.toml",) if self.is_package(folder) else PROJECT_FILES
            texts = {name: self._text(join(folder, name)) for name in names if name in self.entries(folder)}
            self._projects[folder], errors = read_project(texts) if texts else (None, {})
            self.unparsed |= {join(folder, name): cause for name, cause in errors.items()}
        return self._projects[folder]

    def is_declared_root(self, folder: str) -> bool:
        home = self.home(folder)
        project = self.project(home)
        inside = folder.removeprefix(home or "").strip("/")
        return project is not None and inside in project.source_folders

    def locate(self, module: str, importer: str) -> list[str]:
        """The stems, present or not, that an import in this file can mean. Empty for a foreign module."""
        parts = [part for part in module.split(".") if part]
        if level := len(module) - len(module.lstrip(".")):
            return [join(folder, *parts) for folder in ancestors(importer)[level - 1 : level]]
        return [join(top, *parts[1:]) for top in self._tops(parts[0], dirname(importer))]

    def is_compiled(self, stem: str) -> bool:
        return any(map(_BINARY.search, self._siblings(stem)))

    def _may_be_built(self, stem: str) -> bool:
        """Whether a build, a link or a submodule could supply a module that has no source here."""
        if any(self.files.get(path, "file") != "file" for path in (stem, *ancestors(stem))):
            return True
        if any(p.search(name) for name in self._siblings(stem) for p in (_BINARY, _NATIVE, _TEMPLATE)):
            return True
        project = self.project(self.home(stem))
        return bool(
            _GENERATED_NAME.search(basename(stem))
            or (project and self.name(stem) in project.extensions)
            or self._is_git_ignored(stem)
        )

    def is_requirement(self, name: str, importer: str) -> bool:
        for folder in ancestors(importer):
            project = self.project(folder)
            lists = filter(_is_requirement_list, self.entries(folder))
            pinned = identifiers(" ".join(self._text(join(folder, entry)) for entry in lists))
            if name.lower() in pinned or (project and name.lower() in project.requirements):
                return True
        return False

    @cached_property
    def has_native_code(self) -> bool:
        return any(map(_NATIVE.search, self.files))

    @cached_property
    def project_folders(self) -> list[str]:
        folders = {dirname(path) for path in self.files if basename(path) in PROJECT_FILES}
        return sorted(folder for folder in folders if self.project(folder))

    @cached_property
    def _folders(self) -> dict[str, set[str]]:
        folders: dict[str, set[str]] = defaultdict(set)
        for path in self.files:
            while path:
                path, _, name = path.rpartition("/")
                is_known = path in folders
                folders[path].add(name)
                if is_known:
                    break
        return folders

    @cached_property
    def _shared_roots(self) -> list[str]:
        """Roots whose packages an importer anywhere in the repository may have installed."""
        tops = (f for f in self._folders if self.is_package(f) and not self.is_package(dirname(f)))
        roots = {self.root(top) for top in tops}
        for folder in self.project_folders:
            project = self.project(folder)
            roots |= {
                folder,
                *(join(folder, name) for name in ("src", *(project.source_folders if project else ()))),
            }
        return sorted(roots)

    def _find_tops(self, name: str, folder: str) -> list[str]:
        """Every place that a top-level name may stand for in a folder's files, as `sys.path` is not known."""
        if name in sys.stdlib_module_names:
            return []
        near = [place for place in (folder, *ancestors(folder)) if self._may_be_on_path(place)]
        near += [join(place, "src") for place in near]
        tops = [join(place, name) for place in near if self._holds(place, name)]
        if not any(map(self.is_package, tops)):
            tops += self._shared_tops(name)
        return list(dict.fromkeys(tops))

    def _find_shared_tops(self, name: str) -> list[str]:
        return [join(root, name) for root in self._shared_roots if self._offers(root, name)]

    def _may_be_on_path(self, folder: str) -> bool:
        """False for a package, and for a folder without `__init__.py` that is part of a package or a namespace."""
        if self.is_package(folder):
            return False
        if self.project(folder) or self._is_source_root(folder):
            return True
        home = self.home(folder) or ""
        above = [place for place in ancestors(folder) if len(place) > len(home)]
        is_in_package = any(self.is_package(place) for place in above if not is_test(f"{place}/"))
        is_in_namespace = self.project(home) is not None and any(map(self._is_source_root, above))
        return not is_in_package and not is_in_namespace

    def _is_source_root(self, folder: str) -> bool:
        return basename(folder) == "src" or self.is_declared_root(folder)

    def _holds(self, folder: str, name: str) -> bool:
        stem = join(folder, name)
        return stem in self._folders or stem in self.files or f"{stem}.py" in self.files

    def _offers(self, root: str, name: str) -> bool:
        if f"{name}.py" not in self.entries(root):
            return self._holds(root, name)
        project = self.project(self.home(join(root, name)))
        return project is not None and name.lower() in project.modules

    def _holds_packages(self, folder: str) -> bool:
        """Whether a folder only holds packages, rather than being a namespace package, which has nothing but code."""
        if basename(folder) in _SOURCE_FOLDERS:
            return True
        files = (name for name in self.entries(folder) if join(folder, name) in self.files)
        return any(not name.endswith((".py", ".pyi", ".typed", ".so")) for name in files)

    def _siblings(self, stem: str) -> list[str]:
        beside = [name for name in self.entries(dirname(stem)) if name.startswith(f"{basename(stem)}.")]
        return beside + [name for name in self.entries(stem) if name.startswith("__init__.")]

    def _is_git_ignored(self, stem: str) -> bool:
        for folder in (stem, *ancestors(stem)):
            if ".gitignore" not in self.entries(folder):
                continue
            matches = self._ignore_matchers(self._text(join(folder, ".gitignore")))
            forms = (f"{stem}.py", f"{stem}/__init__.py")
            if any(matches(path.removeprefix(folder).lstrip("/")) for path in forms):
                return True
        return False

    def _text(self, path: str) -> str:
        return read_or_empty(self._repo, self._commit, path)
