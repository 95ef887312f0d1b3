"""Gathers stored results, such as those of several shards."""

from collections.abc import Sequence

from decisis.domain.errors import UsageError
from decisis.evals.cases import Case
from decisis.evals.results import Result, Store, absent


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
