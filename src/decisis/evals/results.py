"""What is kept of each case, and the folder that keeps it."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote, unquote

from pydantic import Field, ValidationError

from decisis.errors import UsageError
from decisis.evals.cases import Case
from decisis.evals.variants import Variant, digest
from decisis.models import Concern, Frozen, Report, Usage


class Spending(Frozen):
    """Of one conversation. Its `requests` are its turns."""

    role: str
    usage: Usage


class Judgement(Frozen):
    question: str  # A digest of the defects and the concerns that were compared.
    judge: str  # A digest of the model and the prompt.
    matches: tuple[tuple[int, int], ...]  # Indexes into a case's `expected` and a result's `raised`.
    usage: Usage


class Result(Frozen):
    id: str
    change: str
    settings: dict[str, object] = Field(default_factory=dict)
    prompts: dict[str, str] = Field(default_factory=dict)  # Digests of those that a model was sent.
    seconds: float = 0
    conversations: tuple[Spending, ...] = ()
    report: Report
    judgement: Judgement | None = None

    @property
    def raised(self) -> tuple[Concern, ...]:
        """The posted concerns come first."""
        return self.report.all_concerns

    @property
    def failed(self) -> bool:
        return self.report.outcome == "failed"

    def differences(self, variant: Variant) -> list[str]:
        """The settings and prompts that have changed since."""
        now = variant.settings
        settings = [f"`{key}`" for key, value in self.settings.items() if now.get(key, value) != value]
        prompts = [name for name, old in self.prompts.items() if digest(variant.prompts.get(name)) != old]
        return [*settings, *(f"the {name} prompt" for name in prompts)]


def change_of(case: Case) -> str:
    return f"{case.repo} {case.base}..{case.head}"


def absent(case: Case) -> Result:
    report = Report(outcome="failed", reasons=("There is no result: the case has not been run.",), mode="static")
    return Result(id=case.id, change=change_of(case), report=report)


@dataclass(frozen=True, slots=True)
class Store:
    """A file for each case, so that any number of runs can fill one folder."""

    folder: Path

    def under(self, name: str) -> "Store":
        return Store(self.folder / quote(name, safe="="))

    def variants(self) -> list[str]:
        """The names of the comparisons that were run beside the results in this folder."""
        return sorted({unquote(file.parent.name) for file in self.folder.glob("*/*.json")})

    def get(self, case: Case) -> Result | None:
        """None also when the id now stands for another change."""
        file = self._file(case.id)
        try:
            result = Result.model_validate_json(file.read_bytes())
        except FileNotFoundError:
            return None
        except ValidationError as error:
            raise UsageError(f"{file} is not a result that this version can read. Delete it.") from error
        return result if result.change == change_of(case) else None

    def put(self, result: Result) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        file = self._file(result.id)
        draft = file.with_suffix(f".{os.getpid()}.tmp")
        draft.write_text(result.model_dump_json(indent=1) + "\n", "utf-8")
        draft.replace(file)

    def _file(self, case_id: str) -> Path:
        return self.folder / f"{quote(case_id, safe='')}.json"


def gather(cases: Sequence[Case], stores: Sequence[Store], *, mixed: bool) -> list[Result]:
    """For each case the first result that did not fail. Unless `mixed`, all must come from the same conditions."""
    results = []
    for case in cases:
        found = [result for store in stores if (result := store.get(case))]
        results.append(min(found, key=lambda result: result.failed, default=absent(case)))
    if not mixed:
        _require_alike([result for result in results if not result.failed])
    return results


def _require_alike(results: Sequence[Result]) -> None:
    seen: dict[str, tuple[object, str]] = {}
    for result in results:
        conditions = {f"`{key}`": value for key, value in result.settings.items()}
        conditions |= {f"the {name} prompt": value for name, value in result.prompts.items()}
        conditions |= {"the judge": result.judgement.judge} if result.judgement else {}
        for what, value in conditions.items():
            first, case = seen.setdefault(what, (value, result.id))
            if first != value:
                raise UsageError(
                    f"The results of {case} and {result.id} differ in {what}. "
                    "Run one of them again, or count them together with --reuse."
                )
