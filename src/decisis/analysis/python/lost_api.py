"""Finds public names and modules that can no longer be imported from where they were."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from posixpath import dirname

from decisis.analysis.concerns import API_CONCERNS, Location, at_most, identify, listing
from decisis.analysis.python.broken_imports import BrokenImport
from decisis.analysis.python.code.change import PythonChange
from decisis.analysis.python.code.layout import stem_of
from decisis.analysis.python.code.public import is_forwarder, is_public_module, public_names
from decisis.analysis.python.code.snapshot import Site, any_of
from decisis.analysis.python.code.syntax import words
from decisis.analysis.python.locations import at_lost_module, at_lost_name, quote
from decisis.analysis.python.stale_names import StaleName
from decisis.models import Concern

_TITLE_NAMES = 4
_LISTED = 40


@dataclass(slots=True)
class _LostName:
    dotted: str
    trail: list[Site]
    home: str | None  # The module that has it now.
    is_promised: bool
    aliases: list[str] = field(default_factory=list)  # Re-exports that were removed along with it.


@dataclass(frozen=True, slots=True)
class _Loss:
    """What one base file no longer offers."""

    path: str
    module: str
    names: list[_LostName]
    removed: str | None  # The stem of the outermost package or module that was removed along with this file.


def report_lost_api(code: PythonChange, broken: list[BrokenImport], stale: list[StaleName]) -> list[Concern]:
    """Leaves out what `broken` and `stale` already account for."""
    losses = [loss for path in code.affected() if (loss := _loss(code, path))]
    losses = list(_unreported(losses, broken, stale))
    _fold_reexports(losses)
    for loss in losses:
        loss.names[:] = [lost for lost in loss.names if lost.is_promised]
    losses.sort(key=lambda loss: loss.module.count("."))
    shrunk = ([loss] for loss in losses if loss.names and loss.removed is None and _location(code, loss))
    concerns = [_names_concern(code, group) for group in at_most(API_CONCERNS, shrunk)]
    removals: dict[str, list[_Loss]] = {}
    for loss in losses:
        if loss.removed is not None and (loss.names or _is_promised_forwarder(code, loss.path)):
            removals.setdefault(dirname(loss.removed), []).append(loss)
    concerns += [_modules_concern(code, group) for group in at_most(API_CONCERNS, removals.values())]
    return [concern for concern in concerns if concern]


def _loss(code: PythonChange, path: str) -> _Loss | None:
    layout = code.base.layout
    if code.is_ignored(path) or layout.source(stem_of(path)) != path or not is_public_module(layout, path):
        return None
    home = layout.home(stem_of(path))
    if home and not code.head.layout.entries(home):
        return None  # The whole project has left the repository, which changes nothing for those who installed it.
    module = layout.name(stem_of(path))
    stems = code.head_stems(path)
    offered = public_names(code.base, path, code.head.module(code.head_path(path)))
    names = [
        _LostName(f"{module}.{name}", trail, _home(code, trail), _is_promised(code, trail))
        for name, trail in offered.items()
        if any_of(code.head.provides(stem, name) for stem in stems) is False
    ]
    names.sort(key=lambda lost: (lost.home is None, lost.trail[-1].binding.kind == "variable"))
    if any_of(map(code.head.exists, stems)) is not False:
        return _Loss(path, module, names, None)
    if not names and not is_forwarder(code.base, path):
        return None
    depth = min(stem.count("/") - code.head.first_missing(stem).count("/") for stem in stems)
    return _Loss(path, module, names, stem_of(path).rsplit("/", min(depth, module.count(".")))[0])


def _is_promised(code: PythonChange, trail: list[Site]) -> bool:
    """A main module that is split into a package is meant to keep its names, so one left behind counts too."""
    site, stem = trail[0], stem_of(trail[0].path)
    module, successor = code.base.module(site.path), code.head.module(code.head_path(site.path))
    is_split = site.path == f"{stem}.py" and (code.new_home(trail) or "").startswith(f"{stem}/")
    if is_split and module and module.listed is None and code.base.layout.name(stem).count(".") <= 1:
        return True
    is_shimmed = successor and successor.getattr_hook and site.name in words(successor.getattr_hook)
    return bool(is_shimmed) or code.promises.covers(trail)


def _is_promised_forwarder(code: PythonChange, path: str) -> bool:
    trails = map(code.base.trail, code.base.names(path).values())
    return is_forwarder(code.base, path) and any(map(code.promises.covers, trails))


def _home(code: PythonChange, trail: list[Site]) -> str | None:
    path = code.new_home(trail)
    return code.head.layout.name(stem_of(path)) if path else None


def _unreported(losses: list[_Loss], broken: list[BrokenImport], stale: list[StaleName]) -> Iterator[_Loss]:
    modules = {found.stem for found in broken if found.was_there and found.name is None}
    causes = {found.cause for found in broken} | {found.trail[0] for found in stale if found.is_sure}
    for loss in losses:
        if loss.removed not in modules:
            loss.names[:] = [lost for lost in loss.names if causes.isdisjoint(lost.trail)]
            yield loss


def _fold_reexports(losses: list[_Loss]) -> None:
    """Reports a definition that was removed along with its re-exports only once, where it was defined."""
    by_site = {lost.trail[0]: lost for loss in losses for lost in loss.names}
    for loss in losses:
        for lost in list(loss.names) if loss.removed is None else ():
            deepest = next(by_site[site] for site in reversed(lost.trail) if site in by_site)
            if len(deepest.trail) < len(lost.trail):
                deepest.aliases.append(lost.dotted)
                deepest.is_promised |= lost.is_promised
                loss.names.remove(lost)


def _location(code: PythonChange, loss: _Loss) -> Location | None:
    return at_lost_name(code, [lost.trail for lost in loss.names])


def _names_concern(code: PythonChange, group: list[_Loss]) -> Concern | None:
    loss, names = group[0], [lost for loss in group for lost in loss.names]
    location = _location(code, loss)
    if location is None:
        return None
    dotted = [name for lost in names for name in (lost.dotted, *lost.aliases)]
    sites = [lost.trail[0] for lost in names]
    items = "\n".join(
        f"- {_describe(lost, lost.dotted if group[1:] else lost.trail[0].name)}" for lost in names[:_LISTED]
    )
    if rest := names[_LISTED:]:
        items += f"\n- Also: {listing((lost.dotted for lost in rest), 10 * _LISTED)}."
    place = "where they were" if group[1:] else f"`{loss.module}`"
    body = (
        f"`from {loss.module} import {sites[0].name}` now fails with `ImportError`.\n\n{items}\n\n"
        f"Keep {'them' if len(sites) > 1 else 'it'} importable from {place}, as a re-export "
        "or a deprecated alias, or announce the removal as a breaking change."
    )
    evidence = (quote(code, "base", site.path, site.binding.line) for site in sites)
    title = f"{listing(dotted, _TITLE_NAMES)} can no longer be imported"
    return location.concern(identify("python/api", dotted), "important", title, body, evidence)


def _describe(lost: _LostName, label: str) -> str:
    name, origin = lost.trail[0].name, lost.trail[-1].name
    aliases = f" (also exported as {listing(lost.aliases)})" if lost.aliases else ""
    if lost.home is None:
        return f"`{label}`{aliases} is gone."
    return f"`{label}`{aliases} now lives in `{lost.home}`{f' as `{origin}`' if origin != name else ''}."


def _modules_concern(code: PythonChange, group: list[_Loss]) -> Concern | None:
    group.sort(key=lambda loss: (not any(lost.home for lost in loss.names), loss.module))
    location = at_lost_module(code, (loss.path for loss in group))
    if location is None:
        return None
    removed = list(dict.fromkeys(code.base.layout.name(loss.removed or "") for loss in group))
    items = [f"- {_describe_module(loss)}" for loss in group[:_LISTED]]
    if rest := group[_LISTED:]:
        items.append(f"- Also gone: {listing((loss.module for loss in rest), 10 * _LISTED)}.")
    body = "\n\n".join(
        (
            f"`import {removed[0]}` now fails with `ModuleNotFoundError`.",
            "\n".join(items),
            "Leave a module at the old path that re-exports these names and warns, "
            "or announce the removal as a breaking change.",
        )
    )
    lines = ((loss.path, loss.names[0].trail[0].binding.line if loss.names else 1) for loss in group)
    evidence = (quote(code, "base", path, line) for path, line in lines)
    title = f"{listing(removed, _TITLE_NAMES)} can no longer be imported"
    return location.concern(identify("python/api", removed), "important", title, body, evidence)


def _describe_module(loss: _Loss) -> str:
    homes: dict[str | None, list[str]] = {}
    for lost in loss.names:
        homes.setdefault(lost.home, []).append(lost.trail[0].name)
    parts = [f"{listing(names)} ({f'now in `{home}`' if home else 'gone'})" for home, names in homes.items()]
    aliases = [alias for lost in loss.names for alias in lost.aliases]
    text = (
        f"`{loss.module}` offered {'; '.join(parts)}." if parts else f"`{loss.module}` forwarded other modules' names."
    )
    return f"{text} {listing(aliases)} went with it." if aliases else text
