"""The parsed files before and after a change, for the Go and JavaScript checks."""

import re
from collections.abc import Callable, Iterable
from functools import cache
from posixpath import dirname, join

from decisis.analysis.concerns import MAX_EVIDENCE, Location
from decisis.analysis.symbols.source import ParsedFiles, clip, language_of
from decisis.git.change import Change, split_lines
from decisis.git.repository import Repository
from decisis.models import Evidence, Side
from decisis.text.globs import ignore_file_matcher
from decisis.text.paths import ancestors

MAX_HINTS = 10  # The most hints that one check may give.
_NOT_PARSED = "its syntax is invalid, or newer than the parser"
_BUILT = re.compile(r"(?i)(^|[/._-])(dist|build|out|gen|generated|node_modules|target)([/._-]|$)|(^|/)[.$+]")
_SAMPLE = re.compile(r"(^|/)(_*(test[-_]?)?fixtures?_*|testdata|templates?|vendor|node_modules|third_party)/")


class ParsedChange:
    def __init__(self, change: Change, repo: Repository, is_ignored: Callable[[str], bool], family: str) -> None:
        self.family = family
        self.is_ignored = cache(is_ignored)
        # An ignored file still defines names, so it is read; `is_checked` keeps it from being reported.
        self.base = ParsedFiles(repo, change.base, lambda _: False)
        self.head = ParsedFiles(repo, change.head, lambda _: False)
        self.before = {file.base_path: file for file in change.files if file.status != "added"}
        self.after = {file.path: file for file in change.files if file.status != "deleted"}
        self._added = {path: file.added for path, file in self.after.items()}
        self._removed = {path: file.removed for path, file in self.before.items()}

    def is_checked(self, path: str) -> bool:
        """Fixtures, templates and vendored code are often broken or partial on purpose."""
        return is_in_family(self.family, path) and not self.is_ignored(path) and not _SAMPLE.search(path)

    def coverage(self) -> tuple[frozenset[str], dict[str, str]]:
        """Returns the changed paths that can be checked, and the reason for each that cannot."""
        unreadable = {}
        for path in filter(self.is_checked, self.after):
            if self.after[path].content == "symlink":
                continue
            source = self.head.parse(path)
            if source is None or not source.is_well_formed:
                unreadable[path] = _NOT_PARSED if source else "it is minified, too large or not text"
        paths = (file.path for file in (*self.before.values(), *self.after.values()))
        return frozenset(filter(self.is_checked, paths)).difference(unreadable), unreadable

    def base_path(self, path: str) -> str:
        return self.after[path].base_path if path in self.after else path

    def is_added(self, path: str, line: int) -> bool:
        return line in self._added.get(path, ())

    def files_matching(self, pattern: str) -> list[str]:
        """The files at the head whose text matches a regular expression."""
        return list(dict.fromkeys(match.path for match in self.head.repo.grep(self.head.commit, pattern)))

    def may_be_built(self, *paths: str) -> bool:
        """Whether a file that is not in the commit could be made by a build."""
        return any(
            _BUILT.search(path) or is_listed(self.head, join(folder, ".gitignore"), path)
            for path in paths
            for folder in ancestors(path)
        )

    def quote(self, side: Side, path: str, line: int) -> Evidence:
        lines = split_lines((self.head if side == "head" else self.base).text(path) or "")
        code = "".join(lines[line - 1 : line]).rstrip("\r")
        return Evidence(path=path, line=line, quote=clip(code, 1_000), side=side)

    def at_head(self, path: str, line: int) -> Location:
        return Location(path, line, self.quote("head", path, line).quote)

    def at_removal(self, base_path: str, base_line: int) -> Location | None:
        """Where to report something that the change removed: at this base line, or at the nearest changed line."""
        if not self._can_report_in(base_path):
            return None
        file = self.before[base_path]
        if file.status != "deleted" and not file.removed:
            return self.at_head(file.path, min(file.added, key=lambda line: abs(line - base_line), default=1))
        removed = min(file.removed, key=lambda line: abs(line - base_line), default=1)
        line, _ = file.shown_at(removed, removed)
        return Location(file.path, line, self.quote("base", base_path, removed).quote, removed)

    def first_removal(self, sites: Iterable[tuple[str, int]]) -> tuple[str, int] | None:
        """The first of these base lines that is in a changed file. Removed lines are preferred."""
        changed = (site for site in sites if self._can_report_in(site[0]))
        return min(changed, key=lambda site: site[1] not in self._removed[site[0]], default=None)

    def at_first_removal(self, sites: Iterable[tuple[str, int]]) -> Location | None:
        site = self.first_removal(sites)
        return self.at_removal(*site) if site else None

    def with_cause(self, evidence: list[Evidence], place: Location, path: str, base_line: int) -> list[Evidence]:
        """Also cites the file that lost a name, so that the concern stays open while that file cannot be parsed."""
        if path not in self.after or self.is_ignored(path) or path in {place.path, *(item.path for item in evidence)}:
            return evidence
        return [*evidence[: MAX_EVIDENCE - 1], self.quote("base", path, base_line)]

    def _can_report_in(self, base_path: str) -> bool:
        file = self.before.get(base_path)
        return file is not None and not self.is_ignored(base_path) and not self.is_ignored(file.path)


def is_in_family(family: str, path: str) -> bool:
    language = language_of(path)
    return language is not None and language.family == family


def is_listed(sources: ParsedFiles, ignore_file: str, path: str) -> bool:
    """Whether a .gitignore or .npmignore file matches a path below its folder."""
    matches = ignore_file_matcher(sources.text(ignore_file) or "", braces=ignore_file.endswith(".npmignore"))
    return matches(path.removeprefix(dirname(ignore_file)).lstrip("/"))
