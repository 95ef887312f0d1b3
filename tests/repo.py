"""A real git repository for a test."""

import subprocess
from pathlib import Path

from decisis.git.process import Git
from decisis.git.repository import Repository


class Repo:
    def __init__(self, path: Path):
        self.path = path
        self._opened = []

    @classmethod
    def create(cls, path):
        path.mkdir(parents=True)
        repo = cls(path)
        repo.git("init", "-q", "-b", "main")
        return repo

    def git(self, *args):
        done = subprocess.run(["git", "-C", str(self.path), *args], capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def write(self, files):
        """Values are text, bytes, a Path (a symlink to it) or None (delete)."""
        for name, content in files.items():
            path = self.path / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.unlink(missing_ok=True)
            if isinstance(content, Path):
                path.symlink_to(content)
            elif content is not None:
                path.write_bytes(content.encode() if isinstance(content, str) else content)

    def commit(self, files, message="Change"):
        self.write(files)
        self.git("add", "-A")
        self.git("commit", "-q", "--allow-empty", "-m", message)
        return self.git("rev-parse", "HEAD")

    def open(self):
        self._opened.append(Git(self.path))
        return Repository(self._opened[-1])

    def close(self):
        for git in self._opened:
            git.close()
