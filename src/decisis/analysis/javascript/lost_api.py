"""Finds what the users of a published package can no longer load."""

import re
from collections.abc import Collection, Iterator
from posixpath import basename, dirname, join

from decisis.analysis.concerns import identify, identify_places, listing, listing_is
from decisis.analysis.javascript.modules import Modules, Trail, target_of
from decisis.analysis.javascript.origins import Function, exported_function, functions_of, is_marked_private
from decisis.analysis.javascript.package import Package
from decisis.analysis.parsed_change import ParsedChange
from decisis.analysis.result import CheckResult
from decisis.models import Concern
from decisis.text.paths import ancestors

_REMEDY = "If that is meant, it needs a breaking release and a note that says what to use instead."
_PRIVATE_NAME = re.compile(r"(?i)_|(unstable|experimental|internal)_")
_PRIVATE_SUBPATH = re.compile(r"/_|\b(internals?|private|unstable|experimental)\b")
_BUILD_SETTINGS = re.compile(r"(^|/)(tsconfig[^/]*|[^/]*\.config\.[^/]*|build\.\w+)$")

Reported = Collection[tuple[str, str | None]]  # Base paths, each with a name or with None for the whole file.


def check_api(code: ParsedChange, base: Modules, head: Modules, reported: Reported) -> CheckResult:
    """`reported` is what other concerns already name as gone."""
    touched = [path for path in code.before if code.is_checked(path) or basename(path) == "package.json"]
    manifests = {
        next((found for folder in ancestors(path) if (found := join(folder, "package.json")) in base.files), "")
        for path in touched
    }
    concerns: list[Concern] = []
    for path in sorted(filter(lambda path: path and code.is_checked(join(dirname(path), "index.js")), manifests)):
        old, new = Package.read(base, path), Package.read(head, path)
        if old and new and old.name == new.name and old.has_public_api and not _announces_break(code, old, new):
            entries = {
                label: trail
                for label, trail in _lost_entries(code, old, new)
                if not any((path, None) in reported for path, _ in trail)
            }
            concerns += _report(code, entries, f"no longer provided by `{old.name}`")
            concerns += _report(code, dict(_lost_exports(old, new, reported)), f"no longer exported by `{old.name}`")
            concerns += _report_parameters(code, dict(_stricter(code, old, new)))
    return CheckResult(tuple(concerns))


def _announces_break(code: ParsedChange, old: Package, new: Package) -> bool:
    """Whether the change raises the version as a breaking release does, or adds a changeset that will."""
    level = "(major|minor)" if old.series.startswith("0") else "major"
    changesets = (code.head.text(path) or "" for path in code.after if basename(dirname(path)) == ".changeset")
    pattern = rf"(?m)^\W?{re.escape(old.name)}\W?:\s*\W?{level}"
    return old.series != new.series or any(re.search(pattern, text) for text in changesets)


def _public_entries(package: Package) -> dict[str, list[str]]:
    return {subpath: targets for subpath, targets in package.entries().items() if not _PRIVATE_SUBPATH.search(subpath)}


def _lost_entries(code: ParsedChange, old: Package, new: Package) -> Iterator[tuple[str, Trail]]:
    for subpath, targets in _public_entries(old).items():
        label = old.name + subpath[1:]
        now = new.targets(subpath)
        files = tuple((file, 1) for target in targets for file in old.locate(target)[:1])
        if not now:
            if files or old.manifest.get("exports"):
                deleted = tuple(site for site in files if site[0] not in new.modules.files)
                yield label, ((old.path, old.line_of(subpath)), *deleted)
        elif missing := _missing(code, old, new, now) if files else ():
            yield label, (*missing, *files, (old.path, old.line_of(subpath if subpath != "." else "main")))
        elif files and new.locate(now[0]) == [files[0][0]] and _is_no_longer_shipped(old, new, targets[0]):
            yield label, ((old.path, old.line_of("files")),)
    for command in sorted(old.commands() - new.commands()):
        yield command, ((old.path, old.line_of(command)),)


def _is_no_longer_shipped(old: Package, new: Package, target: str) -> bool:
    """Only a committed file counts, because a build may put its output anywhere."""
    name = target.removeprefix("./")
    return target_of(old.path, name) in new.modules.files and old.ships(name) and not new.ships(name)


def _missing(code: ParsedChange, old: Package, new: Package, targets: list[str]) -> Trail:
    """The base files of the targets that now have no file, unless a build is likely to make them."""
    gone = [target for target in targets if "*" not in target and not new.locate(target)]
    lost = [(target_of(new.path, target), file) for target in gone for file in old.locate(target)[:1]]
    is_built = {path: code.may_be_built(path, f"{path}.js") for path, _ in lost}
    folder = dirname(new.path)
    if any(dirname(path) == folder and _BUILD_SETTINGS.search(path) for path in code.after):
        lost = [
            (path, file) for path, file in lost if file.startswith(path)
        ]  # It may be built from another source now.
    moved = {path for path, file in code.before.items() if file.status == "renamed"}
    return tuple((file, 1) for path, file in lost if not is_built[path] or not (file.startswith(path) or file in moved))


def _lost_exports(old: Package, new: Package, reported: Reported) -> Iterator[tuple[str, Trail]]:
    seen = set()
    for subpath, targets in _public_entries(old).items():
        if any(target not in targets and not new.locate(target) for target in new.targets(subpath)):
            continue  # A new target that cannot be found may export anything.
        before, after = (
            list(dict.fromkeys(file for target in wanted for file in package.locate(target)))
            for package, wanted in ((old, targets), (new, new.targets(subpath)))
        )
        pairs = [([file], [file]) for file in before] if before == after else [(before, after)]
        for was, now in pairs:
            exported = new.modules.exported(now)
            for name, trail in old.modules.exported(was).names.items():
                is_new = name not in seen and (trail[-1][0], name) not in reported
                if exported.lacks(name) and is_new and _is_public(old, was, name):
                    seen.add(name)
                    label = name if subpath == "." else f"{name} ({old.name}{subpath[1:]})"
                    yield label, (*trail, (old.path, old.line_of(subpath)))


def _is_public(package: Package, files: list[str], name: str) -> bool:
    return not _PRIVATE_NAME.match(name) and not is_marked_private(package.modules, files, name)


def _stricter(code: ParsedChange, old: Package, new: Package) -> Iterator[tuple[Function, Function]]:
    """Yields the new and old form of each exported TypeScript function that now refuses a count of arguments."""
    sources = (code.head.parse(path) for path in filter(code.is_checked, code.after))
    edited = {name for source in sources if source for name in functions_of(source)}
    for subpath, targets in _public_entries(old).items() if edited else ():
        before = [file for target in targets for file in old.locate(target)]
        after = [file for target in new.targets(subpath) for file in new.locate(target)]
        for name in sorted(edited & new.modules.exported(after).names.keys()):
            was, now = exported_function(old.modules, before, name), exported_function(new.modules, after, name)
            if was and now and not now.covers(was) and not code.is_ignored(now.path) and _is_public(old, before, name):
                yield now, was


def _report_parameters(code: ParsedChange, stricter: dict[Function, Function]) -> list[Concern]:
    if not stricter:
        return []
    first = next(iter(stricter))
    title = f"Public parameters of {listing((now.name for now in stricter), 3)} changed incompatibly"
    items = [f"- `{now.name}{was.parameters}` is now `{now.name}{now.parameters}`." for now, was in stricter.items()]
    body = "\n".join(["Calls written for the old parameters no longer compile.", "", *items[:40], "", _REMEDY])
    evidence = [code.quote("base", was.path, was.line) for was in list(stricter.values())[:10]]
    identity = identify_places("javascript/parameters", ((now.path, now.name) for now in stricter))
    return [code.at_head(first.path, first.line).concern(identity, "important", title, body, evidence)]


def _report(code: ParsedChange, lost: dict[str, Trail], predicate: str) -> list[Concern]:
    places = {label: site for label, trail in lost.items() if (site := code.first_removal(trail))}
    place = code.at_removal(*next(iter(places.values()))) if places else None
    if place is None:
        return []
    title = f"{listing_is(places, 3)} {predicate}"
    body = f"Code outside this repository that uses {listing(places, 40)} breaks on upgrade. {_REMEDY}"
    sites = (lost[label][0] for label in list(places)[:10])
    evidence = [code.quote("base", *site) for site in sites if not code.is_ignored(site[0])]
    identity = identify("javascript/api", (f"{label} {predicate}" for label in places))
    return [place.concern(identity, "important", title, body, evidence)]
