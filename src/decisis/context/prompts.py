"""The prompts: the ones that ship with decisis, unless the repository overrides them."""

from dataclasses import dataclass
from functools import cached_property

from decisis.domain.data import data_folder
from decisis.domain.documents import split_front_matter
from decisis.domain.errors import UnreadableError, UsageError
from decisis.domain.tree import Tree
from decisis.domain.workspace import Workspace

OVERRIDES = ".decisis/prompts"


@dataclass(frozen=True)
class Prompts:
    workspace: Workspace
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
            return self.workspace.read(self.commit, self._tree.locate(override))
        except UnreadableError as error:
            raise UsageError(f"{override} cannot be read: {str(error).rstrip('.')}. Mend or delete it.") from error

    @cached_property
    def _tree(self) -> Tree:
        return Tree(self.workspace, self.commit)
