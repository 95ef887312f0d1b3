"""Turns the SDK's errors into typed ones that name a remedy. No other code looks at the API's words."""

import anthropic

from decisis.llm.endpoints import Endpoint
from decisis.llm.messages import (
    AccessError,
    BusyError,
    EffortError,
    ModelError,
    PromptTooLongError,
    TransientModelError,
)
from decisis.text.masking import Redactor

# Inside a stream an error has the status 200, and only its type tells. Those in camel case are Bedrock's.
_BUSY_STATUSES = (429, 529)
_BUSY_TYPES = ("overloaded_error", "rate_limit_error", "throttlingException")
_PASSING_TYPES = (
    *_BUSY_TYPES,
    *("api_error", "timeout_error", "internalServerException", "serviceUnavailableException"),
    *("modelStreamErrorException", "modelTimeoutException"),
)
_SPENT_CODES = ("enforced_spend_limit_reached", "contract_spend_limit_reached")
_SPENT_WORDS = ("credit balance is too low", "You have reached your specified")
_TOO_LONG_WORDS = ("prompt is too long", "input is too long")


class Explainer:
    def __init__(self, endpoint: Endpoint, redact: Redactor) -> None:
        self._endpoint = endpoint
        self._redact = redact
        self._first_rejected: str | None = None

    def answer(self, error: anthropic.APIError, model: str, sent_effort: bool) -> ModelError:
        endpoint = self._endpoint
        if not isinstance(error, anthropic.APIStatusError):
            return TransientModelError(
                f"{endpoint.name} at {error.request.url.host} could not be reached, or broke off. "
                f"Check the network and {endpoint.url_variable}, then run again."
            )
        # These may have been issued during the run, and a refusal may quote them.
        token = self._redact.remember(error.request.headers.get("authorization", "").removeprefix("Bearer "))
        self._redact.remember(error.request.headers.get("x-amz-security-token", ""))
        status, detail = error.status_code, self._brief(_said(error.body))
        if status == 402 or error.error_code in _SPENT_CODES or any(w in detail for w in _SPENT_WORDS):
            return AccessError(
                f"The Anthropic account's credit or spend limit is used up ({detail}). "
                "Add credit or raise the limit in the Claude Console."
            )
        if status == 413 or any(words in detail.lower() for words in _TOO_LONG_WORDS):
            return PromptTooLongError()
        if _passes(status) or error.type in _PASSING_TYPES:
            wait = error.response.headers.get("retry-after", "")
            cause = "rate limiting this key" if status == 429 else "overloaded or failing"
            is_busy = status in _BUSY_STATUSES or error.type in _BUSY_TYPES
            return (BusyError if is_busy else TransientModelError)(
                f"{endpoint.name} is {cause} ({detail}). Run again in a few minutes.",
                float(wait) if wait.replace(".", "", 1).isdecimal() else None,
            )
        cause = {
            401: f"rejected {endpoint.credential}",
            403: f"denied permission for {model}",
            404: f"does not know the model {model}",
        }.get(status, "refused the request")
        message = (
            f"{endpoint.name} {cause} ({status}: {detail}). {endpoint.remedies.get(status, endpoint.remedies[400])}"
        )
        if status == 401 and endpoint.renews:  # A token can be revoked early, so a new one gets one try.
            self._first_rejected = self._first_rejected or token
            if token == self._first_rejected:
                return TransientModelError(message, 0)
        if status == 400 and sent_effort and "effort" in detail.lower():
            return EffortError(message, 0)
        return AccessError(message) if status in (401, 403, 404) else ModelError(message)

    def unsent(self, error: Exception) -> ModelError:
        """The request never left, most often for want of a credential."""
        message = f"{self._endpoint.name} could not be called ({self._brief(str(error))})."
        if isinstance(error, anthropic.WorkloadIdentityError) and _passes(error.status_code or 0):
            return TransientModelError(f"{message} Run again in a few minutes.")
        return AccessError(f"{message} {self._endpoint.remedies[401]}")

    def broken_stream(self) -> ModelError:
        return TransientModelError(
            "The model's answer arrived cut off or malformed. "
            f"Check {self._endpoint.url_variable} if it is set, and run again."
        )

    def _brief(self, text: str) -> str:
        """Masked first, because what a cut leaves of a secret would not be recognised."""
        return " ".join(self._redact(text).split())[:300].rstrip(".")


def _passes(status: int) -> bool:
    return status in (408, 409, 424, 429) or status >= 500


def _said(body: object) -> str:
    """Anthropic nests the message under `error`, Bedrock does not, and Vertex may wrap it all in a list."""
    match body:
        case [inner] | {"error": dict(inner)}:
            return _said(inner)
        case {"message": str(message)} | {"Message": str(message)} | {"error": str(message)}:
            return message
    return "no details"
