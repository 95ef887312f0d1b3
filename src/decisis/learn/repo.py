"""The repository that learns: its git objects, its code host, its config and its default branch."""

from dataclasses import dataclass

from decisis.domain.blame import Blame
from decisis.domain.config import Config
from decisis.domain.history import Branches, History
from decisis.domain.pulls import Merges
from decisis.domain.workspace import Workspace
from decisis.learn.shelf import Shelf


@dataclass(frozen=True, slots=True)
class Repo:
    workspace: Workspace
    history: History
    blame: Blame
    branches: Branches
    host: Merges | None  # None when there is only git.
    config: Config
    branch: str  # The default branch.
    tip: str
    url: str = ""

    def shelf(self, tip: str | None = None) -> Shelf:
        return Shelf(self.workspace, tip or self.tip, self.config.skills_dir)

    def commit_url(self, commit: str) -> str:
        return f"{self.url}/commit/{commit}" if self.url else commit
