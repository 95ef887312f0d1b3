"""Compiles a lesson's code pattern into an ast-grep rule, and tries the rule on git history without a model."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from decisis.analysis.rules.engine import Engine, Hit, RuleError
from decisis.analysis.rules.examples import try_examples
from decisis.analysis.rules.format import Examples, Rule, parse
from decisis.analysis.rules.introduced import introduced
from decisis.git.change import split_lines
from decisis.git.repository import read_or_empty
from decisis.knowledge.entries import ProofRow, Range, Signal
from decisis.learn.edits import dump_yaml
from decisis.learn.files import InvalidLessonError
from decisis.learn.project import Project
from decisis.learn.sanitise import active_content, made_inert
from decisis.models import Concern, Severity, Skill
from decisis.text.documents import parse_documents
from decisis.text.globs import path_matcher
from decisis.text.words import cut

_SAMPLE = 12
_CONTEXT_LINES = 6
_LEVELS = {"blocker": "error", "important": "warning", "nit": "info"}
_RULE_CHARACTERS = 4_000


def compile_rule(
    draft: str, valid: Sequence[str], invalid: Sequence[str], skill: Skill, severity: Severity
) -> tuple[str, str]:
    """The texts for check.yml and examples.yml, rebuilt from the learner's draft. Raises InvalidLessonError."""
    try:
        [fields] = parse_documents(draft)
        name = f"{skill.name}-{len(parse_documents(skill.rules)) + 1}"
        kept = {key: fields[key] for key in ("language", "message", "rule", "constraints", "utils") if key in fields}
    except (ValueError, TypeError) as error:
        raise InvalidLessonError(f"The rule must be one YAML mapping: {error}") from error
    kept["message"] = made_inert(str(kept.get("message") or ""))
    rules = dump_yaml({"id": name, "severity": _LEVELS[severity], **kept})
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


def prove_rule(text: str, skill: Skill, signals: Sequence[Signal], project: Project) -> list[ProofRow]:
    """Tries a rule on each signal that it was written for. Raises InvalidLessonError with what must be mended."""
    rows = []
    with running(text, skill, project) as rule:
        for signal in (signal for signal in signals if rule.in_scope(signal.path) or signal is signals[0]):
            assert signal.seen
            found = [hit for hit in rule.introduced(signal.seen) if hit.path == signal.path]
            if not found:
                raise InvalidLessonError(f"The rule does not fire in {signal.path}.")
            if signal.mended and not _is_silent_after_fix(rule, signal):
                raise InvalidLessonError(f"The rule still fires on the fixed code in {signal.path}.")
            result = f"fires at {signal.path}:{found[0].start_line}{', and not on the fix' if signal.mended else ''}"
            question = f"Its rule finds the problem (at {signal.seen.head[:7]})"
            rows.append(ProofRow(question=question, result=result, passed=True))
    return rows


@contextmanager
def running(text: str, skill: Skill, project: Project) -> Iterator["RunningRule"]:
    [rule], _ = parse(text, Rule)
    try:
        with Engine() as engine:
            yield RunningRule(rule, skill, project, engine)
    except RuleError as error:
        raise InvalidLessonError(f"The rule cannot be run: {error}.") from error


@dataclass(frozen=True, slots=True)
class RunningRule:
    """A proposed rule, ready to be tried on the repository's history. Each match comes with the code around it."""

    rule: Rule
    skill: Skill
    project: Project
    engine: Engine

    def in_scope(self, path: str) -> bool:
        is_covered = self.rule.covers(path) and path_matcher(self.skill.paths or ("*",))(path)
        return is_covered and not self.project.config.is_ignored(path)

    def introduced(self, change: Range) -> list[Concern]:
        repo = self.project.repo
        files = repo.change(change.base, change.head, self.in_scope)
        found = introduced(self.rule, files, repo, self.in_scope, self.engine)
        return [self._as_concern(change.head, file.path, hit) for file, hit in found]

    def in_todays_code(self) -> tuple[int, list[Concern]]:
        """Returns how many matches there are, and a sample that is spread over them."""
        repo, tip = self.project.repo, self.project.tip
        paths = list(filter(self.in_scope, repo.files(tip)))
        found = self.engine.find(self.rule, [read_or_empty(repo, tip, path) for path in paths])
        hits = [(path, hit) for path, in_file in zip(paths, found, strict=True) for hit in in_file]
        step = math.ceil(len(hits) / _SAMPLE) or 1
        return len(hits), [self._as_concern(tip, path, hit) for path, hit in hits[::step]]

    def _as_concern(self, commit: str, path: str, hit: Hit) -> Concern:
        lines = split_lines(read_or_empty(self.project.repo, commit, path))
        around = lines[max(hit.start - 1 - _CONTEXT_LINES, 0) : hit.start + _CONTEXT_LINES]
        return Concern(
            lenses=self.skill.lenses,
            severity=self.rule.level,
            source="check",
            path=path,
            start_line=hit.start,
            end_line=hit.end,
            code="\n".join(cut(line, 200) for line in around),
            title=self.rule.message,
            body=f"It matches: {cut(hit.text, 300)}",
        )


def _is_silent_after_fix(rule: RunningRule, signal: Signal) -> bool:
    """Undoing the fix must introduce a match. That ties the rule to this defect, and not to code near it."""
    assert signal.seen and signal.mended
    before, after = signal.mended.base if signal.kind == "escaped" else signal.seen.head, signal.mended.head
    undone, new = rule.introduced(Range(base=after, head=before)), rule.introduced(Range(base=before, head=after))
    # The author may have added other true breaches since, but in this file there must be fewer than were removed.
    return sum(hit.path == signal.path for hit in new) < len(undone)
