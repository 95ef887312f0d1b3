"""The `view` command, and the page that `review --watch` opens."""

import hashlib
import os
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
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
from decisis.view.page import build_page, run_page
from decisis.view.server import LiveServer

_LINGER_SECONDS = 10  # A short review can end before the browser has started, so the server waits this long.


@dataclass(frozen=True, slots=True)
class _Run:
    """What a log says of its run, as far as choosing one needs it."""

    file: Path
    folder: str = ""
    branch: str = ""
    headline: str = "damaged"
    is_review: bool = False  # It got as far as a change, unlike a mistyped command or a run that only learns.
    is_readable: bool = False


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
        stem = "skills"
    else:
        run = _find_run(name, runs, folder)
        page = run_page(read_run(run))
        # A log from elsewhere may have the same name as another, so its page is named for its content.
        stem = run.stem if run in runs else hashlib.sha256(page.encode()).hexdigest()[:12]
    if output is None:
        env.runs.mkdir(mode=0o700, parents=True, exist_ok=True)
    target = output or env.runs / f"{stem}.html"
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
            command = f"decisis view {context.log.file.stem}" if context.log.file else None
            context.log.record("", "end", command=command)
            if command:
                context.console.say(f"The live page ends with the run. To open it again: {command}")
            with suppress(KeyboardInterrupt):
                server.wait_for_page(1 if context.stop.is_set() else _LINGER_SECONDS)
            server.shutdown()


def _find_run(name: str | None, runs: list[Path], folder: Path) -> Path:
    if name is None:
        return _last_review(runs, folder)
    if Path(name).is_file():
        return Path(name)
    if found := next((run for run in runs if run.stem == name), None):
        return found
    raise UsageError(f"There is no run or file `{name}`. See `decisis view --list`.")


def _last_review(files: list[Path], folder: Path) -> Path:
    """The log of this repository's last review or, if it has had none, of its last run."""
    runs = [run for run in map(_describe, files) if run.is_readable]
    with suppress(UsageError):  # Outside a repository, any run will do.
        root = str(find_clone(folder).folder.resolve())
        runs = [run for run in runs if run.folder == root]
    if not runs:
        raise UsageError("No run has been logged here yet. Run `decisis review`, or see `decisis view --list`.")
    return next((run for run in runs if run.is_review), runs[0]).file


def _describe(file: Path) -> _Run:
    try:
        facts = {key: value for event in read_run(file) for key, value in event.items()}
    except UsageError:
        return _Run(file)
    report = facts.get("report")
    return _Run(
        file,
        folder=str(facts.get("folder", "")),
        branch=str(facts.get("branch", "")),
        headline=str(facts.get("headline", "no report")),
        is_review=isinstance(report, dict) and bool(report.get("files")),
        is_readable=True,
    )


def _run_line(file: Path) -> str:
    run = _describe(file)
    return "  ".join(filter(None, (file.stem, run.folder, run.branch, run.headline)))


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
