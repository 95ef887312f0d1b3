"""The `fix` command, and what `/decisis fix` does once it has been accepted."""

import signal
import sys
from collections.abc import Sequence
from pathlib import Path

from pydantic import ValidationError

from decisis.context import Context
from decisis.errors import INTERRUPTED, DecisisError, UsageError
from decisis.fix.pipeline import Repair, fix_concern, headline, proof
from decisis.fix.worktree import Suite, Worktrees
from decisis.git.clone import find_clone, resolve
from decisis.git.process import GitError
from decisis.models import WHOLE, Concern, Report
from decisis.render.sanitise import printable
from decisis.review.local import local_request
from decisis.review.pipeline import run_review
from decisis.review.request import ReviewRequest
from decisis.runlog import past_runs, read_run

_RECENT_RUNS = 10


def fix_command(
    context: Context, folder: Path, name: str | None, *, base: str | None, head: str | None, apply: bool, form: str
) -> int:
    if apply and head and resolve(clone := find_clone(folder), head) != resolve(clone, "HEAD"):
        raise UsageError(f"--apply writes to the work tree, where `{head}` is not checked out. Check it out first.")
    try:
        with local_request(folder, base, head) as request:
            context = context.configured(request.repo, request.trusted)
            require_fixing(context)
            report = _recent_report(context, request, name) or run_review(request, context)
            context.log.record_report(report)
            if context.stop.is_set():
                raise KeyboardInterrupt
            may_have_missed = report.outcome not in WHOLE and name not in {each.id for each in report.concerns}
            if (name and may_have_missed) or not (concern := choose_concern(report.concerns, name)):
                return _nothing_to_fix(context, report, form)
            repair, patch = attempt_repair(concern, request, context)
    except KeyboardInterrupt:
        raise DecisisError(f"{INTERRUPTED} Nothing was changed.") from None
    applied = bool(apply and patch and _apply(context, folder, patch))
    _print(context, repair, patch, applied=applied, form=form)
    return 0 if patch and applied == apply else 3


def require_fixing(context: Context) -> None:
    if not context.config.test_command.strip():
        raise UsageError(
            "Fixing is off, because it runs the code under review. To turn it on, set `test_command` in the base "
            "branch's .decisis/config.yml."
        )
    if context.mode == "static":
        raise UsageError("Fixing needs a model. Set ANTHROPIC_API_KEY.")


def choose_concern(concerns: Sequence[Concern], name: str | None) -> Concern | None:
    """The named one, or else the gravest that is confirmed."""
    if name is None:
        return next((concern for concern in concerns if concern.verdict == "confirmed"), None)
    if found := next((concern for concern in concerns if concern.id == name), None):
        return found
    raise UsageError(f"No open concern has that id. There are: {', '.join(c.id for c in concerns) or 'none'}.")


def attempt_repair(concern: Concern, request: ReviewRequest, context: Context) -> tuple[Repair, bytes]:
    config = context.config
    suite = Suite(config.test_command, config.test_timeout_s, context.env.variables, context.stop)
    worktrees = Worktrees(request.repo.git, suite)
    context.keep_paths(request.repo, request.base, request.head)
    context.console.say(f"Fixing {concern.id}: {concern.title}")
    if not suite.is_apart:
        context.console.say("This system cannot hide other processes from the tests. See docs/fixing.md.", "yellow")
    repair = context.run(fix_concern(concern, worktrees, request, context), request.repo.folder)
    if context.stop.is_set():
        repair.patch, repair.reasons = None, [INTERRUPTED]
    return repair, worktrees.diff(request.head, repair.patch.commit) if repair.patch else b""


def _recent_report(context: Context, request: ReviewRequest, name: str | None) -> Report | None:
    """One of this very change that has the named concern, or else is whole. It need not be paid for again."""
    for file in past_runs(context.env.runs)[:_RECENT_RUNS]:
        try:
            reports = [Report.model_validate(e.get("report")) for e in read_run(file) if e["kind"] == "report"]
        except (UsageError, ValidationError):
            continue
        for report in reports:
            is_whole = (report.outcome, report.mode, report.settings) == ("complete", "model", context.config.digest)
            serves = is_whole or name in {concern.id for concern in report.concerns}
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
    """Git applies all of a patch or none, and Ctrl-C must not come between its files."""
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
        facts = {"outcome": repair.outcome, "reasons": repair.reasons, "concern": repair.concern.id, "applied": applied}
        proved = {"patch": text or None, "has_test": bool(repair.patch and repair.patch.has_proof)}
        proved["needs_test_edits"] = bool(repair.patch and repair.patch.needs_test_edits)
        context.console.json(context.redact.strings(facts) | proved | {"usage": repair.usage.model_dump()})
    elif not applied:
        sys.stdout.flush()
        sys.stdout.buffer.write((printable(text) if sys.stdout.isatty() else text).encode(errors="surrogateescape"))
        sys.stdout.flush()
    if not applied and text.encode(errors="surrogateescape") != patch:
        context.console.say("A secret is masked in this patch, so it will not apply as printed. Use --apply.", "yellow")
    context.console.say("\n".join((headline(repair), *proof(repair), *(["It has been applied."] if applied else []))))
