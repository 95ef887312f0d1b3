"""The prompts: the ones that ship with decisis, unless the repository overrides them."""

from dataclasses import dataclass
from datetime import date
from functools import cached_property

import yaml

from decisis.config import ROLES, Config, Role
from decisis.errors import UnreadableError, UsageError
from decisis.git.repository import Repository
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
class Prompts:
    repo: Repository
    commit: str

    def __getitem__(self, name: str) -> str:
        text = split_front_matter(self.document(name))[1]
        if not text:
            raise UsageError(f"{OVERRIDES}/{name}.md holds no prompt. Write one, or delete the file.")
        return text

    def document(self, name: str) -> str:
        """The prompt with its front matter."""
        override = f"{OVERRIDES}/{name}.md"
        if not self._tree.is_file(override):
            return (data_folder("prompts") / f"{name}.md").read_text("utf-8")
        try:
            return self.repo.read(self.commit, self._tree.locate(override))
        except UnreadableError as error:
            raise UsageError(f"{override} cannot be read: {str(error).rstrip('.')}. Mend or delete it.") from error

    @cached_property
    def _tree(self) -> Tree:
        return Tree(self.repo, self.commit)


def built_in_prompts() -> dict[str, str]:
    files = sorted(data_folder("prompts").glob("*.md"))
    return {file.stem: split_front_matter(file.read_text("utf-8"))[1] for file in files}


def prompts_at(repo: Repository, commit: str) -> dict[str, str]:
    prompts = Prompts(repo, commit)
    return {name: prompts[name] for name in built_in_prompts()}


def model_of(prompt: str, config: Config) -> str:
    return config.model_for(_ANSWERED_BY[prompt]) if prompt in _ANSWERED_BY else config.model


def stamps_at(repo: Repository, commit: str) -> dict[str, str]:
    """For each prompt in force, the model that validated it. Empty if none has."""
    stamps, prompts = {}, Prompts(repo, commit)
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
