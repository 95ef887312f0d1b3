"""The git repository behind the fake GitHub, and the diffs that GitHub would show for it."""

import os
import re
import subprocess

STATUS = {"A": "added", "D": "removed", "M": "modified", "R": "renamed", "T": "changed"}


class Origin:
    def __init__(self, path):
        self.path = path
        self._diffs = {}

    def git(self, *args, check=True, stdin=b"", env=None):
        env = (env or {}) | {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1", "GIT_CONFIG_GLOBAL": os.devnull}
        done = subprocess.run(["git", "-C", str(self.path), *args], input=stdin, capture_output=True, env=env)
        assert done.returncode == 0 or not check, done.stderr
        return done.stdout.decode("utf-8", "replace").removesuffix("\n")

    def resolve(self, name):
        """The commit's SHA, or "" if there is none."""
        return self.git("rev-parse", "-q", "--verify", "--end-of-options", f"{name}^{{commit}}", check=False)

    def merge_base(self, base, head):
        return self.git("merge-base", base, head, check=False)

    def commits(self, base, head):
        return self.git("rev-list", "--reverse", f"{base}..{head}").split()

    def files(self, base, head):
        """The diff entries from the merge base of two SHAs to the second."""
        if (base, head) not in self._diffs:
            self._diffs[base, head] = list(self._entries(self.merge_base(base, head), head))
        return self._diffs[base, head]

    def _entries(self, old, new):
        fields = iter(self.git("diff-tree", "-r", "-M", "-z", "--raw", old, new).split("\0")[:-1])
        # With --text, a .gitattributes file in the origin's work tree cannot hide a patch.
        text = self.git("diff-tree", "-r", "-M", "-p", "--text", old, new)
        sections = iter(re.split(r"(?m)^diff --git ", text)[1:])
        for header in fields:
            *_, old_blob, new_blob, letters = header.split()
            kind = letters[0]
            entry = {"sha": old_blob if kind == "D" else new_blob, "status": STATUS[kind]}
            if kind == "R":
                entry["previous_filename"] = next(fields)
            entry["filename"] = next(fields)
            # git prints a change of file type as a deletion and an addition.
            patch = "\n".join(_hunks(next(sections)) for _ in range(2 if kind == "T" else 1)).strip("\n")
            patch = "" if "\0" in patch else patch
            added, deleted = patch.count("\n+"), patch.count("\n-")
            counts = {"additions": added, "deletions": deleted, "changes": added + deleted}
            yield entry | counts | ({"patch": patch} if patch else {})


def _hunks(section):
    _, marker, rest = section.partition("\n@@ ")
    return (marker + rest).strip("\n")
