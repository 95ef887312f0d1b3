"""Runs ruff on copies of source files, so that the reviewed repository's file names and settings cannot affect it."""

import json
import os
import subprocess
import tempfile
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path

from ruff import find_ruff_bin  # type: ignore[import-untyped]

from decisis.errors import DecisisError

SYNTAX = "invalid-syntax"  # ruff reports this whichever rules are selected, but needs at least one rule.
_SECONDS = 20
# Python 3.13 is the last version that evaluates annotations at once, so it shows the most undefined names.
_OPTIONS = ("--isolated", "--no-cache", "--exit-zero", "--target-version=py313", "--output-format=json")


class RuffError(DecisisError):
    pass


@dataclass(frozen=True, slots=True)
class Diagnostic:
    path: str
    line: int
    rule: str
    message: str


def run_ruff(texts: Mapping[str, str], rules: Collection[str]) -> list[Diagnostic]:
    if not texts:
        return []
    paths, selected = list(texts), ",".join(rule for rule in rules if rule != SYNTAX) or "E9"
    try:
        with tempfile.TemporaryDirectory() as folder:
            for index, path in enumerate(paths):
                # ruff knows that a package has `__path__`, and that its `__all__` may list submodules.
                copy = Path(folder, f"m{index}", "__init__.py" if Path(path).name == "__init__.py" else "module.py")
                copy.parent.mkdir()
                copy.write_bytes(texts[path].encode(errors="replace"))
            done = subprocess.run(
                [find_ruff_bin(), "check", *_OPTIONS, "--no-respect-gitignore", f"--select={selected}", "."],
                cwd=folder,
                env={name: value for name, value in os.environ.items() if name == "SYSTEMROOT"},
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=_SECONDS,
                check=True,
            )
        rows = json.loads(done.stdout)
    except subprocess.TimeoutExpired as error:
        raise RuffError(f"ruff did not finish in {_SECONDS} s") from error
    except subprocess.CalledProcessError as error:
        raise RuffError(f"ruff ended with status {error.returncode}") from error
    except (OSError, ValueError) as error:
        raise RuffError(f"ruff could not be run: {error}") from error
    return [
        Diagnostic(
            paths[int(Path(row["filename"]).parent.name[1:])], row["location"]["row"], row["code"], row["message"]
        )
        for row in rows
        if row["code"] in rules
    ]
