"""The well-known formats of tokens and private keys. Masking hides them all, and a check reports the real ones."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

AWS_KEY_ID = "AWS access key"
GOOGLE_KEY = "Google API key"
JSON_WEB_TOKEN = "JSON Web Token"
PRIVATE_KEY = "private key"

# Git's grep reads these patterns too. They have no capturing groups.
_TOKENS = {
    "Anthropic key": r"sk-ant-[\w-]{16,}",
    "OpenAI key": r"sk-(?:proj|svcacct|admin)-[\w-]{32,}|sk-[A-Za-z0-9]{32,}",
    "GitHub token": r"gh[pousr]_\w{30,}|github_pat_\w{30,}",
    "GitLab token": r"glpat-[\w-]{20,}",
    AWS_KEY_ID: r"(?:AKIA|ASIA)[A-Z0-9]{16}",
    "Amazon Bedrock key": r"(?:ABSK|bedrock-api-key-)[A-Za-z0-9+/=]{60,}",
    "Slack token": r"xox[abprs]-[\w-]{16,}",
    "Slack webhook": r"hooks\.slack\.com/services/T\w{8,}/B\w{8,}/\w{24,}",
    GOOGLE_KEY: r"AIza[\w-]{35}",
    "Google access token": r"ya29\.[\w.-]{20,}[\w-]",
    "Stripe key": r"[rs]k_live_\w{16,}",
    "npm token": r"npm_[A-Za-z0-9]{36}",
    "PyPI token": r"pypi-AgEIcHlwaS5vcmc[\w-]{50,}",
    "Hugging Face token": r"hf_[A-Za-z0-9]{34}\b",
    "SendGrid key": r"SG\.[\w-]{22}\.[\w-]{43}",
    JSON_WEB_TOKEN: r"eyJ[\w-]{10,500}\.eyJ[\w-]{10,}(?:\.[\w-]+)?",
}
# The look-ahead is only for speed: it spares trying each format at every word.
_TOKEN = re.compile(rf"\b(?=[ASbeghnprsxy])(?:{'|'.join(f'({pattern})' for pattern in _TOKENS.values())})")
ANY_CREDENTIAL = f"{_TOKEN.pattern}|PRIVATE KEY"

_GAP = r"(?:\\[rn]|[^A-Za-z]){1,40}"  # Between a key's rows: line ends, quotes, indentation, a listing's line numbers.
_PRIVATE_KEY = re.compile(
    rf"PRIVATE KEY(?: BLOCK)?-----((?:{_GAP}[A-Za-z0-9+/=]{{20,}})+(?:{_GAP}[A-Za-z0-9+/=]{{1,19}}(?={_GAP}END ))?)"
)
_KEY_ROW = re.compile(r"[A-Za-z0-9+/=]{8,}")
# An AWS secret key has no prefix. It is known by its length, and by standing near the key's id.
_AWS_SECRET = re.compile(r"(?<![\w+/])(?=[\w+/]{0,39}[A-Z])(?=[\w+/]{0,39}[a-z])[A-Za-z0-9+/]{40}(?![\w+/=])")
_AWS_SECRET_DISTANCE = 200


@dataclass(frozen=True, slots=True)
class Credential:
    kind: str
    start: int
    end: int
    parts: tuple[str, ...]  # A token; an AWS key's id, then its secret if that is near; or a private key's rows.


def find_credentials(text: str) -> Iterator[Credential]:
    """Finds whatever has the format of a credential, be it real or not."""
    for found in _TOKEN.finditer(text):
        kind, (start, end) = list(_TOKENS)[(found.lastindex or 1) - 1], found.span()
        near = text[max(start - _AWS_SECRET_DISTANCE, 0) : end + _AWS_SECRET_DISTANCE] if kind == AWS_KEY_ID else ""
        yield Credential(kind, start, end, (found[0], *_AWS_SECRET.findall(near)))
    for found in _PRIVATE_KEY.finditer(text):
        rows = _KEY_ROW.findall(re.sub(r"\\[rn]", " ", found[1]))
        yield Credential(PRIVATE_KEY, *found.span(), tuple(rows))
