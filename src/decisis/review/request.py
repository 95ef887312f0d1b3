"""The input of a review: the commits to compare, and whatever the caller knows about them."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from decisis.git.repository import Repository
from decisis.knowledge.load import Knowledge
from decisis.llm.budget import Budget
from decisis.models import LENSES, Comment, Concern, Finding, LastReviewed, Lens, Note, Overview
from decisis.text.paths import ancestors


@dataclass(frozen=True, slots=True)
class ReviewRequest:
    repo: Repository
    base: str  # The merge base.
    head: str
    trusted: str  # Instructions, decisions, skills and prompts come from this commit, never from the head.
    findings: tuple[Finding, ...] = ()  # What other tools have reported.
    skill_success: Mapping[str, float] = field(default_factory=dict)  # Each skill's success rate, from 0 to 1.
    paths: frozenset[str] | None = None  # Only these files and folders are reviewed. The root is the empty string.

    # A pull request adds these.
    notes: tuple[Note, ...] = ()
    focus: str = ""  # What a maintainer asked the reviewers to look at.
    comments: tuple[Comment, ...] = ()  # What people have written on the pull request.
    last_reviewed: LastReviewed | None = None  # None asks for a review of the whole change.
    earlier_concerns: tuple[Concern, ...] = ()  # The concerns of earlier runs, in any state, the oldest first.
    earlier_overview: Overview | None = None  # What the last review said that the change does.
    other_jobs_ids: frozenset[str] = frozenset()  # The ids of the earlier concerns that belong only to other CI jobs.

    # A replay or an eval adds these.
    knowledge: Knowledge | None = None  # Replaces the trusted commit's skills, decisions and prompts.
    budget: Budget | None = None  # By default, the review gets a new budget of `budget_usd`.
    lenses: tuple[Lens, ...] = LENSES
    generalist: bool = False  # Asks one general reviewer instead of one for each lens.

    def asks_for(self, *files: str) -> bool:
        """Whether any of these files is among the given paths, or below one."""
        return self.paths is None or any(not self.paths.isdisjoint((file, *ancestors(file))) for file in files)
