"""Parses the `/decisis` commands that people give in comments."""

import re
from dataclasses import dataclass

# A command counts only at the start of a comment, so that quoting one does nothing. It needs exactly one space after
# `/decisis`, because the workflow matches that spelling to queue a review behind one that is running.
_COMMAND = re.compile(
    r"\s*/decisis(?: (full\s+review|[a-z]+)\b[:,.!]?|(?=\s|\Z))(.*)", re.IGNORECASE | re.DOTALL | re.ASCII
)

HELP = """\
Start a comment with one of these. They need write access.

| Command | What it does |
| --- | --- |
| `/decisis review [focus]` | Reviews what is new. With a focus, reads the whole change with that in mind. |
| `/decisis full review` | Reads the whole change again. |
| `/decisis remember <text>` | Proposes your words as a skill or a decision. |
| `/decisis fix` | Tries to fix the concern of its thread, or else the most_severe one, in a pull request. |
| `/decisis pause`, `/decisis resume` | Stops and restarts the reviews of pushes to this pull request. |
| `/decisis help` | Shows this. |

Reply in one of my threads to ask about a concern or to dispute it. Resolve the thread to dismiss it."""


@dataclass(frozen=True, slots=True)
class Command:
    verb: str  # In lower case, with single spaces.
    text: str


def parse_command(body: str) -> Command | None:
    found = _COMMAND.match(body)
    return Command(" ".join((found[1] or "help").lower().split()), found[2].strip()) if found else None


def is_command(body: str) -> bool:
    return parse_command(body) is not None
