"""The prompts under test, and the stamps that say which run validated them."""

from datetime import date

import yaml

from decisis.context.prompts import Prompts
from decisis.domain.data import data_folder
from decisis.domain.documents import split_front_matter
from decisis.domain.workspace import Workspace

OVERRIDES = ".decisis/prompts"


def built_in_prompts() -> dict[str, str]:
    files = sorted(data_folder("prompts").glob("*.md"))
    return {file.stem: split_front_matter(file.read_text("utf-8"))[1] for file in files}


def prompts_at(workspace: Workspace, commit: str) -> dict[str, str]:
    return {name: Prompts(workspace, commit)[name] for name in built_in_prompts()}


def stamped(prompt: str, model: str, day: date) -> str:
    stamp = yaml.safe_dump({"validated_model": model, "validated_on": day})
    return f"---\n{stamp}---\n{prompt}\n"
