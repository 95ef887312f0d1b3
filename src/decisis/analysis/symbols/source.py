"""Parses the files of a commit with ast-grep. To support another language, add a `Language`."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from itertools import takewhile
from posixpath import splitext
from typing import TYPE_CHECKING, Literal

from decisis.errors import UnreadableError
from decisis.git.repository import Repository

Role = Literal["function", "type", "value", "block"]

MAX_CHARACTERS = 400_000
KEPT_TREES = 12  # A tree is many times the size of its text.
MAX_WORDS = 600  # Git refuses a much longer pattern.
MINIFIED_WIDTH = 300  # A file whose average line is longer than this counts as minified.

MAX_CODE = 160  # The most characters shown of one line of code.


@dataclass(frozen=True)
class Language:
    """What a grammar calls its definitions, calls and imports.

    ast-grep rejects a node kind that the grammar does not have.
    """

    grammar: str
    family: str  # Files of one family can use each other's names.
    definitions: Mapping[str, Role]  # A block is a call that takes a title and a callback.
    names: tuple[str, ...]
    calls: tuple[str, ...]
    imports: tuple[str, ...]
    lambdas: tuple[str, ...]  # A value that holds one of these is a function.
    wrappers: tuple[str, ...] = ()  # These count as the start of the definition inside them.
    name_fields: Mapping[str, str] = field(default_factory=dict)  # The field that holds the name, if not "name".
    constructor: str = ""
    # Regex substitutions for valid code that the grammar misreads. They must keep line numbers.
    repairs: tuple[tuple[str, str], ...] = ()


PYTHON = Language(
    grammar="python",
    family="python",
    definitions={"function_definition": "function", "class_definition": "type", "assignment": "value"},
    names=("identifier",),
    calls=("call",),
    imports=("import_statement", "import_from_statement"),
    lambdas=("lambda",),
    wrappers=("decorated_definition",),
    name_fields={"assignment": "left"},
    constructor="__init__",
)
GO = Language(
    grammar="go",
    family="go",
    definitions={
        **dict.fromkeys(("function_declaration", "method_declaration", "method_elem"), "function"),
        **dict.fromkeys(("type_spec", "type_alias"), "type"),
        **dict.fromkeys(("var_spec", "const_spec", "field_declaration"), "value"),
    },
    names=("identifier", "field_identifier", "type_identifier"),
    calls=("call_expression",),
    imports=("import_declaration",),
    lambdas=("func_literal",),
)
JAVASCRIPT = Language(
    grammar="javascript",
    family="javascript",
    definitions={
        **dict.fromkeys(("function_declaration", "generator_function_declaration", "method_definition"), "function"),
        **dict.fromkeys(("variable_declarator", "assignment_expression"), "value"),
        "class_declaration": "type",
        "field_definition": "value",
        "call_expression": "block",
    },
    names=(
        "identifier",
        "property_identifier",
        "private_property_identifier",
        "shorthand_property_identifier",
        "shorthand_property_identifier_pattern",
    ),
    calls=("call_expression", "new_expression"),
    imports=("import_statement", "export_clause"),
    lambdas=("arrow_function", "function_expression", "generator_function"),
    wrappers=("export_statement",),
    name_fields={"assignment_expression": "left", "field_definition": "property"},
    constructor="constructor",
)
TYPESCRIPT = replace(
    JAVASCRIPT,
    grammar="typescript",
    definitions={
        **{kind: role for kind, role in JAVASCRIPT.definitions.items() if kind != "field_definition"},
        **dict.fromkeys(("function_signature", "method_signature", "abstract_method_signature"), "function"),
        **dict.fromkeys(("abstract_class_declaration", "interface_declaration", "internal_module"), "type"),
        **dict.fromkeys(("type_alias_declaration", "enum_declaration"), "type"),
        **dict.fromkeys(("public_field_definition", "property_signature"), "value"),
    },
    names=(*JAVASCRIPT.names, "type_identifier"),
    repairs=(
        (r"\bexport type \*", "export *"),
        # A generic call signature after a member that ends without a semicolon.
        (r"(?<=[\w>\])'\"}])(?=(?:\n[ \t]*+(?:(?://|/?\*).*+)?){1,60}+<)", ";"),
    ),
)

_BY_SUFFIX = {
    **dict.fromkeys((".py", ".pyi"), PYTHON),
    **dict.fromkeys((".js", ".jsx", ".mjs", ".cjs"), JAVASCRIPT),
    **dict.fromkeys((".ts", ".mts", ".cts"), TYPESCRIPT),
    ".tsx": replace(TYPESCRIPT, grammar="tsx"),
    ".go": GO,
}


def language_of(path: str) -> Language | None:
    return _BY_SUFFIX.get(splitext(path)[1])


if TYPE_CHECKING:
    from ast_grep_py import SgNode


@dataclass(frozen=True, eq=False)
class ParsedFile:
    path: str
    language: Language
    text: str
    lines: list[str]
    root: SgNode

    @cached_property
    def is_well_formed(self) -> bool:
        return self.root.find(kind="ERROR") is None

    def line(self, number: int) -> str:
        return self.lines[min(number, len(self.lines)) - 1].rstrip("\r")

    def comment_at(self, number: int) -> str:
        """A line, with the comment lines and decorators directly above it."""
        above = reversed(self.lines[: number - 1])
        comments = takewhile(lambda line: line.lstrip().startswith(("//", "/*", "*", "@")), above)
        return "\n".join([self.line(number), *comments])


class ParsedFiles:
    def __init__(self, repo: Repository, commit: str, is_ignored: Callable[[str], bool]) -> None:
        self.repo = repo
        self.commit = commit
        self.is_ignored = is_ignored
        self.parse = lru_cache(KEPT_TREES)(self.parse_once)

    def text(self, path: str) -> str | None:
        if self.is_ignored(path) or self.repo.files(self.commit).get(path) != "file":
            return None
        try:
            return self.repo.read(self.commit, path)
        except UnreadableError:
            return None

    def parse_once(self, path: str) -> ParsedFile | None:
        """Like `parse`, but does not cache the tree. None for a file that is unreadable, minified or huge."""
        language = language_of(path)
        text = self.text(path) if language else None
        if language is None or text is None or len(text) > MAX_CHARACTERS:
            return None
        lines = text.split("\n")
        if len(text) > MINIFIED_WIDTH * (len(lines) + 5) or ".min." in path:
            return None
        from ast_grep_py import SgRoot

        root = SgRoot(text, language.grammar).root()
        if language.repairs and root.find(kind="ERROR"):
            repaired = text
            for pattern, replacement in language.repairs:
                repaired = re.sub(pattern, replacement, repaired)
            root = SgRoot(repaired, language.grammar).root()
        return ParsedFile(path, language, text, lines, root)


def descendants(node: SgNode, kinds: Iterable[str], regex: str | None = None) -> list[SgNode]:
    """The nodes of these kinds in source order, including `node` itself."""
    if regex is None:
        return node.find_all(any=[{"kind": kind} for kind in kinds])
    return node.find_all(any=[{"kind": kind} for kind in kinds], regex=regex)


def line_of(node: SgNode) -> int:
    return node.range().start.line + 1


def lines_of(node: SgNode) -> range:
    return range(line_of(node), node.range().end.line + 2)


def field_text(node: SgNode, name: str) -> str:
    child = node.field(name)
    return child.text() if child else ""


def any_word(words: Iterable[str]) -> str:
    """A regular expression that matches any of these whole words, for both `Repository.grep` and `re`."""
    escaped = ("".join(c if c.isalnum() or not c.isascii() else f"\\x{ord(c):02x}" for c in word) for word in words)
    return rf"(?<![\w$])(?:{'|'.join(sorted(escaped)[:MAX_WORDS])})(?![\w$])"


def clip(text: str, limit: int = MAX_CODE) -> str:
    return text if len(text) <= limit else f"{text[: limit - 1]}…"
