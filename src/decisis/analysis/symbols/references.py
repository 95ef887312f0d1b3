"""The text of the reviewers' find-references tool."""

import re
from collections.abc import Callable

from decisis.analysis.symbols.languages import language_of
from decisis.analysis.symbols.source import Sources, any_word
from decisis.analysis.symbols.uses import Use, uses_in, within_budget
from decisis.git.repository import Match, Repository
from decisis.text.paths import is_test

MAX_FILES = 80
_SECTIONS = {  # The heading, and the most characters.
    "definition": ("Definitions", 2_000),
    "call": ("Calls", 6_000),
    "import": ("Imports", 1_500),
    "other": ("Other uses", 3_500),
    "text": ("Text matches in files that were not parsed", 2_000),
}


def find_references(name: str, commit: str, repo: Repository, is_ignored: Callable[[str], bool]) -> str:
    *owners, word = re.split(r"\.|::", name.strip().removesuffix("()"))
    if not re.fullmatch(r"#?[\w$-]{1,200}", word):
        return "Give one identifier, such as `total` or `Cart.total`."
    owner = owners[-1] if owners else ""
    matches: dict[str, list[Match]] = {}
    for match in repo.grep(commit, any_word([word])):
        matches.setdefault(match.path, []).append(match)
    sources = Sources(repo, commit, is_ignored)
    paths = [path for path in matches if not is_ignored(path)]
    strangers = {path for path in paths if owner and owner not in (sources.text(path) or "")}
    paths.sort(key=lambda path: (not language_of(path), is_test(path), path in strangers, path))
    sections: dict[str, list[Use]] = {kind: [] for kind in _SECTIONS}
    for index, path in enumerate(paths):
        if source := sources.parse_once(path) if index < MAX_FILES else None:
            for use in uses_in(source, [word]):
                sections[use.kind].append(use)
        else:
            sections["text"] += (Use(word, "other", path, match.line, match.text) for match in matches[path])
    if owner:
        own = [use for use in sections["definition"] if f".{use.within}".endswith(f".{owner}.{word}")]
        sections["definition"].sort(key=lambda use: use not in own)
        for kind in ("call", "import", "other") if own else ():
            sections[kind] = [use for use in sections[kind] if use.is_member]
    blocks = [
        f"{heading} ({len(rows)}):\n{within_budget(rows, limit)}"
        for kind, (heading, limit) in _SECTIONS.items()
        if (rows := list(dict.fromkeys(map(str, sections[kind]))))
    ]
    if not blocks:
        return f"No code defines or uses `{word}`. Comments and strings of parsed files were not searched."
    return "\n\n".join([f"`{word}`, matched by name and not by type:", *blocks])
