"""Finds out why a fetch or a push failed. Git has one exit code for many causes, so only its words tell them apart."""

import re

from decisis.errors import DecisisError, RefusedPushError
from decisis.git.process import GitError

_BROKEN_CONNECTION = re.compile(
    r"(?i)connection (reset|closed|timed out)|empty reply|(recv|send) failure|broken pipe|early EOF|"
    r"unexpected disconnect|hung up unexpectedly|could not resolve host|(error:|HTTP) (429|5\d\d)"
)
_NO_ACCESS = re.compile(
    r"(?i)(error:|HTTP) 40[134]|authentication failed|could not read username|permission denied \(|"
    r"permission to \S+ denied|repository.* not found"
)
# These are lines of `git push --porcelain`. A rule or a hook "declines"; other reasons are mishaps on the server.
_REJECTED = re.compile(r"(?m)^!\t.*\t(.*)$")
_DECLINED = re.compile(r"(?m)^!\t.*\t\[remote rejected\] \(.*(declined|refusing).*\)$")
_SERVER_SAYS = re.compile(r"(?m)^remote: *(\S.*?) *$")


class ProtectedBranchError(RefusedPushError):
    """The token may write to the repository, but a rule forbids this push."""


def is_broken_connection(error: BaseException) -> bool:
    return (
        isinstance(error, GitError)
        and bool(_BROKEN_CONNECTION.search(error.stderr))
        and not _NO_ACCESS.search(error.stderr)
    )


def push_error(error: GitError, branch: str) -> DecisisError:
    """Names the cause and the remedy. A RefusedPushError means that a second try would not help."""
    if _DECLINED.search(error.stdout):
        if reason := " ".join(_SERVER_SAYS.findall(error.stderr))[:600]:
            return ProtectedBranchError(
                f"A rule of the repository refused the push to {branch}. Exempt the branch from it. "
                f"The server said: {reason}"
            )
        return ProtectedBranchError(
            f"The server refused the push to {branch}, and gave no reason. Check that no rule or hook forbids it, "
            "and that the token has `contents: write`."
        )
    if _NO_ACCESS.search(error.stderr):
        return RefusedPushError(f"The token may not push to {branch}. Give it `contents: write`. {error}")
    rejection = "".join(f" {reason}" for reason in _REJECTED.findall(error.stdout))
    return DecisisError(
        f"The push to {branch} did not get through. Check the network, and run again. {error}{rejection}"
    )
