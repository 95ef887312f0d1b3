"""The files that an instruction file pulls in with `@path`."""

import posixpath
import re
from collections.abc import Iterator

from markdown_it import MarkdownIt

from decisis.domain.tree import Tree

MAX_HOPS = 4
_MENTION = re.compile(r"(?<![\w/.@])@([^\s#]+)")
# Emphasis would split a path such as `@pkg/__init__.py`.
_MARKDOWN = MarkdownIt("commonmark").disable("emphasis")


def is_personal(path: str) -> bool:
    return path.startswith("~") or posixpath.basename(path).lower() == "claude.local.md"


def imported_files(tree: Tree, path: str, text: str) -> dict[str, str]:
    """Each text by its path, nearest first."""
    start = tree.resolve(path) or path
    found = {start: text}
    hop = [start]
    for _ in range(MAX_HOPS):
        targets = [target for source in hop for target in _targets(tree, source, found[source])]
        hop = [target for target in dict.fromkeys(targets) if target not in found]
        found |= {target: tree.read(target).strip() for target in hop}
    return {target: body for target, body in found.items() if body and target != start}


def _targets(tree: Tree, source: str, text: str) -> Iterator[str]:
    for name in _mentions(text):
        outside = name.startswith("/")
        target = None if outside else tree.resolve(posixpath.join(posixpath.dirname(source), name))
        if is_personal(name) or is_personal(target or ""):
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
