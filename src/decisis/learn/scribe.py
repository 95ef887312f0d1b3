"""Turns a maintainer's words into an edit. The model files them, and is shown nothing of the pull request."""

import textwrap
from pathlib import PurePosixPath
from typing import Annotated, Literal

from pydantic import Field

from decisis.agent.form import Form
from decisis.context.blocks import block
from decisis.domain.concern import Lens
from decisis.domain.config import AnyCase
from decisis.domain.knowledge import Skill
from decisis.domain.model import ToolSpec
from decisis.domain.words import relevance, words
from decisis.learn.edits import apply_edit, as_amendment
from decisis.learn.model_calls import ModelCalls, UnfinishedError
from decisis.learn.records import Edit
from decisis.learn.shelf import SHELF, BadEditError, Shelf
from decisis.review.answers import Answer, Text

_TITLE_CHARACTERS = 70
_SUMMARY_CHARACTERS = 400
_SKILLS_LISTED = 60
_FOLDERS_LISTED = 200


class Filing(Answer):
    form: Annotated[Literal["skill", "decision"], AnyCase]
    name: Text = Field(description="The skill's name, in lower case with hyphens. For a decision, its title.")
    lens: Annotated[Lens, AnyCase]
    paths: list[str] = Field(default=[], description="gitignore patterns. Empty means the whole repository.")


SUBMIT_FILING = ToolSpec("submit_filing", "Submit where the words are filed, and finish.", Filing, True)


def as_decision(text: str, source: str) -> Edit:
    """The words as they stand, which takes no model."""
    title, summary = _line(text, _TITLE_CHARACTERS), _line(text, _SUMMARY_CHARACTERS)
    return Edit(action="decision", name=title, lesson=summary, text=text, source=source)


async def file_words(plain: Edit, path: str, shelf: Shelf, calls: ModelCalls) -> Edit:
    """`plain` in the form that the model chose. `path` is where it was typed, if on code. Raises UnfinishedError."""
    problems: list[str] = []

    def check(filing: Filing) -> str | None:
        """One chance to mend."""
        problem = _problem(_filed(plain, filing, shelf), shelf)
        problems.append(problem)
        return problem if problem and len(problems) == 1 else None

    filing = await calls.ask("learner", "scribe", _material(plain, path, shelf), Form(SUBMIT_FILING, Filing, check))
    if problems[-1]:
        raise UnfinishedError("The scribe gave no usable name or paths.")
    return _filed(plain, filing, shelf)


def _filed(plain: Edit, filing: Filing, shelf: Shelf) -> Edit:
    update: dict[str, object] = {"name": filing.name.strip(), "paths": tuple(path.strip() for path in filing.paths)}
    if filing.form == "skill":
        update |= {"action": "add", "description": plain.lesson, "lenses": (filing.lens,)}
    return as_amendment(plain.model_copy(update=update), shelf.skills.values())


def _problem(edit: Edit, shelf: Shelf) -> str:
    try:
        apply_edit(shelf, edit)
    except BadEditError as error:
        return str(error)
    return ""


def _line(text: str, width: int) -> str:
    first, *rest = textwrap.wrap(" ".join(text.split()).replace("---", "\u2014"), width)
    return f"{first} \u2026" if rest else first


def _material(plain: Edit, path: str, shelf: Shelf) -> str:
    skills, files = list(shelf.skills.values()), shelf.files(SHELF)
    scores = relevance(words(plain.text), [f"{skill.name} {skill.description} {skill.body}" for skill in skills])
    nearest = [skill for _, skill in sorted(zip(scores, skills, strict=True), key=lambda pair: -pair[0])]
    listed = (f"{skill.name} ({_scope(skill)}): {skill.description}" for skill in nearest[:_SKILLS_LISTED])
    folders = {str(folder) for file in files for folder in PurePosixPath(file).parents[:-1]}
    outermost = sorted(folders, key=lambda folder: (folder.count("/"), folder))[:_FOLDERS_LISTED]
    parts = [
        block("rules", "\n".join(listed), kind="skills"),
        block("data", "\n".join(outermost), kind="folders"),
        block("data", plain.text, kind="the maintainer's words"),
    ]
    # The pull request's author chose the names of new files.
    places = (path, *map(str, PurePosixPath(path).parents))
    if place := next((place for place in places if place in files or place in folders), None):
        parts.append(block("data", place, kind="typed in"))
    return "\n\n".join(parts)


def _scope(skill: Skill) -> str:
    return (" ".join(skill.paths) or "everywhere") if skill.file else "built in"
