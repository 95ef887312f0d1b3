"""Finds commands and plugins that a project declares, and whose code the change took away."""

from collections.abc import Iterator

from decisis.analysis.anchor import about
from decisis.analysis.python.anchors import at_lost_module, at_lost_name, quote
from decisis.analysis.python.code.comparison import Comparison
from decisis.analysis.python.code.layout import stem_of
from decisis.analysis.python.code.snapshot import any_of
from decisis.models import Concern


def report_broken_entry_points(code: Comparison) -> Iterator[Concern]:
    for path in code.shrunk:
        module = code.base.layout.name(stem_of(path))
        project = code.head.layout.project(code.head.layout.home(stem_of(path)))
        declared = [name for owner, name in project.entry_points if owner == module] if project else []
        for name in declared:
            site = code.base.names(path).get(name)
            if site is None or any_of(code.head.provides(stem, name) for stem in code.successors(path)) is not False:
                continue
            if anchor := at_lost_name(code, [[site]]) if code.successor(path) else at_lost_module(code, [path]):
                body = (
                    f"The project's packaging still names `{module}:{name}`, so the installed command or plugin "
                    "fails to load. Update the entry point, or keep the old name."
                )
                evidence = [quote(code, "base", path, site.binding.line)]
                topic = about("python/entry-points", [f"{module}:{name}"])
                yield anchor.concern(
                    topic, "blocker", f"`{module}.{name}` is gone but still an entry point", body, evidence
                )
