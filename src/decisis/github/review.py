"""Reviews a pull request on GitHub, for the command line and the Action alike."""

import hashlib
import json
import re
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from decisis.config import Config, build_config
from decisis.errors import DecisisError
from decisis.git.clone import commit_of, merge_base
from decisis.git.process import GitError
from decisis.git.remote import Branches, Remote
from decisis.git.repository import Repository
from decisis.github.address import open_remote
from decisis.github.api import GitHub, PullRequest
from decisis.github.markers import Job, Signer
from decisis.github.publish import publish, report_check, says_nothing_new
from decisis.github.state import PullState, read_state
from decisis.knowledge.ledger import remote_entries
from decisis.knowledge.stats import success_by_skill
from decisis.models import LastReviewed, Note, Report
from decisis.review.request import Subject
from decisis.run import Run

_UNSIGNED = "The whole change was read again, because the last summary is not signed with this run's key."
_NO_STATE_KEY = (
    "The whole change was read again, because there is no API key to sign the summary with. "
    "Set DECISIS_STATE_KEY to a random secret, and later runs read only what is new."
)


@dataclass(frozen=True, slots=True)
class Call:
    """How a review was asked for."""

    post: bool
    automatic: bool = False  # By a push, not by a person.
    by_comment: bool = False
    full: bool = False
    focus: str = ""


@dataclass(frozen=True, slots=True)
class Visit:
    """One run's dealings with one pull request."""

    run: Run
    github: GitHub
    pull: PullRequest
    remote: Remote
    repo: Repository

    def fetch(self) -> Subject:
        """Brings the commits, and puts the base's config in force."""
        base, rules = fetch_pull(self.remote, self.pull, self.github.merge_base)
        self.run.configure(self.repo, rules)
        self.run.keep_names(self.repo, base, self.pull.head)
        return Subject(base, self.pull.head, rules)

    @property
    def blank_state(self) -> PullState:
        return PullState(_this_job(self.run), Signer(self.run.env.state_key, self.pull.url), self.pull.head)

    def read_state(self) -> PullState:
        return read_state(self.blank_state, self.github, self.pull)

    def deliver(self, report: Report, record: PullState, config: Config) -> Report:
        run, head = self.run, self.pull.head
        if run.interrupted:  # Most often by a newer push, whose own run is about to report.
            return report.with_notices("Nothing was posted, because the run was interrupted.")
        try:
            if newer := self._newer_head():
                return report.skipped(f"Nothing was posted, because the head moved from {head[:7]} to {newer[:7]}.")
            if not says_nothing_new(report, record):
                report = publish(report, self.pull, record, self.github, self.repo, config)
                return self.with_check_run(report, record, config)
            report = self.with_check_run(report, record, config)
        except KeyboardInterrupt:
            reasons = (*report.reasons, "The run was interrupted while it posted. Run it again.")
            return report.model_copy(update={"outcome": "partial", "reasons": reasons, "over_budget": False})
        except DecisisError as error:
            return report.failing(str(error))
        again = (
            f"Commit {head[:7]} was already reviewed, and that review stands. `/decisis full review` reads it again."
        )
        return report.skipped(again) if report.outcome == "complete" else report

    def with_check_run(self, report: Report, record: PullState, config: Config) -> Report:
        if config.check_run:
            report = report_check(report, self.pull, record, self.github, config)
        return self.run.redact.model(report)

    def _newer_head(self) -> str | None:
        """Git answers without a cost to the API's rate limit, but its ref can lag."""
        if pull_tip(self.remote, self.pull.number) == self.pull.head:
            return None
        head = self.github.get(self.pull.number).head
        return None if head == self.pull.head else head


@contextmanager
def visiting(run: Run, folder: Path, github: GitHub, pull: PullRequest) -> Iterator[Visit]:
    remote = open_remote(run.env, folder, github.slug, pull.clone_url)
    with closing(remote.git):
        yield Visit(run, github, pull, remote, Repository(remote.git))


def review_pull(visit: Visit, call: Call) -> Report:
    """A review that is only printed starts afresh. Any other goes on from what is on the pull request."""
    run, pull = visit.run, visit.pull
    record = visit.read_state() if call.post or call.automatic else visit.blank_state
    record = record.of_the_usual_job() if call.by_comment else record
    try:
        subject = visit.fetch()
        if call.automatic and (reason := _why_not_now(visit, record)):
            report = record.standing(Report(outcome="skipped", reasons=(reason,), mode=run.mode, head=pull.head))
            return visit.with_check_run(report, record, run.config) if call.post else report
        reading, notices = (None, []) if call.full or call.focus else _reading(visit, record)
        past = record.past(reading)
        for commit in {c.commit for c in past.concerns if c.commit and (c.is_open or c.state == "dismissed")}:
            Branches(visit.remote).obtain(commit)  # To follow the concern's lines from there.
        report = _review(visit, replace(subject, past=past, focus=call.focus)).with_notices(*record.notices, *notices)
    except DecisisError as error:
        report = record.standing(run.failure(error, pull.head))
    return visit.deliver(report, record, run.config) if call.post else report


def _this_job(run: Run) -> Job:
    """Two steps of one job, or two calls from another CI, differ only in what they are told to leave out."""
    variables = run.env.variables
    ignore = build_config(variables, run.given, {}, None).ignore
    name, matrix = variables.get("GITHUB_JOB", ""), variables.get("DECISIS_MATRIX", "null")
    key = json.dumps([variables.get("GITHUB_WORKFLOW", ""), name, "".join(matrix.split()), sorted(ignore)])
    values = re.findall(r':\s*"?([\w./ -]+)', matrix)
    label = " ".join(filter(None, (name, *values))) if values or not ignore else f"{name} without {', '.join(ignore)}"
    digest = hashlib.sha256(key.encode()).hexdigest()[:12]
    return Job(id=digest, label=run.redact(label.strip())[:80], ignore=ignore, in_matrix=bool(values))


def _why_not_now(visit: Visit, record: PullState) -> str | None:
    pull, config = visit.pull, visit.run.config
    if pull.draft and not config.review_drafts:
        return "This is a draft. Mark it ready, or comment `/decisis review`."
    if config.skip_label.casefold() in map(str.casefold, pull.labels):
        return f"This pull request has the label `{config.skip_label}`. `/decisis review` reviews it all the same."
    return "Reviews of this pull request are paused. Comment `/decisis resume`." if record.is_paused else None


def _reading(visit: Visit, record: PullState) -> tuple[LastReviewed | None, list[str]]:
    """The last one, if this review can build on it; or else a notice that says why not."""
    reading = record.report.reading if record.report else None
    if reading is None:
        is_unsigned = visit.run.mode == "model" and any(not summary.is_signed for summary in record.own_summaries)
        return None, [_UNSIGNED if record.signer.secret else _NO_STATE_KEY] if is_unsigned else []
    if len(record.own_summaries) > 1:
        return None, ["The whole change was read again, because two reviews had run at once."]
    if reading.settings != visit.run.config.digest:
        return None, ["The whole change was read again, because the settings have changed."]
    if not all(map(Branches(visit.remote).obtain, (reading.head, reading.base))):
        return None, [f"The whole change was read again, because commit {reading.head[:7]} can no longer be fetched."]
    return reading, []


def _review(visit: Visit, subject: Subject) -> Report:
    run, pull = visit.run, visit.pull
    if run.mode == "static":
        return run.review(subject, visit.repo)
    notes, notices = visit.github.background(pull)
    entries, damaged = remote_entries(visit.remote)
    described = Note("pull request", f"{pull.title}\n\n{pull.body}")
    subject = replace(subject, notes=(described, *notes), success=success_by_skill(entries))
    return run.review(subject, visit.repo).with_notices(*notices, *damaged)


def pull_tip(remote: Remote, number: int) -> str | None:
    try:
        return remote.commit_at(f"refs/pull/{number}/head")
    except GitError:
        return None


def fetch_pull(remote: Remote, pull: PullRequest, ask_merge_base: Callable[[str, str], str]) -> tuple[str, str]:
    """The merge base, and the commit whose rules apply."""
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
        if not git.is_shallow:
            return merge_base(git, tip, pull.head), tip
        # A cut history can hide the true merge base, or show an older one.
        try:
            base = ask_merge_base(tip, pull.head)
        except DecisisError:
            remote.fetch(pull.head, tip, depth="--unshallow")
            return merge_base(git, tip, pull.head), tip
        if not commit_of(git, base):
            remote.fetch(base)
        return base, tip
    except GitError as error:
        raise DecisisError(
            f"The commits of pull request {pull.number} could not be fetched. "
            f"Check the network, and that the token has `contents: read`. {error}"
        ) from error
