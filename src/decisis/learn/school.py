"""What learning works with."""

from dataclasses import dataclass

from decisis.domain.blame import Blame
from decisis.domain.config import Config
from decisis.domain.history import Branches, History
from decisis.domain.pulls import Merges
from decisis.domain.workspace import Workspace
from decisis.learn.shelf import Shelf


@dataclass(frozen=True, slots=True)
class School:
    workspace: Workspace
    history: History
    blame: Blame
    branches: Branches
    host: Merges | None  # None when there is only git.
    config: Config
    branch: str  # The default branch.
    tip: str
    repo_url: str = ""

    def shelf(self, tip: str | None = None) -> Shelf:
        return Shelf(self.workspace, tip or self.tip, self.config.skills_dir)

    def commit_url(self, commit: str) -> str:
        return f"{self.repo_url}/commit/{commit}" if self.repo_url else commit
