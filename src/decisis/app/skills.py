"""The `skills` commands. All but `match` read the work tree, so a skill can be checked before it merges."""

from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path

from rich.table import Table

from decisis.app.console import Terminal
from decisis.app.environment import Environment
from decisis.app.local import local_change, work_tree
from decisis.app.settings import load_config
from decisis.domain.errors import UsageError
from decisis.domain.knowledge import Skill
from decisis.domain.words import counted
from decisis.domain.workspace import Workspace
from decisis.render.terminal import styled
from decisis.skills.library import load_skills
from decisis.skills.select import rank_skills


def list_all(folder: Path, form: str) -> None:
    with work_tree(folder) as (workspace, commit):
        skills, notices = _load(workspace, commit)
    _print(skills.values(), notices, form)


def match(folder: Path, base: str | None, head: str | None, form: str) -> None:
    with local_change(folder, base, head) as (workspace, subject):
        skills, notices = _load(workspace, subject.rules)
        ranked = rank_skills(skills.values(), workspace.change(subject.base, subject.head).files, {})
    _print(ranked, notices, form)


def show(folder: Path, name: str, form: str) -> None:
    with work_tree(folder) as (workspace, commit):
        skill = _load(workspace, commit)[0].get(name)
    if skill is None:
        raise UsageError(f"There is no skill named `{name}`. See `decisis skills list`.")
    if form == "json":
        return _terminal().json(asdict(skill))
    facts = {
        "lens": ", ".join(skill.lenses),
        "paths": " ".join(skill.paths),
        "file": skill.file or "built in",
        "source": skill.source,
    }
    lines = [skill.name, skill.description, *(f"{key}: {value}" for key, value in facts.items() if value)]
    return _terminal().show(styled("\n".join([*lines, "", skill.body])))


def check(folder: Path, form: str) -> int:
    with work_tree(folder) as (workspace, commit):
        skills, problems = _load(workspace, commit)
    if form == "json":
        _terminal().json({"skills": len(skills), "problems": problems})
    else:
        _terminal().show(styled("\n".join([*problems, f"{counted(len(skills), 'skill')} loaded."])))
    return 1 if problems else 0


def _load(workspace: Workspace, commit: str) -> tuple[dict[str, Skill], list[str]]:
    config = load_config(workspace, commit, Environment.read().variables, {})
    return load_skills(workspace, commit, config.skills_dir)


def _terminal() -> Terminal:
    return Terminal(Environment.read().redactor())


def _print(skills: Iterable[Skill], notices: list[str], form: str) -> None:
    terminal = _terminal()
    for notice in notices:
        terminal.say(notice, "yellow")
    if form == "json":
        return terminal.json([{k: v for k, v in asdict(skill).items() if k != "body"} for skill in skills])
    table = Table("skill", "lens", "from", "paths", box=None, pad_edge=False)
    for skill in skills:
        cells = (skill.name, ", ".join(skill.lenses), "repository" if skill.file else "built in", " ".join(skill.paths))
        table.add_row(*map(styled, cells))
    return terminal.show(table)
