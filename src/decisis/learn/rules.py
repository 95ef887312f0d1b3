"""Compiles a lesson's code pattern into an ast-grep rule, and proves the rule on git history without a model."""

from collections.abc import Callable, Iterator, Sequence

from decisis.analysis.rules.engine import Engine, RuleError
from decisis.analysis.rules.examples import try_examples
from decisis.analysis.rules.format import Examples, Rule, parse
from decisis.analysis.rules.introduced import introduced
from decisis.errors import UnreadableError
from decisis.knowledge.entries import ProofRow, Range, Signal
from decisis.learn.edits import dump_yaml
from decisis.learn.files import InvalidLessonError
from decisis.learn.project import Project
from decisis.learn.sanitise import active_content
from decisis.models import Skill
from decisis.text.documents import parse_documents
from decisis.text.globs import path_matcher
from decisis.text.words import counted

_COMMITS_SEARCHED = 200
_MAX_OTHER_COMMITS_HIT = 5
_MAX_HITS_IN_TREE = 10
_PLACES_LISTED = 5
_RULE_CHARACTERS = 4_000


def compile_rule(draft: str, valid: Sequence[str], invalid: Sequence[str], skill: Skill) -> tuple[str, str]:
    """The texts for check.yml and examples.yml, rebuilt from the learner's draft. Raises InvalidLessonError."""
    try:
        [fields] = parse_documents(draft)
        name = f"{skill.name}-{len(parse_documents(skill.rules)) + 1}"
        kept = {key: fields[key] for key in ("language", "message", "rule", "constraints", "utils") if key in fields}
    except (ValueError, TypeError) as error:
        raise InvalidLessonError(f"The rule must be one YAML mapping: {error}") from error
    rules = dump_yaml({"id": name, **kept})
    examples = dump_yaml(Examples(id=name, valid=tuple(valid), invalid=tuple(invalid)).model_dump(mode="json"))
    if not (valid and invalid and kept.get("message")):
        raise InvalidLessonError("A rule needs a `message`, and both valid and invalid examples.")
    if len(rules) + len(examples) > _RULE_CHARACTERS:
        raise InvalidLessonError(f"A rule and its examples have at most {_RULE_CHARACTERS} characters.")
    if found := active_content(str(kept["message"])) or active_content(f"{rules}{examples}", is_code=True):
        raise InvalidLessonError(f"A rule must be inert, and this holds {found}.")
    with Engine() as engine:
        if failures := try_examples(rules, examples, engine)[1]:
            raise InvalidLessonError(f"The rule fails: {'; '.join(failures[:3])}")
    return rules, examples


def prove_rule(text: str, skill: Skill, signal: Signal, project: Project) -> list[ProofRow]:
    """The rows of the proof. If one fails, raises InvalidLessonError with what the learner needs to fix the rule."""
    [rule], _ = parse(text, Rule)
    matches, is_ignored = path_matcher(skill.paths or ("*",)), project.config.is_ignored

    def in_scope(path: str) -> bool:
        return rule.covers(path) and matches(path) and not is_ignored(path)

    rows = []
    try:
        with Engine() as engine:
            for row in _RuleProof(rule, in_scope, project, engine).rows(signal):
                if not row.passed:
                    raise InvalidLessonError(f"{row.question}: {row.result}.")
                rows.append(row)
    except RuleError as error:
        raise InvalidLessonError(f"The rule cannot be run: {error}.") from error
    return rows


class _RuleProof:
    def __init__(self, rule: Rule, in_scope: Callable[[str], bool], project: Project, engine: Engine) -> None:
        self._rule = rule
        self._in_scope = in_scope
        self._project = project
        self._engine = engine

    def rows(self, signal: Signal) -> Iterator[ProofRow]:
        seen, fixed = signal.seen, signal.mended
        assert seen and fixed
        yield self._fires_on_defect(seen, signal.path)
        yield self._is_silent_after_fix(fixed.base if signal.kind == "escaped" else seen.head, fixed.head)
        yield self._is_rare_in_history(seen.head)
        yield self._is_rare_today()

    def _fires_on_defect(self, change: Range, path: str) -> ProofRow:
        hits = [place for place in self._introduced(change.base, change.head) if place[0] == path]
        result = f"fires at {_places(hits)}" if hits else f"does not fire in {path}"
        return ProofRow(question=f"The rule, on the defect at {change.head[:7]}", result=result, passed=bool(hits))

    def _is_silent_after_fix(self, before: str, after: str) -> ProofRow:
        """Undoing the fix must introduce a match. That ties the rule to this defect, and not to code near it."""
        passed = bool(self._introduced(after, before) and not self._introduced(before, after))
        result = "no longer fires" if passed else "still fires"
        return ProofRow(question="The rule, on the fixed code", result=result, passed=passed)

    def _is_rare_in_history(self, defect_commit: str) -> ProofRow:
        log = self._project.history.log(self._project.tip, _COMMITS_SEARCHED)
        commits = [commit for commit in log if commit.parents]
        hits = [
            f"{_places(found[:1])} at {commit.sha[:7]}"
            for commit in commits
            if commit.sha != defect_commit and (found := self._introduced(commit.parents[0], commit.sha))
        ]
        return ProofRow(
            question=f"The rule, over the last {counted(len(commits), 'commit')}",
            result=f"fires on {len(hits)} more{_in_brackets(hits)}",
            passed=len(hits) <= _MAX_OTHER_COMMITS_HIT,
        )

    def _is_rare_today(self) -> ProofRow:
        hits = [_places([place]) for place in self._hits_in_tree()]
        result = f"{counted(len(hits), 'hit')}{_in_brackets(hits)}"
        return ProofRow(question="The rule, in today's tree", result=result, passed=len(hits) <= _MAX_HITS_IN_TREE)

    def _introduced(self, base: str, head: str) -> list[tuple[str, int]]:
        repo = self._project.repo
        change = repo.change(base, head, self._in_scope)
        return [
            (file.path, hit.start) for file, hit in introduced(self._rule, change, repo, self._in_scope, self._engine)
        ]

    def _hits_in_tree(self) -> list[tuple[str, int]]:
        repo, tip = self._project.repo, self._project.tip
        sources = {}
        for path in filter(self._in_scope, repo.files(tip)):
            try:
                sources[path] = repo.read(tip, path)
            except UnreadableError:
                continue
        found = self._engine.find(self._rule, list(sources.values()))
        return [(path, hit.start) for path, hits in zip(sources, found, strict=True) for hit in hits]


def _places(places: Sequence[tuple[str, int]]) -> str:
    return ", ".join(f"{path}:{line}" for path, line in places[:_PLACES_LISTED])


def _in_brackets(items: Sequence[str]) -> str:
    return f" ({', '.join(items[:_PLACES_LISTED])}{', …' if len(items) > _PLACES_LISTED else ''})" if items else ""
