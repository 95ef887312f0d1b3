"""Workflow commands for the Actions runner. They need no token, so they also work on a fork's run."""

from decisis.domain.concern import Concern
from decisis.render import phrases
from decisis.render.inert import printable

_LEVELS = {"blocker": "error", "important": "warning", "nit": "notice"}


def command(name: str, message: str, **properties: object) -> str:
    listed = ",".join(f"{key}={_property(str(value))}" for key, value in properties.items())
    return f"::{name}{' ' if listed else ''}{listed}::{_data(message)}"


def annotation(concern: Concern) -> str:
    where = {"file": concern.path, "line": concern.start_line, "endLine": concern.end_line}
    return command(_LEVELS[concern.severity], phrases.plain_message(concern)[:4000], **where, title="decisis")


def _data(text: str) -> str:
    return printable(text).replace("##[", "## [").replace("%", "%25").replace("\n", "%0A")


def _property(text: str) -> str:
    return _data(text).replace(":", "%3A").replace(",", "%2C")
