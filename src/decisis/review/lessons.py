"""What the team's lessons do to a review: they have files read again, set a concern's severity, and label it."""

import zlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from decisis.config import Config
from decisis.git.change import changed_paths
from decisis.git.tree import Tree
from decisis.knowledge.decisions import paths_of
from decisis.knowledge.load import Knowledge, load_knowledge
from decisis.knowledge.ranking import select_skills
from decisis.models import LENSES, Concern, Decision, Skill, TeamRule, most_severe
from decisis.review.delta import Delta
from decisis.review.request import ReviewRequest
from decisis.review.scope import Scope
from decisis.text.globs import path_matcher

_REMEMBERED_SKILLS = 500  # Far more than the reviewers are offered, and few enough for a marker.
_SOURCES = 3


def lesson_digests(knowledge: Knowledge) -> tuple[str, ...]:
    """Identifies the lessons that a review had, so that the next one can tell which are new."""
    return tuple(sorted(_digests([*_team_skills(knowledge)[:_REMEMBERED_SKILLS], *knowledge.decisions])))


def with_new_lessons(scope: Scope, knowledge: Knowledge, request: ReviewRequest, config: Config) -> Scope:
    """Adds to the delta the files that a skill or decision applies to, if the last review did not have it."""
    if (last := request.last_reviewed) is None:
        return scope
    if last.lessons is None:  # An older marker does not say. That review had at least what the merge base has.
        then = load_knowledge(Tree(request.repo, last.base), config)
        lessons: list[Skill | Decision] = [*then.skills.values(), *then.decisions]
        known = _digests(lesson for lesson in lessons if not lesson.shared)
    else:
        known = set(last.lessons)
    skills = [skill for skill in _team_skills(knowledge) if _digest(skill) not in known]
    scopes = {skill.paths for skill in _offered(skills, knowledge, scope)}
    scopes |= {paths_of(decision) for decision in knowledge.decisions if _digest(decision) not in known}
    matchers = [path_matcher(paths or ("*",)) for paths in scopes]
    again = [file for file in scope.files if any(applies(p) for applies in matchers for p in changed_paths([file]))]
    parts = {file.path: file for file in scope.delta.files}
    again = [file for file in again if parts.get(file.path) != file]
    if not again:
        return scope
    parts |= {file.path: file for file in again}
    return replace(scope, delta=Delta(list(parts.values()), scope.delta.undone), read_again=len(again))


def _offered(skills: Sequence[Skill], knowledge: Knowledge, scope: Scope) -> set[Skill]:
    """Those of the skills that a reviewer of this change is given, or can load."""
    if not skills:
        return set()
    selections = (select_skills(list(knowledge.skills.values()), lens, scope.files) for lens in LENSES)
    return {skill for each in selections for skill in (*each.given, *each.listed)}.intersection(skills)


def _team_skills(knowledge: Knowledge) -> list[Skill]:
    return [skill for skill in knowledge.skills.values() if skill.file]


def _digests(lessons: Iterable[Skill | Decision]) -> set[str]:
    return set(map(_digest, lessons))


def _digest(lesson: Skill | Decision) -> str:
    """Covers only what a reviewer goes by. A skill's rules run on the whole change every time."""
    if isinstance(lesson, Decision):
        said = ascii(lesson.text.split())
    else:
        said = ascii((lesson.body.split(), lesson.description, lesson.paths, lesson.lenses, lesson.severity))
    return f"{zlib.crc32(said.encode()):08x}"


def with_lesson_severities(
    concerns: Sequence[Concern], before_verdicts: Sequence[Concern], skills: Mapping[str, Skill]
) -> list[Concern]:
    """Gives each confirmed concern the highest severity of the skills that it cites, if they have one."""
    settled = {old.id: old.severity for old in before_verdicts if old.verdict == "confirmed" and not old.is_closed}

    def weighed(concern: Concern) -> Concern:
        severities = [severity for skill in _cited(concern, skills) if (severity := skill.severity)]
        if not severities or concern.verdict != "confirmed":
            return concern
        if concern.is_verified_blocker and concern.severity == "blocker":
            return concern
        if concern.id in settled:
            # A rule's match has its severity already. That of a posted concern never falls: the check depends on it.
            severities = [settled[concern.id], *([] if concern.is_from_rule else severities)]
        return concern.but(severity=most_severe(severities))

    return list(map(weighed, concerns))


def with_team_rules(concern: Concern, skills: Mapping[str, Skill], trusted: Tree, config: Config) -> Concern:
    """Notes which of the team's skills a concern cites, and where each is written down."""

    def team_rule(skill: Skill, file: str, tree: Tree) -> TeamRule:
        sources = [url for url in (skill.source or "").split() if url.lower().startswith(("https://", "http://"))]
        return TeamRule(
            name=skill.name,
            file=tree.resolve(file) or file,  # GitHub's pages do not follow symbolic links.
            commit=tree.commit,
            shared=skill.shared,
            sources=tuple(sources[:_SOURCES]),
        )

    rules = []
    for skill in _cited(concern, skills):
        if skill.file and skill.shared:
            with config.shared_repo(skill.shared).open() as tree:
                rules.append(team_rule(skill, skill.file, tree))
        elif skill.file:
            rules.append(team_rule(skill, skill.file, trusted))
    return concern.but(team_rules=tuple(rules)) if rules else concern


def _cited(concern: Concern, skills: Mapping[str, Skill]) -> list[Skill]:
    return [skills[name] for name in concern.skills if name in skills]
