"""`decisis fix`: fixes a concern in a local change, and prints or applies the patch."""

import signal
import sys
from pathlib import Path

from pydantic import ValidationError

from decisis.context import Context
from decisis.errors import INTERRUPTED, DecisisError, UsageError
from decisis.fix.pipeline import Repair, attempt_repair, choose_concern, details, headline, require_fixing
from decisis.git.clone import find_clone, resolve
from decisis.git.process import GitError
from decisis.models import WHOLE, Report
from decisis.render.sanitise import printable
from decisis.review.local import local_request
from decisis.review.pipeline import run_review
from decisis.review.request import ReviewRequest
from decisis.runlog import past_runs, read_run

_RECENT_RUNS = 10


def fix_command(
    context: Context,
    folder: Path,
    concern_id: str | None,
    *,
    base: str | None,
    head: str | None,
    staged: bool,
    apply: bool,
    form: str,
) -> int:
    if apply and head and resolve(clone := find_clone(folder), head) != resolve(clone, "HEAD"):
        raise UsageError(f"--apply writes to the work tree, where `{head}` is not checked out. Check it out first.")
    try:
        with local_request(folder, base, head, staged=staged) as request:
            context = context.configured(request.repo, request.trusted)
            require_fixing(context)
            report = _recent_report(context, request, concern_id) or run_review(request, context)
            context.log.record_report(report)
            if context.stop.is_set():
                raise KeyboardInterrupt
            may_have_missed = report.outcome not in WHOLE and concern_id not in {each.id for each in report.concerns}
            if (concern_id and may_have_missed) or not (concern := choose_concern(report.concerns, concern_id)):
                return _nothing_to_fix(context, report, form)
            repair, patch = attempt_repair(concern, request, context)
    except KeyboardInterrupt:
        raise DecisisError(f"{INTERRUPTED} Nothing was changed.") from None
    applied = bool(apply and patch and _apply(context, folder, patch))
    _print(context, repair, patch, applied=applied, form=form)
    return 0 if patch and applied == apply else 3


def _recent_report(context: Context, request: ReviewRequest, concern_id: str | None) -> Report | None:
    """A logged report on this same change that is complete or has the wanted concern. It saves a second review."""
    for file in past_runs(context.env.runs)[:_RECENT_RUNS]:
        try:
            reports = [Report.model_validate(e.get("report")) for e in read_run(file) if e["kind"] == "report"]
        except (UsageError, ValidationError):
            continue
        for report in reports:
            is_whole = (report.outcome, report.mode, report.settings) == ("complete", "model", context.config.digest)
            serves = (is_whole and not report.not_asked) or concern_id in {concern.id for concern in report.concerns}
            if serves and (report.base, report.head) == (request.base, request.head):
                return report
    return None


def _nothing_to_fix(context: Context, report: Report, form: str) -> int:
    is_whole = report.outcome in WHOLE
    why = "The review has no confirmed concern" if is_whole else "The review did not finish"
    reasons = [f"{why}, so nothing was fixed.", *report.reasons]
    if unverified := [concern.id for concern in report.concerns if concern.verdict == "unverified"]:
        reasons.append(f"To fix an unverified concern, name it: {', '.join(unverified)}.")
    if form == "json":
        context.console.json({"outcome": "skipped" if is_whole else "failed", "reasons": reasons, "patch": None})
    context.console.say(" ".join(reasons))
    return 0 if is_whole else 3


def _apply(context: Context, folder: Path, patch: bytes) -> bool:
    """Applies the patch to the work tree. Ctrl-C is ignored meanwhile, so that the patch is never half applied."""
    handlers = {number: signal.signal(number, signal.SIG_IGN) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        find_clone(folder).run("apply", "--whitespace=nowarn", stdin=patch)
    except GitError as error:
        context.console.say(f"The patch does not fit the work tree, which is unchanged. {error}", "red")
        return False
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
    return True


def _print(context: Context, repair: Repair, patch: bytes, *, applied: bool, form: str) -> None:
    # Bytes that are not UTF-8 pass through, or the patch would no longer apply.
    text = context.redact(patch.decode(errors="surrogateescape"))
    if form == "json":
        context.console.json(_as_json(context, repair, text, applied=applied))
    elif not applied:
        sys.stdout.flush()
        sys.stdout.buffer.write((printable(text) if sys.stdout.isatty() else text).encode(errors="surrogateescape"))
        sys.stdout.flush()
    if not applied and text.encode(errors="surrogateescape") != patch:
        context.console.say("A secret is masked in this patch, so it will not apply as printed. Use --apply.", "yellow")
    lines = [headline(repair), *details(repair)]
    if applied:
        lines.append("It has been applied.")
    context.console.say("\n".join(lines))


def _as_json(context: Context, repair: Repair, masked_patch: str, *, applied: bool) -> dict[str, object]:
    facts = {"outcome": repair.outcome, "reasons": repair.reasons, "concern": repair.concern.id, "applied": applied}
    return {
        **context.redact.strings(facts),
        "patch": masked_patch or None,
        "has_test": bool(repair.patch and repair.patch.has_test),
        "needs_test_edits": bool(repair.patch and repair.patch.needs_test_edits),
        "usage": repair.usage.model_dump(),
    }
