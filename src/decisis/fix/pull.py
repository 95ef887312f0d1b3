"""`/decisis fix`: offers a patch as a new pull request against the branch of the reviewed one."""

from decisis.context import Context
from decisis.errors import DecisisError, UsageError
from decisis.fix.pipeline import attempt_repair, choose_concern, details, headline, require_fixing
from decisis.git.commits import Draft
from decisis.git.remote import BOT_BRANCHES, Remote
from decisis.github.api import GitHub
from decisis.github.bot_pulls import BotPull, open_bot_pull, ready_comment
from decisis.github.comments import CommandAnswer
from decisis.github.review import fetch_request
from decisis.github.state import PullState
from decisis.models import SEVERITIES, Concern, Usage
from decisis.render import sanitise


def fix_pull(
    concern_id: str | None, state: PullState, github: GitHub, remote: Remote, context: Context
) -> CommandAnswer:
    """Fixes the concern with this id, or else the most severe confirmed one."""
    pull = state.pull
    if pull.from_fork or not pull.is_open:
        return CommandAnswer(
            "Fixing runs a pull request's code, so it is only for an open one from this repository itself."
        )
    request, context = fetch_request(pull, github, remote, context)
    try:
        require_fixing(context)
        concern = _open_concern(state, concern_id)
    except UsageError as error:
        return CommandAnswer(sanitise.inline(str(error)))
    branch = f"{BOT_BRANCHES}fix-{pull.number}-{concern.id}-{pull.head[:7]}"
    if earlier := github.find_pull(branch):
        return CommandAnswer(f"A patch for this concern is in {earlier.url}")

    # The title holds no text from a model, which could close an issue or mention someone.
    title = f"Fix concern {concern.id} of pull request {pull.number}"
    commit, summary, usage = None, "An earlier run left this branch, but could not open a pull request for it.", Usage()
    if not remote.fetch_branch(branch):
        remote.check_push(pull.head, branch)
        repair, _ = attempt_repair(concern, request, context)
        lines = [context.redact(line) for line in (headline(repair), *details(repair))]
        summary, usage = "\n\n".join(map(sanitise.inline, lines)), repair.usage
        if not repair.patch:
            return CommandAnswer(summary, usage, " ".join(lines))
        with Draft(remote.git, pull.head) as draft:
            draft.run("read-tree", repair.patch.commit)
            commit = draft.commit(title)

    about = f"Fixes a concern in {pull.url}: {sanitise.inline(context.redact(concern.title))}"
    body = f"{about}\n\n{summary}\n\nRead it before you merge it."
    wanted = BotPull(branch=branch, base=pull.head_branch, title=title, body=body, commit=commit)
    try:
        opened = open_bot_pull(wanted, remote, github, pull.repo_url)
    except DecisisError as error:
        return CommandAnswer(f"{summary}\n\n{sanitise.inline(str(error))}", usage, str(error))
    if opened.state == "ready":
        return CommandAnswer(ready_comment(wanted, opened.url), usage)
    if opened.state == "new":
        return CommandAnswer(f"Proposed in {opened.url}", usage)
    return CommandAnswer(f"Another run has just pushed a patch for this concern: {opened.url}", usage)


def _open_concern(state: PullState, concern_id: str | None) -> Concern:
    jobs = [each.with_open_concerns(each.report) for each in state.of_each_job() if each.report]
    reports = [report for report in jobs if report.head == state.pull.head]
    if not reports:
        raise UsageError("This commit has not been reviewed yet. Comment `/decisis review` first.")
    concerns = sorted((c for report in reports for c in report.concerns), key=lambda c: SEVERITIES.index(c.severity))
    if concern := choose_concern(concerns, concern_id):
        return concern
    raise UsageError("There is no open, confirmed concern to fix.")
