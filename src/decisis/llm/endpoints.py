"""Builds the SDK's client for each provider and kind of credential, with the advice to give when it fails."""

from __future__ import annotations  # Otherwise the annotations would import the Bedrock and Vertex clients.

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import anthropic
import requests

from decisis.environment import Access, Bedrock, Federation, Key, TokenIssuer, Vertex
from decisis.errors import UsageError
from decisis.text.masking import Redactor

_SDK_VARIABLES = ("ANTHROPIC_", "AWS_", "GOOGLE_")

_AUDIENCE = "https://api.anthropic.com"


@dataclass(frozen=True, slots=True)
class Endpoint:
    # Built without retries. The caller retries whole turns, and the SDK's would multiply those.
    client: anthropic.AsyncAnthropic | anthropic.AsyncAnthropicBedrock | anthropic.AsyncAnthropicVertex
    name: str
    url_variable: str
    credential: str
    remedies: Mapping[int, str]  # For the statuses 400, 401, 403 and 404.
    faults: tuple[type[Exception], ...] = ()  # The exceptions that the provider's own libraries raise.
    model_id: Callable[[str], str] = str
    renews: bool = False  # After a 401 the SDK fetches a new token.
    takes_strict_tools: bool = True


def open_endpoint(access: Access, redact: Redactor) -> Endpoint:
    # A workflow turns a missing secret into an empty variable, which the SDKs would take for a value.
    for name in [name for name, value in os.environ.items() if name.startswith(_SDK_VARIABLES) and not value.strip()]:
        del os.environ[name]
    match access:
        case Key():
            return _with_key(access)
        case Federation():
            return _with_federation(access, redact)
        case Bedrock():
            return _bedrock()
        case Vertex():
            return _vertex(access)


def _anthropic(client: anthropic.AsyncAnthropic, credential: str, remedy: str) -> Endpoint:
    remedies = {
        400: "Check `model` and `effort`; a gateway may need `strict_tools: false`.",
        401: remedy,
        403: "Use a workspace that may call the model.",
        404: "Check `model`, and that ANTHROPIC_BASE_URL lacks /v1.",
    }
    return Endpoint(client, "The Anthropic API", "ANTHROPIC_BASE_URL", credential, remedies)


def _with_key(key: Key) -> Endpoint:
    if key.variable == "ANTHROPIC_AUTH_TOKEN":
        client = anthropic.AsyncAnthropic(auth_token=key.secret, base_url=key.url, max_retries=0)
        return _anthropic(client, "the bearer token", "Check ANTHROPIC_AUTH_TOKEN and ANTHROPIC_BASE_URL.")
    client = anthropic.AsyncAnthropic(api_key=key.secret, base_url=key.url, max_retries=0)
    return _anthropic(client, "the API key", "Check ANTHROPIC_API_KEY, or the Action's `anthropic-api-key`.")


def _with_federation(federation: Federation, redact: Redactor) -> Endpoint:
    credentials = anthropic.WorkloadIdentityCredentials(
        identity_token_provider=lambda: redact.remember(_identity_token(federation.identity)),
        federation_rule_id=federation.rule,
        organization_id=federation.organization,
        service_account_id=federation.service_account,
        workspace_id=federation.workspace,
    )
    try:
        client = anthropic.AsyncAnthropic(credentials=credentials, base_url=federation.url, max_retries=0)
    except anthropic.AnthropicError as error:
        raise UsageError("Workload identity needs an ANTHROPIC_BASE_URL that starts with https://.") from error
    remedy = "Check ANTHROPIC_FEDERATION_RULE_ID, and that the rule admits this repository and this kind of event."
    return replace(_anthropic(client, "the workload identity", remedy), renews=True)


def _bedrock() -> Endpoint:
    try:
        from botocore.eventstream import ParserError
        from botocore.exceptions import BotoCoreError, ClientError
    except ImportError as error:
        raise _not_installed("bedrock") from error
    try:
        client = anthropic.AsyncAnthropicBedrock(max_retries=0)
    except (ValueError, BotoCoreError) as error:
        raise UsageError("Bedrock needs a region. Set AWS_REGION, or AWS_PROFILE to a profile that has one.") from error
    credentials = "Check the AWS credentials, or AWS_BEARER_TOKEN_BEDROCK."
    model = "Check that AWS_REGION offers `model` as an inference profile."
    remedies = {
        400: f"{model} Check `effort` and `strict_tools` too.",
        401: credentials,
        403: f"{credentials} They need bedrock:InvokeModelWithResponseStream and access to the model.",
        404: model,
    }
    return Endpoint(
        client,
        "Amazon Bedrock",
        "ANTHROPIC_BEDROCK_BASE_URL",
        "the credentials",
        remedies,
        faults=(BotoCoreError, ClientError, ParserError),
        model_id=lambda model: f"global.anthropic.{model}" if model.startswith("claude-") else model,
        takes_strict_tools=False,
    )


def _vertex(vertex: Vertex) -> Endpoint:
    try:
        from google.auth.exceptions import GoogleAuthError
    except ImportError as error:
        raise _not_installed("vertex") from error
    remedies = {
        400: "Check `model` and `effort`; `strict_tools` needs an organisation policy that allows structured outputs.",
        401: "Check GOOGLE_APPLICATION_CREDENTIALS, or run `gcloud auth application-default login`.",
        403: f"The account needs the role roles/aiplatform.user in {vertex.project}.",
        404: f"Check `model`, that it is enabled in {vertex.project}, and that CLOUD_ML_REGION offers it.",
    }
    return Endpoint(
        anthropic.AsyncAnthropicVertex(project_id=vertex.project, region=vertex.region, max_retries=0),
        "Vertex AI",
        "ANTHROPIC_VERTEX_BASE_URL",
        "the credentials",
        remedies,
        faults=(GoogleAuthError,),
        takes_strict_tools=False,
    )


def _not_installed(extra: str) -> UsageError:
    return UsageError(f"The provider {extra} needs its SDK. Install decisis with the extra: `decisis[{extra}]`.")


def _identity_token(source: TokenIssuer | Path | str) -> str:
    """Anthropic accepts a token only once, so its source is asked anew for every exchange."""
    if isinstance(source, Path):
        return anthropic.IdentityTokenFile(source)()
    return _from_github(source) if isinstance(source, TokenIssuer) else source


def _from_github(issuer: TokenIssuer) -> str:
    try:
        headers = {"Authorization": f"Bearer {issuer.secret}"}
        response = requests.get(issuer.url, params={"audience": _AUDIENCE}, headers=headers, timeout=30)
        response.raise_for_status()
        return str(response.json()["value"])
    except requests.HTTPError as error:
        status = error.response.status_code
        raise anthropic.WorkloadIdentityError(f"GitHub gave no OIDC token: {status}", status_code=status) from error
    except (requests.RequestException, KeyError, TypeError) as error:
        raise anthropic.WorkloadIdentityError("GitHub gave no OIDC token", status_code=503) from error
