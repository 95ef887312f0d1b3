"""Decides whether a new import, which the base could not have satisfied either, is certain to fail.

Much that is absent from a commit is there at run time: other distributions' parts of a namespace, and whatever a build
generates or compiles. So the import must lead into a module of ours that is seen to lack the next name.
"""

import re
from posixpath import basename, dirname, join

from decisis.analysis.python.code.change import PythonChange
from decisis.analysis.python.code.layout import stem_of
from decisis.analysis.python.code.public import is_public_module, is_sample
from decisis.analysis.python.code.syntax import Import

_GENERATED = re.compile(r"(^|_)(gen|generated|autogen|protos?|pb2?|build|built)(_|$)")


def surely_fails(code: PythonChange, wanted: Import, importer: str) -> bool:
    head = code.head
    if is_sample(head.layout, importer):
        return False
    for stem in head.layout.locate(wanted.module, importer):
        missing = head.first_missing(stem) if head.exists(stem) is False else join(stem, wanted.name or "")
        owner = head.layout.source(dirname(missing))
        if owner and _is_ours(code, wanted, stem, importer):
            return not (_may_be_supplied(code, owner, missing) or _was_imported(code, missing))
    return False


def _is_ours(code: PythonChange, wanted: Import, stem: str, importer: str) -> bool:
    """Whether the importer gets this module, and not a third party's of the same name."""
    if wanted.is_relative:
        return True
    layout = code.head.layout
    parts = wanted.module.split(".")
    places = [stem.rsplit("/", depth)[0] for depth in reversed(range(len(parts)))]
    package = next(filter(None, map(layout.source, places)), None)
    top = places[0]
    if package is None or layout.name(top) != parts[0]:
        return False
    if importer.startswith(f"{top}/") or is_public_module(layout, package):
        return True
    outer = stem_of(package)
    is_beside = layout.is_package(outer) and layout.root(outer) in (layout.home(importer) or "", dirname(importer))
    return is_beside and not layout.is_requirement(basename(outer), importer)


def _may_be_supplied(code: PythonChange, owner: str, missing: str) -> bool:
    """Whether a stub declares the name, or a build may write a module of that name."""
    head, name = code.head, basename(missing)
    if re.search(rf"\b{re.escape(name)}\b", head.text(f"{owner}i")):
        return True
    if basename(owner) != "__init__.py":
        return False
    if _GENERATED.search(name) or _GENERATED.search(basename(dirname(owner))):
        return True
    if name.startswith("_") and head.layout.has_native_code:
        return True
    # A build script names its output as a path. Files in other languages may also give its dotted name.
    as_path = f"{basename(dirname(missing))}/{name}"
    matches = head.repo.grep(head.commit, rf"\b{re.escape(basename(dirname(missing)))}[./]{re.escape(name)}(?!\w)")
    scripts = (match for match in matches if not match.path.endswith((".md", ".rst")))
    return any(as_path in match.text or not match.path.endswith(".py") for match in scripts)


def _was_imported(code: PythonChange, missing: str) -> bool:
    """Whether the base already imported this without having it, which shows that it comes from somewhere unseen."""
    base, name = code.base, basename(missing)
    if base.provides(dirname(missing), name) is not False:
        return False
    for path in {*code.before, *(match.path for match in code.mentions([name])[name])}:
        module = base.module(path) if name in base.text(path) else None
        for wanted in module.imports if module else ():
            targets = (join(stem, wanted.name or "") for stem in base.layout.locate(wanted.module, path))
            if any(f"{target}/".startswith(f"{missing}/") for target in targets):
                return True
    return False
