"""Reads a repository's workflows for `doctor`, and says what will not work on GitHub."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from decisis.config import Config
from decisis.git.tree import Tree
from decisis.text.documents import parse_mapping

# `missing` is something that decisis can run without.
Diagnosis = tuple[Literal["ok", "missing", "wrong"], str]

_CHECK = "decisis"
_JOBS_FILE = "/.github/workflows/decisis-jobs.yml"
# What the jobs in that file ask for. GitHub starts none of them if the caller grants less.
_CALLER_NEEDS = {"contents": "write", "pull-requests": "write", "checks": "write", "issues": "read", "statuses": "read"}
_MODEL_ACCESS = re.compile(
    r"anthropic-api-key|ANTHROPIC_(API_KEY|AUTH_TOKEN|FEDERATION_RULE_ID)|(?i:provider[:=])|secrets: *inherit"
)
_STATIC = re.compile(r"(?i)model[:=] *['\"]?none\b")
_COMMENT_EVENTS = {"issue_comment", "pull_request_review_comment"}


@dataclass(frozen=True, slots=True)
class _Job:
    """A job that runs decisis: as a step, or by calling the reusable workflow."""

    path: str
    text: str  # The whole file's.
    events: dict[str, Any]
    name: str
    condition: str
    permissions: Any
    uses: str
    inputs: dict[str, Any]

    @property
    def is_caller(self) -> bool:
        return _JOBS_FILE in self.uses

    @property
    def is_learner(self) -> bool:
        return "'learn'" in self.condition

    def may(self, scope: str, level: str) -> bool:
        return self.permissions == "write-all" or _as_dict(self.permissions).get(scope) in (level, "write")


def check_workflows(tree: Tree, config: Config, *, on_enterprise_server: bool) -> Iterator[Diagnosis]:
    jobs: list[_Job] = []
    for path in tree.repo.files(tree.commit):
        if re.fullmatch(r"\.github/workflows/[^/]+\.ya?ml", path):
            text = tree.repo.read(tree.commit, path)
            try:
                jobs += _read_jobs(path, text)
            except ValueError as error:
                yield "wrong", f"{path} cannot be read: {error}."
    if not jobs:
        yield "missing", "No workflow runs decisis, so no pull request is reviewed. Run `decisis init OWNER/REPO@REF`."
        return
    for path in dict.fromkeys(job.path for job in jobs):
        in_file = [job for job in jobs if job.path == path]
        found = [diagnosis for job in in_file for diagnosis in _check_job(job, config)]
        if on_enterprise_server:
            found += (diagnosis for job in in_file for diagnosis in _check_on_enterprise_server(job))
        if not any(state == "wrong" for state, _ in found):
            yield "ok", f"workflow: {path}"
        yield from dict.fromkeys(found)
    yield from (("missing", message) for message in _check_events(jobs, config))


def _read_jobs(path: str, text: str) -> Iterator[_Job]:
    workflow = parse_mapping(text)
    on = workflow.get("on", {})
    events = on if isinstance(on, dict) else dict.fromkeys(map(str, on if isinstance(on, list) else [on]))
    for name, value in _as_dict(workflow.get("jobs")).items():
        job = _as_dict(value)
        call = job if _JOBS_FILE in str(job.get("uses")) else next(filter(_runs_action, job.get("steps", ())), None)
        if call:
            yield _Job(
                path,
                text,
                events,
                name=str(job.get("name", name)),
                condition=str(job.get("if", "")),
                permissions=job.get("permissions", workflow.get("permissions")),
                uses=str(call.get("uses")),
                inputs=_as_dict(call.get("with")),
            )


def _runs_action(value: Any) -> bool:
    step = _as_dict(value)
    return "decisis" in str(step.get("uses")).lower() or "anthropic-api-key" in _as_dict(step.get("with"))


def _as_dict(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _check_job(job: _Job, config: Config) -> Iterator[Diagnosis]:
    path = job.path
    if job.uses.startswith(("OWNER/REPO@", "OWNER/REPO/")):
        yield "wrong", f"{path} does not say where decisis lives. Run `decisis init --force OWNER/REPO@REF`."
    yield from _check_caller(job) if job.is_caller else _check_permissions(job)
    if config.wants_model and not (_MODEL_ACCESS.search(job.text) or _STATIC.search(job.text)):
        remedy = "Pass it the secret ANTHROPIC_API_KEY or a `provider`, or set `model: none`."
        yield "missing", f"{path} gives decisis no way to reach a model, so its reviews will fail. {remedy}"
    if not job.is_learner:
        yield from (("missing", message) for message in _check_gate(job, config))


def _check_caller(job: _Job) -> Iterator[Diagnosis]:
    if lacking := [f"`{scope}: {level}`" for scope, level in _CALLER_NEEDS.items() if not job.may(scope, level)]:
        yield "wrong", f"GitHub will not start {job.path}. Add {', '.join(lacking)} to the job's `permissions:`."
    if "ANTHROPIC_FEDERATION_RULE_ID" in job.text:
        yield "wrong", f"{job.path} cannot use workload identity through the shared jobs. See docs/hosting.md."


def _check_permissions(job: _Job) -> Iterator[Diagnosis]:
    for scope, is_needed, purpose in (
        ("pull-requests", True, "post"),
        ("contents", job.is_learner, "store what it learns"),
        ("checks", _asks_for_check(job) and not job.is_learner, "report its check"),
        ("id-token", "ANTHROPIC_FEDERATION_RULE_ID" in job.text, "prove its identity"),
    ):
        if is_needed and not job.may(scope, "write"):
            yield "wrong", f"{job.path} cannot {purpose}. Add `{scope}: write` to the permissions of `{job.name}`."
    if not (job.is_learner or job.may("contents", "write")):
        remedy = f"Add `contents: write` to the permissions of `{job.name}`."
        yield "missing", f"{job.path} will not resolve the threads of fixed concerns. {remedy}"


def _asks_for_check(job: _Job) -> bool:
    return str(job.inputs.get("check-run")).lower() == "true"


def _check_gate(job: _Job, config: Config) -> Iterator[str]:
    """Finds the ways in which a skipped job, which GitHub counts as passed, could let a pull request through."""
    has_check = job.is_caller or _asks_for_check(job) or config.check_run
    if has_check and job.name == _CHECK:
        yield f"In {job.path}, the job `{_CHECK}` can pass in place of the check of that name. Rename the job."
    if not has_check and job.condition and _COMMENT_EVENTS & job.events.keys():
        yield (
            f"{job.path} cannot block a merge: a comment can skip its jobs, and a skipped job counts as passed. "
            f"Run `decisis init --force OWNER/REPO@REF`, and require the check `{_CHECK}` instead of a job."
        )


def _check_on_enterprise_server(job: _Job) -> Iterator[Diagnosis]:
    if job.is_caller and not job.uses.startswith("./"):
        yield "missing", f"On Enterprise Server, {job.path} must call your own copy of the jobs. See docs/hosting.md."
    if str(job.inputs.get("upload-page")).lower() == "true":
        yield "missing", f"`upload-page` fails on Enterprise Server. Remove it from {job.path}."


def _check_events(jobs: Sequence[_Job], config: Config) -> Iterator[str]:
    """Says what will not happen because no workflow of decisis listens for its event."""
    jobs = [job for job in jobs if job.events.keys() != {"workflow_call"}]  # The events are the caller's.
    if not jobs:
        return
    heard = {event for job in jobs for event in job.events}
    on_pulls = [job for job in jobs if "pull_request" in job.events]
    if on_pulls and not any("edited" in _as_dict(job.events["pull_request"]).get("types", ()) for job in on_pulls):
        remedy = f"Add `edited` to the `types` of `pull_request` in {on_pulls[0].path}."
        yield f"A pull request that gets a new base is not reviewed again. {remedy}"
    is_learning = config.learn != "off" and not any(job.inputs.get("learn") == "off" for job in jobs)
    for event, is_wanted, consequence in (
        ("pull_request", "pull_request_target" not in heard, "Pull requests are not reviewed unless someone asks"),
        ("merge_group", True, "A merge queue would wait for ever for the check `decisis`"),
        ("issue_comment", True, "`/decisis` commands get no answer"),
        ("pull_request_review_comment", True, "Replies in review threads get no answer"),
        ("push", is_learning and "schedule" not in heard, "decisis does not learn from merges"),
    ):
        if is_wanted and event not in heard:
            yield f"{consequence}. Add `{event}` under `on:` in {jobs[0].path}, and run decisis on it."
