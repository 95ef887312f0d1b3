"""The result of reviewing one case, and the folder in which results are stored."""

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


class ConversationUsage(Frozen):
    """What one role's conversation used. The number of requests is its number of turns."""

    role: str
    usage: Usage


class Judgement(Frozen):
    question: str  # A digest of the defects and the concerns that were compared.
    judge: str  # A digest of the model and the prompt.
    matches: tuple[tuple[int, int], ...]  # Pairs of indexes into a case's `expected` and a result's `raised`.
    usage: Usage


class CaseResult(Frozen):
    id: str
    change: str  # The repository and the commits, as `change_of` writes them.
    settings: dict[str, object] = Field(default_factory=dict)
    prompts: dict[str, str] = Field(default_factory=dict)  # A digest of each prompt that a model was sent.
    seconds: float = 0
    conversations: tuple[ConversationUsage, ...] = ()
    report: Report
    judgement: Judgement | None = None

    @property
    def raised(self) -> tuple[Concern, ...]:
        """Every concern of the review, with the posted ones before the dropped ones."""
        return self.report.all_concerns

    @property
    def failed(self) -> bool:
        return self.report.outcome == "failed"

    def differences(self, variant: Variant) -> list[str]:
        """Names the settings and prompts in which the variant differs from the one that gave this result."""
        now = variant.settings
        settings = [f"`{key}`" for key, value in self.settings.items() if now.get(key, value) != value]
        prompts = [name for name, old in self.prompts.items() if digest(variant.prompts.get(name)) != old]
        return [*settings, *(f"the {name} prompt" for name in prompts)]


def change_of(case: Case) -> str:
    return f"{case.repo} {case.base}..{case.head}"


def missing_result(case: Case) -> CaseResult:
    report = Report(outcome="failed", reasons=("There is no result: the case has not been run.",), mode="static")
    return CaseResult(id=case.id, change=change_of(case), report=report)


@dataclass(frozen=True, slots=True)
class ResultStore:
    """Keeps one file for each case, so that any number of runs can fill the same folder."""

    folder: Path

    def subfolder(self, name: str) -> "ResultStore":
        return ResultStore(self.folder / quote(name, safe="="))

    def variants(self) -> list[str]:
        """The names of the comparisons that were run beside the results in this folder."""
        return sorted({unquote(file.parent.name) for file in self.folder.glob("*/*.json")})

    def get(self, case: Case) -> CaseResult | None:
        """Returns None if there is no result, or if the case's id now stands for another change."""
        file = self._file(case.id)
        try:
            result = CaseResult.model_validate_json(file.read_bytes())
        except FileNotFoundError:
            return None
        except ValidationError as error:
            raise UsageError(f"{file} is not a result that this version can read. Delete it.") from error
        return result if result.change == change_of(case) else None

    def put(self, result: CaseResult) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        file = self._file(result.id)
        temporary = file.with_suffix(f".{os.getpid()}.tmp")
        temporary.write_text(result.model_dump_json(indent=1) + "\n", "utf-8")
        temporary.replace(file)

    def _file(self, case_id: str) -> Path:
        return self.folder / f"{quote(case_id, safe='')}.json"


def join_stores(cases: Sequence[Case], stores: Sequence[ResultStore], *, mixed: bool) -> list[CaseResult]:
    """For each case, the first result that did not fail. Unless `mixed`, all must come from the same conditions."""
    results = []
    for case in cases:
        found = [result for store in stores if (result := store.get(case))]
        results.append(min(found, key=lambda result: result.failed, default=missing_result(case)))
    if not mixed:
        _require_same_conditions([result for result in results if not result.failed])
    return results


def _require_same_conditions(results: Sequence[CaseResult]) -> None:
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
