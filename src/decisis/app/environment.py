"""What decisis takes from the environment. An empty variable is an unset one."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from decisis.adapters.git_fetch import basic_credential
from decisis.domain.errors import UsageError
from decisis.domain.redaction import Redactor

_CREDENTIALS = ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "GITHUB_TOKEN", "GH_TOKEN")
_CREDENTIAL_INPUTS = ("anthropic_api_key", "github_token")


@dataclass(frozen=True, slots=True)
class Environment:
    variables: Mapping[str, str]
    inputs: Mapping[str, str]  # The Action's, with lower-case names and underscores.

    @classmethod
    def read(cls, *, in_action: bool = False) -> "Environment":
        variables = {name: value.strip() for name, value in os.environ.items() if value.strip()}
        inputs = {
            name.removeprefix("INPUT_").lower().replace("-", "_"): value
            for name, value in variables.items()
            if in_action and name.startswith("INPUT_")
        }
        return cls(variables, inputs)

    @property
    def api_key(self) -> str | None:
        return self.inputs.get("anthropic_api_key") or self.variables.get("ANTHROPIC_API_KEY")

    @property
    def has_model(self) -> bool:
        return bool(self.api_key)

    @property
    def anthropic_url(self) -> str:
        return self._url("ANTHROPIC_BASE_URL", "https://api.anthropic.com")

    @property
    def github_token(self) -> str | None:
        return self.inputs.get("github_token") or self.variables.get("GITHUB_TOKEN") or self.variables.get("GH_TOKEN")

    @property
    def github_url(self) -> str:
        return self._url("GITHUB_API_URL", "https://api.github.com")

    @property
    def cache(self) -> Path:
        return Path(self.variables.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "decisis"

    def check(self) -> None:
        for what, value in (("API key", self.api_key), ("GitHub token", self.github_token)):
            if value and not all("!" <= character <= "~" for character in value):
                raise UsageError(f"The {what} holds a space, a line break or a letter outside ASCII. Paste it again.")

    def redactor(self) -> Redactor:
        given = [*map(self.variables.get, _CREDENTIALS), *map(self.inputs.get, _CREDENTIAL_INPUTS)]
        secrets = [secret for secret in given if secret]
        return Redactor([*secrets, *map(basic_credential, secrets)])

    def _url(self, name: str, default: str) -> str:
        url = self.variables.get(name, default).rstrip("/")
        if not url.startswith(("https://", "http://")):
            raise UsageError(f"{name} must be a URL that starts with https://.")
        return url
