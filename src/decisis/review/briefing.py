"""Writes the text of the roles' prompts: the team's rules and skills as instructions, and the change as data."""

from collections import Counter
from collections.abc import Mapping, Sequence
from posixpath import dirname

from decisis.analysis.symbols.view import SymbolView
from decisis.git.change import Change, FileChange
from decisis.llm.question import block
from decisis.models import Decision, Instruction, Note, Skill
from decisis.review.diff_text import diff_text, heading
from decisis.text.words import relevance

NOTE_CHARACTERS = 8_000
_KIND_CHARACTERS = 16_000  # For all notes of one kind together.
_DECISION_CHARACTERS = 24_000
_LISTED_DECISIONS = 100
_LISTED_FILES = 500


def rules_text(instructions: Sequence[Instruction], decisions: Sequence[Decision], topic: set[str]) -> str:
    """Writes the instructions and decisions. The decisions most relevant to `topic` come in full, the rest by title."""
    parts = [block("rules", rule.text, file=rule.path, scope=rule.scope) for rule in instructions]
    scores = relevance(topic, [f"{decision.title} {decision.text}" for decision in decisions])
    room, listed = _DECISION_CHARACTERS, []
    for _, decision in sorted(zip(scores, decisions, strict=True), key=lambda pair: -pair[0]):
        if len(decision.text) <= room:
            room -= len(decision.text)
            place = {"origin": _shared_by(decision.shared)} if decision.shared else {"file": decision.path}
            parts.append(block("rules", decision.text, decision=decision.id, title=decision.title, **place))
        else:
            listed.append(decision)
    if listed:
        more = "\n".join(f"{each.id}: {each.title} ({each.shared or each.path})" for each in listed[:_LISTED_DECISIONS])
        if rest := listed[_LISTED_DECISIONS:]:
            places = Counter(each.shared or each.path for each in rest)
            where = sorted({path if count > 1 else dirname(path) or path for path, count in places.items()})
            more += f"\n{len(rest):,} more are in {', '.join(where[:_LISTED_DECISIONS])}."
        parts.append(block("rules", more, note="Further decisions. Read one at the base if it may apply."))
    if not parts:
        return "The team has no instruction files or recorded decisions for this change."
    return "\n\n".join(["# The team's rules, from the base", *parts])


def preface(chunk_label: str, focus: str, *, is_rereview: bool, has_new_lessons: bool) -> list[str]:
    """Returns the paragraphs that tell the reviewers how their task differs from reviewing a whole change."""
    parts = []
    if is_rereview:
        parts.append(
            "This pull request was reviewed before. The diff has only the rows around what is new since then, so look "
            "for what that breaks. The rest of the change is there to read, at the head and the base."
        )
    if has_new_lessons:
        parts.append(
            "The team's skills or decisions have changed since then, so the diff also has the whole change to the "
            "files that they apply to. Hold those against the team's rules."
        )
    if chunk_label:
        parts.append(
            f"The change is large, and this is part {chunk_label}. Other panels have the other parts: read those as "
            "far as they bear on yours, and raise what your part causes."
        )
    if focus:
        parts.append(block("rules", focus[:NOTE_CHARACTERS], note="A maintainer asks you to look at this above all."))
    return parts


def change_text(
    change: Change,
    shown: Sequence[FileChange],
    left_out: Mapping[str, str],
    notes: Sequence[Note],
    symbols: SymbolView,
    preface: Sequence[str] = (),
) -> str:
    """Writes the change for a prompt. `left_out` maps each path that is not `shown` to the reason."""
    parts = ["# The change", *preface]
    room = dict.fromkeys((note.kind for note in notes), _KIND_CHARACTERS)
    for note in notes:
        if note.text.strip() and (text := note.text[: min(NOTE_CHARACTERS, room[note.kind])]):
            parts.append(block("data", text if text == note.text else f"{text} [cut]", kind=note.kind))
            room[note.kind] -= len(text)
    outline = [
        heading(file) + (f", not shown: {left_out[file.path]}" if file.path in left_out else "")
        for file in change.files[:_LISTED_FILES]
    ]
    parts.append(block("data", "\n".join(outline), kind="changed files"))
    parts.append(block("data", "\n\n".join(map(diff_text, shown)), kind="diff"))
    for kind, text in (
        ("definitions that the change touches", symbols.changed),
        ("the definitions around the hunks, at the head", symbols.enclosing),
        ("definitions that the added lines use, matched by name, at the head", symbols.relied_on),
        ("uses of what changed, at the head", symbols.callers),
    ):
        parts += [block("data", text, kind=kind)] if text else []
    return "\n\n".join(parts)


def skills_text(given: Sequence[Skill], listed: Sequence[Skill] = ()) -> str:
    """Writes the `given` skills in full, and the `listed` ones by name and description, each in order of name."""
    parts = [
        block("rules", skill.body, skill=skill.name, **_facts(skill))
        for skill in sorted(given, key=lambda skill: skill.name)
    ]
    if listed:
        names = "\n".join(sorted({f"{skill.name}: {skill.description[:200]}" for skill in listed}))
        parts.append(block("rules", names, note="Further skills. Use load_skill for one that may apply."))
    return "\n\n".join(parts)


def _facts(skill: Skill) -> dict[str, str]:
    origin = _shared_by(skill.shared) if skill.shared else "this team" if skill.file else "built in"
    facts = {"origin": origin, "scope": skill.package and f"{skill.package}/", "severity": skill.severity}
    return {name: value for name, value in facts.items() if value}


def _shared_by(slug: str) -> str:
    return f"shared by {slug}, read-only; the rules of this repository prevail"
