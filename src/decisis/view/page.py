"""Builds the page of a run or of the skill library, as one HTML file that loads nothing from elsewhere."""

import base64
import hashlib
import json
from collections.abc import Sequence
from importlib.resources import files
from typing import Literal

from decisis.runlog import Event
from decisis.view.report import page_events

_STYLES = {"run": ("page.css", "run.css"), "library": ("page.css", "library.css")}
_SCRIPTS = {
    "run": ("dom.js", "concern.js", "files.js", "report.js", "navigation.js", "live.js", "lanes.js", "run.js"),
    "library": ("dom.js", "library.js"),
}


def run_page(events: Sequence[Event]) -> str:
    return build_page("run", {"events": page_events(events)})


def build_page(kind: Literal["run", "library"], data: object) -> str:
    """Embeds the data as JSON. The scripts insert it only as text, so it cannot inject markup."""
    style, script = "".join(map(asset, _STYLES[kind])), "".join(map(asset, _SCRIPTS[kind]))
    policy = (
        f"default-src 'none'; style-src '{_digest(style)}'; script-src '{_digest(script)}'; "
        "connect-src 'self'; worker-src 'self'; img-src data:; base-uri 'none'; form-action 'none'"
    )
    payload = json.dumps(data).replace("<", r"\u003c")
    return (
        '<!doctype html>\n<html lang="en"><head><meta charset="utf-8">\n'
        f'<meta http-equiv="Content-Security-Policy" content="{policy}">\n'
        '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
        '<meta name="referrer" content="no-referrer"><link rel="icon" href="data:,">\n'
        f"<title>decisis</title><style>{style}</style></head><body>\n"
        f'<script type="application/json" id="data">{payload}</script>\n<script>{script}</script></body></html>\n'
    )


def asset(name: str) -> str:
    return (files("decisis.view") / name).read_text("utf-8")


def _digest(text: str) -> str:
    return f"sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}"
