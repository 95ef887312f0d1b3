"""Takes the overview of a change from the contract reviewer's answer: what it does, and whether it meets its issues."""

import contextlib
from collections.abc import Mapping, Sequence
from typing import Any

from pydantic import ValidationError

from decisis.models import IssueFit, Note, Overview
from decisis.review.answers import LinkedIssue
from decisis.text.words import cut

_SUMMARY_CHARACTERS = 1_200
_LACKING_CHARACTERS = 400


def read_overview(answer: Mapping[str, Any], notes: Sequence[Note]) -> Overview | None:
    """Returns None if there is no usable summary. That costs the review nothing, so no repair is asked for."""
    summary, items = answer.get("summary"), answer.get("issues")
    if not isinstance(summary, str) or not summary.strip():
        return None
    judged = {}
    for item in items if isinstance(items, list) else ():
        with contextlib.suppress(ValidationError):
            linked = LinkedIssue.model_validate(item)
            judged[linked.issue.strip().removeprefix("#").lower()] = linked
    # The list is GitHub's, so the model can neither invent an issue nor pass over one.
    issues = (_fit(note.issue, judged.get(note.issue.removeprefix("#").lower())) for note in notes if note.issue)
    return Overview(summary=cut(" ".join(summary.split()), _SUMMARY_CHARACTERS), issues=tuple(issues))


def _fit(issue: str, judged: LinkedIssue | None) -> IssueFit:
    if judged is None:
        return IssueFit(issue=issue, met="unknown")
    lacking = "" if judged.met == "yes" else cut(" ".join(judged.lacking.split()), _LACKING_CHARACTERS)
    return IssueFit(issue=issue, met=judged.met, lacking=lacking)
