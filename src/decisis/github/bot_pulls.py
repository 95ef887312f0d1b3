"""Pushes a branch and opens a pull request from it, for a lesson, a fix or an improved prompt."""

from dataclasses import dataclass
from typing import Literal
from urllib.parse import quote, urlencode

from decisis.errors import RefusedPullError
from decisis.git.remote import Remote
from decisis.github.api import GitHub
from decisis.render import sanitise

_URL_CHARACTERS = 6_000  # GitHub answers 414 to a URL of about 8,000.
_CUT = "The link could not hold the rest of this text. It is where decisis gave the link."
_WHY_NOT_OPENED = (
    'Actions may not open pull requests here. To change that, turn on "Allow GitHub Actions to create and approve '
    'pull requests" in Settings, Actions, General.'
)


@dataclass(frozen=True, slots=True, kw_only=True)
class BotPull:
    branch: str
    base: str  # The branch that it is to be merged into.
    title: str
    body: str
    commit: str | None  # A local commit. None leaves the branch as it is.
    replaces: str | None = None  # The branch's current tip, or None if it does not exist yet.


@dataclass(frozen=True, slots=True)
class Opened:
    # `local`: the repository is not on GitHub, so only the branch was made.
    # `overtaken`: another run pushed the branch first, and will open the pull request.
    # `ready`: the branch is pushed, but Actions may not open pull requests, so a person has to.
    state: Literal["new", "existing", "local", "overtaken", "ready"]
    url: str = ""  # The pull request's URL or, if there is none, that of the form which opens it.


def open_bot_pull(wanted: BotPull, remote: Remote, github: GitHub | None, repo_url: str) -> Opened:
    """Creates whatever does not exist yet, so a repeat is safe. Raises RefusedPushError."""
    is_ours = True
    if wanted.commit:
        commit = github.commit_signer.sign(wanted.commit, remote) if github else wanted.commit
        is_ours = remote.push(commit, wanted.branch, wanted.replaces)
    if github is None:
        return Opened("local")
    if existing := github.find_pull(wanted.branch):
        return Opened("existing", existing.url)
    if not is_ours:
        return Opened("overtaken", _compare_url(wanted, repo_url))
    try:
        return Opened("new", github.open_pull(wanted.branch, wanted.base, wanted.title, wanted.body).url)
    except RefusedPullError:
        return Opened("ready", _form_url(wanted, repo_url))


def ready_comment(wanted: BotPull, form_url: str) -> str:
    """Asks a person to open the pull request, in Markdown. It holds the whole text, which the link may not."""
    return (
        f"The branch {sanitise.code_span(wanted.branch)} is ready: {sanitise.inline(wanted.title)}.\n\n"
        f"**[Open the pull request]({form_url})**, or delete the branch to decline it.\n\n"
        f"<details><summary>What it proposes, and the evidence</summary>\n\n{wanted.body}\n\n</details>\n\n"
        f"<sub>{_WHY_NOT_OPENED}</sub>"
    )


def ready_notice(wanted: BotPull, form_url: str) -> str:
    """Like `ready_comment`, for a log or a terminal."""
    return f"The branch {wanted.branch} is ready, but {_WHY_NOT_OPENED} Or open this one yourself: {form_url}"


def _compare_url(wanted: BotPull, repo_url: str) -> str:
    return f"{repo_url}/compare/{quote(wanted.base)}...{quote(wanted.branch)}"


def _form_url(wanted: BotPull, repo_url: str) -> str:
    """The form for a new pull request, filled in with the title and as many paragraphs of the body as fit."""

    def with_body(*paragraphs: str) -> str:
        fields = {"quick_pull": 1, "title": wanted.title, "body": "\n\n".join(paragraphs)}
        return f"{_compare_url(wanted, repo_url)}?{urlencode(fields)}"

    url, paragraphs = with_body(wanted.body), wanted.body.split("\n\n")
    while len(url) > _URL_CHARACTERS and paragraphs:
        paragraphs.pop()
        url = with_body(*paragraphs, _CUT)
    return url
