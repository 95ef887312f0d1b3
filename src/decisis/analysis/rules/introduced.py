"""Finds the matches of a rule that a change brought in."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence

from decisis.analysis.rules.engine import Engine, Hit
from decisis.analysis.rules.format import Rule
from decisis.git.change import Change, FileChange
from decisis.git.repository import Repository, read_or_empty


def introduced(
    rule: Rule, change: Change, repo: Repository, in_scope: Callable[[str], bool], engine: Engine
) -> list[tuple[FileChange, Hit]]:
    """Not those that were only moved or reformatted, nor an old one of which some lines were edited."""
    files = [f for f in change.files if f.content == "text" and f.hunks and rule.covers(f.path) and in_scope(f.path)]
    after = engine.find(rule, [read_or_empty(repo, change.head, file.path) for file in files])
    if not any(after):
        return []
    before = engine.find(
        rule, ["" if f.status == "added" else read_or_empty(repo, change.base, f.base_path) for f in files]
    )
    gone: Counter[str] = Counter()
    fresh = []
    for file, old, new in zip(files, before, after, strict=True):
        arrived, left = _unpaired(file, old, new)
        gone.update(map(_shape, left))
        fresh += [(file, hit) for hit in arrived]
    return list(_not_moved(fresh, gone))


def _unpaired(file: FileChange, old: Sequence[Hit], new: Sequence[Hit]) -> tuple[list[Hit], list[Hit]]:
    """An old and a new match are the same one when they share a line that the change kept."""
    removed, added = file.removed, file.added
    left, arrived = list(old), []
    for hit in new:
        kept = _kept(hit, added)
        same = next((other for other in left if kept & _kept(other, removed)), None)
        if same:
            left.remove(same)
        else:
            arrived.append(hit)
    return arrived, left


def _kept(hit: Hit, changed: set[int]) -> set[int]:
    """Its unchanged lines, numbered among the file's unchanged lines, which is the same on both sides."""
    first = hit.start - sum(line < hit.start for line in changed)
    return set(range(first, first + sum(line not in changed for line in range(hit.start, hit.end + 1))))


def _not_moved(fresh: list[tuple[FileChange, Hit]], gone: Counter[str]) -> Iterator[tuple[FileChange, Hit]]:
    for file, hit in fresh:
        if gone[_shape(hit)]:
            gone[_shape(hit)] -= 1
        else:
            yield file, hit


def _shape(hit: Hit) -> str:
    return "".join(hit.text.replace("'", '"').replace(",", "").split())
