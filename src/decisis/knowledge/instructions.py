"""Finds the instruction files, written for any coding agent or reviewer, that apply to a change."""

import json
import posixpath
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

from markdown_it import MarkdownIt

from decisis.git.repository import Repository
from decisis.git.tree import Tree
from decisis.models import Instruction
from decisis.text.documents import parse_json_with_comments, parse_mapping, split_front_matter
from decisis.text.globs import path_matcher, split_outside_braces

MAX_FILE_CHARACTERS = 30_000
MAX_TOTAL_CHARACTERS = 100_000
EVERYWHERE = "the whole repository"
_CUT = "\n[The rest was cut.]"
_FOR_REVIEW, _FOR_AGENTS, _IF_RELEVANT = range(3)  # At the size limit, the later priorities are dropped first.
# Paths at which a link or a submodule may take the place of a folder of instruction files.
_RULES_FOLDER = re.compile(
    r"(?P<folder>(?:[^/]+/)*?)\.(claude|cursor|github|coderabbit)(/(rules|instructions)(/.+)?)?", re.IGNORECASE
)

_Format = Literal["plain", "claude", "copilot", "cursor", "coderabbit"]
_FOLDER = r"(?P<folder>(?:[^/]+/)*?)"
_ROOT = r"(?P<folder>)"
_CONVENTIONS: tuple[tuple[str, _Format, int], ...] = (
    (_FOLDER + r"\.claude/rules/.+\.md", "claude", _FOR_AGENTS),
    (_FOLDER + r"\.cursor/rules/.+\.mdc", "cursor", _FOR_AGENTS),
    (_ROOT + r"\.github/instructions/.+\.instructions\.md", "copilot", _FOR_AGENTS),
    (_ROOT + r"\.github/copilot-instructions\.md", "plain", _FOR_AGENTS),
    (_ROOT + r"\.coderabbit\.ya?ml", "coderabbit", _FOR_REVIEW),
    (_ROOT + r"(\.coderabbit/instructions/[^/]+|best_practices)\.md", "plain", _FOR_REVIEW),
    (_FOLDER + r"(REVIEW|\.cursor/BUGBOT)\.md", "plain", _FOR_REVIEW),
    (_FOLDER + r"((AGENTS|GEMINI|CLAUDE|\.claude/CLAUDE)\.md|\.cursorrules)", "plain", _FOR_AGENTS),
)

# A key with its value, which may run on over indented lines, or one item of a list. Block scalars do not match.
_VALUE = re.compile(
    r"^(?P<key>[\w-]+:)(?![^\S\n]*[|>#])(?P<value>.*(?:\n(?:[ \t]+[^\s-]|\]).*)*)"
    r"|^(?P<dash> *-) (?P<item>.*)",
    re.MULTILINE,
)

_MAX_IMPORT_DEPTH = 4
_MENTION = re.compile(r"(?<![\w/.@])@([^\s#]+)")
# Emphasis would split a path such as `@pkg/__init__.py`.
_MARKDOWN = MarkdownIt("commonmark").disable("emphasis")


@dataclass(frozen=True, slots=True)
class _ScopedText:
    """An instruction file, or one part of it, with the paths that it applies to."""

    path: str
    folder: str  # With its trailing slash; empty for the root.
    priority: int
    text: str = ""
    globs: Sequence[str] = ()
    is_anchored: bool = False  # Whether `*.py` means the top folder only.
    topic: str = ""

    @property
    def scope(self) -> str:
        if self.globs:
            return ", ".join(self.globs) + (f" in {self.folder}" if self.folder else "")
        return (self.folder or EVERYWHERE) + (f", where this is relevant: {self.topic}" if self.topic else "")

    @property
    def specificity(self) -> tuple[int, bool, int, str]:
        return self.folder.count("/"), bool(self.globs or self.topic), -self.priority, self.path.lower()

    def matches_any(self, paths: Sequence[str]) -> bool:
        """The last glob that matches a path decides. Raises ValueError for a malformed glob."""
        path_matcher(self.globs)  # This raises if the globs' braces together expand to too many patterns.
        included = set(paths) if all(glob.startswith("!") for glob in self.globs) else set()
        for glob in self.globs:
            matched = set(filter(self._matcher(glob.removeprefix("!")), paths))
            included = included - matched if glob.startswith("!") else included | matched
        return bool(included)

    def _matcher(self, glob: str) -> Callable[[str], bool]:
        """Unlike in gitignore, `*.{ts}` means `*.ts` here, and `src/*` leaves out the folders in `src`."""
        pattern = re.sub(r"\{([^{},]*)\}", r"\1", glob)
        if self.is_anchored:
            pattern = "/" + pattern.removeprefix("./").lstrip("/")
        is_shallow = pattern.endswith("/*") and not pattern.endswith("**/*")
        return path_matcher([pattern, f"!{pattern}/"] if is_shallow else [pattern])


def load_instructions(repo: Repository, commit: str, paths: Sequence[str]) -> tuple[list[Instruction], list[str]]:
    """Returns the instructions for any of `paths`, from general to specific, and a notice for each one left out."""
    tree = Tree(repo, commit)
    rules: list[_ScopedText] = []
    for rule, form in _candidates(tree, paths):
        inside = [path.removeprefix(rule.folder) for path in paths if path.startswith(rule.folder)]
        if not inside:
            continue
        try:
            rules += [
                part
                for part in _parse(rule, form, tree.read(rule.path))
                if part.text and (not part.globs or part.matches_any(inside))
            ]
        except ValueError as error:
            tree.notice(rule.path, f"was not read: {error}")
    return _assemble(tree, rules), tree.notices


def _candidates(tree: Tree, paths: Sequence[str]) -> Iterator[tuple[_ScopedText, _Format]]:
    conventions = list(_CONVENTIONS)
    conventions += [(_FOLDER + re.escape(name), "plain", _FOR_AGENTS) for name in _gemini_names(tree)]
    patterns = [(re.compile(pattern, re.IGNORECASE), form, rank) for pattern, form, rank in conventions]
    files = set(tree.files)
    for link in (path for path, kind in tree.files.items() if kind != "file"):
        if (folder := _RULES_FOLDER.fullmatch(link)) and any(path.startswith(folder["folder"]) for path in paths):
            listing = tree.walk(link)
            files.update(listing.files, listing.lost)
            for path, why in listing.lost.items():
                if _RULES_FOLDER.fullmatch(path) and not path.lower().endswith((".md", ".mdc")):
                    tree.notice(path, f"was not searched for instructions: {why}")
    for path in sorted(files):
        for pattern, form, priority in patterns:
            if found := pattern.fullmatch(path):
                yield _ScopedText(path, found["folder"], priority), form
                break


def _gemini_names(tree: Tree) -> list[str]:
    path = ".gemini/settings.json"
    if not tree.is_file(path):
        return []
    try:
        settings = parse_json_with_comments(tree.read(path) or "{}")
    except ValueError as error:
        tree.notice(path, f"was not read: {error}")
        return []
    match settings:
        case {"context": {"fileName": names}} | {"contextFileName": names}:
            return _items(names)
    return []


def _parse(rule: _ScopedText, form: _Format, text: str) -> list[_ScopedText]:
    if form == "coderabbit":
        return _path_instructions(rule, text)
    if form == "plain":
        return [replace(rule, text=text.strip())]
    header, body = split_front_matter(text)
    fields, rule = _front_matter(header), replace(rule, text=body)
    if form == "claude":
        return [replace(rule, globs=_items(fields.get("paths")))]
    if form == "copilot" and "code-review" in _items(fields.get("excludeagent")):
        return []
    if str(fields.get("alwaysapply")).lower() == "true":
        return [rule]
    if globs := _items(fields.get("applyto" if form == "copilot" else "globs")):
        return [replace(rule, globs=globs, is_anchored=form == "copilot")]
    # With neither globs nor a description, a rule is used only when someone attaches it by hand.
    topic = " ".join(str(fields.get("description", "")).split())[:300]
    return [replace(rule, topic=topic, priority=_IF_RELEVANT)] if topic else []


def _front_matter(header: str) -> dict[str, Any]:
    """The fields, with lower-case keys. Raises ValueError with the cause and the line number."""
    header = f"\n{header}"  # The opening `---` is line 1.
    try:
        fields = parse_mapping(header)
    except ValueError:
        # Cursor and Claude accept `globs: *.py` and `description: Style: strict`, where YAML needs quotes.
        fields = parse_mapping(_VALUE.sub(_quoted, header))
    return {key.lower(): value for key, value in fields.items()}


def _quoted(found: re.Match[str]) -> str:
    """Puts the value in quotes, without its comments. The lines after it keep their numbers."""
    value = re.sub(r"\s#.*", "", found["value"] or found["item"] or "").strip().strip("\"'")
    quoted = json.dumps(value, ensure_ascii=False) if value else ""
    return f"{found['key'] or found['dash']} {quoted}" + "\n" * found[0].count("\n")


def _items(value: object) -> list[str]:
    """The items of a list, or of a string such as `*.ts, *.tsx` or `[*.ts, *.tsx]`."""
    if isinstance(value, list):
        return [item for text in value if isinstance(text, str) for item in _items(text)]
    text = value.strip() if isinstance(value, str) else ""
    if text.startswith("[") and text.endswith("]"):
        text = text[1:-1]
    items = (item.removeprefix("- ").strip(" \"'") for item in split_outside_braces(text, ",\n"))
    return list(filter(None, items))


def _path_instructions(rule: _ScopedText, text: str) -> list[_ScopedText]:
    reviews = parse_mapping(text).get("reviews")
    entries = reviews.get("path_instructions") if isinstance(reviews, dict) else None
    rules = []
    for entry in entries or ():
        match entry:
            case {"path": glob, "instructions": str(words)}:
                rules.append(replace(rule, text=words.strip(), globs=_items(glob), is_anchored=True))
            case _:
                raise ValueError("each of its path_instructions needs `path` and `instructions`")
    return rules


def _assemble(tree: Tree, rules: list[_ScopedText]) -> list[Instruction]:
    """Builds the instructions with their imports, within the size limits. A repeated text is included once."""
    copies: dict[tuple[str, tuple[tuple[str, str], ...]], list[_ScopedText]] = {}
    for rule in sorted(rules, key=lambda rule: (rule.priority, rule.specificity)):
        if not _is_personal(tree.resolve(rule.path) or ""):
            imports = imported_files(tree, rule.path, rule.text)
            copies.setdefault((rule.text, tuple(imports.items())), []).append(rule)

    given = {text for text, _ in copies}
    room = MAX_TOTAL_CHARACTERS
    kept: list[tuple[_ScopedText, Instruction]] = []
    for (body, imported), same in copies.items():
        same.sort(key=lambda rule: (rule.specificity[:2], tree.resolve(rule.path) != rule.path))
        text = _fit(tree, same[0].path, body, room)
        if not text:
            continue
        for path, more in imported:
            if more not in given and (part := _fit(tree, path, f"\n\n@{path}:\n\n{more}", room - len(text))):
                given.add(more)
                text += part
        room -= len(text)
        scopes = dict.fromkeys(rule.scope for rule in same)
        scope = EVERYWHERE if EVERYWHERE in scopes else "; ".join(scopes)
        kept.append((same[0], Instruction(same[0].path, scope, text, tuple(path for path, _ in imported))))
    return [instruction for _, instruction in sorted(kept, key=lambda pair: pair[0].specificity)]


def _fit(tree: Tree, path: str, text: str, room: int) -> str:
    if min(len(text), MAX_FILE_CHARACTERS) > room:
        tree.notice(path, f"was left out: instructions may total {MAX_TOTAL_CHARACTERS:,} characters")
        return ""
    if len(text) > MAX_FILE_CHARACTERS:
        tree.notice(path, f"was cut to {MAX_FILE_CHARACTERS:,} characters")
        return text[: MAX_FILE_CHARACTERS - len(_CUT)] + _CUT
    return text


def _is_personal(path: str) -> bool:
    return path.startswith("~") or posixpath.basename(path).lower() == "claude.local.md"


def imported_files(tree: Tree, path: str, text: str) -> dict[str, str]:
    """The texts that a file imports with `@path`, by their paths. Direct imports come first."""
    start = tree.resolve(path) or path
    found = {start: text}
    hop = [start]
    for _ in range(_MAX_IMPORT_DEPTH):
        targets = [target for source in hop for target in _import_targets(tree, source, found[source])]
        hop = [target for target in dict.fromkeys(targets) if target not in found]
        found |= {target: tree.read(target).strip() for target in hop}
    return {target: body for target, body in found.items() if body and target != start}


def _import_targets(tree: Tree, source: str, text: str) -> Iterator[str]:
    for name in _mentions(text):
        outside = name.startswith("/")
        target = None if outside else tree.resolve(posixpath.join(posixpath.dirname(source), name))
        if _is_personal(name) or _is_personal(target or ""):
            continue
        if target and target in tree.files:
            yield target
        elif name.lower().endswith(".md"):  # Anything else may be a person, a package or a decorator.
            tree.notice(source, f"imports {name}, which is not a file in the repository")


def _mentions(text: str) -> Iterator[str]:
    for block in _MARKDOWN.parse(text):
        for token in block.children or ():
            if token.type == "text":
                yield from (name.rstrip(".,;:!?)]*\"'") for name in _MENTION.findall(token.content))
