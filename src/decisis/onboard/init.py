"""The `init` command: writes the workflow, and adds the MCP server and the hooks that the user chooses."""

import json
import os
import re
import sys
from collections.abc import Mapping
from contextlib import suppress
from itertools import count
from pathlib import Path

import typer

from decisis.errors import UsageError
from decisis.git.clone import default_branch, find_clone
from decisis.git.process import Git
from decisis.onboard.integrations import INTEGRATIONS, Integration

WORKFLOW = ".github/workflows/decisis.yml"
_PLACEHOLDER = "OWNER/REPO@REF"
_REFERENCE = re.compile(r"([\w.-]+/[\w.-]+)@([\w./+-]+)", re.ASCII)
_USES = re.compile(r"\S+(/\.github/workflows/decisis-jobs\.yml)@\S+")


def init_command(folder: Path, reference: str | None, chosen: Mapping[str, bool], *, force: bool) -> str:
    """Returns what was written, and what is left for the user to do."""
    root = find_clone(folder).folder
    is_interactive = not any(chosen.values()) and sys.stdin.isatty() and sys.stdout.isatty()
    wanted = [
        name for name, each in INTEGRATIONS.items() if chosen[name] or (is_interactive and _is_wanted(each, root))
    ]
    edits = {name: text for name in wanted if (text := INTEGRATIONS[name].edited(root))}
    targets = {name: _write_target(root, INTEGRATIONS[name].path) for name in edits}
    # Someone who comes back for a hook may have edited the workflow since.
    keeps_workflow = wanted and (root / WORKFLOW).exists() and not (force or reference)
    messages = [] if keeps_workflow else [_write_workflow(folder, reference, force=force)]
    if not (wanted or is_interactive):
        messages.append("For an MCP server and hooks, run `decisis init` with --mcp, --pre-commit or --claude-hook.")
    for name, text in edits.items():
        targets[name].parent.mkdir(parents=True, exist_ok=True)
        targets[name].write_text(text, "utf-8", newline="")
        messages.append(f"Added decisis to {INTEGRATIONS[name].path}. {INTEGRATIONS[name].next_step}".strip())
    return "\n".join(messages) or "That is set up already."


def _write_target(root: Path, path: str) -> Path:
    """Resolves the links in `path`, and refuses a target outside the work tree."""
    real = Path(os.path.realpath(root / path))
    if not real.is_relative_to(root.resolve()) or real.is_relative_to(root.resolve() / ".git"):
        raise UsageError(f"{path} leads through a link out of the repository, so nothing was written. Edit it by hand.")
    return real


def _is_wanted(integration: Integration, root: Path) -> bool:
    with suppress(UsageError):  # A damaged file matters only if the answer is yes.
        if integration.edited(root) is None:
            return False
    return typer.confirm(integration.question)


def _write_workflow(folder: Path, reference: str | None, *, force: bool) -> str:
    git = find_clone(folder)
    branch = _default_branch(git)
    text = _workflow_text(reference or _PLACEHOLDER, branch)
    target = _write_target(git.folder, WORKFLOW)
    steps = [
        "Add the repository secret ANTHROPIC_API_KEY (Settings, Secrets and variables, Actions).",
        f"Commit the workflow. Commands and learning start once it is on {branch}.",
        "To block merges on a blocker, require the check `decisis`, and none of the jobs (Settings, Rules).",
        "To start with all that your team has asked for so far, run it from the Actions tab with the task `history`.",
    ]
    if not reference:
        advice = "or run `decisis init --force OWNER/REPO@REF`"
        steps.insert(0, f"Replace OWNER/REPO and REF in it with your copy of decisis and its commit, {advice}.")
    earlier = target.read_text("utf-8-sig", errors="replace") if target.exists() else text
    if earlier != text and not force:
        raise UsageError(f"{WORKFLOW} exists and differs. Pass --force to replace it; a copy of it will be kept.")
    if _USES.sub("", earlier) != _USES.sub("", text):  # Moving to another ref loses nothing.
        copy = _keep_copy(target)
        steps.insert(0, f"The earlier workflow is now {copy.name}. Carry over your own edits, then delete it.")
    target.parent.mkdir(parents=True, exist_ok=True)
    target.write_text(text, "utf-8", newline="\n")
    return "\n".join([f"Wrote {WORKFLOW}. Next:", *(f"  {n}. {step}" for n, step in enumerate(steps, 1))])


def _workflow_text(reference: str, branch: str) -> str:
    if not (found := _REFERENCE.fullmatch(reference)):
        raise UsageError(
            f"`{reference}` does not name a copy of decisis. Give it as owner/repo@ref, without a folder: "
            "GitHub calls workflows only from a repository's root."
        )
    text = Path(__file__).with_name("workflow.yml").read_text("utf-8")
    text = _USES.sub(lambda uses: f"{found[1]}{uses[1]}@{found[2]}", text)
    return text if branch == "main" else text.replace("branches: [main]", f"branches: [{json.dumps(branch)}]")


def _keep_copy(workflow: Path) -> Path:
    """Renames a workflow to a free name that GitHub does not run."""
    names = (workflow.with_name(f"{workflow.name}.old{number if number > 1 else ''}") for number in count(1))
    return workflow.rename(next(name for name in names if not os.path.lexists(name)))


def _default_branch(git: Git) -> str:
    try:
        return git.text("rev-parse", "--abbrev-ref", default_branch(git)).removeprefix("origin/")
    except UsageError:
        return git.text("branch", "--show-current") or "main"
