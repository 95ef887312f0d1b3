"""Runs the git program so that neither the repository nor the user's settings can steer it."""

import io
import os
import subprocess
import tempfile
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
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
    pass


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
        self._batch: subprocess.Popen[bytes] | None = None
        self.known_commits: set[str] = set()  # The cache of `clone.commit_of`.
        self._preloaded: dict[str, bytes] = {}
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
                env={**self.env, **(env or {})},
                timeout=timeout,
                start_new_session=True,  # Ctrl-C must not kill git, since decisis still has a report to finish.
            )
        except FileNotFoundError as error:
            raise UsageError("The git program was not found. Install git and put it on PATH.") from error
        except subprocess.TimeoutExpired as error:
            raise GitError(f"git {args[0]} did not finish in {timeout:g} s.") from error
        if done.returncode not in ok:
            raise GitError(f"git {args[0]} failed: {done.stderr.decode(errors='replace').strip()[-600:]}")
        return done.stdout

    def text(self, *args: str, ok: tuple[int, ...] = (0,), env: Mapping[str, str] | None = None) -> str:
        return self.run(*args, ok=ok, env=env).decode(errors="replace").strip()

    @property
    def is_shallow(self) -> bool:
        return self._shallow_file.exists()

    @cached_property
    def _shallow_file(self) -> Path:
        return self.folder / os.fsdecode(self.run("rev-parse", "--git-path", "shallow").removesuffix(b"\n"))

    def blob(self, oid: str) -> bytes | None:
        """An object's content, or None when this clone lacks it."""
        if (content := self._preloaded.get(oid)) is not None:
            return content
        with self._lock:
            if self._batch is None:
                self._batch = subprocess.Popen(
                    self._command("cat-file", "--batch"),
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=subprocess.DEVNULL,
                    env=self.env,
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
