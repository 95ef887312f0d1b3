"""Reviews a change in a local clone."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from decisis.config import config_file
from decisis.context import Context
from decisis.git.clone import local_change
from decisis.knowledge.ledger import local_entries
from decisis.knowledge.stats import success_by_skill
from decisis.models import Finding, Report
from decisis.review.pipeline import run_review
from decisis.review.request import ReviewRequest


def review_local(
    folder: Path, base: str | None, head: str | None, context: Context, findings: tuple[Finding, ...] = ()
) -> Report:
    """Reviews `base` to `head`, which default to the default branch and the work tree."""
    with local_request(folder, base, head) as request:
        report = run_review(replace(request, findings=findings), context.configured(request.repo, request.trusted))
        edited = {file.path for file in report.files} & {config_file(request.repo, request.head)}
    return report.with_notices(
        *(f"Settings come from the base: this change's {path} is not in force." for path in edited)
    )


@contextmanager
def local_request(folder: Path, base: str | None, head: str | None) -> Iterator[ReviewRequest]:
    """Yields the request for a local change. Its repository is usable only inside the `with` block."""
    with local_change(folder, base, head) as (repo, merge_base, tip, trusted):
        entries, _ = local_entries(repo.git)
        yield ReviewRequest(repo, merge_base, tip, trusted, skill_success=success_by_skill(entries))
