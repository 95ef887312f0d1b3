"""The commands for where code is written: fix, view, mcp, hook and init."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from decisis.app.options import Base, Folder, Head, ListFormat, Listing
from decisis.domain.errors import UsageError


class Hook(StrEnum):
    claude = "claude"
    pre_commit = "pre-commit"


def fix(
    concern: Annotated[str | None, typer.Argument(metavar="[ID]", help="Default: the gravest concern.")] = None,
    folder: Folder = Path(),
    base: Base = None,
    head: Head = None,
    apply: Annotated[bool, typer.Option("--apply", help="Apply the patch to the work tree.")] = False,
    attempts: Annotated[str | None, typer.Option(metavar="N", help="How many patches to try.")] = None,
    form: Listing = ListFormat.text,
    budget_usd: Annotated[str | None, typer.Option(metavar="DOLLARS", help="The most that fixing may cost.")] = None,
    timeout_s: Annotated[str | None, typer.Option(metavar="SECONDS", help="The longest the models may take.")] = None,
) -> None:
    """Write a tested patch for a concern in the local change. This runs the change's tests."""
    from decisis.app.environment import Environment
    from decisis.app.fix import fix_command
    from decisis.app.run import Run

    run = Run(Environment.read(), {"fix_attempts": attempts, "budget_usd": budget_usd, "timeout_s": timeout_s})
    raise typer.Exit(fix_command(run, folder, concern, base=base, head=head, apply=apply, form=form))


def view(
    run: Annotated[str | None, typer.Argument(metavar="[RUN]", help="A name or a log. Default: the latest.")] = None,
    folder: Folder = Path(),
    skills: Annotated[bool, typer.Option("--skills", help="Show the library of skills instead.")] = False,
    listing: Annotated[bool, typer.Option("--list", help="List the runs that are kept.")] = False,
    output: Annotated[Path | None, typer.Option(metavar="FILE", help="Write the page here, and open nothing.")] = None,
) -> None:
    """Open a past run, or the skills, as a page."""
    from decisis.app.view import view_command

    view_command(folder, run, skills=skills, listing=listing, output=output)


def mcp(folder: Folder = Path()) -> None:
    """Serve the review, the skills and the decisions to a coding agent, over stdio."""
    try:
        from decisis.app.mcp_server import build_server
    except ImportError as error:  # Also where another program has installed an older SDK.
        raise UsageError("This needs the extra `mcp`. In decisis's clone, run: pip install '.[mcp]'") from error

    build_server(folder).run()


def hook(kind: Annotated[Hook, typer.Argument()] = Hook.claude, folder: Folder = Path()) -> None:
    """Run the static review for Claude Code's PostToolUse hook, or on what is staged."""
    from decisis.app.environment import Environment
    from decisis.app.hooks import after_edit, before_commit
    from decisis.app.run import Run

    run = Run(Environment.read(), {"model": "none"}, keeps_log=False)
    raise typer.Exit(after_edit(run) if kind is Hook.claude else before_commit(run, folder))


def init(
    folder: Folder = Path(),
    reference: Annotated[str | None, typer.Argument(metavar="OWNER/REPO@REF", help="Where the action lives.")] = None,
    action: Annotated[str | None, typer.Option(metavar="OWNER/REPO@REF", help="The same, as an option.")] = None,
    force: Annotated[bool, typer.Option("--force", help="Replace an existing workflow.")] = False,
    server: Annotated[bool, typer.Option("--mcp", help="Add the MCP server to .mcp.json.")] = False,
    pre_commit: Annotated[bool, typer.Option("--pre-commit", help="Add the hook to pre-commit's config.")] = False,
    claude_hook: Annotated[bool, typer.Option("--claude-hook", help="Add the hook to Claude Code's settings.")] = False,
) -> None:
    """Write .github/workflows/decisis.yml, and offer the MCP server and the hooks."""
    from decisis.app.init import init_command

    chosen = {"mcp": server, "pre-commit": pre_commit, "claude-hook": claude_hook}
    print(init_command(folder, reference or action, chosen, force=force))
