"""`/decisis fix`: offers a patch as a pull request against the reviewed one's branch."""

from dataclasses import dataclass

from decisis.errors import RefusedPullError, UsageError
from decisis.fix.command import attempt_repair, choose_concern, require_fixing
from decisis.fix.pipeline import headline, proof
from decisis.git.commits import Draft
from decisis.git.remote import BOT_BRANCHES, Branches
from decisis.github.review import Visit
from decisis.github.state import PullState
from decisis.models import SEVERITIES, Concern, Usage
from decisis.render import sanitise


@dataclass(frozen=True, slots=True)
class Offer:
    text: str  # Markdown, for the answer.
    usage: Usage | None = None
    failure: str = ""  # Plain text. A rerun of the job then tries again.


def fix_pull(visit: Visit, record: PullState, name: str | None) -> Offer:
    run, pull = visit.run, visit.pull
    if pull.from_fork or not pull.is_open:
        return Offer("Fixing runs a pull request's code, so it is only for an open one from this repository itself.")
    subject = visit.fetch()
    try:
        require_fixing(run)
        concern = _concern(visit, record, name)
    except UsageError as error:
        return Offer(sanitise.inline(str(error)))
    github, branches = visit.github, Branches(visit.remote)
    branch = f"{BOT_BRANCHES}fix-{pull.number}-{concern.id}-{pull.head[:7]}"
    if earlier := github.find_pull(branch):
        return Offer(f"A patch for this concern is in {earlier.url}")
    # A title or a commit message from a model could close an issue or call on someone.
    title = f"Fix concern {concern.id} of pull request {pull.number}"
    compare = f"{pull.repo_url}/compare/{pull.head}...{branch}"
    said, usage = "An earlier run left this branch, but could not open a pull request for it.", None
    if not branches.tip(branch):
        repair, _ = attempt_repair(run, visit.repo, subject, concern)
        lines = [run.redact(line) for line in (headline(repair), *proof(repair))]
        said, usage = "\n\n".join(map(sanitise.inline, lines)), repair.usage
        if not repair.patch:
            return Offer(said, usage, " ".join(lines))
        with Draft(visit.remote.git, pull.head) as draft:
            draft.run("read-tree", repair.patch.commit)
            commit = draft.commit(title)
        if not branches.push(commit, branch, None):
            return Offer(f"Another run has just pushed a patch for this concern: {compare}", usage)
    body = f"Fixes a concern in {pull.url}: {sanitise.inline(concern.title)}\n\n{said}\n\nRead it before you merge it."
    try:
        return Offer(f"Proposed in {github.open_pull(branch, pull.head_branch, title, body).url}", usage)
    except RefusedPullError:
        refused = (
            f'The patch is at {compare}. For a pull request, turn on "Allow GitHub Actions to create and approve pull '
            'requests" (Settings, Actions, General), and comment again.'
        )
        return Offer(f"{said}\n\n{refused}", usage, refused)


def _concern(visit: Visit, record: PullState, name: str | None) -> Concern:
    jobs = [each.standing(each.report) for each in record.of_each_job() if each.report]
    reports = [report for report in jobs if report.head == visit.pull.head]
    if not reports:
        raise UsageError("This commit has not been reviewed yet. Comment `/decisis review` first.")
    concerns = sorted((c for report in reports for c in report.concerns), key=lambda c: SEVERITIES.index(c.severity))
    if concern := choose_concern(concerns, name):
        return concern
    raise UsageError("There is no open, confirmed concern to fix.")
