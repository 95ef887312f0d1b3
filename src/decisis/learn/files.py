"""The files that learning may write, as they are at a commit or as they would be after some edits."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from urllib.parse import quote

from decisis.errors import DecisisError, UnreadableError
from decisis.git.repository import Repository
from decisis.git.tree import Tree
from decisis.knowledge.decisions import load_decisions
from decisis.knowledge.load import Knowledge
from decisis.knowledge.prompts import load_prompts
from decisis.knowledge.skills import load_skills
from decisis.models import Decision, Skill
from decisis.render import sanitise
from decisis.text.paths import ancestors

DECISIONS = ".decisis/DECISIONS.md"
MEMORY = ".decisis/MEMORY.md"

_MARK = "<!-- decisis:memory v1 -->"
_LISTED = 500


class BadEditError(DecisisError):
    """Its message goes back to the learner."""


@dataclass(frozen=True)
class KnowledgeFiles:
    """A value: each edit gives a new one. Nothing is written until `written` is committed."""

    repo: Repository
    commit: str
    skills_dir: str
    written: Mapping[str, str | None] = field(default_factory=dict)  # By real path, so no link is replaced.

    def writing(self, files: Mapping[str, str]) -> "KnowledgeFiles":
        """The one gate for every file that learning writes."""
        written = dict(self.written)
        for path, text in files.items():
            if not (path in (DECISIONS, MEMORY) or path.startswith(f"{self.skills_dir}/")) or ".." in path.split("/"):
                raise BadEditError(f"{path} is outside the skills folder.")
            if text and path != MEMORY and self._has_guessed_encoding(self.tree.resolve(path) or path):
                raise BadEditError(f"{path} is not UTF-8, so it cannot be edited without harm.")
            try:
                real = self.tree.locate(path, to_write=True)
            except UnreadableError as error:
                raise BadEditError(f"{path} cannot be written: {str(error).rstrip('.')}.") from error
            if self.tree.exists(real) and real not in self.tree.files:
                raise BadEditError(f"{path} is a folder, or a link to one.")
            if file := next((up for up in ancestors(real) if up in self.tree.files), None):
                raise BadEditError(f"{path} cannot be written, because {file} is a file.")
            written[real] = text
        return replace(self, written=written)

    def removing(self, entries: Iterable[str]) -> "KnowledgeFiles":
        """Without these real files or links, and without the links in the skills folder that led to them."""
        knowledge = self._without(entries)
        lost = knowledge.tree.walk(self.skills_dir).lost.keys() - self.tree.walk(self.skills_dir).lost.keys()
        knowledge = knowledge._without(filter(None, map(self.tree.entry, lost - {self.skills_dir})))
        # Git keeps no empty folder, and a link or a setting that leads to none is reported as broken.
        is_broken = set(knowledge.notices) - set(self.notices) and not knowledge.under(self.skills_dir)
        return knowledge.writing({f"{self.skills_dir}/.gitkeep": ""}) if is_broken else knowledge

    def text(self, path: str) -> str | None:
        real = self.tree.resolve(path)
        return self.tree.text(real) if real and real in self.tree.files else None

    def under(self, folder: str) -> list[str]:
        """The files and links in a folder, by their paths through it. The links among them are not entered."""
        real = self.tree.resolve(folder)
        return [folder + path[len(real) :] for path in self.tree.below(real)] if real else []

    @cached_property
    def tree(self) -> Tree:
        return Tree(self.repo, self.commit, self.written)

    @property
    def skills(self) -> dict[str, Skill]:
        return self._loaded[0]

    @property
    def notices(self) -> list[str]:
        """A sentence for each skill that cannot be loaded."""
        return self._loaded[1]

    @cached_property
    def decisions(self) -> list[Decision]:
        return load_decisions(self.tree)[0]

    def for_replay(self, base: str) -> Knowledge:
        """These skills, prompts and decision log, for the review of a past change.

        An ADR that was written later could give the defect away, so the other decisions are those of its `base`.
        """
        log = self.text(DECISIONS)
        try:
            real = Tree(self.repo, base).locate(DECISIONS, to_write=True)
        except UnreadableError:
            real = DECISIONS
        decisions, _ = load_decisions(Tree(self.repo, base, {real: log} if log else {}))
        return Knowledge(self.skills, self.notices, decisions, load_prompts(self.tree))

    @cached_property
    def _loaded(self) -> tuple[dict[str, Skill], list[str]]:
        return load_skills(self.tree, self.skills_dir)

    def _has_guessed_encoding(self, real: str) -> bool:
        try:
            return real not in self.written and self.repo.decoded(self.commit, real).is_guess
        except UnreadableError:
            return False

    def _without(self, entries: Iterable[str]) -> "KnowledgeFiles":
        return replace(self, written={**self.written, **dict.fromkeys(entries)})


def with_memory(knowledge: KnowledgeFiles) -> KnowledgeFiles:
    """A file of that name that a person wrote is left alone. A place that cannot be written holds up no lesson."""
    if not (knowledge.text(MEMORY) or _MARK).startswith(_MARK):
        return knowledge
    to_root = "../" * (knowledge.tree.resolve(MEMORY) or MEMORY).count("/")

    def link(label: str, path: str) -> str:
        """To the real file, since GitHub's pages follow no symbolic link."""
        return f"[{sanitise.code_span(label)}]({to_root}{quote(knowledge.tree.resolve(path) or path)})"

    own = [skill for skill in knowledge.skills.values() if skill.file]
    skills = [
        f"- {link(skill.name, skill.file or '')} "
        + f"({', '.join((*skill.lenses, *map(sanitise.code_span, skill.paths)))}): "
        + sanitise.inline(skill.description)
        for skill in own
    ]
    decisions = [f"- {link(d.id, d.path)}: {sanitise.inline(d.title)}" for d in knowledge.decisions]
    parts = [
        f"{_MARK}\n# What this repository has learned",
        "decisis writes this index. Edit the files that it links to.",
    ]
    for title, rows in (("Skills", skills), ("Decisions", decisions)):
        more = [f"- and {len(rows) - _LISTED} more"] if len(rows) > _LISTED else []
        parts += [f"## {title}", "\n".join([*rows[:_LISTED], *more]) or "None yet."]
    try:
        return knowledge.writing({MEMORY: "\n\n".join(parts).replace("\ufffd", "?") + "\n"})
    except BadEditError:
        return knowledge
