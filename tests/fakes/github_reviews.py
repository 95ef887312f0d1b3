"""Creating a review, with the rules that the published API description leaves out."""

import re

from tests.fakes.github_http import MAX_BODY, TOO_LONG, require
from tests.fakes.github_pull import timestamp

STATES = {
    None: "PENDING",
    "COMMENT": "COMMENTED",
    "APPROVE": "APPROVED",
    "REQUEST_CHANGES": "CHANGES_REQUESTED",
}
REVIEW = {"commit_id": str, "body": str, "event": str, "comments": list}
COMMENT = {"path": str, "body": str, "line": int, "side": str, "start_line": int, "start_side": str}
HUNK = re.compile(r"@@ -(\d+)\S* \+(\d+)")


def create_review(pull, login, draft):
    """Stores nothing unless the whole review is valid."""
    _check_fields(draft, REVIEW, "PullRequestReview")
    event, body = draft.get("event"), draft.get("body", "")
    require(event in STATES, f"Unknown event {event}")
    require(body.strip() or event in (None, "APPROVE"), "Body is required for this event")
    pending = any(r["state"] == "PENDING" and r["user"]["login"] == login for r in pull.reviews)
    require(not pending, "User can only have one pending review per pull request")
    sha = draft.get("commit_id", pull.head_sha)
    require(sha in pull.heads or sha in pull.commits(), "The commitOID is not part of the pull request")
    patches = {file["filename"]: file.get("patch", "") for file in pull.files(sha)}
    anchors = [_anchor(comment, patches) for comment in draft.get("comments", [])]

    review = pull.new_post(login, body, "pullrequestreview-")
    shared = {"commit_id": sha, "pull_request_url": pull.url}
    review |= shared | {"state": STATES[event]} | ({"submitted_at": timestamp(review["id"])} if event else {})
    pull.reviews.append(review)
    for comment, anchor in zip(draft.get("comments", []), anchors, strict=True):
        post = pull.new_post(login, comment["body"], "discussion_r") | shared | anchor
        post |= dict.fromkeys(("created_at", "updated_at"), timestamp(post["id"]))
        post |= {"url": f"{pull.hub.repo_url}/pulls/comments/{post['id']}", "original_commit_id": sha}
        pull.review_comments.append(post | {"pull_request_review_id": review["id"]})
    return review


def _check_fields(value, types, name):
    require(isinstance(value, dict), f"Expected a {name} object")
    for key, item in value.items():
        require(key in types, f"{key} (Field is not defined on {name})")
        require(type(item) is types[key], f"{key} has the wrong type")
    require(len(value.get("body", "")) <= MAX_BODY, TOO_LONG)


def _anchor(comment, patches):
    _check_fields(comment, COMMENT, "DraftPullRequestReviewThread")
    require(comment.get("body", "").strip(), "Body can't be blank")
    require(comment.get("path") in patches, "Path could not be resolved")
    rows = patches[comment["path"]].split("\n")
    places = _places(rows)
    side, line = comment.get("side", "RIGHT"), comment.get("line")
    require((side, line) in places, "Line could not be resolved")
    hunk, row = places[side, line]
    start = comment.get("start_side"), comment.get("start_line")
    if start != (None, None):
        require(start in places, "Line could not be resolved")
        subject = "Pull request review thread start line"
        require(places[start][0] == hunk, f"{subject} must be part of the same hunk as the line.")
        require(places[start][1] < row, f"{subject} must precede the end line.")
    return {
        "path": comment["path"],
        "subject_type": "line",
        "diff_hunk": "\n".join(rows[hunk : row + 1]),
        "side": side,
        "start_side": start[0],
        **dict.fromkeys(("line", "original_line"), line),
        **dict.fromkeys(("start_line", "original_start_line"), start[1]),
    }


def _places(rows):
    """Each (side, line) that takes a comment, with the row of its hunk's header and its own row."""
    places, hunk, old, new = {}, 0, 0, 0
    for index, row in enumerate(rows):
        if header := HUNK.match(row):
            hunk, old, new = index, int(header[1]), int(header[2])
        elif row.startswith("-"):
            places["LEFT", old] = hunk, index
            old += 1
        elif row.startswith(("+", " ")):
            places["RIGHT", new] = hunk, index
            old, new = old + (row[0] == " "), new + 1
    return places
