"""Chooses the skills that bear on a change."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from decisis.domain.change import FileChange
from decisis.domain.concern import Lens
from decisis.domain.knowledge import Skill
from decisis.domain.patterns import path_matcher
from decisis.domain.words import relevance, words

GIVEN = 5
LISTED = 20


@dataclass(frozen=True, slots=True)
class Selection:
    given: tuple[Skill, ...]  # In full.
    listed: tuple[Skill, ...]  # By name, to be loaded on demand.


def change_words(files: Iterable[FileChange]) -> set[str]:
    return words("\n".join(text for file in files for text in (file.path, *(line.text for line in file.lines))))


def rank_skills(skills: Iterable[Skill], files: Sequence[FileChange], success: Mapping[str, float]) -> list[Skill]:
    """The skills in scope, best first. What a team wrote for itself outweighs a built-in skill."""
    paths = {path for file in files for path in (file.path, file.base_path)}
    in_scope = [skill for skill in skills if not skill.paths or any(map(path_matcher(skill.paths), paths))]
    query = change_words(files)
    headings = relevance(query, [f"{skill.name} {skill.description}" for skill in in_scope])
    bodies = relevance(query, [skill.body for skill in in_scope])

    def order(scored: tuple[Skill, float, float]) -> tuple[bool, float, str]:
        skill, heading, body = scored
        own = skill.file is not None
        weight = (3 if own else 1) * success.get(skill.name, 0.5)
        return not (own and skill.paths), -(2 * heading + body + 0.1) * weight, skill.name

    return [skill for skill, _, _ in sorted(zip(in_scope, headings, bodies, strict=True), key=order)]


def select_skills(ranked: Sequence[Skill], lens: Lens) -> Selection:
    own = [skill for skill in ranked if lens in skill.lenses]
    return Selection(tuple(own[:GIVEN]), tuple(own[GIVEN : GIVEN + LISTED]))
