"""Handles a maintainer's reason for a dismissal that comes after the pull request was merged."""

from pathlib import Path

from decisis.context import Context
from decisis.github.api import GitHub
from decisis.github.comments import CommandAnswer
from decisis.github.models import PullRequest
from decisis.knowledge.ledger import remote_entries
from decisis.learn.dismissals import unexplained
from decisis.learn.pipeline import LearnOptions, learn
from decisis.learn.project import project_on_github
from decisis.models import WHOLE
from decisis.render import sanitise


def learn_from_reason(concern: str, pull: PullRequest, github: GitHub, folder: Path, context: Context) -> CommandAnswer:
    """The answer has no text if this concern waits for no reason, or if the comment gives none."""
    with project_on_github(github, folder, context) as project:
        if project.config.learn == "off" or project.context.mode == "static":
            return CommandAnswer("")
        entries, _ = remote_entries(project.remote)
        waiting = (s.concern for e in entries if e.pull_number == pull.number for s in unexplained(e, entries))
        if concern not in waiting:
            return CommandAnswer("")
        result = project.context.run(learn([pull], project, LearnOptions()), project.repo.folder)
    if result.outcome not in WHOLE:
        failure = " ".join(result.reasons)
        return CommandAnswer(sanitise.inline(f"{failure} The daily run tries again."), result.usage, failure)
    if not any(signal.concern == concern and signal.reason for signal in result.signals):
        return CommandAnswer("", result.usage)
    proposed = " ".join(f"Proposed in {url}" for url in result.pull_requests)
    elsewhere = "My comment in the conversation says what came of it."
    return CommandAnswer(f"Thank you. {proposed or elsewhere}", result.usage)
