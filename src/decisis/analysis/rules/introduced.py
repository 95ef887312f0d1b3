"""Runs the rules of skills over a change, and reports the matches that the change introduced."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence

from decisis.analysis.concerns import identify
from decisis.analysis.result import CheckResult
from decisis.analysis.rules.engine import Engine, Hit, RuleError
from decisis.analysis.rules.format import Rule, parse
from decisis.git.change import Change, FileChange, split_lines
from decisis.git.repository import Repository, read_or_empty
from decisis.models import RULES, Concern, Skill
from decisis.text.globs import from_root, path_matcher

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
    if skill.package:
        scopes = ({key: from_root(skill.package, getattr(rule, key)) for key in ("files", "ignores")} for rule in rules)
        rules = [rule.model_copy(update=scope) for rule, scope in zip(rules, scopes, strict=True)]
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
    identity = identify(_check_name(skill, rule.id), ["".join(hit.text.split())], path)
    return Concern(
        lenses=skill.lenses[:1],
        severity=rule.level if "severity" in rule.model_fields_set else skill.severity or rule.level,
        source="check",
        check=identity.check,
        subjects=identity.subjects,
        path=path,
        start_line=hit.start,
        end_line=end,
        title=" ".join((hit.message or skill.description or rule.id).split())[:200],
        body=why.strip(),
        suggestion=fixed,
        # A fix of several lines cannot be committed as it is, because its indentation is unknown.
        committable=fixed is not None and "\n" not in str(rule.fix).strip() and not {"\r", "\ufffd"} & set(code),
        skills=(skill.name,),
        code=code.replace("\r", ""),
        verdict="confirmed",
    )


def introduced(
    rule: Rule, change: Change, repo: Repository, in_scope: Callable[[str], bool], engine: Engine
) -> list[tuple[FileChange, Hit]]:
    """Finds the rule's new matches. A match that was only moved, reformatted or partly edited is not new."""
    files = [f for f in change.files if f.content == "text" and f.hunks and rule.covers(f.path) and in_scope(f.path)]
    after = engine.find(rule, [read_or_empty(repo, change.head, file.path) for file in files])
    if not any(after):
        return []
    before = engine.find(
        rule, ["" if f.status == "added" else read_or_empty(repo, change.base, f.base_path) for f in files]
    )
    gone: Counter[str] = Counter()
    fresh = []
    for file, old, new in zip(files, before, after, strict=True):
        arrived, left = _unpaired(file, old, new)
        gone.update(map(_shape, left))
        fresh += [(file, hit) for hit in arrived]
    return list(_not_moved(fresh, gone))


def _unpaired(file: FileChange, old: Sequence[Hit], new: Sequence[Hit]) -> tuple[list[Hit], list[Hit]]:
    """Returns the matches that are only at the head, and those that are only at the base.

    Two matches are the same if they share an unchanged line.
    """
    removed, added = file.removed, file.added
    left, arrived = list(old), []
    for hit in new:
        kept = _kept(hit, added)
        same = next((other for other in left if kept & _kept(other, removed)), None)
        if same:
            left.remove(same)
        else:
            arrived.append(hit)
    return arrived, left


def _kept(hit: Hit, changed: set[int]) -> set[int]:
    """The match's unchanged lines. They are numbered skipping changed lines, so base and head numbers agree."""
    first = hit.start - sum(line < hit.start for line in changed)
    return set(range(first, first + sum(line not in changed for line in range(hit.start, hit.end + 1))))


def _not_moved(fresh: list[tuple[FileChange, Hit]], gone: Counter[str]) -> Iterator[tuple[FileChange, Hit]]:
    for file, hit in fresh:
        if gone[_shape(hit)]:
            gone[_shape(hit)] -= 1
        else:
            yield file, hit


def _shape(hit: Hit) -> str:
    return "".join(hit.text.replace("'", '"').replace(",", "").split())
