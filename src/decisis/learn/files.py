"""The files that learning may write (skills, the decision log and MEMORY.md), with pending edits laid over them."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from urllib.parse import quote

from decisis.config import Config
from decisis.errors import DecisisError, UnreadableError
from decisis.git.repository import Repository
from decisis.git.tree import Tree
from decisis.knowledge.load import Knowledge, decisions_in_force, load_skills
from decisis.knowledge.packages import skill_folders
from decisis.knowledge.prompts import load_prompts
from decisis.models import Decision, Skill
from decisis.render import sanitise
from decisis.text.paths import ancestors

DECISIONS = ".decisis/DECISIONS.md"
MEMORY = ".decisis/MEMORY.md"

_MEMORY_MARKER = "<!-- decisis:memory v1 -->"
_MEMORY_ROWS = 500


class InvalidLessonError(DecisisError):
    """A lesson cannot be applied. The message goes back to the model that proposed it."""


@dataclass(frozen=True)
class KnowledgeFiles:
    """The files at a commit. Each edit returns a new value, and nothing is stored until `written` is committed."""

    repo: Repository
    commit: str
    config: Config
    # The keys are resolved paths, so that a symbolic link is written through and not replaced. None deletes a file.
    written: Mapping[str, str | None] = field(default_factory=dict)

    def with_files(self, files: Mapping[str, str]) -> "KnowledgeFiles":
        """Every write by learning passes through here, so this is where the allowed paths are enforced."""
        written = dict(self.written)
        for path, text in files.items():
            in_skills = any(path.startswith(f"{folder}/") for folder in self.folders.values())
            if not (path in (DECISIONS, MEMORY) or in_skills) or ".." in path.split("/"):
                raise InvalidLessonError(f"{path} is outside the skills folder.")
            if text and path != MEMORY and self._has_guessed_encoding(self.tree.resolve(path) or path):
                raise InvalidLessonError(f"{path} is not UTF-8, so it cannot be edited without harm.")
            try:
                real = self.tree.locate(path, to_write=True)
            except UnreadableError as error:
                raise InvalidLessonError(f"{path} cannot be written: {str(error).rstrip('.')}.") from error
            if self.tree.exists(real) and real not in self.tree.files:
                raise InvalidLessonError(f"{path} is a folder, or a link to one.")
            if file := next((up for up in ancestors(real) if up in self.tree.files), None):
                raise InvalidLessonError(f"{path} cannot be written, because {file} is a file.")
            written[real] = text
        return replace(self, written=written)

    def without_files(self, entries: Iterable[str]) -> "KnowledgeFiles":
        """Deletes these files or symbolic links, and any link in the skills folder that would then be broken."""
        knowledge = self._with_deleted(entries)
        for folder in self.folders.values():
            if lost := knowledge.tree.walk(folder).lost.keys() - self.tree.walk(folder).lost.keys() - {folder}:
                knowledge = knowledge._with_deleted(filter(None, map(self.tree.entry, lost)))
        # Git keeps no empty folder, and a link or a setting that leads to none is reported as broken.
        if not set(knowledge.notices) - set(self.notices):
            return knowledge
        emptied = (
            folder for folder in knowledge.folders.values() if self.under(folder) and not knowledge.under(folder)
        )
        return knowledge.with_files({f"{folder}/.gitkeep": "" for folder in emptied})

    def text(self, path: str) -> str | None:
        real = self.tree.resolve(path)
        return self.tree.text(real) if real and real in self.tree.files else None

    def under(self, folder: str) -> list[str]:
        """The files and links in a folder, which may itself be a link. Links inside it are not followed."""
        real = self.tree.resolve(folder)
        return [folder + path[len(real) :] for path in self.tree.below(real)] if real else []

    @cached_property
    def tree(self) -> Tree:
        return Tree(self.repo, self.commit, self.written)

    @cached_property
    def folders(self) -> dict[str, str]:
        """The skills folder of each package that has one. The root's is under the empty string."""
        return skill_folders(self.tree, self.config)

    @property
    def skills(self) -> dict[str, Skill]:
        return self._loaded[0]

    @property
    def notices(self) -> list[str]:
        """A sentence for each skill that cannot be loaded."""
        return self._loaded[1]

    @cached_property
    def decisions(self) -> list[Decision]:
        return decisions_in_force(self.tree, self.config)[0]

    def for_replay(self, base: str) -> Knowledge:
        """The current skills, prompts and decision log, for the review of a past change.

        An ADR that was written later could give the defect away, so all other decisions are read at `base`.
        """
        log = self.text(DECISIONS)
        try:
            real = Tree(self.repo, base).locate(DECISIONS, to_write=True)
        except UnreadableError:
            real = DECISIONS
        decisions, _ = decisions_in_force(Tree(self.repo, base, {real: log} if log else {}), self.config)
        return Knowledge(self.skills, self.notices, decisions, load_prompts(self.tree))

    @cached_property
    def _loaded(self) -> tuple[dict[str, Skill], list[str]]:
        return load_skills(self.tree, self.config)

    def _has_guessed_encoding(self, real: str) -> bool:
        try:
            return real not in self.written and self.repo.decoded(self.commit, real).is_guess
        except UnreadableError:
            return False

    def _with_deleted(self, entries: Iterable[str]) -> "KnowledgeFiles":
        return replace(self, written={**self.written, **dict.fromkeys(entries)})


def with_memory(knowledge: KnowledgeFiles) -> KnowledgeFiles:
    """Regenerates the index MEMORY.md, unless a person wrote that file or it cannot be written."""
    if not (knowledge.text(MEMORY) or _MEMORY_MARKER).startswith(_MEMORY_MARKER):
        return knowledge
    to_root = "../" * (knowledge.tree.resolve(MEMORY) or MEMORY).count("/")

    def link(label: str, path: str) -> str:
        """Links to the resolved path, because GitHub's pages do not follow symbolic links."""
        return f"[{sanitise.code_span(label)}]({to_root}{quote(knowledge.tree.resolve(path) or path)})"

    own = [skill for skill in knowledge.skills.values() if skill.is_own]
    skills = [
        f"- {link(skill.name, skill.file or '')} "
        + f"({', '.join((*skill.lenses, *map(sanitise.code_span, skill.paths)))}): "
        + sanitise.inline(skill.description)
        for skill in own
    ]
    decisions = [f"- {link(d.id, d.path)}: {sanitise.inline(d.title)}" for d in knowledge.decisions if not d.shared]
    parts = [
        f"{_MEMORY_MARKER}\n# What this repository has learned",
        "decisis writes this index. Edit the files that it links to.",
    ]
    for title, rows in (("Skills", skills), ("Decisions", decisions)):
        more = [f"- and {len(rows) - _MEMORY_ROWS} more"] if len(rows) > _MEMORY_ROWS else []
        parts += [f"## {title}", "\n".join([*rows[:_MEMORY_ROWS], *more]) or "None yet."]
    try:
        return knowledge.with_files({MEMORY: "\n\n".join(parts).replace("\ufffd", "?") + "\n"})
    except InvalidLessonError:
        return knowledge
