"""Loads the prompts that ship with decisis, and the repository's overrides of them."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from datetime import date

import yaml

from decisis.config import ROLES, Config, Role
from decisis.errors import UnreadableError, UsageError
from decisis.git.tree import Tree
from decisis.knowledge.bundled import data_folder
from decisis.text.documents import parse_mapping, split_front_matter

OVERRIDES = ".decisis/prompts"

_ROLE_OF_PROMPT: dict[str, Role] = {
    "referee": "judge",
    "matcher": "judge",
    "sorter": "judge",
    "editor": "learner",
    "inspector": "verifier",
    "responder": "verifier",
    **{role: role for role in ROLES},
}


@dataclass(frozen=True)
class Prompts(Mapping[str, str]):
    """Maps a prompt's name to its text. A broken override is an error only in a run that needs it."""

    overrides: Mapping[str, str] = field(default_factory=dict)  # By name, the file's text.
    unreadable: Mapping[str, str] = field(default_factory=dict)  # By name, why the override cannot be read.

    def __getitem__(self, name: str) -> str:
        text = split_front_matter(self._document(name))[1]
        if not text:
            raise UsageError(f"{OVERRIDES}/{name}.md holds no prompt. Write one, or delete the file.")
        return text

    def __iter__(self) -> Iterator[str]:
        return (file.stem for file in sorted(data_folder("prompts").glob("*.md")))

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def validated_model(self, name: str) -> str:
        """The model that the prompt's front matter says it was measured on, or an empty string."""
        try:
            return str(parse_mapping(split_front_matter(self._document(name))[0]).get("validated_model", ""))
        except ValueError as error:
            raise UsageError(f"The front matter of {OVERRIDES}/{name}.md cannot be read: {error}.") from error

    def _document(self, name: str) -> str:
        if name in self.unreadable:
            raise UsageError(f"{OVERRIDES}/{name}.md cannot be read: {self.unreadable[name]}. Mend or delete it.")
        if name in self.overrides:
            return self.overrides[name]
        return (data_folder("prompts") / f"{name}.md").read_text("utf-8")


def load_prompts(tree: Tree) -> Prompts:
    overrides, unreadable = {}, {}
    for name in Prompts():
        if tree.is_file(path := f"{OVERRIDES}/{name}.md"):
            try:
                overrides[name] = tree.text(tree.locate(path))
            except UnreadableError as error:
                unreadable[name] = str(error).rstrip(".")
    return Prompts(overrides, unreadable)


def model_of(prompt: str, config: Config) -> str:
    return config.model_for(_ROLE_OF_PROMPT[prompt]) if prompt in _ROLE_OF_PROMPT else config.model


def stamped(prompt: str, model: str, day: date) -> str:
    """The prompt with front matter that records on which model and day it was measured."""
    stamp = yaml.safe_dump({"validated_model": model, "validated_on": day})
    return f"---\n{stamp}---\n{prompt}\n"
