"""Finds tokens and private keys that the base did not have. No concern holds any part of one."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from decisis.analysis.concerns import Location, at_most, identify_places
from decisis.analysis.result import CheckResult
from decisis.analysis.symbols.source import clip
from decisis.git.change import Change, FileChange
from decisis.git.repository import Repository, read_or_empty
from decisis.models import SECRETS, Concern, Evidence, Severity
from decisis.text.credentials import (
    ANY_CREDENTIAL,
    AWS_KEY_ID,
    GOOGLE_KEY,
    JSON_WEB_TOKEN,
    PRIVATE_KEY,
    Credential,
    find_credentials,
)
from decisis.text.masking import Redactor
from decisis.text.paths import is_test

_MOST_CONCERNS = 10
_CONTEXT = 200  # How many characters on each side of a credential can show that it is made up or public.
_ANY = re.compile(ANY_CREDENTIAL)
_FIXTURE_PATH = re.compile(r"(?i)(^|[/._-])(fixtures?|test[-_]?(data|certs?|keys?)|mocks?|fakes?|dummy)([/._-]|$)")
_SAMPLE_KEY_PATH = re.compile(r"(?i)(^|[/._-])(test(s|ing)?|examples?|samples?|demos?|localhost|snakeoil)([/._-]|$)")
_PROSE_PATH = re.compile(r"(?i)(^|/)docs?/|\.(mdx?|rst|adoc)$")
_PLACEHOLDER = re.compile(
    r"(?i)example|sample|dummy|fake|test|mock|your|placeholder|redacted|changeme|secret|token|xxxx|abcdef|123456"
    r"|(.)\1{5}"
)
_MADE_UP_NAME = re.compile(r"(?i)(?<![a-z])(fake|dummy|example|sample|mock)\w*\W{0,3}[:=]\W{0,4}$")
_ALLOWED = re.compile(r"gitleaks:allow|allowlist secret|trufflehog:ignore")
_SIGNED_URL = re.compile(r"(Credential|[?&;]AWSAccessKeyId)=$")
_FIREBASE = re.compile(r"(?i)firebase|authDomain|mobilesdk_app_id|GOOGLE_APP_ID")
_KEY_END = re.compile(r"(?:\\[rn]|[^A-Za-z.…]){0,60}(?:=\w{4}\W+)?END ")


@dataclass(frozen=True, slots=True)
class Leak:
    credential: Credential
    place: Location  # Its code is masked.

    @property
    def is_certain(self) -> bool:
        """An AWS key's id is no secret alone, a Google key may be meant for browsers, and a manual's key a sample."""
        if self.credential.kind == AWS_KEY_ID:
            return len(self.credential.parts) > 1
        if self.credential.kind == PRIVATE_KEY:
            return not _PROSE_PATH.search(self.place.path)
        return self.credential.kind != GOOGLE_KEY


def may_hold_credential(file: FileChange) -> bool:
    """A quick test. It reads the unchanged lines of a hunk too, because a replaced key keeps its first line."""
    return file.content == "text" and any(_ANY.search(line.text) for line in file.lines if line.head)


def check_secrets(change: Change, repo: Repository, is_ignored: Callable[[str], bool]) -> CheckResult:
    paths = (file.path for file in change.files if may_hold_credential(file) and not is_ignored(file.path))
    leaks = [leak for path in paths for leak in _leaks_in(path, read_or_empty(repo, change.head, path))]
    known = _values_at(repo, change.base) if leaks else set()
    by_file: dict[str, list[Leak]] = {}
    for leak in leaks:
        if _value(leak.credential) not in known:
            by_file.setdefault(leak.place.path, []).append(leak)
    return CheckResult(tuple(map(_concern, at_most(_MOST_CONCERNS, by_file.values()))), frozenset(by_file))


def _values_at(repo: Repository, commit: str) -> set[str]:
    """The credentials in a commit. It searches for formats, since other processes can read a command line."""
    paths = {match.path for match in repo.grep(commit, ANY_CREDENTIAL)}
    return {_value(found) for path in paths for found in find_credentials(read_or_empty(repo, commit, path))}


def _value(credential: Credential) -> str:
    """What stays the same when a credential is moved, indented or quoted in another way."""
    return "".join(credential.parts if credential.kind == PRIVATE_KEY else credential.parts[:1])


def _leaks_in(path: str, text: str) -> Iterator[Leak]:
    if is_test(path) or _FIXTURE_PATH.search(path):
        return
    real = [found for found in find_credentials(text) if _looks_real(found, path, text)]
    masked = Redactor()(text).split("\n") if real else []
    for found in real:
        line = text.count("\n", 0, found.start) + 1
        yield Leak(found, Location(path, line, clip(masked[line - 1].rstrip("\r"), 1_000)))


def _looks_real(found: Credential, path: str, text: str) -> bool:
    before = text[max(found.start - _CONTEXT, 0) : found.start].rpartition("\n")[2]
    after = text[found.end : found.end + _CONTEXT]
    value = _value(found)
    if _MADE_UP_NAME.search(before.partition("-----BEGIN")[0]) or _ALLOWED.search(after.partition("\n")[0]):
        return False
    if found.kind == PRIVATE_KEY:
        is_whole = len(value) >= 64 and len(set(value)) >= 24 and bool(_KEY_END.match(after))
        return is_whole and not before.endswith("ENCRYPTED ") and not _SAMPLE_KEY_PATH.search(path)
    if found.kind == JSON_WEB_TOKEN or _PLACEHOLDER.search(value):  # Most committed JWTs are public or have expired.
        return False
    if found.kind == AWS_KEY_ID:
        is_inside_data = after[:1].isalnum()
        is_public = bool(_SIGNED_URL.search(before)) or (value.startswith("ASIA") and len(found.parts) == 1)
        return len(set(value)) >= 9 and not is_inside_data and not is_public
    return _looks_random(value) and not (found.kind == GOOGLE_KEY and _FIREBASE.search(text))


def _looks_random(value: str) -> bool:
    """Unlike words, random text keeps switching between small letters, capitals and digits."""
    runs = re.findall(r"[A-Z]?[a-z]+|[A-Z]+|\d+", value)
    return len(set(value)) >= 14 and len(runs) >= len(value) / 5 and not re.search(r"([-_][a-z]{3,}){3}", value)


def _concern(group: list[Leak]) -> Concern:
    first = next((leak for leak in group if leak.is_certain), group[0])
    kind = first.credential.kind
    title = f"A credential is committed: {kind}" + (f", and {len(group) - 1} more" if group[1:] else "")
    body = (
        "Anyone who can read the repository can use it, and deleting the line leaves it in git's history. "
        "Revoke it, and read its replacement from the environment or a secret store."
    )
    if not first.is_certain:
        body = f"This has the format of a real credential. Check whether it is meant to be public. If not: {body}"
    evidence = (Evidence(path=leak.place.path, line=leak.place.line, quote=leak.place.code) for leak in group)
    places = sorted({(leak.place.path, _value(leak.credential)) for leak in group})
    identity = identify_places(f"{SECRETS}credentials", places)
    severity: Severity = "blocker" if first.is_certain else "important"
    return first.place.concern(identity, severity, title, body, evidence, "correctness")
