"""The `init` command: writes the workflow, and adds the MCP server and the hooks that the user chooses."""

import json
import os
import re
import sys
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import typer

from decisis.errors import UsageError
from decisis.git.clone import default_branch, find_clone
from decisis.git.process import Git
from decisis.onboard.integrations import INTEGRATIONS, Integration

WORKFLOW = ".github/workflows/decisis.yml"
_PLACEHOLDER = "OWNER/REPO@REF"
_REFERENCE = re.compile(r"[\w.-]+(/[\w.-]+)+@[\w./+-]+", re.ASCII)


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
    if reference is not None and not _REFERENCE.fullmatch(reference):
        raise UsageError(f"`{reference}` does not name an action. Give it as owner/repo@ref.")
    git = find_clone(folder)
    target = _write_target(git.folder, WORKFLOW)
    text = Path(__file__).with_name("workflow.yml").read_text("utf-8").replace(_PLACEHOLDER, reference or _PLACEHOLDER)
    if (branch := _default_branch(git)) != "main":
        text = text.replace("branches: [main]", f"branches: [{json.dumps(branch)}]")
    if target.exists() and not force and target.read_text("utf-8-sig", errors="replace") != text:
        raise UsageError(f"{WORKFLOW} exists and differs. Pass --force to replace it.")
    target.parent.mkdir(parents=True, exist_ok=True)
    target.write_text(text, "utf-8", newline="\n")
    steps = [
        "Add the repository secret ANTHROPIC_API_KEY (Settings, Secrets and variables, Actions).",
        'For learning, turn on "Allow GitHub Actions to create and approve pull requests" (Settings, Actions).',
        "Commit the workflow and open a pull request.",
    ]
    if not reference:
        advice = "or run `decisis init --force` with that reference"
        steps.insert(0, f"Replace {_PLACEHOLDER} in it with your copy of decisis, {advice}.")
    return "\n".join([f"Wrote {WORKFLOW}. Next:", *(f"  {n}. {step}" for n, step in enumerate(steps, 1))])


def _default_branch(git: Git) -> str:
    try:
        return git.text("rev-parse", "--abbrev-ref", default_branch(git)).removeprefix("origin/")
    except UsageError:
        return git.text("branch", "--show-current") or "main"


def has_placeholder(workflow: str) -> bool:
    return _PLACEHOLDER in workflow
