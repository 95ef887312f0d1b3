"""Joins the settings to the way in which this environment reaches a model."""

import time
from functools import partial
from typing import TYPE_CHECKING

from decisis.domain.access import Access, is_regional
from decisis.domain.config import ROLES, Config
from decisis.domain.model import Listener, Reply, Request
from decisis.domain.redaction import Redactor
from decisis.domain.usage import regional_prices

if TYPE_CHECKING:
    from decisis.adapters.claude import Claude


def priced(config: Config, access: Access) -> Config:
    regional = regional_prices(model for model in map(config.model_for, ROLES) if is_regional(access, model))
    return config.model_copy(update={"prices": regional | config.prices})


def connect(config: Config, access: Access, redact: Redactor) -> "Claude":
    from decisis.adapters.claude import Claude
    from decisis.adapters.claude_endpoints import open_endpoint

    endpoint = open_endpoint(access, redact)
    strict = config.strict_tools if "strict_tools" in config.model_fields_set else endpoint.takes_strict_tools
    return Claude(endpoint, redact, strict_tools=strict)


class LazyModel:
    """A Model whose SDK is not loaded until it is asked for. Loading is half of a review's CPU time."""

    def __init__(self, config: Config, access: Access, redact: Redactor) -> None:
        self._connect = partial(connect, config, access, redact)
        self._claude: Claude | None = None

    def load(self) -> float:
        """Returns the seconds it took."""
        began = time.monotonic()
        self._claude = self._claude or self._connect()
        return time.monotonic() - began

    async def reply(self, request: Request, listener: Listener) -> Reply:
        assert self._claude, "load() comes first"
        return await self._claude.reply(request, listener)

    async def close(self) -> None:
        if self._claude:
            await self._claude.close()
