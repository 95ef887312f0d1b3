"""What a review is asked to look at, and what it may use."""

import asyncio
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import UTC, date, datetime

from decisis.git.repository import Repository
from decisis.knowledge.ranking import SkillStore
from decisis.llm.messages import Model
from decisis.models import LENSES, Comment, Concern, Finding, LastReviewed, Lens, Note
from decisis.runlog import Journal, NoJournal, Progress
from decisis.text.masking import Redactor


@dataclass(frozen=True, slots=True)
class Past:
    """What has happened on a pull request so far."""

    reading: LastReviewed | None = None  # None asks for a review of the whole change.
    concerns: tuple[Concern, ...] = ()  # In any state, the oldest first.
    others: frozenset[str] = frozenset()  # The ids of those that only other jobs have.
    remarks: tuple[Comment, ...] = ()  # People's.


@dataclass(frozen=True, slots=True)
class Subject:
    base: str  # The merge base.
    head: str
    rules: str  # The trusted commit: config, instructions, decisions, skills and prompts are read here.
    notes: tuple[Note, ...] = ()
    findings: tuple[Finding, ...] = ()
    lenses: tuple[Lens, ...] = LENSES  # A replay asks only the reviewers whom an edit reaches.
    success: Mapping[str, float] = field(default_factory=dict)  # By skill, from 0 to 1.
    generalist: bool = False  # One reviewer in place of three, for comparisons.
    focus: str = ""  # What a maintainer asked for.
    past: Past = field(default_factory=Past)


@dataclass(frozen=True, slots=True)
class Ports:
    repo: Repository
    skills: SkillStore
    model: Model | None  # None makes the review static.
    redact: Redactor = field(default_factory=Redactor)
    progress: Progress = lambda step: None
    stop: asyncio.Event = field(default_factory=asyncio.Event)
    journal: Journal = field(default_factory=NoJournal)
    today: date = field(default_factory=lambda: datetime.now(UTC).date())
    # A review calls it once there is something to read. It returns the seconds it took, which no time limit counts.
    load_model: Callable[[], float] = lambda: 0
