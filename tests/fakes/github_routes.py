"""The REST routes. A handler takes the fake, the request and the groups of its path pattern."""

import re

from tests.fakes.github_git import create_blob, create_commit, create_tree
from tests.fakes.github_http import MAX_BODY, TOO_LONG, HttpError, found, page_of, require
from tests.fakes.github_pull import WEB, account
from tests.fakes.github_reviews import create_review


def get_user(hub, request):
    if hub.login.endswith("[bot]"):
        raise HttpError(403, "Resource not accessible by integration")
    return account(hub.login)


def get_repository(hub, request):
    return hub.repository()


def get_pull(hub, request, pull):
    return pull.as_json()


def list_files(hub, request, pull):
    return pull.files()[:3000]


def compare(hub, request, base, head):
    origin = hub.origin
    base, head = found(origin.resolve(base)), found(origin.resolve(head))
    merge_base = found(origin.merge_base(base, head))
    ahead, behind = origin.commits(base, head), origin.commits(head, base)
    shown = page_of(ahead, request, hub.url) if request.query else ahead[-250:]
    first_page = request.query.get("page", "1") == "1"
    return {
        "url": f"{hub.url}{request.path}",
        "html_url": f"{WEB}/{hub.slug}/compare/{base}...{head}",
        "base_commit": _commit(hub, base),
        "merge_base_commit": _commit(hub, merge_base),
        "status": ("identical", "ahead", "behind", "diverged")[bool(ahead) + 2 * bool(behind)],
        "ahead_by": len(ahead),
        "behind_by": len(behind),
        "total_commits": len(ahead),
        "commits": [_commit(hub, sha) for sha in shown],
    } | ({"files": origin.files(base, head)[:300]} if first_page else {})


def list_reviews(hub, request, pull):
    return [r for r in pull.reviews if r["state"] != "PENDING" or r["user"]["login"] == hub.login]


def post_review(hub, request, pull):
    return create_review(pull, hub.login, request.body or {})


def delete_review(hub, request, pull, id):
    review = found(next((r for r in list_reviews(hub, request, pull) if r["id"] == int(id)), None))
    if review["state"] != "PENDING":
        raise HttpError(422, "Unprocessable Entity", ["Can not delete a non-pending pull request review"])
    pull.reviews.remove(review)
    pull.review_comments[:] = [c for c in pull.review_comments if c["pull_request_review_id"] != int(id)]
    return review


def list_review_comments(hub, request, pull):
    pending = {review["id"] for review in pull.reviews if review["state"] == "PENDING"}
    return [c for c in pull.review_comments if c.get("pull_request_review_id") not in pending]


def list_all_review_comments(hub, request):
    comments = [comment for pull in hub.pulls.values() for comment in list_review_comments(hub, request, pull)]
    newest_first = "sort" in request.query and request.query.get("direction") == "desc"
    return sorted(comments, key=lambda comment: comment["created_at"], reverse=newest_first)


def list_comments(hub, request, pull):
    return pull.comments


def post_comment(hub, request, pull):
    return pull.comment(hub.login, _comment_text(request))


def edit_comment(hub, request, kind, id):
    _, comment = _comment(hub, kind, id)
    comment["body"] = _comment_text(request)
    return comment


def delete_comment(hub, request, id):
    pull, comment = _comment(hub, "issues", id)
    pull.comments.remove(comment)


def post_reply(hub, request, pull, id):
    first = found(next((comment for comment in pull.threads() if comment["id"] == int(id)), None))
    return pull.reply(hub.login, first, _comment_text(request))


def post_reaction(hub, request, kind, id):
    pull, comment = _comment(hub, kind, id)
    require(request.body.get("content") in REACTIONS, "Unknown reaction")
    return pull.react(hub.login, comment, request.body["content"])


def create_check_run(hub, request):
    require(hub.origin.resolve(request.body["head_sha"]), "No commit found for SHA")
    run = _checked_run({"id": next(hub.serial), "conclusion": None, "output": {}}, request.body)
    hub.check_runs.append(run)
    return {key: run[key] for key in ("id", "name", "head_sha")}


def update_check_run(hub, request, id):
    run = found(next((run for run in hub.check_runs if run["id"] == int(id)), None))
    run |= _checked_run(run, request.body)
    return {key: run[key] for key in ("id", "name", "head_sha")}


def _checked_run(before, changes):
    run = before | changes
    output = run["output"]
    require(len(output.get("summary", "").encode()) < MAX_BODY and len(output.get("title", "")) <= 255, TOO_LONG)
    require((run.get("status") == "completed") == bool(run["conclusion"]), "Only a completed run has a conclusion")
    return run


def list_pulls(hub, request):
    query = request.query
    return [
        pull.as_listed()
        for _, pull in sorted(hub.pulls.items(), reverse=True)
        if query.get("state", "open") in (pull.state, "all")
        and query.get("base", pull.base) == pull.base
        and query.get("head") in (None, pull.as_json()["head"]["label"])
    ]


def create_pull(hub, request):
    draft = request.body
    if hub.login == "github-actions[bot]" and not hub.actions_may_open_pulls:
        raise HttpError(403, "GitHub Actions is not permitted to create or approve pull requests.")
    head = hub.origin.resolve(f"refs/heads/{draft['head']}")
    for wrong, message in (
        (not head or not hub.origin.commits(draft["base"], head), "No commits between the branches"),
        (any(p.branch == draft["head"] and p.state == "open" for p in hub.pulls.values()), "It already exists"),
        (len(draft["body"]) > MAX_BODY or not 0 < len(draft["title"]) <= 256, TOO_LONG),
    ):
        if wrong:
            raise HttpError(
                422, "Validation Failed", [{"resource": "PullRequest", "code": "custom", "message": message}]
            )
    pull = hub.open_pull(next(hub.serial), head, draft["base"], draft["title"], draft["body"], hub.login)
    pull.branch = draft["head"]
    return pull.as_json()


def update_pull(hub, request, pull):
    changes = request.body
    require(len(changes.get("body", "")) <= MAX_BODY and 0 < len(changes.get("title", pull.title)) <= 256, TOO_LONG)
    for name in changes.keys() & {"title", "body", "state"}:
        setattr(pull, name, changes[name])
    return pull.as_json()


def pulls_of_commit(hub, request, sha):
    return [p.as_listed() for p in hub.pulls.values() if sha in p.landed or (p.state == "open" and sha in p.commits())]


def list_reactions(hub, request, id):
    return [reaction for pull in hub.pulls.values() for reaction in pull.reactions.get(int(id), ())]


def get_permission(hub, request, login):
    found(login != "ghost")
    permission = hub.people.get(login, "read")
    return {"permission": permission, "role_name": permission}


def _commit(hub, sha):
    return {"sha": sha, "url": f"{hub.repo_url}/commits/{sha}"}


def _comment(hub, kind, id):
    lists = ((pull, pull.comments if kind == "issues" else pull.review_comments) for pull in hub.pulls.values())
    return found(next(((pull, c) for pull, comments in lists for c in comments if c["id"] == int(id)), None))


def _comment_text(request):
    text = request.body.get("body") if isinstance(request.body, dict) else None
    blank = not isinstance(text, str) or not text.strip()
    if blank or len(text) > MAX_BODY:
        problem = {"resource": "IssueComment", "code": "unprocessable", "field": "data"}
        message = "Body cannot be blank" if blank else TOO_LONG
        raise HttpError(422, "Validation Failed", [problem | {"message": message}])
    return text


REPO = r"/repos/(?P<slug>[^/]+/[^/]+)"
PULL = rf"{REPO}/pulls/(?P<pull>\d+)"
ISSUE = rf"{REPO}/issues/(?P<pull>\d+)"
COMMENT = rf"{REPO}/(?P<kind>issues|pulls)/comments/(?P<id>\d+)"
REACTIONS = ("+1", "-1", "laugh", "confused", "heart", "hooray", "rocket", "eyes")
READ, WRITE = ("pull-requests", "read"), ("pull-requests", "write")

# Method, path, permission, status on success, handler. A list that a handler returns is paginated.
ROUTES = [
    ("GET", "/user", None, 200, get_user),
    ("GET", REPO, None, 200, get_repository),
    ("GET", rf"{REPO}/compare/(?P<base>.+?)\.\.\.(?P<head>.+)", ("contents", "read"), 200, compare),
    ("GET", rf"{REPO}/collaborators/(?P<login>[^/]+)/permission", None, 200, get_permission),
    ("GET", rf"{REPO}/commits/(?P<sha>\w+)/pulls", READ, 200, pulls_of_commit),
    ("POST", f"{REPO}/git/blobs", ("contents", "write"), 201, create_blob),
    ("POST", f"{REPO}/git/trees", ("contents", "write"), 201, create_tree),
    ("POST", f"{REPO}/git/commits", ("contents", "write"), 201, create_commit),
    ("GET", f"{REPO}/pulls", READ, 200, list_pulls),
    ("POST", f"{REPO}/pulls", WRITE, 201, create_pull),
    ("GET", rf"{REPO}/pulls/comments/(?P<id>\d+)/reactions", READ, 200, list_reactions),
    ("GET", f"{REPO}/pulls/comments", READ, 200, list_all_review_comments),
    ("GET", PULL, READ, 200, get_pull),
    ("PATCH", PULL, WRITE, 200, update_pull),
    ("GET", f"{PULL}/files", READ, 200, list_files),
    ("GET", f"{PULL}/reviews", READ, 200, list_reviews),
    ("POST", f"{PULL}/reviews", WRITE, 200, post_review),
    ("DELETE", rf"{PULL}/reviews/(?P<id>\d+)", WRITE, 200, delete_review),
    ("GET", f"{PULL}/comments", READ, 200, list_review_comments),
    ("GET", f"{ISSUE}/comments", READ, 200, list_comments),
    ("POST", f"{ISSUE}/comments", WRITE, 201, post_comment),
    ("PATCH", COMMENT, WRITE, 200, edit_comment),
    ("DELETE", rf"{REPO}/issues/comments/(?P<id>\d+)", WRITE, 204, delete_comment),
    ("POST", f"{COMMENT}/reactions", WRITE, 201, post_reaction),
    ("POST", rf"{PULL}/comments/(?P<id>\d+)/replies", WRITE, 201, post_reply),
    ("POST", f"{REPO}/check-runs", ("checks", "write"), 201, create_check_run),
    ("PATCH", rf"{REPO}/check-runs/(?P<id>\d+)", ("checks", "write"), 200, update_check_run),
]


def route(hub, request):
    """The status and body of the answer."""
    for method, pattern, permission, status, handler in ROUTES:
        if method == request.method and (match := re.fullmatch(pattern, request.path)):
            body = handler(hub, request, **_arguments(hub, match.groupdict(), permission))
            return status, page_of(body, request, hub.url) if isinstance(body, list) else body
    hub.violations.append(f"no route for {request.method} {request.path}")
    raise HttpError(404, "Not Found")


def _arguments(hub, groups, permission):
    found(groups.pop("slug", hub.slug).lower() == hub.slug.lower())
    if permission and not hub.allows(*permission):
        needed = {"X-Accepted-GitHub-Permissions": "=".join(permission).replace("-", "_")}
        raise HttpError(403, "Resource not accessible by integration", headers=needed)
    if "pull" in groups:
        groups["pull"] = found(hub.pulls.get(int(groups["pull"])))
    return groups
