"""The `skills` commands. All but `match` read the work tree, so a skill can be checked before it merges."""

from collections.abc import Iterable
from contextlib import closing
from dataclasses import asdict
from pathlib import Path

from rich.table import Table

from decisis.analysis.rules.engine import Engine
from decisis.analysis.rules.examples import try_examples
from decisis.config import Config, config_of
from decisis.environment import Environment
from decisis.errors import UsageError
from decisis.git.clone import find_clone, local_change, work_tree
from decisis.git.tree import Tree
from decisis.knowledge.index import SkillIndex
from decisis.knowledge.ledger import local_entries
from decisis.knowledge.load import load_skills
from decisis.knowledge.skills import built_in_file, read_companion, skills_out_of_reach
from decisis.knowledge.stats import SkillStats, skill_stats, success_by_skill, trend
from decisis.models import Skill
from decisis.render.console import Console
from decisis.render.terminal import styled
from decisis.text.words import counted

_MATCHES = 75  # Each of the three reviewers gets at most 25 skills, in full or by name.


class Skills:
    def __init__(self, folder: Path, form: str) -> None:
        self._folder = folder
        self._as_json = form == "json"
        self._env = Environment.read()
        self._console = Console(self._env.redactor())
        with closing(find_clone(folder)) as git:
            self._entries, self._problems = local_entries(git)
        self._config = Config()
        self._stats = skill_stats(self._entries)

    def list_all(self) -> None:
        self._print(self._work_tree_skills().values())
        if not self._as_json:
            self._console.show(styled(f"\n{trend(self._entries)}"))

    def match(self, base: str | None, head: str | None) -> None:
        with local_change(self._folder, base, head) as (repo, merge_base, tip, trusted):
            files, config = repo.change(merge_base, tip).files, config_of(Tree(repo, trusted), self._env)
            index = SkillIndex(repo, self._env.cache)
            ranked, notices = index.find(trusted, config, files, success_by_skill(self._entries))
        self._problems += (*config.shared_problems, *notices)
        self._print(ranked[:_MATCHES])

    def show(self, name: str) -> None:
        skills = self._work_tree_skills()
        self._warn()
        skill = _named(skills, name)
        if self._as_json:
            return self._console.json(self._as_dict(skill) | {"body": skill.body})
        facts = {
            "lens": ", ".join(skill.lenses),
            "paths": " ".join(skill.paths),
            "severity": skill.severity,
            "shared by": skill.shared,
            "file": skill.file or "built in",
            "source": skill.source,
            "record": self._stats_text(skill),
        }
        lines = [skill.name, skill.description, *(f"{key}: {value}" for key, value in facts.items() if value)]
        rules = f"\n\n{skill.rules}" if skill.rules else ""
        return self._console.show(styled("\n".join([*lines, "", skill.body + rules])))

    def check(self) -> int:
        skills = self._work_tree_skills()
        count, problems = len(skills), self._problems
        with Engine() as engine:
            own = (skill for skill in skills.values() if skill.file and skill.rules)
            problems += [
                f"{skill.name}: {fault}." for skill in own for fault in try_examples(skill.rules, "", engine)[1]
            ]
        if self._as_json:
            self._console.json({"skills": count, "problems": problems, "trend": trend(self._entries)})
        else:
            self._console.show(
                styled("\n".join([*problems, f"{counted(count, 'skill')} loaded.", trend(self._entries)]))
            )
        return 1 if problems else 0

    def test(self, name: str | None) -> int:
        results = []
        with work_tree(self._folder) as tree, Engine() as engine:
            skills = self._load(tree)
            for skill in [_named(skills, name)] if name else skills.values():
                if skill.file and skill.shared:
                    with self._config.shared_repo(skill.shared).open() as shared:
                        examples = read_companion(shared, skill.file, "examples")
                elif skill.file:
                    examples = read_companion(tree, skill.file, "examples")
                else:
                    examples = built_in_file(skill, "examples")
                if skill.rules or examples:
                    results.append((skill.name, *try_examples(skill.rules, examples, engine)))
        self._problems += tree.notices
        self._warn()
        if self._as_json:
            self._console.json([_test_json(*result) for result in results])
        else:
            rows = (_test_row(*result) for result in results)
            self._console.show(styled("\n".join(rows) or "No rule to test."))
        return 1 if self._config.shared_problems or any(failures for _, _, failures in results) else 0

    def _warn(self) -> None:
        for problem in self._problems:
            self._console.say(problem, "yellow")

    def _work_tree_skills(self) -> dict[str, Skill]:
        with work_tree(self._folder) as tree:
            return self._load(tree)

    def _load(self, tree: Tree) -> dict[str, Skill]:
        config = self._config = config_of(tree, self._env)
        skills, notices = load_skills(tree, config)
        self._problems += (*config.shared_problems, *notices, *skills_out_of_reach(tree, config.skills_dir))
        return skills

    def _as_dict(self, skill: Skill) -> dict[str, object]:
        stats = self._stats.get(skill.name, SkillStats())
        facts = {key: value for key, value in asdict(skill).items() if key not in ("body", "rules")}
        return {**facts, "has_rules": bool(skill.rules), **asdict(stats), "success_rate": stats.success_rate}

    def _stats_text(self, skill: Skill) -> str:
        if not (stats := self._stats.get(skill.name)):
            return ""
        outcomes = f"{stats.accepted} accepted, {stats.rejected} rejected, {stats.ignored} ignored"
        return f"{counted(stats.uses, 'use')}; {outcomes}"

    def _print(self, skills: Iterable[Skill]) -> None:
        self._warn()
        if self._as_json:
            return self._console.json(list(map(self._as_dict, skills)))
        table = Table("skill", "lens", "from", "paths", "record", box=None, pad_edge=False)
        for skill in skills:
            origin = skill.shared or ((skill.source or "repository").split()[-1] if skill.file else "built in")
            cells = (skill.name, ", ".join(skill.lenses), origin, " ".join(skill.paths), self._stats_text(skill))
            table.add_row(*map(styled, cells))
        return self._console.show(table)


def _named(skills: dict[str, Skill], name: str) -> Skill:
    if name not in skills:
        raise UsageError(f"There is no skill named `{name}`. See `decisis skills list`.")
    return skills[name]


def _test_json(name: str, count: int, failures: list[str]) -> dict[str, object]:
    return {"name": name, "passed": not failures, "examples": count, "failures": failures}


def _test_row(name: str, count: int, failures: list[str]) -> str:
    if failures:
        return "\n  ".join([f"FAIL {name}: {counted(count, 'example')}", *failures])
    return f"{'ok' if count else 'untested'} {name}: {counted(count, 'example')}"
