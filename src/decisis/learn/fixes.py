"""What a commit message, or a pull request's title and body, says about a bug."""

import re

_CHORE = (
    r"typos?|spelling|grammar|wording|docs?|documentation|docstrings?|readme|changelog|comments?|lint\w*|"
    r"format(?:ting)?|whitespace|style|ci|tests?|flaky|mypy|ruff|flake8|eslint|deps|dependenc(?:y|ies)|bump"
)
_BUG = r"(?:bug|hot)?fix(?:e[sd]|ing)?|bugs?|revert(?:s|ed)?|regress\w+|crash\w*|avoid|prevent|restore|don'?t|do not"
_SHA = r"[0-9a-f]{7,64}\b"
_REFERENCE = rf"(?:commit |PR ?|pull request )?[`(\[]?(?:\S*/(?:commit/({_SHA})|pull/(\d+))|({_SHA})|#(\d+))"
_CULPRIT = re.compile(
    rf"\b(?:reverts?|(?:regress\w+|introduced|caused|broken?) (?:from|in|by|since|with)) {_REFERENCE}|^Fixes: ({_SHA})",
    re.I | re.M,
)


def is_fix(message: str) -> bool:
    """Whether the message says that it fixes or reverts a bug."""
    subject = message.strip().partition("\n")[0]
    if re.search(rf"(?i)\b(?:{_CHORE})\b", subject):
        return False
    return bool(re.search(rf"(?i)\b(?:{_BUG})\b", subject) or re.search(r"(?i)\bfix(?:es|ed)?:? #\d", message))


def culprits(message: str) -> list[str | int]:
    """The commits and the pull request numbers that the message holds responsible."""
    return [
        int(pull or number) if pull or number else linked or sha or trailer
        for linked, pull, sha, number, trailer in _CULPRIT.findall(message)
    ]
