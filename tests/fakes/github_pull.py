"""A pull request's state, and its shape in the REST API."""

import zlib
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

WEB = "https://github.example.invalid"
EPOCH = datetime(2026, 1, 1, tzinfo=UTC)


def account(login):
    kind = "Bot" if login.endswith("[bot]") else "User"
    return {"login": login, "id": zlib.crc32(login.encode()), "type": kind, "html_url": f"{WEB}/{login}"}


def timestamp(serial):
    return f"{EPOCH + timedelta(seconds=serial):%Y-%m-%dT%H:%M:%SZ}"


@dataclass
class Pull:
    hub: object = field(repr=False)
    number: int
    base: str
    title: str
    body: str
    author: str
    fork: bool
    draft: bool
    state: str = "open"
    base_sha: str = ""
    heads: list = field(default_factory=list)
    reviews: list = field(default_factory=list)
    review_comments: list = field(default_factory=list)
    comments: list = field(default_factory=list)
    issues: list = field(default_factory=list)  # (number, title, body[, "owner/name", private])
    checks: list = field(default_factory=list)  # (name, conclusion or None while running, title, summary)
    statuses: list = field(default_factory=list)  # (context, state, description)

    @property
    def head_sha(self):
        return self.heads[-1]

    @property
    def url(self):
        return f"{self.hub.repo_url}/pulls/{self.number}"

    @property
    def html_url(self):
        return f"{WEB}/{self.hub.slug}/pull/{self.number}"

    @property
    def issue_url(self):
        return f"{self.hub.repo_url}/issues/{self.number}"

    def push(self, sha):
        origin = self.hub.origin
        origin.git("update-ref", f"refs/pull/{self.number}/head", sha)
        self.base_sha = origin.git("rev-parse", "--verify", f"refs/heads/{self.base}")
        self.heads.append(origin.resolve(sha))

    def commits(self):
        return self.hub.origin.commits(self.base_sha, self.head_sha)

    def files(self, sha=None):
        return self.hub.origin.files(self.base_sha, sha or self.head_sha)

    def new_post(self, login, body, fragment):
        """The fields that reviews and both kinds of comment share."""
        id = next(self.hub.serial)
        link = f"{self.html_url}#{fragment}{id}"
        return {"id": id, "node_id": f"N_{id}", "user": account(login), "body": body, "html_url": link}

    def comment(self, login, body):
        post = self.new_post(login, body, "issuecomment-")
        post |= dict.fromkeys(("created_at", "updated_at"), timestamp(post["id"]))
        post |= {"url": f"{self.hub.repo_url}/issues/comments/{post['id']}", "issue_url": self.issue_url}
        self.comments.append(post)
        return post

    def as_json(self):
        home = self.hub.repository()
        source = self.hub.repository(f"{self.author}/{home['name']}") if self.fork else home
        files = self.files()
        return {
            "id": self.number,
            "number": self.number,
            "url": self.url,
            "html_url": self.html_url,
            "issue_url": self.issue_url,
            "state": self.state,
            "title": self.title,
            "body": self.body or None,
            "user": account(self.author),
            "draft": self.draft,
            "merged": False,
            "merged_at": None,
            "labels": [],
            "base": _branch(home, self.base, self.base_sha),
            "head": _branch(source, f"change-{self.number}", self.head_sha),
            "additions": sum(file["additions"] for file in files),
            "deletions": sum(file["deletions"] for file in files),
            "changed_files": len(files),
        }

    def event(self, action="opened"):
        pushed = action == "synchronize" and len(self.heads) > 1
        return {
            "action": action,
            "number": self.number,
            "pull_request": self.as_json(),
            "repository": self.hub.repository(),
            "sender": account(self.author),
        } | ({"before": self.heads[-2], "after": self.head_sha} if pushed else {})


def _branch(repo, ref, sha):
    owner = repo["owner"]
    return {"label": f"{owner['login']}:{ref}", "ref": ref, "sha": sha, "repo": repo, "user": owner}
