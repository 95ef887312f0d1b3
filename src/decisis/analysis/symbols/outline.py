"""The definitions in a file."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from decisis.analysis.symbols.source import Language, ParsedFile, Role, descendants, field_text, line_of, lines_of

if TYPE_CHECKING:
    from ast_grep_py import SgNode

_KEPT_OUTLINES = 200
_NAME = re.compile(r"[\w$#]+(\.[\w$]+)*")
_TITLED_CALL = re.compile(r"""[\w$.]+\(\s*(['"`]).{0,200}?\1""")
_IMPORTED = re.compile(r"(await )?(require|import)\(")
_RECEIVER = re.compile(r"(\w+)(\[.*\])?\s*\)$")
_NOISE = re.compile(r"^(module\.)?exports\.|\.prototype(?=\.)")


@dataclass(frozen=True, slots=True)
class Definition:
    qualified: str
    role: Role
    signature: str
    line: int  # The line of the name.
    lines: range
    body_line: int
    is_local: bool  # Inside a function or a block.

    @property
    def name(self) -> str:
        return self.qualified.rpartition(".")[2]

    @property
    def owner(self) -> str:
        return self.qualified.rpartition(".")[0]


# Cached by grammar and text. Outlines are kept longer than syntax trees, which are far larger.
_OUTLINES: dict[tuple[str, str], Sequence[Definition]] = {}


def outline(source: ParsedFile) -> Sequence[Definition]:
    """Lists the definitions of a file. Outer ones come before those inside them."""
    key = source.language.grammar, source.text
    if (found := _OUTLINES.get(key)) is None:
        if len(_OUTLINES) >= _KEPT_OUTLINES:
            _OUTLINES.clear()
        found = _OUTLINES[key] = _outline(source)
    return found


def _outline(source: ParsedFile) -> list[Definition]:
    found = []
    around: list[tuple[tuple[int, int], Definition]] = []
    for node in descendants(source.root, source.language.definitions):
        span = node.range()
        while around and around[-1][0] <= (span.start.line, span.start.column):
            around.pop()
        defined = list(_defined(node, source.language, around[-1][1] if around else None))
        found += defined
        if defined:
            around.append(((span.end.line, span.end.column), defined[0]))
    return found


def containing(definitions: Iterable[Definition], line: int) -> list[Definition]:
    return [definition for definition in definitions if line in definition.lines]


def _defined(node: SgNode, language: Language, parent: Definition | None) -> Iterator[Definition]:
    role = language.definitions[node.kind()]
    is_local = parent is not None and (parent.is_local or parent.role in ("function", "block"))
    if role == "block":
        yield from _block(node, language)
        return
    value = node.field("value") or node.field("right")
    value = value.child(0) if value and value.kind() == "expression_list" else value
    function = value if value and value.kind() in language.lambdas else None
    if role == "value" and not function and (is_local or (value and _IMPORTED.match(value.text()))):
        return
    if function:
        role = "function"
    body = (function or node).field("body") or value or (node.field("type") if role == "type" else None)
    outer = node.parent()
    whole = outer if outer and outer.kind() in language.wrappers else node
    owner = receiver_type(node) or (parent.qualified if parent and parent.role != "block" else "")
    for name in node.field_children(language.name_fields.get(node.kind(), "name")):
        if _NAME.fullmatch(name.text()) and name.text() != "_":
            yield Definition(
                qualified=_NOISE.sub("", f"{owner}.{name.text()}".lstrip(".")),
                role=role,
                signature=_signature(node, body),
                line=line_of(name),
                lines=lines_of(whole),
                body_line=line_of(body or node),
                is_local=is_local,
            )


def _block(call: SgNode, language: Language) -> Iterator[Definition]:
    arguments = call.field("arguments")
    last = arguments.named_children()[-1:] if arguments else []
    if last and last[0].kind() in language.lambdas and (title := _TITLED_CALL.match(call.text())):
        name = _one_line(f"{title[0]})")
        yield Definition(name, "block", name, line_of(call), lines_of(call), line_of(call), is_local=True)


def _signature(node: SgNode, body: SgNode | None) -> str:
    text = node.text()
    head = text.removesuffix(";").rpartition(body.text())[0] if body else text
    if any(mark in head for mark in ("#", "//", "/*")):
        for comment in descendants(node, ["comment"]):
            head = head.replace(comment.text(), "", 1)
    return _one_line(head).removesuffix("=>").rstrip(" :=;")


def _one_line(code: str) -> str:
    return re.sub(r"(?<=[(\[<]) |,? (?=[)\]])", "", " ".join(code.split()))


def receiver_type(node: SgNode) -> str:
    """The type that a Go method belongs to. Empty for anything else."""
    found = _RECEIVER.search(field_text(node, "receiver"))
    return found[1] if found else ""
