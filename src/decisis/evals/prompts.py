"""The prompts under test, and the stamps that say which run validated them."""

from datetime import date

import yaml

from decisis.context.prompts import OVERRIDES, Prompts
from decisis.domain.config import ROLES, Config, Role
from decisis.domain.data import data_folder
from decisis.domain.documents import parse_mapping, split_front_matter
from decisis.domain.errors import UsageError
from decisis.domain.workspace import Workspace

_ANSWERED_BY: dict[str, Role] = {
    "referee": "judge",
    "matcher": "judge",
    "editor": "learner",
    "inspector": "verifier",
    "responder": "verifier",
    **{r: r for r in ROLES},
}


def built_in_prompts() -> dict[str, str]:
    files = sorted(data_folder("prompts").glob("*.md"))
    return {file.stem: split_front_matter(file.read_text("utf-8"))[1] for file in files}


def prompts_at(workspace: Workspace, commit: str) -> dict[str, str]:
    prompts = Prompts(workspace, commit)
    return {name: prompts[name] for name in built_in_prompts()}


def model_of(prompt: str, config: Config) -> str:
    return config.model_for(_ANSWERED_BY[prompt]) if prompt in _ANSWERED_BY else config.model


def stamps_at(workspace: Workspace, commit: str) -> dict[str, str]:
    """For each prompt in force, the model that validated it. Empty if none has."""
    stamps, prompts = {}, Prompts(workspace, commit)
    for file in sorted(data_folder("prompts").glob("*.md")):
        override = f"{OVERRIDES}/{file.name}"
        text = prompts.document(file.stem)
        try:
            stamps[file.stem] = str(parse_mapping(split_front_matter(text)[0]).get("validated_model", ""))
        except ValueError as error:
            raise UsageError(f"The front matter of {override} cannot be read: {error}.") from error
    return stamps


def stamped(prompt: str, model: str, day: date) -> str:
    stamp = yaml.safe_dump({"validated_model": model, "validated_on": day})
    return f"---\n{stamp}---\n{prompt}\n"
