"""Start decisis the way a shell and the Actions runner do."""

import itertools
import json
import os
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path

import pytest

from decisis.cli import main


@dataclass
class Result:
    code: int
    out: str
    err: str
    outputs: dict = field(default_factory=dict)
    summary: str = ""

    @property
    def json(self):
        return json.loads(Path(self.outputs["report"]).read_text() if self.outputs else self.out)

    @property
    def titles(self):
        return [concern["title"] for concern in self.json["concerns"]]

    @property
    def said(self):
        return self.out + self.err + self.summary


class Command:
    def __init__(self, capsys, monkeypatch):
        self._capsys = capsys
        self._monkeypatch = monkeypatch

    def __call__(self, *args, **env):
        with self._monkeypatch.context() as patch, pytest.raises(SystemExit) as exit:
            patch.setattr(sys, "argv", ["decisis", *map(str, args)])
            for name, value in env.items():
                patch.setenv(name, str(value))
            main()
        result = Result(exit.value.code or 0, *self._capsys.readouterr())
        assert "report this bug" not in result.err, result.err
        return result


class Job:
    """Each run gets a fresh one-commit checkout, as from actions/checkout."""

    def __init__(self, command, hub, repo, folder):
        self._command = command
        self._hub = hub
        self._repo = repo
        self._folders = (folder / f"job-{n}" for n in itertools.count())

    def prepare(self, event, payload, **inputs):
        """The job's environment."""
        folder = next(self._folders)
        self._repo.git("clone", "-q", "--depth=1", "--branch=main", self._repo.path.as_uri(), str(folder / "work"))
        (folder / "event.json").write_text(json.dumps(payload))
        for name in ("output", "summary"):
            (folder / name).touch()
        return {
            "GITHUB_EVENT_NAME": event,
            "GITHUB_EVENT_PATH": folder / "event.json",
            "GITHUB_REPOSITORY": self._hub.slug,
            "GITHUB_ACTOR": payload.get("sender", {}).get("login", "alice"),
            "GITHUB_WORKSPACE": folder / "work",
            "GITHUB_OUTPUT": folder / "output",
            "GITHUB_STEP_SUMMARY": folder / "summary",
            "RUNNER_TEMP": folder,
            **{f"INPUT_{name.upper()}": value for name, value in inputs.items()},
        }

    def on(self, event, payload, **inputs):
        return self.run(self.prepare(event, payload, **inputs))

    def run(self, env):
        for name in ("GITHUB_OUTPUT", "GITHUB_STEP_SUMMARY"):
            env[name].write_text("")
        result = self._command("action", "-C", env["GITHUB_WORKSPACE"], **env)
        result.outputs = dict(line.split("=", 1) for line in env["GITHUB_OUTPUT"].read_text().splitlines())
        result.summary = env["GITHUB_STEP_SUMMARY"].read_text()
        return result

    def apart(self, env):
        """Runs a prepared job in a process of its own."""
        command = [sys.executable, "-m", "decisis", "action", "-C", env["GITHUB_WORKSPACE"]]
        return subprocess.run(
            command, env=os.environ | {name: str(value) for name, value in env.items()}, capture_output=True
        )

    def __call__(self, pull, **inputs):
        return self.on("pull_request", pull.event(), **inputs)
