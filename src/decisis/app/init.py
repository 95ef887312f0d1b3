"""The `init` command."""

import re
from pathlib import Path

from decisis.adapters.git_clone import find_clone
from decisis.domain.errors import UsageError

WORKFLOW = ".github/workflows/decisis.yml"
_PLACEHOLDER = "OWNER/REPO@REF"
_REFERENCE = re.compile(r"[\w.-]+(/[\w.-]+)+@[\w./+-]+", re.ASCII)


def write_workflow(folder: Path, reference: str | None, *, force: bool) -> str:
    """Returns what is left for the user to do."""
    if reference is not None and not _REFERENCE.fullmatch(reference):
        raise UsageError(f"`{reference}` does not name an action. Give it as owner/repo@ref.")
    target = find_clone(folder).folder / WORKFLOW
    text = Path(__file__).with_name("workflow.yml").read_text("utf-8").replace(_PLACEHOLDER, reference or _PLACEHOLDER)
    if target.exists() and not force and target.read_text("utf-8-sig", errors="replace") != text:
        raise UsageError(f"{WORKFLOW} exists and differs. Pass --force to replace it.")
    target.parent.mkdir(parents=True, exist_ok=True)
    target.write_text(text, "utf-8", newline="\n")
    steps = [
        *(
            []
            if reference
            else [
                f"Replace {_PLACEHOLDER} in it with your copy of decisis, or run `decisis init --force`"
                " with that reference."
            ]
        ),
        "Add the repository secret ANTHROPIC_API_KEY (Settings, Secrets and variables, Actions).",
        "Commit the workflow and open a pull request.",
    ]
    return "\n".join([f"Wrote {WORKFLOW}. Next:", *(f"  {n}. {step}" for n, step in enumerate(steps, 1))])


def has_placeholder(workflow: str) -> bool:
    return _PLACEHOLDER in workflow
