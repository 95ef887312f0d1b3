"""Errors that a user can act on. Each message names the cause and the remedy."""

INTERRUPTED = "The run was interrupted."


class DecisisError(Exception):
    """The run could not be completed (exit 3)."""


class UsageError(DecisisError):
    """The call or the config is wrong (exit 2)."""


class UnreadableError(DecisisError):
    """A path is not in the commit, or this clone lacks its content."""


class RejectedReviewError(DecisisError):
    """GitHub refused a review as a whole, so none of its comments exists."""


class RefusedPushError(DecisisError):
    """The branch is protected, or the token may not write."""


class RefusedPullError(DecisisError):
    """The repository does not let Actions open pull requests."""
