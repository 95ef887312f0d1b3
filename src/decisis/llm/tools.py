"""The read-only tools with which a role looks around the repository."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

from pydantic import BaseModel, Field, PositiveInt

from decisis.analysis.symbols.definitions import outline_text, read_definition
from decisis.analysis.symbols.references import find_references
from decisis.analysis.symbols.source import ParsedFiles
from decisis.errors import DecisisError
from decisis.git.change import Change, FileChange, split_lines
from decisis.git.repository import Match, Repository
from decisis.llm.messages import ToolSpec
from decisis.models import Side, Skill
from decisis.text.globs import path_matcher
from decisis.text.notebooks import is_notebook
from decisis.text.paths import is_test_or_docs, meant_path, path_label
from decisis.text.words import counted, cut

_RESULT_CHARACTERS = 48_000
_WHOLE_FILE_CHARACTERS = 16_000  # Of a longer file, a read without a range gives the start and an outline.
_START_CHARACTERS = 5_000
_COMMIT_CHARACTERS = 16_000
_LINE_CHARACTERS = 1_000
_MATCH_CHARACTERS = 240
_MATCHES = 100
_CONTEXT_LINES = 60
_PATHS = 300
_SIDE = "`base` is the code before the change."
_GLOB = "A gitignore-style pattern such as `*.py`, `src/api/` or `tests/**/test_*.py`."


class ToolError(DecisisError):
    """Its message goes back to the model."""


@dataclass(frozen=True, slots=True)
class Tool:
    spec: ToolSpec
    run: Callable[[Any], str]


class Read(BaseModel):
    path: str = Field(description="From the repository's root.")
    start_line: PositiveInt = 1
    end_line: PositiveInt | None = None
    side: Side = Field(default="head", description=_SIDE)


class ReadDefinition(BaseModel):
    name: str = Field(description="`name` or `Class.method`.")
    path: str = Field(default="", description="Look only in this file or folder.")
    side: Side = "head"


class ShowCommit(BaseModel):
    commit: str = Field(pattern=r"^[0-9a-fA-F]{7,64}$", description="An id from `history`.")
    glob: str | None = Field(default=None, description="Show only these paths.")


class Grep(BaseModel):
    pattern: str = Field(
        description="A Perl-style regular expression, matched against single lines (in a notebook, as JSON strings)."
    )
    glob: str | None = Field(default=None, description=f"Search only these paths. {_GLOB}")
    context: int = Field(default=0, ge=0, description="Lines to show before and after each match.")
    after: int = Field(default=0, ge=0, description="Lines to show after each match only.")
    exclude: list[str] = Field(default=[], description="Patterns of paths to skip.")
    ignore_case: bool = False
    side: Side = Field(default="head", description=_SIDE)


class Glob(BaseModel):
    pattern: str = Field(description=_GLOB)
    side: Side = Field(default="head", description=_SIDE)


class LineHistory(BaseModel):
    path: str
    start_line: PositiveInt
    end_line: PositiveInt
    side: Side = Field(default="head", description="The side that the line numbers refer to; `head` by default.")


class FindReferences(BaseModel):
    name: str = Field(description="A function, class, variable or field, as `name` or `Class.method`.")
    side: Side = Field(default="head", description=_SIDE)


class LoadSkill(BaseModel):
    name: str


TOOL_SPECS = (
    ToolSpec("read", "Read a file with line numbers. A long line is cut unless read alone.", Read),
    ToolSpec("read_definition", "Read a function, class or constant by name.", ReadDefinition),
    ToolSpec("grep", "Search the text files. Among context lines, `>` marks a match.", Grep),
    ToolSpec("find_references", "List where a name is defined and used.", FindReferences),
    ToolSpec("glob", "List the paths that match a pattern.", Glob),
    ToolSpec("history", "Show the latest commits to a range of lines, and why.", LineHistory),
    ToolSpec("show_commit", "Show a commit's message and diff.", ShowCommit),
    ToolSpec("load_skill", "Load a review skill that was listed by name.", LoadSkill),
)


class Toolbox:
    """Runs the tools. Paths are looked up in a commit's tree, never on disk, so none can leave the repository."""

    def __init__(
        self,
        repo: Repository,
        change: Change,
        is_ignored: Callable[[str], bool],
        skills: Mapping[str, Skill],
    ) -> None:
        self._repo = repo
        self._change = change
        self._is_ignored = is_ignored
        self._skills = skills
        self.loaded_skills: set[str] = set()
        runs: dict[str, Callable[[Any], str]] = {
            "read": self._read,
            "read_definition": self._definition,
            "show_commit": self._commit,
            "grep": self._grep,
            "find_references": self._references,
            "glob": self._glob,
            "history": self._history,
            "load_skill": self._load_skill,
        }
        self.tools = tuple(Tool(spec, runs[spec.name]) for spec in TOOL_SPECS)

    @property
    def code_tools(self) -> tuple[Tool, ...]:
        """The tools without `load_skill`, for a role that judges from the code alone."""
        return tuple(tool for tool in self.tools if tool.spec.name != "load_skill")

    def lines(self, path: str, side: Side) -> list[str]:
        commit = self._change.commit(side)
        if self._is_ignored(path):
            raise ToolError(f"{path} is excluded from review by the repository's config.")
        if path not in (files := self._repo.files(commit)):
            name = f"/{path.rsplit('/', 1)[-1]}"
            alike = [other for other in files if f"/{other}".endswith(name) and not self._is_ignored(other)]
            hint = f"Files of that name: {', '.join(alike[:5])}." if alike else "Use glob to find the path."
            raise ToolError(f"{path} is not a file at the {side}. {hint}")
        return split_lines(self._repo.read(commit, path))

    def _read(self, call: Read) -> str:
        path = meant_path(call.path)
        lines = self.lines(path, call.side)
        if self._repo.files(self._change.commit(call.side))[path] == "symlink":
            return f"{path} is a symbolic link to: {''.join(lines)}"
        wanted = range(call.start_line, min(call.end_line or len(lines), len(lines)) + 1)
        if not wanted:
            return f"Nothing in that range: {path} has {counted(len(lines), 'line')}."
        # In a notebook, the lines of outputs and metadata are empty.
        numbers = [n for n in wanted if lines[n - 1] or not is_notebook(path)]
        width = _LINE_CHARACTERS if len(numbers) > 1 else _RESULT_CHARACTERS - 100
        rows = _fitting(f"{n}\t{cut(lines[n - 1], width)}" for n in numbers)
        is_too_long = "start_line" not in call.model_fields_set and not call.end_line and len(rows) > 1
        is_too_long = is_too_long and sum(map(len, lines)) > _WHOLE_FILE_CHARACTERS
        if is_too_long:
            rows = _fitting(rows, _START_CHARACTERS)
        last = numbers[len(rows) - 1] if len(rows) < len(numbers) else wanted[-1]
        more = [f"[Cut for length. Continue with start_line {last + 1}.]"] if last < wanted[-1] else []
        if is_too_long and (rest := outline_text(path, self._files(call.side), range(last + 1, len(lines) + 1))):
            more += ["The rest defines:", rest]
        heading = f"{path_label(path)} at the {call.side}, lines {wanted[0]}-{last} of {len(lines)}"
        return "\n".join([heading, *rows, *more])

    def _definition(self, call: ReadDefinition) -> str:
        place = "" if call.path in ("", ".", "./") else meant_path(call.path)
        return read_definition(call.name, place, self._files(call.side))

    def _files(self, side: Side) -> ParsedFiles:
        return ParsedFiles(self._repo, self._change.commit(side), self._is_ignored)

    def _grep(self, call: Grep) -> str:
        wanted = self._visible(call.glob or "*")
        found = self._repo.grep(self._change.commit(call.side), call.pattern, ignore_case=call.ignore_case)
        excluded = [self._visible(pattern) for pattern in call.exclude]
        matches = [match for match in found if wanted(match.path) and not any(skip(match.path) for skip in excluded)]
        if not matches:
            if call.glob and not any(map(wanted, self._repo.files(self._change.commit(call.side)))):
                raise ToolError(f"Nothing was searched: no path matches the glob {call.glob}. {_GLOB}")
            return "No matches."
        shown = _fitting(islice(self._excerpts(matches, call), _MATCHES))
        if rest := Counter(match.path for match in matches[len(shown) :]):
            places = ", ".join(f"{path_label(path)} ({count})" for path, count in rest.most_common(25))
            shown.append(f"[{rest.total()} more in {counted(len(rest), 'file')}; narrow the search. {places}]")
        return "\n".join(filter(None, shown)).strip()

    def _excerpts(self, matches: Sequence[Match], call: Grep) -> Iterator[str]:
        """Yields an excerpt for each match, without the context that an earlier one has shown."""
        shown_to: dict[str, int] = {}
        marks = {(match.path, match.line): ">" for match in matches}
        before, after = min(call.context, _CONTEXT_LINES), min(max(call.context, call.after), _CONTEXT_LINES)
        for match in matches:
            if not after:
                yield f"{path_label(match.path)}:{match.line}:{cut(match.text, _MATCH_CHARACTERS)}"
                continue
            lines = self.lines(match.path, call.side)
            first = max(shown_to.get(match.path, 0) + 1, match.line - before)
            heading = [] if first == shown_to.get(match.path, -1) + 1 else [f"\n{path_label(match.path)}"]
            shown_to[match.path] = last = min(len(lines), match.line + after)
            rows = (
                f"{marks.get((match.path, n), '')}{n}\t{cut(lines[n - 1], _MATCH_CHARACTERS)}"
                for n in range(first, last + 1)
            )
            yield "\n".join([*heading, *rows])

    def _references(self, call: FindReferences) -> str:
        return find_references(call.name, self._change.commit(call.side), self._repo, self._is_ignored)

    def _glob(self, call: Glob) -> str:
        paths = list(filter(self._visible(call.pattern), self._repo.files(self._change.commit(call.side))))
        shown = _fitting(map(path_label, paths[:_PATHS]))
        if len(shown) < len(paths):
            shown.append(f"[{len(paths) - len(shown)} more; narrow the pattern.]")
        return "\n".join(shown) or "No matches."

    def _history(self, call: LineHistory) -> str:
        path = meant_path(call.path)
        length = len(self.lines(path, call.side))
        if not call.start_line <= min(call.end_line, length):
            raise ToolError(f"Nothing in that range: {path} has {counted(length, 'line')}.")
        commit = self._change.commit(call.side)
        log = self._repo.history(commit, path, call.start_line, min(call.end_line, length))
        return cut(log, _RESULT_CHARACTERS // 4) or "No history."

    def _commit(self, call: ShowCommit) -> str:
        commit = self._repo.ancestor(call.commit, self._change.head)
        if not commit:
            raise ToolError(f"{call.commit} is not a commit in the head's history. Use an id from `history`.")
        log = self._repo.git.text("log", "-n1", "--date=short", "--format=%P%x00%ad%n%B", commit, "--")
        parents, _, message = log.partition("\0")
        parts = [f"commit {commit[:10]}, {cut(message.strip(), _COMMIT_CHARACTERS // 4)}"]
        if not parents.strip():
            return f"{parts[0]}\n\nThis clone has no earlier commit to compare it with."
        change = self._repo.change(parents.split()[0], commit, self._visible(call.glob or "*"))
        files = [file for file in change.files if not (self._is_ignored(file.path) or self._is_ignored(file.base_path))]
        files.sort(key=lambda file: is_test_or_docs(file.path))
        parts += _fitting((cut(_patch(file), _COMMIT_CHARACTERS - 100) for file in files), _COMMIT_CHARACTERS)
        if rest := files[len(parts) - 1 :]:
            paths = ", ".join(path_label(file.path) for file in rest[:25])
            parts.append(f"[{counted(len(rest), 'more file')}; give a glob to see one. {paths}]")
        return "\n\n".join(parts)

    def _load_skill(self, call: LoadSkill) -> str:
        if call.name not in self._skills:
            raise ToolError(f"There is no skill named {call.name}. Use a name from your task.")
        self.loaded_skills.add(call.name)
        return cut(self._skills[call.name].body, _RESULT_CHARACTERS)

    def _visible(self, pattern: str) -> Callable[[str], bool]:
        try:
            matches = path_matcher([pattern.removeprefix("./")])
        except ValueError as error:
            raise ToolError(f"{error}.") from error
        return lambda path: matches(path) and not self._is_ignored(path)


def _patch(file: FileChange) -> str:
    status = f"renamed from {path_label(file.base_path)}" if file.status == "renamed" else file.status
    rows = [f"=== {path_label(file.path)} ({status})"]
    for hunk in file.hunks:
        rows.append(f"@@ {hunk.heading}".rstrip())
        for line in hunk.lines:
            sign = "+" if line.base is None else "-" if line.head is None else " "
            rows.append(f"{sign}{cut(line.text, _MATCH_CHARACTERS)}")
    return "\n".join(rows)


def _fitting(rows: Iterable[str], room: int = _RESULT_CHARACTERS) -> list[str]:
    """Returns as many of the first rows as fit into `room` characters."""
    kept, size = [], 0
    for row in rows:
        size += len(row) + 1
        if size > room:
            break
        kept.append(row)
    return kept
