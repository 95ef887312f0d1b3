"""A repair, in words."""

from decisis.domain.words import counted
from decisis.fix.pipeline import Repair
from decisis.render import phrases


def headline(repair: Repair) -> str:
    return repair.patch.summary if repair.patch else "No patch was good enough, so nothing was changed."


def proof(repair: Repair) -> list[str]:
    cost = f"Cost: {phrases.cost(repair.usage)}."
    if not (patch := repair.patch):
        return [*repair.reasons, cost]
    test = "It adds a test that fails without it." if patch.has_proof else "No test shows the defect without it."
    lines = [f"The fix changes {counted(patch.size, 'line')}, and the tests pass. {test}"]
    if patch.needs_test_edits:
        lines.append("It also edits existing tests, which fail with it otherwise. Check those.")
    return [*lines, f"Verifier: {repair.note}", cost]
