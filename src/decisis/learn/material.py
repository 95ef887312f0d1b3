"""Writes out changes and signals for the roles that learn."""

from collections.abc import Iterable

from decisis.context.diff import diff_text, heading
from decisis.domain.change import FileChange
from decisis.domain.paths import is_test_or_docs

_DIFF_CHARACTERS = 40_000


def diff_around(files: Iterable[FileChange], path: str) -> str:
    """As much as there is room for: the file in question, then source, then tests and docs."""
    parts: list[str] = []
    room = _DIFF_CHARACTERS
    for file in sorted(files, key=lambda file: (path not in (file.path, file.base_path), is_test_or_docs(file.path))):
        text = diff_text(file)
        if len(text) > room:
            text = f"{text[:room]}\n[cut]" if not parts else f"=== {heading(file)}, not shown"
        parts.append(text)
        room = max(room - len(text), 0)
    return "\n\n".join(parts[:200]) or "Nothing changed."
