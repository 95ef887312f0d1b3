"""What a review is asked to look at."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from decisis.git.repository import Repository
from decisis.knowledge.load import Knowledge
from decisis.llm.budget import Budget
from decisis.models import LENSES, Comment, Concern, Finding, LastReviewed, Lens, Note


@dataclass(frozen=True, slots=True)
class ReviewRequest:
    repo: Repository
    base: str  # The merge base.
    head: str
    trusted: str  # The commit whose instructions, decisions, skills and prompts apply. The head's never do.
    findings: tuple[Finding, ...] = ()  # What other tools have reported.
    skill_success: Mapping[str, float] = field(default_factory=dict)  # By skill, from 0 to 1. It orders them.

    # A pull request adds these.
    notes: tuple[Note, ...] = ()
    focus: str = ""  # What a maintainer asked the reviewers to look at.
    comments: tuple[Comment, ...] = ()  # People's.
    last_reviewed: LastReviewed | None = None  # None asks for a review of the whole change.
    earlier_concerns: tuple[Concern, ...] = ()  # In any state, the oldest first.
    of_other_jobs: frozenset[str] = frozenset()  # The ids of those earlier concerns that only other jobs have.

    # A replay or an eval adds these.
    knowledge: Knowledge | None = None  # In place of the trusted commit's skills, decisions and prompts.
    budget: Budget | None = None  # In place of a new one of `budget_usd`.
    lenses: tuple[Lens, ...] = LENSES
    generalist: bool = False  # One reviewer in place of three.
