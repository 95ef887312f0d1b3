"""The prompts: the ones that ship with decisis, unless the repository overrides them."""

from dataclasses import dataclass

from decisis.domain.data import data_folder
from decisis.domain.documents import split_front_matter
from decisis.domain.errors import UnreadableError, UsageError
from decisis.domain.workspace import Workspace

OVERRIDES = ".decisis/prompts"


@dataclass(frozen=True, slots=True)
class Prompts:
    workspace: Workspace
    commit: str

    def __getitem__(self, name: str) -> str:
        override = f"{OVERRIDES}/{name}.md"
        if override not in self.workspace.files(self.commit):
            return split_front_matter((data_folder("prompts") / f"{name}.md").read_text("utf-8"))[1]
        try:
            text = split_front_matter(self.workspace.read(self.commit, override))[1]
        except UnreadableError as error:
            raise UsageError(f"{error} Save it as UTF-8, or delete it.") from error
        if not text:
            raise UsageError(f"{override} holds no prompt. Write one, or delete the file.")
        return text
