"""Builds the concerns that checks report: their identity, location, grouping and wording."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TypeVar

from decisis.models import Concern, Evidence, Lens, Severity

MAX_EVIDENCE = 10
_MAX_SUBJECTS = 30  # Subjects are stored in GitHub comments, whose size is limited.

API_CONCERNS = 5  # The most concerns that one kind of API change may give.

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class Identity:
    """Lets a later run recognise the same concern, even if its wording or its line has changed."""

    check: str
    subjects: tuple[tuple[str, str], ...]


def identify(check: str, names: Iterable[str], path: str = "") -> Identity:
    """Identifies a concern by the names that it is about. Give a `path` if the names are local to one file."""
    return identify_places(check, ((path, name) for name in dict.fromkeys(names)))


def identify_places(check: str, places: Iterable[tuple[str, str]]) -> Identity:
    """Identifies a concern by pairs of a path and a name or some code. Pairs past the limit are hashed as one."""
    places = list(places)
    kept, rest = places[:_MAX_SUBJECTS], places[_MAX_SUBJECTS:]
    kept += [("", repr(rest))] if rest else []
    digests = ((path, hashlib.sha256(name.encode(errors="replace")).hexdigest()[:12]) for path, name in kept)
    return Identity(check, tuple(digests))


@dataclass(frozen=True, slots=True)
class Location:
    path: str
    line: int
    code: str
    base_line: int | None = None

    def concern(
        self,
        identity: Identity,
        severity: Severity,
        title: str,
        body: str,
        evidence: Iterable[Evidence],
        lens: Lens = "contract",
    ) -> Concern:
        return Concern(
            lenses=(lens,),
            severity=severity,
            source="check",
            check=identity.check,
            subjects=identity.subjects,
            verdict="confirmed",
            path=self.path,
            start_line=self.line,
            end_line=self.line,
            base_lines=(self.base_line, self.base_line) if self.base_line else None,
            code=self.code,
            title=title,
            body=body,
            evidence=tuple(dict.fromkeys(evidence))[:MAX_EVIDENCE],
        )


def at_most(limit: int, groups: Iterable[list[T]]) -> list[list[T]]:
    """Limits the number of groups by merging the surplus into the last one that is kept."""
    groups = list(groups)
    rest = [item for group in groups[limit - 1 :] for item in group]
    return [group for group in (*groups[: limit - 1], rest) if group]


def listing(names: Iterable[str], limit: int | None = None) -> str:
    """Lists distinct names in Markdown: `a`, `b` and 2 more."""
    items = [f"`{name}`" for name in dict.fromkeys(names)]
    if limit is not None and len(items) > limit:
        items[limit:] = [f"{len(items) - limit} more"]
    return " and ".join(filter(None, (", ".join(items[:-1]), *items[-1:])))


def listing_is(names: Iterable[str], limit: int | None = None) -> str:
    """The start of a sentence: `a` is, or `a` and `b` are."""
    distinct = dict.fromkeys(names)
    return f"{listing(distinct, limit)} {'are' if len(distinct) > 1 else 'is'}"
