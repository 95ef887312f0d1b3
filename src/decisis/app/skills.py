"""The `skills` commands. All but `match` read the work tree, so a skill can be checked before it merges."""

from collections.abc import Iterable
from contextlib import closing
from dataclasses import asdict
from pathlib import Path

from rich.table import Table

from decisis.adapters.git_clone import find_clone
from decisis.app.console import Terminal
from decisis.app.environment import Environment
from decisis.app.local import local_change, work_tree
from decisis.app.records import local_entries
from decisis.app.settings import load_config
from decisis.domain.errors import UsageError
from decisis.domain.knowledge import Skill
from decisis.domain.words import counted
from decisis.domain.workspace import Workspace
from decisis.learn.standing import Standing, standings, trend
from decisis.render.terminal import styled
from decisis.skills.library import load_skills
from decisis.skills.select import rank_skills


class Skills:
    def __init__(self, folder: Path, form: str) -> None:
        self._folder = folder
        self._as_json = form == "json"
        self._env = Environment.read()
        self._terminal = Terminal(self._env.redactor())
        with closing(find_clone(folder)) as git:
            self._entries, self._problems = local_entries(git)
        self._records = standings(self._entries)

    def list_all(self) -> None:
        self._print(self._on_disk().values())
        if not self._as_json:
            self._terminal.show(styled(f"\n{trend(self._entries)}"))

    def match(self, base: str | None, head: str | None) -> None:
        with local_change(self._folder, base, head) as (workspace, subject):
            files = workspace.change(subject.base, subject.head).files
            self._print(rank_skills(self._load(workspace, subject.rules).values(), files, subject.success))

    def show(self, name: str) -> None:
        skill = self._on_disk().get(name)
        if skill is None:
            raise UsageError(f"There is no skill named `{name}`. See `decisis skills list`.")
        if self._as_json:
            return self._terminal.json(self._described(skill) | {"body": skill.body})
        facts = {
            "lens": ", ".join(skill.lenses),
            "paths": " ".join(skill.paths),
            "file": skill.file or "built in",
            "source": skill.source,
            "record": self._record_text(skill),
        }
        lines = [skill.name, skill.description, *(f"{key}: {value}" for key, value in facts.items() if value)]
        return self._terminal.show(styled("\n".join([*lines, "", skill.body])))

    def check(self) -> int:
        count, problems = len(self._on_disk()), self._problems
        if self._as_json:
            self._terminal.json({"skills": count, "problems": problems, "trend": trend(self._entries)})
        else:
            self._terminal.show(
                styled("\n".join([*problems, f"{counted(count, 'skill')} loaded.", trend(self._entries)]))
            )
        return 1 if problems else 0

    def _on_disk(self) -> dict[str, Skill]:
        with work_tree(self._folder) as (workspace, commit):
            return self._load(workspace, commit)

    def _load(self, workspace: Workspace, commit: str) -> dict[str, Skill]:
        config = load_config(workspace, commit, self._env.variables, {})
        skills, notices = load_skills(workspace, commit, config.skills_dir)
        self._problems += notices
        return skills

    def _described(self, skill: Skill) -> dict[str, object]:
        record = self._records.get(skill.name, Standing())
        facts = {key: value for key, value in asdict(skill).items() if key != "body"}
        return facts | asdict(record) | {"success_rate": record.success_rate}

    def _record_text(self, skill: Skill) -> str:
        if not (record := self._records.get(skill.name)):
            return ""
        outcomes = f"{record.accepted} accepted, {record.rejected} rejected, {record.ignored} ignored"
        return f"{counted(record.uses, 'use')}; {outcomes}"

    def _print(self, skills: Iterable[Skill]) -> None:
        for problem in self._problems:
            self._terminal.say(problem, "yellow")
        if self._as_json:
            return self._terminal.json(list(map(self._described, skills)))
        table = Table("skill", "lens", "from", "paths", "record", box=None, pad_edge=False)
        for skill in skills:
            origin = (skill.source or "repository").split()[-1] if skill.file else "built in"
            cells = (skill.name, ", ".join(skill.lenses), origin, " ".join(skill.paths), self._record_text(skill))
            table.add_row(*map(styled, cells))
        return self._terminal.show(table)
