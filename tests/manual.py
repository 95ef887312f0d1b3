"""Reads the manual's tables. Run as a module, it writes the config's JSON schema."""

import json
import re
from pathlib import Path

from decisis.config import Config

ROOT = Path(__file__).parents[1]
SCHEMA = ROOT / "config.schema.json"


def table(page, heading):
    """The rows under that first column heading, by each name in their first cell."""
    text = (ROOT / "docs" / page).read_text().split(f"\n| {heading} |")[1].split("\n\n")[0]
    rows = ([cell.strip() for cell in re.split(r"(?<!\\)\|", line)[1:-1]] for line in text.split("\n")[2:] if line)
    return {name: rest for first, *rest in rows for name in re.findall("`([^`]+)`", first)}


def config_schema():
    schema = Config.model_json_schema() | {"title": "decisis config", "description": "For .decisis/config.yml."}
    for key, (_, meaning) in table("configuration.md", "Key").items():
        schema["properties"][key]["description"] = re.sub(r"\[([^\]]+)\]\([^)]+\)", r"\1", meaning)
    schema["properties"]["ignore"]["type"] = ["array", "string"]
    return json.dumps({"$schema": "https://json-schema.org/draft/2020-12/schema", **schema}, indent=2) + "\n"


if __name__ == "__main__":
    SCHEMA.write_text(config_schema())
