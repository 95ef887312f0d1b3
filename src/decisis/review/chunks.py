"""Divides a change into chunks that one reviewer can read, the riskiest first, and builds each chunk's prompt."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from posixpath import dirname

from decisis.analysis.symbols.view import symbol_view
from decisis.config import Role
from decisis.context import Context
from decisis.git.change import DiffLine, FileChange, Hunk, changed_paths
from decisis.knowledge.load import Knowledge
from decisis.knowledge.ranking import change_words, in_scope
from decisis.llm.budget import Budget, estimate_tokens
from decisis.llm.question import Question, Receiver, Result
from decisis.llm.tools import Toolbox
from decisis.models import Concern, Note, Overview, Skill, StopReason, Usage
from decisis.review import briefing
from decisis.review.answers import REVIEW_TOOLS
from decisis.review.diff_text import diff_text, row_text
from decisis.review.locate import Locator
from decisis.review.request import ReviewRequest
from decisis.review.scope import Scope
from decisis.text.paths import is_test_or_docs
from decisis.text.words import words

_SENSITIVE_WORDS = words(
    "auth authentication login password permission session token secret crypto security payment billing "
    "migration schema transaction lock workflows deploy"
)
_ROLE_TOKENS = 6_000  # An estimate for the tool definitions, a role's prompt and its skills.
_BULK_TOKENS = 100_000  # A larger file goes last, so that it cannot use up the budget of many small ones.


@dataclass(frozen=True, slots=True)
class Chunk:
    """A part of the change, with all that its reviewers and its verifier share. The API caches the shared text."""

    paths: frozenset[str]
    label: str  # Such as `2/3`. Empty if the change has one chunk.
    system: tuple[str, ...]
    material: str
    knowledge: Knowledge
    skills: Sequence[Skill]  # The skills that apply to its files, the best first.
    files: Sequence[FileChange]  # What its skills are selected for.
    toolbox: Toolbox
    locator: Locator

    @property
    def tokens(self) -> int:
        return estimate_tokens("".join((*self.system, self.material))) + _ROLE_TOKENS

    def question(
        self, role: Role, name: str, receiver: Receiver, budget: Budget, deadline: float, *details: str
    ) -> Question:
        return Question(
            role=role,
            name=name,
            system=self.system,
            material=self.material,
            prompt=self.knowledge.prompts[name],
            details=details,
            receiver=receiver,
            tools=self.toolbox.code_tools if role == "verifier" else self.toolbox.tools,
            shown_tools=REVIEW_TOOLS,
            label=self.label,
            budget=budget,
            deadline=deadline,
        )


@dataclass(frozen=True, slots=True)
class ChunkResult:
    """What the reviewers and the verifier made of one chunk."""

    paths: frozenset[str]
    concerns: Sequence[Concern] = ()
    duplicates: Mapping[str, str] = field(default_factory=dict)  # Maps a duplicate's id to the original's id.
    results: Mapping[Role, Result] = field(default_factory=dict)
    skills: Collection[str] = ()  # The names of the skills that its reviewers were given or loaded.
    usage: Usage = field(default_factory=Usage)
    not_started: StopReason | None = None  # Why no role was asked at all.
    overview: Overview | None = None

    @property
    def is_complete(self) -> bool:
        return not self.not_started and all(result.finished for result in self.results.values())

    @property
    def reviewer_results(self) -> list[Result]:
        return [result for role, result in self.results.items() if role != "verifier"]


def split_into_chunks(files: Sequence[FileChange], room: int, flagged: Collection[str]) -> list[list[FileChange]]:
    """Packs files into chunks of `room` tokens. `flagged` holds the paths in which a static check found something."""
    chunks: list[list[FileChange]] = []
    left = -1  # The room left in the last chunk. A negative number starts a new one.
    for folder in _by_folder(files, flagged):
        pieces = [(piece, _size(piece)) for file in folder for piece in _split_file(file, room)]
        if left < sum(size for _, size in pieces) <= room:  # A new chunk keeps this folder together.
            left = -1
        for piece, size in pieces:
            if size > left:
                chunks.append([])
                left = room
            chunks[-1].append(piece)
            left -= size
    return chunks


def system_texts(knowledge: Knowledge, scope: Scope) -> tuple[str, ...]:
    """Returns the system prompt. It is the same for every chunk, so that all chunks read it from the cache."""
    rules = briefing.rules_text(knowledge.instructions, knowledge.decisions, change_words(scope.delta.files))
    return knowledge.prompts["shared"], rules


def prepare_chunk(
    files: Sequence[FileChange],
    label: str,
    system: tuple[str, ...],
    notes: Sequence[Note],
    scope: Scope,
    knowledge: Knowledge,
    request: ReviewRequest,
    context: Context,
) -> Chunk:
    change, is_ignored, paths = scope.change, context.config.is_ignored, frozenset(file.path for file in files)
    in_delta = {file.path for file in scope.delta.files}
    not_shown = {file.path: file.reason or "reviewed earlier" for file in scope.statuses if file.path not in in_delta}
    not_shown |= dict.fromkeys(in_delta - paths, "in another part")
    preface = briefing.preface(
        label, request.focus, is_rereview=request.last_reviewed is not None, has_new_lessons=bool(scope.read_again)
    )
    symbols = symbol_view(change, files, request.repo, is_ignored)
    material = briefing.change_text(change, files, not_shown, notes, symbols, preface)
    subject = files or scope.delta.undone
    skills = in_scope(knowledge.skills.values(), changed_paths(subject))
    toolbox = Toolbox(request.repo, change, is_ignored, knowledge.skills)
    locator = Locator(toolbox, change, context.redact)
    return Chunk(paths, label, system, material, knowledge, skills, subject, toolbox, locator)


def _by_folder(files: Sequence[FileChange], flagged: Collection[str]) -> list[list[FileChange]]:
    """Groups files by folder, the riskiest first. Tests and docs come after the code, and very large files last."""
    tier = {file.path: (_size(file) > _BULK_TOKENS, is_test_or_docs(file.path)) for file in files}
    folders: dict[tuple[bool, bool, str], list[FileChange]] = {}
    for file in sorted(files, key=lambda file: (tier[file.path], -_risk(file, flagged))):
        folders.setdefault((*tier[file.path], dirname(file.path)), []).append(file)
    return list(folders.values())


def _risk(file: FileChange, flagged: Collection[str]) -> int:
    """Scores a file. Removed lines may have guaranteed something, while a new file has no old callers to break."""
    is_sensitive = bool(_SENSITIVE_WORDS & words(file.path))
    return 8 * (file.path in flagged) + 4 * is_sensitive + 2 * bool(file.removed) + (file.status != "added")


def _size(file: FileChange) -> int:
    return estimate_tokens(diff_text(file))


def _split_file(file: FileChange, room: int) -> Iterator[FileChange]:
    if _size(file) <= room:
        yield file
        return
    taken: dict[int, list[DiffLine]] = {}  # The lines of the current piece, by the index of their hunk.
    size = title = _size(replace(file, hunks=()))
    for index, hunk in enumerate(file.hunks):
        size += estimate_tokens(hunk.heading)
        for line in hunk.lines:
            step = estimate_tokens(row_text(line))
            if taken and size + step > room:
                yield _with_lines(file, taken)
                taken, size = {}, title
            taken.setdefault(index, []).append(line)
            size += step
    yield _with_lines(file, taken)


def _with_lines(file: FileChange, rows: dict[int, list[DiffLine]]) -> FileChange:
    return replace(file, hunks=tuple(Hunk(file.hunks[index].heading, tuple(rows[index])) for index in rows))
