"""Turns a lesson's code shape into a rule, and proves the rule on git history alone. It costs no tokens."""

from collections.abc import Callable, Iterator, Sequence

from decisis.analysis.rules.engine import Engine, RuleError
from decisis.analysis.rules.examples import try_examples
from decisis.analysis.rules.format import Examples, Rule, parse
from decisis.analysis.rules.introduced import introduced
from decisis.errors import UnreadableError
from decisis.knowledge.entries import Check, Signal
from decisis.learn.edits import dump_yaml
from decisis.learn.files import BadEditError
from decisis.learn.project import Project
from decisis.learn.sanitise import active_content
from decisis.models import Skill
from decisis.text.documents import parse_documents
from decisis.text.globs import path_matcher
from decisis.text.words import counted

_COMMITS = 200
_NOISY_COMMITS = 5  # Other than the defect's own.
_NOISY_TREE = 10
_LISTED = 5
_RULE_CHARACTERS = 4_000


def compile_rule(draft: str, valid: Sequence[str], invalid: Sequence[str], skill: Skill) -> tuple[str, str]:
    """The texts for check.yml and examples.yml, written by code. Raises BadEditError."""
    try:
        [fields] = parse_documents(draft)
        name = f"{skill.name}-{len(parse_documents(skill.rules)) + 1}"
        kept = {key: fields[key] for key in ("language", "message", "rule", "constraints", "utils") if key in fields}
    except (ValueError, TypeError) as error:
        raise BadEditError(f"The rule must be one YAML mapping: {error}") from error
    rules = dump_yaml({"id": name, **kept})
    examples = dump_yaml(Examples(id=name, valid=tuple(valid), invalid=tuple(invalid)).model_dump(mode="json"))
    if not (valid and invalid and kept.get("message")):
        raise BadEditError("A rule needs a `message`, and both valid and invalid examples.")
    if len(rules) + len(examples) > _RULE_CHARACTERS:
        raise BadEditError(f"A rule and its examples have at most {_RULE_CHARACTERS} characters.")
    if found := active_content(str(kept["message"])) or active_content(f"{rules}{examples}", is_code=True):
        raise BadEditError(f"A rule must be inert, and this holds {found}.")
    with Engine() as engine:
        if failures := try_examples(rules, examples, engine)[1]:
            raise BadEditError(f"The rule fails: {'; '.join(failures[:3])}")
    return rules, examples


def prove_rule(text: str, skill: Skill, signal: Signal, project: Project) -> list[Check]:
    """Raises BadEditError with what the learner needs to narrow the rule."""
    [rule], _ = parse(text, Rule)
    matches, is_ignored = path_matcher(skill.paths or ("*",)), project.config.is_ignored
    rows = []
    try:
        with Engine() as engine:
            trial = _Trial(
                rule, lambda path: rule.covers(path) and matches(path) and not is_ignored(path), project, engine
            )
            for row in trial.rows(signal):
                if not row.passed:
                    raise BadEditError(f"{row.question}: {row.result}.")
                rows.append(row)
    except RuleError as error:
        raise BadEditError(f"The rule cannot be run: {error}.") from error
    return rows


class _Trial:
    def __init__(self, rule: Rule, in_scope: Callable[[str], bool], project: Project, engine: Engine) -> None:
        self._rule = rule
        self._in_scope = in_scope
        self._project = project
        self._engine = engine

    def rows(self, signal: Signal) -> Iterator[Check]:
        seen, mended = signal.seen, signal.mended
        assert seen and mended
        brought = [place for place in self._introduced(seen.base, seen.head) if place[0] == signal.path]
        result = f"fires at {_places(brought)}" if brought else f"does not fire in {signal.path}"
        yield Check(question=f"The rule, on the defect at {seen.head[:7]}", result=result, passed=bool(brought))

        # Read backwards, a fix brings in what it removed. That ties the rule to this defect, and not to its neighbours.
        before = mended.base if signal.kind == "escaped" else seen.head
        cured = self._introduced(mended.head, before) and not self._introduced(before, mended.head)
        result = "no longer fires" if cured else "still fires"
        yield Check(question="The rule, on the fixed code", result=result, passed=bool(cured))

        commits = [commit for commit in self._project.history.log(self._project.tip, _COMMITS) if commit.parents]
        others = (commit for commit in commits if commit.sha != seen.head)
        hit = [
            f"{_places(found[:1])} at {c.sha[:7]}" for c in others if (found := self._introduced(c.parents[0], c.sha))
        ]
        result = f"fires on {len(hit)} more{_some(hit)}"
        yield Check(
            question=f"The rule, over the last {counted(len(commits), 'commit')}",
            result=result,
            passed=len(hit) <= _NOISY_COMMITS,
        )

        today = [_places([place]) for place in self._in_tree()]
        result = f"{counted(len(today), 'hit')}{_some(today)}"
        yield Check(question="The rule, in today's tree", result=result, passed=len(today) <= _NOISY_TREE)

    def _introduced(self, base: str, head: str) -> list[tuple[str, int]]:
        repo = self._project.repo
        change = repo.change(base, head, self._in_scope)
        return [
            (file.path, hit.start) for file, hit in introduced(self._rule, change, repo, self._in_scope, self._engine)
        ]

    def _in_tree(self) -> list[tuple[str, int]]:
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
    return ", ".join(f"{path}:{line}" for path, line in places[:_LISTED])


def _some(items: Sequence[str]) -> str:
    return f" ({', '.join(items[:_LISTED])}{', …' if len(items) > _LISTED else ''})" if items else ""
