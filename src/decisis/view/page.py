"""Builds the page of a run or of the skill library, as one HTML file that loads nothing from elsewhere."""

import base64
import hashlib
import json
from importlib.resources import files
from typing import Literal


def build_page(kind: Literal["run", "library"], data: object) -> str:
    """Embeds the data as JSON. The scripts insert it only as text, so it cannot inject markup."""
    style, script = (
        _asset("page.css") + (_asset("library.css") if kind == "library" else ""),
        _asset("dom.js") + _asset(f"{kind}.js"),
    )
    policy = (
        f"default-src 'none'; style-src '{_digest(style)}'; script-src '{_digest(script)}'; "
        "connect-src 'self'; img-src data:; base-uri 'none'; form-action 'none'"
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


def _asset(name: str) -> str:
    return (files("decisis.view") / name).read_text("utf-8")


def _digest(text: str) -> str:
    return f"sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}"
