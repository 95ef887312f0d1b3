"""The `view` command, and the page that `review --watch` opens."""

import os
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict
from pathlib import Path

from decisis.config import config_of
from decisis.context import Context
from decisis.environment import Environment
from decisis.errors import DecisisError, UsageError
from decisis.git.clone import find_clone, work_tree
from decisis.knowledge.load import load_skills
from decisis.knowledge.stats import SkillStats, skill_stats, trend
from decisis.render.console import Console
from decisis.render.terminal import styled
from decisis.runlog import past_runs, read_run
from decisis.stats.command import current_entries
from decisis.stats.formats import as_json
from decisis.view.page import build_page
from decisis.view.server import LiveServer

_DAMAGED = {"headline": "damaged"}
_LINGER_SECONDS = 10  # A short review can end before the browser has started, so the server waits this long.


def view_command(folder: Path, name: str | None, *, skills: bool, listing: bool, output: Path | None) -> None:
    if sum((name is not None, skills, listing)) > 1:
        raise UsageError("Give only one of a run, --skills and --list.")
    env = Environment.read()
    console, runs = Console(env.redactor()), past_runs(env.runs)
    if listing:
        console.show(styled("\n".join(map(_run_line, runs)) or "No run has been logged yet."))
        return
    if skills:
        page = build_page("library", env.redactor().strings(_library(folder, env, console)))
    else:
        page = build_page("run", {"events": read_run(_find_run(name, runs, folder))})
    if output is None:
        env.runs.mkdir(mode=0o700, parents=True, exist_ok=True)
    target = output or env.runs / ("skills.html" if skills else "run.html")
    target.write_text(page, "utf-8")
    console.write(str(target))
    if output is None:
        _open_browser(target.resolve().as_uri())


@contextmanager
def watched(context: Context) -> Iterator[None]:
    """Serves a live page of the review that runs inside this block."""
    with LiveServer(context.log, context.stop.set) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            context.console.say(f"Watch the review at {server.url}")
            _open_browser(server.url)
            yield
        except (DecisisError, OSError) as error:
            context.log.record_report(context.failure(DecisisError(error)))
            raise
        finally:
            context.log.record("", "end")
            with suppress(KeyboardInterrupt):
                server.end_was_shown.wait(1 if context.stop.is_set() else _LINGER_SECONDS)
            server.shutdown()


def _find_run(name: str | None, runs: list[Path], folder: Path) -> Path:
    """The log of the named run. Without a name, the latest readable log from this repository."""
    if name is None:
        with suppress(UsageError):  # Outside a repository, any run will do.
            root = str(find_clone(folder).folder.resolve())
            runs = [run for run in runs if _run_facts(run).get("folder", root) == root]
        if latest := next((run for run in runs if _run_facts(run) != _DAMAGED), None):
            return latest
        raise UsageError("No run has been logged here yet. Run `decisis review`, or see `decisis view --list`.")
    if Path(name).is_file():
        return Path(name)
    if found := next((run for run in runs if run.stem == name), None):
        return found
    raise UsageError(f"There is no run or file `{name}`. See `decisis view --list`.")


def _run_facts(run: Path) -> dict[str, str]:
    try:
        return {key: event[key] for event in read_run(run) for key in ("folder", "headline") if key in event}
    except UsageError:
        return _DAMAGED


def _run_line(run: Path) -> str:
    facts = _run_facts(run)
    return f"{run.stem}  {facts.get('folder', '')}  {facts.get('headline', 'no report')}"


def _library(folder: Path, env: Environment, console: Console) -> dict[str, object]:
    """The data of the skills page: the months, and each skill with its record, the team's first."""
    entries, damaged = current_entries(folder, env)
    with work_tree(folder) as tree:
        skills, notices = load_skills(tree, config_of(tree, env))
        name = tree.repo.folder.resolve().name
    for notice in (*damaged, *notices):
        console.say(notice, "yellow")
    records, ordered = skill_stats(entries), sorted(skills.values(), key=lambda skill: skill.file is None)
    listed = [asdict(skill) | asdict(records.get(skill.name, SkillStats())) for skill in ordered]
    return as_json(entries) | {"repository": name, "skills": listed, "trend": trend(entries)}


def _open_browser(url: str) -> None:
    """Opens the page if a person is watching. The browser is detached, so it gets neither our stdout nor Ctrl-C."""
    if sys.stderr.isatty() or "BROWSER" in os.environ:
        command, nothing = [sys.executable, "-I", "-m", "webbrowser", url], subprocess.DEVNULL
        opening = subprocess.Popen(command, stdin=nothing, stdout=nothing, stderr=nothing, start_new_session=True)
        threading.Thread(target=opening.wait, daemon=True).start()
