"""Finds the best skills among thousands with a SQLite index: a cache, keyed by git object ids and rebuilt if lost."""

import hashlib
import json
import os
import sqlite3
import zlib
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from decisis.config import Config
from decisis.git.change import FileChange, changed_paths
from decisis.git.repository import Repository
from decisis.git.tree import Tree
from decisis.knowledge.inherited import shared_skills
from decisis.knowledge.packages import skill_folders
from decisis.knowledge.ranking import change_words, is_house_rule, rank_skills
from decisis.knowledge.skills import SkillFolder, built_in_skills, by_name, read_skill
from decisis.models import Skill
from decisis.text.globs import path_keys, pattern_key
from decisis.text.paths import path_argument
from decisis.text.words import rarity, words

_VERSION = 6
# `spread` counts the skills that hold each word. `state` has one row: the cache key, the folders that it covers
# (`places`), and the names of the skills that are always candidates (`rivals`).
_SCHEMA = """
PRAGMA cache_size = -32000;
CREATE TABLE IF NOT EXISTS state (key TEXT, places TEXT, size INTEGER, notices TEXT, rivals TEXT);
CREATE TABLE IF NOT EXISTS files (
    id INTEGER PRIMARY KEY, path TEXT UNIQUE, blobs TEXT, name TEXT, skill TEXT, notices TEXT
);
CREATE INDEX IF NOT EXISTS by_name ON files (name);
CREATE TABLE IF NOT EXISTS spread (word TEXT PRIMARY KEY, skills INTEGER) WITHOUT ROWID;
CREATE VIRTUAL TABLE IF NOT EXISTS search USING fts5(heading, body, scope, content='', tokenize='ascii');
"""
_FEW = 300  # With no more skills than this, every skill is a candidate.
_BY_TEXT = 200
_BY_PATH = 100
_HOUSE_RULES = 100
_ALL = -1  # SQLite reads this as no limit.
_POSTINGS = 20_000  # A search takes a change's rarest words, until their occurrences add up to this.
_QUERY_WORDS = 100
_NOTICES = 50
_BATCH = 5_000
_EVERYWHERE, _HAS_RULES, _HOUSE_RULE = "everywhere", "rules", "house"


@dataclass(frozen=True, slots=True)
class _Candidates:
    """A subset that holds the best skills for a change, and every skill with a rule that applies to it."""

    skills: tuple[Skill, ...]
    notices: tuple[str, ...]
    # If `skills` is only a subset, this says how rare each of the change's words is among all the skills.
    rarity: Mapping[str, float] | None


@dataclass(frozen=True, slots=True)
class _Query:
    paths: Collection[str]
    words: set[str]
    shared_names: Sequence[str]  # A skill with one of these names is always a candidate, since it replaces that one.


class SkillIndex:
    def __init__(self, repo: Repository, cache: Path) -> None:
        self._repo = repo
        name = hashlib.sha256(bytes(repo.folder)).hexdigest()[:16]
        self._file = cache / "skills" / f"{name}.v{_VERSION}.sqlite"

    def find(
        self, commit: str, config: Config, files: Sequence[FileChange], success: Mapping[str, float]
    ) -> tuple[list[Skill], list[str]]:
        """The skills in scope for these files, the best first, and a notice for each that had to be skipped."""
        folders = skill_folders(Tree(self._repo, commit), config)
        shared, shared_notices = shared_skills(config.shared)
        query = _Query(changed_paths(files), change_words(files), [skill.name for skill in shared])
        found = self._candidates(commit, folders, query)
        skills, name_clashes = by_name(found.skills, shared)
        notices = [*found.notices, *shared_notices, *name_clashes]
        if more := notices[_NOTICES:]:
            notices[_NOTICES:] = [f"Further skills were skipped: {len(more):,}. `decisis skills check` names them all."]
        return rank_skills(skills.values(), files, success, found.rarity), notices

    def _candidates(self, commit: str, folders: Mapping[str, str], query: _Query) -> _Candidates:
        """If the index file is unusable, it is deleted and rebuilt. If that fails too, the index is built in memory."""
        for _ in range(2):
            try:
                self._file.parent.mkdir(parents=True, exist_ok=True)
                return self._search_in(self._file, commit, folders, query)
            except (sqlite3.Error, OSError, ValueError, TypeError):
                with suppress(OSError):
                    self._file.unlink()
        return self._search_in(":memory:", commit, folders, query)

    def _search_in(self, file: Path | str, commit: str, folders: Mapping[str, str], query: _Query) -> _Candidates:
        with closing(sqlite3.connect(file, timeout=60)) as db:
            db.executescript(_SCHEMA)
            # The update and the search share a transaction, so that a run on another commit cannot come between them.
            with db:
                db.execute("BEGIN IMMEDIATE")
                state = db.execute("SELECT key, places FROM state").fetchone()
                if not state or state[0] != self._key(commit, folders, json.loads(state[1])):
                    self._update(db, commit, folders)
                return _search(db, query)

    def _key(self, commit: str, folders: Mapping[str, str], places: list[str]) -> str:
        """The git object ids of these paths. For a missing path git echoes the commit, so no other commit matches."""
        asked = os.fsencode("".join(f"{commit}:{path_argument(place)}\n" for place in places))
        return f"{folders}\n{self._repo.git.run('cat-file', '--batch-check', stdin=asked).decode(errors='replace')}"

    def _update(self, db: sqlite3.Connection, commit: str, paths: Mapping[str, str]) -> None:
        tree, ids = Tree(self._repo, commit), self._repo.blob_ids(commit, ".")
        entries = (entry for path in paths.values() for entry in tree.below(tree.resolve(path) or path))
        if links := [ids[entry] for entry in entries if tree.files[entry] == "symlink"]:
            self._repo.preload(links)
        folders = [SkillFolder(tree, path, package) for package, path in paths.items()]
        # The cache key must cover every link that was followed, and its target. Their outer folders keep it short.
        depth = max(2, paths[""].count("/") + 1)
        outer = ("/".join(place.split("/")[:depth]) for place in tree.visited if place not in paths.values())
        places = sorted({*outer, *tree.visited.intersection(paths.values())})
        self._read_changed(db, tree, folders, ids)
        rows = db.execute("SELECT notices FROM files WHERE notices IS NOT NULL ORDER BY path")
        notices = [
            *(notice for folder in folders for notice in folder.notices),
            *(notice for (row,) in rows for notice in json.loads(row)),
        ]
        # A skill that shares its name with another is always a candidate, so that the same one always wins.
        shared = db.execute("SELECT name FROM files WHERE name IS NOT NULL GROUP BY name HAVING count(*) > 1")
        rivals = [*(name for (name,) in shared), *(skill.name for skill in built_in_skills())]
        db.execute("DELETE FROM state")
        db.execute(
            "INSERT INTO state SELECT ?, ?, count(name), ?, ? FROM files",
            (self._key(commit, paths, places), *map(json.dumps, (places, notices, rivals))),
        )

    def _read_changed(
        self, db: sqlite3.Connection, tree: Tree, folders: Sequence[SkillFolder], ids: Mapping[str, str]
    ) -> None:
        """Reads only the files whose blobs differ from those in the index."""
        homes = {path: folder for folder in folders for path in folder.groups}
        wanted = {
            path: " ".join(
                [folder.package, folder.path, ids[folder.real[path]], *(f"{o} {ids[folder.real[o]]}" for o in others)]
            )
            for folder in folders
            for path, others in folder.groups.items()
        }
        spread: Counter[str] = Counter()
        for number, path, blobs in db.execute("SELECT id, path, blobs FROM files").fetchall():
            if wanted.get(path) == blobs:
                del wanted[path]
            elif stored := db.execute("DELETE FROM files WHERE id = ? RETURNING skill", (number,)).fetchone()[0]:
                columns = _columns(_from_json(stored), spread, -1)
                db.execute(
                    "INSERT INTO search (search, rowid, heading, body, scope) VALUES ('delete', ?, ?, ?, ?)",
                    (number, *columns),
                )
        [last] = db.execute("SELECT coalesce(max(id), 0) FROM files").fetchone()
        order = list(enumerate(wanted, last + 1))
        # Each step runs over a whole batch, which is much faster than taking each skill through all of them.
        for batch in (order[start : start + _BATCH] for start in range(0, len(order), _BATCH)):
            self._repo.preload([ids[homes[path].real[path]] for _, path in batch])
            read = [(number, path, *read_skill(tree, path, homes[path])) for number, path in batch]
            files = [(number, path, wanted[path], *_to_row(skill, notices)) for number, path, skill, notices in read]
            texts = [(number, *_columns(skill, spread, 1)) for number, _, skill, _ in read if skill]
            db.executemany("INSERT INTO files VALUES (?, ?, ?, ?, ?, ?)", files)
            db.executemany("INSERT INTO search (rowid, heading, body, scope) VALUES (?, ?, ?, ?)", texts)
        db.executemany(
            "INSERT INTO spread VALUES (?, ?) ON CONFLICT DO UPDATE SET skills = skills + excluded.skills",
            spread.items(),
        )


def _columns(skill: Skill, spread: Counter[str], sign: int) -> tuple[str, str, str]:
    """The skill's full-text columns. Also adds its words to `spread`, or subtracts them if `sign` is negative."""
    heading, body = words(skill.heading), words(skill.body)
    (spread.update if sign > 0 else spread.subtract)(heading | body)
    scope = [_token(pattern_key(pattern)) for pattern in skill.paths] or [_EVERYWHERE]
    scope += [_HOUSE_RULE] if is_house_rule(skill) else []
    return " ".join(sorted(heading)), " ".join(sorted(body)), " ".join([*scope, *([_HAS_RULES] if skill.rules else [])])


def _search(db: sqlite3.Connection, query: _Query) -> _Candidates:
    size, notices, rivals = db.execute("SELECT size, notices, rivals FROM state").fetchone()
    asked = json.dumps(sorted(query.words))
    spread = dict(
        db.execute("SELECT word, skills FROM spread JOIN json_each(?) ON word = value WHERE skills > 0", (asked,))
    )
    if size <= _FEW:
        numbers = [number for (number,) in db.execute("SELECT id FROM files WHERE name IS NOT NULL")]
    else:
        numbers = _likely_ids(db, {_token(key) for path in query.paths for key in path_keys(path)}, spread)
        names = json.dumps([*json.loads(rivals), *query.shared_names])
        named = db.execute("SELECT files.id FROM json_each(?) JOIN files ON name = value", (names,))
        numbers = list({*numbers, *(number for (number,) in named)})
    rows = db.execute(
        "SELECT skill FROM files JOIN json_each(?) ON files.id = value ORDER BY files.path", (json.dumps(numbers),)
    )
    return _Candidates(
        skills=tuple(_from_json(skill) for (skill,) in rows),
        notices=tuple(json.loads(notices)),
        rarity=rarity(spread, size) if size > _FEW else None,
    )


def _likely_ids(db: sqlite3.Connection, keys: set[str], spread: Mapping[str, int]) -> list[int]:
    rare_words, postings = [], 0
    for word in sorted(spread, key=spread.__getitem__)[:_QUERY_WORDS]:
        postings += spread[word]
        if postings <= _POSTINGS:
            rare_words.append(word)
    scoped, in_scope = f"scope: ({_any_of(keys)})", f"scope: ({_any_of({*keys, _EVERYWHERE})})"
    searches = [(scoped, "", _BY_PATH), (f"scope: {_HAS_RULES} AND {in_scope}", "", _ALL)] if keys else []
    searches.append((f"scope: {_HOUSE_RULE} AND {in_scope}", "", _HOUSE_RULES))
    if rare_words:
        searches.append(
            (f"{{heading body}}: ({_any_of(rare_words)}) AND {in_scope}", "ORDER BY bm25(search, 2, 1, 0)", _BY_TEXT)
        )
    found = (
        db.execute(f"SELECT rowid FROM search WHERE search MATCH ? {order} LIMIT ?", (match, limit))
        for match, order, limit in searches
    )
    return list({number for rows in found for (number,) in rows})


def _any_of(tokens: Iterable[str]) -> str:
    """The tokens hold only letters and digits, so quoting them is enough."""
    return " OR ".join(f'"{token}"' for token in sorted(tokens))


def _token(key: str) -> str:
    return f"k{zlib.crc32(key.encode(errors='replace')):x}"


def _to_row(skill: Skill | None, notices: list[str]) -> tuple[str | None, ...]:
    stored = (skill.name, json.dumps(vars(skill))) if skill else (None, None)
    return *stored, json.dumps(notices) if notices else None


def _from_json(stored: str) -> Skill:
    fields: dict[str, Any] = json.loads(stored)
    fields.update(lenses=tuple(fields["lenses"]), paths=tuple(fields["paths"]))
    return Skill(**fields)
