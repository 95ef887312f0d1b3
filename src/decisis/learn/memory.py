"""Writes .decisis/MEMORY.md, the index of what a repository has learned."""

from urllib.parse import quote

from decisis.learn.shelf import MEMORY, BadEditError, Shelf
from decisis.render import inert

_MARK = "<!-- decisis:memory v1 -->"
_LISTED = 500


def with_memory(shelf: Shelf) -> Shelf:
    """A file of that name that a person wrote is left alone. A place that cannot be written holds up no lesson."""
    if not (shelf.text(MEMORY) or _MARK).startswith(_MARK):
        return shelf
    to_root = "../" * (shelf.tree.resolve(MEMORY) or MEMORY).count("/")

    def link(label: str, path: str) -> str:
        """To the real file, since GitHub's pages follow no symbolic link."""
        return f"[{inert.code_span(label)}]({to_root}{quote(shelf.tree.resolve(path) or path)})"

    own = [skill for skill in shelf.skills.values() if skill.file]
    skills = [
        f"- {link(skill.name, skill.file or '')} ({', '.join((*skill.lenses, *map(inert.code_span, skill.paths)))}): "
        + inert.inline(skill.description)
        for skill in own
    ]
    decisions = [f"- {link(d.id, d.path)}: {inert.inline(d.title)}" for d in shelf.decisions]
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
