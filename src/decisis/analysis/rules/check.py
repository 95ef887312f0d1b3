"""Runs the rules of the skills in scope over a change."""

from collections.abc import Callable, Iterable, Sequence

from decisis.analysis.anchor import about
from decisis.analysis.result import CheckResult
from decisis.analysis.rules.engine import Engine, Hit, RuleError
from decisis.analysis.rules.format import Rule, parse
from decisis.analysis.rules.introduced import introduced
from decisis.git.change import Change, split_lines
from decisis.git.repository import Repository
from decisis.models import RULES, Concern, Skill
from decisis.text.globs import path_matcher

_LINES = 8
_BODY_CHARACTERS = 1_200


def check_rules(
    change: Change, repo: Repository, is_ignored: Callable[[str], bool], skills: Iterable[Skill]
) -> CheckResult:
    result = CheckResult()
    with Engine() as engine:
        for skill in skills:
            if skill.rules:
                result += _check_skill(skill, change, repo, is_ignored, engine)
    return result


def _check_skill(
    skill: Skill, change: Change, repo: Repository, is_ignored: Callable[[str], bool], engine: Engine
) -> CheckResult:
    matches = path_matcher(skill.paths or ("*",))
    paths = {file.path for file in change.files if matches(file.path) and not is_ignored(file.path)}
    rules, problems = parse(skill.rules, Rule)
    concerns: list[Concern] = []
    read: set[str] = set()
    for rule in rules:
        try:
            hits = introduced(rule, change, repo, paths.__contains__, engine)
        except RuleError as error:
            problems.append(f"`{rule.id}`: {error}")
            continue
        read.update(filter(rule.covers, paths))
        sources = {path: split_lines(repo.read(change.head, path)) for path in {file.path for file, _ in hits}}
        concerns += [_concern(skill, rule, file.path, hit, sources[file.path]) for file, hit in hits]
    notices = tuple(f"A rule of the skill {skill.name} was skipped: {problem}." for problem in problems)
    unfinished = frozenset({_check_name(skill, "")} if problems else ())
    names = frozenset(_check_name(skill, rule.id) for rule in rules)
    return CheckResult(tuple(concerns), frozenset(read), notices=notices, unfinished=unfinished, rules=names)


def _check_name(skill: Skill, rule_id: str) -> str:
    return f"{RULES}{skill.name}/{rule_id}"


def _concern(skill: Skill, rule: Rule, path: str, hit: Hit, lines: Sequence[str]) -> Concern:
    end = min(hit.end, hit.start + _LINES - 1)
    code = "\n".join(lines[hit.start - 1 : end])
    fixed = hit.fixed if end == hit.end and hit.fixed != code else None
    why = rule.note or (skill.body if len(skill.body) <= _BODY_CHARACTERS else skill.description)
    topic = about(_check_name(skill, rule.id), ["".join(hit.text.split())], path)
    return Concern(
        lenses=skill.lenses[:1],
        severity=rule.level,
        source="check",
        check=topic.check,
        subjects=topic.subjects,
        path=path,
        start_line=hit.start,
        end_line=end,
        title=" ".join((hit.message or skill.description or rule.id).split())[:200],
        body=why.strip(),
        suggestion=fixed,
        # The indentation of a fix's further lines would be a guess.
        committable=fixed is not None and "\n" not in str(rule.fix).strip() and not {"\r", "\ufffd"} & set(code),
        skills=(skill.name,),
        code=code.replace("\r", ""),
        verdict="confirmed",
    )
