"""The SkillStore as a SQLite index. It is only a cache: keyed by the skills folder's tree id, rebuilt when lost."""

import json
import sqlite3
import zlib
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from decisis.adapters.git_workspace import GitWorkspace
from decisis.domain.knowledge import Candidates, Skill
from decisis.domain.patterns import path_keys, pattern_key
from decisis.domain.words import rarity, words
from decisis.skills.library import companions, is_skill_file, read_skill

_VERSION = 2
_SCHEMA = """
PRAGMA cache_size = -32000;
CREATE TABLE IF NOT EXISTS state (tree TEXT, size INTEGER);
CREATE TABLE IF NOT EXISTS files (
    id INTEGER PRIMARY KEY, path TEXT UNIQUE, blobs TEXT, name TEXT, skill TEXT, problem TEXT
);
CREATE INDEX IF NOT EXISTS by_name ON files (name);
CREATE INDEX IF NOT EXISTS with_problems ON files (problem) WHERE problem IS NOT NULL;
CREATE TABLE IF NOT EXISTS spread (word TEXT PRIMARY KEY, skills INTEGER) WITHOUT ROWID;
CREATE VIRTUAL TABLE IF NOT EXISTS search USING fts5(heading, body, scope, content='', tokenize='ascii');
"""
_FEW = 300  # Up to here, every skill is a candidate.
_BY_TEXT = 200
_BY_PATH = 100
_WITH_RULES = 500
_POSTINGS = 20_000  # The rarest words of a change are searched for, until they occur in this many skills.
_QUERY_WORDS = 100
_BATCH = 5_000
_NOTICES = 50
_EVERYWHERE, _HAS_RULES = "everywhere", "rules"


class SkillIndex:
    def __init__(self, workspace: GitWorkspace, file: Path) -> None:
        self._workspace = workspace
        self._file = file.with_suffix(f".v{_VERSION}.sqlite")

    def candidates(self, commit: str, folder: str, paths: Collection[str], query: set[str]) -> Candidates:
        tree = self._workspace.tree_id(commit, folder)
        if tree is None:
            return Candidates()
        for _ in ("as it is", "afresh"):
            try:
                self._file.parent.mkdir(parents=True, exist_ok=True)
                return self._consult(self._file, commit, folder, tree, paths, query)
            except (sqlite3.Error, OSError, ValueError, TypeError):
                with suppress(OSError):
                    self._file.unlink()
        return self._consult(":memory:", commit, folder, tree, paths, query)

    def _consult(
        self, file: Path | str, commit: str, folder: str, tree: str, paths: Collection[str], query: set[str]
    ) -> Candidates:
        with closing(sqlite3.connect(file, timeout=60)) as db:
            db.executescript(_SCHEMA)
            # One transaction, so that a run on another commit cannot swap the content between update and search.
            with db:
                db.execute("BEGIN IMMEDIATE")
                state = db.execute("SELECT tree, size FROM state").fetchone()
                if not state or state[0] != f"{folder}:{tree}":
                    self._update(db, commit, folder)
                    db.execute("DELETE FROM state")
                    db.execute("INSERT INTO state SELECT ?, count(name) FROM files", (f"{folder}:{tree}",))
                return _search(db, paths, query)

    def _update(self, db: sqlite3.Connection, commit: str, folder: str) -> None:
        """Reads only the files whose blobs differ from those in the index."""
        ids = self._workspace.blob_ids(commit, folder)
        wanted = {
            path: " ".join([blob, *(ids[other] for other in companions(path, "check") if other in ids)])
            for path, blob in ids.items()
            if is_skill_file(path, folder)
        }
        spread: Counter[str] = Counter()
        for number, path, blobs in db.execute("SELECT id, path, blobs FROM files").fetchall():
            if wanted.get(path) == blobs:
                del wanted[path]
            elif stored := db.execute("DELETE FROM files WHERE id = ? RETURNING skill", (number,)).fetchone()[0]:
                columns = _columns(_thawed(stored), spread, -1)
                db.execute(
                    "INSERT INTO search (search, rowid, heading, body, scope) VALUES ('delete', ?, ?, ?, ?)",
                    (number, *columns),
                )
        [last] = db.execute("SELECT coalesce(max(id), 0) FROM files").fetchone()
        order = list(enumerate(wanted, last + 1))
        # Each step runs over a whole batch, which is much faster than taking each skill through all of them.
        for batch in (order[start : start + _BATCH] for start in range(0, len(order), _BATCH)):
            self._workspace.preload([ids[path] for _, path in batch])
            read = [(number, path, *read_skill(self._workspace, commit, path, ids)) for number, path in batch]
            files = [
                (number, path, wanted[path], skill and skill.name, skill and json.dumps(vars(skill)), problem)
                for number, path, skill, problem in read
            ]
            texts = [(number, *_columns(skill, spread, 1)) for number, _, skill, _ in read if skill]
            db.executemany("INSERT INTO files VALUES (?, ?, ?, ?, ?, ?)", files)
            db.executemany("INSERT INTO search (rowid, heading, body, scope) VALUES (?, ?, ?, ?)", texts)
        db.executemany(
            "INSERT INTO spread VALUES (?, ?) ON CONFLICT DO UPDATE SET skills = skills + excluded.skills",
            spread.items(),
        )


def _columns(skill: Skill, spread: Counter[str], sign: int) -> tuple[str, str, str]:
    heading, body = words(skill.heading), words(skill.body)
    (spread.update if sign > 0 else spread.subtract)(heading | body)
    scope = [_token(pattern_key(pattern)) for pattern in skill.paths] or [_EVERYWHERE]
    return " ".join(sorted(heading)), " ".join(sorted(body)), " ".join([*scope, *([_HAS_RULES] if skill.rules else [])])


def _search(db: sqlite3.Connection, paths: Collection[str], query: set[str]) -> Candidates:
    [size] = db.execute("SELECT size FROM state").fetchone()
    asked = json.dumps(sorted(query))
    spread = dict(
        db.execute("SELECT word, skills FROM spread JOIN json_each(?) ON word = value WHERE skills > 0", (asked,))
    )
    if size <= _FEW:
        numbers = [number for (number,) in db.execute("SELECT id FROM files WHERE name IS NOT NULL")]
    else:
        numbers = _likely(db, {_token(key) for path in paths for key in path_keys(path)}, spread)
    rows = db.execute(
        "SELECT skill FROM files JOIN json_each(?) ON files.id = value ORDER BY files.path", (json.dumps(numbers),)
    )
    problems = db.execute("SELECT problem FROM files WHERE problem IS NOT NULL LIMIT ?", (_NOTICES,))
    return Candidates(
        skills=tuple(_thawed(skill) for (skill,) in rows),
        notices=tuple(problem for (problem,) in problems),
        rarity=rarity(spread, size) if size > _FEW else None,
    )


def _likely(db: sqlite3.Connection, keys: set[str], spread: Mapping[str, int]) -> list[int]:
    telling, postings = [], 0
    for word in sorted(spread, key=spread.__getitem__)[:_QUERY_WORDS]:
        postings += spread[word]
        if postings <= _POSTINGS:
            telling.append(word)
    scoped, in_scope = f"scope: ({_any(keys)})", f"scope: ({_any({*keys, _EVERYWHERE})})"
    searches = [(scoped, "", _BY_PATH), (f"scope: {_HAS_RULES} AND {in_scope}", "", _WITH_RULES)] if keys else []
    if telling:
        searches.append(
            (f"{{heading body}}: ({_any(telling)}) AND {in_scope}", "ORDER BY bm25(search, 2, 1, 0)", _BY_TEXT)
        )
    found = (
        db.execute(f"SELECT rowid FROM search WHERE search MATCH ? {order} LIMIT ?", (match, limit))
        for match, order, limit in searches
    )
    return list({number for rows in found for (number,) in rows})


def _any(tokens: Iterable[str]) -> str:
    """The tokens hold only letters and digits, so quoting them is enough."""
    return " OR ".join(f'"{token}"' for token in sorted(tokens))


def _token(key: str) -> str:
    return f"k{zlib.crc32(key.encode(errors='replace')):x}"


def _thawed(stored: str) -> Skill:
    fields: dict[str, Any] = json.loads(stored)
    fields.update(lenses=tuple(fields["lenses"]), paths=tuple(fields["paths"]))
    return Skill(**fields)
