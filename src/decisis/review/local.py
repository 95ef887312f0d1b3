"""Reviews a change in a local clone."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

from decisis.config import config_file
from decisis.context import Context
from decisis.errors import UsageError
from decisis.git.clone import commit_of, local_change, staged_change
from decisis.knowledge.ledger import local_entries
from decisis.knowledge.stats import success_by_skill
from decisis.models import Finding, Report
from decisis.review.cache import review_or_reuse
from decisis.review.given_paths import resolve_paths
from decisis.review.pipeline import run_review
from decisis.review.request import ReviewRequest


def review_local(
    folder: Path,
    base: str | None,
    head: str | None,
    context: Context,
    findings: tuple[Finding, ...] = (),
    *,
    staged: bool = False,
    paths: Sequence[str] = (),
    fresh: bool = False,
) -> Report:
    """Reviews `base` to `head`, which default to the default branch and the work tree.

    With `staged` they default to HEAD and the index. `paths` are as typed in `folder`.
    """
    with local_request(folder, base, head, staged=staged) as request:
        repo = request.repo
        branch = head or repo.git.text("symbolic-ref", "--short", "--quiet", "HEAD", ok=(0, 1))
        context.log.record("", "place", branch=branch or "detached HEAD")
        wanted, notices = resolve_paths(paths, folder, request) if paths else (None, [])
        context = context.configured(repo, request.trusted)
        request = replace(request, findings=findings, paths=wanted)
        report = run_review(request, context, partial(review_or_reuse, fresh=fresh))
        edited = {file.path for file in report.files} & {config_file(repo, request.head)}
        notices += (f"Settings come from the base: this change's {path} is not in force." for path in edited)
        if staged and not base and commit_of(repo.git, "MERGE_HEAD"):
            notices.append("A merge is under way, so what is staged includes the other branch's changes.")
    if staged and not report.files:
        report = report.skipped("Nothing is staged. Use `git add`, or drop --staged.")
    return report.with_notices(*notices)


@contextmanager
def local_request(folder: Path, base: str | None, head: str | None, *, staged: bool = False) -> Iterator[ReviewRequest]:
    """Yields the request for a local change. Its repository is usable only inside the `with` block."""
    if staged and head:
        raise UsageError("--staged and --head both say where the change ends. Give only one.")
    with staged_change(folder, base) if staged else local_change(folder, base, head) as (repo, fork, tip, trusted):
        entries, _ = local_entries(repo.git)
        yield ReviewRequest(repo, fork, tip, trusted, skill_success=success_by_skill(entries))
