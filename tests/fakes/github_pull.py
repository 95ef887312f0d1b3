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
    branch: str = ""
    merged_at: str | None = None
    merge_commit: str | None = None
    merged_by: str | None = None
    created_at: str = timestamp(0)
    landed: list = field(default_factory=list)  # The commits that its merge put on the base branch.
    reactions: dict = field(default_factory=dict)  # By comment id.
    resolved: dict = field(default_factory=dict)  # By the id of a thread's first comment, who resolved it.
    labels: list = field(default_factory=list)
    pushed_at: str = ""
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
        self.pushed_at = timestamp(next(self.hub.serial))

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

    def reply(self, login, to, body):
        post = to | self.new_post(login, body, "discussion_r") | {"in_reply_to_id": to["id"]}
        post |= dict.fromkeys(("created_at", "updated_at"), timestamp(post["id"]))
        self.review_comments.append(post)
        return post

    def threads(self):
        return [comment for comment in self.review_comments if "in_reply_to_id" not in comment]

    def react(self, login, comment, content):
        given = self.reactions.setdefault(comment["id"], [])
        given.append({"id": next(self.hub.serial), "user": account(login), "content": content})
        comment["reactions"] = {kind: sum(r["content"] == kind for r in given) for kind in ("+1", "-1")}
        return given[-1]

    def mark_merged(self, landed, by=None):
        self.merged_by = by or self.merged_by
        self.state, self.merged_at = "closed", timestamp(next(self.hub.serial))
        self.landed, self.merge_commit = landed, landed[0]

    def as_listed(self):
        detail = ("merged", "additions", "deletions", "changed_files", "comments", "review_comments")
        return {key: value for key, value in self.as_json().items() if key not in detail}

    def as_json(self):
        home = self.hub.repository()
        source = self.hub.repository(f"{self.author}/{home['name']}") if self.fork else home
        source = source | {"pushed_at": self.pushed_at}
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
            "merged": bool(self.merged_at),
            "merged_at": self.merged_at,
            "merge_commit_sha": self.merge_commit,
            "labels": [{"name": name} for name in self.labels],
            "base": _branch(home, self.base, self.base_sha),
            "head": _branch(source, self.branch or f"change-{self.number}", self.head_sha),
            "additions": sum(file["additions"] for file in files),
            "deletions": sum(file["deletions"] for file in files),
            "changed_files": len(files),
            "comments": len(self.comments),
            "review_comments": len(self.review_comments),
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

    def retarget(self, base):
        """Returns the event."""
        changes = {"base": {"ref": {"from": self.base}, "sha": {"from": self.base_sha}}}
        self.base, self.base_sha = base, self.hub.origin.resolve(f"refs/heads/{base}")
        return self.event("edited") | {"changes": changes}

    def queue_event(self, sha):
        """The `merge_group` event for the queue's commit `sha`."""
        ref = f"refs/heads/gh-readonly-queue/{self.base}/pr-{self.number}-{self.base_sha}"
        group = {"head_sha": sha, "head_ref": ref, "base_sha": self.base_sha, "base_ref": f"refs/heads/{self.base}"}
        return {"action": "checks_requested", "merge_group": group, "repository": self.hub.repository()}

    def comment_event(self, comment):
        """Its name and its payload."""
        shared = {"action": "created", "comment": comment, "repository": self.hub.repository()}
        shared["sender"] = comment["user"]
        if "path" in comment:
            return "pull_request_review_comment", shared | {"pull_request": self.as_listed()}
        return "issue_comment", shared | {"issue": {"number": self.number, "pull_request": {"url": self.url}}}


def _branch(repo, ref, sha):
    owner = repo["owner"]
    return {"label": f"{owner['login']}:{ref}", "ref": ref, "sha": sha, "repo": repo, "user": owner}
