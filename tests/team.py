"""A team that opens, discusses and merges pull requests, and a scripted model whose answers follow its prompts."""

import itertools
import json
import re

from tests.fakes.anthropic import call
from tests.fakes.github_reviews import create_review
from tests.shop import agreeable, raises

NAIVE = "    return datetime.now()"
AWARE = "    return datetime.now(UTC)"
RULE = "Billing compares timestamps across regions, so a naive datetime gives the wrong due date. Flag each one."
SKILL = ".claude/skills/aware-timestamps/SKILL.md"


def module(line):
    return f"from datetime import UTC, datetime\n\n\ndef stamp():\n{line}\n"


def lesson(**changes):
    return {
        "action": "add",
        "name": "aware-timestamps",
        "lesson": "Billing needs aware timestamps.",
        "description": "Billing: use aware timestamps. Applies when a change calls datetime.",
        "text": RULE,
        "lens": "correctness",
        "paths": ["billing/"],
        "pattern": r"datetime\.now\(\)",
        "signal": "s1",
        **changes,
    }


def teaches(*lessons):
    return call("submit_lessons", lessons=list(lessons))


def data(request, kind):
    return re.search(rf'(?s)<(data-\w+) kind="{kind}">\n(.*?)\n</\1>', request.text)[2]


def naive_lines(request, skills=()):
    """A concern for each naive timestamp that the diff adds."""
    return [
        {"path": part.split()[0], "quote": NAIVE, "line": 5, "severity": "important", "skills": list(skills)}
        | {"title": "Naive timestamp", "body": "The due date is wrong outside UTC."}
        for part in data(request, "diff").split("=== ")
        if f"+5\t{NAIVE}\n" in f"{part}\n"
    ]


def pupil(request):
    """Its correctness reviewer sees a naive timestamp only when it has been given the rule."""
    if request.role == "correctness" and RULE in request.text:
        return raises(*naive_lines(request, ["aware-timestamps"]))
    if request.role == "judge":
        return call("submit_findings", findings=[_finding(c) for c in json.loads(data(request, "comments"))])
    if request.role == "sorter":
        ids = [comment["id"] for comment in json.loads(data(request, "comments")) if "timezone" in comment["text"]]
        known = "t1" if data(request, "known topics") else ""
        return call("submit_topics", topics=[{"rule": "Use aware timestamps.", "known": known, "comments": ids}])
    if request.role == "learner":
        return teaches(lesson())
    if request.role == "referee":
        same = [c["id"] for c in json.loads(data(request, "concerns")) if "aive timestamp" in c["title"]]
        return call("submit_matches", same=same)
    return agreeable(request)


def _finding(comment):
    if comment["by"] != "decisis":
        return {"id": comment["id"], "result": "miss", "reason": "The timestamp is naive."}
    reason = " ".join(comment["replies"])
    return {"id": comment["id"], "result": "rejected" if reason else "fixed", "reason": reason}


class Team:
    """`main` is not checked out in the origin, so that it can be pushed to."""

    def __init__(self, repo, hub, action):
        self.repo, self.hub, self.action = repo, hub, action
        self._numbers = itertools.count(1)
        hub.people |= {"maria": "write", "alice": "write"}
        hub.permissions["contents"] = "write"
        repo.commit({"billing/rates.py": "RATE = 1\n", "README.md": "Shop\n"}, "Start")
        repo.git("checkout", "-q", "--detach")

    @property
    def main(self):
        return self.repo.git("rev-parse", "main")

    def commit_on(self, ref, files, message="Change"):
        self.repo.git("checkout", "-q", "--detach", ref)
        return self.repo.commit(files, message)

    def land(self, files, message="Change", branch="main"):
        """A direct push."""
        sha = self.commit_on(branch, files, message)
        self.repo.git("branch", "-f", branch, sha)
        return sha

    def open(self, files, title="Add a feature", **more):
        return self.hub.open_pull(next(self._numbers), self.commit_on("main", files, title), title=title, **more)

    def push(self, pull, files):
        pull.push(self.commit_on(pull.head_sha, files, "FUTURE-COMMIT"))

    def comment(self, pull, login, path, body, line=5):
        draft = {"event": "COMMENT", "body": " ", "comments": [{"path": path, "line": line, "body": body}]}
        create_review(pull, login, draft | {"body": "x"})["body"] = ""
        return pull.review_comments[-1]

    def merge(self, pull, how="squash"):
        """Returns the push event."""
        before, git = self.main, self.repo.git
        head = git("rev-parse", pull.branch) if pull.branch else pull.head_sha
        git("checkout", "-q", "--detach", "main")
        if how == "rebase":
            git("cherry-pick", "-x", f"{git('merge-base', 'main', head)}..{head}")
        elif how == "merge":
            git("merge", "-q", "--no-ff", "-m", f"Merge pull request #{pull.number}", head)
        else:
            git("merge", "-q", "--squash", head)
            git("commit", "-q", "-m", f"{pull.title} (#{pull.number})")
        git("branch", "-f", "main", "HEAD")
        pull.mark_merged(git("rev-list", "--topo-order", f"{before}..main").split())
        return self.pushed(before)

    def pushed(self, before):
        return {"ref": "refs/heads/main", "before": before, "after": self.main, "repository": self.hub.repository()}

    def corrected(self, path="billing/invoice.py", by="maria", **more):
        """A pull request with a naive timestamp, which a person points out and the author mends."""
        pull = self.open({path: module(NAIVE)}, **more)
        self.comment(pull, by, path, "THREAD-TEXT: this needs a timezone.")
        self.push(pull, {path: module(AWARE)})
        return pull

    def learn(self, pull, how="squash", **inputs):
        return self.action.on("push", self.merge(pull, how), **inputs)

    def sweep(self, **inputs):
        return self.action.on("schedule", {}, **inputs)

    @property
    def bot_pulls(self):
        return [pull for pull in self.hub.pulls.values() if pull.branch]

    @property
    def branches(self):
        return self.repo.git("for-each-ref", "--format=%(refname:short)", "refs/heads/decisis/").split()

    @property
    def ledger(self):
        if "decisis/ledger" not in self.branches:
            return {}
        paths = self.repo.git("ls-tree", "-r", "--name-only", "decisis/ledger").split()
        return {
            path.split("/")[-1].removesuffix(".json"): json.loads(self.show("decisis/ledger", path)) for path in paths
        }

    def show(self, ref, path):
        return self.repo.git("show", f"{ref}:{path}")
