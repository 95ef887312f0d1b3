"""Reports the check run `decisis`, which a branch can require. It passes only for what was read or left out on purpose.

GitHub counts only the latest check of a name on a commit, and lets `success`, `neutral` and `skipped` pass.
"""

from decisis.context import Context
from decisis.errors import DecisisError
from decisis.github.api import GitHub
from decisis.github.publish import after_failed_write
from decisis.github.state import PullState, reread_summaries
from decisis.models import Report
from decisis.render import phrases
from decisis.render.markdown import Links, summary

_SUMMARY_BYTES = 65_535
_TITLE_CHARACTERS = 255
_CONCLUSIONS = ("failure", "action_required", "neutral", "success", "skipped")  # The worst first.


def report_check(report: Report, state: PullState, github: GitHub, context: Context) -> Report:
    """Reports the worst result of all jobs on a pull request's head. Returns `report`, with any failure added."""
    try:
        others = (
            [] if conclusion(report) == "failure" else reread_summaries(state, github).results_of_other_jobs(report)
        )
        worst = min([report, *others], key=lambda result: _CONCLUSIONS.index(conclusion(result)))
        post_check(worst, conclusion(worst), state.pull.head, Links(state.pull.repo_url), github)
    except DecisisError as error:
        return after_failed_write(report, error, f"The check run could not be created. {error}", context)
    return report


def post_check(report: Report, verdict: str, commit: str, links: Links, github: GitHub) -> None:
    title = phrases.headline(report)
    if report.outcome == "skipped":
        title = " ".join((f"{title}.", *report.reasons))
    text = summary(report, links, limit=_SUMMARY_BYTES, size=lambda part: len(part.encode()))
    # `summary` never drops its reasons and notices, and very many of those can pass the limit on their own.
    text = text.encode()[:_SUMMARY_BYTES].decode(errors="ignore")
    github.finish_check(commit, verdict, title[:_TITLE_CHARACTERS], text)


def conclusion(report: Report) -> str:
    if report.fails:
        return "failure"
    if report.awaits_review:
        return "action_required"
    if report.over_budget:
        return "neutral"
    return {"complete": "success", "skipped": "skipped"}.get(report.outcome, "failure")
