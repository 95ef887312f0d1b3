"""Pushes a branch and opens a pull request from it, for a lesson, a fix or an improved prompt."""

from dataclasses import dataclass
from typing import Literal
from urllib.parse import quote

from decisis.errors import DecisisError, RefusedPullError
from decisis.git.remote import Remote
from decisis.github.api import GitHub


class PullsNotAllowedError(DecisisError):
    """The branch was pushed, but the repository does not let Actions open a pull request."""

    def __init__(self, branch: str, compare_url: str) -> None:
        super().__init__(
            f"The branch {branch} is ready, but Actions may not open pull requests here. Turn on "
            '"Allow GitHub Actions to create and approve pull requests" in Settings, Actions, General '
            f"(of the repository or its organisation) and run again, or open it yourself: {compare_url}"
        )


@dataclass(frozen=True, slots=True, kw_only=True)
class BotPull:
    branch: str
    base: str  # The branch that it is to be merged into.
    title: str
    body: str
    commit: str | None  # None leaves the branch as it is.
    replaces: str | None = None  # The branch's current tip, or None if it does not exist yet.


@dataclass(frozen=True, slots=True)
class Opened:
    # `local`: the repository is not on GitHub, so only the branch was made.
    # `overtaken`: another run pushed the branch first, and will open the pull request.
    state: Literal["new", "existing", "local", "overtaken"]
    url: str = ""  # The pull request's URL or, if overtaken, that of the branch's comparison page.


def open_bot_pull(wanted: BotPull, remote: Remote, github: GitHub | None, repo_url: str) -> Opened:
    """Creates whatever does not exist yet, so a repeat is safe. Raises RefusedPushError or PullsNotAllowedError."""
    is_ours = wanted.commit is None or remote.push(wanted.commit, wanted.branch, wanted.replaces)
    if github is None:
        return Opened("local")
    if existing := github.find_pull(wanted.branch):
        return Opened("existing", existing.url)
    compare_url = f"{repo_url}/compare/{quote(wanted.base)}...{quote(wanted.branch)}"
    if not is_ours:
        return Opened("overtaken", compare_url)
    try:
        return Opened("new", github.open_pull(wanted.branch, wanted.base, wanted.title, wanted.body).url)
    except RefusedPullError as error:
        raise PullsNotAllowedError(wanted.branch, compare_url) from error
