"""The `stats` command."""

from contextlib import closing
from pathlib import Path

from decisis.environment import Environment
from decisis.errors import DecisisError
from decisis.git.clone import find_clone, remotes
from decisis.git.remote import Remote
from decisis.knowledge.entries import Entry
from decisis.knowledge.ledger import fetch_entries, local_entries
from decisis.render.console import Console
from decisis.stats.formats import as_json, as_table


def stats_command(folder: Path, form: str) -> None:
    env = Environment.read()
    console = Console(env.redactor())
    entries, notices = current_entries(folder, env)
    if notices and not entries:
        raise DecisisError(" ".join(notices))
    if form == "json":
        console.json(env.redactor().strings(as_json(entries)))
    else:
        console.show(as_table(entries))
    for notice in notices:
        console.say(notice, "yellow")


def current_entries(folder: Path, env: Environment) -> tuple[list[Entry], list[str]]:
    """The ledger on `origin` or, failing that, the clone's own, and a notice for all that could not be read."""
    with closing(find_clone(folder)) as git:
        server = env.variables.get("GITHUB_SERVER_URL", "https://github.com")
        try:
            found = fetch_entries(Remote(git, "origin", env.github_token, server)) if "origin" in remotes(git) else None
        except DecisisError as error:
            entries, damaged = local_entries(git)
            fallback = ", so this is the clone's own copy" if entries else ""
            return entries, [f"The ledger on origin could not be read{fallback}. {error}", *damaged]
        return found if found and any(found) else local_entries(git)
