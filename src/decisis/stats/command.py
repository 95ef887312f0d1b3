"""The `stats` command."""

from contextlib import closing
from pathlib import Path

from decisis.environment import Environment
from decisis.git.clone import find_clone, remotes
from decisis.git.remote import Remote
from decisis.knowledge.entries import Entry
from decisis.knowledge.ledger import local_entries, remote_entries
from decisis.render.console import Console
from decisis.stats.formats import as_json, as_table


def stats_command(folder: Path, form: str) -> None:
    env = Environment.read()
    console = Console(env.redactor())
    entries, damaged = current_entries(folder, env)
    if form == "json":
        console.json(env.redactor().strings(as_json(entries)))
    else:
        console.show(as_table(entries))
    for notice in damaged:
        console.say(notice, "yellow")


def current_entries(folder: Path, env: Environment) -> tuple[list[Entry], list[str]]:
    """The ledger on `origin` or, failing that, the clone's own, and a notice for each damaged entry."""
    with closing(find_clone(folder)) as git:
        server = env.variables.get("GITHUB_SERVER_URL", "https://github.com")
        found = remote_entries(Remote(git, "origin", env.github_token, server)) if "origin" in remotes(git) else None
        return found if found and any(found) else local_entries(git)
