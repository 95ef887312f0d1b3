"""The static review as a hook: before a commit, and after a coding agent's edit."""

import json
import sys
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from decisis.config import Config, read_overrides
from decisis.context import Context
from decisis.environment import Environment
from decisis.errors import DecisisError, UsageError
from decisis.git.clone import commit_of, find_clone, resolve, staged_change, trusted_commit, work_tree
from decisis.models import Report
from decisis.render import phrases
from decisis.render.sanitise import printable
from decisis.review.given_paths import resolve_paths
from decisis.review.pipeline import run_review
from decisis.review.request import ReviewRequest

_CONTEXT_CHARACTERS = 9_000  # Claude Code accepts at most 10,000 from a hook.


def before_commit(folder: Path, paths: Sequence[str]) -> int:
    """The pre-commit hook. Returns 1 for a concern in what is staged. An unreadable file does not stop the commit."""
    context = _static_context()
    with closing(find_clone(folder)) as clone:
        if not commit_of(clone, "HEAD") or commit_of(clone, "MERGE_HEAD"):
            context.console.say("Skipped: a first commit or a merge is not one person's change to existing code.")
            return 0
    with staged_change(folder, None) as change:
        request = ReviewRequest(*change)
        if paths:
            request = replace(request, paths=resolve_paths(paths, folder, request)[0])
        try:
            report = _review(request, context)
        except UsageError as error:
            raise UsageError(f"On the default branch: {error} To commit the remedy, set SKIP=decisis.") from error
    context.console.report(report, "text")
    return 1 if report.concerns else 0


def after_edit() -> int:
    """Claude Code's PostToolUse hook. An error returns 1, because exit code 2 would hand the error to the model."""
    context = Context.create(Environment.read(), Config())  # This one prints the error if the next step fails.
    try:
        context = _static_context()
        edited = _edited_file()
        try:
            clone = find_clone(edited.parent)
            head = resolve(clone, "HEAD")
        except UsageError:
            return 0  # The file is outside any repository, or there is no commit to compare with.
        with closing(clone), work_tree(clone.folder) as tree:
            report = _review(ReviewRequest(tree.repo, head, tree.commit, trusted_commit(clone) or head), context)
    except DecisisError as error:
        context.console.say(f"decisis: {error}")
        return 1
    root = clone.folder.resolve()
    own = [c for c in report.concerns if edited in {root / c.path, *(root / item.path for item in c.evidence)}]
    if own:
        found = "\n\n".join(f"{phrases.place(concern)}: {phrases.plain_message(concern)}" for concern in own)
        text = printable(f"decisis found this in the uncommitted changes:\n\n{found}")[:_CONTEXT_CHARACTERS]
        context.console.json({"hookSpecificOutput": {"hookEventName": "PostToolUse", "additionalContext": text}})
    return 0


def _edited_file() -> Path:
    try:
        event = json.load(sys.stdin)
        return Path(event.get("cwd", ""), event["tool_input"]["file_path"]).resolve()
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise DecisisError("`decisis hook` reads the JSON of Claude Code's PostToolUse event from stdin.") from error


def _static_context() -> Context:
    env = Environment.read()
    return Context.create(env, read_overrides(env, {"model": "none"}), saves_log=False)


def _review(request: ReviewRequest, context: Context) -> Report:
    context = context.configured(request.repo, request.trusted, max_age_s=3600)  # A hook runs too often to fetch.
    return run_review(request, context).but(notices=())
