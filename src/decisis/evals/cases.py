"""Reads a file of cases. A case is a past change, with the defects that it is known to have."""

from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Annotated, Self

from pydantic import ConfigDict, Field, PositiveInt, ValidationError, field_validator, model_validator

from decisis.errors import UsageError
from decisis.llm.question import explain
from decisis.models import Frozen, Lens

Sha = Annotated[str, Field(pattern=r"^[0-9a-f]{7,64}$")]


class Defect(Frozen):
    model_config = ConfigDict(extra="ignore")

    path: str
    start_line: PositiveInt  # Lines are counted in the change's head commit.
    end_line: PositiveInt
    lens: Lens | None = None  # A mined defect may have none.
    summary: str = ""
    fix: str | None = None  # The commit that later fixed it.

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.end_line < self.start_line:
            raise ValueError("end_line lies before start_line")
        return self


class Case(Frozen):
    model_config = ConfigDict(extra="ignore")

    id: str = Field(min_length=1, max_length=80)
    repo: str = Field(pattern=r"^[\w.-]+/[\w.-]+$")
    base: Sha
    head: Sha
    title: str = ""
    expected: tuple[Defect, ...]  # A case without defects is a control: a review of it should be silent.

    @field_validator("repo")
    @classmethod
    def _no_dot_parts(cls, repo: str) -> str:
        if {".", ".."} & set(repo.split("/")):
            raise ValueError("it must be owner/name")
        return repo


def chosen_cases(file: Path, ids: Sequence[str] | None) -> list[Case]:
    """The cases that the --case options name, each of which may be a list with commas."""
    return choose(read_cases(file), [case_id for listed in ids or () for case_id in listed.split(",")])


def read_cases(file: Path) -> list[Case]:
    try:
        lines = file.read_text("utf-8-sig").split("\n")
    except (OSError, UnicodeError) as error:
        cause = error.strerror if isinstance(error, OSError) else "it is not UTF-8"
        raise UsageError(f"The cases in {file} cannot be read: {cause}.") from error
    cases: dict[str, Case] = {}
    for number, line in enumerate(lines, 1):
        if not line.strip():
            continue
        try:
            case = Case.model_validate_json(line)
        except ValidationError as error:
            raise UsageError(f"Line {number} of {file} is not a case: {explain(error)}.") from error
        if cases.setdefault(case.id.casefold(), case) is not case:  # Ids become file names, which may ignore case.
            raise UsageError(f"Line {number} of {file} repeats the id `{case.id}`. Give each case its own.")
    if not cases:
        raise UsageError(f"{file} holds no case. `decisis eval mine` writes some from a repository's history.")
    return list(cases.values())


def choose(cases: Sequence[Case], ids: Collection[str]) -> list[Case]:
    """The cases with these ids, or all if none is given."""
    if unknown := sorted(set(ids) - {case.id for case in cases}):
        raise UsageError(f"There is no case `{unknown[0]}` in this file. Check --case.")
    return [case for case in cases if not ids or case.id in ids]
