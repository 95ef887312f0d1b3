"""Reviews a pull request on GitHub, for the CLI and the Action: reads its state, fetches, reviews and publishes."""

import contextlib
import hashlib
import json
import re
from dataclasses import dataclass, replace

from decisis.config import Config
from decisis.context import Context
from decisis.errors import DecisisError
from decisis.git.clone import commit_of, merge_base
from decisis.git.process import GitError
from decisis.git.remote import BOT_BRANCHES, Remote
from decisis.github.api import GitHub
from decisis.github.check import report_check
from decisis.github.client import GitHubError
from decisis.github.markers import Job, Signer
from decisis.github.models import PullRequest
from decisis.github.publish import is_already_published, publish
from decisis.github.state import PullState, read_state
from decisis.knowledge.ledger import remote_entries
from decisis.knowledge.stats import success_by_skill
from decisis.models import Finding, LastReviewed, Note, Report
from decisis.review.pipeline import run_review
from decisis.review.request import ReviewRequest

_PAUSED = "Reviews of this pull request are paused. Comment `/decisis review` for this commit, or `/decisis resume`."
_UNSIGNED = "The whole change was read again, because the last summary is not signed with this run's key."
_NO_STATE_KEY = (
    "The whole change was read again, because there is no API key to sign the summary with. "
    "Set DECISIS_STATE_KEY to a random secret, and later runs read only what is new."
)


@dataclass(frozen=True, slots=True, kw_only=True)
class ReviewOptions:
    post: bool
    automatic: bool = False  # A `pull_request` event started it, so drafts, the skip label and a pause apply.
    voids_check: bool = False  # The commit may have a check that no longer holds, as after a retarget.
    by_comment: bool = False
    full: bool = False  # Reads the whole change, even what was reviewed before.
    focus: str = ""
    findings: tuple[Finding, ...] = ()


def review_pull(pull: PullRequest, github: GitHub, remote: Remote, context: Context, options: ReviewOptions) -> Report:
    """Builds on the earlier runs, except in a review that a person asked for and that is only printed."""
    context.log.record("", "place", repo=github.slug, branch=pull.head_branch, pull=pull.number)
    uses_stored_state = (options.post or options.automatic) and pull.has_comments
    _void_check(pull, github, context, options)
    state = read_pull_state(pull, github, context) if uses_stored_state else _blank_state(pull, context)
    if options.by_comment:
        state = state.of_the_reviewing_job()
    try:
        request, context = fetch_request(pull, github, remote, context)
        _void_check(pull, github, context, options)  # The config file may have turned the check on.
        if options.automatic and (report := _skipped(state, github, context)):
            return _report_skip(report, state, request, github, context) if options.post else report
        request, notices = _complete_request(request, options, state, github, remote, context)
        report = run_review(request, context).with_notices(*state.notices, *notices)
    except DecisisError as error:
        report = state.with_open_concerns(context.failure(error, pull.head))
    return publish_if_current(report, state, github, remote, context) if options.post else report


def read_pull_state(pull: PullRequest, github: GitHub, context: Context) -> PullState:
    return read_state(_blank_state(pull, context), github)


def fetch_request(pull: PullRequest, github: GitHub, remote: Remote, context: Context) -> tuple[ReviewRequest, Context]:
    """Fetches the pull request's commits. Returns the request, and a context with the base branch's config."""
    base, trusted = _fetch_commits(remote, pull, github)
    context = context.configured(remote.repo, trusted)
    context.keep_paths(remote.repo, base, pull.head)
    return ReviewRequest(remote.repo, base, pull.head, trusted), context


def publish_if_current(
    report: Report, state: PullState, github: GitHub, remote: Remote, context: Context, *, force: bool = False
) -> Report:
    """Publishes a report unless it is out of date or, without `force`, already there. Returns what happened."""
    head = state.pull.head
    if context.stop.is_set():  # Usually a newer push cancelled this run, and its own run will report.
        return report.with_notices("Nothing was posted, because the run was interrupted.")
    try:
        if newer := _newer_head(state.pull, github, remote):
            return report.skipped(f"Nothing was posted, because the head moved from {head[:7]} to {newer[:7]}.")
        is_repeat = not force and is_already_published(report, state, context.config)
        if not is_repeat:
            report = publish(report, state, github, remote.repo, context)
        report = _with_check_run(report, state, github, context)
    except KeyboardInterrupt:
        reasons = (*report.reasons, "The run was interrupted while it posted. Run it again.")
        return report.but(outcome="partial", reasons=reasons, over_budget=False)
    except DecisisError as error:
        return report.failing(str(error))
    if is_repeat and report.outcome == "complete":
        return report.skipped(
            f"Commit {head[:7]} was already reviewed, and that review stands. `/decisis full review` reads it again."
        )
    return report


def _blank_state(pull: PullRequest, context: Context) -> PullState:
    return PullState(pull, _identify_job(context), Signer(context.env.state_key, pull.url))


def _identify_job(context: Context) -> Job:
    """Identifies the CI job. `ignore` is part of that, since nothing else tells two steps of one job apart."""
    variables, ignore = context.env.variables, context.overrides.ignore
    name, matrix = (
        variables.get("DECISIS_JOB") or variables.get("GITHUB_JOB", ""),
        variables.get("DECISIS_MATRIX", "null"),
    )
    key = json.dumps([variables.get("GITHUB_WORKFLOW", ""), name, "".join(matrix.split()), sorted(ignore)])
    values = re.findall(r':\s*"?([\w./ -]+)', matrix)
    label = " ".join(filter(None, (name, *values))) if values or not ignore else f"{name} without {', '.join(ignore)}"
    digest = hashlib.sha256(key.encode()).hexdigest()[:12]
    return Job(id=digest, label=context.redact(label.strip())[:80], ignore=ignore, in_matrix=bool(values))


def _void_check(pull: PullRequest, github: GitHub, context: Context, options: ReviewOptions) -> None:
    """Keeps an earlier result on this commit from passing the check while the review runs."""
    if options.voids_check and options.post and context.config.check_run:
        with contextlib.suppress(GitHubError):  # The failure is reported if it happens again for the result.
            github.start_check(pull.head)


def _skipped(state: PullState, github: GitHub, context: Context) -> Report | None:
    """Returns the report of a run that is not to review anything, or None. Open concerns still count in it."""
    reason = _why_left_out(state.pull, github, context.config)
    if not (reason or state.is_paused):
        return None
    report = context.report("skipped", reason or _PAUSED, head=state.pull.head).but(awaits_review=not reason)
    return state.with_open_concerns(report)


def _why_left_out(pull: PullRequest, github: GitHub, config: Config) -> str | None:
    if pull.head_branch.startswith(BOT_BRANCHES) and not pull.from_fork and pull.author == github.login:
        return "This is one of decisis's own pull requests."
    if config.skips_author(pull.author):
        return f"Its author, {pull.author}, is in `skip_authors`. `/decisis review` reviews it all the same."
    if pull.draft and not config.review_drafts:
        return "This is a draft. Mark it ready, or comment `/decisis review`."
    if config.skip_label.casefold() in map(str.casefold, pull.labels):
        return f"This pull request has the label `{config.skip_label}`. `/decisis review` reviews it all the same."
    return None


def _report_skip(report: Report, state: PullState, request: ReviewRequest, github: GitHub, context: Context) -> Report:
    """Reports only the check. During a pause, a finished review of this very change still decides it."""
    last = state.report
    if report.awaits_review and last and (last.base, last.head) == (request.base, request.head):
        checked = _with_check_run(state.with_open_concerns(last), state, github, context)
        return checked if checked.outcome == "failed" else report
    return _with_check_run(report, state, github, context)


def _complete_request(
    request: ReviewRequest, options: ReviewOptions, state: PullState, github: GitHub, remote: Remote, context: Context
) -> tuple[ReviewRequest, list[str]]:
    """Adds what GitHub and the ledger know to a request. Also returns notices on what could not be used."""
    last, notices = (None, []) if options.full or options.focus else _last_reviewed(state, remote, context)
    request = replace(state.added_to(request), last_reviewed=last, focus=options.focus, findings=options.findings)
    for commit in {c.commit for c in request.earlier_concerns if c.commit and (c.is_open or c.state == "dismissed")}:
        remote.obtain(commit)  # The concern's lines are followed from there, and a force-push may have dropped it.
    if context.mode == "static":
        return request, notices
    if last and state.report:
        request = replace(request, earlier_overview=state.report.overview)
    notes, unread = github.background(state.pull)
    entries, damaged = remote_entries(remote)
    described = Note("pull request", f"{state.pull.title}\n\n{state.pull.body}")
    request = replace(request, notes=(described, *notes), skill_success=success_by_skill(entries))
    return request, [*unread, *damaged, *notices]


def _last_reviewed(state: PullState, remote: Remote, context: Context) -> tuple[LastReviewed | None, list[str]]:
    """Returns what the last review read if this one can build on it, or else a notice that says why it cannot."""
    last = state.report.reading if state.report else None
    if last is None:
        if context.mode == "model" and any(not summary.is_signed for summary in state.own_summaries):
            return None, [_UNSIGNED if state.signer.secret else _NO_STATE_KEY]
        return None, []
    if len(state.own_summaries) > 1:
        return None, ["The whole change was read again, because two reviews had run at once."]
    if last.settings != context.config.digest:
        return None, ["The whole change was read again, because the settings have changed."]
    if not (remote.obtain(last.head) and remote.obtain(last.base)):
        return None, [f"The whole change was read again, because commit {last.head[:7]} can no longer be fetched."]
    return last, []


def _with_check_run(report: Report, state: PullState, github: GitHub, context: Context) -> Report:
    return context.redact.model(report_check(report, state, github, context) if context.config.check_run else report)


def _newer_head(pull: PullRequest, github: GitHub, remote: Remote) -> str | None:
    """Returns the new head if there was a push. Git is asked first to spare the rate limit, but its ref can lag."""
    if _pull_tip(remote, pull.number) == pull.head:
        return None
    head = github.get(pull.number).head
    return None if head == pull.head else head


def _pull_tip(remote: Remote, number: int) -> str | None:
    try:
        return remote.commit_at(f"refs/pull/{number}/head")
    except GitError:
        return None


def _fetch_commits(remote: Remote, pull: PullRequest, github: GitHub) -> tuple[str, str]:
    """Fetches what a review needs. Returns the merge base, and the tip of the base branch."""
    git = remote.git
    try:
        tip = (remote.tip(pull.base_branch) if pull.is_open else None) or pull.base
    except GitError:
        tip = pull.base  # A clone that already has the commits needs no access to the remote.
    try:
        head = commit_of(git, pull.head)
        if git.is_shallow or not (head and commit_of(git, tip)):
            remote.fetch(head or f"refs/pull/{pull.number}/head", tip)
        if not commit_of(git, pull.head):  # Its ref has moved on since the pull request was read.
            remote.fetch(pull.head)
        return _fetch_merge_base(remote, tip, pull.head, github), tip
    except GitError as error:
        raise DecisisError(
            f"The commits of pull request {pull.number} could not be fetched. "
            f"Check the network, and that the token has `contents: read`. {error}"
        ) from error


def _fetch_merge_base(remote: Remote, tip: str, head: str, github: GitHub) -> str:
    git = remote.git
    if not git.is_shallow:
        return merge_base(git, tip, head)
    # A shallow clone can lack the true merge base, or suggest an older one, so GitHub is asked.
    try:
        base = github.merge_base(tip, head)
    except DecisisError:
        remote.fetch(head, tip, depth="--unshallow")
        return merge_base(git, tip, head)
    if not commit_of(git, base):
        remote.fetch(base)
    return base
