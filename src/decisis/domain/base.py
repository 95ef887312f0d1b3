"""The base of every validated value."""

from pydantic import BaseModel, ConfigDict


class Frozen(BaseModel):
    # A run uses few of the models, so each validator is built when it is first needed.
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)
