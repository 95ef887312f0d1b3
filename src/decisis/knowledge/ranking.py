"""Ranks skills by their relevance to a change, and selects the ones that each reviewer gets."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from decisis.git.change import FileChange, changed_paths
from decisis.models import Lens, Skill
from decisis.text.globs import path_matcher
from decisis.text.paths import is_test_or_docs
from decisis.text.words import relevance, words

LISTED = 20
_HOUSE_RULE_CHARACTERS = 400
# The room for one reviewer's skills. House rules have their own, so that long skills cannot crowd them out.
_HOUSE_RULES_ROOM = 10_000
_SKILLS_ROOM = 10_000
_BUILT_IN_ROOM = 4_800  # The most that built-in skills take of what the team's skills leave.
_TAG_CHARACTERS = 50
# How many of the terms in a built-in skill's description a change must have.
_TERMS_TO_GIVE = 3
_TERMS_TO_LIST = 2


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


def select_skills(ranked: Sequence[Skill], lens: Lens, files: Sequence[FileChange]) -> Selection:
    """Selects the skills that bear on these files, as far as there is room: the team's first, the best first."""
    own = [skill for skill in ranked if lens in skill.lenses]
    query = change_words(files)
    team = [skill for skill in own if skill.file is not None and _is_related(skill, query)]
    house_rules = _fitting(filter(is_house_rule, team), _HOUSE_RULES_ROOM)
    long = [skill for skill in team if not is_house_rule(skill)]
    # The best one is given whatever its length.
    given = long[:1] + _fitting(long[1:], _SKILLS_ROOM - sum(map(_size, long[:1])))

    lines = _edited_lines(files)
    terms = {skill: _terms_found(skill, lines) for skill in own if skill.file is None}
    built_in = sorted((skill for skill in terms if terms[skill] >= _TERMS_TO_LIST), key=lambda skill: -terms[skill])
    room = min(_BUILT_IN_ROOM, _SKILLS_ROOM - sum(map(_size, given)))
    given += house_rules + _fitting((skill for skill in built_in if terms[skill] >= _TERMS_TO_GIVE), room)
    listed = [skill for skill in [*team, *built_in] if skill not in given]
    return Selection(tuple(sorted(given, key=lambda skill: skill.name)), tuple(listed[:LISTED]))


def is_house_rule(skill: Skill) -> bool:
    """A skill of a line or two. It is cheap to give, and often shares no word with the code that breaks it."""
    return len(skill.body) <= _HOUSE_RULE_CHARACTERS


def _is_related(skill: Skill, query: set[str]) -> bool:
    return bool(skill.paths) or is_house_rule(skill) or bool(query & words(f"{skill.heading} {skill.body}"))


def _edited_lines(files: Sequence[FileChange]) -> list[set[str]]:
    """The words of each path and edited line. Tests and docs count only if the change has nothing else."""
    code = [file for file in files if not is_test_or_docs(file.path)] or files
    edited = {line.text for file in code for line in file.lines if line.is_changed}
    return [words(text) for text in (*changed_paths(code), *edited)]


def _terms_found(skill: Skill, lines: Sequence[set[str]]) -> int:
    """Counts the terms after "Use for" or "Use when" in the description that stand whole on some line."""
    terms = {frozenset(words(term)) for term in re.split(r",| or ", skill.description.rpartition(". Use ")[2])}
    return sum(any(term <= line for line in lines) for term in terms if term)


def _fitting(skills: Iterable[Skill], room: int) -> list[Skill]:
    kept = []
    for skill in skills:
        if _size(skill) <= room:
            kept.append(skill)
            room -= _size(skill)
    return kept


def _size(skill: Skill) -> int:
    return len(skill.name) + len(skill.body) + _TAG_CHARACTERS


def change_words(files: Iterable[FileChange]) -> set[str]:
    return words("\n".join(text for file in files for text in (file.path, *(line.text for line in file.lines))))


def in_scope(skills: Iterable[Skill], paths: Sequence[str]) -> list[Skill]:
    return [skill for skill in skills if not skill.paths or any(map(path_matcher(skill.paths), paths))]
