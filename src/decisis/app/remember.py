"""Starts what `/decisis remember` does, once the command has been accepted."""

from pathlib import Path

from decisis.app.repo import repo_on_github
from decisis.app.run import INTERRUPTED, Run
from decisis.domain.errors import DecisisError
from decisis.domain.pulls import PullRequest, Remark
from decisis.learn.instruction import follow
from decisis.learn.result import Learning


def remember(run: Run, folder: Path, slug: str, pull: PullRequest, remark: Remark, text: str) -> Learning:
    """The caller has checked that the author of `remark` may write. Without a pull request, the result says why."""
    try:
        with repo_on_github(run, folder, slug) as repo:
            if run.config.learn == "off":
                return Learning("skipped", ["Nothing is remembered, because `learn` is off."])
            return run.with_model(repo.workspace, lambda ports: follow(pull, remark, text, repo, ports))
    except DecisisError as error:
        return Learning("failed", [run.redact(str(error))])
    except KeyboardInterrupt:
        return Learning("partial", [INTERRUPTED])
