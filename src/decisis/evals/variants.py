"""A variant is one way to review: a config, prompts and switches. Its results can be compared with another's."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass, replace

from decisis.config import Config
from decisis.errors import UsageError
from decisis.knowledge.skills import built_in_skills

# These settings do not affect a review, so changing them does not outdate a stored result.
_IRRELEVANT_SETTINGS = {
    **dict.fromkeys(("learn", "learn_budget_usd", "test_command", "test_timeout_s", "fix_attempts"), True),
    **dict.fromkeys(("review_drafts", "skip_label", "check_run"), True),
    "roles": {"judge", "learner", "fixer"},
}


@dataclass(frozen=True, slots=True)
class Variant:
    config: Config
    prompts: Mapping[str, str]  # Every prompt, by its name.
    name: str = "configured"
    generalist: bool = False
    skills: bool = True

    @property
    def settings(self) -> dict[str, object]:
        """Everything that affects a review, apart from the prompts and the code."""
        built_in = digest([repr(skill) for skill in built_in_skills()])
        config = self.config.model_dump(mode="json", exclude=_IRRELEVANT_SETTINGS)  # type: ignore[arg-type]
        return config | {"generalist": self.generalist, "skills": self.skills and built_in}

    def varied(self, name: str) -> "Variant":
        """This variant with the one difference that a --compare option names."""
        variant = replace(self, name=name)
        match name.split("=", 1):
            case ["generalist"]:
                return replace(variant, generalist=True)
            case ["no-skills"]:
                return replace(variant, skills=False)
            case ["no-verifier"]:
                return replace(variant, config=self.config.but(verify=False))
            case ["model", model] if model:
                roles = {role: own.but(model=None) for role, own in self.config.roles.items()}
                return replace(variant, config=self.config.but(model=model, roles=roles))
        raise UsageError(f"`{name}` cannot be compared. Choose generalist, no-verifier, no-skills or model=NAME.")


def digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:12]
