"""The files that learning may write, as they are at a commit or would be after some edits."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from urllib.parse import quote

from decisis.errors import DecisisError, UnreadableError
from decisis.git.change import Change, EntryKind
from decisis.git.repository import Match, Repository
from decisis.git.tree import Tree
from decisis.knowledge.decisions import load_decisions
from decisis.knowledge.ranking import Candidates
from decisis.knowledge.skills import load_skills
from decisis.models import Decision, Skill
from decisis.render import sanitise
from decisis.text.decoding import Decoded, decode
from decisis.text.paths import ancestors

SHELF = "shelf"  # The name of the made-up commit.
DECISIONS = ".decisis/DECISIONS.md"
MEMORY = ".decisis/MEMORY.md"

_MARK = "<!-- decisis:memory v1 -->"
_LISTED = 500


class BadEditError(DecisisError):
    """Its message goes back to the learner."""


@dataclass(frozen=True)
class Shelf:
    """A SkillStore, and a GitWorkspace with one more commit, SHELF.

    That commit is `code`, with the skills and `.decisis/` of `tip`, and whatever they link to, and then `written`.
    """

    repo: Repository
    tip: str
    skills_dir: str
    written: Mapping[str, str | None] = field(default_factory=dict)  # By real path, so no link is replaced.
    code: str | None = None  # By default the tip.

    def writing(self, files: Mapping[str, str]) -> "Shelf":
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
            if self.tree.exists(real) and real not in self._files:
                raise BadEditError(f"{path} is a folder, or a link to one.")
            if file := next((up for up in ancestors(real) if up in self._files), None):
                raise BadEditError(f"{path} cannot be written, because {file} is a file.")
            written[real] = text
        return replace(self, written=written)

    def removing(self, entries: Iterable[str]) -> "Shelf":
        """Without these real files or links, and without the links in the skills folder that led to them."""
        shelf = self._without(entries)
        lost = shelf.tree.walk(self.skills_dir).lost.keys() - self.tree.walk(self.skills_dir).lost.keys()
        shelf = shelf._without(filter(None, map(self.tree.entry, lost - {self.skills_dir})))
        # Git keeps no empty folder, and a link or a setting that leads to none is reported as broken.
        is_broken = set(shelf.notices) - set(self.notices) and not shelf.under(self.skills_dir)
        return shelf.writing({f"{self.skills_dir}/.gitkeep": ""}) if is_broken else shelf

    def over(self, code: str) -> "Shelf":
        return replace(self, code=code)

    def text(self, path: str) -> str | None:
        real = self.tree.resolve(path)
        return self.read(SHELF, real) if real and real in self._files else None

    def under(self, folder: str) -> list[str]:
        """The files and links in a folder, by their paths through it. The links among them are not entered."""
        real = self.tree.resolve(folder)
        return [folder + path[len(real) :] for path in self.tree.below(real)] if real else []

    @cached_property
    def tree(self) -> Tree:
        return Tree(self, SHELF)

    @cached_property
    def skills(self) -> dict[str, Skill]:
        return self._loaded[0]

    @cached_property
    def notices(self) -> list[str]:
        return self._loaded[1]

    @cached_property
    def decisions(self) -> list[Decision]:
        return load_decisions(self, SHELF)[0]

    def candidates(self, commit: str, folder: str, paths: Collection[str], query: set[str]) -> Candidates:
        return Candidates(tuple(skill for skill in self.skills.values() if skill.file), tuple(self.notices))

    def files(self, commit: str) -> Mapping[str, EntryKind]:
        return self._files if commit == SHELF else self.repo.files(commit)

    def read(self, commit: str, path: str) -> str:
        if commit != SHELF:
            return self.repo.read(commit, path)
        text = self.written.get(path)
        return self.repo.read(self._home(path), path) if text is None else text

    def decoded(self, commit: str, path: str) -> Decoded:
        if commit == SHELF and (text := self.written.get(path)) is not None:
            return decode(text.encode())
        return self.repo.decoded(self._home(path) if commit == SHELF else commit, path)

    def attributes(self, commit: str, paths: Sequence[str], names: Sequence[str]) -> Mapping[str, Mapping[str, str]]:
        return self.repo.attributes(self._home(".gitattributes") if commit == SHELF else commit, paths, names)

    def change(self, base: str, head: str, only: Callable[[str], bool] | None = None) -> Change:
        return self.repo.change(base, head, only)

    def grep(self, commit: str, pattern: str, *, ignore_case: bool = False, ending: str = "") -> list[Match]:
        return self.repo.grep(commit, pattern, ignore_case=ignore_case, ending=ending)

    def history(self, commit: str, path: str, start: int, end: int) -> str:
        return self.repo.history(commit, path, start, end)

    def messages(self, base: str, head: str) -> list[str]:
        return self.repo.messages(base, head)

    @cached_property
    def _loaded(self) -> tuple[dict[str, Skill], list[str]]:
        return load_skills(self, SHELF, self.skills_dir)

    @cached_property
    def _files(self) -> dict[str, EntryKind]:
        commits = dict.fromkeys((self.code or self.tip, self.tip))
        files = {p: kind for c in commits for p, kind in self.repo.files(c).items() if self._home(p) == c}
        files |= dict.fromkeys(self.written, "file")
        return {path: files[path] for path in sorted(files) if self.written.get(path, "") is not None}

    def _has_guessed_encoding(self, path: str) -> bool:
        try:
            return self.decoded(SHELF, path).is_guess
        except UnreadableError:
            return False

    def _home(self, path: str) -> str:
        if not self.code:
            return self.tip
        (places, around), path = self._shelved, path.lower()
        return self.tip if path in around or not places.isdisjoint((path, *ancestors(path))) else self.code

    @cached_property
    def _shelved(self) -> tuple[set[str], set[str]]:
        """In lower case, the paths that come from the tip with all below them, and the folders that must lead there."""
        tree = Tree(self.repo, self.tip)
        for folder in (self.skills_dir, ".decisis"):
            tree.walk(folder)
        places = {place.lower() for place in tree.visited if place}
        return places, {up for place in places for up in ancestors(place)}

    def _without(self, entries: Iterable[str]) -> "Shelf":
        return replace(self, written={**self.written, **dict.fromkeys(entries)})


def with_memory(shelf: Shelf) -> Shelf:
    """A file of that name that a person wrote is left alone. A place that cannot be written holds up no lesson."""
    if not (shelf.text(MEMORY) or _MARK).startswith(_MARK):
        return shelf
    to_root = "../" * (shelf.tree.resolve(MEMORY) or MEMORY).count("/")

    def link(label: str, path: str) -> str:
        """To the real file, since GitHub's pages follow no symbolic link."""
        return f"[{sanitise.code_span(label)}]({to_root}{quote(shelf.tree.resolve(path) or path)})"

    own = [skill for skill in shelf.skills.values() if skill.file]
    skills = [
        f"- {link(skill.name, skill.file or '')} ({', '.join((*skill.lenses, *map(sanitise.code_span, skill.paths)))}): "
        + sanitise.inline(skill.description)
        for skill in own
    ]
    decisions = [f"- {link(d.id, d.path)}: {sanitise.inline(d.title)}" for d in shelf.decisions]
    parts = [
        f"{_MARK}\n# What this repository has learned",
        "decisis writes this index. Edit the files that it links to.",
    ]
    for title, rows in (("Skills", skills), ("Decisions", decisions)):
        more = [f"- and {len(rows) - _LISTED} more"] if len(rows) > _LISTED else []
        parts += [f"## {title}", "\n".join([*rows[:_LISTED], *more]) or "None yet."]
    try:
        return shelf.writing({MEMORY: "\n\n".join(parts).replace("\ufffd", "?") + "\n"})
    except BadEditError:
        return shelf
