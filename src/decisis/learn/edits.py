"""Applies an edit to the skills or the decision log, and recognises an edit that repeats what is already known."""

import io
import re
from collections.abc import Iterable
from pathlib import PurePosixPath
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from decisis.errors import UnreadableError
from decisis.knowledge.decisions import SCOPE
from decisis.knowledge.entries import Edit, Entry
from decisis.knowledge.skill_file import parse_skill
from decisis.knowledge.skills import companions
from decisis.learn.files import DECISIONS, InvalidLessonError, KnowledgeFiles
from decisis.learn.muting import with_muted_rule
from decisis.learn.sanitise import active_content
from decisis.models import Skill
from decisis.text.documents import split_front_matter
from decisis.text.globs import from_folder, path_matcher
from decisis.text.words import overlap, words

TEXT_CHARACTERS = 2_500
_SAME_LESSON_OVERLAP = 0.6
_LINE_CHARACTERS = 500
_NAME = re.compile(r"(?=.{1,64}\Z)[a-z0-9]+(-[a-z0-9]+)*")
_NEXT_DOCUMENT = "\n---\n"
_EXCEPTIONS = "## Exceptions"
_LOG_HEADER = (
    "# Decisions\n\n<!-- decisis:decisions v1 -->\nAppend only. To undo a decision, add one that supersedes it.\n"
)


def apply_edit(knowledge: KnowledgeFiles, edit: Edit) -> KnowledgeFiles:
    """The files after the edit, or `knowledge` itself if it already holds the lesson.

    The result is loaded as a review would load it. Raises InvalidLessonError if that fails or the edit is invalid.
    """
    _validate(edit)
    try:
        if edit.action == "decision":
            return _append_decision(knowledge, edit)
        skill = knowledge.skills.get(edit.name)
        if any(_is_said_by(other, edit) for other in knowledge.skills.values() if other.shared):
            return knowledge
        if skill and skill.shared:
            raise InvalidLessonError(
                f"{edit.name} is shared by {skill.shared}, and can be edited only there. Or use a new name."
            )
        if skill and not skill.file:
            raise InvalidLessonError(f"{edit.name} is built in and cannot be edited. Use a new name.")
        if edit.action == "retire":
            return knowledge.without_files(_paths_to_remove(knowledge, skill)) if skill else knowledge
        edited = _amend(knowledge, skill, edit) if skill else _add(knowledge, edit)
    except UnreadableError as error:
        raise InvalidLessonError(f"A file that it edits cannot be read: {error}") from error
    edited = with_muted_rule(edited, edit) if edit.mutes else edited
    if edit.name not in edited.skills or set(edited.notices) - set(knowledge.notices):
        raise InvalidLessonError(f"The skill would not load. {' '.join(edited.notices)}")
    return _add_rule(edited, edit) if edit.rule else edited


def _is_said_by(skill: Skill, edit: Edit) -> bool:
    """Whether the skill has this lesson already, for all of its paths."""
    if edit.action not in ("add", "amend") or not edit.text:
        return False
    covers = path_matcher(skill.paths)
    if skill.paths and not (edit.paths and all(path in skill.paths or covers(f"{path}x") for path in edit.paths)):
        return False
    return already_says(skill.body, edit.text) or (
        edit.action == "add" and _likeness(edit, skill) >= _SAME_LESSON_OVERLAP
    )


def _validate(edit: Edit) -> None:
    if edit.action != "decision" and not all(map(_NAME.fullmatch, (edit.name, *edit.absorbs))):
        raise InvalidLessonError("A skill's name is up to 64 lower-case letters, digits and single hyphens.")
    lines = (edit.name, edit.lesson, edit.description, " ".join(edit.paths))
    if len(edit.text) > TEXT_CHARACTERS or any(len(line) > _LINE_CHARACTERS or "\n" in line for line in lines):
        raise InvalidLessonError(
            f"`text` has at most {TEXT_CHARACTERS} characters, and each other field is one short line."
        )
    if found := next(filter(None, map(active_content, (edit.text, *lines))), None):
        raise InvalidLessonError(f"Learned text must be inert, and this holds {found}.")
    if "---" in " ".join(lines):
        raise InvalidLessonError("Three dashes would end the front matter.")
    needs_text, needs_absorbs = edit.action not in ("retire", "merge"), edit.action == "merge"
    # An amendment may leave the text alone, and only make the skill reach more changes.
    widens = edit.action == "amend" and bool(edit.description or edit.paths or edit.rule)
    if (bool(edit.text) != needs_text and not widens) or bool(edit.absorbs) != needs_absorbs:
        raise InvalidLessonError(
            "Only a merge has `absorbs`. A merge or a retirement has no `text`; all others need one."
        )
    _validate_paths(edit)


def _validate_paths(edit: Edit) -> None:
    try:
        matches = path_matcher(edit.paths)
    except ValueError as error:
        raise InvalidLessonError(f"{error}.") from error
    if any(re.search(r"[\s,]", pattern) for pattern in edit.paths):
        raise InvalidLessonError("A path pattern cannot hold a space or a comma. Write `?` for one.")
    if edit.action == "exception" and (not edit.paths or matches("any/where/else")):
        raise InvalidLessonError("An exception must be narrow: give the `paths` where it holds.")


def _add(knowledge: KnowledgeFiles, edit: Edit) -> KnowledgeFiles:
    package = max((name for name in knowledge.folders if not name or _lies_in(name, edit)), key=len)
    folder, paths = f"{knowledge.folders[package]}/{edit.name}", _paths_from(package, edit)
    if edit.action in ("amend", "merge"):
        raise InvalidLessonError(f"This repository has no review skill named {edit.name}.")
    if knowledge.tree.is_file(folder):
        raise InvalidLessonError(f"The name {edit.name} is taken by a link, a submodule or a file.")
    if knowledge.under(folder) or knowledge.text(f"{folder}.md") is not None:
        raise InvalidLessonError(f"The name {edit.name} is taken by a file that is no review skill, or is damaged.")
    if not edit.description or not edit.lenses:
        raise InvalidLessonError("A new skill needs a `description` and a `lens`.")
    fields = {"name": edit.name, "description": edit.description}
    text = _skill_text(
        "",
        fields,
        _metadata(edit.lenses, () if package and paths == ("**",) else paths, edit.source.split()) | _severity(edit),
        _edited_body("", edit),
    )
    return knowledge.with_files({f"{folder}/SKILL.md": text})


def _lies_in(package: str, edit: Edit) -> bool:
    return bool(from_folder(package, edit.paths))


def _paths_from(package: str, edit: Edit) -> tuple[str, ...]:
    """The edit's paths as a skill in this package writes them."""
    paths = from_folder(package, edit.paths) if package else edit.paths
    if paths is None or (package and edit.action == "add" and not paths):
        raise InvalidLessonError(
            f"{edit.name} holds only in {package}/. Give `paths` that start so, or use a new name."
        )
    return paths


def _written_paths(knowledge: KnowledgeFiles, skill: Skill) -> tuple[str, ...]:
    """The skill's paths as its file has them, which in a package is not from the root."""
    written = parse_skill(skill.file or "", knowledge.text(skill.file or "") or "")
    return written.paths if written else ()


def _add_rule(knowledge: KnowledgeFiles, edit: Edit) -> KnowledgeFiles:
    file = knowledge.skills[edit.name].file or ""
    if not companions(file, "check"):
        raise InvalidLessonError(f"{file} is a flat file, so it has no place for a rule.")
    for stem, text in (("check", edit.rule), ("examples", edit.examples)):
        path = max(companions(file, stem), key=lambda path: knowledge.text(path) is not None)
        old = knowledge.text(path) or ""
        if text not in old.replace("\r\n", "\n"):
            start = f"{old.rstrip()}{_with_line_ends_of(old, _NEXT_DOCUMENT)}" if old.strip() else ""
            knowledge = knowledge.with_files({path: start + _with_line_ends_of(old, text)})
    return knowledge


def _amend(knowledge: KnowledgeFiles, skill: Skill, edit: Edit) -> KnowledgeFiles:
    absorbed = [knowledge.skills[name] for name in edit.absorbs if name in knowledge.skills and name != skill.name]
    if any(not other.is_own or len(_skill_files(knowledge, other)) > 1 for other in absorbed):
        raise InvalidLessonError("Only the repository's own skills of a single file can be merged into another.")
    if any(other.package != skill.package for other in absorbed):
        raise InvalidLessonError("Only skills of the same package can be merged.")
    paths, added_paths = _written_paths(knowledge, skill), _paths_from(skill.package, edit)
    body = _edited_body("\n\n".join([skill.body, *(f"## {other.name}\n\n{other.body}" for other in absorbed)]), edit)
    new_paths = bool(paths) and not set(added_paths) <= set(paths)
    widens = edit.description not in ("", skill.description) or new_paths or not set(edit.lenses) <= set(skill.lenses)
    if body == skill.body and (edit.text or not widens):
        return knowledge
    assert skill.file
    parts = (skill, *absorbed)
    scopes = [_written_paths(knowledge, part) for part in parts]
    review_keys = _metadata(
        [*(lens for part in parts for lens in part.lenses), *edit.lenses],
        [*(path for scope in scopes for path in scope), *added_paths] if all(scopes) else [],
        [*(link for part in parts for link in (part.source or "").split()), *edit.source.split()],
    )
    review_keys |= {} if edit.text else _severity(edit)  # A new lesson does not reweigh the skill's older ones.
    fields = {"description": edit.description} if edit.description and edit.action in ("amend", "merge") else {}
    text = _skill_text(knowledge.text(skill.file) or "", fields, review_keys, body)
    edited = knowledge.with_files({skill.file: text})
    return (
        edited.without_files(entry for other in absorbed for entry in _paths_to_remove(knowledge, other))
        if absorbed
        else edited
    )


def _edited_body(body: str, edit: Edit) -> str:
    """The skill's body with the edit's text. Lessons go above the exceptions, and exceptions at the end."""
    if edit.action == "exception":
        item = f"- In {', '.join(f'`{path}`' for path in edit.paths)}: {' '.join(edit.text.split())}"
        if item in body:
            return body
        return f"{body}\n{item}" if _EXCEPTIONS in body else f"{body}\n\n{_EXCEPTIONS}\n\n{item}".lstrip()
    is_there = edit.text in body if edit.replaces else already_says(body, edit.text)
    if is_there or not edit.text:
        return body
    if edit.replaces:
        if body.count(edit.replaces) != 1:
            raise InvalidLessonError("`replaces` must quote a passage that stands exactly once in the skill.")
        changed = body.replace(edit.replaces, edit.text)
        if active_content(changed) and not active_content(body):
            raise InvalidLessonError("The text would not be inert in that place.")
        return changed
    lessons, heading, exceptions = body.partition(_EXCEPTIONS)
    return "\n\n".join(filter(None, (lessons.strip(), edit.text, heading + exceptions)))


def _skill_files(knowledge: KnowledgeFiles, skill: Skill) -> list[str]:
    """Every file in the skill's folder, or only the skill's own file if other skills share that folder."""
    file = PurePosixPath(skill.file or "")
    has_folder = file.name.lower() == "skill.md" and str(file.parent) != knowledge.folders[skill.package]
    folder = knowledge.under(str(file.parent)) if has_folder else []
    others = {other.file for other in knowledge.skills.values() if other is not skill and other.is_own}
    return folder if folder and others.isdisjoint(folder) else [str(file)]


def _paths_to_remove(knowledge: KnowledgeFiles, skill: Skill) -> set[str]:
    """The files and symbolic links to delete with a skill. A shared file that it only links to is kept."""
    tree, file = knowledge.tree, skill.file or ""
    paths, folder = _skill_files(knowledge, skill), str(PurePosixPath(file).parent)
    # A linked folder may hold more than the skill, such as source code.
    if len(paths) > 1 and tree.is_file(folder):
        paths = [folder, file, *companions(file, "check"), *companions(file, "examples")]
    return set(filter(None, (*map(tree.entry, paths), tree.resolve(file))))


def _append_decision(knowledge: KnowledgeFiles, edit: Edit) -> KnowledgeFiles:
    log = knowledge.text(DECISIONS) or _LOG_HEADER
    text = re.sub(r"^(?:[#>*~ -]|`{3,})+", "", " ".join(edit.text.split()))
    if already_says(log, text) or any(already_says(each.text, text) for each in knowledge.decisions if each.shared):
        return knowledge
    taken = re.findall(r"\bD-(\d{1,6})\b", " ".join([log, *(decision.id for decision in knowledge.decisions)]))
    name = f"D-{max(map(int, taken), default=0) + 1:03}"
    scope = f"{SCOPE}{', '.join(f'`{path}`' for path in edit.paths)}." if edit.paths else ""
    source = f"\nSource: {edit.source}\n" if edit.source else ""
    entry = _with_line_ends_of(log, f"\n## {name}: {edit.name}\n\n{text}{scope}\n{source}")
    edited = knowledge.with_files({DECISIONS: log + ("" if log.endswith("\n") else "\n") + entry})
    if name not in (decision.id for decision in edited.decisions):
        raise InvalidLessonError("The decision would not be read as one in force. Word it as a plain rule.")
    return edited


def _metadata(lenses: Iterable[str], paths: Iterable[str], sources: Iterable[str]) -> dict[str, str]:
    values = {"lens": lenses, "paths": paths, "source": sources, "version": ["1"]}
    return {f"decisis-{key}": " ".join(dict.fromkeys(filter(None, items))) for key, items in values.items()}


def _severity(edit: Edit) -> dict[str, str]:
    return {"decisis-severity": edit.severity} if edit.severity else {}


def _skill_text(old: str, fields: dict[str, str], review_keys: dict[str, str], body: str) -> str:
    """The skill file `old` with these fields, metadata keys and body. An empty value removes a metadata key."""
    try:
        front = _yaml().load(split_front_matter(old)[0]) or {}
    except YAMLError as error:
        raise InvalidLessonError(f"The skill's front matter cannot be edited: {error}") from error
    for name, value in fields.items():
        front[_existing_key(front, name)] = value
    name = _existing_key(front, "metadata")
    if not isinstance(front.get(name), dict):
        front[name] = {}
    for key, value in review_keys.items():
        if value:
            front[name][_existing_key(front[name], key)] = value
        else:
            front[name].pop(_existing_key(front[name], key), None)
    return _with_line_ends_of(old, f"---\n{dump_yaml(front)}---\n\n{body}\n")


def dump_yaml(value: object) -> str:
    text = io.StringIO()
    _yaml().dump(value, text)
    return text.getvalue()


def _with_line_ends_of(old: str, new: str) -> str:
    return new.replace("\n", "\r\n") if "\r\n" in old else new


def _existing_key(mapping: dict[Any, Any], key: str) -> str:
    """The key as the file already spells it, such as `Decisis_Lens` for `decisis-lens`."""
    return next((str(other) for other in mapping if str(other).lower().replace("_", "-") == key), key)


def _yaml() -> YAML:
    yaml = YAML()
    yaml.preserve_quotes, yaml.width = True, 100_000
    return yaml


def as_amendment(edit: Edit, skills: Iterable[Skill]) -> Edit:
    """Turns a new skill into an amendment if the team has one with the same name or nearly the same words."""
    if edit.action != "add":
        return edit
    own = {
        skill.name: skill for skill in skills if skill.is_own and (not skill.package or _lies_in(skill.package, edit))
    }
    likeness = {name: _likeness(edit, skill) for name, skill in own.items()}
    nearest = edit.name if edit.name in own else max(likeness, key=likeness.__getitem__, default=None)
    if nearest is None or (nearest != edit.name and likeness[nearest] < _SAME_LESSON_OVERLAP):
        return edit
    return edit.but(action="amend", name=nearest, description="")


def _likeness(edit: Edit, skill: Skill) -> float:
    return overlap(words(f"{edit.description} {edit.text}"), words(f"{skill.description} {skill.body}"))


def is_repeat(edit: Edit, entries: Iterable[Entry]) -> bool:
    """Whether one of these entries offers the same lesson. A declined skill is also recognised by its name alone."""
    for entry in entries:
        for other in (*entry.pending, *entry.declined):
            name_is_enough = edit.action in ("retire", "merge") or (edit.action == "add" and other in entry.declined)
            if _says_the_same(edit, other) or (
                name_is_enough and (edit.action, edit.name) == (other.action, other.name)
            ):
                return True
    return False


def already_says(document: str, text: str) -> bool:
    """Whether the document holds the text as whole sentences. "Never log it" does not say "Log it"."""
    said = r"\s+".join(map(re.escape, text.split()))
    return bool(re.search(rf"(?m)(?:^(?:[-*] )?|[.!?] ){said}(?:(?<=[.!?])\s|[.!?]?\r?$|[.!?] |{SCOPE})", document))


def _says_the_same(one: Edit, other: Edit) -> bool:
    # An exception shares its words with the lesson that it narrows.
    comparable = (one.action == "exception") == (other.action == "exception")
    return comparable and overlap(words(one.text), words(other.text)) >= _SAME_LESSON_OVERLAP
