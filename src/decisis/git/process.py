"""Runs the git program so that neither the repository nor the user's settings can steer it."""

import io
import os
import subprocess
import tempfile
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path

from decisis.errors import DecisisError, UsageError

_SETTINGS = (
    "core.fsmonitor=false",
    f"core.hooksPath={os.devnull}",
    "core.quotePath=false",
    "diff.suppressBlankEmpty=false",
    "gc.auto=0",
    "maintenance.auto=false",
    "log.showSignature=false",
    "i18n.logOutputEncoding=UTF-8",
    "submodule.recurse=false",
    "core.splitIndex=false",
    "core.safecrlf=false",
)
_UNSET = (
    *("GIT_DIFF_OPTS", "GIT_EXTERNAL_DIFF", "GIT_GLOB_PATHSPECS", "GIT_NOGLOB_PATHSPECS", "GIT_ICASE_PATHSPECS"),
    *("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE"),  # Git sets these for its hooks, where they would override -C.
    # Credentials are withheld because other processes can read a child's environment.
    *("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "GITHUB_TOKEN", "GH_TOKEN", "DECISIS_STATE_KEY"),
)


class GitError(DecisisError):
    def __init__(self, message: str, stdout: str = "", stderr: str = "") -> None:
        super().__init__(message)
        self.stdout = stdout
        self.stderr = stderr


class Git:
    """Runs git commands in one folder. Close it to end the process that `blob` starts."""

    def __init__(self, folder: Path, env: Mapping[str, str] | None = None) -> None:
        self.folder = folder
        self.env = {
            key: value for key, value in os.environ.items() if key not in _UNSET and not key.startswith("INPUT_")
        }
        self.env |= {
            "GIT_TERMINAL_PROMPT": "0",
            "GIT_LITERAL_PATHSPECS": "1",
            "LANGUAGE": "en",
            **(env or {}),
        }
        self.credentials: Mapping[str, str] = {}  # Variables with which a partial clone fetches what it lacks.
        self._batch: subprocess.Popen[bytes] | None = None
        self.known_commits: set[str] = set()  # The cache of `clone.commit_of`.
        self._preloaded: dict[str, bytes] = {}
        self._fetched: set[tuple[str, tuple[str, ...]]] = set()
        self._lock = threading.Lock()

    def run(
        self,
        *args: str,
        ok: tuple[int, ...] = (0,),
        env: Mapping[str, str] | None = None,
        stdin: bytes = b"",
        timeout: float = 600,
    ) -> bytes:
        """Returns the command's stdout. Raises GitError on a timeout, or on an exit code that is not in `ok`."""
        try:
            done = subprocess.run(
                self._command(*args),
                input=stdin,
                capture_output=True,
                env={**self.env, **self.credentials, **(env or {})},
                timeout=timeout,
                start_new_session=True,  # Ctrl-C must not kill git, since decisis still has a report to finish.
            )
        except FileNotFoundError as error:
            raise UsageError("The git program was not found. Install git and put it on PATH.") from error
        except subprocess.TimeoutExpired as error:
            raise GitError(f"git {args[0]} did not finish in {timeout:g} s.") from error
        if done.returncode not in ok:
            stdout, stderr = done.stdout.decode(errors="replace"), done.stderr.decode(errors="replace")
            raise GitError(f"git {args[0]} failed: {stderr.strip()[-600:]}", stdout, stderr)
        return done.stdout

    def text(self, *args: str, ok: tuple[int, ...] = (0,), env: Mapping[str, str] | None = None) -> str:
        return self.run(*args, ok=ok, env=env).decode(errors="replace").strip()

    @property
    def is_shallow(self) -> bool:
        return self._shallow_file.exists()

    @cached_property
    def _shallow_file(self) -> Path:
        return self.folder / os.fsdecode(self.run("rev-parse", "--git-path", "shallow").removesuffix(b"\n"))

    @cached_property
    def is_partial(self) -> bool:
        """Whether this clone fetches files only when they are read, as a sparse or blob-less checkout does."""
        return bool(
            self.text("config", "--get-regexp", r"^(remote\..*\.promisor|extensions\.partialclone)$", ok=(0, 1))
        )

    def fetch_files(self, commit: str, *patterns: str) -> None:
        """Fetches in one request the files of a commit that a partial clone lacks. Most commands take one each."""
        if self.is_partial and (commit, patterns) not in self._fetched:
            nothing = self.text("hash-object", "-t", "tree", "--stdin")
            # A diff is the one reading command that asks for all its files at once.
            diff = ("diff-tree", "-r", "--shortstat", nothing, commit, "--", *patterns)
            self.run(*diff, env={"GIT_LITERAL_PATHSPECS": "0"})
            self._fetched.add((commit, patterns))

    def blob(self, oid: str) -> bytes | None:
        """An object's content, or None when this clone lacks it and cannot fetch it."""
        if (content := self._preloaded.get(oid)) is None:
            content = self._read_from_batch(oid)
        if content is None and self.credentials:
            with suppress(GitError):
                return self.run("cat-file", "blob", oid)
        return content

    def _read_from_batch(self, oid: str) -> bytes | None:
        """This process gets no credentials, because it is still alive when a fix runs the code under review."""
        with self._lock:
            if self._batch is None:
                self._batch = subprocess.Popen(
                    self._command("cat-file", "--batch"),
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=subprocess.DEVNULL,
                    env=self.env | ({"GIT_NO_LAZY_FETCH": "1"} if self.credentials else {}),
                    start_new_session=True,
                )
            assert self._batch.stdin and self._batch.stdout
            self._batch.stdin.write(f"{oid}\n".encode())
            self._batch.stdin.flush()
            header = self._batch.stdout.readline().split()
            if len(header) == 3:
                return self._batch.stdout.read(int(header[2]) + 1)[:-1]
            if not header:  # A partial clone's git exits when it cannot fetch the object.
                self.close()
            return None

    def preload(self, oids: Sequence[str]) -> None:
        """Reads objects for `blob` in one call, which is far quicker than one each. Forgets those preloaded before."""
        stream = io.BytesIO(self.run("cat-file", "--batch", "--buffer", stdin="\n".join(oids).encode(), ok=(0, 128)))
        headers = (line.split() for line in iter(stream.readline, b""))
        self._preloaded = {h[0].decode(): stream.read(int(h[2]) + 1)[:-1] for h in headers if len(h) == 3}

    def after_fork(self) -> None:
        """Call this in a forked process, which must share neither the parent's `cat-file` nor its lock."""
        self._batch, self._lock = None, threading.Lock()

    def close(self) -> None:
        if self._batch is not None:
            self._batch.kill()
            self._batch.communicate()
            self._batch = None

    def _command(self, *args: str) -> list[str]:
        settings = [part for setting in _SETTINGS for part in ("-c", setting)]
        return ["git", "--no-pager", "--no-replace-objects", "-C", str(self.folder), *settings, *args]


@contextmanager
def scratch_git(files: Sequence[bytes]) -> Iterator[Git]:
    """Runs git without the user's settings, in a temporary folder that holds these files as 0, 1, 2 and so on."""
    with tempfile.TemporaryDirectory(prefix="decisis-") as name:
        folder = Path(name).resolve()
        for number, content in enumerate(files):
            (folder / str(number)).write_bytes(content)
        git = Git(folder)
        git.env = {key: value for key, value in git.env.items() if key[:4] != "GIT_" or key == "GIT_EXEC_PATH"} | {
            "HOME": str(folder),
            "XDG_CONFIG_HOME": str(folder),
            "GIT_CONFIG_NOSYSTEM": "1",
            "GIT_ATTR_NOSYSTEM": "1",
            "GIT_CEILING_DIRECTORIES": str(folder.parent),
            # On macOS and Windows, `git init` would make patterns ignore case.
            "GIT_CONFIG_COUNT": "1",
            "GIT_CONFIG_KEY_0": "core.ignoreCase",
            "GIT_CONFIG_VALUE_0": "false",
        }
        yield git
