"""Reads and writes the ledger: one JSON file for each entry, on a branch that holds nothing else."""

import json
from collections.abc import Callable, Iterable, Mapping
from datetime import UTC, datetime

from decisis.errors import DecisisError, UnreadableError
from decisis.git.clone import commit_of
from decisis.git.failures import ProtectedBranchError
from decisis.git.process import Git
from decisis.git.remote import BOT_BRANCHES, Remote
from decisis.git.repository import Repository
from decisis.knowledge.entries import Entry

LEDGER_BRANCH = f"{BOT_BRANCHES}ledger"
_FOLDER = "entries/"
_PUSH_ATTEMPTS = 10


class Ledger:
    """The entries on the remote's ledger branch. With `dry_run`, updates stay in memory.

    `sign` returns a signed copy of a commit. That costs API requests, so it is used only once a rule refuses a push.
    """

    def __init__(self, remote: Remote, sign: Callable[[str], str], *, dry_run: bool = False) -> None:
        self._remote = remote
        self._sign = sign
        self._dry_run = dry_run
        self._needs_signature = False
        self._is_writable = False
        self._load()

    def require_writable(self) -> None:
        """Pushes an empty commit, so that a run which could not store its results fails before it pays for them."""
        if not (self._dry_run or self._is_writable) and not self._push({}, "Check that the ledger can be written"):
            self._load()  # Another run has just written to it.

    def update(self, change: Callable[[Mapping[str, Entry]], Iterable[Entry]], message: str) -> bool:
        """Stores the entries that `change` returns, and tells whether any differed from the stored ones.

        If another run pushed first, `change` is called again.
        """
        for _ in range(_PUSH_ATTEMPTS):
            wanted = (self._dated(entry) for entry in change(self.entries) if entry.key not in self.damaged)
            changed = {entry.key: entry for entry in wanted if entry != self.entries.get(entry.key)}
            files = {f"{_FOLDER}{key}.json": f"{entry.model_dump_json(indent=1)}\n" for key, entry in changed.items()}
            if not changed or self._dry_run or self._push(files, message):
                self.entries |= changed
                return bool(changed)
            self._load()
        raise DecisisError(f"Other runs kept writing to {LEDGER_BRANCH}. Run again.")

    def put(self, entry: Entry) -> Entry:
        """Stores the entry unless another run has already finished it, and returns what the ledger now holds."""

        def unless_finished(entries: Mapping[str, Entry]) -> list[Entry]:
            return [] if entry.key in entries and entries[entry.key].finished else [entry]

        self.update(unless_finished, f"Record {entry.key}")
        return self.entries.get(entry.key, entry)

    def _dated(self, entry: Entry) -> Entry:
        stored = self.entries.get(entry.key)
        return entry.but(stored_at=stored.stored_at if stored else datetime.now(UTC).isoformat(timespec="seconds"))

    def _push(self, files: Mapping[str, str], message: str) -> bool:
        """Returns False if another run pushed first."""
        commit = self._remote.commit(self._tip, files, f"[skip ci] {message}")
        if not self._needs_signature:
            try:
                return self._move_to(commit)
            except ProtectedBranchError:
                self._needs_signature = True
        return self._move_to(self._sign(commit))

    def _move_to(self, commit: str) -> bool:
        if not self._remote.push(commit, LEDGER_BRANCH, self._tip):
            return False
        self._tip: str | None = commit
        self._is_writable = True
        return True

    def _load(self) -> None:
        self._tip = self._remote.fetch_branch(LEDGER_BRANCH)
        self.entries, self.damaged = read_entries(self._remote.repo, self._tip)


def local_entries(git: Git) -> tuple[list[Entry], list[str]]:
    """The entries as last fetched, and a notice for each damaged file."""
    refs = (f"refs/remotes/origin/{LEDGER_BRANCH}", f"refs/heads/{LEDGER_BRANCH}")
    return _read(git, next(filter(None, (commit_of(git, ref) for ref in refs)), None))


def fetch_entries(remote: Remote) -> tuple[list[Entry], list[str]]:
    return _read(remote.git, remote.fetch_branch(LEDGER_BRANCH))


def remote_entries(remote: Remote) -> tuple[list[Entry], list[str]]:
    try:
        return fetch_entries(remote)
    except DecisisError:  # A review uses the ledger only to rank skills, so it must not fail for this.
        return local_entries(remote.git)


def _read(git: Git, commit: str | None) -> tuple[list[Entry], list[str]]:
    entries, damaged = read_entries(Repository(git), commit)
    return list(entries.values()), list(damaged.values())


def read_entries(repo: Repository, commit: str | None) -> tuple[dict[str, Entry], dict[str, str]]:
    """The entries, and a notice for each file that cannot be read. Both are keyed by the entry's key."""
    entries, damaged = {}, {}
    for path in repo.files(commit) if commit else ():
        if path.startswith(_FOLDER) and path.endswith(".json"):
            key = path.removeprefix(_FOLDER).removesuffix(".json")
            try:
                entries[key] = _parse(key, repo.read(commit or "", path))
            except (ValueError, UnreadableError, RecursionError):
                damaged[key] = (
                    f"The ledger's {path} is damaged, or from a newer decisis. It was skipped and left as it is; "
                    f"mend or delete it on the branch {LEDGER_BRANCH}."
                )
    return entries, damaged


def _parse(key: str, text: str) -> Entry:
    fields = json.loads(text)
    entry = Entry.model_validate(fields)
    indexes = [proposal.signal for proposal in entry.proposals if proposal.signal is not None]
    if "version" not in fields or entry.key != key or not all(0 <= index < len(entry.signals) for index in indexes):
        raise ValueError(key)
    return entry
