"""Adds the skills and decisions of the repositories that `extends` names, under this repository's own."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

from decisis.knowledge.decisions import load_decisions
from decisis.knowledge.skills import SkillFolder, by_name, read_skills
from decisis.models import Decision, Skill
from decisis.shared import SharedRepo


@lru_cache(maxsize=16)
def shared_skills(shared: tuple[SharedRepo, ...]) -> tuple[tuple[Skill, ...], tuple[str, ...]]:
    """The skills, the nearest repository's first, and a notice for each file that had to be skipped."""
    skills: list[Skill] = []
    notices: list[str] = []
    for repo in shared:
        with repo.open() as tree:
            found, problems = read_skills(tree, SkillFolder(tree, repo.skills_dir))
        named, name_clashes = by_name(found)
        skills += (replace(skill, shared=repo.slug) for skill in named.values() if skill.file)
        notices += (f"In {repo.slug}: {notice}" for notice in (*problems, *name_clashes))
    return tuple(skills), tuple(notices)


def with_shared_decisions(own: Sequence[Decision], shared: Sequence[SharedRepo]) -> tuple[list[Decision], list[str]]:
    """Every log starts at D-001, so a shared decision whose id is taken stays in force, as `owner/repo:D-001`."""
    decisions, notices = {decision.id: decision for decision in own}, []
    for repo in shared:
        found, problems = _decisions_of(repo)
        known = {decision.text for decision in decisions.values()}
        for decision in (decision for decision in found if decision.text not in known):
            name = f"{repo.slug}:{decision.id}" if decision.id in decisions else decision.id
            decisions[name] = replace(decision, id=name, shared=repo.slug)
        notices += [f"In {repo.slug}: {problem}" for problem in problems]
    return list(decisions.values()), notices


@lru_cache(maxsize=16)
def _decisions_of(repo: SharedRepo) -> tuple[list[Decision], list[str]]:
    with repo.open() as tree:
        return load_decisions(tree)
