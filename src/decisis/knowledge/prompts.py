"""The prompts: the ones that ship with decisis, unless the repository overrides them."""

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

_ANSWERED_BY: dict[str, Role] = {
    "referee": "judge",
    "matcher": "judge",
    "editor": "learner",
    "inspector": "verifier",
    "responder": "verifier",
    **{r: r for r in ROLES},
}


@dataclass(frozen=True)
class Prompts(Mapping[str, str]):
    """By name, each prompt without its front matter. A bad override is an error only for a run that needs it."""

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
        """The model on which the prompt was measured, by its front matter. Empty if there is none."""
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
    return config.model_for(_ANSWERED_BY[prompt]) if prompt in _ANSWERED_BY else config.model


def stamped(prompt: str, model: str, day: date) -> str:
    stamp = yaml.safe_dump({"validated_model": model, "validated_on": day})
    return f"---\n{stamp}---\n{prompt}\n"
