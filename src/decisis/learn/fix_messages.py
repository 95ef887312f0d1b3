"""Reads a commit message or a pull request's text: does it fix a bug, and which change does it blame?"""

import re
from dataclasses import dataclass

_FIX = r"(?:bug|hot)?fix(?:e[sd]|ing)?"
_CHORE_AREA = (
    r"docs?|documentation|readme|changelog|tests?|testing|tst|e2e|ci|lint\w*|style|sty|typos?|deps(?:-dev)?|examples?"
    r"|bench\w*"
)
_CHORE = (
    r"typos?|spelling|misspel\w+|grammar|wording|docs?|documentation|docstrings?|doctests?|readme|change ?log"
    r"|release notes?|lint(?:s|ers?|ing)?|(?:circle)?ci|tests?|flak[ey]\w*|mypy|pyright|ruff|flake8|eslint"
    r"|pylint|clippy|prettier|gofmt|pre-commit|codespell|coverage|type (?:hints?|annotations?)|code style"
    r"|(?:broken|dead) links?|deps|import order|in .* comments?$|(?:dev |build )?dependency (?:versions?|pins?)"
)
# These are chores only on their own: "Fix formatting", but not "Fix formatting of negative amounts".
_BARE_CHORE = r"format(?:ting)?|whitespace|indentation|style|comments?|links?|typing|types|build|examples?|imports?"
_SYMPTOM = (
    r"bugs?|regress(?:ions?|ed)|crash\w*|panic(?:s|king)?|segfaults?|deadlocks?|hang(?:s|ing)?|leak(?:s|ed|ing)?"
    r"|race conditions?|data races?|infinite (?:loop|recursion)|off.by.one|corrupt\w*|incorrect(?:ly)?|wrong(?:ly)?"
)
_REMEDY = (
    r"avoid|prevent|restore|don['\u2019]?t|do not|never|no longer|stop \w+ing|correct(?:ly)?|repair|guard|ensure"
    r"|handle|reject|escape|saniti[sz]e|honou?r|respect|preserve"
)
_NEW_WORK = r"feat(?:ure)?|enh|refactor|add|introduce|implement|release|rename"

_LABELS = re.compile(r"[^\w\[]*((?:\[[^\]]*\]:? *|[\w./-]+(?:\([^)]*\))?!?: +)*)(.*)")
_CLOSES = re.compile(r"(?i)\bfix(?:e[sd])?:? (?:issue )?(?:#|gh-|\S+/issues/)\d|^Fixes: [0-9a-f]{7}", re.M)
_ADMITS = re.compile(
    r"(?i)\bthis (?:\w+ )?fixes\b|\bfix(?:es)? (?:an?|the) (?:\w+ )?(?:bug|crash|race|regression)\b"
    r"|\bthis reverts commit\b|\b(?:an?|the|this) regression\b(?! test)|\bregression (?:from|introduced|since)\b"
)

_SHA = r"[0-9a-f]{7,64}\b"
_REFERENCE = re.compile(
    r"(?P<elsewhere>https?://\S{1,200}/(?:pull|commits?)/|\b[\w.-]{1,40}/[\w.-]{1,100}(?=#))?"
    rf"(?:(?:#|\bgh-|(?<=/pull/))(?P<pull>\d{{1,9}})|\b(?P<sha>{_SHA}))",
    re.I,
)
_NAMING = r"\s+(?:(?:the\s+)?(?:commit|changes?\s+in|PR|pull\s+request)\s*)?[`(\[]*\Z"
_ACCUSES = re.compile(
    r"(?i)(?:\brevert(?:s|ing)?(?:\s+\".*?)?"
    rf"|\b(?:regress\w+|introduced|caused|broken?|bisected)\s+(?:from|in|by|since|with|of|to)){_NAMING}"
)
_HINTS = re.compile(rf"(?i)\b(?:since|after|following|follow.?up\s+(?:to|of|for|on)){_NAMING}")
_DID = re.compile(r"(?i)[`)\]]*\s+(?:introduced|broke|caused|made|changed|removed|added|(?:accident|inadvertent)\w+)\b")


@dataclass(frozen=True, slots=True)
class Culprit:
    name: str | int  # A commit, or the number of a pull request.
    certain: bool  # False when the wording is loose, or the link may lead to another repository.


def is_fix(message: str) -> bool:
    """Whether the message says that it fixes or reverts a bug."""
    subject, _, body = message.strip().partition("\n")
    subject = re.sub(r"`[^`]*`|(?: \(#\d+\))+\s*$", "", subject.replace("``", "`")).strip()
    if reverted := re.match(r'(?i)revert:? "?(.*)', subject):
        return not (_is_chore(reverted[1]) or _has(r"^revert", reverted[1]))
    if _is_chore(subject):
        return False
    labels, title = _split(subject)
    if _has(rf"{_FIX}|bug|revert", labels) or _has(rf"^{_FIX}|(?:and|to) fix", title):
        return True
    if _has(_NEW_WORK, labels):
        return False
    if _has(rf"^(?:{_NEW_WORK})", title):
        return bool(_CLOSES.search(subject) or _ADMITS.search(body))
    return _has(rf"(?:bug|hot)?fix(?:es)?|{_SYMPTOM}|(?:^|and )(?:{_REMEDY})|correctly|properly", title) or bool(
        _CLOSES.search(body) or _ADMITS.search(body)
    )


def culprits(message: str) -> list[Culprit]:
    """The commits and pull requests that the message blames, the most certain first."""
    found = []
    for match in _REFERENCE.finditer(message):
        lead = message[max(0, match.start() - 200) : match.start()]
        accused = bool(_ACCUSES.search(lead) or (match["sha"] and lead.rstrip().endswith("Fixes:")))
        if accused or _HINTS.search(lead) or _DID.match(message, match.end()):
            found.append(Culprit(match["sha"] or int(match["pull"]), accused and not match["elsewhere"]))
    return sorted(found, key=lambda culprit: (not culprit.certain, isinstance(culprit.name, int)))


def _is_chore(subject: str) -> bool:
    labels, title = _split(subject)
    if _has(_CHORE_AREA, labels) or _has(
        r"^(?:bump|upgrade|(?:un)?pin|merge (?:branch|pull))|^update \S+ to v?\d\S*", title
    ):
        return True
    topic = re.sub(r"(?i)(?:,| and| \+) (?:add|update)\b.*| (?:when|if|while|after) .*", "", title)
    bare = rf"^(?:{_FIX} )?(?:(?:a|the|some|minor|code) )*(?:{_BARE_CHORE})(?: {_FIX}| issues?| errors?)?"
    return _has(rf"{_CHORE}|{bare}(?=\W*$| in \S+\.\w+$)", topic)


def _split(subject: str) -> tuple[str, str]:
    """A subject's labels, such as `fix(api):` or `[BUG]`, and the rest."""
    match = _LABELS.match(subject)
    return (match[1], match[2]) if match else ("", subject)


def _has(words: str, text: str) -> bool:
    return bool(re.search(rf"(?i)(?<![\w-])(?:{words})(?![\w-])", text))
