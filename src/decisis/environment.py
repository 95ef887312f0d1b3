"""What decisis takes from environment variables: credentials, URLs and the Action's inputs."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from decisis.errors import UsageError
from decisis.git.remote import basic_credential
from decisis.text.masking import Redactor

_PROVIDERS = ("anthropic", "bedrock", "vertex")
_CREDENTIALS = (
    *("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_IDENTITY_TOKEN", "ACTIONS_ID_TOKEN_REQUEST_TOKEN"),
    *("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN", "AWS_BEARER_TOKEN_BEDROCK"),
    *("GITHUB_TOKEN", "GH_TOKEN", "DECISIS_STATE_KEY", "DECISIS_EXTENDS_TOKEN"),
)
_SECRET_HEADER = re.compile(r"(?im)^[^:\n]*(?:auth|key|token|secret|cookie)[^:\n]*: *(?:(?:bearer|basic) +)?(.*\S)")
# An earlier step of the job sets these when it signs in. They show that the credentials are not the machine's own.
_SIGNED_IN = {
    "anthropic": ("ACTIONS_ID_TOKEN_REQUEST_URL",),
    "bedrock": ("AWS_ACCESS_KEY_ID", "AWS_BEARER_TOKEN_BEDROCK"),
    "vertex": ("GOOGLE_GHA_CREDS_PATH",),
}
_ENDPOINT = (
    *("ANTHROPIC_BASE_URL", "ANTHROPIC_BEDROCK_BASE_URL", "ANTHROPIC_VERTEX_BASE_URL"),
    *("AWS_REGION", "AWS_DEFAULT_REGION", "AWS_PROFILE"),
    *("CLOUD_ML_REGION", "ANTHROPIC_VERTEX_PROJECT_ID", "GOOGLE_CLOUD_PROJECT"),
)
_CREDENTIAL_INPUTS = ("anthropic_api_key", "github_token")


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
    """Workload identity, which needs no stored secret: an OIDC token is exchanged for a short-lived API token."""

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


@dataclass(frozen=True, slots=True)
class Environment:
    variables: Mapping[str, str]
    inputs: Mapping[str, str]  # The Action's, with lower-case names and underscores.
    in_action: bool = False
    # Why GitHub gave this run no secrets, if so. The run must then not use a self-hosted runner's credentials either.
    secrets_withheld: str = ""

    @classmethod
    def read(cls, *, in_action: bool = False) -> "Environment":
        variables = {name: value.strip() for name, value in os.environ.items() if value.strip()}
        inputs = {
            name.removeprefix("INPUT_").lower().replace("-", "_"): value
            for name, value in variables.items()
            if in_action and name.startswith("INPUT_")
        }
        return cls(variables, inputs, in_action)

    @property
    def provider(self) -> str:
        return (self.inputs.get("provider") or self.variables.get("DECISIS_PROVIDER", "anthropic")).lower()

    @property
    def has_model(self) -> bool:
        """Whether there are credentials for a model that this run may use."""
        if self.provider == "anthropic" and (self._key or "ANTHROPIC_FEDERATION_RULE_ID" not in self.variables):
            return bool(self._key)
        return not self.secrets_withheld or any(name in self.variables for name in _SIGNED_IN.get(self.provider, ()))

    @property
    def expects_key(self) -> bool:
        return self.in_action and not self.secrets_withheld

    @property
    def key_advice(self) -> str:
        """What to tell the user when there is no way to reach a model."""
        if self.secrets_withheld:
            return f"{self.secrets_withheld} For the full review, a maintainer can comment `/decisis review`."
        if self.in_action:
            return (
                "There is no Anthropic API key. Add the repository secret ANTHROPIC_API_KEY and pass it as "
                "`anthropic-api-key`, or set `model: none` for the static review alone. "
                "For Bedrock, Vertex or workload identity, see decisis's docs/hosting.md."
            )
        return "Set ANTHROPIC_API_KEY for the correctness, performance and contract reviewers."

    @property
    def access(self) -> Access:
        """How to reach the model, given `has_model`. As in the SDK, a key comes before workload identity."""
        if self.provider == "bedrock":
            return Bedrock()
        if self.provider == "vertex":
            project = self.variables.get("ANTHROPIC_VERTEX_PROJECT_ID") or self.variables.get("GOOGLE_CLOUD_PROJECT")
            return Vertex(
                project or self._needed("ANTHROPIC_VERTEX_PROJECT_ID", "Vertex"),
                self._needed("CLOUD_ML_REGION", "Vertex"),
            )
        url = self._url("ANTHROPIC_BASE_URL", "https://api.anthropic.com")
        if self._key:
            return Key(url, *self._key)
        return Federation(
            url,
            self._identity,
            self.variables["ANTHROPIC_FEDERATION_RULE_ID"],
            self._needed("ANTHROPIC_ORGANIZATION_ID", "Workload identity"),
            self.variables.get("ANTHROPIC_SERVICE_ACCOUNT_ID"),
            self.variables.get("ANTHROPIC_WORKSPACE_ID"),
        )

    @property
    def endpoint(self) -> tuple[str, ...]:
        """What decides who answers a request. A gateway may route by a header, so those without a secret count."""
        headers = _SECRET_HEADER.sub("", self.variables.get("ANTHROPIC_CUSTOM_HEADERS", ""))
        return self.provider, headers, *(self.variables.get(name, "") for name in _ENDPOINT)

    @property
    def github_token(self) -> str | None:
        return self.inputs.get("github_token") or self.variables.get("GITHUB_TOKEN") or self.variables.get("GH_TOKEN")

    @property
    def state_key(self) -> str | None:
        """A secret that lasts from run to run, to sign what decisis stores on a pull request."""
        lasting = self._key[1] if self._key else self.variables.get("AWS_BEARER_TOKEN_BEDROCK")
        return self.variables.get("DECISIS_STATE_KEY") or lasting

    @property
    def github_url(self) -> str:
        return self._url("GITHUB_API_URL", "https://api.github.com")

    @property
    def cache(self) -> Path:
        return Path(self.variables.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "decisis"

    @property
    def runs(self) -> Path:
        return self.cache / "runs"

    @property
    def reviews(self) -> Path:
        return self.cache / "reviews"

    def check(self) -> None:
        if self.provider not in _PROVIDERS:
            raise UsageError(f"`{self.provider}` is not a provider. Choose one of {', '.join(_PROVIDERS)}.")
        for what, value in (
            ("API key", self._key and self._key[1]),
            ("Bedrock API key", self.provider == "bedrock" and self.variables.get("AWS_BEARER_TOKEN_BEDROCK")),
            ("GitHub token", self.github_token),
        ):
            if value and not all("!" <= character <= "~" for character in value):
                raise UsageError(f"The {what} holds a space, a line break or a letter outside ASCII. Paste it again.")

    def redactor(self) -> Redactor:
        given = [*map(self.variables.get, _CREDENTIALS), *map(self.inputs.get, _CREDENTIAL_INPUTS)]
        secrets = [secret for secret in given if secret]
        headers = _SECRET_HEADER.findall(self.variables.get("ANTHROPIC_CUSTOM_HEADERS", ""))
        return Redactor([*secrets, *map(basic_credential, secrets), *headers])

    @property
    def _key(self) -> tuple[str, str] | None:
        """The name of the variable that holds the API key or bearer token, and its value."""
        if given := self.inputs.get("anthropic_api_key"):
            return "ANTHROPIC_API_KEY", given
        names = ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN")
        return next(((name, self.variables[name]) for name in names if name in self.variables), None)

    @property
    def _identity(self) -> TokenIssuer | Path | str:
        if file := self.variables.get("ANTHROPIC_IDENTITY_TOKEN_FILE"):
            return Path(file)
        if token := self.variables.get("ANTHROPIC_IDENTITY_TOKEN"):
            return token
        url, secret = (self.variables.get(f"ACTIONS_ID_TOKEN_REQUEST_{part}") for part in ("URL", "TOKEN"))
        if not (url and secret):
            raise UsageError(
                "Workload identity needs an OIDC token. Add `id-token: write` to the job's `permissions:`; "
                "outside GitHub Actions, set ANTHROPIC_IDENTITY_TOKEN_FILE."
            )
        return TokenIssuer(url, secret)

    def _needed(self, name: str, by: str) -> str:
        if name not in self.variables:
            raise UsageError(f"{by} needs {name}. Set it in the environment.")
        return self.variables[name]

    def _url(self, name: str, default: str) -> str:
        url = self.variables.get(name, default).rstrip("/")
        if not url.startswith(("https://", "http://")):
            raise UsageError(f"{name} must be a URL that starts with https://.")
        return url
