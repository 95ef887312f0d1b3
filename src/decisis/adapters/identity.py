"""The OIDC token that proves who is running decisis."""

from pathlib import Path

import anthropic
import requests

from decisis.domain.access import TokenIssuer

_AUDIENCE = "https://api.anthropic.com"


def identity_token(source: TokenIssuer | Path | str) -> str:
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
