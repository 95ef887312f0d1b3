"""Delimits the parts of a prompt."""

import hashlib
import json


def block(tag: str, text: str, **attributes: str) -> str:
    """The tag carries a digest of all it encloses, so no text can contain its own closing tag."""
    # As JSON with its angle brackets escaped, a value such as a file name cannot end the opening tag.
    pairs = "".join(f" {key}={json.dumps(value, ensure_ascii=False)}" for key, value in attributes.items())
    pairs = pairs.replace("<", r"\u003c").replace(">", r"\u003e")
    name = f"{tag}-{hashlib.sha256((pairs + text).encode(errors='replace')).hexdigest()[:16]}"
    return f"<{name}{pairs}>\n{text}\n</{name}>"


def json_block(value: object, **attributes: str) -> str:
    return block("data", json.dumps(value, indent=1, ensure_ascii=False), **attributes)
