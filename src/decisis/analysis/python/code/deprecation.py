"""Recognises code that announces its own removal."""

import ast
import re

from decisis.analysis.python.code.syntax import Definition, Function, last_name, words

_NOTICE = re.compile(r"deprecat|FutureWarning|RemovedIn|will be removed", re.IGNORECASE)
_DOCSTRING = re.compile(
    r"\A.*(?<!not )(?<!non-)\bdeprecated\b(?! \w+s\b)|^(\.\. deprecated::|[\[(*]*deprecated\b)"
    r"|^this (function|class|module|package|alias) (is|has been) deprecated",
    re.IGNORECASE | re.MULTILINE,
)
_ABOUT_ARGUMENTS = re.compile(r"arg|param|option|positional", re.IGNORECASE)
_CONSTRUCTORS = ("__init__", "__new__", "__post_init__", "__init_subclass__")


def mentions_deprecation(node: ast.AST) -> bool:
    return any(map(_NOTICE.search, words(node)))


def is_deprecated(node: Definition | ast.Module) -> bool:
    """Whether it is deprecated as a whole. A warning behind a condition concerns only some uses."""
    if _DOCSTRING.search(ast.get_docstring(node) or "") or any(map(_warns, node.body)):
        return True
    if isinstance(node, ast.Module):
        return False
    if any(_NOTICE.search(name := last_name(d)) and not _ABOUT_ARGUMENTS.search(name) for d in node.decorator_list):
        return True
    return isinstance(node, ast.ClassDef) and any(
        isinstance(member, Function) and member.name in _CONSTRUCTORS and is_deprecated(member) for member in node.body
    )


def documented_as_deprecated(node: Definition) -> set[str]:
    """The words of each docstring entry that holds a deprecation notice."""
    entries = re.split(r"\n\s*\n|\n(?=\S)|\n(?=\s+\w+(?: \(.*\))?:)", ast.get_docstring(node) or "")
    return {word for entry in entries if _NOTICE.search(entry) for word in re.findall(r"\w+", entry)}


def deprecated_parameters(function: Definition) -> set[str]:
    """The words that a deprecation notice is about: in its condition, its text or its paragraph of the docstring."""
    texts = list(documented_as_deprecated(function))
    for node in ast.walk(function):
        if isinstance(node, ast.If) and any(map(_warns, node.body)):
            texts += words(node.test)
        elif isinstance(node, ast.Call) and _warns(ast.Expr(node)):
            quoted = (
                re.findall(r"""[`'"*](\w+)|(\w+)(?:=| (?:param|arg|keyword|option|is ))""", t) for t in words(node)
            )
            texts += ["".join(pair) for pairs in quoted for pair in pairs]
            if node in function.decorator_list or "deprecat" in last_name(node).lower():
                texts += [*filter(str.isidentifier, words(node)), *(keyword.arg or "" for keyword in node.keywords)]
    return set(re.findall(r"\w+", " ".join(texts)))


def has_deprecation_comment(lines: list[str], line: int) -> bool:
    """Whether a comment on this line, or directly above it, announces a deprecation."""
    comments = [text.partition("#")[2] for text in lines[line - 1 : line]]
    for text in reversed(lines[max(0, line - 6) : line - 1]):
        if not text.lstrip().startswith("#"):
            break
        comments.append(text)
    return any(map(_NOTICE.search, comments))


def _warns(node: ast.stmt) -> bool:
    if not (isinstance(node, ast.Expr) and isinstance(node.value, ast.Call)):
        return False
    called = last_name(node.value).lower()
    return ("warn" in called or "deprecat" in called) and "filter" not in called and mentions_deprecation(node)
