"""Decides what a GitHub event asks for. Only numbers, commit ids and the comment are taken from its payload."""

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
class Activity:
    """What an event asks for. The task `either` learns from a merged pull request, and reviews any other."""

    task: Literal["review", "comment", "learn", "either", "nothing"]
    event: str
    pull: str | None = None  # A number or a URL.
    push_range: tuple[str | None, str] | None = None  # The branch's tip before and after.
    comment: Comment | None = None  # The comment that started the run.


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
        return Activity("review", event, str((payload.get("pull_request") or payload).get("number")))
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


def _from_dispatch(inputs: Mapping[str, str]) -> Activity:
    task, pull = inputs.get("task", "").lower(), inputs.get("pr")
    if task == "learn":
        return Activity("learn", "workflow_dispatch", pull)
    if task not in ("", "review"):
        raise UsageError("The input `task` must be review or learn.")
    if not pull:
        raise UsageError("No pull request was named. Start the workflow with its number in the input `pr`.")
    return Activity("review" if task else "either", "workflow_dispatch", pull)


def _commit(value: object) -> str | None:
    """Returns a valid commit id or None. GitHub sends all zeros for a branch that did not exist."""
    return value if isinstance(value, str) and re.fullmatch(r"(?!0+$)[0-9a-f]{40,64}", value) else None
