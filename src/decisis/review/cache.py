"""Keeps complete local reviews on disk, so that reviewing an unchanged change again calls no model.

An entry is one file, named by a digest of all that the review depends on. It holds a checksum and the masked report.
Whatever goes wrong with the folder or an entry costs only a new review.
"""

import hashlib
import json
import os
import sys
import tempfile
from contextlib import suppress
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path

import decisis
from decisis.context import Context
from decisis.knowledge.bundled import data_folder
from decisis.models import NOT_ASKED, Concern, Report, Usage
from decisis.review.gather import gather_knowledge
from decisis.review.pipeline import review
from decisis.review.request import ReviewRequest
from decisis.review.scope import find_scope

KEPT_REVIEWS = 200
_KEPT_BYTES = 50_000_000
_PACKAGES = ("decisis", "ruff", "ast-grep-py")  # The last two decide what the static checks find.
_REUSED = "This review is reused: the same change was reviewed before with the same settings. --fresh reviews it again."


async def review_or_reuse(request: ReviewRequest, context: Context, *, fresh: bool) -> Report:
    """Like `review`, but returns the stored report if there is one. With `fresh`, a new review replaces it."""
    if context.mode == "static":
        return await review(request, context)
    entry = context.env.reviews / _key(request, context)
    if not fresh and (stored := _load(entry)):
        return _as_reused(stored, request, context)
    report = await review(request, context)
    was_steered = any(event["kind"] == "note" for event in context.log.events)  # By a note from the live page.
    if report.outcome == "complete" and not report.has_failed_check and not was_steered:
        with suppress(OSError):
            _store(entry, report)
            _prune(entry.parent)
    return report


def _key(request: ReviewRequest, context: Context) -> str:
    """A digest of all that could change the result.

    It has no commit id. Of the trusted commit it has only what the review takes from there, so other work can land on
    the default branch meanwhile.
    """
    repo, config = request.repo, context.config
    scope = find_scope(request, context)
    knowledge = gather_knowledge(scope, request, context)
    is_narrowed = any(file.reason == NOT_ASKED for file in scope.statuses)
    inputs = (
        repo.git.text("rev-parse", f"{request.base}^{{tree}}", f"{request.head}^{{tree}}"),
        repo.messages(request.base, request.head),
        scope.statuses,
        sorted(scope.left_out),
        sorted(request.paths or ()) if is_narrowed else [],
        scope.findings,
        scope.notices,
        replace(knowledge, skills=dict(sorted(knowledge.skills.items()))),
        {name: request.skill_success.get(name) for name in sorted(knowledge.skills)},
        config.but(fail_on="never", min_severity=config.shown_from),  # Otherwise `fail_on` only sets the exit code.
        config.shared_problems,  # What could be read of the shared repositories is in `knowledge` and `config`.
        context.env.endpoint,
        _program(),
    )
    return _digest(ascii(inputs).encode())


def _program() -> list[str]:
    """Identifies decisis itself. A version is not enough, because an install from git changes without a new one."""
    files = [*Path(decisis.__file__).parent.rglob("*.py")]
    files += [file for name in ("prompts", "skills") for file in data_folder(name).rglob("*") if file.is_file()]
    return [sys.version, *map(version, _PACKAGES), *(_digest(file.read_bytes()) for file in sorted(files))]


def _as_reused(stored: Report, request: ReviewRequest, context: Context) -> Report:
    """Makes a stored report one of this run, which may have other commits with the same files, and cost nothing."""

    def at_head(concerns: tuple[Concern, ...]) -> tuple[Concern, ...]:
        return tuple(concern.but(commit=request.head) for concern in concerns)

    commits = {"base": request.base, "head": request.head}
    return stored.with_notices(_REUSED).but(
        **commits,
        reading=stored.reading and stored.reading.but(**commits),
        concerns=at_head(stored.concerns),
        questions=at_head(stored.questions),
        dropped=at_head(stored.dropped),
        usage=Usage(),
        reused=True,
        fail_on=context.config.fail_on,
    )


def _load(entry: Path) -> Report | None:
    try:
        checksum, _, body = entry.read_bytes().partition(b"\n")
        if checksum != _checksum(entry, body):
            return None
        os.utime(entry)  # `_prune` keeps the entries that were used last.
        return Report.model_validate(json.loads(body))
    except (OSError, ValueError):
        return None


def _store(entry: Path, report: Report) -> None:
    """The entry appears whole or not at all, and only its owner can read it."""
    body = json.dumps(report.model_dump()).encode()  # The JSON report would lose the verdicts of dropped concerns.
    entry.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    entry.parent.chmod(0o700)
    descriptor, draft = tempfile.mkstemp(dir=entry.parent)
    with os.fdopen(descriptor, "wb") as file:
        file.write(_checksum(entry, body) + b"\n" + body)
    Path(draft).replace(entry)


def _prune(folder: Path) -> None:
    """Deletes the files that were used longest ago, down to the limits. Another run may be doing the same."""
    files = {}
    for file in folder.iterdir():
        with suppress(OSError):
            files[file] = file.stat()
    total = 0
    for number, file in enumerate(sorted(files, key=lambda file: -files[file].st_mtime_ns), 1):
        total += files[file].st_size
        if number > KEPT_REVIEWS or total > _KEPT_BYTES:
            with suppress(OSError):
                file.unlink()


def _checksum(entry: Path, body: bytes) -> bytes:
    """Covers the name too, so that a report under another's name does not count."""
    return _digest(entry.name.encode() + body).encode()


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
