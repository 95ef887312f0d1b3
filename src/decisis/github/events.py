"""Decides what a GitHub event asks for. All but numbers, refs and the comment is read from the API instead."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from decisis.environment import Environment
from decisis.errors import UsageError
from decisis.github.commands import is_command
from decisis.github.models import MARKER_START, as_comment
from decisis.models import Comment


@dataclass(frozen=True, slots=True)
class QueueEntry:
    """A pull request's turn in a merge queue."""

    commit: str
    base_branch: str
    pull: int | None


@dataclass(frozen=True, slots=True)
class Activity:
    """What an event asks for. The task `either` learns from a merged pull request, and reviews any other."""

    task: Literal["review", "comment", "queue", "learn", "history", "either", "nothing"]
    event: str
    pull: str | None = None  # A number or a URL.
    push_range: tuple[str | None, str] | None = None  # The branch's tip before and after.
    comment: Comment | None = None  # The comment that started the run.
    queued: QueueEntry | None = None
    voids_check: bool = (
        False  # The pull request has changed in a way that leaves its head, and so its check, as it was.
    )


def read_activity(env: Environment) -> Activity:
    try:
        payload = json.loads(Path(env.variables["GITHUB_EVENT_PATH"]).read_bytes())
    except (KeyError, OSError, ValueError) as error:
        raise UsageError(
            "GITHUB_EVENT_PATH names no readable event. Outside GitHub Actions, use `decisis review --pr N --post`."
        ) from error
    return _choose_activity(
        env.variables.get("GITHUB_EVENT_NAME", ""), payload if isinstance(payload, dict) else {}, env.inputs
    )


def _choose_activity(event: str, payload: Mapping[str, Any], inputs: Mapping[str, str]) -> Activity:
    if event in ("pull_request", "pull_request_target") and payload.get("action") != "closed":
        number = (payload.get("pull_request") or payload).get("number")
        voids_check = payload.get("action") in ("ready_for_review", "reopened") or "base" in (
            payload.get("changes") or {}
        )
        return Activity("review", event, str(number), voids_check=voids_check)
    if event == "merge_group":
        return _from_merge_group(payload.get("merge_group") or {})
    if event in ("issue_comment", "pull_request_review_comment") and payload.get("action") == "created":
        return _from_comment(event, payload)
    if event == "push" and (after := _commit(payload.get("after"))):
        default = (payload.get("repository") or {}).get("default_branch")
        if payload.get("ref") == f"refs/heads/{default}":
            return Activity("learn", event, push_range=(_commit(payload.get("before")), after))
    if event == "workflow_dispatch":
        typed = {name: str(value).strip() for name, value in (payload.get("inputs") or {}).items() if value}
        return _from_dispatch({**typed, **inputs})
    return Activity("learn" if event == "schedule" else "nothing", event)


def _from_comment(event: str, payload: Mapping[str, Any]) -> Activity:
    issue, comment = payload.get("issue") or {}, payload.get("comment") or {}
    number = (issue if "pull_request" in issue else payload.get("pull_request") or {}).get("number")
    if not number or not comment.get("body"):
        return Activity("nothing", event)
    comment = as_comment(comment, is_own=False)
    # If decisis posts with a person's token, only the marker tells its comments from that person's.
    by_person = not comment.by_bot and not comment.body.startswith(MARKER_START)
    if by_person and (comment.reply_to or is_command(comment.body)):
        return Activity("comment", event, str(number), comment=comment)
    return Activity("nothing", event)


def _from_merge_group(group: Mapping[str, Any]) -> Activity:
    if not (commit := _commit(group.get("head_sha"))):
        return Activity("nothing", "merge_group")
    # The payload names no pull request, but the queue's branch ends in `pr-<number>-<commit>`.
    named = re.search(r"/pr-(\d{1,9})-[0-9a-f]+$", str(group.get("head_ref")))
    branch = str(group.get("base_ref")).removeprefix("refs/heads/")
    return Activity("queue", "merge_group", queued=QueueEntry(commit, branch, int(named[1]) if named else None))


def _from_dispatch(inputs: Mapping[str, str]) -> Activity:
    task, pull = inputs.get("task", "").lower(), inputs.get("pr")
    if task == "learn":
        return Activity("learn", "workflow_dispatch", pull)
    if task == "history":
        return Activity("history", "workflow_dispatch")
    if task not in ("", "review"):
        raise UsageError("The input `task` must be review, learn or history.")
    if not pull:
        raise UsageError("No pull request was named. Start the workflow with its number in the input `pr`.")
    return Activity("review" if task else "either", "workflow_dispatch", pull)


def _commit(value: object) -> str | None:
    """Returns a valid commit id or None. GitHub sends all zeros for a branch that did not exist."""
    return value if isinstance(value, str) and re.fullmatch(r"(?!0+$)[0-9a-f]{40,64}", value) else None
