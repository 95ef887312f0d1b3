"""What a review is asked to look at, and what it may use."""

import asyncio
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, date, datetime

from decisis.domain.concern import LENSES, Lens
from decisis.domain.knowledge import SkillStore
from decisis.domain.model import Model
from decisis.domain.progress import Progress
from decisis.domain.pulls import Note
from decisis.domain.redaction import Redactor
from decisis.domain.report import Finding
from decisis.domain.workspace import Workspace


@dataclass(frozen=True, slots=True)
class Subject:
    base: str  # The merge base.
    head: str
    rules: str  # The trusted commit: config, instructions, decisions, skills and prompts are read here.
    notes: tuple[Note, ...] = ()
    findings: tuple[Finding, ...] = ()
    lenses: tuple[Lens, ...] = LENSES  # A replay asks only the reviewers whom an edit reaches.
    success: Mapping[str, float] = field(default_factory=dict)  # By skill, from 0 to 1.


@dataclass(frozen=True, slots=True)
class Ports:
    workspace: Workspace
    skills: SkillStore
    model: Model | None  # None makes the review static.
    redact: Redactor = field(default_factory=Redactor)
    progress: Progress = lambda step: None
    stop: asyncio.Event = field(default_factory=asyncio.Event)
    today: date = field(default_factory=lambda: datetime.now(UTC).date())
