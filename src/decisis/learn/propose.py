"""Proposes small edits: lessons that a model draws from the signals, and the retirement of unhelpful skills."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Annotated

from pydantic import Field

from decisis.git.change import Change, FileChange
from decisis.git.repository import Repository
from decisis.knowledge.entries import Action, Edit, Entry, ProofRow, Proposal, Range, Signal
from decisis.knowledge.instructions import load_instructions
from decisis.knowledge.stats import SkillStats, skill_stats
from decisis.learn.dismissals import without_excepted
from decisis.learn.edits import TEXT_CHARACTERS, apply_edit, as_amendment, is_repeat
from decisis.learn.files import InvalidLessonError, KnowledgeFiles
from decisis.learn.later_edits import own_edits
from decisis.learn.model_calls import ModelCalls, diff_around
from decisis.learn.project import Project
from decisis.learn.rules import compile_rule, prove_rule
from decisis.learn.sanitise import made_inert
from decisis.learn.signals import code_around
from decisis.llm.messages import ToolSpec
from decisis.llm.question import Answer, Text, WholeAnswer, block, json_block
from decisis.llm.tools import Toolbox
from decisis.models import RULES, AnyCase, Lens, Severity, Skill
from decisis.review import briefing
from decisis.text.globs import path_matcher
from decisis.text.words import relevance, words

_MAX_LESSONS = 3
_MAX_SIGNALS = 6
_MOST_SOURCES = 30
_DIFF_CHARACTERS = 24_000  # For all signals together, once for their changes and once for their fixes.
_SKILLS_IN_FULL = 8
_SKILLS_LISTED = 60
_EARLIER_LESSONS_LISTED = 30
_REJECTIONS_TO_RETIRE = 3


class Lesson(Answer):
    name: Text = Field(description="The skill's name, in lower case with hyphens. For a decision, its title.")
    lesson: Text = Field(description="One sentence for the maintainers.")
    text: str = Field(default="", description="What is written into the skill or the decision, in Markdown.")
    description: str = Field(default="", description="For a new skill: its rule, and when it applies. One line.")
    paths: list[str] = Field(default=[], description="gitignore patterns. Empty means the whole repository.")
    replaces: str = Field(default="", description="For amend: the exact passage that `text` replaces, if any.")
    absorbs: list[str] = Field(default=[], description="For merge: the skills that go into this one.")
    pattern: str = Field(default="", description="A POSIX extended regex for a changed line that may be this mistake.")
    rule: str = Field(default="", description="If the mistake is a code shape: an ast-grep rule, as YAML.")
    invalid: list[str] = Field(default=[], description="For a rule: short pieces of code that it must flag.")
    valid: list[str] = Field(default=[], description="For a rule: near misses that it must not flag.")
    lens: Annotated[Lens, AnyCase]
    severity: Annotated[Severity, AnyCase] = Field(default="important", description="How much a breach matters here.")
    signal: str = Field(description="The id of the signal that it comes from.")
    action: Annotated[Action, AnyCase]


class Lessons(Answer):
    lessons: list[Lesson]


SUBMIT_LESSONS = ToolSpec("submit_lessons", "Submit the lessons, usually none, and finish.", Lessons, True)


async def propose(
    entry: Entry, earlier: Sequence[Entry], knowledge: KnowledgeFiles, project: Project, calls: ModelCalls
) -> list[Proposal]:
    """Asks the learner for lessons. What `earlier` has on offer, or had declined, is not proposed again."""
    is_ignored = project.config.is_ignored
    teaching = [index for index, signal in enumerate(entry.signals) if signal.teaches and not is_ignored(signal.path)]
    signals = {f"s{number}": index for number, index in enumerate(teaching[:_MAX_SIGNALS], 1)}
    if not signals:
        return []
    proposals: list[Proposal] = []
    may_retry = True

    def check(answer: Lessons) -> str | None:
        """The learner gets one retry. After that an invalid edit is recorded as failed, and an invalid rule dropped."""
        nonlocal may_retry
        proposals[:] = _to_proposals(
            answer.lessons[: 1 if entry.is_topic else _MAX_LESSONS], signals, entry, earlier, knowledge, project
        )
        invalid_proposals = (p for p in proposals if p.status == "failed" or _rule_was_rejected(p))
        problems = [f"{proposal.edit.name}: {proposal.proof[0].result}" for proposal in invalid_proposals]
        if not (problems and may_retry):
            return None
        may_retry = False
        return "\n".join([*problems, "Submit all lessons again."])

    first = entry.signals[teaching[0]].seen
    assert first
    # There is no diff here. The tools' base is the code as it was reviewed, and their head is today's tip.
    toolbox = Toolbox(project.repo, Change(first.head, project.tip, ()), is_ignored, knowledge.skills)
    material = _material({key: entry.signals[index] for key, index in signals.items()}, earlier, knowledge, project)
    if entry.is_topic:
        material += f"\n\nThese signals ask for one thing, which was {entry.how_often}. Write at most one lesson."
    await calls.ask("learner", "learner", material, WholeAnswer(SUBMIT_LESSONS, Lessons, check), toolbox.tools)
    return proposals  # `check` has filled the list.


def _rule_was_rejected(proposal: Proposal) -> bool:
    """Before the replay, a proposal has a proof but no rule only if `_with_rule` refused the rule."""
    return bool(proposal.proof) and not proposal.edit.rule


def _to_proposals(
    lessons: Sequence[Lesson],
    signals: dict[str, int],
    entry: Entry,
    earlier: Sequence[Entry],
    knowledge: KnowledgeFiles,
    project: Project,
) -> list[Proposal]:
    """Tries each lesson on top of the ones before it, and marks those that are invalid or already known."""
    proposals = []
    for lesson in lessons:
        index = signals.get(lesson.signal)
        signal = None if index is None else entry.signals[index]
        edit = as_amendment(_to_edit(lesson, signal, entry), knowledge.skills.values())
        proposal = Proposal(edit=edit, signal=index, pattern=lesson.pattern[:200])
        try:
            edited = apply_edit(knowledge, edit)
            _check_against_signal(edit, signal, edited)
        except InvalidLessonError as error:
            row = ProofRow(question="Is it a valid edit?", result=str(error), passed=False)
            # The refused text may be unsafe, so it is kept out of the ledger.
            without_text = Edit(action=edit.action, name=edit.name[:64], lesson="")
            proposals.append(Proposal(edit=without_text, signal=index, status="failed", proof=(row,)))
            continue
        if edited is knowledge or is_repeat(edit, earlier):
            proposal = proposal.but(status="duplicate")
        else:
            assert signal
            proposal, knowledge = _with_rule(proposal, lesson, entry.lesson_sources(signal), edited, project), edited
        proposals.append(proposal)
    return proposals


def _with_rule(
    proposal: Proposal, lesson: Lesson, signals: Sequence[Signal], edited: KnowledgeFiles, project: Project
) -> Proposal:
    """Adds the lesson's structural rule if it passes its proof, or else a row that says why it did not."""
    edit = proposal.edit
    if not lesson.rule.strip() or edit.action not in ("add", "amend"):
        return proposal
    skill = edited.skills[edit.name]
    try:
        rule, examples = compile_rule(lesson.rule, lesson.valid, lesson.invalid, skill, lesson.severity)
        edit = edit.but(rule=rule, examples=examples)
        apply_edit(edited, edit)
        return proposal.but(edit=edit, proof=tuple(prove_rule(rule, skill, signals, project)))
    except InvalidLessonError as error:
        row = ProofRow(question="As a rule", result=f"{error} Unless it is mended, the lesson stays prose.")
        return proposal.but(proof=(row,))


def _to_edit(lesson: Lesson, signal: Signal | None, entry: Entry) -> Edit:
    sources = entry.signals[:_MOST_SOURCES] if entry.is_topic else filter(None, [signal])
    # An exception must reach every reviewer who raised the false alarm.
    raised_by = signal.lenses if signal and lesson.action == "exception" else ()
    # If one of that skill's rules raised it, words alone would not stop the rule.
    own_rules, check = f"{RULES}{lesson.name.strip()}/", signal.check if signal and raised_by else ""
    return Edit(
        action=lesson.action,
        mutes=check.removeprefix(own_rules) if check.startswith(own_rules) else "",
        name=made_inert(lesson.name.strip()),
        lesson=made_inert(" ".join(lesson.lesson.split())),
        text=made_inert(lesson.text.replace("\r\n", "\n").strip()),
        description=made_inert(" ".join(lesson.description.split())),
        lenses=raised_by or (lesson.lens,),
        paths=tuple(path.strip() for path in lesson.paths),
        replaces=lesson.replaces.strip(),
        absorbs=tuple(lesson.absorbs) if lesson.action == "merge" else (),
        severity=lesson.severity if lesson.action in ("add", "amend") else None,
        source=" ".join(source.url for source in sources),
    )


def _check_against_signal(edit: Edit, signal: Signal | None, edited: KnowledgeFiles) -> None:
    if signal is None:
        raise InvalidLessonError("`signal` must be the id of one of the signals.")
    if edit.action == "exception" and signal.kind != "rejected":
        raise InvalidLessonError("An exception can only come from a rejected concern.")
    skill = edited.skills.get(edit.name) if edit.action in ("add", "amend", "exception") else None
    if skill and skill.paths and signal.path and not path_matcher(skill.paths)(signal.path):
        raise InvalidLessonError(f"Its `paths` do not cover {signal.path}, where the signal comes from.")


def _material(signals: dict[str, Signal], earlier: Sequence[Entry], knowledge: KnowledgeFiles, project: Project) -> str:
    topic = words(" ".join(f"{s.path} {s.text} {s.reason}" for s in signals.values()))
    instructions, _ = load_instructions(project.repo, project.tip, [signal.path for signal in signals.values()])
    parts = [briefing.rules_text(instructions, knowledge.decisions, topic), "# The skills"]
    cited = {name for signal in signals.values() for name in signal.skills}
    parts.append(_skills_text(list(knowledge.skills.values()), topic, cited))
    if offered := [edit for entry in earlier for edit in (*entry.pending, *entry.declined)]:
        listed = "\n".join(f"{edit.action} {edit.name}: {edit.lesson}" for edit in offered[-_EARLIER_LESSONS_LISTED:])
        parts.append(block("data", listed, kind="already on offer, or declined by the team"))
    parts += ["# The signals", *_signal_blocks(signals, project)]
    return "\n\n".join(parts)


def _signal_blocks(signals: dict[str, Signal], project: Project) -> list[str]:
    """Each signal with its code, its change and its fix. A diff that several signals share is shown once."""
    parts: list[str] = []
    room = _DIFF_CHARACTERS // len({signal.seen for signal in signals.values()})
    shown: set[tuple[Range | None, ...]] = set()
    for key, signal in signals.items():
        facts = signal.model_dump(include={"kind", "path", "line", "text", "reason", "lenses", "skills"})
        facts["code_then"] = code_around(signal, project.repo)
        parts.append(json_block({name: value for name, value in facts.items() if value}, signal=key))
        if (signal.seen, signal.mended) not in shown:
            shown.add((signal.seen, signal.mended))
            paths = [other.path for other in signals.values() if other.seen == signal.seen]
            for kind, files in _diffs(signal, project.repo):
                visible = (file for file in files if not project.config.is_ignored(file.path))
                parts.append(block("data", diff_around(visible, *paths, room=room), signal=key, kind=kind))
    return parts


def _diffs(signal: Signal, repo: Repository) -> Iterator[tuple[str, Sequence[FileChange]]]:
    seen, mended = signal.seen, signal.mended
    assert seen
    yield "the change as it was", repo.change(seen.base, seen.head).files
    if mended:
        is_escaped = signal.kind == "escaped"
        fix = repo.change(mended.base, mended.head).files if is_escaped else own_edits(repo, seen, mended)
        yield "how it was mended", fix


def _skills_text(skills: Sequence[Skill], topic: set[str], cited: set[str]) -> str:
    scores = relevance(topic, [f"{skill.name} {skill.description} {skill.body}" for skill in skills])
    order = sorted(zip(skills, scores, strict=True), key=lambda pair: (pair[0].name not in cited, -pair[1]))
    full = [skill for skill, _ in order if skill.file or skill.name in cited][:_SKILLS_IN_FULL]
    return briefing.skills_text(full, [skill for skill, _ in order if skill not in full][:_SKILLS_LISTED])


def propose_retirements(knowledge: KnowledgeFiles, entries: Mapping[str, Entry]) -> Iterator[Entry]:
    """A ledger entry for each skill that no longer helps. It is proposed only once, so the team can decline it."""
    stats = skill_stats(without_excepted(list(entries.values())))
    for skill in knowledge.skills.values():
        key = f"retire-{skill.name}"
        if not skill.is_own or key in entries:
            continue
        if why := _reason_to_retire(skill, stats.get(skill.name, SkillStats()), knowledge):
            edit = Edit(action="retire", name=skill.name, lesson=f"`{skill.name}` no longer helps: {why}.")
            proposal = Proposal(edit=edit, status="not-replayed", proof=(ProofRow(question="Its record", result=why),))
            yield Entry(key=key, title=skill.name, proposals=(proposal,), stage="proposed").after("queue")


def as_forgotten(skill: Skill) -> Edit:
    """The lesson that a skill holds, by which a later proposal of the same is recognised."""
    return Edit(action="add", name=skill.name, lesson=skill.description, text=skill.body[:TEXT_CHARACTERS])


def _reason_to_retire(skill: Skill, stats: SkillStats, knowledge: KnowledgeFiles) -> str | None:
    if stats.rejected >= _REJECTIONS_TO_RETIRE and stats.rejected > 2 * stats.accepted:
        return f"{stats.rejected} of its comments were rejected and {stats.accepted} accepted"
    if skill.paths and not any(map(path_matcher(skill.paths), knowledge.tree.files)):
        return "no file matches its paths"
    return None
