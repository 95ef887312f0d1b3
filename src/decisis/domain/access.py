"""The ways to reach a model. They come from the environment, never from a repository's files."""

from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True, slots=True)
class Key:
    """An API key, or a gateway's bearer token."""

    url: str
    variable: str
    secret: str = field(repr=False)


@dataclass(frozen=True, slots=True)
class TokenIssuer:
    """Where a GitHub Actions job asks for an OIDC token."""

    url: str
    secret: str = field(repr=False)


@dataclass(frozen=True, slots=True)
class Federation:
    """No stored secret: an OIDC token is exchanged for a short-lived one of Anthropic's."""

    url: str
    identity: TokenIssuer | Path | str = field(repr=False)  # Who issues the OIDC token, its file, or the token.
    rule: str
    organization: str
    service_account: str | None
    workspace: str | None


@dataclass(frozen=True, slots=True)
class Bedrock:
    """The AWS SDK finds the region and the credentials."""


@dataclass(frozen=True, slots=True)
class Vertex:
    project: str
    region: str


Access = Key | Federation | Bedrock | Vertex


def is_regional(access: Access | None, model: str) -> bool:
    """Whether a cloud keeps this model's requests within a region, which costs more."""
    if isinstance(access, Bedrock):
        return "anthropic." in model and "global.anthropic." not in model
    return isinstance(access, Vertex) and access.region != "global"
