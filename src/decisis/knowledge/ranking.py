"""Ranks skills by their relevance to a change, and selects the ones that each reviewer gets."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from decisis.git.change import FileChange, changed_paths
from decisis.models import Lens, Skill
from decisis.text.globs import path_matcher
from decisis.text.words import relevance, words

GIVEN = 5
LISTED = 20


@dataclass(frozen=True, slots=True)
class Selection:
    given: tuple[Skill, ...]  # The reviewer gets these in full.
    listed: tuple[Skill, ...]  # The reviewer gets their names, and can load them.


def rank_skills(
    skills: Iterable[Skill],
    files: Sequence[FileChange],
    success: Mapping[str, float],
    rarity: Mapping[str, float] | None = None,
) -> list[Skill]:
    """The skills in scope, best first, by shared words, how specific their paths are, and their past success."""
    paths, query = changed_paths(files), change_words(files)
    skills = in_scope(skills, paths)
    headings = relevance(query, [skill.heading for skill in skills], rarity)
    bodies = relevance(query, [skill.body for skill in skills], rarity)
    skills_per_scope = Counter(skill.paths for skill in skills)

    def order(scored: tuple[Skill, float, float]) -> tuple[float, str]:
        skill, heading, body = scored
        text = 2 * heading + body
        # The fewer skills share the same paths, the more a match on those paths counts.
        head_start = 1 + 10 / skills_per_scope[skill.paths] ** 0.5 if skill.paths else 0.3
        # A built-in skill scores below 1, which puts it behind any that the team wrote for these paths.
        score = text / (1 + text) if skill.file is None else text + head_start
        return -score * 2 * success.get(skill.name, 0.5), skill.name

    return [skill for skill, _, _ in sorted(zip(skills, headings, bodies, strict=True), key=order)]


def select_skills(ranked: Sequence[Skill], lens: Lens) -> Selection:
    own = [skill for skill in ranked if lens in skill.lenses]
    return Selection(tuple(own[:GIVEN]), tuple(own[GIVEN : GIVEN + LISTED]))


def change_words(files: Iterable[FileChange]) -> set[str]:
    return words("\n".join(text for file in files for text in (file.path, *(line.text for line in file.lines))))


def in_scope(skills: Iterable[Skill], paths: Sequence[str]) -> list[Skill]:
    return [skill for skill in skills if not skill.paths or any(map(path_matcher(skill.paths), paths))]
