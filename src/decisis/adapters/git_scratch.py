"""Has git work on given texts, in an empty folder that no setting or attribute of the user or the clone reaches."""

import os
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from decisis.adapters.git_process import Git
from decisis.domain.paths import path_argument


@contextmanager
def scratch_git(files: Sequence[bytes]) -> Iterator[Git]:
    """The folder holds these files, named 0, 1, 2 and so on."""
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


def check_attributes(
    files: Mapping[str, bytes], paths: Sequence[str], names: Sequence[str]
) -> dict[str, dict[str, str]]:
    """What these .gitattributes files say of each path. In the clone, git would also obey .git/info/attributes."""
    with scratch_git(list(files.values())) as git:
        git.run("init", "--quiet", "--template=")
        numbers = "".join(f"{number}\n" for number in range(len(files))).encode()
        ids = git.run("hash-object", "-w", "--no-filters", "--stdin-paths", stdin=numbers).split()
        entries = (b"100644 %s\t%s\0" % (oid, _raw(path)) for oid, path in zip(ids, files, strict=True))
        git.run("update-index", "-z", "--index-info", stdin=b"".join(entries))
        asked = b"".join(_raw(path) + b"\0" for path in paths)
        answer = git.run("check-attr", "--cached", "-z", "--stdin", *names, stdin=asked)
    values = iter(answer.decode(errors="replace").split("\0")[2::3])
    return {path: {name: value for name in names if (value := next(values)) != "unspecified"} for path in paths}


def _raw(path: str) -> bytes:
    return os.fsencode(path_argument(path))
