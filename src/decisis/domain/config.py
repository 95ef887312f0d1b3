"""The settings of a run."""

import zlib
from collections.abc import Iterable
from typing import Annotated, Any, Literal, get_args

from pydantic import BeforeValidator, Field, NonNegativeInt, PositiveInt, field_validator

from decisis.domain.base import Frozen
from decisis.domain.concern import Concern, Severity, reaches
from decisis.domain.patterns import path_matcher, split_patterns
from decisis.domain.usage import Price

Role = Literal["correctness", "performance", "contract", "verifier", "judge", "learner", "fixer"]
ROLES: tuple[Role, ...] = get_args(Role)
Effort = Literal["low", "medium", "high", "xhigh", "max"]
FailOn = Literal[Severity, "never"]
AnyCase = BeforeValidator(lambda value: value.strip().lower() if isinstance(value, str) else value)
Limit = Annotated[float, Field(gt=0, allow_inf_nan=False)]


def fails(concerns: Iterable[Concern], fail_on: FailOn) -> bool:
    return fail_on != "never" and any(reaches(concern.severity, fail_on) for concern in concerns)


class RoleSettings(Frozen):
    model: str | None = None
    effort: Annotated[Effort | None, AnyCase] = None


class Config(Frozen):
    model: str = "claude-sonnet-5-6"
    effort: Annotated[Effort, AnyCase] = "high"
    roles: dict[Role, RoleSettings] = Field(default_factory=dict)
    budget_usd: Limit = 5
    timeout_s: Limit = 1200
    max_turns: PositiveInt = 20
    concurrency: PositiveInt = 15
    ignore: tuple[str, ...] = ()
    max_comments: NonNegativeInt = 10
    min_severity: Annotated[Severity, AnyCase] = "important"
    fail_on: Annotated[FailOn, AnyCase] = "never"
    language: str = "English"
    verify: bool = True
    review_drafts: bool = False
    skip_label: str = "decisis-skip"
    check_run: bool = False
    skills_dir: str = ".claude/skills"
    learn: Annotated[Literal["pr", "commit", "off"], AnyCase] = "pr"
    learn_budget_usd: Limit = 10
    test_command: str = ""
    test_timeout_s: Limit = 600
    fix_attempts: Annotated[int, Field(ge=1, le=10)] = 3
    strict_tools: bool = True
    prices: dict[str, Price] = Field(default_factory=dict)

    @field_validator("ignore", mode="before")
    @classmethod
    def _one_string(cls, value: Any) -> Any:
        return split_patterns(value) if isinstance(value, str) else value

    @field_validator("ignore")
    @classmethod
    def _valid_patterns(cls, patterns: tuple[str, ...]) -> tuple[str, ...]:
        path_matcher(patterns)
        return patterns

    @field_validator("skills_dir")
    @classmethod
    def _inside_the_repository(cls, folder: str) -> str:
        parts = [part for part in folder.replace("\\", "/").split("/") if part not in ("", ".")]
        if not parts or folder.startswith("/") or ".." in parts or ".git" in map(str.lower, parts):
            raise ValueError("it must name a folder inside the repository")
        return "/".join(parts)

    @property
    def wants_model(self) -> bool:
        return self.model.lower() != "none"

    @property
    def shown_from(self) -> Severity:
        """Whatever can fail the run is also shown."""
        if self.fail_on == "never" or reaches(self.fail_on, self.min_severity):
            return self.min_severity
        return self.fail_on

    @property
    def digest(self) -> str:
        """Of the settings that decide what is reported. A review under others does not stand in for this one."""
        return f"{zlib.crc32(repr((self.shown_from, self.ignore, self.verify)).encode()):08x}"

    def fails(self, concerns: Iterable[Concern]) -> bool:
        return fails(concerns, self.fail_on)

    def model_for(self, role: Role) -> str:
        return self.roles.get(role, RoleSettings()).model or self.model

    def effort_for(self, role: Role) -> Effort:
        return self.roles.get(role, RoleSettings()).effort or self.effort
